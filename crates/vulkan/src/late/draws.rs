//! Indirect draws whose primitives the host assembles.
//!
//! The guest's indices past the end of their buffer are zero, which Vulkan does not promise. So a draw that reaches
//! there takes the second command of its record, which reads a padded copy.

use ash::vk;
use bytemuck::{Pod, Zeroable, bytes_of};
use puck_command_processor::{IndexType, Indices};
use puck_hardware::registers::*;

use super::arguments::{Packet, Recipe, Records, THREADS, has_streams};
use crate::assembly::{self, all_ones};
use crate::draw::{Graphics, HostDraw, index_type};
use crate::executor::Executor;
use crate::memory::range;
use crate::{Error, Helper, Location, Result, Span};

pub(super) static RECIPE: Recipe = Recipe { helper: Helper { spirv: spirv!("draw_arguments.comp") }, record };
static WIDEN_INDICES: Helper = Helper { spirv: spirv!("widen_indices.comp") };

/// The most indices that room is kept for in the padded copy.
const MOST_INDICES: u32 = 1 << 24;

/// After this many zeroes, every further line or triangle is degenerate.
const PADDING: u32 = 4;

/// The workgroups that share the copying of indices.
const COPIERS: u32 = 256;

/// The own constants of draw_arguments.comp.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Assembled {
    needs_copy: u64,
    index_offset: u32,
    /// The indices that the host can read in place, and where they start in its buffer.
    in_place: u32,
    host_start: u32,
    padding: u32,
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
        let is_readable = kind != IndexType::U8 && self.restart.is_none_or(|index| index == all_ones(kind));
        is_readable.then(|| index_type(kind))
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

fn record(
    executor: &mut Executor,
    graphics: &mut Graphics,
    registers: &mut Registers,
    (draw, request): Packet<'_>,
) -> Result<bool> {
    let assembly = assembly::host_assembly(registers, draw.indices)?;
    let Some((topology, restart)) = assembly.filter(|_| !has_streams(registers)) else { return Ok(false) };
    let buffer = draw.indices.map(|indices| IndexBuffer { indices, restart });
    // A point is drawn again for each zero past the end.
    let has_points = assembly::primitive(registers)?.becomes_points(registers);
    if buffer.is_some_and(|buffer| has_points || !buffer.can_be_widened()) {
        return Ok(false);
    }
    let in_place = acquire(executor, graphics, registers, buffer)?;
    let records = Records::reserve(executor, draw)?;
    executor.context.recorder.fill(records.flag(), 4, 0)?;
    let own = Assembled {
        needs_copy: records.flag().address,
        index_offset: registers.get::<GeIndxOffset>().0,
        in_place: in_place.and(buffer).map_or(0, |buffer| buffer.indices.available),
        host_start: in_place.map_or(0, |it| it.start),
        padding: 0,
    };
    request.run(executor, (draw, records), bytes_of(&own))?;
    let padded = buffer.map(|buffer| buffer.widen(executor, own.needs_copy)).transpose()?;
    graphics.update(executor, registers)?;
    if acquire(executor, graphics, registers, buffer)? != in_place {
        return Ok(false);
    }
    let restart = restart.is_some();
    let host =
        HostDraw { topology, restart, indices: None, count: 0, instances: 0, first: 0, arguments: None };
    let commands = [
        (buffer.is_none() || in_place.is_some())
            .then_some(HostDraw { indices: in_place.map(|it| it.buffer), ..host }),
        padded.map(|padded| HostDraw { indices: Some((padded, vk::IndexType::UINT32)), ..host }),
    ];
    draw_each(executor, graphics, registers, records, commands).map(|()| true)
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

/// Records the host's draws, with those of each record's two `commands` that may be used.
fn draw_each(
    executor: &mut Executor,
    graphics: &mut Graphics,
    registers: &mut Registers,
    records: Records,
    commands: [Option<HostDraw>; 2],
) -> Result<()> {
    let Graphics { vertex: Some(vertex), pixel, output, .. } = graphics else { return Ok(()) };
    records.first.forget(registers);
    for record in records.each() {
        for stage in [&mut *vertex].into_iter().chain(pixel.as_mut()) {
            stage.supply(|wanted| record.register(wanted));
        }
        for (which, host) in (0..).zip(commands).filter_map(|(which, host)| Some((which, host?))) {
            let host = HostDraw { arguments: Some(record.command(which)), ..host };
            output.draw(executor, registers, vertex, pixel.as_mut(), &host)?;
        }
    }
    Ok(())
}
