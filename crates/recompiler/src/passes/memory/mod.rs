//! Turns accesses of any size, alignment and extent into ones that the host has.
//!
//! What comes out is unconditional and aligned, and is to device memory or to one dword of shared or
//! private memory.

mod atomic;
mod pages;
mod rolled;

use std::cell::Cell;

use pages::Window;

use super::lower::Lowering;
use crate::ir::{Access, Alu, Atomic, Builder, Node, Op, Space, Type};
use crate::{Batches, Supplied};

pub(super) struct Memory<'b> {
    b: &'b Builder,
    /// The parameter word at which each direct buffer's device address is.
    buffers: Vec<u32>,
    reports_faults: bool,
    /// Whether even an access that is not made needs an address that can be read.
    idle_branches_load: bool,
    spill: Option<Batches>,
    /// The offset of a dword of shared memory that holds zero, for the reads that are not wanted.
    spare: Option<u32>,
    /// Whether something was read, and whether something was written, through the page table.
    paged: Cell<(bool, bool)>,
}

/// An access with its operands.
#[derive(Clone, Copy)]
struct Request<'b> {
    access: Access,
    valid: Node<'b>,
    address: Node<'b>,
    /// What the address is a multiple of, up to 16.
    alignment: u32,
}

impl<'b> Request<'b> {
    fn new(access: Access, valid: Node<'b>, address: Node<'b>) -> Self {
        let (known, given) = (1 << address.known().trailing_zeros().min(4), u32::from(access.alignment));
        let alignment =
            if matches!(access.space, Space::Direct(_)) { given.min(known) } else { given.max(known) };
        Self { access, valid, address, alignment }
    }

    fn bytes(&self) -> u32 {
        self.access.bytes.into()
    }

    fn dwords(&self) -> u32 {
        self.bytes().div_ceil(4)
    }

    fn low_address(&self) -> Node<'b> {
        if self.address.kind() == Type::U64 { self.address.low() } else { self.address }
    }

    /// The address's place within a unit of `size` bytes.
    fn misalignment(&self, size: u32) -> Node<'b> {
        if self.alignment >= size { self.valid.like(0) } else { self.low_address() & (size - 1) }
    }

    /// The first of the aligned dwords that the access can touch, and how many there are.
    fn dwords_touched(&self) -> (Node<'b>, u32) {
        let Self { address, alignment, .. } = *self;
        let start =
            if alignment >= 4 { address } else { address & address.builder.constant(address.kind(), !3) };
        (start, self.dwords() + u32::from(alignment < self.bytes().min(4)))
    }

    /// How far from the first of those the valid bytes end.
    fn end(&self) -> Node<'b> {
        self.valid + self.misalignment(4)
    }

    /// The valid bytes of the dwords that are touched, in their places.
    fn extract(&self, words: &[Node<'b>]) -> Node<'b> {
        let Self { valid, alignment, .. } = *self;
        let exact = alignment >= 4 && valid.known().trailing_zeros() >= 2;
        let dword = |at: u32| {
            let next = words.get(at as usize + 1).copied().unwrap_or(valid.like(0));
            let bits = words[at as usize].funnel(next, self.misalignment(4) << 3);
            let left = valid - valid.min(4 * at);
            if exact { bits } else { bits & left.less(4).select((left.like(1) << (left << 3)) - 1, u32::MAX) }
        };
        valid.builder.vector(&(0..self.dwords()).map(dword).collect::<Vec<_>>())
    }

    /// Whether what this lane moves is whole aligned dwords.
    fn is_in_dwords(&self) -> Node<'b> {
        self.valid.builder.truth(self.bytes() >= 4) & (self.misalignment(4) | self.valid & 3).equals(0)
    }

    /// The condition on which this lane moves everything, if it otherwise moves nothing.
    fn all_or_nothing(&self) -> Option<Node<'b>> {
        let arms = || [1, 2].map(|at| self.valid.argument(at).constant());
        match self.valid.op() {
            Op::Constant(bytes) if bytes == self.bytes().into() => Some(self.valid.builder.truth(true)),
            Op::Alu(Alu::Select) if arms() == [Some(self.bytes().into()), Some(0)] => {
                Some(self.valid.argument(0))
            }
            _ => None,
        }
    }

    /// Whether this lane moves the byte at `offset`.
    fn moves(&self, offset: u32) -> Node<'b> {
        self.all_or_nothing().unwrap_or_else(|| self.valid.greater(offset))
    }

    /// Whether one host access moves all that this lane is to move.
    fn is_single(&self) -> Node<'b> {
        let b = self.valid.builder;
        let whole = self
            .all_or_nothing()
            .map_or_else(|| self.valid.equals(self.bytes()) | self.valid.equals(0), |_| b.truth(true));
        let natural = self.bytes().next_power_of_two();
        match self.access.space {
            // Natural alignment keeps an access within its page.
            Space::Guest => whole & self.misalignment(natural).equals(0),
            Space::Shared | Space::Private(_) if natural > 4 => b.truth(false),
            _ => b.truth(whole.truth() == Some(true) && self.alignment >= natural.min(4)),
        }
    }

    fn with(self, bytes: u32, alignment: u32) -> Access {
        Access { bytes: bytes as u8, alignment: alignment as u8, ..self.access }
    }

    /// The access that moves everything at once, where [`Self::is_single`] holds.
    fn single(self) -> Access {
        let natural = self.bytes().next_power_of_two();
        self.with(
            self.bytes(),
            if self.access.space == Space::Guest { natural } else { self.alignment.min(natural) },
        )
    }
}

