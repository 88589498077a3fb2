//! Random memory instructions. Each thread keeps to 16 bytes of its own, so that order cannot matter.
//!
//! A case's data starts at `s[16:17]`. That of LDS and scratch is staged there and back.

use fastrand::Rng;
use puck_hardware::format::{Format, Number};
use puck_isa::Operand::{Integer, Sgpr, Vgpr};
use puck_isa::*;

use crate::alu::{SGPRS, VGPRS};
use crate::cases::{Case, THREADS, Values};
use crate::rig::{Setting, one_in, pick};
use crate::tolerance::Tolerance;

const NONE: Operand = Operand::None;

pub fn covers(op: Op) -> bool {
    use Encoding::*;
    let unordered = ["gws", "ordered", "time", "waveid"].iter().any(|part| op.name().contains(part));
    matches!(op.encoding(), Smem | Mubuf | Mtbuf | Flat | Global | Scratch | Ds)
        && op.class() != Class::Hint
        && !unordered
}

pub fn case(op: Op, setting: Setting, rng: &mut Rng) -> Case {
    let types = op.types();
    let mut data = |kind: Type| match (kind.dwords(false), op.encoding()) {
        (0, _) => NONE,
        (8.., _) => Sgpr(64),
        (_, Encoding::Smem) => Sgpr(SGPRS.start + 4 * rng.u8(..2)),
        (dwords, _) => Vgpr(rng.u8(VGPRS.start..=VGPRS.end - dwords)),
    };
    let (dst, src) = (data(types.dst), types.src.map(&mut data));
    let instruction =
        Instruction { op, dwords: 0, dst, sdst: NONE, src, detail: Detail::Scalar { immediate: 0 } };
    let floats = matches!(op.class(), Class::StoreFormat { .. })
        || op.name().contains("_f") && op.name().contains("atomic")
        || op.name().ends_with("f32")
        || op.name().ends_with("f64");
    let values = if floats { Values::Ordinary } else { Values::Any };
    let mut case = Case {
        instruction,
        before: String::new(),
        after: String::new(),
        values,
        tolerance: Tolerance::default(),
    };
    match op.encoding() {
        Encoding::Smem => scalar(&mut case, rng),
        Encoding::Mubuf | Encoding::Mtbuf => buffer(&mut case, setting, rng),
        Encoding::Ds => data_share(&mut case, rng),
        _ => flat(&mut case, rng),
    }
    case
}

/// An aligned place for an access of `bytes` in a thread's 16.
fn offset_for(bytes: u32, rng: &mut Rng) -> u32 {
    let alignment = if bytes == 8 { 8 } else { bytes.min(4) };
    rng.u32(..=16u32.saturating_sub(bytes)) / alignment * alignment
}

fn size(op: Op) -> u32 {
    match op.class() {
        Class::Load { bytes, .. } | Class::Store { bytes, .. } => bytes.into(),
        Class::Atomic { wide, .. } | Class::AtomicFromLds { wide, .. } => 4 << u8::from(wide),
        _ => 16,
    }
}

/// Decides whether an atomic returns its old value.
fn coherence(instruction: &mut Instruction, rng: &mut Rng) -> bool {
    let glc = rng.bool();
    if !glc && matches!(instruction.op.class(), Class::Atomic { .. }) {
        instruction.dst = NONE;
    }
    glc
}

/// Builds a descriptor in `s[48:51]`. Now and then it depends on memory, and so is not known beforehand.
fn descriptor(high: u32, records: u32, last: u32, rng: &mut Rng) -> String {
    let late = "s_cmp_eq_u32 s12, 99\ns_cselect_b32 s51, 0, s51\n";
    format!(
        "s_mov_b32 s48, s16\ns_or_b32 s49, s17, {high}\ns_mov_b32 s50, {records}\ns_mov_b32 s51, {last}\n"
    ) + if one_in(rng, 4) { late } else { "" }
}

fn scalar(case: &mut Case, rng: &mut Rng) {
    let instruction = &mut case.instruction;
    let op = instruction.op;
    let shift = if op.name().contains("scratch") { "s_lshr_b32 s18, s18, 6" } else { "" };
    case.before = descriptor(0, 4 * rng.u32(..4 * THREADS), 3 << 28, rng)
        + &format!("v_readfirstlane_b32 s18, v1\ns_lshl_b32 s18, s18, 4\n{shift}");
    instruction.src[0] = Sgpr(if op.types().src[0] == Type::B64 { 16 } else { 48 });
    instruction.src[1] = if instruction.src[3] == NONE && rng.bool() { Operand::NULL } else { Sgpr(18) };
    let glc = coherence(instruction, rng);
    instruction.detail = Detail::ScalarMemory(ScalarMemory { offset: 8 * rng.i32(0..16), glc, dlc: false });
}

