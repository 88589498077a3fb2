//! Buffer instructions: addressing and bounds by the descriptor's own rules.
//!
//! The formulas are written for a descriptor that is only known at run time. Where a plan knows it,
//! its layout is fixed and they fold.

use puck_hardware::descriptor::BufferDescriptor as Descriptor;
use puck_isa::{self as isa, Class, D16, Instruction, Operand};
use smallvec::smallvec;

use super::{Element, Piece, Pieces, field, select_channels, size, unselect_channels};
use crate::ir::{Node, Space, Type};
use crate::lift::operands::after;
use crate::lift::{Lifter, Result, either, pick};

/// The selectors of a typed instruction: x, y, z and w.
const IDENTITY: u32 = 0o7654;

/// The value of OOB_SELECT that bounds the byte offset.
const RAW: u64 = 3;

/// The fields of a descriptor.
#[derive(Clone, Copy)]
pub(in crate::lift) struct Buffer<'b> {
    words: [Node<'b>; 4],
    /// A `U64`.
    pub base: Node<'b>,
    pub stride: Node<'b>,
    pub records: Node<'b>,
}

/// Where in a buffer an instruction points.
#[derive(Clone, Copy)]
pub(super) struct Place<'b> {
    pub index: Node<'b>,
    /// The offset within a record.
    pub offset: Node<'b>,
    /// The scalar offset, which moves the whole buffer.
    pub shift: Node<'b>,
    pub lanes: Node<'b>,
}

/// How much an instruction moves.
#[derive(Clone, Copy)]
pub(super) struct Size<'b> {
    pub bytes: Node<'b>,
    /// The most that `bytes` can be.
    pub most: u8,
    /// Each dword is held against the bounds on its own.
    pub divisible: bool,
}

/// How many of `size` bytes at `offset` lie below `end`.
fn bytes_below<'b>(offset: Node<'b>, end: Node<'b>, size: Size<'b>, lanes: Node<'b>) -> Node<'b> {
    let alignment = offset.known().trailing_zeros().min(end.known().trailing_zeros()).min(4);
    if !size.divisible || u32::from(size.most) <= 4.max(1 << alignment) {
        let starts = end - end.min(size.bytes - 1);
        return (lanes & offset.less(starts)).select(size.bytes, 0);
    }
    (lanes & offset.less(end)).select((end - offset).min(size.bytes) & !3, 0)
}

impl<'b> Buffer<'b> {
    fn field(&self, which: puck_hardware::descriptor::Field) -> Node<'b> {
        field(&self.words, which)
    }

    /// The buffer as plain bytes, which is how scalar loads see it.
    pub fn flattened(self) -> Self {
        let b = self.base.builder;
        let bytes = (self.records.pair(0) * self.stride.max(1).pair(0)).min(u32::MAX).low();
        let records = if self.stride.constant() == Some(0) { self.records } else { bytes };
        let raw = b.word((RAW as u32) << Descriptor::OOB_SELECT.low);
        Self { words: [b.word(0), b.word(0), records, raw], stride: b.word(0), records, ..self }
    }

    /// How many bytes a lane may move, given where in the buffer they are.
    fn valid(&self, place: Place<'b>, position: Node<'b>, size: Size<'b>) -> Node<'b> {
        let has_record = || place.lanes & place.index.less(self.records);
        let rule = |rule: u64| match rule {
            0 => {
                let reach = either(
                    self.stride.is_nonzero(),
                    || self.stride + (size.bytes.min(4) - 1),
                    || self.stride,
                );
                let size =
                    if size.divisible { size } else { Size { bytes: size.bytes.min(4), most: 4, ..size } };
                bytes_below(place.offset, reach, size, has_record())
            }
            1 => has_record().select(size.bytes, 0),
            2 => (place.lanes & self.records.is_nonzero()).select(size.bytes, 0),
            _ => bytes_below(position, self.records, size, place.lanes),
        };
        let rule = |at| match rule(at) {
            some if at == 0 && !size.divisible => some.is_nonzero().select(size.bytes, 0),
            some => some,
        };
        match self.field(Descriptor::OOB_SELECT) {
            known if known.constant().is_some() => rule(known.constant().unwrap_or(RAW)),
            chosen => pick(chosen, &[0, 1, 2, RAW].map(rule)),
        }
    }

    /// How far from the base an access can reach, as a `U64`, if a plan can tell.
    fn reach(&self, place: Place<'b>, size: Size<'b>) -> Option<Node<'b>> {
        let rule = self.field(Descriptor::OOB_SELECT).constant()?;
        let within = match rule {
            RAW => return Some(self.records.max(u32::from(size.most)).pair(0)),
            _ if place.offset.is_planned() => place.offset,
            0 => self.stride,
            _ => return None,
        };
        let last = if rule == 2 { place.index } else { self.records.max(1) - 1 };
        let reach = last.pair(0) * self.stride.pair(0) + within.pair(0) + place.shift.pair(0);
        Some(reach + u32::from(size.most)).filter(|reach| reach.is_planned())
    }
}

