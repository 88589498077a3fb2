//! Resource plans: the part of a shader that is known before it runs.
//!
//! Whatever a shader computes from registers and constant loads alone is a straight list of steps
//! that the CPU evaluates. It yields the descriptors, the shader's parameters, and the facts that
//! the translation was specialised on.

mod class;
mod index;
mod inputs;
mod planner;
mod table;

use std::sync::Arc;

use puck_hardware::GuestAddress;
use puck_hardware::descriptor::{ImageDescriptor, SamplerDescriptor};
use puck_hardware::registers::{ComputeDimX, ComputeDimZ, RegisterOffset, Registers};
use serde::{Deserialize, Serialize};

pub(crate) use class::{BORDER, Needs, Sort, has_plain_texels, is_storable};
pub(crate) use index::{ROW_DWORDS, hash};
pub use inputs::{Inputs, Stale};
pub(crate) use planner::Planner;
pub use table::{Array, Entries, Table};
pub(crate) use table::{ENDLESS, Patch, Source, Walk};

use crate::ir::{Alu, Type};

/// The largest direct buffer, which keeps every offset into one well within 32 bits.
const MAX_DIRECT_SIZE: u64 = 1 << 30;

/// Guest memory as it is when the shader starts.
pub trait Guest {
    /// Reads dwords, and returns how many of the first ones are mapped.
    fn read(&mut self, address: GuestAddress, words: &mut [u32]) -> usize;

    /// Whether the range is mapped, and has one run of device addresses.
    fn contiguous(&mut self, address: GuestAddress, size: u64) -> bool;

    /// Whether the GPU may write all of a mapped range.
    fn writable(&mut self, _address: GuestAddress, _size: u64) -> bool {
        true
    }

    /// What a table holds. The answer may be kept for as long as the ranges of [`Self::table_size`] are not
    /// written.
    fn entries(&mut self, table: &Table) -> Arc<Entries> {
        Arc::new(table.read(self))
    }

    /// Whether an answer of [`Self::entries`] is known to hold still.
    fn is_current(&mut self, _entries: &Arc<Entries>) -> bool {
        false
    }

    /// Says that up to `size` bytes of a table are about to be read, and returns how many to read. One whose
    /// `end_is_unknown` ends with the mapping that it starts in.
    fn table_size(&mut self, _address: GuestAddress, size: u64, _end_is_unknown: bool) -> u64 {
        size
    }
}

/// What one draw or dispatch gives one module. Reuse it: evaluation then allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    /// The parameter block, a multiple of 16 bytes. The back end fills in the words of `buffers`
    /// and of [`Translation::supplied`](crate::Translation::supplied).
    pub parameters: Vec<u32>,
    /// The ranges that the module reaches without the page table.
    pub buffers: Vec<DirectBuffer>,
    /// The images, by binding. That of an [array](Plan::image_array) is null.
    pub images: Vec<ImageDescriptor>,
    /// The samplers, whose bindings follow those of the images.
    pub samplers: Vec<SamplerDescriptor>,
    /// The descriptors that the module chooses from as it runs.
    pub tables: Vec<Arc<Entries>>,
    values: Vec<u64>,
}

/// A contiguous guest range that a module reaches through one device address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DirectBuffer {
    /// Its start, a multiple of four. The device address must be equal to it modulo 16.
    pub address: GuestAddress,
    /// Its size, a multiple of four.
    pub size: u64,
    /// The module may write it.
    pub written: bool,
    /// The first of the two parameter words that receive the device address.
    pub word: u32,
}

