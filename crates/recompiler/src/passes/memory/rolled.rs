//! Loads and stores in the least code: a loop that moves one dword or one byte a turn.

use super::{Memory, Request};
use crate::ir::{Access, Known, Node, Space, pick};

impl Request<'_> {
    /// Whether a loop is smaller than `count` host accesses.
    fn is_worth_a_loop(&self, count: u32) -> bool {
        count > if self.access.space == Space::Guest { 1 } else { 2 }
    }
}

impl<'b> Memory<'b> {
    pub fn load_rolled(&self, access: Access, valid: Node<'b>, address: Node<'b>) -> Node<'b> {
        let (b, request) = (self.b, self.request(access, valid, address));
        let (start, count) = request.dwords_touched();
        if !request.is_worth_a_loop(count) {
            return self.load_dwords(request);
        }
        b.begin_rolled_loop(count);
        let offset = b.loop_phi(b.word(0), true).knowing(Known::aligned(2));
        let address = advanced(start, offset);
        let window = self.window(access.space, address, 0, false);
        // A turn other than the first is taken only for valid bytes.
        let word = self.read(&window, request.with(4, 4), address, request.moves(0));
        self.close(window);
        let words: Vec<_> = (0..count).map(|at| b.kept(offset.equals(4 * at), word)).collect();
        b.carry(offset, offset + 4);
        b.end_loop(request.end().greater(offset + 4));
        request.extract(&words)
    }

    pub fn store_rolled(&self, access: Access, valid: Node<'b>, address: Node<'b>, dwords: &[Node<'b>]) {
        let (b, request) = (self.b, self.request(access, valid, address));
        let in_dwords = request.is_in_dwords();
        let count = if in_dwords.truth() == Some(true) { request.dwords() } else { request.bytes() };
        if access.bytes < 4 || !request.is_worth_a_loop(count) {
            self.store(access, [valid, address, b.vector(dwords), b.none()]);
            return;
        }
        b.begin_rolled_loop(count);
        let offset = b.loop_phi(b.word(0), false);
        let (address, data) = (advanced(address, offset), pick(offset >> 2, dwords));
        let window = self.window(access.space, address, 0, true);
        let place = self.resolve(&window, address, request.moves(0));
        let write = |size, data| {
            self.write(place, request.with(size, size), data);
            b.none()
        };
        b.branch(in_dwords, || write(4, data), || write(1, data >> (offset << 3)));
        self.close(window);
        let next = offset + in_dwords.select(b.word(4), 1);
        b.carry(offset, next);
        b.end_loop(next.less(valid));
    }
}

/// An address of either width, `offset` bytes on.
fn advanced<'b>(address: Node<'b>, offset: Node<'b>) -> Node<'b> {
    address + if address.kind() == offset.kind() { offset } else { offset.pair(0) }
}