impl<'b> Lifter<'b, '_> {
    /// Reads a descriptor. Of a planned one, the fields in `layout` are fixed, as is its stride.
    pub(super) fn descriptor(&mut self, first: Operand, layout: u32) -> Buffer<'b> {
        let words: [Node<'b>; 4] = self.words(first);
        // Accesses that follow each other mostly go to one buffer.
        let last = self.last_buffer.filter(|(asked, _)| *asked == (words, layout));
        let buffer = last.map_or_else(|| self.fields_of(words, layout), |(_, buffer)| buffer);
        self.last_buffer = Some(((words, layout), buffer));
        buffer
    }

    fn fields_of(&mut self, mut words: [Node<'b>; 4], layout: u32) -> Buffer<'b> {
        let address_bits = Descriptor::BASE_ADDRESS_HI.mask();
        let base = words[0].pair(words[1] & address_bits);
        // Scratch is told from other buffers by its layout, with fast paths or without.
        if self.program.options.fast_paths || self.program.state.scratch != 0 {
            for (word, mask) in [(1, !address_bits), (3, layout)] {
                if words[word].is_planned() && mask != 0 {
                    words[word] = self.b.word(self.planner.fix(words[word], mask.into()) as u32);
                }
            }
        }
        Buffer {
            words,
            base: self.aligned(base),
            stride: field(&words, Descriptor::STRIDE),
            records: field(&words, Descriptor::NUM_RECORDS),
        }
    }

    pub(super) fn locate(
        &mut self,
        mut buffer: Buffer<'b>,
        mut place: Place<'b>,
        size: Size<'b>,
        written: bool,
    ) -> Pieces<'b> {
        let swizzled = buffer.field(Descriptor::SWIZZLE_ENABLE).is_nonzero();
        let by_lane = buffer.field(Descriptor::ADD_TID_ENABLE).is_nonzero();
        // With no stride, every lane has all of the buffer's offsets to itself. Rings have a stride.
        if self.program.state.scratch != 0
            && (swizzled & by_lane & buffer.stride.equals(0)).truth() == Some(true)
        {
            let offset = place.offset + place.shift / self.program.state.wave_size();
            return smallvec![self.private(offset, size.most, place.lanes)];
        }
        place.index = place.index + by_lane.select(self.lane_index(), 0);
        place.shift = self.aligned(place.shift);
        if size.divisible && size.most > 4 {
            buffer.records = self.aligned(buffer.records);
        }
        let mut pieces = Pieces::new();
        if swizzled.truth() != Some(true) {
            pieces.push(self.linear(
                buffer,
                Place { lanes: place.lanes & !swizzled, ..place },
                size,
                written,
            ));
        }
        if swizzled.truth() != Some(false) {
            let place = Place { lanes: place.lanes & swizzled, ..place };
            // An atomic cannot be split, so it stays where its first dword is.
            let step = if size.divisible || size.most == 16 || size.bytes.constant().is_none() {
                4
            } else {
                size.most
            };
            pieces.extend(
                (0..size.most).step_by(step.into()).map(|at| Self::swizzled(buffer, place, size, at, step)),
            );
        }
        pieces
    }

    fn linear(&mut self, buffer: Buffer<'b>, place: Place<'b>, size: Size<'b>, written: bool) -> Piece<'b> {
        let position = place.index * buffer.stride + place.offset + place.shift;
        let valid = buffer.valid(place, position, size);
        let planned =
            self.program.options.fast_paths && buffer.base.is_planned() && buffer.records.is_planned();
        let piece = |space, slack| Piece::new(space, position + slack, size.most, valid);
        if let Some(reach) = buffer.reach(place, size).filter(|reach| planned && reach.is_planned())
            && let Some(piece) = self.direct(buffer.base, reach, written, piece)
        {
            return piece;
        }
        if planned
            && written
            && let Some(reach) = self.streamed_reach(position, size.most, place.lanes)
            && let Some(piece) = self.direct(buffer.base, reach, written, piece)
        {
            return piece;
        }
        let record = place.index.pair(0) * buffer.stride.pair(0) + (place.offset + place.shift).pair(0);
        let raw = buffer.field(Descriptor::OOB_SELECT).equals(RAW as u32);
        Piece::new(Space::Guest, buffer.base + either(raw, || position.pair(0), || record), size.most, valid)
    }

    /// `step` bytes from byte `at` of an access to a buffer that interleaves its records' dwords.
    fn swizzled(buffer: Buffer<'b>, place: Place<'b>, size: Size<'b>, at: u8, step: u8) -> Piece<'b> {
        let place = Place { offset: place.offset + u32::from(at), ..place };
        let group = buffer.field(Descriptor::INDEX_STRIDE) + 3;
        let row = (place.index >> group) * buffer.stride + (place.offset & !3);
        let position = (row << group) + (place.index.field(0, group) << 2) + (place.offset & 3) + place.shift;
        let most = step.min(size.most);
        let part = Size {
            bytes: (size.bytes - size.bytes.min(u32::from(at))).min(u32::from(most)),
            most,
            divisible: false,
        };
        let valid = buffer.valid(place, position, part);
        // No part of a swizzled access crosses a dword.
        let unit = if at == 0 && size.bytes.constant().is_none() { 1 } else { most.min(4) };
        let aligned = buffer.base.builder.constant(Type::U64, !u64::from(unit - 1));
        Piece {
            first: usize::from(at / 4),
            ..Piece::new(Space::Guest, (buffer.base + position.pair(0)) & aligned, most, valid)
        }
    }

    pub(in crate::lift) fn index_and_offset(&self, address: Operand, fields: &isa::Buffer) -> [Node<'b>; 2] {
        let vector = |used: bool, at: usize| if used { self.word(address, at) } else { self.b.word(0) };
        [vector(fields.idxen, 0), vector(fields.offen, fields.idxen.into()) + u32::from(fields.offset)]
    }

    pub(in crate::lift) fn buffer(&mut self, instruction: &Instruction, fields: &isa::Buffer) -> Result<()> {
        let [address, descriptor, shift, data] = instruction.src;
        let class = instruction.op.class();
        let own_format =
            matches!(class, Class::LoadFormat { .. } | Class::StoreFormat { .. }) && fields.format.is_none();
        let addressing = [Descriptor::INDEX_STRIDE, Descriptor::ADD_TID_ENABLE, Descriptor::OOB_SELECT];
        let format = [Descriptor::FORMAT, Descriptor::SELECTORS].into_iter().filter(|_| own_format);
        let buffer =
            self.descriptor(descriptor, addressing.into_iter().chain(format).map(|at| at.mask()).sum());
        let [index, offset] = self.index_and_offset(address, fields);
        let place = Place { index, offset, shift: self.word(shift, 0), lanes: self.exec() };
        let dwords = match class {
            Class::LoadFormat { components, d16 } | Class::StoreFormat { components, d16 } => {
                if fields.lds {
                    // It borrows a register for its one dword.
                    let (mark, dst) = (self.variables.mark(), Operand::Vgpr(0));
                    self.formatted(&Instruction { dst, ..*instruction }, fields, buffer, place, 1, d16);
                    let dword = self.word(dst, 0);
                    self.variables.rewind(mark);
                    return self.store_by_lane(instruction, dword, fields.offset.into());
                }
                self.formatted(instruction, fields, buffer, place, components.into(), d16);
                if d16 == D16::No { components } else { components.div_ceil(2) }
            }
            _ => {
                let most = size(instruction)?;
                let size = Size {
                    bytes: self.b.word(most.into()),
                    most,
                    divisible: !matches!(class, Class::Atomic { .. }),
                };
                let pieces = self.locate(buffer, place, size, data != Operand::None);
                if fields.lds {
                    return self.load_into_lds(instruction, &pieces, fields.offset.into());
                }
                self.transfer(instruction, &pieces, data, None, fields.glc);
                most.div_ceil(4)
            }
        };
        if fields.tfe {
            // Everything is resident.
            self.write(after(instruction.dst, dwords.into()), self.b.word(0));
        }
        Ok(())
    }

    fn formatted(
        &mut self,
        instruction: &Instruction,
        fields: &isa::Buffer,
        buffer: Buffer<'b>,
        place: Place<'b>,
        components: usize,
        d16: D16,
    ) {
        let (code, selectors) = match fields.format {
            Some(code) => (self.b.word(code.into()), self.b.word(IDENTITY)),
            None => (buffer.field(Descriptor::FORMAT), buffer.field(Descriptor::SELECTORS)),
        };
        let element = Element::of_buffer(code);
        let bytes = element.bytes();
        let size = Size { bytes, most: bytes.constant().map_or(16, |bytes| bytes as u8), divisible: false };
        let data = instruction.src[3];
        let pieces = if size.most == 0 {
            Pieces::new()
        } else {
            self.locate(buffer, place, size, data != Operand::None)
        };
        self.shares_memory |= super::is_shared_access(instruction);
        if data == Operand::None {
            let channels =
                select_channels(element.unpack(self.load(&pieces, fields.glc)), selectors, element.one());
            let channels =
                channels.map(|channel| if d16 == D16::No { channel } else { element.narrow(channel) });
            self.write_data(instruction.dst, &channels[..components], d16);
        } else {
            let values = self.read_data(data, components, d16);
            let values = values.map(|value| if d16 == D16::No { value } else { element.widen(value) });
            self.store(&pieces, &element.pack(unselect_channels(values, selectors)), fields.glc);
        }
    }
}
