//! Nested branches and loops, kept as one list.

use std::ops::Range;

use puck_isa::When;

#[derive(Clone, Copy)]
pub enum Statement<'s> {
    /// Clears the block's flag and runs its instructions.
    Block(usize),
    /// Sets a block's flag.
    Goto(usize),
    Branch {
        when: When,
        taken: Statements<'s>,
        otherwise: Statements<'s>,
    },
    /// Runs the body if the flag of one of the entries is set.
    Guard {
        entries: &'s [usize],
        body: Statements<'s>,
    },
    /// Runs the body, which holds `blocks`, and again while the flag of one of the entries is set.
    Loop {
        entries: &'s [usize],
        blocks: &'s [usize],
        body: Statements<'s>,
    },
}

/// A part of [`Structure::blocks`].
#[derive(Clone, Copy, Default)]
pub(super) struct Span(pub u32, pub u32);

impl Span {
    pub fn range(self) -> Range<usize> {
        self.0 as usize..self.1 as usize
    }
}

/// A [`Statement`] in the list. Its bodies follow it, and are given by their lengths.
#[derive(Clone, Copy)]
pub(super) enum Item {
    Block(u32),
    Goto(u32),
    Branch { when: When, otherwise: u32, taken: u32 },
    Guard { entries: Span, body: u32 },
    Loop { entries: Span, blocks: Span, body: u32 },
}

/// A whole shader.
pub struct Structure {
    pub(super) items: Vec<Item>,
    /// The sets of blocks that the items name.
    pub(super) blocks: Vec<usize>,
}

impl Structure {
    pub fn statements(&self) -> Statements<'_> {
        Statements { items: &self.items, blocks: &self.blocks }
    }

    /// Appends a set of blocks.
    pub(super) fn span(&mut self, blocks: impl IntoIterator<Item = usize>) -> Span {
        let start = self.blocks.len();
        self.blocks.extend(blocks);
        Span(start as u32, self.blocks.len() as u32)
    }
}

/// Statements that follow each other.
#[derive(Clone, Copy, Default)]
pub struct Statements<'s> {
    items: &'s [Item],
    blocks: &'s [usize],
}

impl<'s> Statements<'s> {
    pub fn is_empty(self) -> bool {
        self.items.is_empty()
    }

    /// Their blocks at any depth, in an order in which only a loop's edges lead backwards, and its exits come
    /// after it.
    pub fn blocks(self) -> impl Iterator<Item = usize> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Block(block) = *item { Some(block as usize) } else { None })
    }

    fn body(&mut self, length: u32) -> Self {
        let (items, rest) = self.items.split_at(length as usize);
        self.items = rest;
        Self { items, ..*self }
    }

    /// Takes the first one off.
    #[inline]
    pub fn pop(&mut self) -> Option<Statement<'s>> {
        let (first, sets) = (self.items.split_off_first()?, self.blocks);
        Some(match *first {
            Item::Block(block) => Statement::Block(block as usize),
            Item::Goto(block) => Statement::Goto(block as usize),
            Item::Branch { when, otherwise, taken } => {
                Statement::Branch { when, otherwise: self.body(otherwise), taken: self.body(taken) }
            }
            Item::Guard { entries, body } => {
                Statement::Guard { entries: &sets[entries.range()], body: self.body(body) }
            }
            Item::Loop { entries, blocks, body } => Statement::Loop {
                entries: &sets[entries.range()],
                blocks: &sets[blocks.range()],
                body: self.body(body),
            },
        })
    }
}
