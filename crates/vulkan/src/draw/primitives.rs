//! Getting a draw's vertices to the stage that runs them.

use ash::vk;
use puck_command_processor::{Draw, IndexType, Statistic};
use puck_hardware::registers::{Registers, VgtGsInstanceCnt, VgtShaderStagesEn};
use puck_recompiler::{Kind, Primitive, Supplied};

use super::{Graphics, HostDraw};
use crate::assembly::{self, Reader, Vertices};
use crate::executor::Executor;
use crate::query::Queries;
use crate::shader::Stage;
use crate::{Result, Span};

/// A list of primitives, for a module that fetches its own indices.
#[derive(Clone, Copy)]
pub(super) struct List {
    pub indices: Option<(Span, IndexType)>,
    pub count: u32,
    /// What is added to each index.
    pub offset: u32,
}

impl List {
    /// The `count` indices from `first` on.
    pub fn part(self, first: u32, count: u32) -> Self {
        match self.indices {
            Some((span, kind)) => {
                Self { indices: Some((span.at(u64::from(first) * kind.bytes()), kind)), count, ..self }
            }
            None => Self { indices: None, count, offset: self.offset.wrapping_add(first) },
        }
    }

    pub fn supply(self, stage: &mut Stage) {
        stage.supply(|wanted| match wanted {
            Supplied::Indices => Some(self.indices.map_or(0, |(span, _)| span.address)),
            Supplied::IndexBytes => Some(self.indices.map_or(0, |(_, kind)| kind.bytes())),
            Supplied::IndexLimit => Some(self.count.into()),
            Supplied::IndexOffset => Some(self.offset.into()),
            _ => None,
        });
    }

    /// The host draw that takes these indices to the vertex module `stage`.
    #[inline]
    pub fn host_draw(self, stage: &mut Stage, primitive: Primitive, instances: u32) -> HostDraw {
        let topology = assembly::list_topology(primitive);
        let draw =
            HostDraw { topology, restart: false, indices: None, count: self.count, instances, first: 0 };
        if primitive == Primitive::Rectangle {
            self.supply(stage);
            return HostDraw { count: (self.count / 3).saturating_mul(6), ..draw };
        }
        let kind = |kind| if kind == IndexType::U16 { vk::IndexType::UINT16 } else { vk::IndexType::UINT32 };
        HostDraw {
            indices: self.indices.map(|(span, width)| (span, kind(width))),
            first: self.offset,
            ..draw
        }
    }
}

impl Graphics {
    /// Draws with the state and the stages that have been prepared.
    #[inline]
    pub(super) fn draw_primitives(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        draw: &Draw,
    ) -> Result<()> {
        let Self { vertex: Some(vertex), pixel, output, assembler, workgroups, .. } = self else {
            return Ok(());
        };
        let is_plain = matches!(vertex.translation().kind, Kind::Vertex);
        let host_assembles = is_plain && assembly::primitive(registers)? != Primitive::Rectangle;
        let reader = if host_assembles { Reader::Host } else { Reader::Module };
        let vertices = assembler.assemble(executor, registers, draw, reader)?;
        if executor.queries.counts_statistics(registers) {
            count_statistics(&mut executor.queries, registers, draw, &vertices);
        }
        if vertices.primitives == 0 {
            executor.surfaces.abandon();
            return Ok(());
        }
        let placed = executor.acquire(registers, &mut [Some(vertex), pixel.as_mut()], vertices.range())?;
        let list = List { indices: vertices.indices(placed), count: vertices.count, offset: vertices.offset };
        if !is_plain {
            let input = (list, vertices.primitive, draw.instances);
            output.supply_remap(vertex);
            return workgroups.run(executor, registers, vertex, input, |executor, pull, draw| {
                output.draw(executor, registers, pull, pixel.as_mut(), draw)
            });
        }
        let (topology, restart) = vertices.host;
        let host =
            HostDraw { topology, restart, ..list.host_draw(vertex, vertices.primitive, draw.instances) };
        output.draw(executor, registers, vertex, pixel.as_mut(), &host)
    }
}

/// The hardware may shade a shared vertex once or many times, so any count between those is right.
fn count_statistics(queries: &mut Queries, registers: &Registers, draw: &Draw, vertices: &Vertices) {
    let instancing = registers.get::<VgtGsInstanceCnt>();
    let invocations = match registers.get::<VgtShaderStagesEn>().gs_en() {
        true if instancing.enable() => instancing.cnt().max(1),
        enabled => enabled.into(),
    };
    let counts = [
        (Statistic::InputVertices, draw.count),
        (Statistic::VertexInvocations, draw.count),
        (Statistic::InputPrimitives, vertices.primitives),
        (Statistic::GeometryInvocations, vertices.primitives.saturating_mul(invocations)),
    ];
    for (statistic, each_instance) in counts {
        queries.add(statistic, u64::from(each_instance) * u64::from(draw.instances));
    }
}
