//! Packets that draw, and those that set up their indices and arguments.

use puck_hardware::GuestAddress;
use puck_hardware::registers::{Register, VgtDrawInitiator, VgtIndexType, VgtNumInstances};

use super::{Execution, Flow, Outcome, Stop, dword_address, unsupported};
use crate::fields::SetBase;
use crate::{Backend, Cause, Deferred, Draw, IndexType, Indices, Queue};

/// The addresses that later packets give offsets from.
#[derive(Clone, Default)]
pub(super) struct Bases {
    pub indices: GuestAddress,
    /// The size of the index buffer, in indices.
    pub index_capacity: u32,
    pub draw_arguments: GuestAddress,
    pub dispatch_arguments: GuestAddress,
    pub register_tables: GuestAddress,
    pub task_control: GuestAddress,
}

impl<B: Backend> Execution<'_, B> {
    pub(crate) fn set_base(&mut self, [control, low, high]: [u32; 3]) -> Outcome<B> {
        let (bases, address) = (&mut self.state.bases, dword_address(low, high));
        match SetBase(control).index() {
            1 if self.header.compute() => bases.dispatch_arguments = address,
            1 => bases.draw_arguments = address,
            4 => bases.register_tables = address,
            index => return unsupported("base_index", index),
        }
        Ok(Flow::Next)
    }

    pub(crate) fn index_base(&mut self, [low, high]: [u32; 2]) -> Outcome<B> {
        self.state.bases.indices = GuestAddress::from_dwords(low, high);
        Ok(Flow::Next)
    }

    pub(crate) fn index_buffer_size(&mut self, [capacity]: [u32; 1]) -> Outcome<B> {
        self.state.bases.index_capacity = capacity;
        Ok(Flow::Next)
    }

    pub(crate) fn index_type(&mut self, [kind]: [u32; 1]) -> Outcome<B> {
        self.state.registers.set(VgtIndexType(kind));
        Ok(Flow::Next)
    }

    pub(crate) fn num_instances(&mut self, [count]: [u32; 1]) -> Outcome<B> {
        self.state.registers.set(VgtNumInstances(count));
        Ok(Flow::Next)
    }

    #[inline]
    pub(crate) fn draw_index_auto(&mut self, [count, initiator]: [u32; 2]) -> Outcome<B> {
        if VgtDrawInitiator(initiator).use_opaque() {
            return self.draw_streamed(initiator);
        }
        self.draw(count, None, initiator)
    }

    #[inline]
    pub(crate) fn draw_index_2(&mut self, [capacity, low, high, count, initiator]: [u32; 5]) -> Outcome<B> {
        let indices = self.indices(GuestAddress::from_dwords(low, high), capacity, 0, count)?;
        self.draw(count, Some(indices), initiator)
    }

    #[inline]
    pub(crate) fn draw_index_offset_2(
        &mut self,
        [capacity, first, count, initiator]: [u32; 4],
    ) -> Outcome<B> {
        let indices = self.indices(self.state.bases.indices, capacity, first, count)?;
        self.draw(count, Some(indices), initiator)
    }

    /// The `count` indices from `first` on, of a buffer that holds `capacity`.
    #[inline]
    pub(super) fn indices(
        &self,
        buffer: GuestAddress,
        capacity: u32,
        first: u32,
        count: u32,
    ) -> Outcome<B, Indices> {
        let kind = match self.state.registers.get::<VgtIndexType>().index_type() {
            0 => IndexType::U16,
            1 => IndexType::U32,
            2 => IndexType::U8,
            code => return unsupported("VGT_INDEX_TYPE", code),
        };
        let address = buffer + u64::from(first) * kind.bytes();
        Ok(Indices { address, kind, available: capacity.saturating_sub(first).min(count) })
    }

    #[inline]
    pub(super) fn begin_draw(&mut self, initiator: u32) -> Result<(), Cause> {
        if self.state.queue != Queue::Graphics {
            return Err(Cause::DrawOnCompute);
        }
        self.state.registers.set(VgtDrawInitiator(initiator));
        Ok(())
    }

    #[inline(always)]
    pub(super) fn draw(&mut self, count: u32, indices: Option<Indices>, initiator: u32) -> Outcome<B> {
        self.begin_draw(initiator)?;
        let instances = self.settled(VgtNumInstances::ROW.offset)?;
        let draw = Draw { origin: self.origin, count, instances, indices };
        if count != 0 && instances != 0 && self.is_left(Deferred::Draw(draw))? {
            self.backend.draw(&mut self.state.registers, &draw).map_err(Stop::Backend)?;
        }
        Ok(Flow::Next)
    }
}
