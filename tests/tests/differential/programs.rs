//! Whole programs of exact operations, under any control flow that is sure to end.
//!
//! | Registers | Use |
//! | --- | --- |
//! | `s[0:3]`, `s[4:7]` | The descriptors of the inputs and of the outputs |
//! | `s[8:9]` | The address of the inputs |
//! | `v0`, `v1`, `v2` | The thread's number in its workgroup, its place in the outputs, and a temporary |
//! | From `s40` and `v16` | The saved masks and the counters of each level of nesting |

use fastrand::Rng;
use puck_assembler::telling_dword;
use puck_interpreter::Dispatch;
use puck_isa::{Op, Operand};
use puck_tests::Buffer;

use crate::alu::{self, MASKS, SGPRS, VGPRS};
use crate::cases::mask_name;
use crate::rig::{Rig, Setting, assembled, one_in, pick};

const GROUPS: u32 = 2;
/// A thread's output: the vector window, the scalar one, and what it stored on the way.
pub const WORDS: u32 = 20;
const INPUT_WORDS: u32 = 2048;

/// How much of the wave a program lets show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Style {
    /// As a compiler writes code without wave operations.
    PerLane,
    /// Scalar work under divergent branches too, whose results show whether any lane went there.
    Scalar,
    /// Masks as data, reads of other lanes, and lanes that no thread started in.
    Wave,
}

/// How much a program does. A host's time to compile it goes mostly to memory accesses and branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// 3 to 6 statements. The windows are computed at the start, and summed at the end.
    Brief,
    /// 4 to 23 statements, and those that finish their blocks. The windows are loaded, and stored.
    Long,
}

/// Legal ALU instructions whose results are defined to the bit.
#[derive(Default)]
struct Pool {
    vector: Vec<String>,
    scalar: Vec<String>,
}

impl Pool {
    fn new(setting: Setting, mixing: bool) -> Self {
        let rng = &mut Rng::with_seed(mixing.into());
        let exact = |op: &Op| {
            let types = op.types();
            let special = alu::is_relative(*op) || op.name().contains("cmpx") || op.name().contains("exec");
            alu::is_alu(*op) && !special && !types.dst.is_float() && !types.src[0].is_float()
        };
        let ops: Vec<_> = Op::ALL.iter().copied().filter(exact).collect();
        let moves = [
            Op::v_readlane_b32,
            Op::v_readfirstlane_b32,
            Op::v_writelane_b32,
            Op::v_permlanex16_b32,
            Op::v_cndmask_b32,
        ];
        let all = ops.iter().chain(moves.iter().cycle().take(60)).cycle().take(6000);
        let candidates = all.map(|&op| alu::Generator { rng, mixing }.instruction(op));
        let mut pool = Self::default();
        for (instruction, line) in
            assembled(setting, candidates.filter(|it| mixing || !alu::crosses_lanes(it)))
                .into_iter()
                .flatten()
        {
            if instruction.op.name().starts_with('s') { &mut pool.scalar } else { &mut pool.vector }
                .push(line);
        }
        pool
    }
}

struct Writer<'a> {
    rng: Rng,
    seed: u64,
    setting: Setting,
    style: Style,
    size: Size,
    pool: &'a Pool,
    threads: u32,
    labels: u32,
    /// How many more statements may be written.
    budget: u32,
    /// Set inside anything that not every lane of the workgroup need run.
    divergent: bool,
    /// Set where lanes without a thread may be active, which have no memory of their own.
    widened: bool,
    functions: String,
}

