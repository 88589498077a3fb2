//! Keeping the result of a plan current by running only those steps again whose inputs have changed.

use std::sync::Arc;

use puck_hardware::GuestAddress;
use puck_hardware::registers::{RegisterOffset, Registers};

use super::{Bindings, Guest, Plan, Slot, Sources, Step, Values};

/// What has to be worked out again. Each low bit stands for a few steps, and each high one for a part of the
/// bindings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stale(u64);

const STEP_BITS: usize = 59;
const STEPS: u64 = (1 << STEP_BITS) - 1;
/// The memory of tables, as opposed to where they are.
const CONTENTS: u64 = 1 << 59;
const PARAMETERS: u64 = 1 << 60;
const BUFFERS: u64 = 1 << 61;
const DESCRIPTORS: u64 = 1 << 62;
const TABLES: u64 = 1 << 63;

impl Stale {
    /// Whether the bindings are current as they are.
    #[inline]
    pub fn is_nothing(self) -> bool {
        self.0 == 0
    }

    /// Whether the direct buffers are among it.
    pub fn has_buffers(self) -> bool {
        self.0 & BUFFERS != 0
    }

    /// Whether the images, samplers or tables are.
    pub fn has_descriptors(self) -> bool {
        self.0 & (DESCRIPTORS | TABLES) != 0
    }
}

/// What depends on each value of a plan.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// The registers that something is worked out from, by their flat places, each with its slot.
    deciding: Vec<(u32, Slot)>,
    /// The other registers, in runs: the first one, its word of the parameter block, and the length.
    passed: Vec<[u32; 3]>,
    /// The remaining words of that block, in such runs of slots.
    derived: Vec<[u32; 3]>,
    /// The steps that have inputs, each with the first slot that it yields.
    steps: Vec<(Step, Slot)>,
    steps_per_bit: usize,
    /// By slot, what its change makes stale.
    users: Vec<u64>,
    /// What a change of memory does.
    readers: u64,
}

/// The values of an earlier evaluation, which a step writes over.
struct Rerun<'a> {
    values: &'a mut [u64],
    users: &'a [u64],
    next: usize,
    stale: u64,
}

impl Values for Rerun<'_> {
    #[inline]
    fn at(&self, slot: Slot) -> u64 {
        self.values[slot as usize]
    }

    #[inline]
    fn put(&mut self, value: u64) {
        if std::mem::replace(&mut self.values[self.next], value) != value {
            self.stale |= self.users[self.next];
        }
        self.next += 1;
    }

    #[inline]
    fn put_words(&mut self, words: &[u32]) {
        let (slots, mut stale) = (self.next..self.next + words.len(), 0);
        for ((value, users), &word) in
            self.values[slots.clone()].iter_mut().zip(&self.users[slots]).zip(words)
        {
            stale |= if std::mem::replace(value, word.into()) == u64::from(word) { 0 } else { *users };
        }
        (self.next, self.stale) = (self.next + words.len(), self.stale | stale);
    }
}

impl Step {
    /// The slots that it reads, and how many it yields.
    fn shape(self) -> (Vec<Slot>, Slot) {
        match self {
            Self::Constant(_) | Self::Register(_) | Self::ProgramAddress => (Vec::new(), 1),
            Self::Alu(_, _, slots) => (slots.into(), 1),
            Self::Class(slots, _) => (slots.into(), 1),
            Self::Contiguous { address, size, .. } => (vec![address, size], 1),
            Self::Fetch { address, bytes, dwords } => (vec![address, bytes], 1 + Slot::from(dwords)),
            Self::Expect { slot, .. } => (vec![slot], 0),
        }
    }
}

/// Makes one of the runs that continue each other.
fn join(runs: &mut Vec<[u32; 3]>) {
    runs.sort_unstable();
    runs.dedup_by(|next, [source, word, length]| {
        let continues = next[..2] == [*source + *length, *word + *length];
        *length += u32::from(continues);
        continues
    });
}

impl Inputs {
    /// Works out what depends on what in `plan`.
    pub fn new(plan: &Plan) -> Self {
        let (mut this, mut registers) = (Self::default(), Vec::new());
        for &step in &plan.steps {
            let (first, (reads, yields)) = (this.users.len() as Slot, step.shape());
            if let Step::Register(address) = step {
                registers.extend(RegisterOffset::from_absolute(address).map(|at| (at.slot() as u32, first)));
            }
            this.steps.extend((!reads.is_empty()).then_some((step, first)));
            this.users.resize((first + yields) as usize, 0);
        }
        this.note_steps();
        this.note_bindings(plan);
        for &(word, slot) in &plan.parameters {
            match registers.iter().find(|it| it.1 == slot && this.users[slot as usize] == 0) {
                Some(&(register, _)) => this.passed.push([register, word, 1]),
                None => this.derived.push([slot, word, 1]),
            }
        }
        this.derived.iter().for_each(|&[slot, ..]| this.users[slot as usize] |= PARAMETERS);
        join(&mut this.passed);
        join(&mut this.derived);
        this.deciding = registers.into_iter().filter(|&(_, slot)| this.users[slot as usize] != 0).collect();
        this
    }

