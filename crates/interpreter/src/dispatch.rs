//! Starts the waves of each workgroup, and runs them in turn from barrier to barrier.

use puck_hardware::Guest;
use puck_isa::{Class, Detail, Instruction, LONGEST, Op, Operand, decode};

use crate::float::Mode;
use crate::wave::{State, Wave};
use crate::{Cause, Error, Memory, Result};

/// A grid of workgroups, and how the hardware starts their waves.
///
/// A wave starts with the user data in its first scalar registers. The enabled workgroup ids
/// follow, then its scratch offset if it has scratch. The thread's ids are in `v0` to `v2`.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// The GPU, which decides what two opcodes mean.
    pub guest: Guest,
    /// The address of the first instruction.
    pub code: u64,
    /// Waves have 64 lanes rather than 32.
    pub wave64: bool,
    /// Up to 16 dwords.
    pub user_data: Vec<u32>,
    /// The workgroups along each axis.
    pub groups: [u32; 3],
    /// Which workgroup ids a wave receives.
    pub group_ids: [bool; 3],
    /// The threads of a workgroup along each axis.
    pub threads: [u32; 3],
    /// The LDS of a workgroup.
    pub lds_bytes: usize,
    /// The scratch of a wave.
    pub scratch_bytes: u32,
    /// The first value of the MODE register: rounding in bits 0 to 3, denormals in 4 to 7,
    /// `DX10_CLAMP` in 8, `IEEE` in 9 and `FP16_OVFL` in 23.
    pub mode: u32,
    /// Whether a fused multiply-add keeps its product exact, as the hardware's does. Vulkan lets a host
    /// round it, and a test may want to follow that host where the mode rounds to nearest.
    pub fuses: bool,
    /// How many instructions all waves together may run.
    pub step_limit: u64,
}

impl Default for Dispatch {
    /// One full wave64, in the float mode that graphics drivers use.
    fn default() -> Self {
        Self {
            guest: Guest::Ps5,
            code: 0,
            wave64: true,
            user_data: Vec::new(),
            groups: [1; 3],
            group_ids: [true, false, false],
            threads: [64, 1, 1],
            lds_bytes: 0,
            scratch_bytes: 0,
            mode: 0x1c0,
            fuses: true,
            step_limit: 1 << 24,
        }
    }
}

/// What a wave shares with others.
pub(crate) struct Shared<'a> {
    pub memory: &'a mut Memory,
    pub lds: Vec<u8>,
    pub gds: Vec<u8>,
    /// The counters of the global wave sync.
    pub semaphores: [u32; 64],
}

impl Dispatch {
    /// Runs the workgroups one after another. Both data shares start as zeros.
    pub fn run(&self, memory: &mut Memory) -> std::result::Result<(), Error> {
        let mut shared = Shared { memory, lds: Vec::new(), gds: vec![0; 1 << 16], semaphores: [0; 64] };
        let mut steps = 0..self.step_limit;
        for group in grid(self.groups) {
            shared.lds = vec![0; self.lds_bytes];
            let mut waves = self.waves(group);
            while !waves.is_empty() {
                for wave in &mut waves {
                    wave.state = State::Running;
                    while wave.state == State::Running {
                        let address = wave.pc;
                        let stepped = steps
                            .next()
                            .ok_or(Cause::StepLimit)
                            .and_then(|_| wave.step(self.guest, &mut shared));
                        stepped.map_err(|cause| Error { address, cause })?;
                    }
                }
                waves.retain(|wave| wave.state != State::Ended);
            }
        }
        Ok(())
    }

    fn waves(&self, group: [u32; 3]) -> Vec<Wave> {
        let threads: Vec<_> = grid(self.threads).collect();
        let start = |(threads, index): (&[[u32; 3]], u32)| {
            let mut wave = Wave::new(self.code, self.wave64, Mode { bits: self.mode, fuses: self.fuses });
            let ids = group.into_iter().zip(self.group_ids).filter_map(|(id, enabled)| enabled.then_some(id));
            let scratch = (self.scratch_bytes != 0).then(|| index * self.scratch_bytes);
            for (register, value) in
                wave.sgprs.iter_mut().zip(self.user_data.iter().copied().chain(ids).chain(scratch))
            {
                *register = value;
            }
            for (lane, ids) in threads.iter().enumerate() {
                wave.write_dwords(Operand::Vgpr(0), lane, ids);
            }
            wave.write(Operand::EXEC, 2, 0, (1 << threads.len()) - 1);
            wave
        };
        threads.chunks(if self.wave64 { 64 } else { 32 }).zip(0..).map(start).collect()
    }
}

fn grid([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

impl Wave {
    fn step(&mut self, guest: Guest, shared: &mut Shared) -> Result {
        let mut instruction = self.fetch(shared.memory)?;
        if guest == Guest::Navi21 {
            instruction.op = instruction.op.on_gfx1030();
        }
        let target = instruction.branch_target(self.pc);
        self.pc = self.pc.wrapping_add(4 * u64::from(instruction.dwords));
        match instruction.detail {
            _ if instruction.op.class() == Class::Hint => Ok(()),
            _ if instruction.op == Op::s_sendmsg => Ok(()),
            Detail::Scalar { immediate } => self.scalar(&instruction, immediate, target),
            Detail::Vector(fields) => self.vector(&instruction, &fields, shared),
            Detail::ScalarMemory(fields) => self.scalar_memory(&instruction, &fields, shared),
            Detail::Buffer(fields) => self.buffer(&instruction, &fields, shared),
            Detail::Flat(fields) => self.flat(&instruction, &fields, shared),
            Detail::Lds(fields) => self.data_share(&instruction, &fields, shared),
            _ => Err(Cause::Instruction(instruction.op)),
        }
    }

    fn fetch(&self, memory: &Memory) -> Result<Instruction> {
        let code = memory.tail(self.pc)?.as_chunks().0;
        let words: Vec<_> = code.iter().take(LONGEST).copied().map(u32::from_le_bytes).collect();
        Ok(decode(&words)?)
    }
}
