//! Where a descriptor that no plan can compute may have come from.
//!
//! Nothing here has to be a proof: the shader checks the descriptor that it holds against those found.

use crate::Cause;
use crate::ir::{Alu, Builder, Node, Op, Space, Type, gcd};
use crate::plan::{ENDLESS, Patch, Planner, Source, Walk};

/// How many operations deep a value is looked into.
const MAX_DEPTH: u32 = 16;
/// The most operations that are looked at in one address.
const MAX_VISITS: u32 = 512;
/// The most ways in which a descriptor may have been chosen.
const MAX_SOURCES: u32 = 256;

/// Why a search ends early.
enum Stop<'b> {
    /// The answer depends on this condition.
    Choice(Node<'b>),
    Unknown,
}

type Found<'b, T> = Result<T, Stop<'b>>;

/// One dword of a descriptor.
struct Word<'b> {
    keep: Node<'b>,
    set: Node<'b>,
    /// A load, and which of its dwords the kept bits are from.
    loaded: Option<(Node<'b>, u32)>,
}

/// The values of an integer: a pointer, if `walks` find any, plus `least`, plus multiples of `stride`.
#[derive(Clone)]
struct Values<'b> {
    walks: Vec<Walk<Node<'b>>>,
    /// Planned, and of the integer's type.
    least: Node<'b>,
    /// A planned `U64`: the greatest of the multiples, up to [`ENDLESS`].
    reach: Node<'b>,
    stride: u32,
}

fn wide(value: Node<'_>) -> Node<'_> {
    if value.kind() == Type::U64 { value } else { value.pair(0) }
}

impl<'b> Values<'b> {
    fn new(least: Node<'b>, reach: Node<'b>, stride: u32) -> Self {
        Self { walks: Vec::new(), least, reach: wide(reach).min(ENDLESS as u32), stride }
    }

    fn only(value: Node<'b>) -> Self {
        Self::new(value, value.like(0), 0)
    }

    /// What the known bits of `value` allow.
    fn by_bits(value: Node<'b>) -> Self {
        let known = value.known();
        let open = known.max() & !known.ones;
        Self::new(value.like(known.ones), value.like(open), 1 << open.trailing_zeros().min(31))
    }

    fn greatest(&self) -> Node<'b> {
        wide(self.least) + self.reach
    }

    fn plus(self, other: Self) -> Self {
        let stride = gcd(self.stride.into(), other.stride.into()) as u32;
        let walks = if self.walks.is_empty() { other.walks } else { self.walks };
        Self { walks, ..Self::new(self.least + other.least, self.reach + other.reach, stride) }
    }

    fn negated(self) -> Found<'b, Self> {
        if self.reach.constant() == Some(ENDLESS) {
            return Err(Stop::Unknown);
        }
        let reach = if self.least.kind() == Type::U64 { self.reach } else { self.reach.low() };
        Ok(Self::new(-(self.least + reach), reach, self.stride))
    }

    fn times(self, factor: u32) -> Found<'b, Self> {
        if factor.cast_signed() < 0 && self.least.kind() == Type::U32 {
            let size = factor.cast_signed().unsigned_abs();
            return if size == factor { Err(Stop::Unknown) } else { self.times(size)?.negated() };
        }
        let stride = self.stride.checked_mul(factor).ok_or(Stop::Unknown)?;
        Ok(Self::new(self.least * factor, self.reach * factor, stride))
    }

    /// The walks that read `dwords` at each of these addresses.
    fn walked(mut self, dwords: u8) -> Vec<Walk<Node<'b>>> {
        let stride = if self.stride.is_multiple_of(4) { self.stride.max(4) } else { 4 };
        self.walks.push(Walk { start: wide(self.least), reach: self.reach, stride, dwords });
        self.walks
    }
}

struct Search<'a, 'b, 'p> {
    b: &'b Builder,
    planner: &'a mut Planner<'p>,
    /// The conditions that are taken to be so.
    assumed: Vec<(Node<'b>, bool)>,
    visits: u32,
}

