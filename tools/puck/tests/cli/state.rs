use super::*;

/// Each thread doubles its dword, and adds its id.
const ACCUMULATE: &str = "
    v_lshlrev_b32 v1, 2, v0
    buffer_load_dword v2, v1, s[0:3], 0 offen
    s_waitcnt vmcnt(0)
    v_lshl_add_u32 v2, v2, 1, v0
    buffer_store_dword v2, v1, s[0:3], 0 offen
    s_endpgm";

#[test]
fn a_state_from_between_any_two_submissions_ends_in_the_same_memory_in_a_new_process() {
    let (mut scene, label) = (Scene::new(), DATA + 0x1000);
    // Later submissions live on the first one's registers, and the third waits for a write after the fourth.
    scene.compute(&puck_assembler::assemble(ACCUMULATE, true));
    scene.submit(Commands::default().barrier().dispatch([1; 3], 64).write(GuestAddress::GDS, &[5]));
    scene.submit(Commands::default().wait(label, Comparison::Equal, 1).barrier().dispatch([1; 3], 64));
    let mut last = Commands::default();
    let dwords = last.barrier().copy(DATA + 0x100, GuestAddress::GDS, 4).words().len();
    scene.write(COMMANDS + 0x1000, last.words());
    scene.step(&format!(
        "submit = {{ queue = \"graphics\", address = {}, dwords = {dwords} }}",
        COMMANDS + 0x1000
    ));
    scene.write(label, &[1]).expect(DATA, &(0..64).map(|id| 7 * id).chain([5]).collect::<Vec<_>>());

    let saves: String = (0..=4).map(|count| format!(" --save-state {count}:{count}.state")).collect();
    let dump = format!("--dump {COMMANDS}:0x20000");
    scene.puck(&format!("replay scene {dump}:whole.bin{saves}")).gives(0, &["1 of 1"]);
    for count in 0..=4 {
        scene
            .puck(&format!("replay scene {dump}:rest.bin --load-state {count}:{count}.state"))
            .gives(0, &["1 of 1"]);
        assert!(scene.read("rest.bin") == scene.read("whole.bin"), "after {count}");
    }
    scene.puck("replay scene --save-state 5:late.state").gives(2, &["late.state was not saved", "0 to 4"]);
    scene.puck("replay scene --load-state 5:4.state").gives(2, &["the input has 4"]);
    scene
        .puck("replay scene --load-state 1:whole.bin")
        .gives(2, &["cannot load whole.bin: not a saved state"]);
}
