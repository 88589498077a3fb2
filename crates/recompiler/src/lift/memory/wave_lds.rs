//! The LDS of a pixel wave, which no other wave sees.
//!
//! A fragment shader has no shared memory. So each invocation of the quad keeps a copy of its own, and makes
//! the writes of all four in it.

use super::Piece;
use crate::ir::{Node, Op, Space, Type};

impl<'b> Piece<'b> {
    /// Calls `write` once; or, for the LDS of a pixel wave, once for each lane of the quad. It is given the
    /// piece of that lane, and a way to read that lane's data. Yields what this lane's own call does.
    pub(super) fn for_each_copy(
        self,
        write: impl Fn(Self, &dyn Fn(Node<'b>) -> Node<'b>) -> Node<'b>,
    ) -> Node<'b> {
        if self.access.space != Space::WAVE_LDS {
            return write(self, &|own| own);
        }
        let b = self.valid.builder;
        // This shows the passes that idle quads stay idle.
        let is_busy = self.valid.is_nonzero().apply(Op::QuadAny, Type::Bool);
        let results = [0, 1, 2, 3].map(|lane| {
            let dword = |own: Node<'b>| own.apply(Op::QuadSwizzle([lane; 4]), Type::U32);
            let read = |own: Node<'b>| match own.kind() {
                Type::Void => own,
                Type::U64 => dword(own.low()).pair(dword(own.high())),
                _ => dword(own),
            };
            let lanes = is_busy & dword(self.valid).is_nonzero();
            let piece = Self::whole(self.access.space, dword(self.address), self.access.bytes, lanes);
            write(Self { first: self.first, ..piece }, &read)
        });
        if results[0].kind() == Type::Void {
            return results[0];
        }
        crate::lift::pick(b.leaf(Op::LaneIndex, Type::U32) & 3, &results)
    }
}
