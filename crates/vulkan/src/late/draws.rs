//! Draws whose arguments or predicate only the GPU knows.
//!
//! A shader makes a record for each draw: the host's command, and the values of the registers that the packet
//! writes. The guest's indices past the end of their buffer are zero, which Vulkan does not promise. So a draw
//! that reaches there takes a second command, which reads a padded copy.

use ash::vk;
use bytemuck::{Pod, Zeroable, bytes_of};
use puck_command_processor::{IndexType, Indices, IndirectDraw};
use puck_hardware::registers::*;
use puck_recompiler::{Kind, Supplied};

use crate::assembly::{self, all_ones};
use crate::draw::{Graphics, HostDraw};
use crate::executor::Executor;
use crate::memory::range;
use crate::shader::Stage;
use crate::{Error, Helper, Location, Result, Span};

static DRAW_ARGUMENTS: Helper = Helper { spirv: spirv!("draw_arguments.comp") };
static WIDEN_INDICES: Helper = Helper { spirv: spirv!("widen_indices.comp") };

/// Every draw that there may be is recorded. Past this many, waiting for the count costs less.
const MOST_DRAWS: u32 = 1 << 14;

/// The most indices that room is kept for in the padded copy.
const MOST_INDICES: u32 = 1 << 24;

/// After this many zeroes, every further line or triangle is degenerate.
const PADDING: u32 = 4;

/// The threads in a workgroup of either shader.
const THREADS: u32 = 64;

/// The workgroups that share the copying of indices.
const COPIERS: u32 = 256;

/// A draw's record, as draw_arguments.comp lays it out.
mod record {
    pub const PADDED_COMMAND: u64 = 20;
    pub const REGISTERS: u64 = 40;
    pub const BYTES: u64 = 56;
}