fn data_type(bytes: u8) -> Type {
    if bytes <= 4 { Type::U32 } else { Type::Words(bytes / 4) }
}

impl<'b> Memory<'b> {
    pub fn new(b: &'b Builder, buffers: Vec<u32>, lowering: &Lowering<'_>) -> Self {
        let Lowering { reports_faults, shared, options, .. } = *lowering;
        let (spill, spare) = (shared.spill(), shared.spare);
        let idle_branches_load = options.enabled.limits.idle_branches_load;
        let memory =
            Self { b, buffers, reports_faults, idle_branches_load, spill, spare, paged: Cell::default() };
        if let Some(spare) = spare {
            // Every invocation writes it, so none has to wait for another.
            let access = Access { space: Space::Shared, bytes: 4, alignment: 4, coherent: false };
            b.add(Op::Store(access), Type::Void, &[4, spare, 0].map(|word| b.word(word).value));
        }
        memory
    }

    fn request(&self, mut access: Access, valid: Node<'b>, address: Node<'b>) -> Request<'b> {
        access.coherent |= access.space == Space::Shared && self.spill.is_some();
        Request::new(access, valid, address)
    }

    pub fn used_page_table(&self) -> (bool, bool) {
        self.paged.get()
    }

    pub fn load(&self, access: Access, [valid, address, ..]: [Node<'b>; 4]) -> Node<'b> {
        if valid.constant() == Some(0) {
            return self.b.zero(data_type(access.bytes));
        }
        let request = self.request(access, valid, address);
        if access.bytes < 4 {
            return self.load_dwords(request);
        }
        let single = || {
            let window = self.window(access.space, address, 0, false);
            let loaded = self.read(&window, request.single(), address, request.moves(0));
            self.close(window);
            loaded
        };
        self.b.branch(request.is_single(), single, || self.load_dwords(request))
    }

    /// Reads the aligned dwords that hold the valid bytes, and shifts those into place.
    fn load_dwords(&self, request: Request<'b>) -> Node<'b> {
        let (start, count) = request.dwords_touched();
        let window = self.window(request.access.space, start, 4 * (count - 1), false);
        let read = |at: u32| {
            let wanted = if at == 0 { request.moves(0) } else { request.end().greater(4 * at) };
            self.read(&window, request.with(4, 4), start + 4 * at, wanted)
        };
        let words: Vec<_> = (0..count).map(read).collect();
        self.close(window);
        request.extract(&words)
    }

    /// One aligned read that yields zero unless it is `wanted`.
    fn read(&self, window: &Window<'b>, access: Access, address: Node<'b>, wanted: Node<'b>) -> Node<'b> {
        let (b, kind) = (self.b, data_type(access.bytes));
        let load = |(space, address)| {
            b.word(access.bytes.into()).apply_with(Op::Load(Access { space, ..access }), kind, address)
        };
        let keep = |loaded: Node<'b>, wanted: Node<'b>| {
            let parts = (0..usize::from(access.bytes / 4)).map(|at| wanted.select(loaded.component(at), 0));
            b.vector(&parts.collect::<smallvec::SmallVec<[_; 4]>>())
        };
        if access.space == Space::Guest && self.idle_branches_load {
            // In a branch, the host would use its condition to fold this choice away.
            let ((space, place), present) = self.resolve(window, address, wanted);
            return keep(load((space, present.select(place, b.supplied(Supplied::PageTable)))), present);
        }
        if matches!(access.space, Space::Guest | Space::Device) || wanted.truth() == Some(false) {
            let (place, present) = self.resolve(window, address, wanted);
            return b.branch(present, || load(place), || b.zero(kind));
        }
        if let Some(spare) = self.spare.filter(|_| access.space == Space::Shared) {
            let only_bounded = wanted.op() == Op::Alu(Alu::Less)
                && wanted.argument(0) == address
                && wanted.argument(1).constant().is_some_and(|end| end + 4 > spare.into());
            return load((
                Space::Shared,
                if only_bounded { address.min(spare) } else { wanted.select(address, spare) },
            ));
        }
        // These spaces can always be read at their start, which saves a branch.
        keep(load(self.resolve(window, wanted.select(address, 0), wanted).0), wanted)
    }

    pub fn store(&self, access: Access, [valid, address, data, _]: [Node<'b>; 4]) -> Node<'b> {
        let (b, request) = (self.b, self.request(access, valid, address));
        if valid.constant() == Some(0) {
            return b.none();
        }
        // Writes each unit of `size` bytes that is valid.
        let by_units = |size: u32, alignment: u32| {
            let window = self.window(access.space, address, request.bytes() - size, true);
            for at in (0..request.bytes()).step_by(size as usize) {
                let part = if size >= request.bytes() {
                    data
                } else {
                    data.component(at as usize / 4) >> (8 * (at % 4))
                };
                self.write(
                    self.resolve(&window, address + at, request.moves(at)),
                    request.with(size, alignment),
                    part,
                );
            }
            self.close(window);
            b.none()
        };
        let piecewise = || b.branch(request.is_in_dwords(), || by_units(4, 4), || by_units(1, 1));
        b.branch(
            request.is_single(),
            || by_units(request.bytes(), request.single().alignment.into()),
            piecewise,
        )
    }

    /// One aligned write to a place that has been resolved.
    fn write(
        &self,
        ((space, address), present): ((Space, Node<'b>), Node<'b>),
        access: Access,
        data: Node<'b>,
    ) {
        let b = self.b;
        let store = |access: Access, address: Node<'b>, data: Node<'b>| {
            b.add(
                Op::Store(access),
                Type::Void,
                &[b.word(access.bytes.into()).value, address.value, data.value],
            );
        };
        b.when(present, || {
            if space == Space::Device || access.bytes == 4 {
                return store(Access { space, ..access }, address, data);
            }
            let (dword, whole) = (address & !3, Access { bytes: 4, alignment: 4, ..access });
            let field = b.word((1 << (8 * access.bytes)) - 1) << (address << 3);
            let bits = data << (address << 3) & field;
            if space == Space::Shared {
                // Other lanes may be writing the rest of the dword.
                let change = |operation, operand: Node<'b>| {
                    b.add(
                        Op::Atomic(space, operation),
                        Type::U32,
                        &[b.truth(true).value, dword.value, operand.value],
                    );
                };
                change(Atomic::And, !field);
                if bits.constant() != Some(0) {
                    change(Atomic::Or, bits);
                }
            } else {
                store(whole, dword, b.word(4).apply_with(Op::Load(whole), Type::U32, dword) & !field | bits);
            }
        });
    }
}
