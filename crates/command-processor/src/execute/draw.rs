//! Packets that draw, and those that set up their indices, arguments and streamout offsets.

use puck_hardware::GuestAddress;
use puck_hardware::registers::{
    Space, VgtDrawInitiator, VgtIndexType, VgtNumInstances, VgtStrmoutBufferFilledSize,
    VgtStrmoutBufferOffset, VgtStrmoutDrawOpaqueBufferFilledSize, VgtStrmoutDrawOpaqueOffset,
    VgtStrmoutDrawOpaqueVertexStride,
};

use super::{Execution, Flow, Outcome, Stop, dword_address, unsupported};
use crate::fields::{InstanceLocation, MultiDraw, SetBase, StrmoutUpdate, VertexLocations};
use crate::{Backend, Cause, Draw, IndexType, Indices, Opcode, Queue};

/// The addresses that later packets give offsets from.
#[derive(Clone, Default)]
pub(super) struct Bases {
    pub indices: GuestAddress,
    /// The size of the index buffer, in indices.
    pub index_capacity: u32,
    pub draw_arguments: GuestAddress,
    pub dispatch_arguments: GuestAddress,
    pub register_tables: GuestAddress,
}

/// The SH registers that an indirect draw copies its arguments to, for the shader to add to its ids.
#[derive(Clone, Copy)]
struct Locations {
    base_vertex: u32,
    first_instance: u32,
    first_index: Option<u32>,
}

impl Locations {
    fn new(vertex: u32, instance: u32, first_index_enable: bool) -> Self {
        Self {
            base_vertex: VertexLocations(vertex).base_vertex(),
            first_instance: InstanceLocation(instance).first_instance(),
            first_index: first_index_enable.then_some(VertexLocations(vertex).first_index()),
        }
    }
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
        let count = if VgtDrawInitiator(initiator).use_opaque() { self.streamed_vertices() } else { count };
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

    pub(crate) fn draw_indirect(&mut self, [offset, vertex, instance, initiator]: [u32; 4]) -> Outcome<B> {
        let locations = Locations::new(vertex, instance, InstanceLocation(instance).first_index_enable());
        self.draw_from(self.state.bases.draw_arguments + u64::from(offset), locations, initiator)
    }

    pub(crate) fn draw_indirect_multi(&mut self, body: [u32; 9]) -> Outcome<B> {
        let [offset, vertex, instance, control, mut draws, low, high, stride, initiator] = body;
        let control = MultiDraw(control);
        let locations = Locations::new(vertex, instance, control.first_index_enable());
        if control.count_indirect() {
            draws = draws.min(self.read(dword_address(low, high))?);
        }
        const ARGUMENT_DWORDS: u32 = 5;
        self.state.spend(draws.saturating_mul(ARGUMENT_DWORDS))?;
        let first = self.state.bases.draw_arguments + u64::from(offset);
        for index in 0..draws {
            if control.draw_index_enable() {
                self.set_registers(Space::Sh, control.draw_index(), &[index])?;
            }
            self.draw_from(first + u64::from(index) * u64::from(stride), locations, initiator)?;
        }
        Ok(Flow::Next)
    }

    /// Draws with the arguments at `address`, which are laid out as Vulkan's and Direct3D's are.
    fn draw_from(&mut self, address: GuestAddress, locations: Locations, initiator: u32) -> Outcome<B> {
        let indexed =
            matches!(self.origin.packet, Opcode::DrawIndexIndirect | Opcode::DrawIndexIndirectMulti);
        let ([count, instances, base_vertex, first_instance], indices) = if indexed {
            let [count, instances, first_index, base_vertex, first_instance]: [u32; 5] =
                self.read(address)?;
            if let Some(location) = locations.first_index {
                self.set_registers(Space::Sh, location, &[first_index])?;
            }
            let Bases { indices, index_capacity, .. } = self.state.bases;
            let indices = self.indices(indices, index_capacity, first_index, count)?;
            ([count, instances, base_vertex, first_instance], Some(indices))
        } else {
            (self.read(address)?, None)
        };
        self.set_registers(Space::Sh, locations.base_vertex, &[base_vertex])?;
        self.set_registers(Space::Sh, locations.first_instance, &[first_instance])?;
        self.state.registers.set(VgtNumInstances(instances));
        self.draw(count, indices, initiator)
    }

    /// The `count` indices from `first` on, of a buffer that holds `capacity`.
    #[inline]
    fn indices(&self, buffer: GuestAddress, capacity: u32, first: u32, count: u32) -> Outcome<B, Indices> {
        let kind = match self.state.registers.get::<VgtIndexType>().index_type() {
            0 => IndexType::U16,
            1 => IndexType::U32,
            2 => IndexType::U8,
            code => return unsupported("VGT_INDEX_TYPE", code),
        };
        let address = buffer + u64::from(first) * kind.bytes();
        Ok(Indices { address, kind, available: capacity.saturating_sub(first).min(count) })
    }

    /// The number of vertices that an earlier streamout left in a buffer. The three registers share a unit,
    /// which the driver chooses.
    fn streamed_vertices(&self) -> u32 {
        let registers = &self.state.registers;
        let filled = registers.get::<VgtStrmoutDrawOpaqueBufferFilledSize>().0;
        let size = filled.saturating_sub(registers.get::<VgtStrmoutDrawOpaqueOffset>().0);
        size.checked_div(registers.get::<VgtStrmoutDrawOpaqueVertexStride>().vertex_stride()).unwrap_or(0)
    }

    #[inline]
    fn draw(&mut self, count: u32, indices: Option<Indices>, initiator: u32) -> Outcome<B> {
        if self.state.queue != Queue::Graphics {
            return Err(Cause::DrawOnCompute.into());
        }
        let registers = &mut self.state.registers;
        registers.set(VgtDrawInitiator(initiator));
        let instances = registers.get::<VgtNumInstances>().0;
        if count != 0 && instances != 0 {
            let draw = Draw { origin: self.origin, count, instances, indices };
            self.backend.draw(registers, &draw).map_err(Stop::Backend)?;
        }
        Ok(Flow::Next)
    }

    /// Saves a buffer's write offset to memory, then restores it or sets it. The register counts dwords.
    pub(crate) fn strmout_buffer_update(&mut self, body: [u32; 5]) -> Outcome<B> {
        let [control, target_low, target_high, source_low, source_high] = body;
        let control = StrmoutUpdate(control);
        let (buffer, unit) = (control.buffer() as usize, if control.in_bytes() { 4 } else { 1 });
        let offset = self.state.registers.at::<VgtStrmoutBufferOffset>(buffer).0;
        if control.store() {
            self.write(dword_address(target_low, target_high), &[offset.wrapping_mul(unit)])?;
        }
        let offset = match control.source() {
            0 => source_low,
            1 => self.state.registers.at::<VgtStrmoutBufferFilledSize>(buffer).0,
            2 => self.read::<u32>(dword_address(source_low, source_high))? / unit,
            _ => offset,
        };
        self.state.registers.set_at(buffer, VgtStrmoutBufferOffset(offset));
        Ok(Flow::Next)
    }
}
