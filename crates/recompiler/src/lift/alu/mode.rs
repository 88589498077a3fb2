//! The float mode: rounding and denormals, and the hardware registers that set it.
//!
//! Hosts round to nearest. Any other direction is made from that result and the sign of its error.

use puck_isa::{Instruction, Op, Type as GuestType};

use crate::Cause;
use crate::ir::{Alu, Node, Type};
use crate::lift::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::lift::variables::Variable;
use crate::lift::{Lifter, Result, either};

/// The rounding directions other than to nearest, as the MODE register numbers them.
const UP: u32 = 1;
const DOWN: u32 = 2;
const TOWARD_ZERO: u32 = 3;

/// The hardware registers of `s_getreg_b32` and `s_setreg_b32`.
const MODE: u16 = 1;
const MEMORY_BASES: u16 = 15;
const SHADER_CYCLES: u16 = 29;
/// These place scratch memory, which is not placed here.
const FLAT_SCRATCH: [u16; 2] = [20, 21];
/// These say where the wave runs and what it was given there, and any answer is a possible one.
const PLACEMENT: [u16; 4] = [5, 6, 23, 24];

/// The parts of the mode that an instruction may change.
pub(in crate::lift) fn mode_variables(instruction: &Instruction) -> &'static [Variable] {
    match instruction.op {
        Op::s_round_mode => &[Variable::ROUNDING],
        Op::s_denorm_mode => &[Variable::DENORMALS],
        Op::s_setreg_b32 | Op::s_setreg_imm32_b32 => &[Variable::ROUNDING, Variable::DENORMALS],
        _ => &[],
    }
}

/// What is left of `x * y + z` when `nearest` is taken from it, or at least its sign.
fn residual<'b>(terms: [Node<'b>; 3], nearest: Node<'b>) -> Node<'b> {
    let wide = |value: Node<'b>| {
        if value.kind() == Type::F64 { value } else { value.convert(Alu::Resize, Type::F64) }
    };
    let [x, y, z] = terms.map(wide);
    let product = x * y;
    // Knuth's sum, with what its rounding lost.
    let sum = product + z;
    let part = sum - product;
    let lost = (product - (sum - part)) + (z - part);
    (sum - wide(nearest)) + lost + x.fma(y, -product)
}

impl<'b> Lifter<'b, '_> {
    /// The two bits of a part of the mode that apply to a type. Halves go with doubles.
    fn mode(&self, part: Variable, kind: GuestType) -> Node<'b> {
        self.variables.get(part).field(if kind == GuestType::F32 { 0 } else { 2 }, 2)
    }

    pub(super) fn flushes_inputs(&self, kind: GuestType) -> Node<'b> {
        !self.mode(Variable::DENORMALS, kind).bit(0)
    }

    pub(super) fn flushes_results(&self, kind: GuestType) -> Node<'b> {
        !self.mode(Variable::DENORMALS, kind).bit(1)
    }

    /// Turns the float of type `kind` that is nearest to `x * y + z` into the one that the mode asks
    /// for. It is given, and returned, as `stored`; `nearest` is its value.
    pub(super) fn directed(
        &self,
        kind: GuestType,
        (stored, nearest): (Node<'b>, Node<'b>),
        terms: impl FnOnce() -> Option<[Node<'b>; 3]>,
    ) -> Node<'b> {
        let rounding = self.mode(Variable::ROUNDING, kind);
        let step = || {
            let Some(terms) = terms() else { return stored };
            let (bits, error) = (stored.bits(), residual(terms, nearest));
            let negative = bits.bit(kind.bits() - 1);
            let goes = |direction, inward: Node<'b>| {
                rounding.equals(direction) | rounding.equals(TOWARD_ZERO) & inward
            };
            let (up, down) =
                (goes(UP, negative) & error.greater(0.0), goes(DOWN, !negative) & error.less(0.0));
            (up | down).select((up ^ negative).select(bits + 1, bits - 1), bits).cast(stored.kind())
        };
        either(rounding.equals(0), || stored, step)
    }

    /// Lifts an instruction that reads or writes a hardware register.
    pub(super) fn hardware_register(&mut self, instruction: &Instruction, immediate: u16) -> Result<()> {
        if let [part] = mode_variables(instruction) {
            self.variables.set(*part, self.b.word((immediate & 15).into()));
            return Ok(());
        }
        let (register, offset) = (immediate & 63, u32::from(immediate >> 6 & 31));
        let field = u32::MAX >> (31 - (immediate >> 11)) << offset;
        let floats = self.variables.get(Variable::ROUNDING) | self.variables.get(Variable::DENORMALS) << 4;
        let old = match register {
            MODE => floats | u32::from(self.program.state.dx10_clamp) << 8,
            SHADER_CYCLES => self.clock(false).low().field(0, 20),
            MEMORY_BASES => self.b.word(SHARED_APERTURE | PRIVATE_APERTURE >> 16),
            _ if FLAT_SCRATCH.contains(&register) || PLACEMENT.contains(&register) => self.b.word(0),
            _ => return Err(Cause::Unsupported("a hardware register of the debugger or the trap handler")),
        };
        if instruction.op == Op::s_getreg_b32 {
            self.write(instruction.dst, (old & field) >> offset);
        } else if register == MODE {
            let new = old & !field | self.word(instruction.src[0], 0) << offset & field;
            if new.bit(8) != old.bit(8) {
                return Err(Cause::Unsupported("a change of DX10_CLAMP within a shader"));
            }
            self.variables.set(Variable::ROUNDING, new.field(0, 4));
            self.variables.set(Variable::DENORMALS, new.field(4, 4));
        }
        Ok(())
    }
}
