//! A cached image, and which of its parts agree with guest memory.

use std::ops::Range;

use puck_hardware::surface::{Keys, Surface};

use super::baseline::Baseline;
use super::fast_clear::FastClear;
use super::image::{Image, Shape};
use super::in_place;
use super::need::{Need, PlaneNeed};
use super::passes::Passes;
use super::plane::{Plane, PlaneKey};
use super::tiler::Region;
use crate::{Context, Error, Result, Watch};

/// No step moves more than this through scratch memory, unless one slab is larger.
const STEP_BYTES: u64 = 64 << 20;

/// Who has the contents of a part.
#[derive(Default)]
enum Holder {
    #[default]
    Guest,
    /// Both, for as long as the watch sees no change.
    Both(Watch),
    Image,
}

/// Metadata whose fast clears the image shows.
struct Applied {
    keys: Keys,
    watch: Watch,
    expanded: bool,
}

/// One slab of one level of one plane.
#[derive(Default)]
struct Part {
    holder: Holder,
    applied: [Option<Applied>; 3],
}

/// What parts are made current for.
#[derive(Clone, Copy)]
pub struct Purpose {
    /// Their metadata keys are to be set to "expanded".
    pub expands: bool,
    /// They are about to be written.
    pub writes: bool,
}

/// What it takes to make a part current.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Work {
    None,
    Clear,
    Load,
}

impl Part {
    fn work(&mut self, ctx: &Context, clears: &[Option<&FastClear>; 3], expands: bool) -> Work {
        let current = match &mut self.holder {
            Holder::Guest => false,
            Holder::Both(watch) => !ctx.changed(watch),
            Holder::Image => true,
        };
        let cleared = clears.iter().zip(&mut self.applied).all(|(clear, applied)| match (clear, applied) {
            (None, _) => true,
            (Some(clear), Some(applied)) => {
                applied.keys == clear.keys
                    && (applied.expanded || !expands)
                    && !ctx.changed(&mut applied.watch)
            }
            (Some(_), None) => false,
        });
        match (current, cleared) {
            (false, _) => Work::Load,
            (true, false) => Work::Clear,
            (true, true) => Work::None,
        }
    }
}

pub struct Entry {
    pub image: Image,
    pub planes: Vec<Plane>,
    /// By plane, level and slab.
    parts: Vec<Vec<Vec<Part>>>,
    /// When it was last bound, and when it was last written or else made.
    pub used: u64,
    pub written: u64,
    /// How many images have been made at its addresses since.
    pub rivals: u64,
}

/// Whether `have` holds `want` as its first slices.
fn includes(have: Surface, want: Surface) -> bool {
    have == want
        || !have.volume && have.slices > want.slices && Surface { slices: want.slices, ..have } == want
}

impl Entry {
    /// An entry for `need` with room for `slices`.
    pub fn new(ctx: &mut Context, need: &Need, slices: u32, now: u64) -> Result<Self> {
        let extra = slices - need.shape.slices;
        let grown = |key: PlaneKey| PlaneKey {
            surface: Surface { slices: key.surface.slices + extra, ..key.surface },
            ..key
        };
        let planes =
            need.planes.iter().map(|plane| Plane::new(ctx, grown(plane.key))).collect::<Result<Vec<_>>>()?;
        let parts =
            planes.iter().map(|plane| plane.layout.levels.iter().map(|_| Vec::new()).collect()).collect();
        let image = Image::new(ctx, Shape { slices, ..need.shape })?;
        if let Some(PlaneKey { surface, .. }) = need.planes.first().map(|plane| &plane.key) {
            ctx.device.name(*image.raw, format_args!("surface {}", surface.address));
        }
        Ok(Self { image, planes, parts, used: now, written: now, rivals: 0 })
    }

    /// The first of its planes that `need` would use, if it can stand for the image that `need` describes.
    pub fn offers(&self, need: &Need) -> Option<usize> {
        let (have, want) = (self.image.shape, need.shape);
        let deep_enough = have.slices == want.slices || have.slices > want.slices && !have.is_volume();
        if !deep_enough || (Shape { format: want.format, slices: want.slices, ..have }) != want {
            return None;
        }
        let same = |(have, want): (&Plane, &PlaneNeed)| {
            includes(have.key.surface, want.key.surface)
                && PlaneKey { surface: want.key.surface, ..have.key } == want.key
        };
        if have.format == want.format
            && self.planes.len() == need.planes.len()
            && self.planes.iter().zip(&need.planes).all(same)
        {
            return Some(0);
        }
        let (sampled_as, want) = (need.sampled_as?, need.planes[0].key);
        self.planes.iter().map(|plane| plane.key).position(|have| {
            (have.aspect, have.depth) == sampled_as
                && (have.first_level, have.order) == (want.first_level, want.order)
                && includes(have.surface, want.surface)
        })
    }

