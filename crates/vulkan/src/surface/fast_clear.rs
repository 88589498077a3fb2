//! Fast clears: keys in DCC, CMASK or HTILE that stand for whole tiles of pixels.
//!
//! Puck never compresses. Tiles whose key says "cleared" are filled in when a surface is used through its
//! metadata, and before anything is drawn over them their keys are set to "expanded". FMASK is treated alike.

use std::ops::Range;

use ash::vk;
use bytemuck::{Pod, Zeroable};
use puck_hardware::format::{Format, Number};
use puck_hardware::surface::{Keys, MetadataLayout, View};
use puck_hardware::tiling::Metadata;
use smallvec::SmallVec;

use super::formats;
use super::plane::PlaneKey;
use super::rows::{GROUP, Rows, Size};
use super::tiler::{Blocks, Placement, Region};
use crate::{Buffer, Context, Error, Helper, Location, Result, Span};

static FAST_CLEAR: Helper = Helper { spirv: spirv!("fast_clear.comp") };
static COMPARE_KEYS: Helper = Helper { spirv: spirv!("compare_keys.comp") };
static FRAGMENTS: Helper = Helper { spirv: spirv!("fragments.comp") };
static SURVEY_KEYS: Helper = Helper { spirv: spirv!("survey_keys.comp") };

/// The bytes of keys that a workgroup of the survey takes, and its most workgroups.
const SURVEY_BYTES: u64 = 4096;
const SURVEY_GROUPS: u64 = 1024;

/// Places among the values and the skips of [`Rules`].
const REGISTER: usize = 4;
const FAR: usize = 5;
pub const BY_TILES: usize = 6;

/// The kinds of `keys.glsl`.
const DCC: u32 = 0;
const CMASK: u32 = 1;
const DEPTH: u32 = 2;
const STENCIL: u32 = 3;
const SAMPLED_DEPTH: u32 = 4;

/// The four dwords of a guest element.
pub type Element = [u32; 4];

/// The block of `keys.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Rules {
    /// What DCC's keys 0x00, 0x40, 0x80 and 0xc0 stand for, the register, and an HTILE key at the far end.
    values: [Element; 8],
    shape: [u32; 4],
    depths: [f32; 2],
    skips: [u32; BY_TILES + 1],
}

/// The keys of one layer of an image, and the GPU's choice of how to clear it.
pub struct Survey {
    pub placement: Placement,
    /// What all keys may stand for, each with the place of its skip.
    pub values: SmallVec<[(usize, vk::ClearValue); FAR]>,
    pub stencil: u8,
    /// How many rows have one key for sure.
    pub piece_height: u32,
    rules: Span,
    /// The bytes of the keys.
    length: u64,
}

impl Survey {
    /// Has the GPU look through the keys, and choose.
    pub fn run(&self, ctx: &mut Context) -> Result<()> {
        let groups = self.length.div_ceil(SURVEY_BYTES).min(SURVEY_GROUPS) as u32;
        ctx.run(&SURVEY_KEYS, &[], bytemuck::bytes_of(&self.placement), [groups, 1, 1])
    }

    /// The dword that is zero if the choice has fallen on `index`.
    pub fn skip(&self, index: usize) -> Span {
        self.rules.at((std::mem::offset_of!(Rules, skips) + 4 * index) as u64)
    }
}

/// The metadata of one plane, and what its keys stand for.
#[derive(Clone)]
pub struct FastClear {
    pub keys: Keys,
    layout: MetadataLayout,
    rules: Rules,
}

/// Where the keys of a multisampled surface lie within a block of DCC is not known, so they must all be alike.
/// This is the word in which the GPU says that some were not.
#[derive(Default)]
pub struct MixedKeys(Option<Buffer>);

impl MixedKeys {
    fn address(&mut self, ctx: &Context) -> Result<u64> {
        if self.0.is_none() {
            self.0.insert(Buffer::new(&ctx.device, 4, Location::Readback)?).bytes_mut().fill(0);
        }
        Ok(self.0.as_ref().map_or(0, |word| word.span().address))
    }

    /// The refusal, if there has been one since the last call.
    pub fn take(&mut self) -> Option<&'static str> {
        let word = self.0.as_mut()?.bytes_mut();
        (word[0] != 0).then(|| {
            word[0] = 0;
            "a fast clear of only some keys in a block of a multisampled surface's DCC is not supported"
        })
    }
}