impl Writer<'_> {
    fn label(&mut self) -> String {
        self.labels += 1;
        format!("L{}_{}", self.seed, self.labels)
    }

    fn vgpr(&mut self) -> String {
        format!("v{}", self.rng.u8(VGPRS))
    }

    fn sgpr(&mut self) -> String {
        format!("s{}", self.rng.u8(SGPRS))
    }

    fn saved(&self, depth: u8) -> String {
        mask_name(Operand::Sgpr(40 + 4 * depth), self.setting)
    }

    /// Sets VCC in some of the active lanes: about half, or few, so that whole waves skip too.
    fn condition(&mut self) -> String {
        match self.rng.u8(..4) {
            0 => format!("v_cmp_gt_u32 VCC, {}, v0", self.rng.u32(..self.threads)),
            1 => format!("v_and_b32 v2, 31, {}\nv_cmp_eq_u32 VCC, 5, v2", self.vgpr()),
            _ => format!("v_cmp_lt_i32 VCC, {}, {}", self.vgpr(), self.vgpr()),
        }
    }

    /// A scalar branch that may go either way.
    fn branch(&mut self, target: &str) -> String {
        match self.rng.u8(..3) {
            0 if self.style != Style::PerLane => {
                format!(
                    "{}\ns_cbranch_{} {target}",
                    self.condition(),
                    pick(&mut self.rng, &["vccz", "vccnz"])
                )
            }
            _ => format!(
                "s_bitcmp1_b32 {}, {}\ns_cbranch_scc{} {target}",
                self.sgpr(),
                self.rng.u8(..8),
                self.rng.u8(..2)
            ),
        }
    }

    fn block(&mut self, depth: u8) -> String {
        let most = if self.size == Size::Brief { self.budget.clamp(1, 2) as u8 } else { 4 };
        (0..self.rng.u8(1..most + 1)).map(|_| self.statement(depth) + "\n").collect()
    }

    fn nested(&mut self, depth: u8, divergent: bool) -> String {
        let outer = self.divergent;
        self.divergent |= divergent || self.style != Style::PerLane;
        let text = self.block(depth + 1);
        self.divergent = outer;
        text
    }

    fn statement(&mut self, depth: u8) -> String {
        self.budget = self.budget.saturating_sub(1);
        let scalar = self.style != Style::PerLane || !self.divergent;
        match self.rng.u8(..if depth < 4 && self.budget > 0 { 26 } else { 14 }) {
            0..=2 if scalar => self.scalar(),
            3 | 4 if !self.widened => self.access(),
            5 if !self.divergent && !self.widened => self.exchange(),
            6 if self.style == Style::Wave => self.permute(),
            14..=16 => self.conditional(depth),
            17 | 18 => self.divergent_loop(depth),
            19 => self.counted_loop(depth),
            20 | 21 => self.graph(depth),
            22 => self.call(depth),
            23 if self.style == Style::Wave => self.other_lanes(depth),
            24 => {
                let end = self.label();
                format!("{}\n{}{end}:", self.branch(&end), self.nested(depth, false))
            }
            _ => self.vector(),
        }
    }

    /// The pool wears values down to a few bits, so most instructions come with a stir.
    fn vector(&mut self) -> String {
        let line = &self.pool.vector[self.rng.usize(..self.pool.vector.len())];
        let (target, mask) = (self.vgpr(), mask_name(Operand::VCC, self.setting));
        match self.rng.u8(..4) {
            0 => line.clone(),
            1 => format!("{line}\nv_add_co_ci_u32 {target}, {mask}, {}, {target}, {mask}", self.vgpr()),
            _ => format!("{line}\nv_xad_u32 {target}, {}, {}, {target}", self.vgpr(), self.rng.u32(..)),
        }
    }

    fn scalar(&mut self) -> String {
        let (line, target) = (&self.pool.scalar[self.rng.usize(..self.pool.scalar.len())], self.sgpr());
        format!("{line}\ns_addc_u32 {target}, {target}, {}", self.sgpr())
    }

    fn access(&mut self) -> String {
        let (a, b, s) = (self.vgpr(), self.vgpr(), self.sgpr());
        let own = format!("v1, s[4:7], 0 offen offset:{}", 64 + 4 * self.rng.u8(..4));
        let inside = 4 * INPUT_WORDS - 4;
        let access = match self.rng.u8(..7) {
            0 => format!("v_and_b32 v2, {}, {a}\nbuffer_load_dword {b}, v2, s[0:3], 0 offen", 2 * inside + 4),
            1 => format!("v_and_b32 v2, {}, {a}\nglobal_load_sbyte {b}, v2, s[8:9]", inside + 3),
            2 if self.style != Style::PerLane || !self.divergent => {
                format!("s_and_b32 {s}, {s}, {inside}\ns_buffer_load_dword {s}, s[0:3], {s}")
            }
            3 => format!("buffer_load_dword {a}, {own} glc"),
            4 => format!("buffer_atomic_add {a}, {own} glc"),
            5 => format!("v_and_b32 v2, 12, {a}\nbuffer_atomic_add {b}, v2, s[4:7], 0 offen"),
            _ => format!("buffer_store_dword {a}, {own}"),
        };
        access + "\ns_waitcnt 0\ns_waitcnt_vscnt null, 0"
    }

    /// Each thread takes another's value through LDS.
    fn exchange(&mut self) -> String {
        let (from, which, to, wait) = (self.vgpr(), self.vgpr(), self.vgpr(), "s_waitcnt 0\ns_barrier");
        format!(
            "v_lshlrev_b32 v2, 2, v0\nds_write_b32 v2, {from}\n{wait}
             v_mul_hi_u32 v2, {which}, {}\nv_lshlrev_b32 v2, 2, v2\nds_read_b32 {to}, v2\n{wait}",
            self.threads
        )
    }

    fn permute(&mut self) -> String {
        let [a, b, c] = [(); 3].map(|()| self.vgpr());
        match self.rng.u8(..3) {
            0 => format!("ds_swizzle_b32 {a}, {b} offset:{}\ns_waitcnt 0", self.rng.u16(..0x8100)),
            1 => format!("ds_bpermute_b32 {a}, {b}, {c}\ns_waitcnt 0"),
            _ => format!("v_mbcnt_lo_u32_b32 {a}, exec_lo, {b}"),
        }
    }

    fn skip(&mut self, target: &str) -> String {
        if one_in(&mut self.rng, 4) { String::new() } else { format!("s_cbranch_execz {target}") }
    }

    fn conditional(&mut self, depth: u8) -> String {
        let (saved, other, end) = (self.saved(depth), self.label(), self.label());
        let first =
            format!("{}\ns_and_saveexec_MASK {saved}, VCC\n{}\n", self.condition(), self.skip(&other));
        let first = first + &self.nested(depth, true) + &other + ":\n";
        let second = match self.rng.bool() {
            true => {
                format!("s_andn2_MASK EXEC, {saved}, EXEC\n{}\n{}", self.skip(&end), self.nested(depth, true))
            }
            false => String::new(),
        };
        format!("{first}{second}{end}:\ns_mov_MASK EXEC, {saved}\n{}", self.settle())
    }

    /// Compilers read neither SCC after a mask operation, nor a mask outside the lanes it was made for.
    fn settle(&mut self) -> String {
        if self.style != Style::PerLane {
            return String::new();
        }
        let masks = MASKS.map(|mask| {
            format!("v_cmp_lt_u32 {}, {}, {}\n", mask_name(mask, self.setting), self.vgpr(), self.vgpr())
        });
        masks.concat() + "s_bitcmp1_b32 s20, 0"
    }

    /// Lanes leave after up to three rounds, or break out in the middle of one.
    fn divergent_loop(&mut self, depth: u8) -> String {
        let (saved, top, end, count) =
            (self.saved(depth), self.label(), self.label(), format!("v{}", 16 + depth));
        let start = format!(
            "s_mov_MASK {saved}, EXEC\nv_and_b32 {count}, 3, {}\n{top}:\n{}",
            self.vgpr(),
            self.settle()
        );
        let leave = format!("{}\ns_andn2_MASK EXEC, EXEC, VCC\ns_cbranch_execz {end}\n", self.condition());
        let body =
            self.nested(depth, true) + if self.rng.bool() { &leave } else { "" } + &self.nested(depth, true);
        format!(
            "{start}\n{body}v_add_nc_u32 {count}, -1, {count}\nv_cmpx_lt_i32 0, {count}\ns_cbranch_execnz {top}
             {end}:\ns_mov_MASK EXEC, {saved}\n{}",
            self.settle()
        )
    }

    fn counted_loop(&mut self, depth: u8) -> String {
        let (top, count) = (self.label(), format!("s{}", 42 + 4 * depth));
        let start = format!("s_and_b32 {count}, {}, 3\n{top}:\n", self.sgpr());
        format!("{start}{}s_sub_u32 {count}, {count}, 1\ns_cbranch_scc0 {top}", self.nested(depth, false))
    }

    /// Blocks that jump to each other at random, into the middle of cycles too, until the fuel is spent.
    fn graph(&mut self, depth: u8) -> String {
        let (end, fuel) = (self.label(), format!("s{}", 42 + 4 * depth));
        let labels: Vec<_> = (0..self.rng.u8(2..5)).map(|_| self.label()).collect();
        let jump = |writer: &mut Self| {
            let target = &labels[writer.rng.usize(..labels.len())];
            writer.branch(target)
        };
        let mut text = format!("s_mov_b32 {fuel}, {}\n{}\n", self.rng.u8(2..9), jump(self));
        for label in &labels {
            let body = self.nested(depth, false);
            text += &format!(
                "{label}:\ns_sub_u32 {fuel}, {fuel}, 1\ns_cbranch_scc1 {end}\n{body}{}\n",
                jump(self)
            );
        }
        text + &end + ":"
    }

    /// Calls one function twice: directly, and through its address.
    fn call(&mut self, depth: u8) -> String {
        let (function, here, link) =
            (self.label(), self.label(), format!("s[{}:{}]", 40 + 4 * depth, 41 + 4 * depth));
        let body = self.nested(depth, false);
        self.functions += &format!("{function}:\n{body}s_setpc_b64 {link}\n");
        format!(
            "s_call_b64 {link}, {function}\n{}\ns_getpc_b64 s[36:37]
             {here}:\ns_add_u32 s36, s36, ({function}-{here})&0xffffffff
             s_addc_u32 s37, s37, ({function}-{here})>>32\ns_swappc_b64 {link}, s[36:37]",
            self.vector()
        )
    }

    /// Runs a block in all lanes, in whole quads, or in those of any mask.
    fn other_lanes(&mut self, depth: u8) -> String {
        let (saved, data) = (self.saved(depth), mask_name(Operand::Sgpr(SGPRS.start), self.setting));
        let enter = match self.rng.u8(..3) {
            0 => format!("s_or_saveexec_MASK {saved}, -1"),
            1 => format!("s_mov_MASK {saved}, EXEC\ns_wqm_MASK EXEC, EXEC"),
            _ => format!("s_xor_saveexec_MASK {saved}, {data}"),
        };
        let outer = std::mem::replace(&mut self.widened, true);
        let body = self.nested(depth, true);
        self.widened = outer;
        format!("{enter}\n{body}s_mov_MASK EXEC, {saved}")
    }

    /// Fills the windows, in lanes without a thread too if the program may look there.
    fn prologue(&mut self) -> String {
        let saved = self.saved(0);
        let idle =
            VGPRS.chain([0]).map(|it| format!("v_mov_b32 v{it}, {}\n", self.rng.u32(..))).collect::<String>();
        let idle = match self.style {
            Style::Wave => format!("s_orn2_saveexec_MASK {saved}, 0\n{idle}s_mov_MASK EXEC, {saved}"),
            _ => String::new(),
        };
        let masks = MASKS
            .map(|mask| format!("v_cmp_lt_u32 {}, v4, {}\n", mask_name(mask, self.setting), self.vgpr()));
        let inputs = if self.size == Size::Long { LOAD_WINDOWS.into() } else { self.compute_windows() };
        format!(
            "{idle}\nv_mad_u32_u24 v1, s10, {}, v0\n{inputs}\nv_mad_u32_u24 v1, v1, {1}, {1}
             s_mov_b64 vcc, 0\ns_mov_b64 s[28:29], 0\ns_mov_b64 s[30:31], 0\n{2}",
            self.threads,
            4 * WORDS,
            masks.concat()
        )
    }

    /// Hashes the numbers of the thread and of the workgroup.
    fn compute_windows(&mut self) -> String {
        let [first, second, odd] = [(); 3].map(|()| self.rng.u32(..) | 1);
        let mut text = format!(
            "v_xor_b32 v2, {first}, v1\nv_mul_lo_u32 v2, v2, {odd}\nv_lshrrev_b32 v4, 15, v2\nv_xor_b32 v2, v2, v4
             s_add_u32 s10, s10, {second}\n"
        );
        for (vector, scalar) in VGPRS.zip(SGPRS) {
            let [each, all] = [(); 2].map(|()| self.rng.u32(..) | 1);
            text += &format!("v_mul_lo_u32 v{vector}, v2, {each}\ns_mul_i32 s{scalar}, s10, {all}\n");
        }
        text
    }

    fn program(mut self) -> String {
        let mut text = self.prologue();
        while self.budget > 0 {
            text += &self.block(0);
        }
        let results = if self.size == Size::Long { store_windows() } else { store_sum() };
        text + &results + "s_endpgm\n" + &self.functions
    }
}

