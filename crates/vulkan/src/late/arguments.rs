//! Draws whose arguments or predicate only the GPU knows.
//!
//! A shader makes a record for each draw: the host's commands, and the values of the registers that the packet
//! writes.

use bytemuck::{Pod, Zeroable, bytes_of};
use puck_command_processor::IndirectDraw;
use puck_hardware::registers::*;
use puck_recompiler::{Kind, Supplied};

use super::{draws, modules};
use crate::draw::Graphics;
use crate::executor::Executor;
use crate::geometry::only_exports;
use crate::shader::Stage;
use crate::{Helper, Location, Result, Span, assembly};

/// Every draw that there may be is recorded. Past this many, waiting for the count costs less.
const MOST_DRAWS: u32 = 1 << 14;

/// The same for a workgroup program, where each takes two mesh draws. The draws that there turn out to be then
/// run ahead of the pass, as compute work.
const MOST_MESH_DRAWS: u32 = 128;

/// The threads in a workgroup of the shaders here.
pub(super) const THREADS: u32 = 64;

/// One draw, as arguments.glsl lays it out.
#[derive(Clone, Copy)]
pub(crate) struct Record {
    span: Span,
    /// See [`puck_command_processor::Table::registers`].
    registers: [Option<RegisterOffset>; 4],
}

impl Record {
    const COMMAND_BYTES: u64 = 20;
    const REGISTERS: u64 = 40;
    const EXTENTS: u64 = 64;
    const BYTES: u64 = 96;

    /// The first or the second of its host commands.
    pub fn command(&self, which: u64) -> Span {
        self.span.at(which * Self::COMMAND_BYTES)
    }

    /// The [`Supplied::Extent`] that goes with that.
    pub fn extent(&self, which: u64) -> Span {
        self.span.at(Self::EXTENTS + 16 * which)
    }

    /// The address of a late register, if this draw has a value of its own for it.
    pub(super) fn register(&self, wanted: Supplied) -> Option<u64> {
        let Supplied::LateRegister(address) = wanted else { return None };
        let is_it =
            |offset: &Option<RegisterOffset>| offset.is_some_and(|it| it.absolute() == address.into());
        Some(self.span.address + Self::REGISTERS + 4 * self.registers.iter().rposition(is_it)? as u64)
    }

    /// Has the next draw's stages look for those registers anew.
    pub(super) fn forget(&self, registers: &mut Registers) {
        self.registers.into_iter().flatten().for_each(|offset| registers.mark_late(offset));
    }
}

/// The records of one packet.
#[derive(Clone, Copy)]
pub(super) struct Records {
    pub first: Record,
    count: u32,
}

impl Records {
    pub fn reserve(executor: &mut Executor, draw: &IndirectDraw) -> Result<Self> {
        let (count, registers) = draw.table.map_or((1, [None; 4]), |table| (table.draws, table.registers));
        let size = u64::from(count) * Record::BYTES + 4;
        let span = executor.late.commands.reserve(&mut executor.context, size, Location::Device)?.span();
        Ok(Self { first: Record { span, registers }, count })
    }

    /// A dword behind them.
    pub fn flag(&self) -> Span {
        self.first.span.at(u64::from(self.count) * Record::BYTES)
    }

    pub fn each(self) -> impl Iterator<Item = Record> {
        let record = move |index| Record { span: self.first.span.at(index * Record::BYTES), ..self.first };
        (0..self.count.into()).map(record)
    }
}

/// The push constants of arguments.glsl.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Constants {
    table: u64,
    count: u64,
    skip: u64,
    records: u64,
    /// The registers of the table, and then VGT_NUM_INSTANCES.
    cells: [u64; 5],
    draws: u32,
    stride: u32,
    /// 0 for counting vertices, 1 for indices and 2 for a grid.
    kind: u32,
    /// The indices that the buffer holds.
    capacity: u32,
    /// Without a table: what the filled size starts at, and the instances.
    streamed: [u32; 2],
}

/// How one kind of indirect draw is made.
pub(super) struct Recipe {
    /// A shader that includes arguments.glsl.
    pub helper: Helper,
    /// Records the draws of a packet whose stages have been prepared, or returns false.
    pub record: fn(&mut Executor, &mut Graphics, &mut Registers, Packet<'_>) -> Result<bool>,
}

/// A packet, and what makes its records.
pub(super) type Packet<'a> = (&'a IndirectDraw, Request);