impl FastClear {
    /// `register` is the target's clear value. A descriptor has none: it reads depth as 0 or 1 by the key.
    pub fn new(ctx: &Context, view: &View, keys: Keys, register: Option<Element>) -> Result<Self> {
        let layout = view.surface.metadata(ctx.guest, keys).map_err(Error::unsupported)?;
        let format = view.format;
        let alpha = match format.channels() {
            3 => None,
            channels => Some(if view.alpha_on_top { channels - 1 } else { 0 }),
        };
        let constant =
            |key: usize| format.ones(|channel| key >> usize::from(Some(channel) != alpha) & 1 != 0);
        let kind = match keys.kind {
            Metadata::Dcc { .. } => DCC,
            Metadata::Cmask | Metadata::Fmask { .. } => CMASK,
            Metadata::Htile if format.bytes() == 1 => STENCIL,
            Metadata::Htile if register.is_some() => DEPTH,
            Metadata::Htile => SAMPLED_DEPTH,
        };
        // Depth that is read as integers is still a float or fixed point by its size.
        let far = if format.bits[0] == 32 { 1f32.to_bits() } else { (1 << format.bits[0]) - 1 };
        let mut rules = Rules::zeroed();
        rules.values[..REGISTER].copy_from_slice(&[0, 1, 2, 3].map(constant));
        (rules.values[REGISTER], rules.values[FAR][0]) = (register.unwrap_or_default(), far);
        rules.values[REGISTER][0] &= u32::MAX >> 32u32.saturating_sub(8 * format.bytes());
        rules.shape = [keys.kind.key_bits(), layout.tile[0], layout.tile[1], kind];
        rules.skips[BY_TILES] = 1;
        Ok(Self { keys, layout, rules })
    }

    /// Where the keys of a region are, if its level has any.
    pub fn range(&self, region: &Region) -> Option<Range<u64>> {
        let keys = &self.layout.keys;
        ((region.level as usize) < keys.levels.len()).then(|| keys.range(region.level, region.slices.clone()))
    }

    /// Where the keys of all levels of the first `slices` slices are.
    pub fn whole(&self, slices: u32) -> Range<u64> {
        self.layout.keys.whole(slices)
    }

    fn blocks<'a>(&'a self, ctx: &mut Context, region: &'a Region) -> Result<Option<Blocks<'a>>> {
        let layout = &self.layout.keys;
        let (Some(range), Some(equation)) = (self.range(region), &layout.equation) else { return Ok(None) };
        Ok(Some(Blocks { layout, equation, region, span: ctx.readable(range)? }))
    }

    fn placement(&self, blocks: &Blocks<'_>, rows: &Rows) -> Result<Placement> {
        blocks.placement(rows, blocks.equation.bits + self.keys.kind.key_bits() - 3)
    }

    /// The register's value and the far one, as the depths that they are in `format`. Zeros without one.
    pub fn depths(&self, format: Option<Format>) -> [f32; 2] {
        [REGISTER, FAR].map(|index| {
            match (format.map(formats::element_of_one), self.rules.values[index][0]) {
                (None, _) => 0.0,
                (Some(0.0), bits) => f32::from_bits(bits),
                (Some(one), bits) => bits as f32 / one,
            }
        })
    }