const LOAD_WINDOWS: &str = "v_lshlrev_b32 v2, 5, v1
    buffer_load_dwordx4 v[4:7], v2, s[0:3], 0 offen
    buffer_load_dwordx4 v[8:11], v2, s[0:3], 0 offen offset:16
    s_lshl_b32 s10, s10, 6
    s_buffer_load_dwordx8 s[20:27], s[0:3], s10
    s_waitcnt 0";

fn store_windows() -> String {
    let store = |first: u8, offset: u8| {
        format!("buffer_store_dwordx4 v[{first}:{}], v1, s[4:7], 0 offen offset:{offset}\n", first + 3)
    };
    let vectors = |offset| store(4, offset) + &store(8, offset + 16);
    let scalars: String =
        VGPRS.zip(SGPRS).map(|(vector, scalar)| format!("v_mov_b32 v{vector}, s{scalar}\n")).collect();
    vectors(0) + &scalars + &vectors(32)
}

/// Stores one dword, which a change to any one register of the windows would change.
fn store_sum() -> String {
    let scalars = SGPRS.skip(1).map(|it| format!("s_mul_i32 s20, s20, 5\ns_xor_b32 s20, s20, s{it}\n"));
    let vectors = VGPRS.step_by(2).map(|it| format!("v_xad_u32 v2, v2, v{it}, v{}\n", it + 1));
    scalars.chain(["v_mov_b32 v2, s20\n".into()]).chain(vectors).collect::<String>()
        + "global_store_dword v1, v2, s[4:5]\n"
}

