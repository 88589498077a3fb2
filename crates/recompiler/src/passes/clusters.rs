//! Makes neighbouring accesses, of all slots, in one loop.
//!
//! A host's time to compile grows faster than the number of accesses in a module: with its square on lavapipe.

use std::convert::Infallible;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Live;
use super::counted::total_turns;
use super::helpers::Borrowed;
use super::lower::Lowering;
use super::memory::Memory;
use super::rebuild::Rebuild;
use crate::ir::{Access, Function, Node, Op, Space, Type, Value};

/// With this many slots, code is kept small even where there are fast paths.
const MANY_SLOTS: u32 = 4;

/// The most accesses in one loop. Each turn chooses among the operands of all.
const MOST_ROWS: usize = 64;

/// The same with fast paths, for accesses that are quicker than choosing among many.
const MOST_QUICK_ROWS: usize = 8;

/// The fewest accesses that are worth a loop, unless they walk the page table.
const FEWEST_ROWS: usize = 4;

/// The turns of one access: its own, and one for each dword that it can touch.
const TURNS_EACH: usize = 6;

/// Accesses that follow each other, with none using the result of another.
struct Cluster {
    members: Range<usize>,
    /// How often it may run.
    times: Option<u32>,
}

pub(super) struct Clusters<'b> {
    /// The live instructions, with each cluster's members moved together.
    order: Vec<Value>,
    /// By their first members.
    found: FxHashMap<Value, Cluster>,
    /// How many more turns may be spent, on a host that limits them.
    turns_left: Option<usize>,
    fast_paths: bool,
    /// The results of the last cluster, by member and slot.
    results: FxHashMap<(Value, usize), Node<'b>>,
}

/// What the accesses of a cluster have in common.
fn class(function: &Function, value: Value) -> Option<(Op, Type)> {
    let any = |access: Access, bytes| Access { bytes, alignment: 1, ..access };
    Some(match function[value].op {
        Op::Load(Access { space: Space::Private(_), .. })
        | Op::Store(Access { space: Space::Private(_), .. }) => {
            return None;
        }
        Op::Load(access) => (Op::Load(any(access, 4)), Type::Void),
        Op::Store(access) => (Op::Store(any(access, access.bytes.min(4))), Type::Void),
        op @ Op::Atomic(..) => (op, function[value].kind),
        _ => return None,
    })
}

impl<'b> Clusters<'b> {
    /// Finds the clusters, and returns them with the order to build the function in, unless speed counts for
    /// more than size.
    pub fn find(lowering: &Lowering<'_>, borrowed: &Borrowed) -> Option<(Self, Live)> {
        let Lowering { function, live, waves, options, .. } = *lowering;
        if options.fast_paths && waves.slots < MANY_SLOTS {
            return None;
        }
        // Most of the host's turns are left to the guest.
        let turns_left = options.enabled.limits.max_loop_turns.map(|turns| turns as usize / 3);
        let mut this = Self {
            order: Vec::new(),
            found: FxHashMap::default(),
            turns_left,
            fast_paths: options.fast_paths,
            results: FxHashMap::default(),
        };
        let (mut loops, mut around) = (total_turns(function, live, |_, _| None).into_iter(), Vec::new());
        // The open cluster, and what must wait for it.
        let (mut members, mut later, mut waits) = (Vec::new(), Vec::new(), vec![false; function.len()]);
        for value in live.iter().chain([Value::NONE]) {
            let (inst, own) =
                (&function[value], class(function, value).filter(|_| !borrowed.is_varying(value)));
            let depends = inst.args.iter().any(|arg| waits[arg.index()]);
            if value.is_some() && inst.op.is_repeatable() {
                waits[value.index()] = depends;
                if depends { &mut later } else { &mut this.order }.push(value);
                continue;
            }
            let joins = |&first: &Value| {
                !depends && own == class(function, first) && waves.meets_before(value).is_none()
            };
            if let Some(&first) = members.first().filter(|first| !joins(first)) {
                let (start, times) = (this.order.len(), around.last().copied().unwrap_or(Some(1)));
                if around.is_empty() || !options.fast_paths {
                    this.found.insert(first, Cluster { members: start..start + members.len(), times });
                }
                this.order.extend(members.drain(..).chain(later.drain(..)));
                this.order[start..].iter().for_each(|done| waits[done.index()] = false);
            }
            match inst.op {
                Op::Loop => around.extend(loops.next().map(|(_, turns)| turns)),
                Op::EndLoop => _ = around.pop(),
                _ => {}
            }
            waits[value.index()] = own.is_some();
            if own.is_some() { &mut members } else { &mut this.order }
                .extend(value.is_some().then_some(value));
        }
        let values = this.order.clone();
        Some((this, Live { values }))
    }

