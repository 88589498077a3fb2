//! Loads for helper pixels, on a host whose helper invocations read only zeros from device memory.

use super::cross_lane::Lanes;
use super::lower::Lowering;
use super::{Link, Live};
use crate::ir::{Node, Op, Space, Type, Value};

/// The loads whose results helpers must be given.
#[derive(Default)]
pub(super) struct Borrowed {
    /// Those that all lanes make alike, and the others that a quad's exchanges depend on. Both are in order.
    uniform: Vec<Value>,
    varying: Vec<Value>,
}

fn is_device_load(op: Op) -> bool {
    matches!(op, Op::Load(access) if !matches!(access.space, Space::Shared | Space::Private(_)))
}

/// Whether a helper may lack a value that would end one of its loops.
pub(super) fn may_spin(lowering: &Lowering<'_>) -> bool {
    let Lowering { function, live, pixels, options, .. } = *lowering;
    pixels
        && options.enabled.limits.helpers_load_zero
        && live.iter().any(|value| is_device_load(function[value].op))
}

impl Borrowed {
    pub fn find(lowering: &Lowering<'_>) -> Self {
        let Lowering { function, live, waves, hoisted, .. } = *lowering;
        if !matches!(waves.link, Link::Quad { .. }) || !may_spin(lowering) {
            return Self::default();
        }
        let exchanges = live.iter().filter(|&value| match function[value].op {
            Op::Image(image) => image.kind.needs_quad(),
            op => matches!(op, Op::QuadSwizzle(_) | Op::Shuffle),
        });
        let loads = |among: &Live, uniform| {
            let is_wanted = |&value: &Value| {
                is_device_load(function[value].op) && function.info(value).uniform == uniform
            };
            among.iter().filter(is_wanted).collect()
        };
        Self {
            uniform: loads(live, true),
            varying: loads(&Live::behind(function, exchanges, hoisted), false),
        }
    }

    /// Whether `load` must be made by [`for_quad`].
    pub fn is_varying(&self, load: Value) -> bool {
        self.varying.binary_search(&load).is_ok()
    }

    /// What `load` has `loaded`, in helpers too if all lanes load the same.
    pub fn shared<'b>(&self, lanes: &Lanes<'b>, load: Value, loaded: Node<'b>) -> Node<'b> {
        match self.uniform.binary_search(&load) {
            Ok(_) => by_words(&[loaded], |words| lanes.quad_or(words[0])),
            Err(_) => loaded,
        }
    }
}

/// Has every invocation of a quad load for each of the four, and gives each what the others found for it.
pub(super) fn for_quad<'b>(
    lanes: &Lanes<'b>,
    [valid, address, ..]: [Node<'b>; 4],
    load: impl Fn([Node<'b>; 4]) -> Node<'b>,
) -> Node<'b> {
    let from = |apart: u32, word| {
        [1, 2].into_iter().filter(|bit| apart & bit != 0).fold(word, |word, bit| lanes.quad_swap(word, bit))
    };
    let loaded = [0, 1, 2, 3].map(|apart| {
        let address = match address.kind() {
            Type::U64 => from(apart, address.low()).pair(from(apart, address.high())),
            _ => from(apart, address),
        };
        load([from(apart, valid), address, lanes.b.none(), lanes.b.none()])
    });
    by_words(&loaded, |words| {
        (0..).zip(words).fold(valid.like(0), |all, (apart, &word)| all | from(apart, word))
    })
}

/// Combines values of one type, dword by dword.
fn by_words<'b>(values: &[Node<'b>], combine: impl Fn(&[Node<'b>]) -> Node<'b>) -> Node<'b> {
    let count = if let Type::Words(count) = values[0].kind() { count.into() } else { 1 };
    let word = |at| combine(&values.iter().map(|value| value.component(at)).collect::<Vec<_>>());
    values[0].builder.vector(&(0..count).map(word).collect::<Vec<_>>())
}
