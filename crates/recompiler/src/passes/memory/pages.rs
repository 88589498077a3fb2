//! From an address in any space to one that the host can use. Guest addresses go by the page table.
//!
//! The table has two levels of 2^18 device addresses each, and pages of 4 KiB. Zero is unmapped, and
//! bit 0 is set for a page that may not be written.

use std::cell::Cell;

use super::Memory;
use crate::Supplied;
use crate::ir::{Host, Input, Node, Op, Space, Type};

const PAGE_BITS: u32 = 12;
const LEVEL_BITS: u32 = 18;

/// The bytes that one access may touch. In guest memory they lie on at most two pages.
pub(super) struct Window<'b> {
    space: Space,
    start: Node<'b>,
    /// The device addresses of the first and the last page.
    pages: [Node<'b>; 2],
    /// Whether a wanted byte is unmapped, and the address of one that is.
    fault: Cell<(Node<'b>, Node<'b>)>,
}

impl<'b> Memory<'b> {
    /// Prepares for aligned accesses that begin from `start` to `reach` bytes after it.
    pub(super) fn window(&self, space: Space, start: Node<'b>, reach: u32, writes: bool) -> Window<'b> {
        let mut pages = [self.b.none(); 2];
        if space == Space::Guest {
            pages = [start, start + reach].map(|address| self.page(address, writes));
            let (read, written) = self.paged.get();
            self.paged.set((read | !writes, written | writes));
        }
        Window { space, start, pages, fault: Cell::new((self.b.truth(false), start)) }
    }

    fn page(&self, address: Node<'b>, writes: bool) -> Node<'b> {
        let entry = |table: Node<'b>, shift: u32| {
            table + ((address >> shift).low().field(0, LEVEL_BITS) << 3).pair(0)
        };
        let read = |entry: Node<'b>| entry.apply(Op::Host(Host::PageEntry), Type::U64);
        let upper = entry(self.b.supplied(Supplied::PageTable), PAGE_BITS + LEVEL_BITS);
        let leaf = read(upper);
        // With no leaf, the upper entry is read again: it holds the zero that is wanted.
        let page = read(leaf.is_nonzero().select(entry(leaf, PAGE_BITS), upper));
        match writes {
            true => (page.low() & 1).equals(0).select(page, self.b.word(0).pair(0)),
            false => (page.low() & !1).pair(page.high()),
        }
    }

    /// Where an address within the window is on the host, and whether it is both wanted and there.
    pub(super) fn resolve(
        &self,
        window: &Window<'b>,
        address: Node<'b>,
        wanted: Node<'b>,
    ) -> ((Space, Node<'b>), Node<'b>) {
        match window.space {
            Space::Guest => {
                let on_first = (address.low() ^ window.start.low()).less(1 << PAGE_BITS);
                let page = on_first.select(window.pages[0], window.pages[1]);
                let (faulted, first) = window.fault.get();
                window.fault.set((faulted | wanted & page.equals(0), faulted.select(first, address)));
                (
                    (Space::Device, page + address.low().field(0, PAGE_BITS).pair(0)),
                    wanted & page.is_nonzero(),
                )
            }
            Space::Direct(index) => {
                let word = |at| self.b.leaf(Op::Parameter(self.buffers[index as usize] + at), Type::U32);
                ((Space::Device, word(0).pair(word(1)) + address.pair(0)), wanted)
            }
            Space::Shared => (
                self.spilled()
                    .map_or((Space::Shared, address), |base| (Space::Device, base + address.pair(0))),
                wanted,
            ),
            space => ((space, address), wanted),
        }
    }

    /// The device address of this workgroup's shared memory, if it is spilled. The workgroups of a
    /// batch have consecutive numbers.
    fn spilled(&self) -> Option<Node<'b>> {
        let (b, batches) = (self.b, self.spill?);
        let [x, y, z] = [0, 1, 2].map(|axis| b.input(Input::GroupId(axis), Type::U32));
        let [width, height] = [0, 1].map(|axis| b.supplied(Supplied::GroupCount(axis)));
        let place = ((z * height + y) * width + x) & (batches.groups - 1);
        Some(b.supplied(Supplied::Spill) + (place * batches.spill_bytes).pair(0))
    }

    /// Reports a fault, if there was one.
    pub(super) fn close(&self, window: Window<'b>) {
        let (b, (faulted, address)) = (self.b, window.fault.get());
        if !self.reports_faults || window.space != Space::Guest {
            return;
        }
        b.when(faulted, || {
            let marked = b.vector(&[address.low(), address.high() & 0xffff | 1 << 31]);
            b.supplied(Supplied::Fault).apply_with(Op::Host(Host::NoteFault), Type::Void, marked);
        });
    }
}