/// The push constants of draw_arguments.comp.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Request {
    table: u64,
    count: u64,
    skip: u64,
    records: u64,
    needs_copy: u64,
    /// The registers of the table, and then VGT_NUM_INSTANCES.
    cells: [u64; 5],
    draws: u32,
    stride: u32,
    index_offset: u32,
    /// The indices that the buffer holds, and those of them that the host can read in place.
    capacity: u32,
    in_place: u32,
    /// Where they start in the host's buffer.
    host_start: u32,
    padding: u32,
    is_indexed: u32,
    /// Without a table: what the filled size starts at, and the instances.
    streamed: [u32; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Widening {
    source: u64,
    target: u64,
    is_needed: u64,
    /// The index that becomes all ones; no index is this wide if there is none.
    restart: u64,
    /// The bytes of an index, and how many there are.
    size: [u32; 2],
}

/// Whether a draw has no stage or effect that the CPU keeps count for.
fn is_simple(registers: &Registers) -> bool {
    let stages = registers.get::<VgtShaderStagesEn>();
    !(stages.hs_en() || stages.gs_en())
        && (0..4).all(|stream| registers.stream_buffers(stream).is_none())
        && registers.get::<CbColorControl>().mode() <= 1
        && registers.get::<DbRenderControl>().0 == 0
}

/// Whether leaving out the host's draws leaves out all that a draw does.
pub(super) fn only_rasterises(
    executor: &mut Executor,
    graphics: &mut Graphics,
    registers: &mut Registers,
) -> Result<bool> {
    if !is_simple(registers) {
        return Ok(false);
    }
    graphics.update(executor, registers)?;
    let is_pure = |stage: &Stage| {
        let has_stores =
            stage.translation().writes_anywhere || stage.bindings.buffers.iter().any(|buffer| buffer.written);
        stage.translation().kind == Kind::Vertex || !(has_stores || stage.writes_images())
    };
    Ok(graphics.vertex.as_ref().is_some_and(is_pure))
}

/// An index buffer that draws may take any part of.
#[derive(Clone, Copy)]
struct IndexBuffer {
    indices: Indices,
    restart: Option<u32>,
}

impl IndexBuffer {
    /// Whether a copy with 32-bit indices stands for it exactly.
    fn can_be_widened(&self) -> bool {
        let Indices { address, kind, available } = self.indices;
        (1..=MOST_INDICES).contains(&available)
            && address.get().is_multiple_of(kind.bytes())
            && (kind != IndexType::U32 || self.restart.is_none_or(|index| index == u32::MAX))
    }

    /// The type under which the host can read it in place.
    fn host_type(&self) -> Option<vk::IndexType> {
        let kind = self.indices.kind;
        let host = if kind == IndexType::U16 { vk::IndexType::UINT16 } else { vk::IndexType::UINT32 };
        (kind != IndexType::U8 && self.restart.is_none_or(|index| index == all_ones(kind))).then_some(host)
    }

    fn size(&self) -> u64 {
        u64::from(self.indices.available) * self.indices.kind.bytes()
    }

    /// Makes the padded copy, if the dword at `is_needed` turns out not to be zero.
    fn widen(&self, executor: &mut Executor, is_needed: u64) -> Result<Span> {
        let Indices { address, kind, available } = self.indices;
        let size = 4 * u64::from(available + PADDING);
        let target = executor.late.widened.reserve(&mut executor.context, size, Location::Device)?.span();
        let widening = Widening {
            source: executor.packet_operand(address, self.size())?.address,
            target: target.address,
            is_needed,
            restart: self.restart.map_or(u64::MAX, u64::from),
            size: [kind.bytes() as u32, available],
        };
        let groups = [(available + PADDING).div_ceil(THREADS).min(COPIERS), 1, 1];
        executor.context.run(&WIDEN_INDICES, &[], bytes_of(&widening), groups).map(|()| target)
    }
}

/// Records the draws of a packet, or returns false if the CPU must know their arguments.
pub(super) fn indirect(
    executor: &mut Executor,
    graphics: &mut Graphics,
    registers: &mut Registers,
    draw: &IndirectDraw,
) -> Result<bool> {
    let draws = draw.table.map_or(1, |table| table.draws);
    let assembly = assembly::host_assembly(registers, draw.indices)?;
    let Some((topology, restart)) =
        assembly.filter(|_| is_simple(registers) && (1..=MOST_DRAWS).contains(&draws))
    else {
        return Ok(false);
    };
    let buffer = draw.indices.map(|indices| IndexBuffer { indices, restart });
    // A point is drawn again for each zero past the end.
    let has_points = assembly::primitive(registers)?.becomes_points(registers);
    let is_mapped = |buffer: IndexBuffer| {
        executor.context.memory.space.check(buffer.indices.address, buffer.size()).is_ok()
    };
    if buffer.is_some_and(|buffer| has_points || !buffer.can_be_widened() || !is_mapped(buffer)) {
        return Ok(false);
    }
    let mut request = request(executor, registers, draw, buffer)?;
    graphics.update(executor, registers)?;
    let is_plain =
        |stage: &Stage| stage.translation().kind == Kind::Vertex && !stage.translation().fetches_indices;
    if !graphics.vertex.as_ref().is_some_and(is_plain) {
        return Ok(false);
    }
    let in_place = acquire(executor, graphics, registers, buffer)?;
    request.host_start = in_place.map_or(0, |it| it.start);
    // Reading the arguments may write the targets back, so they are bound again afterwards.
    executor.surfaces.abandon();
    let records = executor
        .late
        .commands
        .reserve(&mut executor.context, u64::from(draws) * record::BYTES + 4, Location::Device)?
        .span();
    let needs_copy = records.at(u64::from(draws) * record::BYTES);
    executor.context.recorder.fill(needs_copy, 4, 0)?;
    (request.records, request.needs_copy) = (records.address, needs_copy.address);
    place_table(executor, draw, &mut request)?;
    executor.context.run(&DRAW_ARGUMENTS, &[], bytes_of(&request), [draws.div_ceil(THREADS), 1, 1])?;
    let padded = buffer.map(|buffer| buffer.widen(executor, needs_copy.address)).transpose()?;
    let host = HostDraw {
        topology,
        restart: restart.is_some(),
        indices: None,
        count: 0,
        instances: 0,
        first: 0,
        arguments: Some(records),
    };
    graphics.update(executor, registers)?;
    if acquire(executor, graphics, registers, buffer)? != in_place {
        return Ok(false);
    }
    let commands = [
        (buffer.is_none() || in_place.is_some()).then_some((in_place.map(|it| it.buffer), 0)),
        padded.map(|padded| (Some((padded, vk::IndexType::UINT32)), record::PADDED_COMMAND)),
    ];
    record(executor, graphics, registers, (draw, host), commands).map(|()| true)
}

/// Makes late the registers that the packet writes, and gathers what else the records follow from.
fn request(
    executor: &mut Executor,
    registers: &mut Registers,
    draw: &IndirectDraw,
    buffer: Option<IndexBuffer>,
) -> Result<Request> {
    let capacity = buffer.map_or(0, |buffer| buffer.indices.available);
    let mut request = Request {
        draws: 1,
        stride: registers.get::<VgtStrmoutDrawOpaqueVertexStride>().vertex_stride(),
        index_offset: registers.get::<GeIndxOffset>().0,
        capacity,
        in_place: buffer.and_then(|buffer| buffer.host_type()).map_or(0, |_| capacity),
        is_indexed: buffer.is_some().into(),
        streamed: [registers.get::<VgtStrmoutDrawOpaqueOffset>().0, registers.get::<VgtNumInstances>().0],
        ..Request::default()
    };
    let mut cell = |offset: Option<RegisterOffset>| {
        offset.map_or(Ok(0), |offset| executor.late_cell(registers, offset).map(|cell| cell.address))
    };
    request.skip = cell(draw.conditional.then_some(CpPredNotVisible::ROW.offset))?;
    let Some(table) = draw.table else {
        return Ok(Request {
            count: cell(Some(VgtStrmoutDrawOpaqueBufferFilledSize::ROW.offset))?,
            ..request
        });
    };
    let written = table.registers.into_iter().chain([Some(VgtNumInstances::ROW.offset)]);
    for (address, offset) in request.cells.iter_mut().zip(written) {
        *address = cell(offset)?;
    }
    Ok(Request { draws: table.draws, stride: table.stride, ..request })
}

fn place_table(executor: &mut Executor, draw: &IndirectDraw, request: &mut Request) -> Result<()> {
    let Some(table) = draw.table else { return Ok(()) };
    if let Some(count) = table.count {
        // Placing either range may move the other.
        executor.packet_operand(table.address, draw.table_size())?;
        request.count = executor.packet_operand(count, 4)?.address;
    }
    request.table = executor.packet_operand(table.address, draw.table_size())?.address;
    Ok(())
}

/// Indices that the host reads where they are. Their buffer is bound from its start, since lavapipe 22.3 ignores
/// a binding's offset in an indirect draw.
#[derive(Clone, Copy, PartialEq)]
struct InPlace {
    buffer: (Span, vk::IndexType),
    start: u32,
}

/// Places all that the stages use, and the indices if the host can read them.
fn acquire(
    executor: &mut Executor,
    graphics: &mut Graphics,
    registers: &Registers,
    buffer: Option<IndexBuffer>,
) -> Result<Option<InPlace>> {
    let readable = buffer.and_then(|buffer| Some((buffer, buffer.host_type()?)));
    let extra = readable.map(|(buffer, _)| range(buffer.indices.address, buffer.size()));
    let placed =
        executor.acquire(registers, &mut [graphics.vertex.as_mut(), graphics.pixel.as_mut()], extra)?;
    let Some((span, (buffer, kind))) = placed.zip(readable) else { return Ok(None) };
    let start = i32::try_from(span.offset / buffer.indices.kind.bytes()).map_err(Error::unsupported)?;
    let whole = Span { offset: 0, address: span.address - span.offset, ..span };
    Ok(Some(InPlace { buffer: (whole, kind), start: start.cast_unsigned() }))
}

/// The indices of a host command, and its place in a record.
type Command = (Option<(Span, vk::IndexType)>, u64);

/// Records the host's draws. `host` has the first record as its arguments.
fn record(
    executor: &mut Executor,
    graphics: &mut Graphics,
    registers: &mut Registers,
    (draw, host): (&IndirectDraw, HostDraw),
    commands: [Option<Command>; 2],
) -> Result<()> {
    let Graphics { vertex: Some(vertex), pixel, output, .. } = graphics else { return Ok(()) };
    let (draws, written) = draw.table.map_or((1, [None; 4]), |table| (table.draws, table.registers));
    // The stages must find the registers again where they are kept.
    written.into_iter().flatten().for_each(|offset| registers.mark_late(offset));
    for record in (0..draws).filter_map(|index| Some(host.arguments?.at(u64::from(index) * record::BYTES))) {
        for stage in [&mut *vertex].into_iter().chain(pixel.as_mut()) {
            stage.supply(|wanted| {
                let Supplied::LateRegister(address) = wanted else { return None };
                let at = written
                    .iter()
                    .rposition(|offset| offset.is_some_and(|offset| offset.absolute() == address.into()))?;
                Some(record.address + record::REGISTERS + 4 * at as u64)
            });
        }
        for (indices, offset) in commands.into_iter().flatten() {
            let host = HostDraw { indices, arguments: Some(record.at(offset)), ..host };
            output.draw(executor, registers, vertex, pixel.as_mut(), &host)?;
        }
    }
    Ok(())
}