/// The shader of a recipe, and what it is asked for.
pub(super) struct Request(&'static Helper, Constants);

impl Constants {
    /// Makes late the registers that the packet writes, and gathers what else the records follow from.
    fn new(executor: &mut Executor, registers: &mut Registers, draw: &IndirectDraw) -> Result<Self> {
        let mut request = Self {
            draws: 1,
            stride: registers.get::<VgtStrmoutDrawOpaqueVertexStride>().vertex_stride(),
            capacity: draw.indices.map_or(0, |indices| indices.available),
            streamed: [registers.get::<VgtStrmoutDrawOpaqueOffset>().0, registers.get::<VgtNumInstances>().0],
            ..Self::default()
        };
        let mut cell = |offset: Option<RegisterOffset>| {
            offset.map_or(Ok(0), |offset| executor.late_cell(registers, offset).map(|cell| cell.address))
        };
        request.skip = cell(draw.conditional.then_some(CpPredNotVisible::ROW.offset))?;
        let Some(table) = draw.table else {
            return Ok(Self {
                count: cell(Some(VgtStrmoutDrawOpaqueBufferFilledSize::ROW.offset))?,
                ..request
            });
        };
        let written = table.registers.into_iter().chain([Some(VgtNumInstances::ROW.offset)]);
        for (address, offset) in request.cells.iter_mut().zip(written) {
            *address = cell(offset)?;
        }
        let kind = if table.is_grid { 2 } else { draw.indices.is_some().into() };
        Ok(Self { draws: table.draws, stride: table.stride, kind, ..request })
    }
}

impl Request {
    /// Has the shader make the records. `own` are its own constants.
    pub fn run(
        self,
        executor: &mut Executor,
        (draw, records): (&IndirectDraw, Records),
        own: &[u8],
    ) -> Result<()> {
        let Self(helper, mut constants) = self;
        // Reading the arguments may write the targets back, so they are bound again afterwards.
        executor.surfaces.abandon();
        if let Some(table) = draw.table {
            if let Some(count) = table.count {
                // Placing either range may move the other.
                executor.packet_operand(table.address, draw.table_size())?;
                constants.count = executor.packet_operand(count, 4)?.address;
            }
            constants.table = executor.packet_operand(table.address, draw.table_size())?.address;
        }
        constants.records = records.first.span.address;
        let push = crate::helper::constants(bytes_of(&constants), own);
        executor.context.run(helper, &[], &push, [constants.draws.div_ceil(THREADS), 1, 1])
    }
}

/// Whether a draw runs only its last stage, and for nothing but what the guest's shaders do.
fn is_simple(registers: &Registers) -> bool {
    let stages = registers.get::<VgtShaderStagesEn>();
    !stages.hs_en()
        && (stages.primgen_en() || !stages.gs_en())
        && registers.get::<CbColorControl>().mode() <= 1
        && registers.get::<DbRenderControl>().0 == 0
}

pub(crate) fn has_streams(registers: &Registers) -> bool {
    (0..4).any(|stream| registers.stream_buffers(stream).is_some())
}

/// Whether leaving out the host's draws leaves out all that a draw does.
pub(super) fn only_rasterises(
    executor: &mut Executor,
    graphics: &mut Graphics,
    registers: &mut Registers,
) -> Result<bool> {
    if !is_simple(registers) || has_streams(registers) {
        return Ok(false);
    }
    graphics.update(executor, registers)?;
    let is_pure = |stage: &Stage| stage.translation().kind == Kind::Vertex || only_exports(stage);
    Ok(graphics.vertex.as_ref().is_some_and(is_pure))
}

/// Records the draws of a packet, or returns false if the CPU must know their arguments.
pub(super) fn indirect(
    executor: &mut Executor,
    graphics: &mut Graphics,
    registers: &mut Registers,
    draw: &IndirectDraw,
) -> Result<bool> {
    let space = &executor.context.memory.space;
    let is_readable = draw.indices.is_none_or(|indices| {
        let size = u64::from(indices.available) * indices.kind.bytes();
        size != 0 && space.check(indices.address, size).is_ok()
    });
    let draws = draw.table.map_or(1, |table| table.draws);
    if !(is_readable && is_simple(registers) && (1..=MOST_DRAWS).contains(&draws)) {
        return Ok(false);
    }
    if assembly::host_assembly(registers, draw.indices)?.is_none()
        && assembly::listed_vertices(registers, &modules::whole(draw))?.is_none()
    {
        return Ok(false);
    }
    // Registers that have been made late would cost a wait of their own.
    if draws > MOST_MESH_DRAWS {
        graphics.update(executor, registers)?;
        if graphics.vertex.as_ref().is_none_or(|stage| stage.translation().kind != Kind::Vertex) {
            return Ok(false);
        }
    }
    let constants = Constants::new(executor, registers, draw)?;
    graphics.update(executor, registers)?;
    let Some(translation) =
        graphics.vertex.as_ref().filter(|_| !graphics.is_drawn_apart()).map(Stage::translation)
    else {
        return Ok(false);
    };
    let is_assembled = translation.kind == Kind::Vertex && !translation.fetches_indices;
    let Recipe { helper, record } = if is_assembled { &draws::RECIPE } else { &modules::RECIPE };
    Ok(executor.context.can_run(helper)?
        && record(executor, graphics, registers, (draw, Request(helper, constants)))?)
}
