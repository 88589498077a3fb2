//! Draws whose arguments are in memory.

use puck_hardware::GuestAddress;
use puck_hardware::registers::{RegisterOffset, Space, VgtNumInstances};

use super::late::may_be_late;
use super::registers::offset;
use super::{Execution, Flow, Outcome, dword_address};
use crate::fields::{InstanceLocation, MeshLocations, MultiDraw, VertexLocations};
use crate::{Backend, Cause, Deferred, Indices, IndirectDraw, Opcode, Table};

/// What each draw of a table is charged to the command buffer.
const ARGUMENT_DWORDS: u32 = 5;

fn location(index: u32, enabled: bool) -> Result<Option<RegisterOffset>, Cause> {
    enabled.then(|| offset(Space::Sh, index)).transpose()
}

impl<B: Backend> Execution<'_, B> {
    pub(crate) fn draw_indirect(&mut self, [offset, vertex, instance, initiator]: [u32; 4]) -> Outcome<B> {
        let control = MultiDraw(0).with_first_index_enable(InstanceLocation(instance).first_index_enable());
        self.draw_indirect_multi([offset, vertex, instance, control.0, 1, 0, 0, 0, initiator])
    }

    pub(crate) fn draw_indirect_multi(&mut self, body: [u32; 9]) -> Outcome<B> {
        let [offset, vertex, instance, control, draws, low, high, stride, initiator] = body;
        let (vertex, control) = (VertexLocations(vertex), MultiDraw(control));
        let indices = self.index_buffer()?;
        let registers = [
            location(vertex.base_vertex(), true)?,
            location(InstanceLocation(instance).first_instance(), true)?,
            location(vertex.first_index(), control.first_index_enable() && indices.is_some())?,
            location(control.draw_index(), control.draw_index_enable())?,
        ];
        let table = Table { registers, ..self.table([offset, draws, low, high, stride], control) };
        self.begin_draw(initiator)?;
        if !self.defer_table(table, indices)? {
            self.each_draw(table, |this, address| this.draw_from(address, registers, indices, initiator))?;
        }
        Ok(Flow::Next)
    }

    /// The geometry engine starts a workgroup of a mesh shader for each vertex of a draw.
    pub(crate) fn dispatch_mesh_indirect_multi(&mut self, body: [u32; 8]) -> Outcome<B> {
        let [offset, locations, control, draws, low, high, stride, initiator] = body;
        let (locations, control) = (MeshLocations(locations), MultiDraw(control));
        let [x, y, z] = [0, 1, 2].map(|axis| location(locations.dimensions() + axis, true));
        let registers = [x?, y?, z?, location(locations.draw_index(), control.draw_index_enable())?];
        let table =
            Table { registers, is_grid: true, ..self.table([offset, draws, low, high, stride], control) };
        self.begin_draw(initiator)?;
        if !self.defer_table(table, None)? {
            self.each_draw(table, |this, address| {
                let size = this.read(address)?;
                this.draw_grid(size, locations.dimensions(), initiator)
            })?;
        }
        Ok(Flow::Next)
    }

    /// Runs a grid of a mesh shader's workgroups, and tells them its size in the registers from `location` on.
    pub(super) fn draw_grid(&mut self, size: [u32; 3], location: u32, initiator: u32) -> Outcome<B> {
        self.set_registers(Space::Sh, location, &size)?;
        self.state.registers.set(VgtNumInstances(1));
        self.draw(size.into_iter().fold(1, u32::saturating_mul), None, initiator)
    }

    fn table(&self, [offset, draws, low, high, stride]: [u32; 5], control: MultiDraw) -> Table {
        Table {
            address: self.state.bases.draw_arguments + u64::from(offset),
            stride,
            draws,
            count: control.count_indirect().then(|| dword_address(low, high)),
            is_grid: false,
            registers: [None; 4],
        }
    }

    /// All of the index buffer, if the packet uses it.
    fn index_buffer(&self) -> Outcome<B, Option<Indices>> {
        let is_used =
            matches!(self.origin.packet, Opcode::DrawIndexIndirect | Opcode::DrawIndexIndirectMulti);
        let (address, capacity) = (self.state.bases.indices, self.state.bases.index_capacity);
        is_used.then(|| self.indices(address, capacity, 0, capacity)).transpose()
    }

    /// Offers the draws to the back end if they would have to wait. Returns whether they are done with.
    fn defer_table(&mut self, table: Table, indices: Option<Indices>) -> Outcome<B, bool> {
        let conditional = self.is_conditional();
        let draw = IndirectDraw { origin: self.origin, indices, table: Some(table), conditional };
        let mut ranges =
            [(table.address, draw.table_size())].into_iter().chain(table.count.map(|at| (at, 4)));
        if !conditional && !ranges.clone().any(|(address, size)| self.backend.is_pending(address, size)) {
            return Ok(false);
        }
        // Drivers point the values that a shader does not want at a register that means nothing.
        let is_harmless = |offset: &RegisterOffset| may_be_late(*offset) || offset.describe().is_none();
        let fits = ranges.all(|(address, size)| self.is_mapped(address, size))
            && table.registers.iter().flatten().all(is_harmless)
            && (table.address.get() | u64::from(table.stride)).is_multiple_of(4);
        let is_done = self.offer(fits.then_some(Deferred::IndirectDraw(draw)))?;
        if is_done && self.state.predicate.passes {
            self.state.spend(table.draws.saturating_mul(ARGUMENT_DWORDS))?;
        }
        Ok(is_done)
    }

    /// Calls `draw` with the address of each draw's arguments.
    fn each_draw(
        &mut self,
        table: Table,
        mut draw: impl FnMut(&mut Self, GuestAddress) -> Outcome<B>,
    ) -> Outcome<B, ()> {
        let draws = table.count.map_or(Ok(u32::MAX), |address| self.read(address))?.min(table.draws);
        self.state.spend(draws.saturating_mul(ARGUMENT_DWORDS))?;
        for index in 0..draws {
            if let [.., Some(register)] = table.registers {
                self.state.registers.write(register, index);
            }
            draw(self, table.address + u64::from(index) * u64::from(table.stride))?;
        }
        Ok(())
    }

    fn draw_from(
        &mut self,
        address: GuestAddress,
        registers: [Option<RegisterOffset>; 4],
        buffer: Option<Indices>,
        initiator: u32,
    ) -> Outcome<B> {
        let [count, instances, first_index, base_vertex, first_instance] = match buffer {
            Some(_) => self.read(address)?,
            None => self.read(address).map(|[a, b, c, d]: [u32; 4]| [a, b, 0, c, d])?,
        };
        for (register, value) in registers.into_iter().zip([base_vertex, first_instance, first_index]) {
            register.into_iter().for_each(|register| self.state.registers.write(register, value));
        }
        self.state.registers.set(VgtNumInstances(instances));
        let indices = buffer.map(|all| self.indices(all.address, all.available, first_index, count));
        self.draw(count, indices.transpose()?, initiator)
    }
}
