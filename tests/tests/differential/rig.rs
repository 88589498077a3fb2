//! Runs one dispatch on both sides.

use fastrand::Rng;
use puck_features::{Enabled, Feature};
use puck_gpu::Config;
use puck_hardware::registers::*;
use puck_hardware::{Guest, GuestAddress};
use puck_interpreter::{Dispatch, Memory};
use puck_isa::{Instruction, Op, decode};
use puck_recompiler::{Options, Shader, translate};
use puck_tests::{Buffer, Machine, config};

/// A guest, and how Puck is set up for it.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub guest: Guest,
    pub wave64: bool,
    pub fast_paths: bool,
    pub subgroups: bool,
}

pub const SETTINGS: [Setting; 6] = [
    Setting { guest: Guest::Ps5, wave64: true, fast_paths: true, subgroups: true },
    Setting { guest: Guest::Navi21, wave64: false, fast_paths: true, subgroups: true },
    Setting { guest: Guest::Ps5, wave64: false, fast_paths: true, subgroups: true },
    Setting { guest: Guest::Navi21, wave64: false, fast_paths: false, subgroups: true },
    Setting { guest: Guest::Ps5, wave64: false, fast_paths: true, subgroups: false },
    Setting { guest: Guest::Navi10, wave64: true, fast_paths: true, subgroups: false },
];

impl Setting {
    pub fn processor(self) -> &'static str {
        match self.guest {
            Guest::Ps5 => "gfx1013",
            Guest::Navi10 => "gfx1010",
            Guest::Navi21 => "gfx1030",
        }
    }

    pub fn wave_size(self) -> u32 {
        if self.wave64 { 64 } else { 32 }
    }
}

pub struct Rig {
    pub setting: Setting,
    machine: Machine,
    memory: Memory,
    refusals: u64,
    /// Whether the interpreter fuses multiply-adds. It follows the host unless this is set.
    pub fuses: bool,
}

impl Rig {
    pub fn new(setting: Setting) -> Self {
        let without = if setting.subgroups { Vec::new() } else { vec![Feature::Subgroups] };
        let mut machine =
            Machine::with(Config { fast_paths: setting.fast_paths, without, ..config(setting.guest) });
        machine.wave_size = setting.wave_size();
        let mut rig = Self { setting, machine, memory: Memory::default(), refusals: 0, fuses: true };
        rig.fuses = rig.host_fuses();
        rig
    }

    /// Asks for the square of a number less its rounded square.
    fn host_fuses(&mut self) -> bool {
        let word = self.buffer(&[1.1f32.to_bits()]);
        let code = self.assemble(
            "buffer_load_dword v1, off, s[0:3], 0
             s_waitcnt 0
             v_fmaak_f32 v1, v1, v1, -1.21
             buffer_store_dword v1, off, s[0:3], 0",
        );
        self.run(&code, Dispatch { user_data: word.raw().into(), threads: [1; 3], ..Dispatch::default() })
            .unwrap();
        self.compare(word, 1).is_ok()
    }

    /// Maps the words at one address on both sides.
    pub fn buffer(&mut self, words: &[u32]) -> Buffer {
        let buffer = self.machine.buffer(words);
        self.memory.map(buffer.address.get(), bytemuck::cast_slice(words));
        buffer
    }

    pub fn assemble(&self, source: &str) -> Vec<u32> {
        puck_tests::assemble(&format!("{source}\ns_endpgm"), self.setting.wave_size())
    }

    /// Maps the code, and fills in what the setting decides.
    fn complete(&mut self, code: &[u32], dispatch: Dispatch) -> Dispatch {
        let Setting { guest, wave64, .. } = self.setting;
        Dispatch { code: self.buffer(code).address.get(), guest, wave64, fuses: self.fuses, ..dispatch }
    }

    /// The module that Puck would make for another host.
    pub fn translate(
        &mut self,
        code: &[u32],
        dispatch: Dispatch,
        enabled: Enabled,
    ) -> Result<Vec<u32>, String> {
        let registers = registers(&self.complete(code, dispatch));
        let options = Options { fast_paths: self.setting.fast_paths, ..Options::new(enabled) };
        let translation = Shader::compute(&registers)
            .and_then(|shader| translate(&shader, &registers, &mut Mapped(&self.memory), &options));
        translation.map(|it| it.spirv).map_err(|refusal| refusal.to_string())
    }

    /// Fails with Puck's reason if it refuses the dispatch or meets a fault.
    pub fn run(&mut self, code: &[u32], dispatch: Dispatch) -> Result<(), String> {
        let dispatch = self.complete(code, dispatch);
        dispatch.run(&mut self.memory).map_err(|error| format!("the interpreter stopped: {error}"))?;
        self.start(&dispatch);
        let report = self.machine.run_unchecked();
        let refusals = report.skipped.iter().chain(&report.faults);
        let total = refusals.clone().map(|it| it.count).sum();
        if std::mem::replace(&mut self.refusals, total) == total {
            Ok(())
        } else {
            Err(format!("{:?}", refusals.last()))
        }
    }

