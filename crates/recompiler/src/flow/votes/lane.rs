//! What one lane knows of the masks, and how each step changes it.

use std::hash::{Hash, Hasher};

use super::Vote;
use super::steps::{Mask, Registers, SCC, Source, Step};

/// The most cases that one block may split into.
const MAX_CASES: usize = 64;

/// Which way a condition goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Set,
    /// Data decides, alike for the wave and for the lane on its own.
    Either,
    /// On its own the lane would find it `own`, or anything.
    UpToOthers {
        own: Option<bool>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Lane {
    exec: Mask,
    /// The registers of the masks whose bit is known, and of those where it is set.
    known: Registers,
    set: Registers,
    tainted: Registers,
    /// What the last vote left in SCC, if that is still there.
    scc: Option<Outcome>,
    /// The condition of the branch that ends the block.
    pub outcome: Outcome,
}

impl Hash for Lane {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u128(self.known ^ self.set.rotate_left(21) ^ self.tainted.rotate_left(42));
    }
}

/// Whether all of the bits of `mask` are set, or none is.
fn all_or_none(bits: u128, mask: u128) -> Option<bool> {
    (bits & mask == 0 || bits & mask == mask).then_some(bits & mask != 0)
}

impl Lane {
    pub fn new(exec: Mask, active: bool) -> Self {
        Self { exec, known: 0, set: 0, tainted: 0, scc: None, outcome: Outcome::Either }
            .knowing(exec, Some(active))
    }

    /// Forgets all but the `live` registers, so that equal cases are seen to be.
    pub fn keeping(self, live: Registers) -> Self {
        let (known, set, tainted) = (self.known & live, self.set & live, self.tainted & live);
        Self {
            known,
            set,
            tainted,
            scc: self.scc.filter(|_| live & SCC != 0),
            outcome: Outcome::Either,
            ..self
        }
    }

    /// What holds on both of two paths, over which `changed` may have been written.
    pub fn reunited(self, other: Self, changed: Registers) -> Self {
        let known = self.known & other.known & !(self.set ^ other.set);
        let tainted = self.tainted | other.tainted | changed & !known;
        Self { known, set: self.set & known, tainted, scc: self.scc.filter(|_| changed & SCC == 0), ..self }
    }

    fn bit(&self, source: Source) -> Option<bool> {
        match source {
            Source::Mask(mask) if self.known & mask != mask => None,
            Source::Mask(mask) => all_or_none(self.set, mask),
            Source::Constant(bit) => bit,
        }
    }

    fn knowing(mut self, mask: Mask, bit: Option<bool>) -> Self {
        self.known = self.known & !mask | bit.map_or(0, |_| mask);
        self.set = self.set & !mask | if bit == Some(true) { mask } else { 0 };
        self
    }

    /// Writes registers. A bit that is known is right, whatever it was made from.
    #[inline]
    fn assign(&mut self, written: Registers, bit: Option<bool>, tainted: bool) {
        self.tainted = self.tainted & !written | if tainted && bit.is_none() { written } else { 0 };
        self.scc = self.scc.filter(|_| written & SCC == 0);
        *self = self.knowing(written, bit);
    }

    /// Shows `done` every case that the lane can be in after `steps`, unless the proof fails. While `apart`,
    /// the lane must do nothing. `splits` counts the cases.
    pub fn run(
        mut self,
        steps: &[Step],
        apart: bool,
        splits: &mut usize,
        done: &mut impl FnMut(&Lane),
    ) -> Option<()> {
        for (at, step) in steps.iter().enumerate() {
            while let Some(mask) = self.undecided(step) {
                *splits += 1;
                if *splits > MAX_CASES || !apart && self.tainted & mask != 0 {
                    return None;
                }
                self.knowing(mask, Some(true)).run(&steps[at..], apart, splits, done)?;
                self = self.knowing(mask, Some(false));
            }
            self.follow(step, apart)?;
        }
        done(&self);
        Some(())
    }

    /// A mask whose bit must be known to follow `step`, and is not.
    fn undecided(&self, step: &Step) -> Option<Mask> {
        let unknown = |source| match source {
            Source::Mask(mask) if self.bit(source).is_none() => Some(mask),
            _ => None,
        };
        match *step {
            Step::Lanes { .. } | Step::Vote { vote: Vote::Unanimous, .. } => unknown(Source::Mask(self.exec)),
            Step::Vote { mask, .. } => unknown(Source::Mask(mask?)),
            // Masks that derive from EXEC are followed exactly, since they will be put back in it.
            Step::Logic { table, sources, result, .. } if self.combine(table, sources).is_none() => {
                let from_exec =
                    sources.iter().any(|source| matches!(source, Source::Mask(mask) if *mask == self.exec));
                let own = unknown(Source::Mask(self.exec)).filter(|_| from_exec);
                own.or(unknown(sources[0]).or(unknown(sources[1])).filter(|_| result & self.exec != 0))
            }
            Step::Logic { saved: 1.., .. } => unknown(Source::Mask(self.exec)),
            _ => None,
        }
    }

    fn combine(&self, table: u8, sources: [Source; 2]) -> Option<bool> {
        let cases =
            |source, if_set: u8| self.bit(source).map_or(15, |bit| if bit { if_set } else { !if_set });
        let possible = cases(sources[0], 0b1100) & cases(sources[1], 0b1010) & 15;
        all_or_none(table.into(), possible.into())
    }

    fn is_tainted(&self, reads: Registers) -> bool {
        reads & self.tainted != 0 || reads & SCC != 0 && matches!(self.scc, Some(Outcome::UpToOthers { .. }))
    }

    fn is_active(&self) -> bool {
        self.bit(Source::Mask(self.exec)) == Some(true)
    }

    #[inline(always)]
    fn follow(&mut self, step: &Step, apart: bool) -> Option<()> {
        match *step {
            Step::Lanes { reads, data, mask } => {
                let active = self.is_active();
                if active && (apart || self.is_tainted(reads)) {
                    return None;
                }
                if data | mask != 0 {
                    self.assign(data, None, !active);
                    self.assign(mask, (!active).then_some(false), false);
                }
            }
            Step::Shared { reads } => return (!apart && !self.is_tainted(reads)).then_some(()),
            Step::Scalar { reads, writes } => self.assign(writes, None, self.is_tainted(reads)),
            Step::Logic { table, sources, reads, result, saved } => {
                let (bit, is_tainted) = (self.combine(table, sources), self.is_tainted(reads));
                if saved != 0 {
                    self.assign(saved, self.bit(sources[1]), self.is_tainted(self.exec));
                }
                self.assign(result, bit, is_tainted);
            }
            Step::Vote { vote, mask, into_scc } => {
                let own = mask.and_then(|mask| self.bit(Source::Mask(mask)));
                let outcome = match vote {
                    Vote::Unanimous if self.is_active() && !self.is_tainted(mask.unwrap_or(SCC)) => {
                        Outcome::Either
                    }
                    _ if own == Some(true) => Outcome::Set,
                    _ => Outcome::UpToOthers { own },
                };
                if into_scc {
                    self.assign(SCC, None, false);
                    self.scc = Some(outcome);
                } else {
                    self.outcome = outcome;
                }
            }
            Step::Test { reads } => {
                let by_data =
                    if self.is_tainted(reads) { Outcome::UpToOthers { own: None } } else { Outcome::Either };
                self.outcome = self.scc.filter(|_| reads == SCC).unwrap_or(by_data);
            }
        }
        Some(())
    }
}
