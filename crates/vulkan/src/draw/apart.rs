//! Draws that blend into signed fixed point which the host holds as floats.
//!
//! Only the way through guest memory between two draws clamps such a target. Primitives may overlap, so each
//! becomes a draw of its own.

use puck_command_processor::{Draw, Indices};
use puck_hardware::registers::*;

use super::Graphics;
use crate::executor::Executor;
use crate::{Error, Result};

/// Each costs a write-back and a load of the target.
const MOST_PRIMITIVES: u32 = 1 << 10;

/// Values of VGT_PRIMITIVE_TYPE.
const TRIANGLE_STRIP: u32 = 6;
const FANS_AND_QUAD_STRIPS: [u32; 3] = [5, 20, 21];

/// The topologies that can be cut anywhere: the indices of a primitive, and the distance to the next one's.
const CUTS: [(u32, u32, u32); 7] =
    [(1, 1, 1), (2, 2, 2), (3, 2, 1), (4, 3, 3), (TRIANGLE_STRIP, 3, 1), (17, 3, 3), (19, 4, 4)];

impl Graphics {
    /// Whether the last update was for such a draw.
    pub fn is_drawn_apart(&self) -> bool {
        self.output.setups.current().is_drawn_apart
    }

    /// Draws each primitive on its own and returns true, unless there is only one.
    #[cold]
    pub(super) fn draw_apart(
        &mut self,
        executor: &mut Executor,
        registers: &mut Registers,
        draw: &Draw,
    ) -> Result<bool> {
        let (topology, stages) =
            (registers.get::<VgtPrimitiveType>().prim_type(), registers.get::<VgtShaderStagesEn>());
        let one_quad =
            (FANS_AND_QUAD_STRIPS.contains(&topology) && draw.count <= 4).then_some((topology, 4, 4));
        let cut = CUTS.into_iter().find(|cut| cut.0 == topology).or(one_quad);
        let Some((_, size, step)) = cut.filter(|_| draw.instances == 1 && !stages.hs_en() && !stages.gs_en())
        else {
            return Err(refusal());
        };
        let primitives = draw.count.saturating_sub(size) / step + 1;
        if primitives == 1 {
            return Ok(false);
        }
        let (ids, restarts) =
            (registers.get::<VgtPrimitiveidEn>(), registers.get::<GeMultiPrimIbResetEn>().reset_en());
        if ids.primitiveid_en()
            || ids.ngg_disable_provok_reuse()
            || restarts && draw.indices.is_some()
            || primitives > MOST_PRIMITIVES
        {
            return Err(refusal());
        }
        let (offset, control) = (registers.get::<GeIndxOffset>(), registers.get::<PaSuScModeCntl>());
        let drawn = (0..primitives).try_for_each(|primitive| {
            let first = primitive * step;
            // Every other triangle of a strip winds the other way.
            registers
                .set(control.with_face(control.face() != (topology == TRIANGLE_STRIP && primitive % 2 == 1)));
            registers.set(GeIndxOffset(offset.0.wrapping_add(if draw.indices.is_none() {
                first
            } else {
                0
            })));
            let indices = draw.indices.map(|Indices { address, kind, available }| {
                let (address, available) =
                    (address + u64::from(first) * kind.bytes(), available.saturating_sub(first).min(size));
                Indices { address, kind, available }
            });
            self.draw(executor, registers, &Draw { count: size, indices, ..*draw })
        });
        registers.set(offset);
        registers.set(control);
        drawn.map(|()| true)
    }
}

fn refusal() -> Error {
    Error::unsupported(
        "this draw's primitives cannot be blended one by one, and the device cannot blend its signed fixed-point target",
    )
}