    fn note_steps(&mut self) {
        self.steps_per_bit = self.steps.len().div_ceil(STEP_BITS).max(1);
        for (index, (step, _)) in self.steps.iter().enumerate() {
            let bit = 1 << (index / self.steps_per_bit);
            step.shape().0.into_iter().for_each(|slot| self.users[slot as usize] |= bit);
            if matches!(step, Step::Fetch { .. } | Step::Contiguous { .. }) {
                self.readers |= bit;
            }
        }
    }

    fn note_bindings(&mut self, plan: &Plan) {
        let Plan { steps: _, parameters: _, parameter_words: _, buffers, images, samplers, tables } = plan;
        let mut note = |slot: Slot, part| self.users[slot as usize] |= part;
        buffers.iter().flat_map(|it| [it.address, it.size]).for_each(|slot| note(slot, BUFFERS));
        let words = images.iter().flat_map(|it| &it.0).chain(samplers.iter().flat_map(|it| &it.0));
        words.for_each(|&slot| note(slot, DESCRIPTORS));
        for source in tables.iter().flat_map(|table| &table.sources) {
            source.map(|slot| note(slot, TABLES));
        }
        self.readers |= if tables.is_empty() { 0 } else { CONTENTS };
    }

    /// Gives the registers' values to `bindings`, which the plan has filled. Unless the result is nothing,
    /// [`Self::follow`] comes next.
    #[inline(always)]
    pub fn update(&self, registers: &Registers, has_memory_changed: bool, bindings: &mut Bindings) -> Stale {
        let (registers, mut stale) = (registers.flat(), if has_memory_changed { self.readers } else { 0 });
        let (values, parameters) = (&mut bindings.values[..], &mut bindings.parameters[..]);
        for &(register, slot) in &self.deciding {
            let value = registers[register as usize].into();
            if values[slot as usize] != value {
                values[slot as usize] = value;
                stale |= self.users[slot as usize];
            }
        }
        for run in &self.passed {
            match run.map(|number| number as usize) {
                [register, word, 1] => parameters[word] = registers[register],
                [register, word, length] => {
                    parameters[word..word + length].copy_from_slice(&registers[register..register + length])
                }
            }
        }
        Stale(stale)
    }

    /// Works out what is `stale`, and returns all that this has changed. `None` if the translation no longer
    /// fits, after which the bindings need [`Plan::evaluate`].
    pub fn follow(
        &self,
        (plan, stale): (&Plan, Stale),
        (registers, address): (&Registers, GuestAddress),
        guest: &mut dyn Guest,
        bindings: &mut Bindings,
    ) -> Option<Stale> {
        let mut sources = Sources { registers, address, guest };
        let mut rerun = Rerun { values: &mut bindings.values, users: &self.users, next: 0, stale: stale.0 };
        while rerun.stale & STEPS != 0 {
            let bit = rerun.stale.trailing_zeros() as usize;
            for &(step, first) in self.steps[bit * self.steps_per_bit..].iter().take(self.steps_per_bit) {
                rerun.next = first as usize;
                step.run(&mut sources, &mut rerun).then_some(())?;
            }
            rerun.stale &= !(1 << bit);
        }
        let mut stale = rerun.stale;
        if stale & PARAMETERS != 0 {
            for [slot, word, length] in self.derived.iter().map(|run| run.map(|number| number as usize)) {
                let words = bindings.parameters[word..word + length].iter_mut();
                words
                    .zip(&bindings.values[slot..slot + length])
                    .for_each(|(word, &value)| *word = value as u32);
            }
        }
        if stale & BUFFERS != 0 {
            plan.list_buffers(bindings);
        }
        if stale & DESCRIPTORS != 0 {
            plan.list_descriptors(bindings);
        }
        if stale & (TABLES | CONTENTS) != 0 {
            let have_moved = stale & TABLES != 0;
            stale &= !(TABLES | CONTENTS);
            for (table, old) in plan.tables.iter().zip(&mut bindings.tables) {
                if !have_moved && sources.guest.is_current(old) {
                    continue;
                }
                let entries = table.entries(&bindings.values, sources.guest);
                if !Arc::ptr_eq(old, &entries) {
                    table.holds(&entries).then_some(())?;
                    (*old, stale) = (entries, stale | TABLES);
                }
            }
        }
        Some(Stale(stale))
    }
}