fn buffer(case: &mut Case, setting: Setting, rng: &mut Rng) {
    let op = case.instruction.op;
    let (code, format) = choose_format(op, rng);
    let formatted = matches!(op.class(), Class::LoadFormat { .. } | Class::StoreFormat { .. });
    let offset = offset_for(if formatted { format.bytes() } else { size(op) }, rng);
    let (idxen, offen) = pick(rng, &[(true, false), (false, true), (true, true)]);
    // Only dwords are swizzled.
    let swizzled = idxen && !formatted && size(op) <= 4 && one_in(rng, 3);
    let by_lane = idxen && !formatted && one_in(rng, 4);
    let (rule, records) = match rng.u32(..3) {
        _ if !idxen => (3, 16 * rng.u32(THREADS / 2..THREADS) + if formatted { 0 } else { 4 * rng.u32(..4) }),
        rule => (rule, rng.u32(THREADS / 2..THREADS)),
    };
    let selectors = match op.class() {
        Class::LoadFormat { .. } if rng.bool() => [(); 4].map(|()| pick(rng, &[0, 1, 4, 5, 6, 7])),
        _ => [4, 5, 6, 7],
    };
    let selectors = selectors.into_iter().rev().fold(0, |all, selector| all << 3 | selector);
    let last = rule << 28 | 1 << 24 | u32::from(by_lane) << 23 | rng.u32(..4) << 21 | code << 12 | selectors;
    let index_mask = if by_lane { setting.wave_size().wrapping_neg() } else { u32::MAX };
    let in_register = if offen { offset & rng.u32(..) } else { 0 };
    case.before = descriptor(u32::from(swizzled) << 31 | u32::from(idxen) << 20, records, last, rng)
        + &format!(
            "v_and_b32 v12, {index_mask}, v1\nv_mad_u32_u24 v13, v1, {}, {in_register}",
            16 * u32::from(!idxen)
        );
    let instruction = &mut case.instruction;
    instruction.src[..3].copy_from_slice(&[Vgpr(if idxen { 12 } else { 13 }), Sgpr(48), Integer(0)]);
    if idxen && rng.bool() {
        case.before += "\ns_sub_u32 s48, s48, 64";
        instruction.src[2] = Integer(64);
    }
    let (offset, glc) = ((offset - in_register) as u16, coherence(instruction, rng));
    let typed = (op.encoding() == Encoding::Mtbuf).then_some(code as u8);
    let fields =
        Buffer { offset, offen, idxen, glc, slc: false, dlc: false, lds: false, tfe: false, format: typed };
    instruction.detail = Detail::Buffer(fields);
    if let (Class::LoadFormat { d16, .. }, false) = (op.class(), format.number.is_integer()) {
        let kind = if d16 == D16::No { Type::F32 } else { Type::F16 };
        case.tolerance = Tolerance {
            kind,
            dwords: op.types().dst.dwords(false).into(),
            ulps: 1.0,
            absolute: 0.0,
            flushes: false,
        };
    }
}

/// A store fills its format, and is of one that the hardware can write.
fn choose_format(op: Op, rng: &mut Rng) -> (u32, Format) {
    let suits = |format: &Format| match op.class() {
        Class::StoreFormat { components, .. } => {
            format.channels() == components.into()
                && !matches!(format.number, Number::Uscaled | Number::Sscaled)
        }
        _ => true,
    };
    std::iter::repeat_with(|| rng.u32(1..78))
        .find_map(|code| Some((code, Format::from_code(code).filter(suits)?)))
        .unwrap()
}

const PUBLISH: &str = "s_waitcnt 0
    s_mov_b64 s[48:49], s[16:17]
    s_mov_b64 s[50:51], s[6:7]
    v_lshlrev_b32 v12, 4, v1
    buffer_store_dwordx4 v[4:7], v12, s[48:51], 0 offen";

fn stage_in_share(case: &mut Case, gds: bool) {
    let (thread, suffix) = if gds { ("v1", "gds") } else { ("v0", "") };
    let address = format!("s_mov_b32 m0, 0xf000\nv_lshlrev_b32 v14, 4, {thread}");
    case.before =
        format!("{address}\nds_write_b128 v14, v[20:23] offset:1024 {suffix}\ns_waitcnt 0\ns_barrier\n");
    case.after =
        format!("{address}\ns_barrier\nds_read_b128 v[4:7], v14 offset:1024 {suffix}\n{PUBLISH}\ns_barrier");
}

