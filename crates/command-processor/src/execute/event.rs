//! Packets that travel down the pipeline: flushes, counter samples, fences, interrupts and flips.

use puck_hardware::registers::{ComputePipelinestatEnable, Register, SqThreadTraceUserdata};
use puck_hardware::{Guest, GuestAddress};

use super::transfer::gds;
use super::{Body, Execution, Flow, Outcome, Stop, dword_address, qword, unsupported};
use crate::fields::{
    CacheControl, EventControl, FlipMarker, GdsRange, InterruptContext, ReleaseControl, event, release,
};
use crate::{Backend, Barrier, Counter, Event, Flip, Place};

/// The console announces a flip through two thread-trace registers: a marker, then the flip's argument.
const MARKER_REGISTER: usize = 2;
const ARGUMENT_REGISTER: usize = 3;
const FLIP_MARKER: u32 = 0xc7;

/// RELEASE_MEM's `int_sel` codes that raise an interrupt whatever memory holds.
const INTERRUPTS: [u32; 3] = [1, 2, 4];
/// The `int_sel` codes that write nothing, and raise an interrupt if memory is at most the packet's data.
const COMPARE_DWORD: u32 = 5;
const COMPARE_QWORD: u32 = 6;

fn sampled_counter(kind: u32) -> Option<Counter> {
    match kind {
        event::ZPASS_DONE | event::PIXEL_PIPE_STAT_DUMP => Some(Counter::Samples),
        event::SAMPLE_PIPELINESTAT => Some(Counter::Pipeline),
        event::SAMPLE_STREAMOUTSTATS => Some(Counter::Streamout(0)),
        event::SAMPLE_STREAMOUTSTATS1..=event::SAMPLE_STREAMOUTSTATS3 => {
            Some(Counter::Streamout(kind as usize))
        }
        _ => None,
    }
}

impl<B: Backend> Execution<'_, B> {
    pub(super) fn barrier(&mut self, barrier: Barrier) -> Outcome<B, ()> {
        self.backend.barrier(barrier).map_err(Stop::Backend)
    }

    pub(crate) fn event_write(&mut self, ([control], rest): ([u32; 1], &[u32])) -> Outcome<B> {
        let kind = EventControl(control).kind();
        if let Some(counter) = sampled_counter(kind) {
            let [low, high] = Body::split(rest)?;
            self.sample(counter, dword_address(low, high))?;
        }
        match kind {
            event::CS_PARTIAL_FLUSH | event::VS_PARTIAL_FLUSH | event::PS_PARTIAL_FLUSH => {
                self.barrier(Barrier::Shaders)?;
            }
            event::CACHE_FLUSH
            | event::CACHE_FLUSH_AND_INV
            | event::DB_CACHE_FLUSH_AND_INV..=event::FLUSH_AND_INV_CB_META
            | event::FLUSH_AND_INV_CB_PIXEL_DATA => self.barrier(Barrier::Targets)?,
            // Compute queues set this register in place of the events, so it serves both.
            event::PIPELINESTAT_START | event::PIPELINESTAT_STOP => {
                self.state
                    .registers
                    .set(ComputePipelinestatEnable((kind == event::PIPELINESTAT_START).into()));
            }
            event::SO_VGTSTREAMOUT_FLUSH => self.flush_streamout()?,
            _ => {}
        }
        Ok(Flow::Next)
    }

    /// The console's packet and GFX10's end in the cache control dword; GFX9's, which still runs, lacks it.
    pub(crate) fn acquire_mem(&mut self, (_, rest): ([u32; 6], &[u32])) -> Outcome<B> {
        let instructions = rest.first().is_none_or(|&caches| CacheControl(caches).instructions() != 0);
        self.barrier(Barrier::Caches { instructions })?;
        Ok(Flow::Refetch)
    }

    pub(crate) fn release_mem(&mut self, (body, rest): ([u32; 6], &[u32])) -> Outcome<B> {
        let [_, control, low, high, data_low, data_high] = body;
        let (control, address) = (ReleaseControl(control), dword_address(low, high));
        self.barrier(Barrier::Shaders)?;
        let interrupt = match control.interrupt() {
            COMPARE_DWORD => self.read::<u32>(address)? <= data_low,
            COMPARE_QWORD => self.read::<u64>(address)? <= qword(data_low, data_high),
            select => {
                self.release(control.data(), address, [data_low, data_high])?;
                INTERRUPTS.contains(&select)
            }
        };
        if interrupt {
            let context = rest.first().map_or(0, |&context| InterruptContext(context).id());
            let flip = self
                .state
                .flip
                .take()
                .map(|(buffer, argument)| Event::Flip(Flip { buffer, argument, label: address }));
            self.state.events.push(flip.unwrap_or(Event::Interrupt { context }));
        }
        Ok(Flow::Next)
    }

    fn release(&mut self, select: u32, address: GuestAddress, data: [u32; 2]) -> Outcome<B, ()> {
        match select {
            release::NOTHING => Ok(()),
            release::DWORD | release::QWORD => {
                let bytes: &[u8] = bytemuck::cast_slice(&data[..1 + usize::from(select == release::QWORD)]);
                self.checked(address, bytes.len() as u64, |backend| backend.release(address, bytes))
            }
            release::GPU_CLOCK | release::SYSTEM_CLOCK => self.sample(Counter::Clock, address),
            release::GDS => {
                let range = GdsRange(data[0]);
                self.copy(address, gds(4 * range.dword_offset()), 4 * u64::from(range.dwords()))
            }
            _ => unsupported("data_sel", select),
        }
    }

    /// Recognises the WRITE_DATA in the middle of the console's flip sequence.
    pub(super) fn note_flip_argument(&mut self, target: Place, values: &[u32]) {
        let registers = &self.state.registers;
        let marker = FlipMarker(registers.at::<SqThreadTraceUserdata>(MARKER_REGISTER).0);
        if let &[low, high] = values
            && registers.guest() == Guest::Ps5
            && target == Place::Register(SqThreadTraceUserdata::ROW.element(ARGUMENT_REGISTER).absolute())
            && marker.kind() == FLIP_MARKER
        {
            self.state.flip = Some((marker.buffer(), qword(low, high)));
        }
    }
}
