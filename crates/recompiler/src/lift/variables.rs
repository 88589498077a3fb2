//! The current value of everything that guest instructions assign to.

use crate::ir::{Builder, Node, Value};

/// Something that holds one value at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Variable(u32);

impl Variable {
    const LANE_VIEWS: u32 = 128;
    const VECTORS: u32 = 256;
    const EXPORTS: u32 = 512;
    /// This lane's bit of EXEC.
    pub const EXEC: Self = Self(Self::LANE_VIEWS + 126);
    pub const SCC: Self = Self(768);
    /// The pixel is still to be written.
    pub const VALID: Self = Self(769);
    /// The two nibbles of the float mode.
    pub const ROUNDING: Self = Self(770);
    pub const DENORMALS: Self = Self(771);
    /// The rest of the MODE register, in place.
    pub const SWITCHES: Self = Self(772);
    /// The subvector loop instruction or the jump that has just run takes its branch.
    pub const TAKEN: Self = Self(773);
    /// Which of its targets the last indirect jump goes to.
    pub const CHOICE: Self = Self(774);
    const FLAGS: u32 = 775;

    pub fn scalar(register: u8) -> Self {
        Self(u32::from(register) % 128)
    }

    /// This lane's bit of the mask that starts at a scalar register.
    pub fn lane_view(register: u8) -> Self {
        Self(Self::LANE_VIEWS + u32::from(register) % 128)
    }

    pub fn vector(register: u8) -> Self {
        Self(Self::VECTORS + u32::from(register))
    }

    pub fn export(target: u8, channel: usize) -> Self {
        Self(Self::EXPORTS + u32::from(target) % 64 * 4 + channel as u32)
    }

    /// Control is on its way to a block.
    pub fn flag(block: usize) -> Self {
        Self(Self::FLAGS + block as u32)
    }

    /// Whether all lanes of a wave always hold the same.
    pub fn is_uniform(self) -> bool {
        self.0 < Self::LANE_VIEWS || self == Self::SCC || self >= Self::ROUNDING
    }
}

pub(super) struct Variables<'b> {
    builder: &'b Builder,
    values: Vec<Value>,
    /// Each assignment, with the value that it replaced.
    trail: Vec<(Variable, Value)>,
}

impl<'b> Variables<'b> {
    /// Everything but the float mode starts as zero.
    pub fn new(builder: &'b Builder, blocks: usize, mode: u32) -> Self {
        let mut values = vec![builder.truth(false).value; Variable::FLAGS as usize + blocks];
        values[..Variable::LANE_VIEWS as usize].fill(builder.word(0).value);
        values[Variable::VECTORS as usize..Variable::SCC.0 as usize].fill(builder.word(0).value);
        values[Variable::ROUNDING.0 as usize] = builder.word(mode & 15).value;
        values[Variable::DENORMALS.0 as usize] = builder.word(mode >> 4 & 15).value;
        values[Variable::SWITCHES.0 as usize] = builder.word(mode & !0xff).value;
        values[Variable::CHOICE.0 as usize] = builder.word(0).value;
        Self { builder, values, trail: Vec::with_capacity(256) }
    }

    pub fn get(&self, variable: Variable) -> Node<'b> {
        self.builder.node(self.values[variable.0 as usize])
    }

    pub fn set(&mut self, variable: Variable, value: Node<'b>) {
        let old = std::mem::replace(&mut self.values[variable.0 as usize], value.value);
        if old != value.value {
            self.trail.push((variable, old));
        }
    }

    /// A point to [`Self::rewind`] to.
    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    /// Undoes the assignments since `mark`, and returns their outcome in the order of the variables.
    pub fn rewind(&mut self, mark: usize) -> Vec<(Variable, Node<'b>)> {
        let mut changed: smallvec::SmallVec<[u32; 64]> =
            self.trail[mark..].iter().map(|(variable, _)| variable.0).collect();
        changed.sort_unstable();
        changed.dedup();
        let outcome = changed.into_iter().map(|at| (Variable(at), self.get(Variable(at)))).collect();
        for (variable, old) in self.trail.drain(mark..).rev() {
            self.values[variable.0 as usize] = old;
        }
        outcome
    }
}
