//! Steps as the little-endian records inside a block.

use puck_command_processor::{CommandBuffer, Queue};
use puck_hardware::GuestAddress;

use super::framing::read_up_to;
use crate::step::check_limit;
use crate::{Cause, Element, Expected, MAX_STEP_BYTES, PixelFormat, Range, Scanout, Step, Tolerance, number};

const MAP: u32 = 0;
const UNMAP: u32 = 1;
const WRITE: u32 = 2;
const SUBMIT: u32 = 3;
const PRESENT: u32 = 4;
const PRESENT_EXPECTED: u32 = 5;
const EXPECT: u32 = 6;
const STATE: u32 = 7;
const PROTECT: u32 = 8;
const ALIAS: u32 = 9;
const HOOK: u32 = 10;
const REPLACE: u32 = 11;
const RESET: u32 = 12;

const FORMATS: Table<PixelFormat> =
    Table { what: "pixel format", rows: &[PixelFormat::Rgba8, PixelFormat::Bgra8] };
const FLAGS: Table<bool> = Table { what: "flag", rows: &[false, true] };
const ELEMENTS: Table<Element> = Table { what: "element", rows: &[Element::U8, Element::U32, Element::F32] };

/// The values of an enum in the order of their codes. Released rows never move.
pub(super) struct Table<T: 'static> {
    pub what: &'static str,
    pub rows: &'static [T],
}

impl<T: Copy + PartialEq> Table<T> {
    pub fn code(&self, value: T) -> u32 {
        self.rows.iter().take_while(|&&row| row != value).count() as u32
    }

    pub fn value(&self, code: u32) -> Result<T, Cause> {
        self.rows.get(code as usize).copied().ok_or(Cause::UnknownCode { what: self.what, code })
    }
}

/// Records being written.
#[derive(Default)]
pub(super) struct Records(pub Vec<u8>);

impl Records {
    pub fn step(&mut self, step: &Step) {
        match step {
            Step::Map(range) => self.u32(MAP).range(range),
            Step::Unmap(range) => self.u32(UNMAP).range(range),
            Step::Write { address, bytes } => self.u32(WRITE).address(*address).data(bytes),
            Step::Submit(queue, buffer) => self.u32(SUBMIT).queue(*queue).buffer(buffer),
            Step::Present(scanout, None) => self.u32(PRESENT).scanout(scanout),
            Step::Present(scanout, Some(expected)) => {
                self.u32(PRESENT_EXPECTED).scanout(scanout).expected(expected)
            }
            Step::Expect(address, expected) => self.u32(EXPECT).address(*address).expected(expected),
            Step::State(queue, values) => self.u32(STATE).queue(*queue).pairs(values),
            Step::Protect { range, writable } => self.u32(PROTECT).range(range).u32((*writable).into()),
            Step::Alias { range, source } => self.u32(ALIAS).range(range).address(*source),
            Step::Hook { opcode, hooked } => self.u32(HOOK).u32((*opcode).into()).u32((*hooked).into()),
            Step::Reset(queue) => self.u32(RESET).queue(*queue),
            Step::Replace(queue, buffer) => self.u32(REPLACE).queue(*queue).buffer(buffer),
        };
    }

    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn u32(&mut self, value: u32) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    pub fn u64(&mut self, value: u64) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    pub fn address(&mut self, address: GuestAddress) -> &mut Self {
        self.u64(address.get())
    }

    pub fn range(&mut self, range: &Range) -> &mut Self {
        self.address(range.address).u64(range.size)
    }

    pub fn buffer(&mut self, buffer: &CommandBuffer) -> &mut Self {
        self.address(buffer.address).u32(buffer.dwords)
    }

    pub fn pairs(&mut self, pairs: &[(u32, u32)]) -> &mut Self {
        pairs.iter().fold(self.u32(pairs.len() as u32), |records, &(key, value)| records.u32(key).u32(value))
    }

    pub fn data(&mut self, bytes: &[u8]) -> &mut Self {
        self.u32(bytes.len() as u32).bytes(bytes)
    }

    pub fn queue(&mut self, queue: Queue) -> &mut Self {
        self.u32(match queue {
            Queue::Graphics => 0,
            Queue::Compute(index) => 1 + u32::from(index),
        })
    }

    fn scanout(&mut self, scanout: &Scanout) -> &mut Self {
        self.address(scanout.address).u32(scanout.width).u32(scanout.height);
        self.u32(FORMATS.code(scanout.format)).u32(scanout.swizzle.into()).u32(scanout.pitch.unwrap_or(0))
    }

