//! The text form of the IR.

use std::fmt;

use super::{Function, Op, Type, Value};

/// Some instructions of a function, one a line.
pub struct Listing<'f> {
    function: &'f Function,
    live: &'f [Value],
}

impl Function {
    pub fn listing<'f>(&'f self, live: &'f [Value]) -> Listing<'f> {
        Listing { function: self, live }
    }
}

impl Listing<'_> {
    fn operand(&self, f: &mut fmt::Formatter<'_>, value: Value) -> fmt::Result {
        match (self.function[value].op, self.function[value].kind) {
            (Op::None, _) => write!(f, " _"),
            (Op::Constant(bits), Type::Bool) => write!(f, " {}", bits != 0),
            (Op::Constant(bits), Type::F32) => write!(f, " {:?}", f32::from_bits(bits as u32)),
            (Op::Constant(bits), Type::F64) => write!(f, " {:?}", f64::from_bits(bits)),
            (Op::Constant(bits), _) => write!(f, " {bits:#x}"),
            _ => write!(f, " %{}", value.index()),
        }
    }
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut depth = 0;
        for &value in self.live {
            let inst = &self.function[value];
            let operands = match inst.op {
                Op::Constant(_) => continue,
                Op::Loop => 0,
                Op::If => 1,
                Op::Phi => 3,
                _ => inst.args.iter().rposition(|arg| arg.is_some()).map_or(0, |last| last + 1),
            };
            depth -= usize::from(matches!(inst.op, Op::Else | Op::EndIf | Op::EndLoop));
            write!(f, "{:1$}", "", 2 * depth)?;
            depth += usize::from(matches!(inst.op, Op::If | Op::Else | Op::Loop));
            if inst.kind != Type::Void || inst.op == Op::Bundle {
                write!(f, "%{}: {:?} = ", value.index(), inst.kind)?;
            }
            match inst.op {
                Op::Alu(op) => write!(f, "{op:?}")?,
                op => write!(f, "{op:?}")?,
            }
            inst.args[..operands].iter().try_for_each(|&arg| self.operand(f, arg))?;
            writeln!(f)?;
        }
        Ok(())
    }
}
