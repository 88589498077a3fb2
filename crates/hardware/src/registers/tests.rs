use std::collections::HashSet;

use super::*;

#[test]
fn no_two_rows_share_a_register() {
    let mut seen = HashSet::new();
    for element in elements() {
        let offset = element.offset();
        assert_eq!(RegisterOffset::from_absolute(offset.absolute()), Some(offset), "{element}");
        assert!(seen.insert(offset), "{element}");
    }
}

#[test]
fn an_offset_gives_the_name_and_fields() {
    let element = RegisterOffset::new(Space::Context, 0x32b).unwrap().describe().unwrap();
    assert_eq!(element.to_string(), "CB_COLOR_INFO[1]");
    let format = element.row.fields.iter().find(|field| field.name == "format").unwrap();
    assert_eq!(format.extract(0x28), 10);
    assert_eq!(SpiPsInputEna::OFFSET.to_string(), "0x1b3");
}

#[test]
fn only_a_change_marks_its_groups() {
    let mut registers = Registers::new(Guest::Navi21);
    registers.take_dirty(Dirty::all());
    registers.set(CbTargetMask(u32::MAX));
    registers.set_at(3, SpiShaderUserDataPs(7));
    assert_eq!(registers.take_dirty(Dirty::all()), Dirty::USER_DATA_PS);
    assert_eq!(registers.user_data(UserData::Ps)[3], 7);
}

#[test]
fn clear_state_resets_context_registers_only() {
    let mut registers = Registers::new(Guest::Ps5);
    registers.set(CbColorControl(0));
    registers.set_at(15, PaScVportScissorBr(0));
    registers.set(ComputePgmLo(9));
    registers.clear_context();
    assert_eq!(registers.get::<CbColorControl>().rop3(), 0xcc);
    assert_eq!(registers.at::<PaScVportScissorBr>(15).br_x(), 16384);
    assert_eq!(registers.get::<ComputePgmLo>().0, 9);
}
