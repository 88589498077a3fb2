//! Builds a plan while a shader is translated, evaluating each step as it is added.

use rustc_hash::FxHashMap;

use super::{Array, Plan, PlannedBuffer, PlannedTable, Slot, Sort, Source, Sources, Step};
use crate::ir::{Alu, Function, Node, Op, Type, Value};

/// The most dwords of constants that a plan reads for the shader's own use.
const MAX_FETCHED: u32 = 2048;

/// The most direct buffers of a plan. Further ones go through the page table.
const MAX_BUFFERS: usize = 1024;

/// The shortest array on a host that indexes descriptors, where unused elements cost no code.
const SHORTEST_ARRAY: usize = 16;

/// Room for the steps of most plans.
const USUAL_STEPS: usize = 56;

impl std::hash::Hash for Step {
    /// One word is enough to tell most steps apart.
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        let both = |high: Slot, low: Slot| u64::from(high) << 32 | u64::from(low);
        state.write_u64(match *self {
            Self::Constant(bits) => bits,
            Self::Register(address) => both(address, 0),
            Self::ProgramAddress => 0,
            Self::Alu(op, _, [a, b, c]) => both(a, b ^ c << 16) ^ (op as u64) << 56,
            Self::Fetch { address: a, bytes: b, .. }
            | Self::Contiguous { address: a, size: b, .. }
            | Self::Class([a, b], _) => both(a, b),
            Self::Expect { slot, mask, .. } => both(slot, 0) ^ !mask,
        });
    }
}

pub(crate) struct Planner<'a> {
    sources: Sources<'a>,
    plan: Plan,
    /// What each slot holds for the draw that is being translated.
    values: Vec<u64>,
    steps: FxHashMap<Step, Slot>,
    /// The slot of each value, by its index, if it has one yet.
    slots: Vec<Option<Slot>>,
    /// The word of the parameter block that holds a slot.
    words: FxHashMap<Slot, u32>,
    fetched: u32,
    /// The address and the size that each direct buffer was last asked for with.
    extents: FxHashMap<u32, [Value; 2]>,
}

impl<'a> Planner<'a> {
    pub fn new(sources: Sources<'a>) -> Self {
        let steps = FxHashMap::with_capacity_and_hasher(USUAL_STEPS, Default::default());
        let words = FxHashMap::with_capacity_and_hasher(14, Default::default());
        let plan = Plan { steps: Vec::with_capacity(USUAL_STEPS), ..Plan::default() };
        let mut planner = Self {
            sources,
            plan,
            values: Vec::with_capacity(USUAL_STEPS),
            steps,
            slots: Vec::new(),
            words,
            fetched: 0,
            extents: FxHashMap::default(),
        };
        let absent = planner.step(Step::Constant(0));
        planner.slots.push(Some(absent));
        planner
    }

    pub fn finish(self) -> Plan {
        self.plan
    }

    /// Whether more constants may be read ahead of the shader.
    pub fn has_room(&self) -> bool {
        self.fetched < MAX_FETCHED
    }

    /// What a planned value is now. The translation must not depend on the answer.
    pub fn peek(&mut self, node: Node<'_>) -> u64 {
        let slot = self.slot(node);
        self.values[slot as usize]
    }

    /// The bits of `mask` in a planned value. The translation then fits only while they stay so.
    pub fn fix(&mut self, node: Node<'_>, mask: u64) -> u64 {
        if let Some(bits) = node.constant() {
            return bits & mask;
        }
        let slot = self.slot(node);
        self.expect(slot, mask)
    }

