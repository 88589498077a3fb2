//! Numbers that stand for the values of hundreds of registers, and follow each write at constant cost.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use super::{Dirty, Element, SLOTS, per_slot};

/// The groups that change often, and mostly leave the rest of a draw's state as it is.
const WINDOW: Dirty = Dirty::VIEWPORT.union(Dirty::SCISSOR).union(Dirty::BLEND_CONSTANTS);

/// The groups that only dispatches, resource plans, streamout and queries read.
const LEFT_OUT: Dirty = Dirty::USER_DATA
    .union(Dirty::COMPUTE_SHADER)
    .union(Dirty::CLIP_PLANES)
    .union(Dirty::STREAMOUT)
    .union(Dirty::QUERY);

pub(super) static WEIGHTS: LazyLock<Box<[u128; SLOTS]>> = LazyLock::new(|| {
    let random = RandomState::new();
    let half = |element: Element, which: u8| u128::from(random.hash_one((element.offset(), which)));
    per_slot(|it| if LEFT_OUT.contains(it.row.dirty) { 0 } else { half(it, 0) << 64 | half(it, 1) })
});

/// Sums of the graphics state's registers, each times a weight that is drawn anew in every process.
///
/// Whatever a guest writes, two states that differ have the same sum with a chance of at most 2^-97.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fingerprints {
    /// Of shaders, targets and fixed functions.
    pub pipeline: u128,
    /// Of the registers that only set viewports, scissors and the blend colour.
    pub window: u128,
}

impl Fingerprints {
    #[inline]
    pub(super) fn follow(&mut self, groups: Dirty, weight: u128, old: u32, new: u32) {
        let sum = if WINDOW.contains(groups) { &mut self.window } else { &mut self.pipeline };
        *sum = sum.wrapping_add(weight.wrapping_mul(u128::from(new).wrapping_sub(old.into())));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::super::*;

    #[test]
    fn fingerprints_follow_the_values_and_not_the_way_to_them() {
        let mut registers = Registers::new(Guest::Ps5);
        let (first, mut seen) = (registers.fingerprints(), HashSet::new());
        let is_state =
            |it: &Element| it.row.dirty.intersects(Dirty::PIXEL_SHADER | Dirty::RASTER | Dirty::VIEWPORT);
        for offset in elements().filter(is_state).map(Element::offset) {
            let old = registers.read(offset);
            for value in [old ^ 1, old ^ 1 << 31] {
                registers.write(offset, value);
                let sums = registers.fingerprints();
                assert!(sums != first && seen.insert((sums.pipeline, sums.window)), "{offset}");
            }
            registers.write(offset, old);
        }
        registers.set(SpiShaderUserDataPs(7));
        assert_eq!(registers.fingerprints(), first);
        registers.set(PaClVportXscale(7));
        assert_eq!(registers.fingerprints().pipeline, first.pipeline);
        registers.set(PaClClipCntl(7));
        registers.clear_context();
        assert_eq!(registers.fingerprints(), first);
    }
}
