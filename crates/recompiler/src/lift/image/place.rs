//! Finds a descriptor in its table by the address that it was loaded from, which saves loading it.
//!
//! That is exact for scalar loads without `glc`: the guest may serve them from a cache that was filled when
//! the shader started.

use crate::Supplied;
use crate::ir::{Access, Alu, Node, Op, Space, Type};
use crate::lift::Lifter;
use crate::plan::{Source, Walk};

/// How many masks are looked through.
const MAX_MASKS: usize = 8;

/// What `word` is a planned change of.
fn unmasked(word: Node<'_>) -> Option<Node<'_>> {
    let [a, b] =
        matches!(word.op(), Op::Alu(Alu::And | Alu::Or)).then(|| [0, 1].map(|at| word.argument(at)))?;
    if a.is_planned() { Some(b) } else { b.is_planned().then_some(a) }
}

impl<'b> Lifter<'b, '_> {
    /// The `U64` address of a descriptor that is from one scalar load, and the walk that covers it.
    pub(super) fn place_of(
        &self,
        words: &[Node<'b>],
        sources: &[Source<Node<'b>>],
    ) -> Option<(Node<'b>, Walk<Node<'b>>)> {
        let [Source { walks, .. }] = sources else { return None };
        let &[walk] = &walks[..] else { return None };
        let mut starts = (0..).zip(words).filter(|(_, word)| !word.is_planned()).map(|(at, &word)| {
            let loaded = std::iter::successors(Some(word), |&word| unmasked(word)).take(MAX_MASKS).last()?;
            let &(address, dword) = self.scalar_loads.get(&loaded.value)?;
            Some((address, dword.checked_sub(at)?))
        });
        let (address, skipped) = starts.next()??;
        starts.all(|start| start == Some((address, skipped))).then(|| (address + 4 * skipped, walk))
    }

    /// The device address of the row of `table` for a place.
    pub(super) fn row_at(&self, table: u16, (address, walk): (Node<'b>, Walk<Node<'b>>)) -> Node<'b> {
        let (b, dwords) = (self.b, self.b.constant(Type::U64, !3));
        let (index, count) = (b.supplied(Supplied::Table(table)), b.supplied(Supplied::TableMask(table)));
        let offset = (address & dwords) - (walk.start & dwords);
        let place = offset.low() / walk.stride;
        let is_place = offset.high().equals(0) & (place * walk.stride).equals(offset.low());
        let entry = index + (is_place.select(place.min(count), count) << 2).pair(0);
        let load = Op::Load(Access { space: Space::Device, bytes: 4, alignment: 4, coherent: false });
        index + b.word(4).apply_with(load, Type::U32, entry).pair(0)
    }
}
