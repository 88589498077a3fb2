//! Draws of primitive shaders that share their compute work.
//!
//! A gathering runs ahead of one render pass. It deals the lists of all its draws with one dispatch, runs each module
//! with one more, and packs what they export with two. Neighbours with equal state are then one indirect draw.

mod table;

use ash::vk;
use puck_recompiler::{Kind, Primitive, Supplied, Translation};

use super::exporter::host_vertices;
use super::input::{Batch, Part};
use super::packing::{COMMAND_BYTES, Packing, Sizes, Stretch, count_bytes};
use super::reused::{Arena, Reused};
use super::sharing::{Head, Sharing, spread};
use crate::executor::{BATCH_LENGTH, Executor};
use crate::recorder::AheadNumber;
use crate::shader::Stage;
use crate::{Context, Location, Result, Span};
use table::Table;

/// The room for primitives doubles whenever it runs out, from the first of these to the second, whose lists fit in 16 MiB.
const PRIMITIVES: [u32; 2] = [1 << 14, 500_000];

/// The most dispatches of guest shaders, the most workgroups of them all, and the most host draws.
const MOST_DISPATCHES: u32 = 256;
const MOST_GROUPS: u32 = 1 << 17;
const MOST_STRETCHES: u32 = 4096;

/// Every host can dispatch this many workgroups, and draw with this many distinct indices.
const LONGEST_DISPATCH: u32 = 0xffff;
const NAMES: u64 = 1 << 24;

/// The room of a module's first dispatch. Each further one has four times that of the last.
const FIRST_GROUPS: u32 = 256;

/// Of an entry of [`Supplied::Groups`], and of an indirect dispatch with its padding.
const ENTRY_BYTES: u64 = 16;

/// A batch with this many draws is sent off where a gathering is full, so that the GPU has work and no further
/// gathering is cut short.
const SHORTEST_BATCH: u32 = 512;

/// The device memory of a gathering, but for the vertex records.
#[derive(Clone, Copy)]
struct Lists {
    /// The workgroups' vertices, and then the packed indices. It comes first, since lavapipe 22.3 ignores their
    /// offset in an indirect draw.
    vertices: Span,
    exported: Span,
    corners: Span,
    dispatches: Span,
    groups: Span,
    commands: Span,
    counts: Span,
}

impl Lists {
    fn reserve(context: &mut Context, buffer: &mut Reused, primitives: u32) -> Result<Self> {
        let each = u64::from(primitives);
        let [dispatches, groups] = [MOST_DISPATCHES, MOST_GROUPS].map(|count| ENTRY_BYTES * u64::from(count));
        let commands = COMMAND_BYTES * u64::from(MOST_STRETCHES);
        let sizes = [12 * each, 12 * each, 4 * each, dispatches, groups, commands, count_bytes(primitives)];
        let mut next = buffer.reserve(context, sizes.iter().sum(), Location::Device)?.span();
        let [vertices, exported, corners, dispatches, groups, commands, counts] = sizes.map(|size| {
            let span = next;
            next = next.at(size);
            span
        });
        Ok(Self { vertices, exported, corners, dispatches, groups, commands, counts })
    }
}

/// The workgroups of all draws that have one module and one descriptor set.
#[derive(Clone, Copy)]
struct Dispatch {
    key: (u64, vk::DescriptorSet),
    command: Span,
    groups: Span,
    /// The workgroups that it has room for, and the most that it may have so far.
    room: u32,
    used: u32,
}

/// The gathering that takes draws.
struct Open {
    number: AheadNumber,
    /// The vertices of a primitive.
    each: u32,
    lists: Lists,
    table: Span,
    primitives: u32,
    runs: u32,
    groups: u32,
    stretches: u32,
    last: Option<Tail>,
}

/// The last stretch.
#[derive(Clone, Copy)]
struct Tail {
    module: u64,
    records: Span,
    groups: u32,
    /// The length of the batch once it was drawn, if further draws may join it.
    drawn_at: Option<u32>,
}

/// What is needed of a module's [`puck_recompiler::Workgroups`]. A copy spares the module's reference count, whose
/// atomic updates would wait for all writes to upload memory.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub output: Primitive,
    /// The primitives that are dealt together, and the most vertices of a workgroup.
    run: u32,
    vertices: u32,
    record_bytes: u64,
    names: u64,
    /// The host vertices of a primitive.
    drawn: u32,
}

impl Shape {
    /// That of a module which shares vertices.
    #[inline]
    pub fn of(translation: &Translation) -> Option<Self> {
        let Kind::Workgroups(shape) = &translation.kind else { return None };
        Some(Self {
            output: shape.output,
            run: shape.primitives,
            vertices: shape.shared_vertices?,
            record_bytes: shape.record_bytes.into(),
            names: shape.names.into(),
            drawn: host_vertices(&shape.pull, shape.output),
        })
    }
}

/// What one draw takes.
#[derive(Clone, Copy)]
struct Need {
    each: u32,
    primitives: u32,
    runs: u32,
    /// At most.
    groups: u32,
    words: usize,
}

