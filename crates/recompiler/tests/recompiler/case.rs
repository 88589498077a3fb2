//! A shader in memory, with the registers that start it.

use puck_features::Enabled;
use puck_hardware::GuestAddress;
use puck_hardware::registers::*;
use puck_recompiler::{Guest, Options, Refusal, Shader, Translation, translate};

pub const CODE: GuestAddress = GuestAddress::new(0x10_0000);

/// Mappings, each with its address.
pub struct Memory(pub Vec<(u64, Vec<u32>)>);

impl Memory {
    fn at(&self, address: GuestAddress) -> &[u32] {
        let rest = |(start, words): &'_ (u64, Vec<u32>)| {
            Some((address.get().checked_sub(*start)? / 4) as usize).filter(|&at| at < words.len())
        };
        self.0.iter().find_map(|mapping| Some(&mapping.1[rest(mapping)?..])).unwrap_or_default()
    }
}

impl Guest for Memory {
    fn read(&mut self, address: GuestAddress, words: &mut [u32]) -> usize {
        words.iter_mut().zip(self.at(address)).map(|(word, found)| *word = *found).count()
    }

    fn contiguous(&mut self, address: GuestAddress, size: u64) -> bool {
        size <= size_of_val(self.at(address)) as u64
    }
}

pub struct Case {
    pub registers: Registers,
    pub memory: Memory,
    pub options: Options,
}

impl Case {
    /// A compute shader of two waves of 64, with 16 user SGPRs and 1 KiB of LDS.
    pub fn new(source: &str) -> Self {
        Self::of_words(puck_assembler::assemble(&format!("{source}\ns_endpgm"), true))
    }

    pub fn of_words(code: Vec<u32>) -> Self {
        let mut registers = Registers::new(puck_hardware::Guest::Ps5);
        registers.set(ComputePgmLo((CODE.get() >> 8) as u32));
        registers.set(ComputePgmRsrc1(0).with_vgprs(7).with_float_mode(0xc0).with_dx10_clamp(true));
        registers.set(ComputePgmRsrc2(0).with_user_sgpr(16).with_lds_size(2));
        registers.set(ComputeNumThreadX(128));
        registers.set(ComputeNumThreadY(1));
        registers.set(ComputeNumThreadZ(1));
        let options = Options::new(Enabled::typical());
        Self { registers, memory: Memory(vec![(CODE.get(), code)]), options }
    }

    pub fn user_data(&mut self, words: &[u32]) -> &mut Self {
        words.iter().enumerate().for_each(|(at, &word)| self.registers.set_at(at, ComputeUserData(word)));
        self
    }

    pub fn translate(&mut self) -> Result<Translation, Refusal> {
        translate(&Shader::compute(&self.registers)?, &self.registers, &mut self.memory, &self.options)
    }
}
