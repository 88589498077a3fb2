//! Files in place of shaders.

use super::caches::replay_cached;
use super::*;

const NAME: &str = "compute-000000108000";

/// A scene whose shader multiplies by 3, and which expects 5.
fn faulty() -> Scene {
    let mut scene = Scene::new();
    scene.compute(&multiplying(3)).expect(DATA, &(0..64).map(|id| 5 * id).collect::<Vec<_>>());
    scene
}

/// Writes the SPIR-V of the same shader with the right factor, and returns its path.
fn fixed_spirv(scene: &Scene) -> String {
    let mut right = Scene::new();
    let mut recompile = right.multiply(5).command("recompile scene --device llvmpipe --out");
    Run::of(recompile.arg(scene.path("fixed"))).gives(0, &[]);
    format!("fixed/0000-{NAME}.spv")
}

#[test]
fn spirv_or_machine_code_mends_a_scene_and_never_enters_the_cache() {
    let scene = faulty();
    // Longer than the code that it replaces.
    let code = [&[0xbf80_0000; 8][..], &multiplying(5)].concat();
    fs::write(scene.path("fixed.bin"), bytemuck::cast_slice(&code)).unwrap();
    for replacement in [fixed_spirv(&scene), format!("{NAME}=fixed.bin")] {
        let options = format!("--device llvmpipe --validate --replace-shader {replacement}");
        assert_eq!([(); 2].map(|()| replay_cached(&scene, &options)), [(1, 0); 2]);
        scene.puck("replay scene --device llvmpipe --cache cache").gives(1, &["not as expected"]);
    }
}

#[test]
fn a_file_that_cannot_be_a_shader_is_an_error() {
    let scene = faulty();
    let spirv = scene.read(&fixed_spirv(&scene));
    let unfinished = multiplying(5);
    let cases: [(&str, &[u8], &str); 6] = [
        ("empty.bin", b"", "whole dwords"),
        ("odd.bin", b"12345", "whole dwords"),
        ("text.spv", b"; SPIR-V", "magic number"),
        ("cut.spv", &spirv[..64], "malformed"),
        ("endless.bin", bytemuck::cast_slice(&unfinished[..2]), "runs into unmapped memory"),
        ("noise.bin", &[0xff; 8], "0x108000"),
    ];
    for (file, bytes, cause) in cases {
        fs::write(scene.path(file), bytes).unwrap();
        scene.puck(&format!("replay scene --replace-shader {NAME}={file}")).gives(2, &[file, cause]);
    }
    scene
        .puck(&format!("replay scene --replace-shader {NAME}=absent.bin"))
        .gives(2, &["absent.bin cannot replace"]);
    scene.puck("replay scene --replace-shader noise.bin").gives(2, &["\"noise\" is not a shader's name"]);
}

#[test]
fn a_module_that_does_not_fit_is_refused_and_one_that_is_never_used_is_named() {
    let scene = faulty();
    let replay =
        |option: &str| scene.puck(&format!("replay scene --device llvmpipe --replace-shader {option}"));
    replay(&format!("pixel-0x108000={}", fixed_spirv(&scene))).gives(1, &["replaced nothing"]);
    let cases = [
        ("comp", "layout(local_size_x = 7) in; void main() {}", "the size of its workgroups"),
        ("frag", "void main() {}", "a fragment shader is given where a compute shader belongs"),
        (
            "comp",
            "layout(local_size_x = 64) in; layout(binding = 3) buffer B { int b; }; void main() { b = 1; }",
            "it takes a storage buffer at set 0, binding 3",
        ),
    ];
    for (stage, source, cause) in cases {
        let path = scene.path(&format!("other.{stage}"));
        fs::write(&path, format!("#version 450\n{source}")).unwrap();
        Run::of(Command::new("glslangValidator").args(["-V", "-o"]).arg(scene.path("other.spv")).arg(path))
            .gives(0, &[]);
        replay(&format!("{NAME}=other.spv")).gives(1, &["skipped dispatch: other.spv cannot replace", cause]);
    }
}
