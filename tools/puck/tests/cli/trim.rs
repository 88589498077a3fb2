//! `puck trim`.

use puck_command_processor::Opcode;

use super::*;

const NOISE: GuestAddress = GuestAddress::new(0x4000_0000);

/// Adds the first dword of the buffer to its second.
const ADD: &str = "
    s_mov_b64 exec, 1
    buffer_load_dwordx2 v[0:1], off, s[0:3], 0
    s_waitcnt vmcnt(0)
    v_add_nc_u32 v1, v0, v1
    buffer_store_dword v1, off, s[0:3], 0 offset:4
    s_endpgm";

/// Three frames of two additions of 16 each, beside a megabyte that nothing reads and nothing compresses.
fn counting() -> Scene {
    let noise: Vec<_> =
        (0..1u32 << 18).map(|index| xxhash_rust::xxh3::xxh3_64(&index.to_le_bytes()) as u32).collect();
    let (mut scene, code) = (Scene::new(), puck_assembler::assemble(ADD, true));
    scene
        .step(&format!("map = {{ address = {NOISE}, size = 0x100000 }}"))
        .write(NOISE, &noise)
        .write(DATA, &[16]);
    for _ in 0..3 {
        scene.compute(&code).compute(&code).present(2, 1, "rgba8");
    }
    scene
}

/// The sum after a replay of `out.puck`, which must check itself.
fn sum(scene: &Scene, summary: &str) -> u8 {
    assert!(scene.read("out.puck").len() < 4096);
    scene
        .puck(&format!("replay out.puck --dump {DATA}:8:sum.bin"))
        .gives(0, &[summary, "1 of 1 expectations"]);
    scene.read("sum.bin")[4]
}

#[test]
fn a_frame_keeps_what_earlier_frames_left_and_drops_what_it_does_not_read() {
    let scene = counting();
    scene.puck("trim scene out.puck --frame 1").gives(0, &[]);
    assert_eq!(sum(&scene, "2 dispatches, 1 frame"), 4 * 16);
}

#[test]
fn a_dispatch_starts_from_the_memory_just_before_it() {
    let scene = counting();
    scene.puck("trim scene out.puck --frame 2 --draw 0").gives(0, &[]);
    assert_eq!(sum(&scene, "1 dispatch, 0 frames"), 5 * 16);
}

#[test]
fn a_task_dispatch_keeps_its_workgroups() {
    let (mut scene, mut commands, control) = (Scene::new(), Commands::default(), DATA.get() as u32 + 0x100);
    commands.dispatch([0; 3], 64).packet(Opcode::DispatchTaskStateInit, &[control, 0]);
    commands.packet(Opcode::DispatchTaskmeshDirectAce, &[1, 1, 1, 1, ComputeUserData::OFFSET.index() + 8]);
    scene.write(DATA, &[16]).write(DATA + 0x100, &[0, 0, 0, 0, 0, 0, 4, control + 0x100, 0]);
    scene.compute(&puck_assembler::assemble(ADD, true)).submit(&commands);
    scene.puck("trim scene out.puck --draw 1").gives(0, &[]);
    assert_eq!(sum(&scene, "1 dispatch, 0 frames"), 2 * 16);
}

#[test]
fn a_dispatch_keeps_user_data_that_a_shader_of_an_earlier_frame_made() {
    let (mut scene, mut commands, data) = (Scene::new(), Commands::default(), DATA.get() as u32);
    // The buffer's size becomes 0, and then the sum.
    commands.dispatch([1; 3], 64).barrier().user_data(UserData::Compute, &[data, 0, 0]);
    commands.packet(Opcode::LoadShRegIndex, &[data + 4, 0, ComputeUserData::OFFSET.index() + 2, 1]);
    scene.write(DATA, &[16]).compute(&puck_assembler::assemble(ADD, true)).submit(&commands);
    scene.present(2, 1, "rgba8").submit(Commands::default().dispatch([1; 3], 64));
    scene.puck("trim scene out.puck --frame 1 --draw 0").gives(0, &[]);
    assert_eq!(sum(&scene, "1 dispatch, 0 frames"), 3 * 16);
}

#[test]
fn draws_of_a_real_frame_replay_alone() {
    let scene = Scene::new();
    fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/gallery.puck"), scene.path("in.puck"))
        .unwrap();
    scene.puck("trim in.puck out.puck --draw 9").gives(0, &[]);
    scene.puck("replay out.puck --report report.json").gives(0, &[]);
    let report = scene.json("report.json");
    assert!(report["draws"] == 1 && report["expectations_held"].as_u64() > Some(0), "{report}");
}

#[test]
fn a_part_that_is_not_there_is_refused_and_nothing_is_overwritten() {
    let scene = counting();
    fs::write(scene.path("out.puck"), "kept").unwrap();
    scene.puck("trim scene out.puck --frame 3").gives(2, &["no frame 3: the input has 3"]);
    scene.puck("trim scene out.puck --frame 9").gives(2, &["no frame 9: the input has 3"]);
    scene.puck("trim scene out.puck --draw 2").gives(2, &["no draw 2: the frame has 2"]);
    assert_eq!(scene.read("out.puck"), b"kept");
}
