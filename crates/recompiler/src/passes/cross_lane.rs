//! Wave operations in terms of slots and of operations between host invocations.

use super::quads::is_whole_quad;
use super::rebuild::Rebuild;
use super::{Link, Waves};
use crate::ir::{Alu, Builder, Host, Input, Known, Node, Op, Type, Value};

pub(super) struct Lanes<'b> {
    pub b: &'b Builder,
    pub waves: &'b Waves,
    pub threads: Option<[u32; 3]>,
    /// Helper invocations are told from the others.
    pub helpers: bool,
}

impl<'b> Lanes<'b> {
    /// The new value of a wave operation in one slot, if `value` is one.
    pub fn lower(&self, rebuild: &Rebuild<'b>, value: Value, slot: usize) -> Option<Node<'b>> {
        let (b, inst) = (self.b, &rebuild.old[value]);
        let [first, second, ..] = inst.args;
        Some(match inst.op {
            Op::LaneIndex => self.lane(slot),
            Op::WaveIndex => self.wave(),
            Op::ThreadId(axis) => self.thread_id(axis, slot),
            Op::Started => self.started(slot),
            Op::Any => {
                let own = rebuild.each(first).fold(b.truth(false), |any, one| any | one);
                if self.waves.votes_alone(first) || self.waves.agreed.binary_search(&first).is_ok() {
                    own
                } else {
                    self.host_any(own)
                }
            }
            Op::QuadAny if is_whole_quad(rebuild.old, value) && self.threads.is_none() => b.truth(slot == 0),
            Op::QuadAny if self.waves.link == Link::Alone => {
                let quad = (slot & !3..rebuild.slots).take(4);
                quad.fold(b.truth(false), |any, slot| any | rebuild.get(first, slot))
            }
            Op::QuadAny if self.waves.is_alike(first) => rebuild.get(first, slot),
            Op::QuadAny => self.quad_any(rebuild.get(first, slot)),
            Op::Ballot(half) => self.ballot(rebuild, first, half.into()),
            Op::LaneBit => {
                let (lane, [low, high, ..]) = (self.lane(slot), rebuild.operands(value, slot));
                let word = if second.is_some() { lane.less(32).select(low, high) } else { low };
                let (known, places) = (word.known(), self.places(slot));
                match [known.zeros, known.ones].map(|bits| bits & places == places) {
                    [false, false] => word.bit(lane),
                    [_, is_set] => b.truth(is_set),
                }
            }
            Op::Shuffle => {
                self.shuffle(rebuild, first, rebuild.get(second, slot), rebuild.old.info(second).uniform)
            }
            Op::QuadSwizzle(pattern) => match self.waves.link {
                Link::Alone => rebuild.get(first, slot & !3 | usize::from(pattern[slot & 3])),
                _ => self.quad_swizzle(rebuild.get(first, slot), pattern),
            },
            Op::ReadFirst if self.waves.is_alike(first) => rebuild.get(first, 0),
            Op::ReadFirst => {
                let [low, high] = [0, 1].map(|half| self.ballot(rebuild, second, half));
                // Finding a bit is slow on GPUs, so it is done for one half.
                let is_high = low.equals(0) & high.is_nonzero();
                let half = is_high.select(high, low);
                let lane = half.is_nonzero().select(half.unary(Alu::LowestBit), 0) & 31;
                self.shuffle(rebuild, first, lane | is_high.select(b.word(32), 0), true)
            }
            _ => return None,
        })
    }

    /// Whether the wave has a pixel, where it may have only helpers. The hardware starts no such
    /// wave, so compilers write loops that would never end in one.
    pub fn any_started(&self) -> Option<Node<'b>> {
        self.helpers.then(|| self.host_any(self.started(0)))
    }

