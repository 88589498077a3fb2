//! Each instruction by itself, on fresh registers, with random operands and modifiers.
//!
//! | Registers | Use |
//! | --- | --- |
//! | `s[0:3]`, `s[4:7]` | The descriptors of the inputs and of the records |
//! | `s[8:9]`, `s[10:11]` | The addresses of the data that memory instructions work on, and of scratch |
//! | `v0`, `v1` | The thread's number in its workgroup, and among all |
//! | `v[16:19]` | The record of a case |
//! | `s[40:47]`, `v[20:27]` | The values that the windows get back before each case |

use std::fmt::Write;

use fastrand::Rng;
use puck_assembler::telling_dword;
use puck_interpreter::Dispatch;
use puck_isa::{Class, Instruction, Op, Operand, Type};

use crate::alu::{self, MASKS, SGPRS, VGPRS};
use crate::memory;
use crate::rig::{Rig, SETTINGS, Setting, assembled};
use crate::tolerance::{Record, Tolerance};

pub const GROUP: u32 = 64;
pub const THREADS: u32 = 4 * GROUP;

/// The values that a case can be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Values {
    Any,
    /// No denormal singles, which ordinary code does not flush wherever it could.
    NoDenormals,
    /// Nothing very small or large either.
    Ordinary,
}

impl Values {
    fn draw(self, rng: &mut Rng) -> u32 {
        let allowed = |bits: &u32| match self {
            Self::Any => true,
            Self::NoDenormals => bits >> 23 & 0xff != 0,
            Self::Ordinary => (100..149).contains(&(bits >> 23 & 0xff)) && bits & 0x7c00 != 0x7c00,
        };
        let zero = self == Self::NoDenormals && rng.u8(..12) == 0;
        if zero {
            rng.u32(..2) << 31
        } else {
            std::iter::repeat_with(|| telling_dword(rng)).find(allowed).unwrap()
        }
    }
}

/// An instruction, and what must run around it.
pub struct Case {
    pub instruction: Instruction,
    pub before: String,
    pub after: String,
    pub values: Values,
    pub tolerance: Tolerance,
}

impl Case {
    fn of_alu(op: Op, mode: u32, rng: &mut Rng) -> Self {
        let instruction = alu::Generator { rng, mixing: false }.instruction(op);
        let types = op.types();
        let keeps_singles = mode & 0x30 != 0;
        let values = match op {
            Op::v_sin_f32 | Op::v_cos_f32 => Values::Ordinary,
            // The error of a product must not underflow.
            _ if types.dst == Type::F64 && mode & 0xc != 0 => Values::Ordinary,
            _ if types.src.contains(&Type::F32) && !keeps_singles && !op.name().contains("class") => {
                Values::NoDenormals
            }
            _ => Values::Any,
        };
        let indices = match op {
            Op::s_movrelsd_2_b32 | Op::v_movrelsd_2_b32 | Op::v_swaprel_b32 => 0x3_0003,
            _ if types.dst.bits() == 64 => 2,
            _ => 3,
        };
        let before = format!("s_and_b32 m0, s47, {indices}");
        Self {
            instruction,
            before,
            after: String::new(),
            values,
            tolerance: Tolerance::of(op, keeps_singles),
        }
    }
}

/// Whether [`check`] can make cases of an operation.
pub fn covers(op: Op) -> bool {
    alu::is_alu(op) || memory::covers(op)
}

/// One legal case of each operation that the setting's guest has, with the line that runs it.
fn choose(setting: Setting, mode: u32, rng: &mut Rng, ops: &[Op]) -> Vec<(Case, String)> {
    let mut chosen: Vec<(Case, String)> = Vec::new();
    for tries in [4, 16, 128] {
        let missing = ops.iter().filter(|op| chosen.iter().all(|(case, _)| case.instruction.op != **op));
        let make = |&op: &Op| {
            if alu::is_alu(op) { Case::of_alu(op, mode, rng) } else { memory::case(op, setting, rng) }
        };
        let candidates: Vec<_> = missing.flat_map(|op| std::iter::repeat_n(op, tries)).map(make).collect();
        let lines = assembled(setting, candidates.iter().map(|case| case.instruction));
        let legal = candidates
            .into_iter()
            .zip(lines)
            .filter_map(|(case, line)| line.map(|(instruction, line)| (Case { instruction, ..case }, line)));
        chosen.extend(legal);
        chosen.dedup_by_key(|(case, _)| case.instruction.op);
    }
    chosen
}

