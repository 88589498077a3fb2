//! What a plan finds, and when it stops fitting.

use puck_hardware::GuestAddress;
use puck_recompiler::{Bindings, Translation};

use crate::case::{CODE, Case};

const TABLE: u32 = 0x20_0000;
const DATA: u32 = 0x30_0000;
/// The last dword of a descriptor whose bound is on bytes.
const RAW: u32 = 0x3101_6fac;

/// A shader that stores a constant from a table through a descriptor from the same table.
fn through_a_table() -> Case {
    let mut case = Case::new(
        "s_load_dwordx4 s[20:23], s[0:1], 0
        s_load_dword s24, s[0:1], 16
        v_lshlrev_b32 v0, 2, v0
        v_mov_b32 v1, s24
        buffer_store_dword v1, v0, s[20:23], 0 offen",
    );
    case.memory.0.extend([(TABLE.into(), vec![DATA, 0, 512, RAW, 0xcafe]), (DATA.into(), vec![0; 1024])]);
    case.user_data(&[TABLE, 0]);
    case
}

fn bind(case: &mut Case, translation: &Translation) -> Option<Bindings> {
    let mut bindings = Bindings::default();
    translation.plan.evaluate(&case.registers, CODE, &mut case.memory, &mut bindings).then_some(bindings)
}

#[test]
fn a_plan_follows_addresses_sizes_and_constants() {
    let mut case = through_a_table();
    let translation = case.translate().unwrap();
    assert!(!translation.reads_anywhere && !translation.writes_anywhere);

    case.memory.0[1].1 = vec![DATA + 64, 0, 256, RAW, 0xf00d];
    let bindings = bind(&mut case, &translation).unwrap();
    let [buffer] = bindings.buffers[..] else { panic!("{bindings:?}") };
    assert_eq!(
        (buffer.address, buffer.size, buffer.written),
        (GuestAddress::new((DATA + 64).into()), 256, true)
    );
    assert!(bindings.parameters.contains(&0xf00d));
}

#[test]
fn a_plan_stops_fitting_when_the_layout_changes() {
    let changes = [
        ("a stride", [DATA, 16 << 16, 512, RAW]),
        ("another bounds rule", [DATA, 0, 512, RAW & !(2 << 28)]),
        ("an odd address", [DATA + 1, 0, 512, RAW]),
        ("a range past its mapping", [DATA, 0, 8192, RAW]),
    ];
    for (change, descriptor) in changes {
        let mut case = through_a_table();
        let translation = case.translate().unwrap();
        case.memory.0[1].1[..4].copy_from_slice(&descriptor);
        assert!(bind(&mut case, &translation).is_none(), "{change}");
        let again = case.translate().unwrap();
        assert!(bind(&mut case, &again).is_some(), "{change}");
    }
}

#[test]
fn without_fast_paths_a_plan_fits_any_buffer() {
    let mut case = through_a_table();
    case.options.fast_paths = false;
    let translation = case.translate().unwrap();
    assert!(translation.reads_anywhere && translation.writes_anywhere);
    case.memory.0[1].1[..4].copy_from_slice(&[1, 2 << 16, 3, 4]);
    assert_eq!(bind(&mut case, &translation).unwrap().buffers, []);
}

#[test]
fn a_translation_knows_its_code_but_not_the_data_between() {
    let mut case = Case::new("s_branch on\n.long 1\non: global_store_dword v0, v0, s[0:1]");
    let translation = case.translate().unwrap();
    case.memory.0[0].1[1] = 2;
    assert!(translation.matches_code(CODE, &mut case.memory));
    case.memory.0[0].1[2] ^= 4;
    assert!(!translation.matches_code(CODE, &mut case.memory));
}
