//! Flat, global and scratch addressing.

use puck_isa::{Flat, Instruction, Op, Segment};

use super::{Access, Place};
use crate::Result;
use crate::dispatch::Shared;
use crate::wave::{PRIVATE_APERTURE, SHARED_APERTURE, Wave};

impl Wave {
    pub(crate) fn flat(&mut self, instruction: &Instruction, fields: &Flat, shared: &mut Shared) -> Result {
        let (op, by_lane) = match instruction.op {
            Op::global_load_dword_addtid => (Op::global_load_dword, 4),
            Op::global_store_dword_addtid => (Op::global_store_dword, 4),
            op => (op, 0),
        };
        let scratch = u64::from(self.flat_scratch[1]) << 32 | u64::from(self.flat_scratch[0]);
        let row = 4 * self.size() as u64;
        for lane in self.active() {
            let base = self.source(instruction, 0, lane)? + self.source(instruction, 1, lane)?;
            let address = (base + i128::from(fields.offset) + by_lane * lane as i128) as u64;
            let places = |byte: u32| {
                let offset = (address as u32).wrapping_add(byte);
                match (fields.segment, base as u64 >> 32) {
                    (Segment::Flat, SHARED_APERTURE) => Place::Lds(offset),
                    // The lanes of a wave interleave their scratch by dwords.
                    (Segment::Scratch, _) | (Segment::Flat, PRIVATE_APERTURE) => {
                        let within = u64::from(offset / 4) * row + 4 * lane as u64 + u64::from(offset % 4);
                        Place::Memory(scratch.wrapping_add(within))
                    }
                    _ => Place::Memory(address.wrapping_add(byte.into())),
                }
            };
            let access = Access { lane, places: &places, to_lds: fields.lds.then_some(fields.offset) };
            self.access(&Instruction { op, ..*instruction }, &access, shared)?;
        }
        Ok(())
    }
}
