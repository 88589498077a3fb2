//! The hull stage and the legacy geometry stage, as compute shaders. Both write the guest's own rings.

use puck_hardware::registers::UserData;
use puck_isa::Instruction;

use super::feed::{Share, group_index};
use super::raster::fetch_index;
use crate::ir::{Atomic, Known, Node, Op, Space, Type};
use crate::lift::{Lifter, Result, Role, wrong_stage};
use crate::state::{Emitter, Hull};
use crate::{Emissions, Supplied};

puck_hardware::bit_fields! {
    /// The immediate of `s_sendmsg` for the geometry stage.
    #[allow(dead_code, reason = "nothing builds one")]
    pub struct GeometryMessage { cut: 4, emit: 5, stream: 8..=9 }
}

impl<'b> Lifter<'b, '_> {
    /// Where this workgroup's part of a ring starts.
    fn ring_offset(&self, ring: u8) -> Node<'b> {
        let alignment = Known::aligned([8, 3][usize::from(ring)]);
        group_index(self.b) * self.b.supplied(Supplied::RingStride(ring)).knowing(alignment)
    }

    pub(super) fn hull_stage(&mut self, hull: &Hull) -> Result<()> {
        let (b, thread) = (self.b, self.thread_index());
        let (Share { first, count, instance, .. }, [inputs, outputs]) =
            (Share::new(group_index(b), hull.patches), hull.points);
        self.start_merged(
            UserData::Hs,
            [count * inputs, count * outputs],
            [self.ring_offset(0), self.ring_offset(1)],
        );
        let patch = thread / outputs;
        let vectors = [
            (0, b.supplied(Supplied::FirstPrimitive) + first + patch),
            (1, patch | (thread - patch * outputs) << 8),
            (2, fetch_index(first * inputs + thread)),
            (3, thread),
            (5, instance),
        ];
        vectors.into_iter().for_each(|(register, value)| self.start_vector(register, value));
        self.run(b.truth(true))
    }

    pub(super) fn emitter_stage(&mut self, emitter: &Emitter) -> Result<()> {
        self.start_geometry(emitter.group, self.feed(emitter.group), self.ring_offset(0), false);
        self.run(self.b.truth(true))
    }

    /// Notes for each active lane that it emitted a vertex, ended its strip, or both.
    pub(in crate::lift) fn geometry_message(
        &mut self,
        instruction: &Instruction,
        immediate: u16,
    ) -> Result<()> {
        let Role::Emitter(Emitter { emissions, .. }) = self.program.role else {
            return Err(wrong_stage(instruction));
        };
        let (b, lanes, message) = (self.b, self.exec(), GeometryMessage(immediate.into()));
        let thread = group_index(b) * Emissions::THREADS + self.lane_index();
        let entry = (thread * Emissions::STREAMS + message.stream()) * (4 * emissions.dwords());
        let entry = b.supplied(Supplied::Records) + entry.pair(0);
        let atomic = |operation, lanes: Node<'b>, address: Node<'b>, value: Node<'b>| {
            b.add(Op::Atomic(Space::Device, operation), Type::U32, &[lanes.value, address.value, value.value])
        };
        let added = u32::from(message.emit());
        let count = atomic(Atomic::Add, lanes, entry, b.word(added)) + added;
        if message.cut() {
            let word = entry + (((count >> 5) + 1) << 2).pair(0);
            atomic(Atomic::Or, lanes & count.less(emissions.most), word, b.word(1) << (count & 31));
        }
        Ok(())
    }
}