    /// The guest memory of each plane.
    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.planes.iter().map(|plane| plane.layout.whole(plane.key.surface.slices))
    }

    /// The whole slabs that hold `slices` of a level.
    pub fn region(&self, plane: usize, level: u32, slices: &Range<u32>) -> Region {
        let Plane { key, layout } = &self.planes[plane];
        let (depth, count) = (1 << layout.slab_depth(), self.image.shape.level(level - key.first_level)[2]);
        Region {
            level,
            slices: slices.start.min(count - 1) / depth * depth
                ..slices.end.next_multiple_of(depth).min(count),
        }
    }

    /// The parts of a region, each with its own region.
    fn parts(&mut self, plane: usize, region: &Region) -> impl Iterator<Item = (&mut Part, Region)> {
        let depth = 1 << self.planes[plane].layout.slab_depth();
        let Region { level, slices: Range { start, end } } = *region;
        let parts = &mut self.parts[plane][level as usize];
        parts.resize_with(parts.len().max(end.div_ceil(depth) as usize), Part::default);
        let regions = (start..end)
            .step_by(depth as usize)
            .map(move |first| Region { level, slices: first..end.min(first + depth) });
        parts[(start / depth) as usize..].iter_mut().zip(regions)
    }

    /// The runs of a region's parts for which `sort` gives the same answer, other than `skipped`.
    fn runs<T: Copy + Eq>(
        &mut self,
        plane: usize,
        region: &Region,
        skipped: T,
        mut sort: impl FnMut(&mut Part) -> T,
    ) -> Vec<(T, Region)> {
        let layout = &self.planes[plane].layout;
        let longest = (STEP_BYTES / layout.stride) << layout.slab_depth();
        let mut runs: Vec<(T, Region)> = Vec::new();
        for (part, own) in self.parts(plane, region) {
            match (sort(part), runs.last_mut()) {
                (kind, _) if kind == skipped => {}
                (kind, Some((last, run)))
                    if kind == *last
                        && run.slices.end == own.slices.start
                        && (run.slices.len() as u64) < longest =>
                {
                    run.slices.end = own.slices.end;
                }
                (kind, _) => runs.push((kind, own)),
            }
        }
        runs
    }

    /// Whether a region has fast clears that are yet to be filled in and expanded.
    pub fn awaits_keys(&mut self, ctx: &Context, plane: usize, region: &Region, need: &PlaneNeed) -> bool {
        let clears = need.clears_of(region);
        clears.iter().any(Option::is_some)
            && self.parts(plane, region).any(|(part, _)| part.work(ctx, &clears, true) != Work::None)
    }

    /// Makes a region show what the guest would see there through `clears`. Returns the runs whose keys were read.
    pub fn refresh(
        &mut self,
        ctx: &mut Context,
        passes: &mut Passes,
        (plane, region): (usize, &Region),
        clears: [Option<&FastClear>; 3],
        purpose: Purpose,
    ) -> Result<Vec<Region>> {
        let mut keyed = Vec::new();
        for (work, run) in
            self.runs(plane, region, Work::None, |part| part.work(ctx, &clears, purpose.expands))
        {
            passes.staging.begin(ctx);
            // The watches come first, so that they see a write which the load misses.
            let watch =
                |range| if purpose.writes { ctx.memory.watch_briefly(range) } else { ctx.watch(range) };
            let watches = (work == Work::Load).then(|| self.watch(plane, &run, watch));
            self.fill(ctx, passes, (plane, &run), &clears, work)?;
            if let Some(watches) = watches {
                self.agree(plane, &run, watches);
                self.parts(plane, &run).for_each(|(part, _)| part.applied = Default::default());
            }
            keyed.extend(clears.iter().any(Option::is_some).then_some(run));
        }
        Ok(keyed)
    }

    /// Does the work for one run.
    fn fill(
        &mut self,
        ctx: &mut Context,
        passes: &mut Passes,
        (plane, run): (usize, &Region),
        clears: &[Option<&FastClear>; 3],
        work: Work,
    ) -> Result<()> {
        let (plane, image, mut clears) = (&self.planes[plane], &mut self.image, clears.iter().flatten());
        let traffic = &mut ctx.memory.traffic;
        *if work == Work::Load { &mut traffic.loaded } else { &mut traffic.cleared } += plane.bytes(run);
        let rows = match work {
            Work::Load if !plane.load_zeros(ctx, passes, image, run)? => {
                plane.read_guest(ctx, passes, run, plane.size(image, run))?
            }
            _ if clears.clone().all(|clear| in_place::can_clear(ctx, (plane, image), clear)) => {
                return clears.try_for_each(|clear| passes.clear_in_place(ctx, (plane, image), run, clear));
            }
            _ => plane.read_image(ctx, passes, image, run)?,
        };
        clears.try_for_each(|clear| clear.apply(ctx, &mut passes.mixed_keys, run, &rows))?;
        plane.write_image(ctx, passes, image, run, &rows)
    }

    /// Notes that a region shows the fast clears of `need`'s metadata as it is now.
    pub fn note_keys(
        &mut self,
        ctx: &mut Context,
        plane: usize,
        region: &Region,
        need: &PlaneNeed,
        expanded: bool,
    ) {
        for (part, own) in self.parts(plane, region) {
            for (applied, clear) in part.applied.iter_mut().zip(&need.clears) {
                let Some((keys, range)) =
                    clear.as_ref().and_then(|clear| Some((clear.keys, clear.range(&own)?)))
                else {
                    continue;
                };
                let watch = if expanded { ctx.written_back(range) } else { ctx.watch(range) };
                *applied = Some(Applied { keys, watch, expanded });
            }
        }
    }

    /// Notes that only the image has a region's contents. Returns the runs of which that is new.
    pub fn soil(&mut self, plane: usize, region: &Region) -> impl Iterator<Item = Region> + use<> {
        let was_dirty =
            |part: &mut Part| matches!(std::mem::replace(&mut part.holder, Holder::Image), Holder::Image);
        self.runs(plane, region, true, was_dirty).into_iter().map(|(_, run)| run)
    }

    /// A region as it is now.
    pub fn baseline(
        &mut self,
        ctx: &mut Context,
        passes: &mut Passes,
        plane: usize,
        region: &Region,
    ) -> Result<Baseline> {
        passes.staging.begin(ctx);
        Baseline::new(ctx, passes, (&self.planes[plane], &mut self.image), region)
    }

    /// Writes a region to guest memory: all of it, or what has changed since `baseline`.
    pub fn write_back(
        &mut self,
        ctx: &mut Context,
        passes: &mut Passes,
        plane: usize,
        region: &Region,
        baseline: Option<&Baseline>,
    ) -> Result<()> {
        let Self { planes, image, .. } = self;
        passes.staging.begin(ctx);
        ctx.memory.traffic.written_back += planes[plane].bytes(region);
        let written = match baseline {
            Some(baseline) => baseline.merge(ctx, passes, (&planes[plane], image), region),
            None => planes[plane].write_guest(ctx, passes, image, region),
        };
        if matches!(written, Err(Error::OutOfMemory)) {
            return written;
        }
        if baseline.is_some() || self.planes[plane].key.is_too_precise() {
            self.parts(plane, region).for_each(|(part, _)| part.holder = Holder::Guest);
        } else {
            let watches = self.watch(plane, region, |range| ctx.written_back(range));
            self.agree(plane, region, watches);
        }
        written
    }

    /// A watch of each part.
    fn watch(
        &mut self,
        plane: usize,
        region: &Region,
        mut watch: impl FnMut(Range<u64>) -> Watch,
    ) -> Vec<Watch> {
        let regions: Vec<Region> = self.parts(plane, region).map(|(_, own)| own).collect();
        regions.iter().map(|own| watch(self.planes[plane].range(own))).collect()
    }

    fn agree(&mut self, plane: usize, region: &Region, watches: Vec<Watch>) {
        self.parts(plane, region)
            .zip(watches)
            .for_each(|((part, _), watch)| part.holder = Holder::Both(watch));
    }
}