    /// Places the keys of one slice of a plane, if it has any, and what they stand for.
    pub fn survey(
        &self,
        ctx: &mut Context,
        plane: &PlaneKey,
        region: &Region,
        size: Size,
    ) -> Result<Option<Survey>> {
        let (Some(blocks), Some(range)) = (self.blocks(ctx, region)?, self.range(region)) else {
            return Ok(None);
        };
        let rules = Rules { depths: self.depths(plane.depth), ..self.rules };
        let length = range.end - range.start;
        let no_rows = Rows::packed(size, plane.surface.element_bytes, |_| Ok(Span::default().at(length)))?;
        let (mut placement, span) =
            (self.placement(&blocks, &no_rows)?, ctx.upload(bytemuck::bytes_of(&rules))?);
        placement.extra = span.address;
        let stencil =
            if plane.aspect == vk::ImageAspectFlags::STENCIL { rules.values[REGISTER][0] } else { 0 };
        let value = |index: usize| match plane.aspect {
            vk::ImageAspectFlags::COLOR => {
                vk::ClearValue { color: vk::ClearColorValue { uint32: rules.values[index] } }
            }
            _ => vk::ClearValue {
                depth_stencil: vk::ClearDepthStencilValue { depth: rules.depths[index - REGISTER], stencil },
            },
        };
        let possible = match rules.shape[3] {
            DCC => 0..=REGISTER,
            SAMPLED_DEPTH => REGISTER..=FAR,
            _ => REGISTER..=REGISTER,
        };
        let (values, piece_height) = (possible.map(|index| (index, value(index))).collect(), self.piece()[1]);
        Ok(Some(Survey { placement, values, stencil: stencil as u8, piece_height, rules: span, length }))
    }

    /// The width and height of what has one key for sure.
    fn piece(&self) -> [u32; 2] {
        self.layout.tile.map(|shift| 1 << shift.min(3))
    }

    /// Fills the cleared tiles of `rows`, which hold the region in the guest's format.
    pub fn apply(
        &self,
        ctx: &mut Context,
        mixed: &mut MixedKeys,
        region: &Region,
        rows: &Rows,
    ) -> Result<()> {
        let Some(blocks) = self.blocks(ctx, region)? else { return Ok(()) };
        let Blocks { layout, equation, .. } = blocks;
        if rows.size.samples > 1 && matches!(self.keys.kind, Metadata::Dcc { .. }) {
            let push = [blocks.span.address, mixed.address(ctx)?, 1 << equation.bits];
            ctx.run(
                &COMPARE_KEYS,
                &[],
                bytemuck::bytes_of(&push),
                [(layout.stride >> equation.bits) as u32, rows.size.slices, 1],
            )?;
        }
        let mut placement = self.placement(&blocks, rows)?;
        if let Metadata::Fmask { samples, .. } = self.keys.kind {
            placement.extra = own_fragments(samples).into();
            let [x, y, _] = rows.groups_of_dwords();
            return ctx.run(
                &FRAGMENTS,
                &[samples.into()],
                bytemuck::bytes_of(&placement),
                [x, y, rows.size.slices],
            );
        }
        placement.extra = ctx.upload(bytemuck::bytes_of(&self.rules))?.address;
        let [x, y] = [0, 1].map(|axis| rows.size.extent[axis].div_ceil(GROUP * self.piece()[axis]));
        ctx.run(&FAST_CLEAR, &[], bytemuck::bytes_of(&placement), [x, y, rows.size.slices])
    }

    /// Sets the keys of a region to "expanded". HTILE's depth range becomes 0 to 1.
    pub fn expand(&self, ctx: &mut Context, region: &Region, has_stencil: bool) -> Result<()> {
        let value = match self.keys.kind {
            Metadata::Htile if has_stencil => 0xffff_f3ff,
            Metadata::Htile => 0xfffc_000f,
            Metadata::Dcc { .. } | Metadata::Cmask => u32::MAX,
            Metadata::Fmask { samples, .. } => own_fragments(samples),
        };
        // The other levels lie between one slice and the next.
        let step = if self.layout.keys.levels.len() == 1 { region.slices.len() } else { 1 };
        for first in region.slices.clone().step_by(step) {
            if let Some(range) =
                self.range(&Region { level: region.level, slices: first..first + step as u32 })
            {
                let span = ctx.writable(range.clone())?;
                ctx.recorder.fill(span, range.end - range.start, value)?;
            }
        }
        Ok(())
    }
}

/// A dword of FMASK in which every sample shows the fragment of its own number.
fn own_fragments(samples: u8) -> u32 {
    match samples {
        2 => 0x0202_0202,
        4 => 0xe4e4_e4e4,
        _ => 0x7654_3210,
    }
}

/// The element of a depth surface that holds `depth`.
pub fn depth_element(format: Format, depth: f32) -> Element {
    let bits = match format.number {
        Number::Float => depth.to_bits(),
        _ => (f64::from(depth.clamp(0.0, 1.0)) * f64::from((1 << format.bits[0]) - 1)).round() as u32,
    };
    [bits, 0, 0, 0]
}
