//! Turns any control-flow graph into nested branches and loops, without copying a block.
//!
//! Each cycle becomes a loop, and what remains at each level has no cycles. There, a block with one
//! predecessor goes inside the arm that leads to it. Any other edge sets its target's flag and falls
//! out of the arms around it; the target comes later, under its immediate dominator, and is guarded
//! by that flag. A loop goes round again while the flag of one of its entries is set, so a cycle
//! with several entries needs nothing special.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use puck_isa::When;
use rustc_hash::{FxHashMap, FxHashSet};

use super::components::{Blocks, components};
use super::{Exit, Graph};

/// The deepest that loops nest. One at this depth takes in all the cycles inside it.
const MAX_LOOP_DEPTH: u32 = 12;

/// Below this depth, blocks follow each other under guards instead of nesting further.
const MAX_DEPTH: usize = 64;

#[derive(Debug, PartialEq)]
pub enum Statement {
    /// Clears the block's flag and runs its instructions.
    Block(usize),
    /// Sets a block's flag.
    Goto(usize),
    Branch {
        when: When,
        taken: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    /// Runs the body if the flag of one of the entries is set.
    Guard {
        entries: Blocks,
        body: Vec<Statement>,
    },
    /// Runs the body, which holds `blocks`, and again while the flag of one of the entries is set.
    Loop {
        entries: Blocks,
        blocks: Blocks,
        body: Vec<Statement>,
    },
}

pub fn structure(graph: &Graph) -> Vec<Statement> {
    let blocks: Vec<usize> = (0..graph.blocks.len()).collect();
    let mut statements = vec![Statement::Goto(0)];
    statements.append(&mut Level::new(graph, &blocks, &[0], 0).emit(0).0);
    statements
}

/// A block, or a whole loop, within one level.
#[derive(Default)]
struct Part {
    blocks: Blocks,
    /// The blocks that are entered from outside it.
    entries: Blocks,
    is_loop: bool,
    /// How many edges lead to it.
    edges: usize,
    /// The parts that it immediately dominates, but for those that were nested in its arms.
    dominated: Blocks,
}

/// The whole shader or the body of one loop, with the loops inside it as single parts.
struct Level<'g> {
    graph: &'g Graph,
    /// In an order that every edge follows.
    parts: Vec<Part>,
    /// The part of each block that an edge can lead to without starting the next turn.
    part_of: FxHashMap<usize, usize>,
    /// The parts that nothing dominates.
    roots: Blocks,
    entries: &'g [usize],
    /// How many loops are around the level.
    loops: u32,
    /// The edges so far whose target is still to come. An end counts as one that never does.
    open: usize,
}

type Pending = BinaryHeap<Reverse<usize>>;

/// The immediate dominator of each of `count` parts, given each edge as its target and its source.
/// Every edge leads to a later part.
fn dominators(count: usize, mut edges: Vec<(usize, Option<usize>)>) -> Vec<Option<usize>> {
    edges.sort_unstable();
    // For each part, its dominator, and the last target for which it is known to lie below the answer.
    let (mut dominators, mut passed) = (vec![None; count], vec![usize::MAX; count]);
    for incoming in edges.chunk_by(|one, other| one.0 == other.0) {
        let (target, mut common) = incoming[0];
        for &(_, mut from) in &incoming[1..] {
            while from != common && from.is_none_or(|from| passed[from] != target) {
                let later = if from > common { &mut from } else { &mut common };
                *later = later.and_then(|part| {
                    passed[part] = target;
                    dominators[part]
                });
            }
        }
        dominators[target] = common;
    }
    dominators
}

impl<'g> Level<'g> {
    fn new(graph: &'g Graph, blocks: &[usize], entries: &'g [usize], loops: u32) -> Self {
        let mut local: FxHashMap<usize, usize> =
            blocks.iter().enumerate().map(|(at, &block)| (block, at)).collect();
        let starts: Blocks = entries.iter().map(|entry| local[entry]).collect();
        if loops > 0 {
            entries.iter().for_each(|entry| _ = local.remove(entry));
        }
        let successors =
            |at: usize| graph.blocks[blocks[at]].exit.targets().filter_map(|to| local.get(&to).copied());
        let found = components(blocks.len(), starts.iter().copied(), successors);
        let mut part_at: Blocks = smallvec::smallvec![0; blocks.len()];
        let mut parts = Vec::with_capacity(found.len());
        for (index, members) in found.iter().enumerate() {
            members.iter().for_each(|&member| part_at[member] = index);
            parts.push(Part { blocks: members.iter().map(|&at| blocks[at]).collect(), ..Part::default() });
        }
        // `None` stands for the level's start, which comes before every part.
        let inner = found.iter().flatten().flat_map(|&from| successors(from).map(move |to| (Some(from), to)));
        let mut edges = Vec::with_capacity(2 * blocks.len());
        for (from, to) in starts.iter().map(|&to| (None, to)).chain(inner) {
            let (from, part) = (from.map(|from| part_at[from]), &mut parts[part_at[to]]);
            if from == Some(part_at[to]) {
                part.is_loop = true;
            } else {
                part.edges += 1;
                part.entries.push(blocks[to]);
                edges.push((part_at[to], from));
            }
        }
        let dominators = dominators(parts.len(), edges);
        let mut roots = Blocks::new();
        for (index, dominator) in dominators.into_iter().enumerate() {
            parts[index].entries.sort_unstable();
            parts[index].entries.dedup();
            dominator.map_or(&mut roots, |dominator| &mut parts[dominator].dominated).push(index);
        }
        let part_of = local.iter().map(|(&block, &at)| (block, part_at[at])).collect();
        Self { graph, parts, part_of, roots, entries, loops, open: entries.len() }
    }