impl Need {
    #[inline(always)]
    fn new(stage: &Stage, shape: Shape, part: &Part<'_>) -> Self {
        let each = shape.output.vertices();
        let spread = |run| spread(run, each, Some(shape.vertices));
        let (whole, last) = (spread(shape.run), spread(part.count - (part.size[0] - 1) * shape.run));
        let groups = ((part.size[0] - 1) * whole + last) * part.size[1];
        let words = stage.bindings.parameters.len();
        Self { each, primitives: part.primitives(), runs: part.size[0], groups, words }
    }
}

/// A host draw that is yet to be recorded.
pub(super) struct Pulled {
    pub records: Span,
    pub indices: Span,
    /// The most indices from there to its last.
    pub count: u32,
    pub command: Span,
}

/// What is kept from one gathering to the next.
#[derive(Default)]
pub(super) struct Gatherer {
    lists: Reused,
    /// The primitives that those have room for.
    room: u32,
    table: Option<Table>,
    open: Option<Open>,
    dispatches: Vec<Dispatch>,
    /// The uniform block of a dispatch.
    root: Vec<u32>,
}

impl Gatherer {
    /// Adds `part`, whose indices were `placed`, as work of a stage that has been acquired. Returns what draws it,
    /// unless the last draw does. That may be only if it `is_alike`: all state behind the stage is the same.
    #[inline(always)]
    pub fn add(
        &mut self,
        (executor, arena): (&mut Executor, &mut Arena),
        (stage, shape): (&mut Stage, Shape),
        (part, placed): (Part<'_>, Option<Span>),
        is_alike: bool,
    ) -> Result<Option<Pulled>> {
        let need = Need::new(stage, shape, &part);
        if !self.takes(&executor.context, need) {
            executor.context.recorder.barrier();
        }
        let size = u64::from(need.groups) * shape.record_bytes;
        let records = arena.take(&mut executor.context, size)?;
        if !executor.context.recorder.is_ahead_open() {
            self.begin(&mut executor.context, need)?;
        }
        let length = executor.context.recorder.length();
        let dispatch = self.dispatch(executor, stage, need.groups)?;
        let (Some(open), Some(table)) = (&mut self.open, &mut self.table) else { return Ok(None) };
        let goes_on = |tail: &Tail| {
            let end = tail.records.at(u64::from(tail.groups) * shape.record_bytes);
            let has_names = u64::from(tail.groups + need.groups) * shape.names < NAMES;
            is_alike
                && has_names
                && (tail.module, tail.drawn_at, end) == (stage.module.id, Some(length), records)
        };
        let joined = open.last.filter(goes_on);
        let tail = joined.unwrap_or(Tail { module: stage.module.id, records, groups: 0, drawn_at: None });
        let batch = Batch::Listed(part);
        let of_batch = batch.values(placed, open.table);
        stage.supply(|wanted| open.value(wanted, (&dispatch, &tail)).or_else(|| of_batch(wanted)));
        let list = part.list(placed);
        let (indices, index_bytes) =
            list.indices.map_or((open.table, 0), |(span, kind)| (span, kind.bytes() as u32));
        let head = Head {
            indices: indices.address,
            dispatch: dispatch.command.address,
            groups: dispatch.groups.address,
            earlier: open.primitives,
            first_run: open.runs,
            index_bytes,
            index_offset: list.offset,
            instance_primitives: part.count,
            run: shape.run,
            most_vertices: shape.vertices,
            instances: part.size[1],
            padding: [0; 2],
        };
        table.add_draw(&head, &stage.bindings.parameters, need.runs);
        let pulled = joined.is_none().then(|| open.add_stretch(table, records, (need, shape.drawn)));
        (open.primitives, open.runs) = (open.primitives + need.primitives, open.runs + need.runs);
        table.set_totals(open.runs, Sizes::new(open.primitives, open.stretches));
        let drawn_at = joined.map(|_| executor.context.recorder.length() + 1);
        open.last = Some(Tail { groups: tail.groups + need.groups, drawn_at, ..tail });
        let is_last =
            length >= SHORTEST_BATCH && !(arena.has_room(size) && self.takes(&executor.context, need));
        executor.context.recorder.count_ahead(if is_last { BATCH_LENGTH } else { 1 });
        executor.commit([&*stage]);
        Ok(pulled)
    }

    /// Says that the last draw has just been recorded, and that its command may stand for further ones.
    pub fn allow_joining(&mut self, context: &Context) {
        if let Some(Open { last: Some(tail), .. }) = &mut self.open {
            tail.drawn_at = Some(context.recorder.length());
        }
    }

    /// Whether a gathering is open, and has room for a draw.
    #[inline(always)]
    fn takes(&self, context: &Context, need: Need) -> bool {
        let (Some(open), Some(table)) = (&self.open, &self.table) else { return false };
        context.recorder.ahead_number() == Some(open.number)
            && open.each == need.each
            && open.primitives + need.primitives <= self.room
            && open.runs + need.runs <= LONGEST_DISPATCH
            && open.groups + need.groups <= MOST_GROUPS
            && open.stretches < MOST_STRETCHES
            && self.dispatches.len() < MOST_DISPATCHES as usize
            && table.has_room(need.runs, need.words)
    }

    /// Records the steps around the guest's shaders, for as many draws as there will be.
    #[cold]
    fn begin(&mut self, context: &mut Context, need: Need) -> Result<()> {
        let wanted = self.open.take().map_or(0, |open| open.primitives) + need.primitives;
        let room = wanted
            .next_power_of_two()
            .clamp(PRIMITIVES[0], PRIMITIVES[1])
            .max(need.primitives.next_multiple_of(4));
        let lists = Lists::reserve(context, &mut self.lists, self.room.max(room))?;
        self.room = self.room.max(room);
        let table = match &mut self.table {
            Some(table) => table,
            none => none.insert(Table::new(context)?),
        };
        let (places, each) = (table.begin(context, need.runs, need.words)?, need.each);
        context.recorder.fill(lists.dispatches, ENTRY_BYTES * u64::from(MOST_DISPATCHES), 0)?;
        let sharing = Sharing {
            table: places.table.address,
            runs: places.runs.address,
            vertices: lists.vertices.address,
            corners: lists.corners.address,
            each: each.into(),
        };
        sharing.run(context, places.dealing)?;
        let ahead = context.recorder.split()?;
        let packing = Packing {
            source: lists.exported.address,
            target: lists.vertices.address,
            counts: lists.counts.address,
            commands: lists.commands.address,
            sizes: places.packing.address,
            stretches: places.stretches.address,
            each: each.into(),
        };
        packing.run(context, places.packing)?;
        let (number, table) = (context.recorder.go_ahead(ahead), places.table);
        self.dispatches.clear();
        self.open = Some(Open {
            number,
            each,
            lists,
            table,
            primitives: 0,
            runs: 0,
            groups: 0,
            stretches: 0,
            last: None,
        });
        Ok(())
    }

    /// Makes room for `groups` in a dispatch of `stage`, which is recorded if it is new.
    #[inline(always)]
    fn dispatch(&mut self, executor: &mut Executor, stage: &mut Stage, groups: u32) -> Result<Dispatch> {
        let key = (stage.module.id, stage.descriptor_set());
        match self.dispatches.iter_mut().rfind(|it| it.key == key) {
            Some(known) if known.used + groups <= known.room => {
                known.used += groups;
                Ok(*known)
            }
            full => {
                let room = full.map_or(FIRST_GROUPS, |it| 4 * it.room);
                self.add_dispatch(executor, stage, (groups, room))
            }
        }
    }

    #[inline(never)]
    fn add_dispatch(
        &mut self,
        executor: &mut Executor,
        stage: &mut Stage,
        (used, room): (u32, u32),
    ) -> Result<Dispatch> {
        let open = self.open.as_mut().expect("a gathering is open");
        let dispatch = Dispatch {
            key: (stage.module.id, stage.descriptor_set()),
            command: open.lists.dispatches.at(ENTRY_BYTES * self.dispatches.len() as u64),
            groups: open.lists.groups.at(ENTRY_BYTES * u64::from(open.groups)),
            room: room.min(LONGEST_DISPATCH).min(MOST_GROUPS - open.groups).max(used),
            used,
        };
        self.root.clear();
        self.root.extend(bytemuck::cast_slice::<_, u32>(&[dispatch.groups.address, open.table.address]));
        std::mem::swap(&mut stage.bindings.parameters, &mut self.root);
        let recorded = executor.dispatch_ahead_indirect(stage, dispatch.command);
        std::mem::swap(&mut stage.bindings.parameters, &mut self.root);
        recorded?;
        open.groups += dispatch.room;
        self.dispatches.push(dispatch);
        Ok(dispatch)
    }
}

impl Open {
    /// What tells the next draw's stage where its lists are.
    #[inline(always)]
    fn value(&self, wanted: Supplied, (dispatch, tail): (&Dispatch, &Tail)) -> Option<u64> {
        let (corners, indices) = (4 * u64::from(self.primitives), 4 * u64::from(self.primitives * self.each));
        match wanted {
            Supplied::Groups => Some(dispatch.groups.address),
            Supplied::Vertices => Some(self.lists.vertices.address + indices),
            Supplied::Corners => Some(self.lists.corners.address + corners),
            Supplied::OutputIndices => Some(self.lists.exported.address + indices),
            Supplied::Records => Some(tail.records.address),
            Supplied::FirstGroup => Some(tail.groups.into()),
            _ => None,
        }
    }

    /// Has the next draw begin a stretch.
    fn add_stretch(&mut self, table: &mut Table, records: Span, (need, drawn): (Need, u32)) -> Pulled {
        let command = self.lists.commands.at(COMMAND_BYTES * u64::from(self.stretches));
        table.add_stretch(Stretch { first: self.primitives, drawn });
        self.stretches += 1;
        Pulled {
            records,
            indices: self.lists.vertices,
            count: (self.primitives + need.primitives) * self.each,
            command,
        }
    }
}
