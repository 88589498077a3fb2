//! Proves that each lane may take every vote as its own condition.
//!
//! Compilers branch on "is any lane active" only to skip code that no lane would run. A lane on its
//! own may then skip it whatever the others do. But nothing marks such a vote, so this checks it, by
//! following one lane through all paths with only its bits of the masks as the state.
//!
//! Where a vote's outcome is up to the other lanes, both ways are followed until they meet again.
//! The lane must do nothing on either. The scalar registers that they change are *tainted* from then
//! on, unless they are masks whose bit for this lane comes out the same. The proof fails if a tainted
//! value can reach anything that the lane does.

mod lane;
mod steps;

use std::collections::BTreeMap;

use puck_isa::Operand;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use lane::{Lane, Outcome};
use steps::Summary;

use super::{Exit, Graph, Statement};

/// How many times, on average, a block may be walked before the proof is given up.
const WALKS_PER_BLOCK: usize = 200;

/// Stands for the end of the program, after all blocks.
const END: usize = usize::MAX;

/// What an instruction that asks whether a mask is zero depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vote {
    /// Any active lane knows the answer.
    Unanimous,
    Open,
}

/// `votes` has each instruction that votes, by its index. `sleepers` says that a lane may start
/// inactive.
pub fn votes_only_skip(
    graph: &Graph,
    statements: &[Statement],
    wave64: bool,
    votes: &FxHashMap<usize, Vote>,
    sleepers: bool,
) -> bool {
    let Some(summaries) = steps::summarise(graph, wave64, votes) else { return false };
    let mut order = vec![0; graph.blocks.len()];
    number(statements, &mut order, &mut 0);
    let mut proof = Proof { graph, summaries, order, walks_left: WALKS_PER_BLOCK * graph.blocks.len() };
    let starts = [true].into_iter().chain(sleepers.then_some(false));
    proof
        .run(starts.map(|active| (0, Lane::new(steps::mask(Operand::EXEC, wave64), active))).collect())
        .is_some()
}

/// Numbers the blocks so that only a loop's edges lead backwards, and its exits come after it.
fn number(statements: &[Statement], order: &mut [usize], next: &mut usize) {
    for statement in statements {
        match statement {
            Statement::Block(block) => (order[*block], *next) = (*next, *next + 1),
            Statement::Branch { taken, otherwise, .. } => {
                [otherwise, taken].into_iter().for_each(|arm| number(arm, order, next))
            }
            Statement::Guard { body, .. } | Statement::Loop { body, .. } => number(body, order, next),
            Statement::Goto(_) => {}
        }
    }
}

struct Proof<'g> {
    graph: &'g Graph,
    summaries: Vec<Summary>,
    order: Vec<usize>,
    walks_left: usize,
}

/// A way out of a block.
struct Edge {
    target: usize,
    lane: Lane,
    /// The lane could go this way on its own, too.
    own: bool,
    /// The other lanes have a say in whether the wave goes this way.
    open: bool,
}

impl Proof<'_> {
    fn run(&mut self, mut pending: Vec<(usize, Lane)>) -> Option<()> {
        let mut seen = FxHashSet::with_capacity_and_hasher(2 * self.order.len(), Default::default());
        while let Some((block, lane)) = pending.pop() {
            if block == END || !seen.insert((block, lane)) {
                continue;
            }
            let mut edges = self.walk(block, lane, false)?.into_iter();
            while let Some(edge) = edges.next() {
                // The two ways of an open vote come one after the other.
                pending.push(if edge.open {
                    self.reunite(block, [edge, edges.next()?])?
                } else {
                    (edge.target, edge.lane)
                });
            }
        }
        Some(())
    }

    /// Follows both ways of an open vote to the block where all paths meet.
    fn reunite(&mut self, from: usize, ways: [Edge; 2]) -> Option<(usize, Lane)> {
        let mut frontier: BTreeMap<usize, (usize, Vec<(Lane, bool)>)> = BTreeMap::new();
        let (mut seen, mut changed) = (FxHashSet::default(), 0);
        let mut arrivals = Vec::from(ways.map(|edge| (from, edge)));
        loop {
            for (from, edge) in arrivals.drain(..) {
                let place = self.order.get(edge.target).copied().unwrap_or(END);
                // Left to itself in a loop that others would end, the lane might never leave it.
                if edge.own && place <= self.order[from] {
                    return None;
                }
                if seen.insert((edge.target, edge.lane, edge.own)) {
                    frontier.entry(place).or_insert((edge.target, Vec::new())).1.push((edge.lane, edge.own));
                }
            }
            let (_, (block, lanes)) = frontier.pop_first()?;
            if frontier.is_empty() {
                let live = self.summaries.get(block).map_or(0, |summary| summary.live);
                let met = lanes.iter().fold(lanes[0].0, |met, &(lane, _)| met.reunited(lane, changed));
                return Some((block, met.keeping(live)));
            }
            changed |= self.summaries[block].written;
            for (lane, own) in lanes {
                let edges = self.walk(block, lane, true)?;
                arrivals.extend(edges.into_iter().map(|edge| (block, Edge { own: own && edge.own, ..edge })));
            }
        }
    }

    /// The ways out of a block. While `apart`, the wave may be elsewhere than the lane would be.
    fn walk(&mut self, block: usize, lane: Lane, apart: bool) -> Option<SmallVec<[Edge; 4]>> {
        self.walks_left = self.walks_left.checked_sub(1)?;
        let summary = &self.summaries[block];
        let mut edges = SmallVec::new();
        for lane in lane.run(&summary.steps, apart)? {
            let mut leave = |target: usize, own, open| {
                let live = self.summaries.get(target).map_or(0, |summary| summary.live);
                edges.push(Edge { target, lane: lane.keeping(live), own, open });
            };
            match self.graph.blocks[block].exit {
                Exit::End => leave(END, true, false),
                Exit::To(target) => leave(target, true, false),
                Exit::Branch { when, taken, otherwise } => {
                    let [if_clear, if_set] =
                        if steps::is_taken_if_set(when) { [otherwise, taken] } else { [taken, otherwise] };
                    match lane.outcome {
                        Outcome::Set => leave(if_set, true, false),
                        Outcome::Either => {
                            [if_clear, if_set].into_iter().for_each(|target| leave(target, true, false))
                        }
                        Outcome::UpToOthers { own } => {
                            leave(if_clear, own != Some(true), true);
                            leave(if_set, own != Some(false), true);
                        }
                    }
                }
            }
        }
        Some(edges)
    }
}
