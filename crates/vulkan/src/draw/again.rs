//! The draw that follows a [repeat](Graphics::repeat) in the same pass, and has only other user data and counts.

use puck_command_processor::{Draw, IndexType};
use puck_hardware::registers::{Dirty, GeIndxOffset, GeMaxVtxIndx, GeMinVtxIndx, Registers};

use super::{COMPUTE, GEOMETRY_DATA, Graphics, HostDraw, index_type};
use crate::assembly::index_range;
use crate::executor::Executor;
use crate::surface::Stamp;

/// What the last repeat has left, besides its stages and what the pass has bound.
#[derive(Clone, Copy)]
pub(super) struct Pattern {
    pub stamp: Stamp,
    /// The recorder's count of passes.
    pub pass: u64,
    pub indices: Option<IndexType>,
    pub host: HostDraw,
}

impl Pattern {
    /// The host's draw, if it reads these indices as it did the last, and their place is known.
    #[inline(always)]
    fn host_draw(&self, executor: &Executor, registers: &Registers, draw: &Draw) -> Option<HostDraw> {
        let is_unclamped =
            registers.get::<GeMinVtxIndx>().0 == 0 && registers.get::<GeMaxVtxIndx>().0 == u32::MAX;
        let indices = match (draw.indices, self.indices) {
            (None, None) => None,
            (Some(own), Some(kind)) if own.kind == kind && own.available == draw.count => {
                let (address, span) =
                    (own.address.get(), executor.context.memory.window(self.stamp, &index_range(own))?);
                Some((address & (kind.bytes() - 1) == 0).then(|| (span.at(address % 4), index_type(kind)))?)
            }
            _ => return None,
        };
        let first = registers.get::<GeIndxOffset>().0;
        is_unclamped.then_some(HostDraw {
            indices,
            count: draw.count,
            instances: draw.instances,
            first,
            ..self.host
        })
    }
}

impl Graphics {
    /// Records such a draw and returns true. Whatever stands in the way, an error too, is left to the other paths.
    #[inline(always)]
    pub fn again(&mut self, executor: &mut Executor, registers: &mut Registers, draw: &Draw) -> bool {
        let (Some(pattern), Some(vertex)) = (&self.pattern, &mut self.vertex) else { return false };
        let dirty = registers.dirty() & !COMPUTE;
        let is_observed = !registers.late().is_empty() || executor.queries.counts_statistics(registers);
        if !Dirty::USER_DATA.contains(dirty) || is_observed || executor.stamp() != pattern.stamp {
            return false;
        }
        let Some(host) = pattern.host_draw(executor, registers, draw) else { return false };
        let (now, marks) = (pattern.stamp, self.output.setups.current().targets.marks);
        let is_done = (!dirty.intersects(GEOMETRY_DATA) || executor.follow(registers, vertex, now, marks))
            && match &mut self.pixel {
                Some(pixel) if dirty.contains(Dirty::USER_DATA_PS) => {
                    executor.follow(registers, pixel, now, marks)
                }
                _ => true,
            }
            && self.output.draw_again(executor, pattern.pass, (vertex, self.pixel.as_mut()), &host);
        if is_done {
            registers.take_dirty(dirty);
        } else {
            (self.was_repeat, self.pattern) = (false, None);
        }
        is_done
    }
}