    fn expected(&mut self, Expected { bytes, tolerance }: &Expected) -> &mut Self {
        self.u32(ELEMENTS.code(tolerance.element));
        self.u64(tolerance.difference.to_bits()).u64(tolerance.outliers.to_bits()).data(bytes)
    }
}

/// The bytes that are left to read.
pub(super) struct Fields<'a>(pub &'a [u8]);

const OVERRUN: Cause = Cause::Malformed("the size of a step runs past the end of its block");

impl Fields<'_> {
    pub fn step(&mut self) -> Result<Step, Cause> {
        let step = match self.u32()? {
            MAP => Step::Map(self.range()?),
            UNMAP => Step::Unmap(self.range()?),
            WRITE => Step::Write { address: self.address()?, bytes: self.data()? },
            SUBMIT => Step::Submit(self.queue()?, self.buffer()?),
            PRESENT => Step::Present(self.scanout()?, None),
            PRESENT_EXPECTED => Step::Present(self.scanout()?, Some(self.expected()?)),
            EXPECT => Step::Expect(self.address()?, self.expected()?),
            STATE => Step::State(self.queue()?, self.pairs()?),
            PROTECT => Step::Protect { range: self.range()?, writable: self.flag()? },
            ALIAS => Step::Alias { range: self.range()?, source: self.address()? },
            HOOK => Step::Hook { opcode: self.byte("opcode")?, hooked: self.flag()? },
            RESET => Step::Reset(self.queue()?),
            REPLACE => Step::Replace(self.queue()?, self.buffer()?),
            code => return Err(Cause::UnknownCode { what: "step", code }),
        };
        step.check(step.data().map_or(0, |data| data.len() as u64))?;
        Ok(step)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Cause> {
        let (first, rest) = self.0.split_first_chunk().ok_or(OVERRUN)?;
        self.0 = rest;
        Ok(*first)
    }

    pub fn u32(&mut self) -> Result<u32, Cause> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64, Cause> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn flag(&mut self) -> Result<bool, Cause> {
        FLAGS.value(self.u32()?)
    }

    /// A `u32` whose value must fit a byte.
    fn byte(&mut self, what: &'static str) -> Result<u8, Cause> {
        let code = self.u32()?;
        u8::try_from(code).map_err(|_| Cause::UnknownCode { what, code })
    }

    pub fn buffer(&mut self) -> Result<CommandBuffer, Cause> {
        Ok(CommandBuffer { address: self.address()?, dwords: self.u32()? })
    }

    /// A count, and that many items.
    pub fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T, Cause>) -> Result<Vec<T>, Cause> {
        (0..self.u32()?).map(|_| item(self)).collect()
    }

    pub fn address(&mut self) -> Result<GuestAddress, Cause> {
        Ok(number::address(self.u64()?)?)
    }

    pub fn range(&mut self) -> Result<Range, Cause> {
        Ok(Range { address: self.address()?, size: self.u64()? })
    }

    pub fn data(&mut self) -> Result<Vec<u8>, Cause> {
        let size = self.u32()?;
        check_limit("a step's data", size.into(), MAX_STEP_BYTES)?;
        let mut data = self.0.split_off(..size as usize).ok_or(OVERRUN)?;
        // Unlike `to_vec`, this makes a lack of memory an error.
        Ok(read_up_to(&mut data, size.into())?)
    }

    pub fn pairs(&mut self) -> Result<Vec<(u32, u32)>, Cause> {
        self.list(|fields| Ok((fields.u32()?, fields.u32()?)))
    }

    pub fn queue(&mut self) -> Result<Queue, Cause> {
        match self.u32()? {
            0 => Ok(Queue::Graphics),
            code => u8::try_from(code - 1)
                .map(Queue::Compute)
                .map_err(|_| Cause::UnknownCode { what: "queue", code }),
        }
    }

    fn scanout(&mut self) -> Result<Scanout, Cause> {
        let (address, width, height) = (self.address()?, self.u32()?, self.u32()?);
        let (format, swizzle) = (FORMATS.value(self.u32()?)?, self.byte("swizzle mode")?);
        Ok(Scanout {
            address,
            width,
            height,
            format,
            swizzle,
            pitch: Some(self.u32()?).filter(|&pitch| pitch != 0),
        })
    }

    fn expected(&mut self) -> Result<Expected, Cause> {
        let element = ELEMENTS.value(self.u32()?)?;
        let (difference, outliers) = (f64::from_bits(self.u64()?), f64::from_bits(self.u64()?));
        Ok(Expected { tolerance: Tolerance { element, difference, outliers }, bytes: self.data()? })
    }
}