/// Gives the registers that the instruction touches their first values.
fn refresh(instruction: &Instruction, setting: Setting) -> String {
    let touched = instruction.reads(setting.wave64) | instruction.writes(setting.wave64);
    let scalars =
        touched.sgprs().filter(|it| SGPRS.contains(it)).map(|it| format!("s_mov_b32 s{it}, s{}\n", it + 20));
    let vectors =
        touched.vgprs().filter(|it| VGPRS.contains(it)).map(|it| format!("v_mov_b32 v{it}, v{}\n", it + 16));
    let masks = MASKS
        .iter()
        .zip(21..)
        .map(|(mask, it)| format!("v_cmp_lt_u32 {}, v20, v{it}\n", mask_name(*mask, setting)));
    scalars.chain(vectors).chain(masks).collect()
}

pub fn mask_name(mask: Operand, setting: Setting) -> String {
    match mask {
        Operand::VCC => "VCC".into(),
        Operand::EXEC => "EXEC".into(),
        Operand::Sgpr(first) if setting.wave64 => format!("s[{first}:{}]", first + 1),
        Operand::Sgpr(first) => format!("s{first}"),
        _ => unreachable!("a mask is a scalar register"),
    }
}

/// Folds the results into the record, in order, and the flags into its last word.
fn record(instruction: &Instruction, setting: Setting) -> String {
    let written = instruction.writes(setting.wave64);
    let scalars =
        written.sgprs().filter(|it| SGPRS.contains(it) || (64..80).contains(it)).map(|it| format!("s{it}"));
    let vectors = written.vgprs().filter(|it| VGPRS.contains(it)).map(|it| format!("v{it}"));
    let [all, left] = [32, 34].map(|first| mask_name(Operand::Sgpr(first), setting));
    let mut text = format!("s_cselect_b32 s39, 4, 0\ns_mov_MASK {left}, EXEC\ns_mov_MASK EXEC, {all}\n");
    text += "v_mov_b32 v16, 0\nv_mov_b32 v17, 0\nv_mov_b32 v18, 0\nv_mov_b32 v19, 0\n";
    for (register, word) in scalars.chain(vectors).zip((16..20).cycle()) {
        writeln!(text, "v_lshl_add_u32 v{word}, v{word}, 1, {register}").unwrap();
    }
    let is_compare = matches!(instruction.op.class(), Class::Compare { .. });
    let mask = match if is_compare { instruction.dst } else { instruction.sdst } {
        _ if written.scalar >> 126 != 0 => Some(Operand::Sgpr(34)),
        Operand::None => None,
        mask => Some(mask),
    };
    if let Some(mask) = mask {
        writeln!(text, "v_cndmask_b32 v19, 0, 1, {}", mask_name(mask, setting)).unwrap();
    }
    if instruction.op.name().starts_with('s') {
        text += "v_xor_b32 v19, s39, v19\n";
    }
    text
}

fn program(cases: &[&(Case, String)], setting: Setting, rng: &mut Rng) -> String {
    let mut text = format!(
        "s_add_u32 s10, s10, s13
         s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s10
         s_setreg_b32 hwreg(HW_REG_FLAT_SCR_HI), s11
         s_mov_MASK {}, EXEC
         v_lshl_add_u32 v1, s12, 6, v0
         v_lshlrev_b32 v2, 5, v1
         s_lshl_b32 s14, s12, 11
         buffer_load_dwordx4 v[20:23], v2, s[0:3], 0 offen
         buffer_load_dwordx4 v[24:27], v2, s[0:3], 0 offen offset:16
         s_buffer_load_dwordx8 s[40:47], s[0:3], s14
         s_waitcnt 0\n",
        mask_name(Operand::Sgpr(32), setting)
    );
    for (index, (case, line)) in (0..).zip(cases) {
        let some_lanes = if rng.bool() { "v_cmpx_le_u32 v26, v27" } else { "" };
        let Case { instruction, before, after, .. } = case;
        let [refresh, record] = [refresh, record].map(|part| part(instruction, setting));
        let place = 16 * THREADS * index;
        writeln!(
            text,
            "s_add_u32 s16, s8, {place}\ns_mov_b32 s17, s9\n{refresh}{before}\n{some_lanes}\ns_bitcmp1_b32 s46, 9
             {line}\ns_waitcnt 0\n{record}{after}
             v_lshl_add_u32 v2, v1, 4, {place}\nbuffer_store_dwordx4 v[16:19], v2, s[4:7], 0 offen"
        )
        .unwrap();
    }
    text
}

