//! What one lane knows of the masks, and how each step changes it.

use smallvec::{SmallVec, smallvec};

use super::Vote;
use super::steps::{Mask, Registers, SCC, Source, Step};

/// The most cases that one block may split into.
const MAX_CASES: usize = 64;

/// Which way a condition goes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Outcome {
    Set,
    /// Data decides, alike for the wave and for the lane on its own.
    Either,
    /// On its own the lane would find it `own`, or anything.
    UpToOthers {
        own: Option<bool>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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

type Cases = SmallVec<[Lane; 4]>;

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

    fn bit(self, source: Source) -> Option<bool> {
        match source {
            Source::Mask(mask) if self.known & mask != mask => None,
            Source::Mask(mask) => {
                [false, true].into_iter().find(|&bit| self.set & mask == if bit { mask } else { 0 })
            }
            Source::Constant(bit) => bit,
        }
    }

    fn knowing(mut self, mask: Mask, bit: Option<bool>) -> Self {
        self.known = self.known & !mask | bit.map_or(0, |_| mask);
        self.set = self.set & !mask | if bit == Some(true) { mask } else { 0 };
        self
    }

    /// Writes registers. A bit that is known is right, whatever it was made from.
    fn assigned(mut self, written: Registers, bit: Option<bool>, tainted: bool) -> Self {
        self.tainted = self.tainted & !written | if tainted && bit.is_none() { written } else { 0 };
        self.scc = self.scc.filter(|_| written & SCC == 0);
        self.knowing(written, bit)
    }

    /// Every case that the lane can be in after `steps`, or `None` if the proof fails. While `apart`,
    /// the lane must do nothing.
    pub fn run(self, steps: &[Step], apart: bool) -> Option<Cases> {
        let (mut pending, mut done, mut splits): (SmallVec<[_; 4]>, _, _) =
            (smallvec![(self, 0)], Cases::new(), 0);
        while let Some((lane, at)) = pending.pop() {
            let Some(&step) = steps.get(at) else {
                done.push(lane);
                continue;
            };
            match lane.undecided(step) {
                Some(mask) if splits < MAX_CASES && (apart || lane.tainted & mask == 0) => {
                    pending.extend([false, true].map(|bit| (lane.knowing(mask, Some(bit)), at)));
                    splits += 1;
                }
                Some(_) => return None,
                None => pending.push((lane.after(step, apart)?, at + 1)),
            }
        }
        Some(done)
    }

    /// A mask whose bit must be known to follow `step`, and is not.
    fn undecided(self, step: Step) -> Option<Mask> {
        let unknown = |source| match source {
            Source::Mask(mask) if self.bit(source).is_none() => Some(mask),
            _ => None,
        };
        match step {
            Step::Lanes { .. } | Step::Vote { vote: Vote::Unanimous, .. } => unknown(Source::Mask(self.exec)),
            Step::Vote { mask, .. } => unknown(Source::Mask(mask?)),
            // Masks that derive from EXEC are followed exactly, since they will be put back in it.
            Step::Logic { table, sources, result, .. } if self.combine(table, sources).is_none() => {
                let from_exec =
                    sources.iter().any(|source| matches!(source, Source::Mask(mask) if *mask == self.exec));
                let own = unknown(Source::Mask(self.exec)).filter(|_| from_exec);
                own.or(sources.into_iter().find_map(unknown).filter(|_| result & self.exec != 0))
            }
            Step::Logic { saved: 1.., .. } => unknown(Source::Mask(self.exec)),
            _ => None,
        }
    }

    fn combine(self, table: u8, sources: [Source; 2]) -> Option<bool> {
        let cases =
            |source, if_set: u8| self.bit(source).map_or(15, |bit| if bit { if_set } else { !if_set });
        let possible = cases(sources[0], 0b1100) & cases(sources[1], 0b1010) & 15;
        [false, true].into_iter().find(|&bit| table & possible == if bit { possible } else { 0 })
    }

    fn after(self, step: Step, apart: bool) -> Option<Self> {
        let unsure = if matches!(self.scc, Some(Outcome::UpToOthers { .. })) { SCC } else { 0 };
        let is_tainted = |reads: Registers| reads & (self.tainted | unsure) != 0;
        let active = self.bit(Source::Mask(self.exec)) == Some(true);
        match step {
            Step::Lanes { reads, .. } if active && (apart || is_tainted(reads)) => None,
            Step::Lanes { data, mask, .. } => {
                Some(self.assigned(data, None, !active).assigned(mask, (!active).then_some(false), false))
            }
            Step::Shared { reads } => (!apart && !is_tainted(reads)).then_some(self),
            Step::Scalar { reads, writes } => Some(self.assigned(writes, None, is_tainted(reads))),
            Step::Logic { table, sources, reads, result, saved } => {
                let kept = self.assigned(saved, self.bit(sources[1]), is_tainted(self.exec));
                Some(kept.assigned(result, self.combine(table, sources), is_tainted(reads)))
            }
            Step::Vote { vote, mask, into_scc } => {
                let own = mask.and_then(|mask| self.bit(Source::Mask(mask)));
                let outcome = match vote {
                    Vote::Unanimous if active && !is_tainted(mask.unwrap_or(SCC)) => Outcome::Either,
                    _ if own == Some(true) => Outcome::Set,
                    _ => Outcome::UpToOthers { own },
                };
                Some(if into_scc {
                    Self { scc: Some(outcome), ..self.assigned(SCC, None, false) }
                } else {
                    Self { outcome, ..self }
                })
            }
            Step::Test { reads } => {
                let by_data =
                    if is_tainted(reads) { Outcome::UpToOthers { own: None } } else { Outcome::Either };
                Some(Self { outcome: self.scc.filter(|_| reads == SCC).unwrap_or(by_data), ..self })
            }
        }
    }
}
