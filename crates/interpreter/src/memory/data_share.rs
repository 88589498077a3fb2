//! LDS and GDS, and the permutations that use the LDS crossbar.

use puck_isa::Op::*;
use puck_isa::{Atomic, Class, Instruction, Lds, Operand, Special};

use super::{Access, Place};
use crate::dispatch::Shared;
use crate::wave::Wave;
use crate::{Cause, Result, extend, signed};

impl Wave {
    /// The places from `address` on. M0 has the base of the GDS in its high half, and the size in
    /// its low.
    fn share(&self, gds: bool, address: u32) -> impl Fn(u32) -> Place + use<> {
        let (base, size) = (self.m0() >> 16, self.m0() & 0xffff);
        move |byte| match address.wrapping_add(byte) {
            offset if !gds => Place::Lds(offset),
            offset if offset < size => Place::Gds(base + offset),
            _ => Place::Nowhere,
        }
    }

    pub(crate) fn data_share(
        &mut self,
        instruction: &Instruction,
        fields: &Lds,
        shared: &mut Shared,
    ) -> Result {
        match instruction.op {
            ds_swizzle_b32 | ds_permute_b32 | ds_bpermute_b32 => {
                self.permute(instruction, fields.offset().into());
                Ok(())
            }
            ds_gws_init
            | ds_gws_sema_v
            | ds_gws_sema_br
            | ds_gws_sema_p
            | ds_gws_sema_release_all
            | ds_gws_barrier => self.wave_sync(instruction, fields, shared),
            ds_ordered_count if fields.offset1 >> 6 != 0 => self.count_by_lane(instruction, fields, shared),
            ds_append | ds_consume | ds_ordered_count => self.count(instruction, fields, shared),
            _ => self.active().try_for_each(|lane| self.share_lane(instruction, fields, lane, shared)),
        }
    }

    fn share_lane(
        &mut self,
        instruction: &Instruction,
        fields: &Lds,
        lane: usize,
        shared: &mut Shared,
    ) -> Result {
        let by_lane = (self.m0() & 0xffff) + 4 * lane as u32;
        let (op, address) = match instruction.op {
            ds_read_addtid_b32 => (ds_read_b32, by_lane),
            ds_write_addtid_b32 => (ds_write_b32, by_lane),
            op => (op, self.dword(instruction.src[0], 0, lane)),
        };
        let places = self.share(fields.gds, address.wrapping_add(fields.offset().into()));
        match op.class() {
            Class::Pair { bytes, stride } => {
                let offsets =
                    [fields.offset0, fields.offset1].map(|offset| u32::from(offset) * u32::from(stride));
                let places = offsets.map(|offset| self.share(fields.gds, address.wrapping_add(offset)));
                let old = shared.load(&places[0], bytes.into())?
                    | shared.load(&places[1], bytes.into())? << (8 * bytes);
                for (places, data) in
                    places.iter().zip(&instruction.src[1..]).filter(|it| *it.1 != Operand::None)
                {
                    shared.store(places, bytes.into(), self.registers(*data, bytes / 4, lane))?;
                }
                self.write(instruction.dst, bytes / 2, lane, old);
                Ok(())
            }
            Class::AtomicFromLds { operation, wide } => {
                // The distance to the data is in dwords: in the offset, or above the address.
                let distance =
                    if fields.offset1 & 0x80 == 0 { fields.offset().into() } else { address >> 17 };
                let target = address & 0x1_ffff;
                let source =
                    self.share(fields.gds, target.wrapping_add(4 * signed(distance.into(), 15) as u32));
                let data = shared.load(&source, 4 << u8::from(wide))?;
                shared
                    .atomic(&self.share(fields.gds, target), operation, wide, [data, 0], self.mode)
                    .map(drop)
            }
            _ if op == ds_condxchg32_rtn_b64 => {
                let places = self.share(fields.gds, address.wrapping_add(fields.offset().into()) & 0xfff8);
                let old = shared.load(&places, 8)?;
                for half in 0..2 {
                    if let data @ 0x8000_0000.. = self.dword(instruction.src[1], half as usize, lane) {
                        shared.store(&|byte| places(4 * half + byte), 4, (data & 0x7fff_ffff).into())?;
                    }
                }
                self.write(instruction.dst, 2, lane, old);
                Ok(())
            }
            _ => self.access(
                &Instruction { op, ..*instruction },
                &Access { lane, places: &places, to_lds: None },
                shared,
            ),
        }
    }