/// Runs cases that take the same kind of values, and describes each that differs.
fn run(rig: &mut Rig, mode: u32, cases: &[&(Case, String)], rng: &mut Rng) -> Vec<String> {
    let inputs: Vec<[u32; 8]> = (0..THREADS).map(|_| [(); 8].map(|()| cases[0].0.values.draw(rng))).collect();
    let data: Vec<_> = cases.iter().flat_map(|_| inputs.iter().flat_map(|it| &it[..4])).copied().collect();
    let scratch_bytes = 64 * rig.setting.wave_size();
    let scratch = rig.scratch(scratch_bytes);
    let [input, records, data] =
        [inputs.as_flattened(), &vec![0; data.len()], &data].map(|words| rig.buffer(words));
    let dispatch = Dispatch {
        user_data: [&input.raw()[..], &records.raw(), &data.pointer(), &scratch.pointer()].concat(),
        groups: [THREADS / GROUP, 1, 1],
        threads: [GROUP, 1, 1],
        lds_bytes: 4096,
        scratch_bytes,
        mode,
        ..Dispatch::default()
    };
    if let Err(reason) = rig.run(&rig.assemble(&program(cases, rig.setting, rng)), dispatch) {
        return match cases {
            [(_, line)] => vec![format!("{line}\n    {reason}")],
            _ => cases.chunks(cases.len().div_ceil(2)).flat_map(|half| run(rig, mode, half, rng)).collect(),
        };
    }
    let (records, data) = (rig.words(records), rig.words(data));
    let split = |words: &[(u32, u32)], at: usize| -> [Record; 2] {
        [std::array::from_fn(|i| words[4 * at + i].0), std::array::from_fn(|i| words[4 * at + i].1)]
    };

    let difference = |(index, (case, line)): (usize, &&(Case, String))| {
        inputs.iter().enumerate().find_map(|(thread, own)| {
            let [record, data] = [&records, &data].map(|words| split(words, index * inputs.len() + thread));
            let scalars = inputs[thread - thread % GROUP as usize];
            (!case.tolerance.accepts(record[0], record[1]) || data[0] != data[1]).then(|| {
                let (what, [expected, actual]) = if data[0] == data[1] { ("result", record) } else { ("memory", data) };
                format!("{line}\n    {what} {actual:x?}, not {expected:x?}, in thread {thread}\n    v4 {own:x?}\n    s20 {scalars:x?}")
            })
        })
    };
    cases.iter().enumerate().filter_map(difference).collect()
}

/// Checks one case of each of the selected operations, in the mode that graphics drivers use.
pub fn check(rig: &mut Rig, seed: u64, selected: impl Fn(Op) -> bool) {
    check_in_mode(rig, seed, Dispatch::default().mode, selected);
}

/// The same, with any first value of the MODE register.
pub fn check_in_mode(rig: &mut Rig, seed: u64, mode: u32, selected: impl Fn(Op) -> bool) {
    let mut rng = Rng::with_seed(seed);
    let ops: Vec<_> = Op::ALL.iter().copied().filter(|&op| covers(op) && selected(op)).collect();
    let cases = choose(rig.setting, mode, &mut rng, &ops);
    // One case that needs the whole wave would keep the others from running lane by lane. Such code is
    // long, as is that of memory instructions, and a host's time to compile grows faster than length.
    let count = |case: &Case| match (alu::is_alu(case.instruction.op), alu::crosses_lanes(&case.instruction))
    {
        (true, false) => 24,
        (true, true) => 6,
        (false, _) => 3,
    };
    let kind = |(case, _): &&(Case, String)| (case.values, count(case));
    let mut cases: Vec<_> = cases.iter().collect();
    cases.sort_by_key(kind);
    let programs =
        cases.chunk_by(|a, b| kind(a) == kind(b)).flat_map(|alike| alike.chunks(count(&alike[0].0)));
    let wrong = programs
        .flat_map(|cases| run(rig, mode, cases, &mut rng))
        .inspect(|difference| println!("{difference}"))
        .count();
    assert!(wrong == 0, "seed {seed}, mode {mode:#x}, {:?}: {wrong} differ", rig.setting);
}

#[test]
fn the_consoles_alu() {
    check(&mut Rig::new(SETTINGS[0]), 0, alu::is_alu);
}

#[test]
fn the_consoles_memory_instructions() {
    check(&mut Rig::new(SETTINGS[2]), 2, memory::covers);
}

#[test]
fn the_instructions_that_navi21_adds() {
    let console = puck_assembler::instruction_set("gfx1013");
    check(&mut Rig::new(SETTINGS[1]), 1, |op| console.iter().all(|it| it.mnemonic() != op.name()));
}
