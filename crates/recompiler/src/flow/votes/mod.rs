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

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use puck_isa::Operand;
use rustc_hash::{FxHashMap, FxHashSet};

use lane::{Lane, Outcome};
use steps::{Step, Summary};

use super::{Exit, Graph, Statements};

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
    statements: Statements<'_>,
    wave64: bool,
    votes: &FxHashMap<usize, Vote>,
    sleepers: bool,
) -> bool {
    let Some((summaries, steps)) = steps::summarise(graph, wave64, votes) else { return false };
    let mut order = vec![0; graph.blocks.len()];
    statements.blocks().enumerate().for_each(|(place, block)| order[block] = place);
    let mut proof =
        Proof { graph, summaries, steps, order, walks_left: WALKS_PER_BLOCK * graph.blocks.len() };
    let start = |active| Edge {
        from: 0,
        target: 0,
        lane: Lane::new(steps::mask(Operand::EXEC, wave64), active),
        own: true,
        open: false,
    };
    let mut pending = Vec::with_capacity(8);
    pending.push(start(true));
    pending.extend(sleepers.then(|| start(false)));
    proof.run(pending).is_some()
}

struct Proof<'g> {
    graph: &'g Graph,
    summaries: Vec<Summary>,
    steps: Vec<Step>,
    /// The place of each block among [`Statements::blocks`].
    order: Vec<usize>,
    walks_left: usize,
}

/// A way out of a block.
#[derive(Clone, Copy)]
struct Edge {
    from: usize,
    target: usize,
    lane: Lane,
    /// The lane could go this way on its own, too.
    own: bool,
    /// The other lanes have a say in whether the wave goes this way.
    open: bool,
}

/// The paths from one open vote.
struct Apart {
    edges: Vec<Edge>,
    seen: FxHashSet<(usize, Lane, bool)>,
    /// The edges that are still to be followed: the place of the target, and the index.
    frontier: BinaryHeap<Reverse<(usize, usize)>>,
    /// Those of them that lead to the block that is next.
    arrivals: Vec<usize>,
}

impl Apart {
    fn new() -> Self {
        let seen = FxHashSet::with_capacity_and_hasher(7, Default::default());
        Self { edges: Vec::with_capacity(8), seen, frontier: BinaryHeap::new(), arrivals: Vec::new() }
    }
}

impl Proof<'_> {
    fn run(&mut self, mut pending: Vec<Edge>) -> Option<()> {
        let mut seen = FxHashSet::with_capacity_and_hasher(self.order.len(), Default::default());
        let mut apart = Apart::new();
        while let Some(edge) = pending.pop() {
            // The two ways of an open vote come one after the other.
            let (block, lane) = if edge.open {
                self.reunite([pending.pop()?, edge], &mut apart)?
            } else {
                (edge.target, edge.lane)
            };
            if block != END && seen.insert((block, lane)) {
                self.walk(block, lane, None, &mut pending)?;
            }
        }
        Some(())
    }

    /// Follows both ways of an open vote to the block where all paths meet.
    fn reunite(&mut self, ways: [Edge; 2], apart: &mut Apart) -> Option<(usize, Lane)> {
        let Apart { edges, seen, frontier, arrivals } = apart;
        edges.clear();
        edges.extend(ways);
        seen.clear();
        // Clearing takes as long as the set is large.
        seen.shrink_to(64);
        let (mut queued, mut changed) = (0, 0);
        loop {
            for (index, edge) in (queued..).zip(&edges[queued..]) {
                let place = self.order.get(edge.target).copied().unwrap_or(END);
                // Left to itself in a loop that others would end, the lane might never leave it.
                if edge.own && place <= self.order[edge.from] {
                    return None;
                }
                if seen.insert((edge.target, edge.lane, edge.own)) {
                    frontier.push(Reverse((place, index)));
                }
            }
            queued = edges.len();
            let &Reverse((place, first)) = frontier.peek()?;
            arrivals.clear();
            while let Some(&Reverse((_, index))) = frontier.peek().filter(|next| next.0.0 == place) {
                frontier.pop();
                arrivals.push(index);
            }
            let block = edges[first].target;
            if frontier.is_empty() {
                let met = arrivals
                    .iter()
                    .fold(edges[first].lane, |met, &index| met.reunited(edges[index].lane, changed));
                return Some((block, met.keeping(self.live(block))));
            }
            changed |= self.summaries[block].written;
            for &index in &*arrivals {
                self.walk(block, edges[index].lane, Some(edges[index].own), edges)?;
            }
        }
    }

    fn live(&self, block: usize) -> steps::Registers {
        self.summaries.get(block).map_or(0, |summary| summary.live)
    }

    /// Appends the ways out of a block. While the wave may be elsewhere than the lane would be, `apart` says
    /// whether the lane could have come here on its own.
    fn walk(&mut self, from: usize, lane: Lane, apart: Option<bool>, edges: &mut Vec<Edge>) -> Option<()> {
        self.walks_left = self.walks_left.checked_sub(1)?;
        lane.run(&self.steps[self.summaries[from].steps.clone()], apart.is_some(), &mut 0, &mut |lane| {
            let mut leave = |target: usize, own: bool, open| {
                let (lane, own) = (lane.keeping(self.live(target)), own && apart != Some(false));
                edges.push(Edge { from, target, lane, own, open });
            };
            match self.graph.blocks[from].exit {
                Exit::End => leave(END, true, false),
                Exit::To(target) => leave(target, true, false),
                Exit::Branch { when, taken, otherwise } => {
                    let [if_clear, if_set] =
                        if steps::is_taken_if_set(when) { [otherwise, taken] } else { [taken, otherwise] };
                    let (open, own) = match lane.outcome {
                        Outcome::Set => return leave(if_set, true, false),
                        Outcome::Either => (false, None),
                        Outcome::UpToOthers { own } => (true, own),
                    };
                    leave(if_clear, own != Some(true), open);
                    leave(if_set, own != Some(false), open);
                }
            }
        })
    }
}
