//! Turns any control-flow graph into nested branches and loops, without copying a block.
//!
//! Each cycle becomes a loop, and what remains at each level has no cycles. There, a block with one
//! predecessor goes inside the arm that leads to it. Any other edge sets its target's flag and falls
//! out of the arms around it; the target comes later, under its immediate dominator, and is guarded
//! by that flag. A loop goes round again while the flag of one of its entries is set, so a cycle
//! with several entries needs nothing special.

use std::collections::BinaryHeap;

use super::parts::{Level, Part, Parts};
use super::statements::{Item, Span, Structure};
use super::{Exit, Graph};

/// The deepest that loops nest. One at this depth takes in all the cycles inside it.
const MAX_LOOP_DEPTH: u32 = 12;

/// Below this depth, blocks follow each other under guards instead of nesting further.
const MAX_DEPTH: usize = 64;

pub fn structure(graph: &Graph) -> Structure {
    let count = graph.blocks.len();
    let mut out = Structure { items: Vec::with_capacity(4 * count), blocks: Vec::with_capacity(4 * count) };
    out.items.push(Item::Goto(0));
    let blocks = out.span(0..count);
    let mut nesting = Nesting {
        graph,
        parts: Parts::new(graph),
        out,
        level: Level::default(),
        loops: 0,
        open: 0,
        regions: 0,
        pending: BinaryHeap::new(),
    };
    nesting.level(blocks, Span(0, 1), 0);
    nesting.out
}

struct Nesting<'g> {
    graph: &'g Graph,
    parts: Parts<'g>,
    out: Structure,
    level: Level,
    /// How many loops are around the level.
    loops: u32,
    /// The level's edges so far whose target is still to come. An end counts as one that never does.
    open: u32,
    /// How many regions are being written, one inside the other.
    regions: u32,
    /// The parts whose dominator has been written, each after the number of its region. The next is the greatest.
    pending: BinaryHeap<(u32, u32)>,
}

