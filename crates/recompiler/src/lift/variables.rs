//! The current value of everything that guest instructions assign to.

use crate::ir::{Builder, Node, Type, Value};

/// Something that holds one value at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Variable(u32);

impl Variable {
    const LANE_VIEWS: u32 = 128;
    const VECTORS: u32 = 256;
    const EXPORTS: u32 = 512;
    /// This lane's bit of EXEC.
    pub const EXEC: Self = Self(Self::LANE_VIEWS + 126);
    pub const EXEC_HIGH: Self = Self(127);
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

/// A variable that was assigned to, and what it holds after each of two ways.
#[derive(Clone, Copy)]
pub(super) struct Change<'b> {
    pub variable: Variable,
    pub outcomes: [Node<'b>; 2],
    /// Both ways have assigned to it.
    is_whole: bool,
}

/// What a variable holds.
#[derive(Clone, Copy)]
struct Held {
    value: Value,
    kind: Type,
    /// Where the variable was last put among the changes.
    place: u32,
}

impl Held {
    fn new(node: Node<'_>) -> Self {
        Self { value: node.value, kind: node.kind(), place: 0 }
    }

    #[inline]
    fn replace<'b>(&mut self, node: Node<'b>) -> Node<'b> {
        let old = Node::new(node.builder, self.value, self.kind);
        (self.value, self.kind) = (node.value, node.kind());
        old
    }
}

pub(super) struct Variables<'b> {
    builder: &'b Builder,
    values: Vec<Held>,
    /// Each assignment, with the value that it replaced.
    trail: Vec<(Variable, Node<'b>)>,
    /// Those of the branches and loops that are being joined, innermost last.
    pub changes: Vec<Change<'b>>,
}

impl<'b> Variables<'b> {
    /// Everything but the float mode starts as zero.
    pub fn new(builder: &'b Builder, blocks: usize, mode: u32) -> Self {
        let count = Variable::FLAGS as usize + blocks;
        let (mut values, no) = (Vec::with_capacity(count), Held::new(builder.truth(false)));
        let word = |bits| Held::new(builder.word(bits));
        let zero = word(0);
        values.resize(Variable::LANE_VIEWS as usize, zero);
        values.resize(Variable::VECTORS as usize, no);
        values.resize(Variable::SCC.0 as usize, zero);
        values.resize(count, no);
        values[Variable::ROUNDING.0 as usize] = word(mode & 15);
        values[Variable::DENORMALS.0 as usize] = word(mode >> 4 & 15);
        values[Variable::SWITCHES.0 as usize] = word(mode & !0xff);
        values[Variable::CHOICE.0 as usize] = zero;
        Self { builder, values, trail: Vec::with_capacity(256), changes: Vec::with_capacity(64) }
    }

    #[inline]
    pub fn get(&self, variable: Variable) -> Node<'b> {
        let Held { value, kind, .. } = self.values[variable.0 as usize];
        Node::new(self.builder, value, kind)
    }

    #[inline]
    pub fn set(&mut self, variable: Variable, value: Node<'b>) {
        let old = self.values[variable.0 as usize].replace(value);
        if old != value {
            self.trail.push((variable, old));
        }
    }

    /// A point to [`Self::rewind`] to.
    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    /// Undoes the assignments since `mark`.
    pub fn rewind(&mut self, mark: usize) {
        self.trail
            .drain(mark..)
            .rev()
            .for_each(|(variable, old)| _ = self.values[variable.0 as usize].replace(old));
    }

    /// The same, and notes what they came to as the outcomes of `way`, among the changes from `first` on. For
    /// the other way a change has the value at `mark`, unless it had that way's before.
    #[inline(always)]
    pub fn rewind_into(&mut self, mark: usize, first: usize, way: usize) {
        let Self { values, trail, changes, .. } = self;
        (first..changes.len()).for_each(|at| values[changes[at].variable.0 as usize].place = at as u32);
        let earlier = changes.len();
        for &(variable, old) in trail[mark..].iter().rev() {
            let held = &mut values[variable.0 as usize];
            let (now, place) = (held.replace(old), &mut held.place);
            match changes
                .get_mut(*place as usize)
                .filter(|change| change.variable == variable && *place as usize >= first)
            {
                Some(change) if *place as usize >= earlier => change.outcomes[1 - way] = old,
                Some(change) if !change.is_whole => (change.outcomes[way], change.is_whole) = (now, true),
                Some(_) => {}
                None => {
                    *place = changes.len() as u32;
                    changes.push(Change {
                        variable,
                        outcomes: if way == 0 { [now, old] } else { [old, now] },
                        is_whole: false,
                    });
                }
            }
        }
        trail.truncate(mark);
    }
}
