//! The observer: notes each packet and each draw of the frame in hand.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use puck_capture::Scanout;
use puck_command_processor::{Fetched, Marker, Queue};
use puck_gpu::{Checked, Observer, Store, Work};
use puck_hardware::Guest;
use puck_hardware::registers::{RegisterOffset, Registers, elements};
use puck_vulkan::{Probe, Result, Vulkan};
use rustc_hash::FxHashMap;

use super::contents::{Contents, Site};
use super::results::{self, Results};
use super::shaders::Shaders;
use super::{Settings, bindings, troubles};
use crate::decode::state;
use crate::frame::{Draw, Frame, Group, Packet, Pass};

/// How many draws, and how many dwords of packets, a frame lists.
const MOST_DRAWS: usize = 200_000;
const MOST_DWORDS: usize = 8 << 20;
/// Markers deeper than this have no name.
const MOST_MARKERS: usize = 32;
/// Past this many compressed bytes, shaders get no listing.
const MOST_LISTED_BYTES: usize = 64 << 20;

/// The markers that are open on one queue.
#[derive(Default)]
struct Nest {
    names: Vec<String>,
    depth: usize,
}

pub(super) struct Recorder {
    guest: Guest,
    settings: Settings,
    /// By the owner of the queue's registers.
    nests: BTreeMap<u16, Nest>,
    probe: Probe,
    /// Nothing while a frame only runs.
    open: Option<Open>,
}

/// The frame in hand, and what it takes to add to it.
#[derive(Default)]
struct Open {
    frame: Frame,
    dwords: usize,
    /// The queue of the last packet.
    queue: Option<Queue>,
    /// For each queue, the registers of the table at its last draw.
    registers: BTreeMap<u16, Vec<(RegisterOffset, u32)>>,
    regions: FxHashMap<Vec<String>, usize>,
    groups: FxHashMap<Group, usize>,
    shaders: Shaders,
    contents: Contents,
    results: Results,
}

/// The place of `value` in `list`, to which it is added if it is new.
fn intern<T: Clone + Eq + std::hash::Hash>(
    places: &mut FxHashMap<T, usize>,
    list: &mut Vec<T>,
    value: T,
) -> usize {
    *places.entry(value).or_insert_with_key(|value| {
        list.push(value.clone());
        list.len() - 1
    })
}

fn summary(work: &Work) -> String {
    match work {
        Work::Draw(draw) => {
            let unit = if draw.indices.is_some() { "indices" } else { "vertices" };
            let instances = if draw.instances > 1 { format!(" x {}", draw.instances) } else { String::new() };
            format!("{} {} {unit}{instances}", draw.origin.packet, draw.count)
        }
        Work::Dispatch(dispatch) => {
            let [x, y, z] = dispatch.groups;
            format!("{} {x}x{y}x{z} groups", dispatch.origin.packet)
        }
    }
}

impl Recorder {
    pub fn new(guest: Guest, settings: Settings) -> Self {
        Self { guest, settings, nests: BTreeMap::new(), probe: Probe::default(), open: None }
    }

    pub fn begin(&mut self, is_wanted: bool) {
        self.open = is_wanted.then(|| Open {
            frame: Frame { guest: self.guest, ..Frame::default() },
            contents: Contents::new(&self.settings),
            ..Open::default()
        });
    }

    pub fn check(&mut self, checked: &Checked<'_>) {
        if let Some(Open { frame, contents, results, .. }) = &mut self.open {
            results.check(
                (self.settings.picture_bytes != 0).then_some(&mut contents.gallery),
                frame,
                checked,
            );
        }
    }

    pub fn end(&mut self, presented: Option<(Scanout, puck_gpu::Frame)>) -> Frame {
        let Some(Open { mut frame, mut contents, mut results, .. }) = self.open.take() else {
            return Frame::default();
        };
        results.settle(&mut contents.gallery, &mut frame);
        if let Some((scanout, pixels)) = presented.filter(|_| self.settings.picture_bytes != 0) {
            frame.screen = Some(results::screen(&mut contents.gallery, &mut frame, &scanout, pixels.rgba));
        }
        frame.store.close();
        frame
    }

    fn work(&mut self, vulkan: &mut Vulkan, registers: &mut Registers, work: Work) -> Result<()> {
        let Some(open) = &mut self.open else { return work.run(vulkan, registers) };
        if open.frame.draws.len() >= MOST_DRAWS {
            open.frame.unlisted[0] += 1;
            return work.run(vulkan, registers);
        }
        open.results.settle(&mut open.contents.gallery, &mut open.frame);
        let markers = self.nests.get(&registers.owner).map(|nest| nest.names.clone()).unwrap_or_default();
        let listings = self.settings.listings
            && open.frame.store.size() < self.settings.picture_bytes + MOST_LISTED_BYTES;
        let is_draw = matches!(work, Work::Draw(_));
        let (shaders, stages) = open.shaders.of(vulkan, (registers, is_draw), &mut open.frame, listings)?;
        let mut bound = bindings::of(vulkan, registers, &work, &stages);
        let mut draw = Draw { shaders, ..open.draw(registers, &work, markers, &bound) };
        let fields = bound.iter_mut().map(|it| it.fields.take().map(|group| open.group(group))).collect();

        let site = &mut Site { vulkan, probe: &mut self.probe, frame: &mut open.frame };
        let begun = open.contents.before(site, &mut draw, (bound, fields), &stages)?;
        let old = site.vulkan.report();
        draw.nanoseconds =
            site.probe.time(site.vulkan, |vulkan| work.run(vulkan, registers))?.as_nanos() as u64;
        let new = site.vulkan.report();
        (draw.refusals, draw.faults) =
            (troubles::refusals(&old.skipped, &new.skipped), troubles::since(&old.faults, &new.faults));
        let host = if is_draw && draw.refusals.is_empty() { site.vulkan.host_state() } else { Vec::new() };
        open.contents.after(site, &mut draw, begun)?;

        let groups = if is_draw { state::of_draw(registers, host) } else { state::of_dispatch(registers) };
        draw.state = groups.into_iter().map(|group| open.group(group)).collect();
        open.frame.draws.push(draw);
        (self.settings.on_draw)();
        Ok(())
    }
}

