//! Getting a draw's vertices to the vertex module.

use ash::vk;
use puck_command_processor::{Draw, IndexType, Indices};
use puck_hardware::registers::*;
use puck_recompiler::{Kind, Primitive, Supplied};

use super::{Graphics, HostDraw};
use crate::executor::Executor;
use crate::{Error, Result};

/// What a draw supplies to its geometry stage.
pub fn primitive(registers: &Registers) -> Result<Primitive> {
    Ok(topology(registers)?.0)
}

fn topology(registers: &Registers) -> Result<(Primitive, vk::PrimitiveTopology)> {
    use vk::PrimitiveTopology as Topology;
    Ok(match registers.get::<VgtPrimitiveType>().prim_type() {
        1 => (Primitive::Point, Topology::POINT_LIST),
        2 => (Primitive::Line, Topology::LINE_LIST),
        3 => (Primitive::Line, Topology::LINE_STRIP),
        4 => (Primitive::Triangle, Topology::TRIANGLE_LIST),
        5 => (Primitive::Triangle, Topology::TRIANGLE_FAN),
        6 => (Primitive::Triangle, Topology::TRIANGLE_STRIP),
        17 => (Primitive::Rectangle, Topology::TRIANGLE_LIST),
        other => return Err(Error::unsupported(format_args!("topology {other} is not supported"))),
    })
}

impl Graphics {
    /// Draws with the state and the stages that have been prepared.
    pub(super) fn draw_primitives(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        draw: &Draw,
    ) -> Result<()> {
        let (primitive, topology) = topology(registers)?;
        let Some(vertex) = self.vertex.as_mut().filter(|stage| stage.translation().kind == Kind::Vertex)
        else {
            return Err(Error::unsupported("a primitive shader that is not pass-through is not supported"));
        };
        let range = draw.indices.map(|indices| index_range(registers, draw, indices)).transpose()?;
        let span = executor.acquire(registers, &mut [Some(vertex), self.pixel.as_mut()], range)?;
        let first = registers.get::<GeIndxOffset>().0;
        let kind = draw.indices.map(|indices| indices.kind);
        let mut host = HostDraw {
            topology,
            restart: false,
            indices: None,
            count: draw.count,
            instances: draw.instances,
            first,
        };
        if primitive == Primitive::Rectangle {
            vertex.supply(|wanted| match wanted {
                Supplied::Indices => Some(span.map_or(0, |span| span.address)),
                Supplied::IndexBytes => Some(kind.map_or(0, IndexType::bytes)),
                Supplied::IndexLimit => Some(draw.count.into()),
                Supplied::IndexOffset => Some(first.into()),
                _ => None,
            });
            (host.count, host.first) = ((draw.count / 3).saturating_mul(6), 0);
        } else {
            let wide = kind == Some(IndexType::U32);
            host.indices =
                span.map(|span| (span, if wide { vk::IndexType::UINT32 } else { vk::IndexType::UINT16 }));
        }
        self.output.draw(executor, registers, vertex, self.pixel.as_mut(), &host)
    }
}

fn index_range(registers: &Registers, draw: &Draw, indices: Indices) -> Result<std::ops::Range<u64>> {
    let start = indices.address.get();
    let is_plain = indices.kind != IndexType::U8
        && indices.available == draw.count
        && start.is_multiple_of(indices.kind.bytes())
        && !registers.get::<GeMultiPrimIbResetEn>().reset_en();
    if !is_plain {
        return Err(Error::unsupported("8-bit, short, unaligned or restarting indices are not supported"));
    }
    Ok(start..start + u64::from(draw.count) * indices.kind.bytes())
}