    /// The level's statements, and how many edges leave it.
    fn emit(mut self, depth: usize) -> (Vec<Statement>, usize) {
        let mut pending: Pending = self.roots.iter().copied().map(Reverse).collect();
        let mut statements = Vec::new();
        self.drain(0, depth, &mut statements, &mut pending);
        let targets = self
            .parts
            .iter()
            .flat_map(|part| &part.blocks)
            .flat_map(|&block| self.graph.blocks[block].exit.targets());
        let back =
            targets.filter(|target| self.loops > 0 && self.entries.binary_search(target).is_ok()).count();
        (statements, self.open - back)
    }

    /// A part and everything that it dominates.
    fn region(&mut self, part: usize, depth: usize) -> Vec<Statement> {
        let (base, mut statements, mut pending) = (self.open, Vec::with_capacity(4), Pending::new());
        self.part(part, depth, &mut statements, &mut pending);
        self.drain(base, depth, &mut statements, &mut pending);
        statements
    }

    fn drain(&mut self, base: usize, depth: usize, out: &mut Vec<Statement>, pending: &mut Pending) {
        while let Some(Reverse(part)) = pending.pop() {
            self.open -= self.parts[part].edges;
            if self.open == base {
                // Every path through the region so far leads here.
                self.part(part, depth, out, pending);
                continue;
            }
            let mut body = Vec::new();
            if depth < MAX_DEPTH {
                body = self.region(part, depth + 1);
            } else {
                self.part(part, depth + 1, &mut body, pending);
            }
            out.push(Statement::Guard { entries: self.parts[part].entries.clone(), body });
        }
    }

    fn part(&mut self, index: usize, depth: usize, out: &mut Vec<Statement>, pending: &mut Pending) {
        let Part { blocks, entries, is_loop, .. } = &self.parts[index];
        if *is_loop {
            let entries = if self.cuts_loops() { self.cut(blocks, entries) } else { entries.clone() };
            let (body, leaving) = Level::new(self.graph, blocks, &entries, self.loops + 1).emit(depth + 1);
            self.open += leaving;
            out.push(Statement::Loop { entries, blocks: blocks.clone(), body });
        } else {
            let block = blocks[0];
            out.push(Statement::Block(block));
            match self.graph.blocks[block].exit {
                Exit::End => self.open += 1,
                Exit::To(target) => out.push(self.goto(target)),
                Exit::Branch { when, taken, otherwise } => {
                    let otherwise = self.arm(index, otherwise, depth);
                    let taken = self.arm(index, taken, depth);
                    out.push(Statement::Branch { when, taken, otherwise });
                }
            }
        }
        pending.extend(self.parts[index].dominated.iter().copied().map(Reverse));
    }

    fn cuts_loops(&self) -> bool {
        self.loops + 1 >= MAX_LOOP_DEPTH
    }

    /// The entries of a loop, and every block that is jumped back to within it. No cycle avoids them all.
    fn cut(&self, blocks: &[usize], entries: &[usize]) -> Blocks {
        let inside: FxHashSet<usize> = blocks.iter().copied().collect();
        let backwards = |&from: &usize| self.graph.blocks[from].exit.targets().filter(move |&to| to <= from);
        let mut cut: Blocks = blocks.iter().flat_map(backwards).filter(|to| inside.contains(to)).collect();
        cut.extend_from_slice(entries);
        cut.sort_unstable();
        cut.dedup();
        cut
    }

    fn arm(&mut self, from: usize, target: usize, depth: usize) -> Vec<Statement> {
        match self.part_of.get(&target) {
            Some(&part) if self.parts[part].edges == 1 && depth < MAX_DEPTH => {
                self.parts[from].dominated.retain(|other| *other != part);
                // A loop that is cut has more entries than this one, so it must be told which was taken.
                let is_cut = self.parts[part].is_loop && self.cuts_loops();
                let mut statements = self.region(part, depth + 1);
                statements.splice(..0, is_cut.then_some(Statement::Goto(target)));
                statements
            }
            _ => vec![self.goto(target)],
        }
    }

    fn goto(&mut self, target: usize) -> Statement {
        self.open += 1;
        Statement::Goto(target)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};

    use super::*;
    use crate::flow::graph::Block;

    /// Runs statements, taking branches as `choices` say until those run out.
    struct Walk<'a> {
        flags: Vec<bool>,
        choices: std::slice::Iter<'a, bool>,
        visited: Vec<usize>,
    }

    const LONGEST_WALK: usize = 600;

    impl Walk<'_> {
        fn run(&mut self, statements: &[Statement]) -> Option<()> {
            for statement in statements {
                match statement {
                    Statement::Block(_) if self.visited.len() == LONGEST_WALK => return None,
                    Statement::Block(block) => {
                        self.flags[*block] = false;
                        self.visited.push(*block);
                    }
                    Statement::Goto(block) => self.flags[*block] = true,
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
            walk.run(&structure(&graph));
            prop_assert_eq!(walk.visited, expected);
            Ok(())
        });
        outcome.unwrap();
    }
}