/// Every source of a descriptor's dwords, or `None` if they are not only chosen, loaded and masked.
pub(super) fn sources<'b>(
    words: &[Node<'b>],
    planner: &mut Planner<'_>,
) -> Result<Option<Vec<Source<Node<'b>>>>, Cause> {
    let (mut pending, mut sources) = (vec![Vec::new()], Vec::new());
    while let Some(assumed) = pending.pop() {
        let mut search = Search { b: words[0].builder, planner, assumed, visits: 0 };
        match search.source(words) {
            Ok(source) => sources.push(source),
            Err(Stop::Choice(condition)) => {
                pending
                    .extend([false, true].map(|holds| [&search.assumed[..], &[(condition, holds)]].concat()));
            }
            Err(Stop::Unknown) => return Ok(None),
        }
        Cause::limit("ways to choose one descriptor", sources.len() + pending.len(), MAX_SOURCES)?;
    }
    Ok(Some(sources))
}

impl<'b> Search<'_, 'b, '_> {
    fn source(&mut self, dwords: &[Node<'b>]) -> Found<'b, Source<Node<'b>>> {
        let zero = self.b.word(0);
        let mut source = Source { walks: Vec::new(), patch: Patch { keep: [zero; 8], set: [zero; 8] } };
        let mut start = None;
        for (at, &dword) in dwords.iter().enumerate() {
            let Word { keep, set, loaded } = self.word(dword, MAX_DEPTH)?;
            (source.patch.keep[at], source.patch.set[at]) = (keep, set);
            let Some((load, component)) = loaded else { continue };
            self.visits = 0;
            let mut places = self.places(load, MAX_DEPTH)?;
            places.least = places.least + 4 * component - 4 * at as u32;
            // The loaded dwords must lie side by side.
            let here = self.planner.peek(places.least);
            if *start.get_or_insert(here) != here {
                return Err(Stop::Unknown);
            }
            source.walks = places.walked(at as u8 + 1);
        }
        Ok(source)
    }

    /// The arm of a `Select` or a `Phi` that is taken.
    fn chosen(&self, choice: Node<'b>) -> Found<'b, Node<'b>> {
        let condition = choice.argument(0);
        let assumed = || self.assumed.iter().find(|known| known.0 == condition).map(|known| known.1);
        let holds = condition.truth().or_else(assumed).ok_or(Stop::Choice(condition))?;
        Ok(choice.argument(if holds { 1 } else { 2 }))
    }

    fn word(&mut self, value: Node<'b>, depth: u32) -> Found<'b, Word<'b>> {
        let zero = self.b.word(0);
        if value.is_planned() && value.kind() == Type::U32 {
            return Ok(Word { keep: zero, set: value, loaded: None });
        }
        let depth = depth.checked_sub(1).ok_or(Stop::Unknown)?;
        let [a, b] = [0, 1].map(|at| value.argument(at));
        match value.op() {
            Op::Alu(op @ (Alu::And | Alu::Or)) if a.is_planned() || b.is_planned() => {
                let (mask, rest) = if a.is_planned() { (a, b) } else { (b, a) };
                let Word { keep, set, loaded } = self.word(rest, depth)?;
                Ok(Word {
                    keep: if op == Alu::And { keep & mask } else { keep },
                    set: set.binary(op, mask),
                    loaded,
                })
            }
            // A loop most often gives a register back the value that it had.
            Op::ReadFirst | Op::Shuffle | Op::Alu(Alu::Bitcast) | Op::LoopPhi(_) => self.word(a, depth),
            Op::Alu(Alu::Select) | Op::Phi => self.word(self.chosen(value)?, depth + 1),
            _ => Ok(Word { keep: !zero, set: zero, loaded: Some(loaded(value).ok_or(Stop::Unknown)?) }),
        }
    }

    /// The guest addresses that a load may read.
    fn places(&mut self, load: Node<'b>, depth: u32) -> Found<'b, Values<'b>> {
        let Op::Load(access) = load.op() else { return Err(Stop::Unknown) };
        let mut places = self.values(load.argument(1), false, depth)?;
        match access.space {
            Space::Guest if !places.walks.is_empty() || places.least.constant().is_none() => Ok(places),
            Space::Guest if places.reach.constant() != Some(ENDLESS) => Ok(places),
            Space::Direct(index) => {
                let [start, size] = self.planner.buffer_extent(index).map(|value| self.b.node(value));
                let room = size - size.min(wide(places.least) + u32::from(access.bytes));
                places.least = start + wide(places.least);
                places.reach = places.reach.min(room);
                Ok(places)
            }
            _ => Err(Stop::Unknown),
        }
    }

    /// The values of an address or of a part of one. An `index` is scaled, and so is no pointer.
    fn values(&mut self, value: Node<'b>, index: bool, depth: u32) -> Found<'b, Values<'b>> {
        if value.is_planned() {
            return Ok(Values::only(value));
        }
        self.visits += 1;
        let in_reach = depth.checked_sub(1).filter(|_| self.visits < MAX_VISITS);
        match in_reach.ok_or(Stop::Unknown).and_then(|depth| self.values_of_parts(value, index, depth)) {
            Err(Stop::Unknown) => Ok(Values::by_bits(value)),
            found => found,
        }
    }

    fn values_of_parts(&mut self, value: Node<'b>, index: bool, depth: u32) -> Found<'b, Values<'b>> {
        let [a, b] = [0, 1].map(|at| value.argument(at));
        let number = |node: Node<'b>| node.constant().and_then(|bits| u32::try_from(bits).ok());
        let mut of = |part, index| self.values(part, index, depth);
        match value.op() {
            Op::Alu(Alu::Add | Alu::Or) => Ok(of(a, index)?.plus(of(b, index)?)),
            Op::Alu(Alu::Sub) => Ok(of(a, index)?.plus(of(b, true)?.negated()?)),
            Op::Alu(Alu::Mul) => of(a, true)?.times(number(b).ok_or(Stop::Unknown)?),
            Op::Alu(Alu::Shl) => {
                of(a, true)?.times(number(b).and_then(|by| 1u32.checked_shl(by)).ok_or(Stop::Unknown)?)
            }
            Op::Alu(Alu::Min | Alu::SignedMin) => {
                Ok(Values::new(value.like(0), of(a, true)?.greatest().min(of(b, true)?.greatest()), 1))
            }
            Op::Alu(Alu::And) if b.is_planned() => {
                let whole = of(a, index)?;
                let only_aligns = b.known().ones >> 16 == 0xffff;
                match only_aligns || !whole.walks.is_empty() {
                    true => Ok(Values { least: whole.least & b, ..whole }),
                    false => Ok(Values::new(
                        value.like(0),
                        wide(b).min(whole.greatest()),
                        Values::by_bits(value).stride,
                    )),
                }
            }
            Op::Alu(Alu::Pair) => {
                let (mut low, high) = (of(a, index)?, of(b, index)?);
                if let Some(pointers) = low.walks.last_mut().filter(|_| !high.walks.is_empty()) {
                    pointers.dwords = 2;
                }
                Ok(Values { least: low.least.pair(high.least), ..low })
            }
            Op::Alu(half @ (Alu::Low | Alu::High)) => {
                let whole = of(a, index)?;
                Ok(Values { least: whole.least.convert(half, Type::U32), ..whole })
            }
            Op::ReadFirst | Op::Shuffle => of(a, index),
            // A pointer goes up from where it starts. An index may go either way.
            Op::LoopPhi(_) if !index => Ok(of(a, false)?.plus(Values::by_bits(value))),
            Op::Alu(Alu::Select) | Op::Phi => self.values_of_choice(value, index, depth),
            _ => {
                let (load, component) = loaded(value).filter(|_| !index).ok_or(Stop::Unknown)?;
                let mut places = self.places(load, depth)?;
                places.least = places.least + 4 * component;
                Ok(Values { walks: places.walked(1), ..Values::only(value.like(0)) })
            }
        }
    }

    fn values_of_choice(&mut self, choice: Node<'b>, index: bool, depth: u32) -> Found<'b, Values<'b>> {
        let [condition, yes, no] = [0, 1, 2].map(|at| choice.argument(at));
        if let Some((a, b)) = yes.constant().zip(no.constant()).filter(|(a, b)| a.abs_diff(*b) < ENDLESS) {
            let step = a.abs_diff(b) as u32;
            return Ok(Values::new(self.b.constant(choice.kind(), a.min(b)), self.b.word(step), step));
        }
        if !index {
            return self.values(self.chosen(choice)?, false, depth);
        }
        let mut greatest = self.values(yes, true, depth)?.greatest();
        if condition.op() == Op::Alu(Alu::Less) && condition.argument(0) == yes {
            greatest = greatest.min(self.values(condition.argument(1), true, depth)?.greatest());
        }
        Ok(Values::new(choice.like(0), greatest.max(self.values(no, true, depth)?.greatest()), 1))
    }
}

/// The load that `value` is a whole dword of, and which.
fn loaded(value: Node<'_>) -> Option<(Node<'_>, u32)> {
    let (load, component) = match value.op() {
        Op::Component(at) => (value.argument(0), at.into()),
        _ => (value, 0),
    };
    matches!(load.op(), Op::Load(access) if access.bytes >= 4).then_some((load, component))
}
