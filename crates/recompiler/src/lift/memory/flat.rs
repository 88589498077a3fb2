//! Flat, global and scratch instructions.

use puck_isa::{Class, Flat, Instruction, Op, Operand, Segment, Type as GuestType};
use smallvec::smallvec;

use super::{Piece, Pieces, size};
use crate::ir::{Node, Space, Type};
use crate::lift::{Lifter, Result};

/// The high halves of the flat addresses that stand for LDS and for scratch.
pub(in crate::lift) const SHARED_APERTURE: u32 = 0x2000_0000;
pub(in crate::lift) const PRIVATE_APERTURE: u32 = 0x1000_0000;

impl<'b> Lifter<'b, '_> {
    pub(in crate::lift) fn flat(&mut self, instruction: &Instruction, fields: &Flat) -> Result<()> {
        let [vector, scalar, _, data] = instruction.src;
        let by_lane = matches!(instruction.op, Op::global_load_dword_addtid | Op::global_store_dword_addtid);
        let (bytes, lanes) = (if by_lane { 4 } else { size(instruction)? }, self.exec());
        let offset = if by_lane { self.lane_index() << 2 } else { self.word(vector, 0) };
        let pieces: Pieces<'b> = if fields.segment == Segment::Scratch {
            smallvec![self.private(offset + self.word(scalar, 0) + fields.offset as u32, bytes, lanes)]
        } else {
            let (base, offset) = match scalar {
                Operand::None if !by_lane => (self.read(vector, GuestType::B64), self.b.word(0)),
                _ => (self.aligned(self.read(scalar, GuestType::B64)), offset),
            };
            let base = base + self.b.constant(Type::U64, i64::from(fields.offset) as u64);
            let address = base + offset.pair(0);
            match fields.segment {
                // Scratch has no atomics.
                Segment::Flat if matches!(instruction.op.class(), Class::Atomic { .. }) => {
                    self.by_aperture(address, bytes, lanes)[..2].into()
                }
                Segment::Flat => self.by_aperture(address, bytes, lanes),
                _ => {
                    let direct = self.within_reach(base, offset, bytes, data != Operand::None);
                    smallvec![direct.unwrap_or_else(|| Piece::whole(Space::Guest, address, bytes, lanes))]
                }
            }
        };
        match instruction.op {
            _ if fields.lds => return self.load_into_lds(instruction, &pieces, fields.offset as u32),
            Op::global_load_dword_addtid => self.write(instruction.dst, self.load(&pieces, fields.glc)[0]),
            Op::global_store_dword_addtid => self.store(&pieces, &[self.word(data, 0)], fields.glc),
            _ => self.transfer(instruction, &pieces, data, None, fields.glc),
        }
        Ok(())
    }

    fn by_aperture(&self, address: Node<'b>, bytes: u8, lanes: Node<'b>) -> Pieces<'b> {
        let [shared, private] = [SHARED_APERTURE, PRIVATE_APERTURE].map(|high| address.high().equals(high));
        smallvec![
            Piece::whole(Space::Guest, address, bytes, lanes & !(shared | private)),
            self.local(address.low(), bytes, lanes & shared),
            self.private(address.low(), bytes, lanes & private),
        ]
    }
}
