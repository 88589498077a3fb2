//! Each float instruction in modes other than the one that graphics drivers use.

use puck_isa::{Op, Type};

use crate::alu::is_alu;
use crate::cases::check_in_mode;
use crate::rig::{Rig, SETTINGS};

const DX10_CLAMP: u32 = 1 << 8;
const IEEE: u32 = 1 << 9;
const FP16_OVFL: u32 = 1 << 23;

fn uses(op: Op, kinds: &[Type]) -> bool {
    is_alu(op) && [op.types().dst, op.types().src[0]].iter().any(|kind| kinds.contains(kind))
}

/// Where singles keep their denormals, a multiply-add is fused on any host.
fn check_singles(seed: u64, mode: u32) {
    let mut rig = Rig::new(SETTINGS[2]);
    rig.fuses = true;
    check_in_mode(&mut rig, seed, mode, |op| uses(op, &[Type::F32]) && !op.name().contains("cmpx"));
}

fn check_halves_and_doubles(seed: u64, mode: u32) {
    let selected = |op: Op| uses(op, &[Type::F16, Type::PackedF16, Type::F64]) && !op.name().contains("cmpx");
    check_in_mode(&mut Rig::new(SETTINGS[2]), seed, mode, selected);
}

#[test]
fn singles_keep_their_denormals() {
    check_singles(1, 0xf0 | IEEE);
}

#[test]
fn singles_round_up_and_flush_their_results() {
    check_singles(2, 0xd1 | DX10_CLAMP);
}

#[test]
fn halves_and_doubles_flush_and_halves_do_not_overflow() {
    check_halves_and_doubles(3, FP16_OVFL | DX10_CLAMP);
}

#[test]
fn halves_and_doubles_round_toward_zero() {
    check_halves_and_doubles(4, 0xcc | IEEE);
}

#[test]
#[ignore = "runs for as long as it is told to"]
fn many_modes() {
    for seed in crate::seeds() {
        let mode = fastrand::Rng::with_seed(seed).u32(..) & (0xff | DX10_CLAMP | IEEE | FP16_OVFL);
        check_singles(seed, if mode & 0x30 == 0 { mode | 0x30 } else { mode });
        check_halves_and_doubles(seed, mode & !0x33);
    }
}