/// A program with its inputs.
pub struct Program {
    pub seed: u64,
    pub source: String,
    pub threads: u32,
    inputs: Vec<u32>,
}

impl Program {
    /// Maps the inputs, and the outputs, whose first row holds sums over all threads.
    pub fn place(&self, rig: &mut Rig) -> (Dispatch, Buffer) {
        let outputs = vec![0; ((GROUPS * self.threads + 1) * WORDS) as usize];
        let [input, output] = [&self.inputs, &outputs].map(|words| rig.buffer(words));
        let dispatch = Dispatch {
            user_data: [&input.raw()[..], &output.raw(), &input.pointer()].concat(),
            groups: [GROUPS, 1, 1],
            threads: [self.threads, 1, 1],
            lds_bytes: 512,
            step_limit: 1 << 18,
            ..Dispatch::default()
        };
        (dispatch, output)
    }
}

/// Writes the programs of one setting.
pub struct Generator {
    setting: Setting,
    /// Without and with masks as data.
    pools: [Pool; 2],
}

impl Generator {
    pub fn new(setting: Setting) -> Self {
        Self { setting, pools: [false, true].map(|mixing| Pool::new(setting, mixing)) }
    }

    pub fn program(&self, seed: u64, size: Size) -> Program {
        let mut rng = Rng::with_seed(seed);
        let style = pick(&mut rng, &[Style::PerLane, Style::Scalar, Style::Wave, Style::Wave]);
        let threads = pick(&mut rng, &[7, 32, 64, 88, 128]);
        let inputs: Vec<_> = (0..INPUT_WORDS)
            .map(|_| if rng.bool() { rng.u32(..) } else { telling_dword(&mut rng) })
            .collect();
        let budget = rng.u32(if size == Size::Long { 4..24 } else { 3..7 });
        let writer = Writer {
            rng,
            seed,
            setting: self.setting,
            style,
            size,
            pool: &self.pools[usize::from(style == Style::Wave)],
            threads,
            labels: 0,
            budget,
            divergent: false,
            widened: false,
            functions: String::new(),
        };
        Program { seed, source: writer.program(), threads, inputs }
    }
}
