//! The float mode, and the other hardware registers that a shader can read or write.

use puck_isa::{Detail, Instruction, Op, Operand, Type as GuestType};

use crate::Cause;
use crate::flow::Located;
use crate::ir::Node;
use crate::lift::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::lift::variables::Variable;
use crate::lift::{Lifter, Result};

/// The hardware registers of `s_getreg_b32` and `s_setreg_b32`.
const MODE: u16 = 1;
const STATUS: u16 = 2;
const MEMORY_BASES: u16 = 15;
const SHADER_CYCLES: u16 = 29;
/// These place scratch memory, which is not placed here.
const FLAT_SCRATCH: [u16; 2] = [20, 21];
/// These say where the wave runs, what it was given there and what it waits for. Any answer is a possible one.
const PLACEMENT: [u16; 6] = [4, 5, 6, 7, 23, 24];

/// The bits of STATUS for a wave that is valid, and for an empty EXEC and VCC.
const VALID: u32 = 1 << 16;
const EXECZ: u32 = 9;
const VCCZ: u32 = 10;

/// The parts of the mode that an instruction may change.
pub(in crate::lift) fn mode_variables(instruction: &Instruction) -> &'static [Variable] {
    match (instruction.op, instruction.detail) {
        (Op::s_round_mode, _) => &[Variable::ROUNDING],
        (Op::s_denorm_mode, _) => &[Variable::DENORMALS],
        (Op::s_setreg_b32 | Op::s_setreg_imm32_b32, Detail::Scalar { immediate })
            if immediate & 63 == MODE =>
        {
            &[Variable::ROUNDING, Variable::DENORMALS, Variable::SWITCHES]
        }
        _ => &[],
    }
}

impl<'b> Lifter<'b, '_> {
    /// The two bits of a part of the mode that apply to a type. Halves go with doubles.
    pub(super) fn mode(&self, part: Variable, kind: GuestType) -> Node<'b> {
        self.variables.get(part).field(if kind == GuestType::F32 { 0 } else { 2 }, 2)
    }

    pub(super) fn flushes_inputs(&self, kind: GuestType) -> Node<'b> {
        !self.mode(Variable::DENORMALS, kind).bit(0)
    }

    pub(super) fn flushes_results(&self, kind: GuestType) -> Node<'b> {
        !self.mode(Variable::DENORMALS, kind).bit(1)
    }

    /// Whether one of the mode's single bits is set.
    pub(super) fn is_switched(&self, bit: u32) -> Node<'b> {
        self.variables.get(Variable::SWITCHES).bit(bit)
    }

    /// The parts of the mode that a block may leave other than they are now. A precise division changes the
    /// mode and puts it back, and the rest of its loop must not pay for that.
    pub(in crate::lift) fn mode_changes(&self, block: &[Located]) -> impl Iterator<Item = Variable> {
        [Variable::ROUNDING, Variable::DENORMALS, Variable::SWITCHES].into_iter().filter(|&part| {
            let mut backward = block.iter().rev().map(|at| &at.instruction);
            backward.find(|instruction| mode_variables(instruction).contains(&part)).is_some_and(|last| {
                let Detail::Scalar { immediate } = last.detail else { return true };
                mode_variables(last).len() > 1
                    || self.variables.get(part).constant() != Some((immediate & 15).into())
            })
        })
    }

    /// Lifts an instruction that reads or writes a hardware register.
    pub(super) fn hardware_register(&mut self, instruction: &Instruction, immediate: u16) -> Result<()> {
        if let [part] = mode_variables(instruction) {
            self.variables.set(*part, self.b.word((immediate & 15).into()));
            return Ok(());
        }
        let (register, offset) = (immediate & 63, u32::from(immediate >> 6 & 31));
        let field = u32::MAX >> (31 - (immediate >> 11)) << offset;
        let part = |variable| self.variables.get(variable);
        let old = match register {
            MODE => part(Variable::ROUNDING) | part(Variable::DENORMALS) << 4 | part(Variable::SWITCHES),
            STATUS => {
                let empty = |mask| (!self.is_any_set(self.mask(mask))).as_bit();
                self.scc().as_bit() | empty(Operand::EXEC) << EXECZ | empty(Operand::VCC) << VCCZ | VALID
            }
            SHADER_CYCLES => self.clock(false).low().field(0, 20),
            MEMORY_BASES => self.b.word(SHARED_APERTURE | PRIVATE_APERTURE >> 16),
            _ if FLAT_SCRATCH.contains(&register) || PLACEMENT.contains(&register) => self.b.word(0),
            _ => return Err(Cause::Unsupported("a hardware register of the debugger or the trap handler")),
        };
        if instruction.op == Op::s_getreg_b32 {
            self.write(instruction.dst, (old & field) >> offset);
        } else if register == MODE {
            let given = self.word(instruction.src[0], 0) << offset & field;
            // Each part by itself, so that one that is not written stays a constant.
            for (variable, low, bits) in
                [(Variable::ROUNDING, 0, 0xf), (Variable::DENORMALS, 4, 0xf0), (Variable::SWITCHES, 0, !0xff)]
            {
                if field & bits != 0 {
                    let kept = self.variables.get(variable) & !((field & bits) >> low);
                    self.variables.set(variable, kept | (given & bits) >> low);
                }
            }
        }
        Ok(())
    }
}
