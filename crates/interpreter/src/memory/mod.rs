//! Memory, and what the instructions that access it have in common.

mod buffer;
mod data_share;
mod flat;
mod format;

use std::collections::BTreeMap;

use puck_hardware::GuestAddress;
use puck_isa::{Atomic, Class, D16, Instruction, Operand};

use crate::dispatch::Shared;
use crate::float::{Format, Mode, maximum, minimum};
use crate::wave::Wave;
use crate::{Cause, Result, extend, signed, unsigned};

/// The mapped ranges of a guest address space.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    ranges: BTreeMap<u64, Vec<u8>>,
}

impl Memory {
    /// Maps a copy of `bytes` at `address`.
    pub fn map(&mut self, address: u64, bytes: &[u8]) {
        self.ranges.insert(GuestAddress::new(address).get(), bytes.to_vec());
    }

    /// The bytes from `address` to the end of its range.
    pub fn tail(&self, address: u64) -> Result<&[u8]> {
        let address = GuestAddress::new(address).get();
        let range = self.ranges.range(..=address).next_back();
        range
            .and_then(|(start, bytes)| bytes.get((address - start) as usize..))
            .ok_or(Cause::Unmapped(address))
    }

    fn byte(&mut self, address: u64) -> Result<&mut u8> {
        let address = GuestAddress::new(address).get();
        let range = self.ranges.range_mut(..=address).next_back();
        range
            .and_then(|(start, bytes)| bytes.get_mut((address - start) as usize))
            .ok_or(Cause::Unmapped(address))
    }
}

/// Where a byte of an access lies.
#[derive(Clone, Copy)]
enum Place {
    Memory(u64),
    Lds(u32),
    Gds(u32),
    /// Out of bounds: it reads as zero and ignores writes, as do those past the end of a share.
    Nowhere,
}

/// The place of each byte of one lane's access.
type Places<'a> = &'a dyn Fn(u32) -> Place;

impl Shared<'_> {
    fn byte(&mut self, place: Place) -> Result<Option<&mut u8>> {
        Ok(match place {
            Place::Memory(address) => Some(self.memory.byte(address)?),
            Place::Lds(address) => self.lds.get_mut(address as usize),
            Place::Gds(address) => self.gds.get_mut(address as usize),
            Place::Nowhere => None,
        })
    }

    fn load(&mut self, places: Places, bytes: u32) -> Result<i128> {
        let mut value = 0;
        for index in 0..bytes {
            value |= self.byte(places(index))?.map_or(0, |byte| i128::from(*byte) << (8 * index));
        }
        Ok(value)
    }

    fn store(&mut self, places: Places, bytes: u32, value: i128) -> Result {
        for index in 0..bytes {
            if let Some(byte) = self.byte(places(index))? {
                *byte = (value >> (8 * index)) as u8;
            }
        }
        Ok(())
    }

    /// Returns the old value.
    fn atomic(
        &mut self,
        places: Places,
        operation: Atomic,
        wide: bool,
        data: [i128; 2],
        mode: Mode,
    ) -> Result<i128> {
        let bytes = if wide { 8 } else { 4 };
        let old = self.load(places, bytes)?;
        self.store(places, bytes, combine(operation, 8 * bytes, old, data, mode))?;
        Ok(old)
    }
}

