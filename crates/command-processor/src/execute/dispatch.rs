//! Packets that dispatch compute work.

use std::array::from_fn;

use puck_hardware::registers::{
    ComputeDimX, ComputeDimY, ComputeDimZ, ComputeDispatchInitiator, ComputeNumThreadX, ComputeNumThreadY,
    ComputeNumThreadZ, ComputeStartX, ComputeStartY, ComputeStartZ,
};

use super::{Execution, Flow, Outcome, Stop, dword_address};
use crate::{Backend, Deferred, Dispatch};

impl<B: Backend> Execution<'_, B> {
    /// The graphics queue's packet has an offset from a base; the compute queues' has a whole address.
    pub(crate) fn dispatch_indirect(&mut self, ([first, second], rest): ([u32; 2], &[u32])) -> Outcome<B> {
        let (address, initiator) = match rest.first() {
            Some(&initiator) => (dword_address(first, second), initiator),
            None => (self.state.bases.dispatch_arguments + u64::from(first), second),
        };
        let conditional = self.is_conditional();
        if conditional || self.backend.is_pending(address, 12) {
            let is_plain = self.is_plain(ComputeDispatchInitiator(initiator));
            let fits = is_plain && self.is_mapped(address, 12) && address.get().is_multiple_of(4);
            let work = Deferred::IndirectDispatch { origin: self.origin, address, conditional };
            self.state.registers.set(ComputeDispatchInitiator(initiator));
            if self.offer(fits.then_some(work))? {
                return Ok(Flow::Next);
            }
        }
        let [x, y, z]: [u32; 3] = self.read(address)?;
        self.dispatch_direct([x, y, z, initiator])
    }

    /// Whether a dispatch's dimensions are simply its numbers of workgroups.
    fn is_plain(&self, initiator: ComputeDispatchInitiator) -> bool {
        initiator.compute_shader_en()
            && !initiator.use_thread_dimensions()
            && !initiator.partial_tg_en()
            && self.first_group(initiator) == [0; 3]
    }

    fn first_group(&self, initiator: ComputeDispatchInitiator) -> [u32; 3] {
        let start = [ComputeStartX::OFFSET, ComputeStartY::OFFSET, ComputeStartZ::OFFSET];
        start.map(|offset| if initiator.force_start_at_000() { 0 } else { self.state.registers.read(offset) })
    }

    /// The dimensions are where the workgroup ids end, not how many there are.
    pub(crate) fn dispatch_direct(&mut self, [x, y, z, initiator]: [u32; 4]) -> Outcome<B> {
        let (registers, initiator) = (&mut self.state.registers, ComputeDispatchInitiator(initiator));
        registers.set(initiator);
        registers.set(ComputeDimX(x));
        registers.set(ComputeDimY(y));
        registers.set(ComputeDimZ(z));

        let threads = [ComputeNumThreadX::OFFSET, ComputeNumThreadY::OFFSET, ComputeNumThreadZ::OFFSET];
        let threads = threads.map(|offset| ComputeNumThreadX(registers.read(offset)));
        let full = threads.map(|threads| threads.num_thread_full().max(1));
        let dimensions = [x, y, z];
        let (end, remainder): ([u32; 3], [u32; 3]) = if initiator.use_thread_dimensions() {
            (
                from_fn(|axis| dimensions[axis].div_ceil(full[axis])),
                from_fn(|axis| dimensions[axis] % full[axis]),
            )
        } else if initiator.partial_tg_en() {
            (dimensions, threads.map(ComputeNumThreadX::num_thread_partial))
        } else {
            (dimensions, [0; 3])
        };
        let last =
            from_fn(|axis| if remainder[axis] == 0 { full[axis] } else { remainder[axis].min(full[axis]) });

        let start = self.first_group(initiator);
        let groups = from_fn(|axis| end[axis].saturating_sub(start[axis]));
        let dispatch =
            Dispatch { origin: self.origin, start, groups, partial: (last != full).then_some(last) };
        if initiator.compute_shader_en()
            && !groups.contains(&0)
            && self.is_left(Deferred::Dispatch(dispatch))?
        {
            self.backend.dispatch(&mut self.state.registers, &dispatch).map_err(Stop::Backend)?;
        }
        Ok(Flow::Next)
    }
}