    /// One atomic for the whole wave, whose old value all lanes receive.
    fn count(&mut self, instruction: &Instruction, fields: &Lds, shared: &mut Shared) -> Result {
        let Some(first) = self.active().next() else { return Ok(()) };
        let (lanes, offset) = (self.exec().count_ones(), u32::from(fields.offset()));
        let (operation, data, offset) = match instruction.op {
            ds_append => (Atomic::Add, lanes, offset),
            ds_consume => (Atomic::Sub, lanes, offset),
            // Waves already run in their order.
            _ => {
                let operation = if fields.offset1 & 0x10 == 0 { Atomic::Add } else { Atomic::Swap };
                (operation, self.dword(instruction.src[0], 0, first), offset & 0xfc)
            }
        };
        let (high, low) = (self.m0() >> 16, self.m0() & 0xffff);
        let places = |byte| {
            if fields.gds { Place::Gds(high + offset + byte) } else { Place::Lds(low + offset + byte) }
        };
        let old = shared.atomic(&places, operation, false, [data.into(), 0], self.mode)?;
        self.active().for_each(|lane| self.write(instruction.dst, 1, lane, old));
        Ok(())
    }

    /// An ordered count of several dwords, each of which belongs to one of the first lanes.
    fn count_by_lane(&mut self, instruction: &Instruction, fields: &Lds, shared: &mut Shared) -> Result {
        let operation = if fields.offset1 & 0x10 == 0 { Atomic::Add } else { Atomic::Swap };
        let first = (self.m0() >> 16) + u32::from(fields.offset0 & 0xfc);
        self.active().try_for_each(|lane| {
            let has_one = lane <= usize::from(fields.offset1 >> 6);
            let places =
                |byte| if has_one { Place::Gds(first + 4 * lane as u32 + byte) } else { Place::Nowhere };
            let data = self.dword(instruction.src[0], 0, lane);
            let old = shared.atomic(&places, operation, false, [data.into(), 0], self.mode)?;
            self.write(instruction.dst, 1, lane, old);
            Ok(())
        })
    }

    fn wave_sync(&self, instruction: &Instruction, fields: &Lds, shared: &mut Shared) -> Result {
        let counter = &mut shared.semaphores[((self.m0() >> 16) + u32::from(fields.offset())) as usize % 64];
        let data = || self.dword(instruction.src[0], 0, self.active().next().unwrap_or(0)) & 0xfff;
        *counter = match (instruction.op, *counter) {
            (ds_gws_init, _) | (ds_gws_barrier, 0) => data(),
            (ds_gws_sema_v, count) => count + 1,
            (ds_gws_sema_br, count) => count + data(),
            (ds_gws_sema_p, count @ 1..) => count - 1,
            (ds_gws_sema_release_all, count) => count,
            _ => return Err(Cause::Waits),
        };
        Ok(())
    }

    /// Lanes exchange values within each group of 32. An inactive lane gives zero.
    fn permute(&mut self, instruction: &Instruction, offset: u32) {
        let data = instruction.src[usize::from(instruction.op != ds_swizzle_b32)];
        let addressed = |lane| self.dword(instruction.src[0], 0, lane).wrapping_add(offset) / 4;
        let in_group = |lane: usize, place: u32| lane & 32 | place as usize & 31;
        let source = |lane: usize| match instruction.op {
            ds_swizzle_b32 => Some(in_group(lane, swizzled(lane as u32 & 31, offset))),
            ds_bpermute_b32 => Some(in_group(lane, addressed(lane))),
            _ => self.active().filter(|&from| in_group(from, addressed(from)) == lane).last(),
        };
        let value = |lane| {
            source(lane).filter(|&from| self.is_active(from)).map_or(0, |from| self.dword(data, 0, from))
        };
        for (lane, value) in self.active().map(|lane| (lane, value(lane))).collect::<Vec<_>>() {
            self.write_dwords(instruction.dst, lane, &[value]);
        }
    }

    /// The value of the `lds_direct` operand: M0 has its address, and its type above that.
    pub(crate) fn lds_direct(&self, shared: &mut Shared) -> Result<u32> {
        let (bytes, is_signed) = match self.m0() >> 16 & 7 {
            kind @ 0..=2 => (1 << kind, false),
            kind @ 4..=5 => (1 << (kind - 4), true),
            _ => return Err(Cause::Operand(Special::LdsDirect)),
        };
        Ok(extend(shared.load(&self.share(false, self.m0() & 0xffff), bytes)?, 8 * bytes, is_signed) as u32)
    }
}

/// The lane that `ds_swizzle_b32` reads, in its low five bits.
fn swizzled(lane: u32, pattern: u32) -> u32 {
    let (mask, middle, top) = (pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31);
    match pattern {
        0xe000.. => lane.reverse_bits() >> 27 >> mask.count_ones() | lane & mask,
        0xc000.. => {
            lane & mask | if top & 1 == 0 { lane + middle } else { lane.wrapping_sub(middle) } & !mask
        }
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & mask | middle) ^ top,
    }
}
