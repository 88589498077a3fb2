//! Packets that save and restore the streamout offsets, and the draw that uses one.

use puck_hardware::registers::{
    CpStrmoutCntl, Register, VgtNumInstances, VgtStrmoutBufferFilledSize, VgtStrmoutBufferOffset,
    VgtStrmoutDrawOpaqueBufferFilledSize, VgtStrmoutDrawOpaqueOffset, VgtStrmoutDrawOpaqueVertexStride,
};

use super::{Execution, Flow, Outcome, dword_address};
use crate::fields::StrmoutUpdate;
use crate::{Backend, Cell, Deferred, IndirectDraw};

fn cell<R: Register>(buffer: usize) -> Cell {
    Cell::Register(R::ROW.element(buffer))
}

impl<B: Backend> Execution<'_, B> {
    pub(super) fn flush_streamout(&mut self) -> Outcome<B, ()> {
        for buffer in 0..VgtStrmoutBufferOffset::ROW.count {
            self.move_dword(
                cell::<VgtStrmoutBufferFilledSize>(buffer),
                cell::<VgtStrmoutBufferOffset>(buffer),
                0,
            )?;
        }
        self.state.registers.set(CpStrmoutCntl::default().with_offset_update_done(true));
        Ok(())
    }

    /// Saves a buffer's write offset to memory, then restores it or sets it. The register counts dwords.
    pub(crate) fn strmout_buffer_update(&mut self, body: [u32; 5]) -> Outcome<B> {
        let [control, target_low, target_high, source_low, source_high] = body;
        let control = StrmoutUpdate(control);
        let (buffer, shift) = (control.buffer() as usize, if control.in_bytes() { 2 } else { 0 });
        let offset = cell::<VgtStrmoutBufferOffset>(buffer);
        if control.store() {
            self.move_dword(Cell::Memory(dword_address(target_low, target_high)), offset, shift)?;
        }
        match control.source() {
            0 => self.state.registers.set_at(buffer, VgtStrmoutBufferOffset(source_low)),
            1 => self.move_dword(offset, cell::<VgtStrmoutBufferFilledSize>(buffer), 0)?,
            2 => self.move_dword(offset, Cell::Memory(dword_address(source_low, source_high)), -shift)?,
            _ => {}
        }
        Ok(Flow::Next)
    }

    /// Draws the vertices that an earlier streamout left in a buffer. The three registers share a unit, which
    /// the driver chooses.
    pub(super) fn draw_streamed(&mut self, initiator: u32) -> Outcome<B> {
        self.begin_draw(initiator)?;
        self.settled(VgtNumInstances::ROW.offset)?;
        if self.state.registers.is_late(VgtStrmoutDrawOpaqueBufferFilledSize::ROW.offset) {
            let conditional = self.is_conditional();
            let draw = IndirectDraw { origin: self.origin, indices: None, table: None, conditional };
            if self.offer(Some(Deferred::IndirectDraw(draw)))? {
                return Ok(Flow::Next);
            }
        }
        let registers = &self.state.registers;
        let filled = registers.get::<VgtStrmoutDrawOpaqueBufferFilledSize>().0;
        let size = filled.saturating_sub(registers.get::<VgtStrmoutDrawOpaqueOffset>().0);
        let count = size.checked_div(registers.get::<VgtStrmoutDrawOpaqueVertexStride>().vertex_stride());
        self.draw(count.unwrap_or(0), None, initiator)
    }
}