fn combine(operation: Atomic, bits: u32, old: i128, [a, b]: [i128; 2], mode: Mode) -> i128 {
    let format = Format::of(bits);
    let [x, y, z] = [old, a, b].map(|value| mode.input(format, value));
    let choose = |take: bool, new: i128| if take { new } else { old };
    match operation {
        Atomic::Swap => a,
        Atomic::CompareSwap => choose(old == b, a),
        Atomic::CompareStore => choose(old == a, b),
        Atomic::Add => old + a,
        Atomic::Sub => old - a,
        Atomic::ReverseSub => a - old,
        Atomic::ClampedSub => (old - a).max(0),
        Atomic::SignedMin => signed(old, bits).min(signed(a, bits)),
        Atomic::UnsignedMin => old.min(a),
        Atomic::SignedMax => signed(old, bits).max(signed(a, bits)),
        Atomic::UnsignedMax => old.max(a),
        Atomic::And => old & a,
        Atomic::Or => old | a,
        Atomic::Xor => old ^ a,
        Atomic::MaskOr => old & !a | b,
        Atomic::Increment if old >= a => 0,
        Atomic::Increment => old + 1,
        Atomic::Decrement if old == 0 || old > a => a,
        Atomic::Decrement => old - 1,
        Atomic::Wrap if old >= a => old - a,
        Atomic::Wrap => old + b,
        Atomic::FloatAdd => format.encode(mode.output(format, x + y)),
        Atomic::FloatMin => format.encode(minimum(x, y)),
        Atomic::FloatMax => format.encode(maximum(x, y)),
        Atomic::FloatCompareSwap => choose(x == z, a),
        Atomic::FloatCompareStore => choose(x == y, b),
    }
}

/// The place of one lane's share of an access, and where its load goes.
struct Access<'a> {
    lane: usize,
    places: Places<'a>,
    /// The instruction's offset, if the load goes to LDS.
    to_lds: Option<i32>,
}

impl Wave {
    /// Does one lane's part of a load, a store or an atomic.
    fn access(&mut self, instruction: &Instruction, access: &Access, shared: &mut Shared) -> Result {
        let (lane, places, dst) = (access.lane, access.places, instruction.dst);
        let in_share = instruction.src[3] == Operand::None;
        let data = instruction.src[if in_share { 1 } else { 3 }];
        match instruction.op.class() {
            Class::Load { bytes: bytes @ ..=4, signed, d16 } => {
                let value = extend(shared.load(places, bytes.into())?, 8 * u32::from(bytes), signed);
                self.deliver(dst, access, d16, &[value], shared)?;
            }
            Class::Load { bytes, .. } => {
                let dwords =
                    (0..bytes.into()).step_by(4).map(|first| shared.load(&|byte| places(first + byte), 4));
                let values = dwords.collect::<Result<Vec<_>>>()?;
                self.deliver(dst, access, D16::No, &values, shared)?;
            }
            Class::Store { bytes, d16 } => {
                let value = self.registers(data, bytes.div_ceil(4), lane);
                shared.store(places, bytes.into(), if d16 == D16::High { value >> 16 } else { value })?;
            }
            Class::Atomic { operation, wide, .. } => {
                let dwords = 1 + u8::from(wide);
                let both = self.registers(data, 2 * dwords, lane);
                let second = if in_share {
                    self.registers(instruction.src[2], dwords, lane)
                } else {
                    both >> (32 * dwords)
                };
                let operands = [both, second].map(|value| unsigned(value, 32 * u32::from(dwords)));
                let old = shared.atomic(places, operation, wide, operands, self.mode)?;
                self.write(dst, dwords, lane, old);
            }
            _ => return Err(Cause::Instruction(instruction.op)),
        }
        Ok(())
    }

    /// Puts loaded values in consecutive registers, or halves of registers, or the first in LDS.
    fn deliver(
        &mut self,
        dst: Operand,
        access: &Access,
        d16: D16,
        values: &[i128],
        shared: &mut Shared,
    ) -> Result {
        match (access.to_lds, d16, dst) {
            (Some(offset), ..) => {
                let address = (self.m0() & 0xffff).wrapping_add_signed(offset + 4 * access.lane as i32);
                shared.store(&|byte| Place::Lds(address.wrapping_add(byte)), 4, values[0])?;
            }
            (_, D16::Low | D16::High, Operand::Vgpr(first)) => {
                for (half, &value) in (u8::from(d16 == D16::High)..).zip(values) {
                    self.write_part(
                        Operand::Vgpr(first + half / 2),
                        access.lane,
                        16 * u32::from(half % 2),
                        16,
                        value,
                    );
                }
            }
            _ => self.write_dwords(
                dst,
                access.lane,
                &values.iter().map(|&value| value as u32).collect::<Vec<_>>(),
            ),
        }
        Ok(())
    }
}
