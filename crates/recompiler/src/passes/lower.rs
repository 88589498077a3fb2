//! Replaces what only a guest wave has: its lanes, its memory and its registers.

use rustc_hash::FxHashMap;

use super::cross_lane::Lanes;
use super::memory::Memory;
use super::rebuild::Rebuild;
use super::turns::{in_turns, is_worth_a_loop};
use super::{Link, Live, Shared, Waves};
use crate::Cause;
use crate::ir::{Builder, Function, Host, ImageOp, Op, Type, Value};
use crate::plan::Planner;

pub(crate) struct Lowering<'a> {
    pub function: &'a Function,
    pub live: &'a Live,
    /// Whether a value comes from the parameter block.
    pub hoisted: &'a dyn Fn(Value) -> bool,
    pub waves: &'a Waves,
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
        .copying(matches!(waves.link, Link::Subgroup(_)));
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
    let memory = Memory::new(b, planner.buffer_words(), lowering.reports_faults, lowering.shared);
    let meeting_points: FxHashMap<Value, bool> = waves.meeting_points.iter().copied().collect();
    let barrier = |only_shared: bool| {
        let steps: &[Op] = if only_shared { &[Op::Barrier] } else { &[Op::Fence, Op::Barrier, Op::Fence] };
        steps.iter().fold(b.none(), |_, &op| b.leaf(op, Type::Void))
    };
    let mut turns = Vec::new();
    let mut rebuild = Rebuild::new(old, b, waves.slots as usize);
    rebuild.running = lanes.any_started();
    rebuild.run(live, lowering.hoisted, |rebuild, value, slot| {
        let inst = &old[value];
        if (lowering.hoisted)(value) {
            let mut half = |high| b.leaf(Op::Parameter(planner.parameter(old, value, high)), Type::U32);
            let low = half(false).knowing(old.info(value).known);
            return Some(if inst.kind == Type::U64 { low.pair(half(true)) } else { low });
        }
        if matches!(inst.op, Op::Alu(_)) {
            return None;
        }
        if let Some(&shared) = meeting_points.get(&value).filter(|_| slot == 0) {
            let shared = shared && lowering.shared.spill().is_none();
            if waves.per_lane {
                barrier(shared)
            } else {
                b.leaf(Op::Host(Host::Sync { shared }), Type::Void)
            };
        }
        let operands = || rebuild.operands(value, slot);
        let access = |operands| match inst.op {
            Op::Load(access) => memory.load(access.in_slot(slot), operands),
            Op::Store(access) => memory.store(access.in_slot(slot), operands),
            Op::Atomic(space, operation) => memory.atomic(space, operation, operands),
            _ => b.none(),
        };
        match inst.op {
            _ if is_worth_a_loop(rebuild, value) => {
                if slot == 0 {
                    turns = in_turns(rebuild, value, access);
                }
                Some(turns[slot])
            }
            Op::Barrier => {
                Some(if slot == 0 { barrier(lowering.shared.spill().is_none()) } else { b.none() })
            }
            Op::Any if waves.passes(value) => Some(b.truth(true)),
            Op::Twin => Some(rebuild.get(inst.args[0], slot)),
            Op::Output(_) | Op::Kill | Op::Require if slot > 0 => Some(b.none()),
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) => Some(access(operands())),
            Op::Image(image) => Some(memory.image(image, inst.kind, operands())),
            _ => lanes.lower(rebuild, value, slot),
        }
    })?;
    let (reads_anywhere, writes_anywhere) = memory.used_page_table();
    Ok(Lowered { function: builder.finish(), reads_anywhere, writes_anywhere })
}