    /// The result of an access in one slot, if its cluster is made in a loop.
    pub fn lower(
        &mut self,
        rebuild: &Rebuild<'b>,
        memory: &Memory<'b>,
        value: Value,
        slot: usize,
    ) -> Option<Node<'b>> {
        if let Some(cluster) = self.found.remove(&value) {
            self.build(rebuild, memory, &cluster);
        }
        self.results.remove(&(value, slot))
    }

    fn build(&mut self, rebuild: &Rebuild<'b>, memory: &Memory<'b>, cluster: &Cluster) -> Option<()> {
        let (b, old, members) = (rebuild.b, rebuild.old, &self.order[cluster.members.clone()]);
        let slots = |value| if old.info(value).uniform { 1 } else { rebuild.slots };
        let all = members.iter().flat_map(|&value| (0..slots(value)).map(move |slot| (value, slot)));
        let rows: Vec<_> = all
            .filter(|&(value, slot)| rebuild.get(old[value].args[0], slot).constant() != Some(0))
            .collect();
        if let Some(left) = self.turns_left {
            self.turns_left = Some(left.checked_sub(rows.len() * TURNS_EACH * cluster.times? as usize)?);
        }
        let is_paged = matches!(
            old[members[0]].op,
            Op::Load(Access { space: Space::Guest, .. })
                | Op::Store(Access { space: Space::Guest, .. })
                | Op::Atomic(Space::Guest, _)
        );
        let most = match is_paged {
            false if rows.len() < FEWEST_ROWS => 1,
            false if self.fast_paths => MOST_QUICK_ROWS,
            _ => MOST_ROWS,
        };
        for rows in rows.chunks(most) {
            let operands: Vec<_> = rows
                .iter()
                .map(|&(value, slot)| spread(old[value].op, rebuild.operands(value, slot)))
                .collect();
            let op = rows.iter().map(|&(value, _)| old[value].op).reduce(widest)?;
            let Ok(results) =
                b.in_turns(&operands, |operands| Ok::<_, Infallible>(access(memory, op, operands)));
            for (&(value, slot), parts) in rows.iter().zip(results) {
                let whole = if let Type::Words(count) = old[value].kind {
                    b.vector(&parts[..count.into()])
                } else {
                    parts[0]
                };
                self.results.insert((value, slot), whole);
            }
        }
        Some(())
    }
}

/// An access that serves for both, given how many bytes each moves.
fn widest(one: Op, other: Op) -> Op {
    let both = |one: Access, other: Access| Access {
        bytes: one.bytes.max(other.bytes),
        alignment: one.alignment.min(other.alignment),
        ..one
    };
    match (one, other) {
        (Op::Load(one), Op::Load(other)) => Op::Load(both(one, other)),
        (Op::Store(one), Op::Store(other)) => Op::Store(both(one, other)),
        _ => one,
    }
}

/// The operands of an access, with a store's data as four dwords.
fn spread(op: Op, [first, address, data, last]: [Node<'_>; 4]) -> [Node<'_>; 6] {
    let Op::Store(access) = op else { return [first, address, data, last, last, last] };
    let [x, y, z, w] =
        [0, 1, 2, 3].map(|at| if 4 * at < access.bytes { data.component(at.into()) } else { first.like(0) });
    [first, address, x, y, z, w]
}

/// Makes one access from [`spread`] operands, and returns the parts of its result.
fn access<'b>(memory: &Memory<'b>, op: Op, [first, address, data @ ..]: [Node<'b>; 6]) -> [Node<'b>; 4] {
    let none = first.builder.none();
    match op {
        Op::Load(access) => {
            let loaded = memory.load_rolled(access, first, address);
            [0, 1, 2, 3].map(|at| if 4 * at < access.bytes { loaded.component(at.into()) } else { none })
        }
        Op::Store(access) => {
            memory.store_rolled(access, first, address, &data[..usize::from(access.bytes).div_ceil(4)]);
            [none; 4]
        }
        Op::Atomic(space, operation) => {
            [memory.atomic(space, operation, [first, address, data[0], data[1]]), none, none, none]
        }
        _ => unreachable!("{op:?} is no access"),
    }
}