    /// The class of a planned descriptor, which is then fixed.
    pub fn fix_class(&mut self, words: &[Node<'_>; 8], sort: Sort) -> u64 {
        let slots = sort.places().map(|at| self.slot(words[at]));
        let class = self.step(Step::Class(slots, sort));
        self.expect(class, u64::MAX)
    }

    /// The number of the table that has the descriptors of `sources`, and its classes with the length of an
    /// array of each. The translation fits while those hold all of it. If `roomy`, they are longer than needed.
    pub fn table(
        &mut self,
        sources: &[Source<Node<'_>>],
        (sort, by_place): (Sort, bool),
        roomy: bool,
    ) -> (u16, Vec<(u64, u32)>) {
        let sources: Vec<_> = sources.iter().map(|source| source.map(|node| self.slot(node))).collect();
        let tables = &mut self.plan.tables;
        let known = tables
            .iter()
            .position(|table| (&table.sources, table.sort, table.by_place) == (&sources, sort, by_place));
        let number = known.unwrap_or_else(|| {
            let mut table = PlannedTable { sources, sort, by_place, classes: Vec::new() };
            let length =
                |count: usize| if roomy { count.next_power_of_two().max(SHORTEST_ARRAY) } else { count };
            let entries = table.entries(&self.values, self.sources.guest);
            table.classes = entries
                .classes
                .iter()
                .map(|(class, members)| (*class, length(members.len()) as u32))
                .collect();
            tables.push(table);
            tables.len() - 1
        });
        (number as u16, tables[number].classes.clone())
    }

    /// Whether the bytes that an [`Op::Fetch`] reads are mapped. That is then fixed.
    pub fn is_mapped(&mut self, fetch: Node<'_>, dwords: u8) -> bool {
        let slot = self.slot(fetch) + u32::from(dwords);
        self.expect(slot, 1) != 0
    }

    /// The index of a direct buffer that covers `size` bytes at `address`, if they are contiguous.
    /// Both are planned `U64` multiples of four.
    pub fn buffer(&mut self, address: Node<'_>, size: Node<'_>, written: bool) -> Option<u32> {
        let slots = [address, size].map(|node| self.slot(node));
        let index = self.buffer_at(slots, written)?;
        self.extents.insert(index, [address.value, size.value]);
        Some(index)
    }

    /// The `U64` address and size of a direct buffer.
    pub fn buffer_extent(&self, index: u32) -> [Value; 2] {
        self.extents[&index]
    }

    fn buffer_at(&mut self, [address, size]: [Slot; 2], written: bool) -> Option<u32> {
        let contiguous = self.step(Step::Contiguous { address, size, written });
        if self.expect(contiguous, 1) == 0 {
            return None;
        }
        let Some(index) = self.plan.buffers.iter().position(|buffer| buffer.address == address) else {
            let word = (self.plan.buffers.len() < MAX_BUFFERS).then(|| self.reserve(2))?;
            self.plan.buffers.push(PlannedBuffer { address, size, written, word });
            return Some(self.plan.buffers.len() as u32 - 1);
        };
        let so_far = self.plan.buffers[index].size;
        if so_far != size {
            self.plan.buffers[index].size = self.step(Step::Alu(Alu::Max, Type::U64, [so_far, size, 0]));
        }
        self.plan.buffers[index].written |= written;
        Some(index as u32)
    }

    /// The first of the parameter words that hold each direct buffer's device address.
    pub fn buffer_words(&self) -> Vec<u32> {
        self.plan.buffers.iter().map(|buffer| buffer.word).collect()
    }

    /// The binding of an image, or of a sampler: a new one unless `same_use` accepts one that has
    /// the same descriptor, or that is the same `array`.
    pub fn image(
        &mut self,
        descriptor: [Node<'_>; 8],
        array: Option<Array>,
        same_use: impl Fn(usize) -> bool,
    ) -> usize {
        let slots = descriptor.map(|word| if array.is_some() { 0 } else { self.slot(word) });
        binding(&mut self.plan.images, (slots, array), same_use)
    }

    pub fn sampler(
        &mut self,
        descriptor: [Node<'_>; 4],
        array: Option<Array>,
        same_use: impl Fn(usize) -> bool,
    ) -> usize {
        let slots = descriptor.map(|word| if array.is_some() { 0 } else { self.slot(word) });
        binding(&mut self.plan.samplers, (slots, array), same_use)
    }

    /// The parameter word that holds a planned value's low half, or its high half.
    pub fn parameter(&mut self, function: &Function, value: Value, high: bool) -> u32 {
        let slot = self.slot_of(function, value);
        self.word_of(slot, high)
    }

    /// The first of `limits` that a parameter word does not exceed. The translation then fits only while that is so.
    pub fn confine(&mut self, word: u32, limits: [u32; 2]) -> Option<u32> {
        let &(_, slot) = self.plan.parameters.iter().find(|&&(place, _)| place == word)?;
        let limit = limits.into_iter().find(|&limit| self.values[slot as usize] <= limit.into())?;
        let end = self.step(Step::Constant(limit.into()));
        let exceeds = self.step(Step::Alu(Alu::Less, Type::U32, [end, slot, 0]));
        self.expect(exceeds, 1);
        Some(limit)
    }

    /// The parameter words that hold the halves of the shader's address.
    pub fn program_address(&mut self) -> [u32; 2] {
        let slot = self.step(Step::ProgramAddress);
        [false, true].map(|high| self.word_of(slot, high))
    }

    fn word_of(&mut self, mut slot: Slot, high: bool) -> u32 {
        if high {
            slot = self.step(Step::Alu(Alu::High, Type::U64, [slot, 0, 0]));
        }
        if let Some(&word) = self.words.get(&slot) {
            return word;
        }
        let word = self.reserve(1);
        self.words.insert(slot, word);
        self.plan.parameters.push((word, slot));
        word
    }

    /// Sets aside parameter words, and returns the first.
    pub fn reserve(&mut self, words: u32) -> u32 {
        self.plan.parameter_words += words;
        self.plan.parameter_words - words
    }

    fn expect(&mut self, slot: Slot, mask: u64) -> u64 {
        let value = self.values[slot as usize] & mask;
        self.step(Step::Expect { slot, mask, value });
        value
    }

    fn step(&mut self, step: Step) -> Slot {
        *self.steps.entry(step).or_insert_with(|| {
            let slot = self.values.len() as Slot;
            step.run(&mut self.sources, &mut self.values);
            self.plan.steps.push(step);
            if let Step::Fetch { dwords, .. } = step {
                self.fetched += u32::from(dwords);
            }
            slot
        })
    }

    fn slot(&mut self, node: Node<'_>) -> Slot {
        self.slot_of(&node.builder.function(), node.value)
    }

    #[inline]
    fn slot_of(&mut self, function: &Function, value: Value) -> Slot {
        self.slots.get(value.index()).copied().flatten().unwrap_or_else(|| self.new_slot(function, value))
    }

    #[inline(never)]
    fn new_slot(&mut self, function: &Function, root: Value) -> Slot {
        if self.slots.len() <= root.index() {
            self.slots.resize((2 * function.len()).max(256), None);
        }
        let mut pending = smallvec::SmallVec::<[Value; 16]>::new();
        let mut value = root;
        loop {
            let inst = &function[value];
            let [a, b, c, d] = inst.args;
            let operands @ [a, b, c] = if matches!(inst.op, Op::Twin) { [b, c, d] } else { [a, b, c] };
            let slots = match (self.slots[a.index()], self.slots[b.index()], self.slots[c.index()]) {
                (Some(a), Some(b), Some(c)) => [a, b, c],
                (first, second, _) => {
                    let missing = if first.is_none() {
                        a
                    } else if second.is_none() {
                        b
                    } else {
                        c
                    };
                    pending.push(std::mem::replace(&mut value, missing));
                    continue;
                }
            };
            let slot = match inst.op {
                Op::Constant(bits) => self.step(Step::Constant(bits)),
                Op::Register(address) => self.step(Step::Register(address)),
                Op::ProgramAddress => self.step(Step::ProgramAddress),
                Op::Fetch(dwords) => self.step(Step::Fetch { address: slots[0], bytes: slots[1], dwords }),
                Op::Alu(op) => self.step(Step::Alu(op, function[operands[0]].kind, slots)),
                Op::Phi => self.step(Step::Alu(Alu::Select, Type::Bool, slots)),
                Op::Component(at) => slots[0] + u32::from(at),
                Op::Twin => slots[0],
                op => unreachable!("{op:?} is never planned"),
            };
            self.slots[value.index()] = Some(slot);
            let Some(user) = pending.pop() else { return slot };
            value = user;
        }
    }
}

fn binding<T: PartialEq>(bound: &mut Vec<T>, slots: T, same_use: impl Fn(usize) -> bool) -> usize {
    (0..bound.len()).find(|&at| bound[at] == slots && same_use(at)).unwrap_or_else(|| {
        bound.push(slots);
        bound.len() - 1
    })
}
