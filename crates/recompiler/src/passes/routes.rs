//! The short forms of shuffles whose routes are known, where a wave is a subgroup.

use puck_features::{Stage, SubgroupOperation};

use super::cross_lane::Lanes;
use super::lane_tables::LaneTables;
use super::rebuild::Rebuild;
use super::reductions::{Form, Reductions};
use super::{Link, Lowering};
use crate::ir::{Host, Node, Op, Span, Type, Value};

pub(super) struct Routes<'f> {
    tables: LaneTables<'f>,
    /// None if the host has no reductions.
    reductions: Option<Reductions>,
    width: u32,
}

impl<'f> Routes<'f> {
    pub fn find(lowering: &Lowering<'f>) -> Option<Self> {
        let Lowering { function, live, waves, options, .. } = *lowering;
        let Link::Subgroup(width) = waves.link else { return None };
        (options.fast_paths && waves.shuffles).then(|| {
            let tables = LaneTables::find(function, live, waves.size);
            let reduces = options.enabled.subgroup_operation(Stage::Compute, SubgroupOperation::Arithmetic);
            Self { reductions: reduces.then(|| Reductions::find(function, live, &tables)), tables, width }
        })
    }

    /// The new value in one slot, if it has a short form.
    pub fn lower<'b>(
        &self,
        lanes: &Lanes<'b>,
        rebuild: &Rebuild<'b>,
        value: Value,
        slot: usize,
    ) -> Option<Node<'b>> {
        let own = slot * self.width as usize..(slot + 1) * self.width as usize;
        if let Some(table) = self.tables.computed(value).map(|table| &table[own.clone()])
            && table.iter().all(|&bits| bits == table[0])
        {
            return Some(lanes.b.constant(rebuild.old[value].kind, table[0].into()));
        }
        let routed = || self.routed(lanes, rebuild, value, slot, &self.tables.route(value)?[own]);
        self.combined(lanes, rebuild, value, slot).or_else(routed)
    }

    /// A shuffle that reads only the slots of its `sources`, and stays within the invocation if it can.
    fn routed<'b>(
        &self,
        lanes: &Lanes<'b>,
        rebuild: &Rebuild<'b>,
        value: Value,
        slot: usize,
        sources: &[u32],
    ) -> Option<Node<'b>> {
        let ([data, route, ..], width) = (rebuild.old[value].args, self.width);
        let first = sources[0] % width;
        let is_butterfly = (0..).zip(sources).all(|(lane, source)| source % width == lane ^ first);
        let within = match is_butterfly {
            true => (first != 0).then(|| lanes.own() ^ first),
            false if route.is_some() => Some(rebuild.get(route, slot) & (width - 1)),
            false => return None,
        };
        let slots =
            (0..lanes.waves.slots).filter(|&slot| sources.iter().any(|source| source / width == slot));
        Some(lanes.read_slots(rebuild, data, slots, within, || rebuild.get(route, slot)))
    }

    fn combined<'b>(
        &self,
        lanes: &Lanes<'b>,
        rebuild: &Rebuild<'b>,
        value: Value,
        slot: usize,
    ) -> Option<Node<'b>> {
        let (found, width) = (self.reductions.as_ref()?.get(value)?, self.width);
        let (op, Form { whole, scan }) = (found.op?, found.form(slot as u32 * width, width)?);
        let host = |span, data: Node<'b>| data.apply(Op::Host(Host::Combine(op, span)), Type::U32);
        let slots = (0..).zip(rebuild.each(found.base)).filter(|(slot, _)| whole >> (slot * width) & 1 != 0);
        let (slots, join) = (slots.map(|(_, data)| data), |a: Node<'b>, b| a.binary(op, b));
        let Some(span) = scan else { return slots.reduce(join).map(|all| host(Span::All, all)) };
        // The earlier slots have been scanned too, which leaves their totals in their last lanes.
        let total = |data| {
            let inclusive =
                if span == Span::Inclusive { host(span, data) } else { join(host(span, data), data) };
            lanes.host_shuffle(inclusive, lanes.b.word(width - 1))
        };
        slots.map(total).chain([host(span, rebuild.get(found.base, slot))]).reduce(join)
    }
}
