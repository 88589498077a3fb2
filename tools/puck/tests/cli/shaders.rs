use puck_assembler::assemble;

use super::*;

/// Runs the command where the Vulkan loader finds no driver.
fn without_gpu(scene: &Scene, arguments: &str) -> Run {
    Run::of(
        scene
            .command(arguments)
            .envs(["VK_ICD_FILENAMES", "VK_DRIVER_FILES"].map(|name| (name, "none.json"))),
    )
}

#[test]
fn recompile_writes_each_shader_once_with_no_gpu() {
    let mut scene = Scene::new();
    scene.triple().triple().compute(&assemble("s_endpgm", true));
    without_gpu(&scene, "replay scene").gives(2, &["Vulkan"]);
    without_gpu(&scene, "recompile scene --out spv --repeat 3").gives(0, &[]);
    let mut files: Vec<_> =
        fs::read_dir(scene.path("spv")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    files.sort();
    assert_eq!(files, ["0000-compute-000000108000.spv", "0001-compute-000000108000.spv"]);
    for file in files {
        let mut validator = Command::new("spirv-val");
        Run::of(validator.args(["--target-env", "vulkan1.3"]).arg(scene.path("spv").join(file)))
            .gives(0, &[]);
    }
}

#[test]
fn recompile_names_a_refused_shader_and_writes_the_others() {
    let mut scene = Scene::new();
    scene.compute(&[u32::MAX]).triple();
    let run = scene
        .puck("recompile scene --out spv --ir")
        .gives(1, &["unknown instruction 0xffffffff", "0x108000"]);
    assert!(run.out.contains("0000-compute-000000108000.spv: 4 instructions"), "{}", run.out);
    assert!(String::from_utf8(scene.read("spv/0000-compute-000000108000.ir")).unwrap().contains("Store"));
    scene.puck("recompile scene --out spv --repeat 0").gives(2, &["--repeat"]);
}

#[test]
fn a_listing_of_a_scene_or_a_capture_assembles_to_the_same_code() {
    let code = assemble(&format!("s_cbranch_scc0 later\n s_endpgm\n later: {TRIPLE}"), true);
    let mut scene = Scene::new();
    scene.compute(&code).compute(&code).puck("convert scene c.puck").gives(0, &[]);
    for input in ["scene", "c.puck"] {
        let listing = without_gpu(&scene, &format!("disasm {input}")).gives(0, &[]).out;
        assert!(
            listing.starts_with("; compute shader at 0x108000, wave64")
                && listing.contains("-> 000000108008")
        );
        assert_eq!(assemble(&listing, true), code);
    }
}

#[test]
fn raw_code_is_listed_past_what_cannot_be_decoded() {
    let scene = Scene::new();
    let code = [assemble("v_cmp_eq_u32 vcc_lo, v0, v1", false), vec![u32::MAX], assemble("s_endpgm", false)]
        .concat();
    fs::write(scene.path("code.bin"), bytemuck::cast_slice(&code)).unwrap();
    let listing =
        scene.puck("disasm code.bin --wave32").gives(1, &["unknown instruction 0xffffffff", "at 0x4"]).out;
    assert_eq!(assemble(&listing, false), code);
    fs::write(scene.path("odd.bin"), [0; 5]).unwrap();
    scene.puck("disasm odd.bin").gives(2, &["odd.bin", "not whole dwords"]);
}