impl Nesting<'_> {
    /// Writes a level, and adds the edges that leave it to the open ones.
    fn level(&mut self, blocks: Span, entries: Span, depth: usize) {
        let level = self.parts.divide(&mut self.out, blocks, entries, self.loops > 0);
        let outer = std::mem::replace(&mut self.level, level);
        let open = std::mem::replace(&mut self.open, entries.range().len() as u32);
        self.regions += 1;
        self.release(level.start);
        self.drain(0, depth);
        self.parts.all.truncate(level.first);
        (self.level, self.open) = (outer, open + self.open - level.back_edges);
    }

    /// Writes a part and everything that it dominates.
    fn region(&mut self, part: usize, depth: usize) {
        let base = self.open;
        self.regions += 1;
        self.part(part, depth);
        self.drain(base, depth);
    }

    /// Writes what is pending in the innermost region, and ends that.
    fn drain(&mut self, base: u32, depth: usize) {
        while let Some(&(_, part)) = self.pending.peek().filter(|next| next.0 == self.regions) {
            self.pending.pop();
            let (part, Part { edges, entries, .. }) = (part as usize, self.parts.all[part as usize]);
            self.open -= edges;
            if self.open == base {
                // Every path through the region so far leads here.
                self.part(part, depth);
                continue;
            }
            let at = self.reserve();
            if depth < MAX_DEPTH {
                self.region(part, depth + 1)
            } else {
                self.part(part, depth + 1)
            }
            self.out.items[at] = Item::Guard { entries, body: self.written_after(at) };
        }
        self.regions -= 1;
    }

    /// The place of an item whose bodies are written first.
    fn reserve(&mut self) -> usize {
        self.out.items.push(Item::Goto(0));
        self.out.items.len() - 1
    }

    fn written_after(&self, place: usize) -> u32 {
        (self.out.items.len() - place - 1) as u32
    }

    fn part(&mut self, index: usize, depth: usize) {
        let Part { blocks, entries, is_loop, .. } = self.parts.all[index];
        if is_loop {
            let (entries, at) = (if self.cuts_loops() { self.cut(index) } else { entries }, self.reserve());
            self.loops += 1;
            self.level(blocks, entries, depth + 1);
            self.loops -= 1;
            self.out.items[at] = Item::Loop { entries, blocks, body: self.written_after(at) };
        } else {
            self.block(self.out.blocks[blocks.0 as usize], depth);
        }
        self.release(index);
    }

    fn block(&mut self, block: usize, depth: usize) {
        self.out.items.push(Item::Block(block as u32));
        match self.graph.blocks[block].exit {
            Exit::End => self.open += 1,
            Exit::To(target) => self.goto(target),
            Exit::Branch { when, taken, otherwise } => {
                let at = self.reserve();
                self.arm(otherwise, depth);
                let otherwise = self.written_after(at);
                self.arm(taken, depth);
                self.out.items[at] =
                    Item::Branch { when, otherwise, taken: self.written_after(at) - otherwise };
            }
        }
    }

    /// Makes the parts that `part` dominates pending, but for those that went into its arms.
    fn release(&mut self, part: usize) {
        for next in self.parts.dominated(part).filter(|&next| self.parts.all[next].edges > 0) {
            self.pending.push((self.regions, next as u32));
        }
    }

    fn cuts_loops(&self) -> bool {
        self.loops + 1 >= MAX_LOOP_DEPTH
    }

    /// The entries of a loop, and every block that is jumped back to within it. No cycle avoids them all.
    fn cut(&mut self, part: usize) -> Span {
        let Part { blocks, entries, .. } = self.parts.all[part];
        let backwards = |&from: &usize| self.graph.blocks[from].exit.targets().filter(move |&to| to <= from);
        let is_inside = |&block: &usize| self.parts.part_of(self.level, block) == Some(part);
        let mut cut: Vec<_> =
            self.out.blocks[blocks.range()].iter().flat_map(backwards).filter(is_inside).collect();
        cut.extend_from_slice(&self.out.blocks[entries.range()]);
        cut.sort_unstable();
        cut.dedup();
        self.out.span(cut)
    }

    fn arm(&mut self, target: usize, depth: usize) {
        match self.parts.part_of(self.level, target) {
            Some(part) if self.parts.all[part].edges == 1 && depth < MAX_DEPTH => {
                self.parts.all[part].edges = 0;
                // A loop that is cut has more entries than this one, so it must be told which was taken.
                let is_cut = self.parts.all[part].is_loop && self.cuts_loops();
                self.out.items.extend(is_cut.then_some(Item::Goto(target as u32)));
                self.region(part, depth + 1);
            }
            _ => self.goto(target),
        }
    }

    fn goto(&mut self, target: usize) {
        self.open += 1;
        self.out.items.push(Item::Goto(target as u32));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};
    use puck_isa::When;

    use super::*;
    use crate::flow::graph::Block;
    use crate::flow::{Statement, Statements};

    /// Runs statements, taking branches as `choices` say until those run out.
    struct Walk<'a> {
        flags: Vec<bool>,
        choices: std::slice::Iter<'a, bool>,
        visited: Vec<usize>,
    }

    const LONGEST_WALK: usize = 600;

    impl Walk<'_> {
        fn run(&mut self, mut statements: Statements<'_>) -> Option<()> {
            while let Some(statement) = statements.pop() {
                match statement {
                    Statement::Block(_) if self.visited.len() == LONGEST_WALK => return None,
                    Statement::Block(block) => {
                        self.flags[block] = false;
                        self.visited.push(block);
                    }
                    Statement::Goto(block) => self.flags[block] = true,
                    Statement::Branch { taken, otherwise, .. } => {
                        let arm = if *self.choices.next()? { taken } else { otherwise };
                        self.run(arm)?;
                    }
                    Statement::Guard { entries, body } if self.is_entered(entries) => self.run(body)?,
                    Statement::Guard { .. } => {}
                    Statement::Loop { entries, body, .. } => {
                        self.run(body)?;
                        while self.is_entered(entries) {
                            self.run(body)?;
                        }
                    }
                }
            }
            Some(())
        }

        fn is_entered(&self, entries: &[usize]) -> bool {
            entries.iter().any(|&entry| self.flags[entry])
        }
    }

    /// Each block leads to the next, and most also to one that is near.
    fn graph(jumps: &[i8]) -> Graph {
        let exit = |(at, &jump): (usize, &i8)| match at.checked_add_signed(jump.into()) {
            Some(taken) if taken <= jumps.len() => {
                Exit::Branch { when: When::Scc1, taken, otherwise: at + 1 }
            }
            _ => Exit::To(at + 1),
        };
        let exits = jumps.iter().enumerate().map(exit).chain([Exit::End]);
        let blocks = exits.map(|exit| Block { instructions: 0..0, exit }).collect();
        Graph { instructions: Vec::new(), blocks, code: Vec::new() }
    }

    #[test]
    fn statements_visit_the_blocks_that_the_graph_does() {
        let tangled = prop::collection::vec(-5..8i8, 1..24);
        let deep = prop::collection::vec(prop_oneof![30 => 2..120i8, 1 => -3..1i8], 100..300);
        let nested = prop::collection::vec(prop_oneof![8 => -2..0i8, 1 => -40..40i8], 30..80);
        let inputs =
            (prop_oneof![tangled, deep, nested], prop::collection::vec(prop::bool::weighted(0.2), 400));
        let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
        let outcome = TestRunner::new_with_rng(config, rng).run(&inputs, |(jumps, choices)| {
            let (graph, mut left) = (graph(&jumps), choices.iter());
            let next = |&block: &usize| match graph.blocks[block].exit {
                Exit::Branch { taken, otherwise, .. } => Some(if *left.next()? { taken } else { otherwise }),
                exit => exit.targets().next(),
            };
            let expected: Vec<_> = std::iter::successors(Some(0), next).take(LONGEST_WALK).collect();
            let mut walk =
                Walk { flags: vec![false; graph.blocks.len()], choices: choices.iter(), visited: vec![] };
            walk.run(structure(&graph).statements());
            prop_assert_eq!(walk.visited, expected);
            Ok(())
        });
        outcome.unwrap();
    }
}
