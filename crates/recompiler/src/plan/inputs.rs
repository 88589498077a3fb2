//! The registers that a plan reads, sorted by whether a change of them calls for evaluating it again.

use puck_hardware::registers::{RegisterOffset, Registers};

use super::{Bindings, Plan, Slot, Step};

/// Keeps the result of a plan current while only registers change that go straight to the shader.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// The registers that something is worked out from, each with the slot of its last value.
    deciding: Vec<(RegisterOffset, Slot)>,
    /// The other registers, each with its word of the parameter block.
    passed: Vec<(RegisterOffset, u32)>,
}

impl Inputs {
    /// Sorts the registers of `plan`.
    pub fn new(plan: &Plan) -> Self {
        let Plan { steps, parameters, parameter_words: _, buffers, images, samplers, tables } = plan;
        let (mut registers, mut used, mut next) = (Vec::new(), Vec::new(), 0);
        for step in steps {
            let mut yields = 1;
            match *step {
                Step::Register(address) => {
                    registers.extend(RegisterOffset::from_absolute(address).zip(Some(next)))
                }
                Step::Constant(_) | Step::ProgramAddress => {}
                Step::Alu(_, _, slots) => used.extend(slots),
                Step::Class(slots, _) => used.extend(slots),
                Step::Contiguous { address, size, .. } => used.extend([address, size]),
                Step::Fetch { address, bytes, dwords } => {
                    used.extend([address, bytes]);
                    yields += Slot::from(dwords);
                }
                Step::Expect { slot, .. } => {
                    used.push(slot);
                    yields = 0;
                }
            }
            next += yields;
        }
        used.extend(buffers.iter().flat_map(|buffer| [buffer.address, buffer.size]));
        used.extend(
            images.iter().flat_map(|(slots, _)| slots).chain(samplers.iter().flat_map(|(slots, _)| slots)),
        );
        let (deciding, others): (Vec<_>, Vec<_>) =
            registers.into_iter().partition(|(_, slot)| !tables.is_empty() || used.contains(slot));
        let register =
            |wanted| others.iter().find(|(_, slot)| *slot == wanted).map(|(register, _)| *register);
        let passed = parameters.iter().filter_map(|&(word, slot)| Some((register(slot)?, word))).collect();
        Self { deciding, passed }
    }

    /// Updates `bindings`, which the plan has filled from the same memory. Returns false if that takes an
    /// evaluation.
    #[inline]
    pub fn update(&self, registers: &Registers, bindings: &mut Bindings) -> bool {
        let is_same = |&(register, slot): &(_, Slot)| {
            u64::from(registers.read(register)) == bindings.values[slot as usize]
        };
        let is_current = self.deciding.iter().all(is_same);
        if is_current {
            for &(register, word) in &self.passed {
                bindings.parameters[word as usize] = registers.read(register);
            }
        }
        is_current
    }
}
