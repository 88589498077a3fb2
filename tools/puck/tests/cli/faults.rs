//! A broken stream gets a message with the address and the cause, and the work after it still runs.

use puck_command_processor::{CommandBuffer, Comparison};

use super::*;

#[track_caller]
fn is_reported(scene: &mut Scene, list: &str, phrases: &[&str]) {
    let later = Commands::default().release(DATA + 0x800, 1).clone();
    let (address, dwords) = (COMMANDS + 0x1000, later.words().len());
    scene.write(address, later.words());
    scene.step(&format!("submit = {{ queue = \"graphics\", address = {address}, dwords = {dwords} }}"));
    scene.puck("replay scene --validate --report r.json --dump 0x110800:4:later.bin").gives(1, phrases);
    let report = scene.json("r.json");
    assert!(report[list][0]["reason"].as_str().unwrap().contains(phrases[0]), "{report}");
    assert_eq!(
        (&report[list][0]["count"], &report["validation_messages"]),
        (&1.into(), &serde_json::json!([]))
    );
    assert_eq!(scene.read("later.bin"), [1, 0, 0, 0]);
}

#[track_caller]
fn faults(commands: &Commands, phrases: &[&str]) {
    is_reported(Scene::new().submit(commands), "faults", phrases);
}

#[test]
fn a_truncated_packet() {
    faults(Commands::default().instances(1).raw(&[0xc005_3700, 0]), &["truncated packet", "at 0x100008"]);
}

#[test]
fn an_unknown_packet() {
    faults(
        Commands::default().instances(1).raw(&[0xc000_ff00, 0]),
        &["unknown packet: opcode 0xff", "at 0x100008"],
    );
}

#[test]
fn an_unknown_instruction() {
    const NOP: u32 = 0xbf80_0000;
    is_reported(
        Scene::new().compute(&[NOP, u32::MAX]),
        "skipped",
        &["unknown instruction 0xffffffff", "0x108004"],
    );
}

#[test]
fn a_loop_of_indirect_buffers() {
    let itself = CommandBuffer { address: COMMANDS, dwords: 4 };
    faults(Commands::default().chain(itself), &["loop of indirect buffers", "at 0x100000"]);
    faults(Commands::default().call(itself), &["loop of indirect buffers", "at 0x100000"]);
}

#[test]
fn an_unmapped_address_in_a_packet() {
    let nowhere = GuestAddress::new(0xdead_0000);
    faults(Commands::default().write(nowhere, &[1]), &["0xdead0000 is not mapped", "WRITE_DATA at 0x100000"]);
    faults(
        Commands::default().call(CommandBuffer { address: nowhere, dwords: 4 }),
        &["0xdead0000 is not mapped"],
    );
}

#[test]
fn an_unmapped_address_in_a_shader() {
    let source = "v_mov_b32 v0, 0xdead0000\n v_mov_b32 v1, 0\n global_store_dword v[0:1], v0, off\n s_endpgm";
    is_reported(
        Scene::new().compute(&puck_assembler::assemble(source, true)),
        "faults",
        &["0xdead0000", "not mapped"],
    );
}

#[test]
fn a_wait_that_nothing_can_satisfy() {
    let phrases = ["nothing can satisfy: address 0x110000 holds 0x0", "WAIT_REG_MEM at 0x100000"];
    faults(Commands::default().wait(DATA, Comparison::Equal, 1), &phrases);
}