    fn index(&self, input: Input) -> Node<'b> {
        self.b.input(input, Type::U32)
    }

    /// This invocation's place among those of its wave.
    pub fn own(&self) -> Node<'b> {
        let odd =
            |axis| self.b.input(Input::FragCoord(axis), Type::F32).convert(Alu::ToUnsigned, Type::U32) & 1;
        match self.waves.link {
            Link::Alone => self.b.word(0),
            Link::Quad { .. } => odd(0) | odd(1) << 1,
            Link::Subgroup(width) => self.index(Input::SubgroupLane).knowing(Known::at_most(width - 1)),
        }
    }

    fn lane(&self, slot: usize) -> Node<'b> {
        match self.waves.per_lane {
            true => self.index(Input::LocalIndex) & (self.waves.size - 1),
            false => self.own() | (slot as u32 * self.waves.width()),
        }
    }

    /// The bits that a slot's lanes have in their half of a mask.
    fn places(&self, slot: usize) -> u32 {
        let width = if self.waves.per_lane { 32 } else { self.waves.width().min(32) };
        (u32::MAX >> (32 - width)) << (slot as u32 * width % 32)
    }

    fn wave(&self) -> Node<'b> {
        let count =
            self.threads.map_or(1, |threads| threads.iter().product::<u32>().div_ceil(self.waves.size));
        match self.waves.link {
            _ if count == 1 => self.b.word(0),
            _ if self.waves.per_lane => self.index(Input::LocalIndex) / self.waves.size,
            Link::Subgroup(_) => self.index(Input::SubgroupId).knowing(Known::at_most(count - 1)),
            _ => self.index(Input::LocalIndex).knowing(Known::at_most(count - 1)),
        }
    }

    fn thread(&self, slot: usize) -> Node<'b> {
        (self.wave() * self.waves.size) | self.lane(slot)
    }

    fn thread_id(&self, axis: u8, slot: usize) -> Node<'b> {
        let (threads, at) = (self.threads.unwrap_or([1; 3]), usize::from(axis));
        if self.waves.per_lane {
            return self.index(Input::LocalId(axis)).knowing(Known::at_most(threads[at] - 1));
        }
        let (count, passed) = (threads[at], self.thread(slot) / threads[..at].iter().product::<u32>());
        if count.is_power_of_two() { passed & (count - 1) } else { passed - passed / count * count }
    }

    fn started(&self, slot: usize) -> Node<'b> {
        match self.threads {
            Some(_) if self.waves.per_lane => self.b.truth(true),
            Some(threads) => self.thread(slot).less(threads.iter().product::<u32>()),
            None if slot == 0 && self.helpers => !self.b.input(Input::Helper, Type::Bool),
            None => self.b.truth(slot == 0),
        }
    }

    fn host_any(&self, condition: Node<'b>) -> Node<'b> {
        match self.waves.link {
            Link::Alone => condition,
            Link::Quad { .. } => self.quad_any(condition),
            Link::Subgroup(_) => condition.apply(Op::Host(Host::Any), Type::Bool),
        }
    }

    fn quad_any(&self, condition: Node<'b>) -> Node<'b> {
        self.quad_or(condition.as_bit()).is_nonzero()
    }

    /// The bitwise union of a value over the quad.
    pub fn quad_or(&self, value: Node<'b>) -> Node<'b> {
        [1, 2].into_iter().fold(value, |so_far, across| so_far | self.quad_swap(so_far, across))
    }

    /// The value in the invocation of the quad whose index differs in the bit `across`.
    pub fn quad_swap(&self, value: Node<'b>, across: u32) -> Node<'b> {
        match self.waves.link {
            _ if value.constant().is_some() => value,
            Link::Quad { operations: true } => value.apply(Op::Host(Host::QuadSwap(across as u8)), Type::U32),
            Link::Quad { operations: false } => {
                // Sixteen bits are exact as a float, and so is their difference.
                let swapped = |half: Node<'b>| {
                    let own = half.convert(Alu::FromUnsigned, Type::F32);
                    let step = own.apply(Op::Host(Host::Derivative(across as u8 / 2)), Type::F32);
                    let other = own + (self.own() & across).is_nonzero().select(-step, step);
                    if half.constant().is_some() { half } else { other.convert(Alu::ToUnsigned, Type::U32) }
                };
                swapped(value & 0xffff) | swapped(value >> 16) << 16
            }
            _ => self.host_shuffle(value, self.own() ^ across),
        }
    }

    fn quad_swizzle(&self, value: Node<'b>, pattern: [u8; 4]) -> Node<'b> {
        let own = self.own();
        let by_lane = |entries: [u8; 4]| {
            let table = entries.iter().rev().fold(0, |all, &one| all << 2 | u32::from(one));
            // A bit that all entries agree on is a constant.
            let (all, any) = entries.iter().fold((3, 0), |(all, any), &one| (all & one, any | one));
            self.b.word(table).field((own & 3) << 1, 2) & u32::from(any & !all) | u32::from(all)
        };
        match self.waves.link {
            Link::Quad { operations: true } if pattern == [pattern[0]; 4] => {
                value.apply(Op::Host(Host::QuadBroadcast(pattern[0])), Type::U32)
            }
            Link::Quad { .. } => {
                self.quad_read(value, by_lane([0, 1, 2, 3].map(|lane| pattern[usize::from(lane)] ^ lane)))
            }
            _ => self.host_shuffle(value, own & !3 | by_lane(pattern)),
        }
    }

    /// The value in the invocation of the quad whose index differs in the bits of `apart`.
    fn quad_read(&self, value: Node<'b>, apart: Node<'b>) -> Node<'b> {
        let (beside, in_row) = (self.quad_swap(value, 1), |own, beside| apart.bit(0).select(beside, own));
        apart
            .bit(1)
            .select(in_row(self.quad_swap(value, 2), self.quad_swap(beside, 2)), in_row(value, beside))
    }

    pub fn host_shuffle(&self, value: Node<'b>, from: Node<'b>) -> Node<'b> {
        match self.waves.link {
            Link::Alone => value,
            Link::Subgroup(_) => value.apply_with(Op::Host(Host::Shuffle), Type::U32, from),
            Link::Quad { .. } => self.quad_read(value, from ^ self.own()),
        }
    }

    /// Reads `lane`, from whichever slots its known bits allow. If all invocations want the same lane, each chooses
    /// the slot itself, and one exchange does.
    fn shuffle(&self, rebuild: &Rebuild<'b>, value: Value, lane: Node<'b>, is_uniform: bool) -> Node<'b> {
        let width = self.waves.width();
        let slot_bits = (self.waves.slots - 1) * width;
        let slots = (0..self.waves.slots).filter(|slot| lane.known().allows(slot * width, slot_bits));
        let from = lane & (width - 1);
        let read = self.read_slots(rebuild, value, slots, (!is_uniform).then_some(from), || lane);
        if is_uniform { self.host_shuffle(read, from) } else { read }
    }

    /// Reads `lane`, which is in one of `slots` of the invocation `from`, or else of this one.
    pub fn read_slots(
        &self,
        rebuild: &Rebuild<'b>,
        value: Value,
        slots: impl Iterator<Item = u32>,
        from: Option<Node<'b>>,
        lane: impl Fn() -> Node<'b>,
    ) -> Node<'b> {
        let width = self.waves.width();
        let read = |slot: u32| {
            let own = rebuild.get(value, slot as usize);
            (slot, from.map_or(own, |from| self.host_shuffle(own, from)))
        };
        let chosen = slots.map(read).reduce(|(_, rest), (slot, found)| {
            (slot, (lane() & ((self.waves.slots - 1) * width)).equals(slot * width).select(found, rest))
        });
        chosen.map_or(self.b.word(0), |(_, value)| value)
    }

    fn ballot(&self, rebuild: &Rebuild<'b>, condition: Value, half: u32) -> Node<'b> {
        let (width, zero) = (self.waves.width(), self.b.word(0));
        let word = |vote: Node<'b>, at: u32| match vote.constant() {
            Some(1) => self.b.word(self.places(0)),
            _ => vote.apply(Op::Host(Host::Ballot), Type::Words(4)).component(at as usize),
        };
        if width == 64 {
            return word(rebuild.get(condition, 0), half);
        }
        let slots = (0..).zip(rebuild.each(condition)).filter(|(slot, _)| slot * width / 32 == half);
        match self.waves.link {
            Link::Subgroup(_) => {
                slots.fold(zero, |bits, (slot, vote)| bits | word(vote, 0) << (slot * width))
            }
            Link::Alone => slots.fold(zero, |bits, (slot, vote)| bits | vote.as_bit() << slot),
            Link::Quad { .. } => self.quad_or(
                slots.fold(zero, |bits, (slot, vote)| bits | vote.as_bit() << self.lane(slot as usize)),
            ),
        }
    }
}