impl Open {
    fn group(&mut self, group: Group) -> usize {
        intern(&mut self.groups, &mut self.frame.groups, group)
    }

    /// What is known of a draw before it runs.
    fn draw(
        &mut self,
        registers: &Registers,
        work: &Work,
        markers: Vec<String>,
        bound: &[bindings::Bound],
    ) -> Draw {
        let (origin, is_dispatch) = match work {
            Work::Draw(draw) => (draw.origin, false),
            Work::Dispatch(dispatch) => (dispatch.origin, true),
        };
        Draw {
            is_dispatch,
            summary: summary(work),
            address: origin.address,
            queue: self.queue.unwrap_or(Queue::Graphics).to_string(),
            packets_end: self.frame.packets.len(),
            pass: self.pass(is_dispatch, bound),
            region: intern(&mut self.regions, &mut self.frame.regions, markers),
            changes: self.changes(registers),
            ..Draw::default()
        }
    }

    fn pass(&mut self, is_dispatch: bool, bound: &[bindings::Bound]) -> usize {
        let targets =
            bound.iter().filter(|it| it.is_target).map(|it| format!("{}: {}", it.name, it.description));
        let targets = match targets.collect::<Vec<_>>().join("; ") {
            _ if is_dispatch => "compute".to_owned(),
            none if none.is_empty() => "no targets".to_owned(),
            targets => targets,
        };
        let passes = &mut self.frame.passes;
        if passes.last().is_none_or(|last| last.targets != targets) {
            passes.push(Pass { targets });
        }
        passes.len() - 1
    }

    fn changes(&mut self, registers: &Registers) -> Vec<[u32; 3]> {
        let last = self.registers.entry(registers.owner).or_insert_with(|| {
            let reset = Registers::new(registers.guest());
            elements().map(|element| (element.offset(), reset.read(element.offset()))).collect()
        });
        let changes = last.iter_mut().filter_map(|(offset, old)| {
            let new = registers.read(*offset);
            (*old != new).then(|| [offset.absolute(), std::mem::replace(old, new), new])
        });
        changes.collect()
    }

    fn packet(&mut self, Fetched { queue, address, words, is_skipped }: Fetched<'_>) {
        self.queue = Some(queue);
        let frame = &mut self.frame;
        let last = frame.packets.iter().rev().take(16).find(|last| last.queue == queue);
        let has_drawn = frame.draws.last().is_some_and(|draw| draw.packets_end == frame.packets.len());
        // A packet that waits is read again at each look.
        if !has_drawn && last.is_some_and(|last| (last.address, &last.words[..]) == (address, words)) {
            return;
        }
        // Each is charged for its place in the list too.
        self.dwords += words.len() + 2;
        match self.dwords <= MOST_DWORDS {
            true => frame.packets.push(Packet { queue, address, words: words.to_vec(), is_skipped }),
            false => frame.unlisted[1] += 1,
        }
    }
}

/// The recorder as the GPU's thread holds it.
pub(super) struct Shared(pub Arc<Mutex<Recorder>>);

impl Shared {
    fn with_contents(
        &self,
        vulkan: &mut Vulkan,
        act: impl FnOnce(&mut Contents, &mut Site<'_>) -> Result<()>,
    ) -> Result<()> {
        let Recorder { probe, open: Some(Open { frame, contents, results, .. }), .. } = &mut *self.0.lock()
        else {
            return Ok(());
        };
        results.settle(&mut contents.gallery, frame);
        act(contents, &mut Site { vulkan, probe, frame })
    }
}

impl Observer for Shared {
    fn watches_packets(&self) -> bool {
        self.0.lock().open.is_some()
    }

    fn packet(&mut self, packet: Fetched<'_>) {
        self.0.lock().open.iter_mut().for_each(|open| open.packet(packet));
    }

    fn marker(&mut self, registers: &Registers, marker: Marker<'_>) {
        let mut recorder = self.0.lock();
        let Nest { names, depth } = recorder.nests.entry(registers.owner).or_default();
        match marker {
            Marker::Push(name) => {
                names.push(String::from_utf8_lossy(name).into_owned());
                *depth += 1;
            }
            Marker::Pop => *depth = depth.saturating_sub(1),
        }
        names.truncate(MOST_MARKERS.min(*depth));
    }

    fn store(&mut self, vulkan: &mut Vulkan, range: Range<u64>, store: Store) -> Result<()> {
        self.with_contents(vulkan, |contents, site| {
            contents.before_store(site, &range, store == Store::Transfer)
        })
    }

    fn work(&mut self, vulkan: &mut Vulkan, registers: &mut Registers, work: Work) -> Result<()> {
        self.0.lock().work(vulkan, registers, work)
    }

    fn pause(&mut self, vulkan: &mut Vulkan) -> Result<()> {
        self.with_contents(vulkan, |contents, site| contents.before_store(site, &(0..u64::MAX), true))
    }
}
