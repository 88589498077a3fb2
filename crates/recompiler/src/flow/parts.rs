//! Divides a *level*, which is the whole shader or the body of one loop, into parts without cycles between them.

use super::components::Components;
use super::statements::{Span, Structure};
use super::{Exit, Graph};

/// Ends a list.
const END: u32 = u32::MAX;

/// A block, or a whole loop, within one level.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub blocks: Span,
    /// The blocks that are entered from outside it, in order.
    pub entries: Span,
    pub is_loop: bool,
    /// How many edges lead to it, and the last of them.
    pub edges: u32,
    last_edge: u32,
    dominator: u32,
    /// The last part for which this one is known to lie below its dominator.
    passed: u32,
    /// One that it immediately dominates, and the next one with the same dominator.
    dominated: u32,
    sibling: u32,
}

impl Part {
    fn new(blocks: Span) -> Self {
        let [last_edge, dominator, passed, dominated, sibling] = [END; 5];
        Self {
            blocks,
            entries: blocks,
            is_loop: false,
            edges: 0,
            last_edge,
            dominator,
            passed,
            dominated,
            sibling,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// The number of the last level that the block was in, plus one if an edge to it starts that level's next turn.
    level: u32,
    part: u32,
    is_entry: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Level {
    /// Even, and no other level's.
    number: u32,
    /// Its parts are those from `first` on. Edges lead to earlier ones, and the last stands for the level's start.
    pub first: usize,
    pub start: usize,
    /// How many edges start the next turn.
    pub back_edges: u32,
}

/// The parts of the levels that are open, innermost last.
pub(super) struct Parts<'g> {
    graph: &'g Graph,
    pub all: Vec<Part>,
    /// By block.
    places: Vec<Place>,
    levels: u32,
    components: Components,
    /// The source of each edge of the newest level, and the edge before it with the same target.
    edges: Vec<(u32, u32)>,
}

fn targets(exit: Exit) -> [Option<u32>; 2] {
    let mut targets = exit.targets().map(|target| target as u32);
    [targets.next(), targets.next()]
}

impl<'g> Parts<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let count = graph.blocks.len();
        let (all, edges) = (Vec::with_capacity(2 * count), Vec::with_capacity(2 * count));
        Self {
            graph,
            all,
            places: vec![Place::default(); count],
            levels: 0,
            components: Components::new(count),
            edges,
        }
    }

    /// The part of `level` that an edge to `block` leads to, unless it leaves the level or starts its next turn.
    pub fn part_of(&self, level: Level, block: usize) -> Option<usize> {
        let place = self.places[block];
        (place.level == level.number).then_some(place.part as usize)
    }

    /// The parts that `part` immediately dominates.
    pub fn dominated(&self, part: usize) -> impl Iterator<Item = usize> {
        let listed = |part| (part != END).then_some(part as usize);
        std::iter::successors(listed(self.all[part].dominated), move |&part| listed(self.all[part].sibling))
    }

    /// Opens a level. If it `repeats`, an edge to one of its entries starts the next turn.
    pub fn divide(&mut self, sets: &mut Structure, blocks: Span, entries: Span, repeats: bool) -> Level {
        self.levels += 2;
        let (number, first) = (self.levels, self.all.len());
        for &block in &sets.blocks[blocks.range()] {
            self.places[block] = Place { level: number, ..Place::default() };
            self.components.forget(block);
        }
        sets.blocks[entries.range()].iter().for_each(|&entry| self.places[entry].level += u32::from(repeats));
        let Self { graph, all, places, components, .. } = self;
        let inside = |target: Option<u32>| target.filter(|&target| places[target as usize].level == number);
        let successors = |block: usize| {
            let [first, second] = targets(graph.blocks[block].exit);
            [inside(first), inside(second)]
        };
        for at in entries.range() {
            components.search(sets.blocks[at], successors, |members| {
                all.push(Part::new(sets.span(members.iter().copied())))
            });
        }
        let mut level = Level { number, first, start: all.len(), back_edges: 0 };
        all.push(Part::new(Span::default()));
        self.connect(sets, &mut level, entries);
        for part in (first..level.start).rev() {
            self.find_dominator(part);
            self.find_entries(sets, part);
        }
        level
    }

    fn connect(&mut self, sets: &Structure, level: &mut Level, entries: Span) {
        self.edges.clear();
        for part in level.first..level.start {
            sets.blocks[self.all[part].blocks.range()]
                .iter()
                .for_each(|&block| self.places[block].part = part as u32);
        }
        sets.blocks[entries.range()].iter().for_each(|&entry| self.add_edge(level.start, entry));
        for part in level.first..level.start {
            for &block in &sets.blocks[self.all[part].blocks.range()] {
                for target in self.graph.blocks[block].exit.targets() {
                    match self.places[target].level.wrapping_sub(level.number) {
                        0 => self.add_edge(part, target),
                        1 => level.back_edges += 1,
                        _ => {}
                    }
                }
            }
        }
    }

    #[inline]
    fn add_edge(&mut self, from: usize, block: usize) {
        let place = &mut self.places[block];
        let part = &mut self.all[place.part as usize];
        if place.part as usize == from {
            part.is_loop = true;
        } else {
            (part.edges, place.is_entry) = (part.edges + 1, true);
            let earlier = std::mem::replace(&mut part.last_edge, self.edges.len() as u32);
            self.edges.push((from as u32, earlier));
        }
    }

    /// The parts that have edges to `part` must have theirs.
    fn find_dominator(&mut self, part: usize) {
        let (mut common, mut edge) = self.edges[self.all[part].last_edge as usize];
        while let Some(&(mut from, earlier)) = self.edges.get(edge as usize) {
            while from != common && self.all[from as usize].passed != part as u32 {
                let later = if from < common { &mut from } else { &mut common };
                let passed = &mut self.all[*later as usize];
                (passed.passed, *later) = (part as u32, passed.dominator);
            }
            edge = earlier;
        }
        let sibling = std::mem::replace(&mut self.all[common as usize].dominated, part as u32);
        (self.all[part].dominator, self.all[part].sibling) = (common, sibling);
    }

    fn find_entries(&mut self, sets: &mut Structure, part: usize) {
        let (members, start) = (self.all[part].blocks.range(), sets.blocks.len());
        if members.len() > 1 {
            for at in members {
                sets.blocks.extend(Some(sets.blocks[at]).filter(|&block| self.places[block].is_entry));
            }
            sets.blocks[start..].sort_unstable();
            self.all[part].entries = Span(start as u32, sets.blocks.len() as u32);
        }
    }
}
