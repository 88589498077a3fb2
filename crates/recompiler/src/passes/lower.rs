//! Replaces what only a guest wave has: its lanes, its memory and its registers.

use super::clusters::Clusters;
use super::cross_lane::Lanes;
use super::helpers::{Borrowed, for_quad, may_spin};
use super::memory::Memory;
use super::quads::loops_tell_helpers;
use super::rebuild::Rebuild;
use super::routes::Routes;
use super::skips::short_skips;
use super::{Link, Live, Shared, Waves};
use crate::ir::{Builder, Function, Host, ImageOp, Op, Type, Value};
use crate::plan::Planner;
use crate::{Cause, Options};

pub(crate) struct Lowering<'a> {
    pub function: &'a Function,
    pub live: &'a Live,
    /// Whether a value comes from the parameter block.
    pub hoisted: &'a dyn Fn(Value) -> bool,
    pub waves: &'a Waves,
    pub options: &'a Options,
    /// The guest workgroup, in a stage that has one.
    pub threads: Option<[u32; 3]>,
    /// The stage has helper invocations.
    pub pixels: bool,
    /// The stage may store, so it can report a fault.
    pub reports_faults: bool,
    pub shared: Shared,
}

pub(crate) struct Lowered {
    pub function: Function,
    pub reads_anywhere: bool,
    pub writes_anywhere: bool,
}

pub(crate) fn lower(lowering: &Lowering<'_>, planner: &mut Planner<'_>) -> Result<Lowered, Cause> {
    let Lowering { function: old, live, waves, .. } = *lowering;
    let count = live.values.len() + 32;
    let builder = Builder::new((count * waves.slots as usize * 5 / 4).min(1 << 16))
        .copying(matches!(waves.link, Link::Subgroup(_)))
        .bounding(lowering.options.fast_paths);
    let b = &builder;
    // A helper's atomics yield nothing that it could act on. Without those and without quads, it
    // may as well run like any other pixel: the host drops all that it does.
    let is_atomic = |op| {
        matches!(op, Op::Atomic(..))
            || matches!(op, Op::Image(image) if matches!(image.kind, ImageOp::Atomic(_)))
    };
    let atomics = || live.iter().any(|value| is_atomic(old[value].op));
    let lanes = Lanes {
        b,
        waves,
        threads: lowering.threads,
        helpers: lowering.pixels && (waves.link != Link::Alone || atomics()),
    };
    let memory = Memory::new(b, planner.buffer_words(), lowering);
    let barrier = |only_shared: bool| {
        let steps: &[Op] = if only_shared { &[Op::Barrier] } else { &[Op::Fence, Op::Barrier, Op::Fence] };
        steps.iter().fold(b.none(), |_, &op| b.leaf(op, Type::Void))
    };
    let (borrowed, routes) = (Borrowed::find(lowering), Routes::find(lowering));
    let (mut clusters, order) = Clusters::find(lowering, &borrowed).unzip();
    let mut rebuild = Rebuild::new(old, b, waves.slots as usize);
    let may_differ = || atomics() || !lowering.options.fast_paths || loops_tell_helpers(old, live);
    let helpers = may_spin(lowering) || lanes.helpers && may_differ();
    rebuild.running = Lanes { helpers, ..lanes }.any_started();
    if lowering.options.fast_paths && matches!(waves.link, Link::Subgroup(_)) && waves.slots <= 2 {
        rebuild.entered = short_skips(old, live);
    }
    let is_hoisted = |value| old.info(value).planned && (lowering.hoisted)(value);
    let is_kept = |value| routes.is_none() && matches!(old[value].op, Op::Alu(_) | Op::Phi | Op::LoopPhi(_));
    rebuild.run(order.as_ref().unwrap_or(live), is_hoisted, is_kept, |rebuild, value, slot| {
        let inst = &old[value];
        if is_hoisted(value) {
            let mut half = |high| b.leaf(Op::Parameter(planner.parameter(old, value, high)), Type::U32);
            let low = half(false).knowing(old.info(value).known);
            return Some(if inst.kind == Type::U64 { low.pair(half(true)) } else { low });
        }
        if let Some(short) = routes.as_ref().and_then(|routes| routes.lower(&lanes, rebuild, value, slot)) {
            return Some(short);
        }
        if matches!(inst.op, Op::Alu(_)) {
            return None;
        }
        if let Some(shared) = waves.meets_before(value).filter(|_| slot == 0) {
            let shared = shared && lowering.shared.spill().is_none();
            if waves.per_lane {
                barrier(shared)
            } else {
                b.leaf(Op::Host(Host::Sync { shared }), Type::Void)
            };
        }
        let operands = || rebuild.operands(value, slot);
        if let Some(result) = clusters.as_mut().and_then(|it| it.lower(rebuild, &memory, value, slot)) {
            return Some(borrowed.shared(&lanes, value, result));
        }
        match inst.op {
            Op::Barrier => {
                Some(if slot == 0 { barrier(lowering.shared.spill().is_none()) } else { b.none() })
            }
            Op::Any if waves.passes(value) => Some(b.truth(true)),
            Op::Twin => Some(rebuild.get(inst.args[0], slot)),
            Op::Output(_) | Op::Kill | Op::Require if slot > 0 => Some(b.none()),
            Op::Load(access) if borrowed.is_varying(value) => {
                Some(for_quad(&lanes, operands(), |operands| memory.load(access, operands)))
            }
            Op::Load(access) => {
                Some(borrowed.shared(&lanes, value, memory.load(access.in_slot(slot), operands())))
            }
            Op::Store(access) => Some(memory.store(access.in_slot(slot), operands())),
            Op::Atomic(space, operation) => Some(memory.atomic(space, operation, operands())),
            Op::Image(image) => Some(memory.image(image, inst.kind, operands())),
            _ => lanes.lower(rebuild, value, slot),
        }
    })?;
    let (reads_anywhere, writes_anywhere) = memory.used_page_table();
    Ok(Lowered { function: builder.finish(), reads_anywhere, writes_anywhere })
}
