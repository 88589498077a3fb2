//! Atomics and image instructions: their conditions become branches, and the operations that the
//! host lacks become loops of compare-and-swap.

use super::Memory;
use crate::ir::{Access, Alu, Atomic, Image, ImageOp, Node, Op, Space, Type};

/// What an operation that the host lacks makes of the old value `m`.
fn emulated<'b>(operation: Atomic, m: Node<'b>, a: Node<'b>, b: Node<'b>) -> Option<Node<'b>> {
    Some(match operation {
        Atomic::ReverseSub => a - m,
        Atomic::ClampedSub => m - m.min(a),
        Atomic::MaskOr => m & !a | b,
        Atomic::Increment => m.less(a).select(m + 1, 0),
        Atomic::Decrement => (m.equals(0) | m.greater(a)).select(a, m - 1),
        Atomic::Wrap => m.less(a).select(m + b, m - a),
        Atomic::FloatAdd => (m.float() + a.float()).bits(),
        Atomic::FloatMin => m.float().binary(Alu::FloatMin, a.float()).bits(),
        Atomic::FloatMax => m.float().binary(Alu::FloatMax, a.float()).bits(),
        Atomic::FloatCompareSwap => m.float().equals(b.float()).select(a, m),
        Atomic::FloatCompareStore => m.float().equals(a.float()).select(b, m),
        _ => return None,
    })
}

/// The same for one that the host has.
fn native<'b>(operation: Atomic, m: Node<'b>, a: Node<'b>, b: Node<'b>) -> Node<'b> {
    match operation {
        Atomic::CompareSwap => m.equals(b).select(a, m),
        Atomic::Add => m + a,
        Atomic::Sub => m - a,
        Atomic::SignedMin => m.binary(Alu::SignedMin, a),
        Atomic::SignedMax => m.binary(Alu::SignedMax, a),
        Atomic::UnsignedMin => m.min(a),
        Atomic::UnsignedMax => m.max(a),
        Atomic::And => m & a,
        Atomic::Or => m | a,
        Atomic::Xor => m ^ a,
        _ => a,
    }
}

/// Performs `operation` by means of the host's atomics, and yields the old value.
fn perform<'b>(
    operation: Atomic,
    a: Node<'b>,
    b: Node<'b>,
    host: impl Fn(Atomic, Node<'b>, Node<'b>) -> Node<'b>,
) -> Node<'b> {
    if operation == Atomic::CompareStore {
        return host(Atomic::CompareSwap, b, a);
    }
    if emulated(operation, a, a, b).is_none() {
        return host(operation, a, b);
    }
    let builder = a.builder;
    builder.begin_loop();
    let expected = builder.loop_phi(a.like(0), false);
    let found = host(Atomic::CompareSwap, emulated(operation, expected, a, b).unwrap_or(expected), expected);
    builder.carry(expected, found);
    builder.end_loop(!found.equals(expected));
    found
}

impl<'b> Memory<'b> {
    pub fn atomic(
        &self,
        space: Space,
        operation: Atomic,
        [wanted, address, a, b]: [Node<'b>; 4],
    ) -> Node<'b> {
        let builder = self.b;
        let window = self.window(space, address, 0, true);
        let ((space, address), present) = self.resolve(&window, address, wanted);
        // It is the whole address that is aligned, and a direct buffer may start at any dword.
        let address = address & builder.constant(address.kind(), !u64::from(a.kind().bits() / 8 - 1));
        let host = |operation, a: Node<'b>, b: Node<'b>| {
            if let Space::Private(_) = space {
                return self.update(space, address, a.kind(), |old| native(operation, old, a, b));
            }
            builder.add(
                Op::Atomic(space, operation),
                a.kind(),
                &[builder.truth(true).value, address.value, a.value, b.value],
            )
        };
        let old = builder.branch(present, || perform(operation, a, b, host), || a.like(0));
        self.close(window);
        old
    }

    /// Changes a value that no other invocation can reach, and yields the old one.
    fn update(
        &self,
        space: Space,
        address: Node<'b>,
        kind: Type,
        change: impl Fn(Node<'b>) -> Node<'b>,
    ) -> Node<'b> {
        let (b, bytes) = (self.b, kind.bits() / 8);
        let access = Access { space, bytes: bytes as u8, alignment: 4, coherent: false };
        let words = self.load(access, [b.word(bytes), address, b.none(), b.none()]);
        let old = if kind == Type::U64 { words.component(0).pair(words.component(1)) } else { words };
        let new = change(old);
        let words = if kind == Type::U64 { b.vector(&[new.low(), new.high()]) } else { new };
        self.store(access, [b.word(bytes), address, words, b.none()]);
        old
    }

    pub fn image(
        &self,
        image: Image,
        kind: Type,
        [wanted, coordinates, levels, others]: [Node<'b>; 4],
    ) -> Node<'b> {
        let b = self.b;
        let build = |image, others: Node<'b>| {
            b.add(
                Op::Image(image),
                kind,
                &[b.truth(true).value, coordinates.value, levels.value, others.value],
            )
        };
        let nothing = || if kind == Type::Void { b.none() } else { b.zero(kind) };
        match image.kind {
            ImageOp::Atomic(operation) => {
                let host = |operation, data: Node<'b>, reference: Node<'b>| {
                    let parts = [reference, b.none(), others.argument(2), data].map(|part| part.value);
                    build(
                        Image { kind: ImageOp::Atomic(operation), ..image },
                        b.add(Op::Bundle, Type::Void, &parts),
                    )
                };
                b.branch(wanted, || perform(operation, others.argument(3), others.argument(0), host), nothing)
            }
            ImageOp::Write => b.branch(wanted, || build(image, others), nothing),
            // Reading does no harm, and a quad's derivatives need all of it to take part.
            _ if wanted.constant() == Some(0) => nothing(),
            _ => build(image, others),
        }
    }
}
