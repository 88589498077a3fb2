//! Which dwords of shared memory an access can touch, whatever the lane.
//!
//! Shaders keep arrays of records there, so an address is a multiple of a stride plus a constant. Accesses
//! to different fields never meet, whichever records they are in.

use crate::ir::{Alu, Function, Op, Value, gcd};

/// How far an address is followed through its operations.
const DEPTH: u32 = 6;

/// The dwords whose number, modulo `period`, is a bit of `mask`. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Footprint {
    period: u32,
    mask: u64,
}

/// A value that is `residue` plus a multiple of `modulus`, and no more than `most`.
#[derive(Clone, Copy)]
struct Congruence {
    modulus: u64,
    residue: u64,
    most: u64,
}

fn congruence(function: &Function, value: Value, depth: u32) -> Congruence {
    let (inst, known) = (&function[value], function.info(value).known);
    if let Some(exact) = function.constant(value) {
        return Congruence { modulus: 0, residue: exact, most: exact };
    }
    let operand = |at: usize| congruence(function, inst.args[at], depth - 1);
    let times = |factor: u64| {
        let Congruence { modulus, residue, most } = operand(0);
        Congruence { modulus: modulus * factor, residue: residue * factor, most: most * factor }
    };
    let followed = match inst.op {
        _ if depth == 0 => None,
        Op::Alu(Alu::Add) => {
            let [a, b] = [0, 1].map(operand);
            Some(Congruence {
                modulus: gcd(a.modulus, b.modulus),
                residue: a.residue + b.residue,
                most: a.most + b.most,
            })
        }
        Op::Alu(Alu::Mul) => function.constant(inst.args[1]).map(times),
        _ => None,
    };
    // Wrapping keeps only what the low bits say.
    let fits = |it: &Congruence| it.most.max(it.modulus) <= u32::MAX.into();
    followed.filter(fits).unwrap_or_else(|| {
        let modulus = 1 << (known.zeros | known.ones).trailing_ones().min(16);
        Congruence { modulus, residue: u64::from(known.ones) % modulus, most: known.max().into() }
    })
}

impl Footprint {
    /// That of `bytes` at `address`.
    pub fn of(function: &Function, address: Value, bytes: u32) -> Self {
        let Congruence { modulus, residue, .. } = congruence(function, address, DEPTH);
        Self::strided(modulus, residue, bytes)
    }

    fn strided(stride: u64, offset: u64, bytes: u32) -> Self {
        let longest = if stride == 0 { 64 } else { (stride / 4).min(64) };
        let period = (1..=longest).rev().find(|period| stride.is_multiple_of(4 * period)).unwrap_or(1);
        let dwords = offset / 4..(offset + u64::from(bytes)).div_ceil(4);
        Self { period: period as u32, mask: dwords.fold(0, |mask, dword| mask | 1 << (dword % period)) }
    }

    /// Both masks over one period that divides their own.
    fn alike(self, other: Self) -> (u32, [u64; 2]) {
        if self.period == other.period {
            return (self.period, [self.mask, other.mask]);
        }
        let period = gcd(self.period.into(), other.period.into()) as u32;
        let folded = |own: Self| {
            let laps = (0..own.period).step_by(period.max(1) as usize);
            laps.fold(0, |mask, start| mask | own.mask >> start & u64::MAX >> (64 - period))
        };
        (period, [self, other].map(folded))
    }

    pub fn or(self, other: Self) -> Self {
        if self.mask == 0 || other.mask == 0 {
            return if self.mask == 0 { other } else { self };
        }
        let (period, [a, b]) = self.alike(other);
        Self { period, mask: a | b }
    }

    pub fn meets(self, other: Self) -> bool {
        self.mask != 0 && other.mask != 0 && matches!(self.alike(other).1, [a, b] if a & b != 0)
    }
}

#[cfg(test)]
mod tests {
    use super::Footprint;

    #[test]
    fn accesses_that_share_a_byte_always_meet() {
        let accesses = || {
            let places = [0, 1, 2, 4, 6, 16, 20, 52, 260]
                .into_iter()
                .flat_map(|stride| [0, 3, 4, 8, 48, 301].map(|at| (stride, at)));
            places.flat_map(|(stride, offset)| [1, 4, 16].map(|bytes| (stride, offset, bytes)))
        };
        let touches = |(stride, offset, bytes): (u64, u64, u32), byte: u64| {
            byte.checked_sub(offset)
                .is_some_and(|past| past.checked_rem(stride).unwrap_or(past) < bytes.into())
        };
        for (a, b) in accesses().flat_map(|a| accesses().map(move |b| (a, b))) {
            let [first, second] =
                [a, b].map(|(stride, offset, bytes)| Footprint::strided(stride, offset, bytes));
            if !first.or(Footprint::default()).meets(second) {
                assert!(!(0..1400).any(|byte| touches(a, byte) && touches(b, byte)), "{a:?} {b:?}");
            }
        }
    }

    #[test]
    fn different_fields_of_records_do_not() {
        let position = Footprint::strided(52, 300, 8).or(Footprint::strided(104, 308, 8));
        assert!(!position.meets(Footprint::strided(52, 316, 4)));
        assert!(position.meets(Footprint::strided(52, 364, 4)));
    }
}