    fn start(&mut self, dispatch: &Dispatch) {
        let (registers, [x, y, z]) = (registers(dispatch), dispatch.threads);
        self.machine
            .set_base::<ComputePgmLo, ComputePgmHi>(0, GuestAddress::new(dispatch.code))
            .set(registers.get::<ComputePgmRsrc1>())
            .set(registers.get::<ComputePgmRsrc2>())
            .set(registers.get::<ComputeTmpringSize>())
            .set(ComputeNumThreadX(x))
            .set(ComputeNumThreadY(y))
            .set(ComputeNumThreadZ(z))
            .user_data(UserData::Compute, &dispatch.user_data);
        self.machine.dispatch(dispatch.groups);
    }

    /// Room for as many waves as may have scratch at once.
    pub fn scratch(&mut self, bytes_per_wave: u32) -> Buffer {
        self.buffer(&vec![0; (SCRATCH_WAVES * bytes_per_wave / 4) as usize])
    }

    /// Each word of the buffer, as the interpreter and as Puck left it.
    pub fn words(&self, buffer: Buffer) -> Vec<(u32, u32)> {
        let expected = self.memory.tail(buffer.address.get()).unwrap().as_chunks().0;
        expected.iter().copied().map(u32::from_le_bytes).zip(self.machine.read(buffer)).collect()
    }

    /// Fails with the first word that differs, as a place in a table of `width` words a row.
    pub fn compare(&self, buffer: Buffer, width: usize) -> Result<(), String> {
        let wrong =
            self.words(buffer).into_iter().enumerate().find(|(_, (expected, actual))| expected != actual);
        wrong.map_or(Ok(()), |(index, (expected, actual))| {
            Err(format!("word {} of row {} is {actual:#x}, not {expected:#x}", index % width, index / width))
        })
    }
}

const SCRATCH_WAVES: u32 = 32;

/// The registers at the start of a dispatch.
fn registers(dispatch: &Dispatch) -> Registers {
    let Dispatch { threads, groups, group_ids, mode, .. } = *dispatch;
    let mut registers = Registers::new(dispatch.guest);
    registers.set(ComputePgmLo((dispatch.code >> 8) as u32));
    registers.set(ComputePgmHi((dispatch.code >> 40) as u32));
    registers.set(
        ComputePgmRsrc1(0)
            .with_vgprs(31)
            .with_float_mode(mode & 0xff)
            .with_dx10_clamp(mode & 1 << 8 != 0)
            .with_ieee_mode(mode & 1 << 9 != 0)
            .with_fp16_ovfl(mode & 1 << 23 != 0),
    );
    registers.set(
        ComputePgmRsrc2(0)
            .with_user_sgpr(dispatch.user_data.len() as u32)
            .with_tgid_x_en(group_ids[0])
            .with_tgid_y_en(group_ids[1])
            .with_tgid_z_en(group_ids[2])
            .with_tidig_comp_cnt(2)
            .with_scratch_en(dispatch.scratch_bytes != 0)
            .with_lds_size(dispatch.lds_bytes.div_ceil(512) as u32),
    );
    registers
        .set(ComputeTmpringSize(0).with_waves(SCRATCH_WAVES).with_wavesize(dispatch.scratch_bytes / 1024));
    registers.set(ComputeDispatchInitiator(0).with_cs_w32_en(!dispatch.wave64));
    registers.set(ComputeNumThreadX(threads[0]));
    registers.set(ComputeNumThreadY(threads[1]));
    registers.set(ComputeNumThreadZ(threads[2]));
    registers.set(ComputeDimX(groups[0]));
    registers.set(ComputeDimY(groups[1]));
    registers.set(ComputeDimZ(groups[2]));
    dispatch.user_data.iter().enumerate().for_each(|(at, &word)| registers.set_at(at, ComputeUserData(word)));
    registers
}

/// The interpreter's memory, as the recompiler reads it.
pub struct Mapped<'a>(pub &'a Memory);

impl puck_recompiler::Guest for Mapped<'_> {
    fn read(&mut self, address: GuestAddress, words: &mut [u32]) -> usize {
        let found = self.0.tail(address.get()).unwrap_or_default().as_chunks().0;
        words.iter_mut().zip(found).map(|(word, bytes)| *word = u32::from_le_bytes(*bytes)).count()
    }

    fn contiguous(&mut self, address: GuestAddress, size: u64) -> bool {
        self.0.tail(address.get()).is_ok_and(|bytes| size <= bytes.len() as u64)
    }
}

/// One of the items.
pub fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// True once in `count` times.
pub fn one_in(rng: &mut Rng, count: u32) -> bool {
    rng.u32(..count) == 0
}

/// For each instruction that LLVM accepts: it with its implied operands, and a line that emits its code.
pub fn assembled(
    setting: Setting,
    candidates: impl Iterator<Item = Instruction>,
) -> Vec<Option<(Instruction, String)>> {
    let (ops, lines): (Vec<_>, Vec<_>) =
        candidates.map(|it| (it.op, it.display(setting.wave64).to_string())).unzip();
    let code =
        puck_assembler::assemble_each(setting.processor(), setting.wave64, lines.iter().map(String::as_str));
    let accept = |((op, line), words): ((Op, String), Option<Vec<u32>>)| {
        let words = words?;
        let numbers: Vec<_> = words.iter().map(|word| format!("{word:#x}")).collect();
        Some((
            Instruction { op, ..decode(&words).unwrap() },
            format!(".long {} // {line}", numbers.join(", ")),
        ))
    };
    ops.into_iter().zip(lines).zip(code).map(accept).collect()
}