fn stage_in_scratch(case: &mut Case) {
    case.before = "s_mov_b32 s18, 0\nscratch_store_dwordx4 off, v[20:23], s18 offset:32\n".into();
    case.after = format!("s_mov_b32 s18, 0\nscratch_load_dwordx4 v[4:7], off, s18 offset:32\n{PUBLISH}");
}

fn flat(case: &mut Case, rng: &mut Rng) {
    let op = case.instruction.op;
    let place = offset_for(size(op), rng) as i32;
    let mut offset = rng.i32(0..32);
    let aperture = |name: &str| format!("s_mov_b64 s[18:19], src_{name}_base\nv_mov_b32 v13, s19");
    let is_atomic = matches!(op.class(), Class::Atomic { .. });
    let (segment, address, operands) = match (op.encoding(), rng.u8(..4)) {
        _ if op.name().contains("addtid") => {
            offset &= 12;
            let wave = "v_readfirstlane_b32 s18, v1\ns_lshl_b32 s18, s18, 4\ns_add_u32 s18, s18, s16\ns_mov_b32 s19, s17";
            (Segment::Global, wave.into(), [NONE, Sgpr(18)])
        }
        (Encoding::Scratch, form) => {
            stage_in_scratch(case);
            let address = format!("v_mov_b32 v12, {0}\ns_mov_b32 s18, {0}", 32 + place - offset);
            (Segment::Scratch, address, if form < 2 { [Vgpr(12), NONE] } else { [NONE, Sgpr(18)] })
        }
        (Encoding::Flat, 0) => {
            stage_in_share(case, false);
            (
                Segment::Flat,
                format!("v_add_nc_u32 v12, {}, v14\n{}", 1024 + place - offset, aperture("shared")),
                [Vgpr(12), NONE],
            )
        }
        (Encoding::Flat, 1) if !is_atomic => {
            stage_in_scratch(case);
            (
                Segment::Flat,
                format!("v_mov_b32 v12, {}\n{}", 32 + place - offset, aperture("private")),
                [Vgpr(12), NONE],
            )
        }
        (Encoding::Global, 0..2) => {
            offset = -offset;
            (Segment::Global, format!("v_lshl_add_u32 v12, v1, 4, {}", place - offset), [Vgpr(12), Sgpr(16)])
        }
        (encoding, _) => {
            let address = format!(
                "v_lshl_add_u32 v12, v1, 4, s16\nv_add_nc_u32 v12, {}, v12\nv_mov_b32 v13, s17",
                place - offset
            );
            (
                if encoding == Encoding::Flat { Segment::Flat } else { Segment::Global },
                address,
                [Vgpr(12), NONE],
            )
        }
    };
    case.before += &address;
    case.instruction.src[..2].copy_from_slice(&operands);
    let glc = coherence(&mut case.instruction, rng);
    case.instruction.detail = Detail::Flat(Flat { segment, offset, glc, slc: false, dlc: false, lds: false });
}

fn data_share(case: &mut Case, rng: &mut Rng) {
    let (op, first) = (case.instruction.op, rng.u8(..2));
    let gds = matches!(op.class(), Class::Atomic { .. } | Class::Load { .. } | Class::Store { .. })
        && one_in(rng, 6);
    stage_in_share(case, gds);
    let wave = "v_readfirstlane_b32 s18, v14\ns_add_u32 m0, s18, 1024";
    let (address, offsets) = match (op, op.class()) {
        (Op::ds_swizzle_b32, _) => ("v_mov_b32 v12, v24".into(), rng.u16(..).to_le_bytes()),
        (Op::ds_permute_b32 | Op::ds_bpermute_b32, _) => ("v_mov_b32 v12, v24".into(), [4 * rng.u8(..8), 0]),
        (Op::ds_append | Op::ds_consume | Op::ds_read_addtid_b32 | Op::ds_write_addtid_b32, _) => {
            (wave.into(), [4 * first, 0])
        }
        (_, Class::Pair { bytes, stride: 256.. }) => {
            (format!("v_mad_u32_u24 v12, v0, {bytes}, 1024"), [first, 1 - first])
        }
        (_, Class::Pair { .. }) => ("v_add_nc_u32 v12, 1024, v14".into(), [first, 1 - first]),
        (_, Class::AtomicFromLds { .. }) => ("v_add_nc_u32 v12, 1024, v14".into(), [2, 0]),
        _ => {
            let offset = rng.u16(..1024);
            (
                format!("v_add_nc_u32 v12, {}, v14", 1024 + offset_for(size(op), rng) - u32::from(offset)),
                offset.to_le_bytes(),
            )
        }
    };
    case.before += &address;
    case.instruction.src[0] = if op.types().src[0] == Type::None { NONE } else { Vgpr(12) };
    case.instruction.detail = Detail::Lds(Lds { offset0: offsets[0], offset1: offsets[1], gds });
}