/// The place of a value in an evaluation.
pub(crate) type Slot = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Step {
    Constant(u64),
    /// A register, by its absolute address.
    Register(u32),
    ProgramAddress,
    /// An operation on operands of the given type.
    Alu(Alu, Type, [Slot; 3]),
    /// Yields that many dwords from an address, of which only a number of bytes count, and then
    /// whether those were mapped.
    Fetch {
        address: Slot,
        bytes: Slot,
        dwords: u8,
    },
    Contiguous {
        address: Slot,
        size: Slot,
        written: bool,
    },
    /// The class of a descriptor, from the two dwords that it is made of.
    Class([Slot; 2], Sort),
    /// Yields nothing, and ends the evaluation unless the masked value is as given.
    Expect {
        slot: Slot,
        mask: u64,
        value: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct PlannedBuffer {
    address: Slot,
    size: Slot,
    written: bool,
    word: u32,
}

/// The steps that find a module's parameters and resources.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    steps: Vec<Step>,
    /// The word of the parameter block that a slot's low 32 bits go to.
    parameters: Vec<(u32, Slot)>,
    parameter_words: u32,
    buffers: Vec<PlannedBuffer>,
    images: Vec<([Slot; 8], Option<Array>)>,
    samplers: Vec<([Slot; 4], Option<Array>)>,
    tables: Vec<PlannedTable>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct PlannedTable {
    sources: Vec<Source<Slot>>,
    sort: Sort,
    by_place: bool,
    /// The classes that the module has code for, each with the length of its arrays.
    classes: Vec<(u64, u32)>,
}

impl PlannedTable {
    fn entries(&self, values: &[u64], guest: &mut dyn Guest) -> Arc<Entries> {
        let sources = self.sources.iter().map(|source| source.map(|slot| values[slot as usize]));
        guest.entries(&Table { sources: sources.collect(), sort: self.sort, by_place: self.by_place })
    }

    fn holds(&self, entries: &Entries) -> bool {
        let fits =
            |class, count| self.classes.iter().any(|&(own, length)| own == class && count <= length as usize);
        entries.classes.iter().all(|(class, members)| fits(*class, members.len()))
    }
}

/// What a plan reads.
pub(crate) struct Sources<'a> {
    pub registers: &'a Registers,
    pub address: GuestAddress,
    pub guest: &'a mut dyn Guest,
}

impl Plan {
    /// Fills `bindings` for the shader at `address`. Returns false if the translation was
    /// specialised on something that no longer holds.
    pub fn evaluate(
        &self,
        registers: &Registers,
        address: GuestAddress,
        guest: &mut dyn Guest,
        bindings: &mut Bindings,
    ) -> bool {
        let mut sources = Sources { registers, address, guest };
        bindings.values.clear();
        if !self.steps.iter().all(|step| step.run(&mut sources, &mut bindings.values)) {
            return false;
        }
        self.list_buffers(bindings);
        self.list_descriptors(bindings);
        let Bindings { parameters, tables, values, .. } = bindings;
        parameters.clear();
        parameters.resize(self.parameter_words(), 0);
        for &(place, slot) in &self.parameters {
            parameters[place as usize] = values[slot as usize] as u32;
        }
        tables.clear();
        tables.extend(self.tables.iter().map(|table| table.entries(values, sources.guest)));
        self.tables.iter().zip(tables).all(|(table, entries)| table.holds(entries))
    }

    fn list_buffers(&self, Bindings { buffers, values, .. }: &mut Bindings) {
        buffers.clear();
        buffers.extend(self.buffers.iter().map(|buffer| DirectBuffer {
            address: GuestAddress::new(values[buffer.address as usize]),
            size: values[buffer.size as usize],
            written: buffer.written,
            word: buffer.word,
        }));
    }

    fn list_descriptors(&self, Bindings { images, samplers, values, .. }: &mut Bindings) {
        fn gather<const N: usize>(words: &mut [u32; N], slots: &[Slot; N], values: &[u64]) {
            words.iter_mut().zip(slots).for_each(|(word, &slot)| *word = values[slot as usize] as u32);
        }
        images.resize(self.images.len(), ImageDescriptor::default());
        images
            .iter_mut()
            .zip(&self.images)
            .for_each(|(image, (slots, _))| gather(&mut image.0, slots, values));
        samplers.resize(self.samplers.len(), SamplerDescriptor::default());
        samplers.iter_mut().zip(&self.samplers).for_each(|(it, (slots, _))| gather(&mut it.0, slots, values));
    }

    /// Whether it takes the ends of a dispatch from the registers, to tell how far a buffer is reached.
    pub fn reads_dispatch_size(&self) -> bool {
        let sizes = ComputeDimX::OFFSET.absolute()..=ComputeDimZ::OFFSET.absolute();
        self.steps.iter().any(|step| matches!(step, Step::Register(address) if sizes.contains(address)))
    }

    /// Where the images of a binding come from, if the module chooses them as it runs.
    #[inline]
    pub fn image_array(&self, binding: usize) -> Option<&Array> {
        self.images.get(binding)?.1.as_ref()
    }

    /// The same for samplers, counted from the first.
    #[inline]
    pub fn sampler_array(&self, binding: usize) -> Option<&Array> {
        self.samplers.get(binding)?.1.as_ref()
    }

    /// The length of the parameter block. A module with none declares no block.
    pub fn parameter_words(&self) -> usize {
        self.parameter_words.next_multiple_of(4) as usize
    }
}

/// What the steps so far have yielded.
trait Values {
    fn at(&self, slot: Slot) -> u64;
    /// Gives the next slot its value.
    fn put(&mut self, value: u64);
    /// The same for several.
    fn put_words(&mut self, words: &[u32]);
}

impl Values for Vec<u64> {
    #[inline]
    fn at(&self, slot: Slot) -> u64 {
        self[slot as usize]
    }

    #[inline]
    fn put(&mut self, value: u64) {
        self.push(value);
    }

    #[inline]
    fn put_words(&mut self, words: &[u32]) {
        self.extend(words.iter().map(|&word| u64::from(word)));
    }
}

impl Step {
    /// Appends what the step yields. Returns false if an expectation fails.
    #[inline]
    fn run(self, sources: &mut Sources<'_>, values: &mut impl Values) -> bool {
        let get = |slot: Slot| values.at(slot);
        let value = match self {
            Self::Constant(value) => value,
            Self::Register(address) => {
                RegisterOffset::from_absolute(address).map_or(0, |at| sources.registers.read(at)).into()
            }
            Self::ProgramAddress => sources.address.get(),
            Self::Alu(op, operands, [a, b, c]) => {
                op.evaluate(operands, [get(a), get(b), get(c)]).unwrap_or(0)
            }
            Self::Fetch { address, bytes, dwords } => {
                let mut words = [0; 16];
                let wanted = usize::from(dwords).min((get(bytes) / 4) as usize);
                let found = sources.guest.read(GuestAddress::new(get(address)), &mut words[..wanted]);
                if found < wanted {
                    words[found..].fill(0);
                }
                values.put_words(&words[..dwords.into()]);
                (found == wanted).into()
            }
            Self::Contiguous { address, size, written } => {
                let (address, size) = (GuestAddress::new(get(address)), get(size));
                let is_direct = size <= MAX_DIRECT_SIZE && sources.guest.contiguous(address, size);
                (is_direct && (!written || sources.guest.writable(address, size))).into()
            }
            Self::Class([low, high], sort) => sort.class(sort.example(get(high) << 32 | get(low))),
            Self::Expect { slot, mask, value } => return get(slot) & mask == value,
        };
        values.put(value);
        true
    }
}
