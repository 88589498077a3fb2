//! The surfaces that descriptors and target registers describe.

use std::ops::Range;

use super::{LINEAR, Surface, SurfaceError};
use crate::descriptor::{ImageDescriptor, ImageKind};
use crate::format::{Format, Number, Packing};
use crate::registers::*;
use crate::tiling::Metadata;
use crate::{Generation, Guest, GuestAddress};

/// The SW_MODE of depth and stencil.
const DEPTH_MODE: u32 = 24;
/// The RESOURCE_TYPE of a colour target that is a volume.
const VOLUME: u32 = 2;

/// The compression metadata of a surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Keys {
    /// Which kind it is.
    pub kind: Metadata,
    /// Its base address, with the pipe XOR.
    pub address: GuestAddress,
}

/// A part of a surface, read in some format.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct View {
    /// The whole surface.
    pub surface: Surface,
    /// How its elements are read.
    pub format: Format,
    /// The width and height of level 0 in texels.
    pub extent: [u32; 2],
    /// The mip levels in view; never empty.
    pub levels: Range<u32>,
    /// The layers in view, or the slices of a volume's first level in view; never empty.
    pub slices: Range<u32>,
    /// The DCC or HTILE metadata that accesses go through.
    pub keys: Option<Keys>,
    /// Whether DCC takes the highest channel for alpha, rather than the lowest.
    pub alpha_on_top: bool,
}

/// `first..=last` cut to `0..count`, keeping at least one.
fn clamped(first: u32, last: u32, count: u32) -> Range<u32> {
    let first = first.min(count - 1);
    first..last.clamp(first, count - 1) + 1
}

impl View {
    /// What an image descriptor shows, or `None` for a null descriptor.
    pub fn of_descriptor(image: &ImageDescriptor, guest: Guest) -> Result<Option<Self>, SurfaceError> {
        let Some(kind) = image.image_kind().filter(|_| image.format() != 0) else { return Ok(None) };
        let code = image.format();
        let format = Format::from_code(code).ok_or(SurfaceError::Format { what: "image", code })?;
        let one_row = matches!(kind, ImageKind::D1 | ImageKind::D1Array);
        let extent = [image.width(), if one_row { 1 } else { image.height() }];
        let [width, height] = [0, 1].map(|axis| extent[axis].div_ceil(format.block()[axis]));
        let mut surface = Surface::plane(image.base(), image.sw_mode(), format.bytes(), width, height);
        if kind.is_multisampled() {
            surface.samples = 1 << image.last_level();
        } else {
            surface.levels = image.max_mip() + 1;
        }
        let levels = clamped(image.base_level(), image.last_level(), surface.levels);
        surface.volume = kind == ImageKind::D3;
        let slices = match kind {
            ImageKind::D1 | ImageKind::D2 | ImageKind::D2Msaa => image.base_array()..image.base_array() + 1,
            // Here `depth` counts the slices of the first level in view.
            ImageKind::D3 if image.array_pitch() == 1 => clamped(image.base_array(), image.depth(), u32::MAX),
            ImageKind::D3 => 0..((image.depth() + 1) >> levels.start).max(1),
            // A cube that is begun has all of its faces.
            ImageKind::Cube => {
                let named = clamped(image.base_array(), image.depth(), u32::MAX);
                named.start..named.start + (named.end - named.start).next_multiple_of(6)
            }
            _ => clamped(image.base_array(), image.depth(), u32::MAX),
        };
        surface.slices = match kind {
            ImageKind::D3 if image.array_pitch() == 1 => slices.end << levels.start,
            ImageKind::D3 => image.depth() + 1,
            _ => slices.end,
        };
        let has_pitch = (guest == Guest::Ps5 || guest.profile().generation == Generation::Gfx10_3)
            && matches!(kind, ImageKind::D1 | ImageKind::D2)
            && (surface.mode, image.base_array()) == (LINEAR, 0);
        surface.pitch = Some(image.pitch() + 1).filter(|&pitch| has_pitch && pitch > width);
        let kind = match surface.mode {
            DEPTH_MODE if format.channels() == 1 || format.bits[0] == 24 => Metadata::Htile,
            _ => Metadata::Dcc { pipe_aligned: image.meta_pipe_aligned() },
        };
        let compressed =
            image.compression_en() && matches!(format.packing, Packing::Channels | Packing::SharedExponent);
        let keys = compressed.then(|| Keys { kind, address: image.meta_data_address() });
        Ok(Some(Self {
            surface,
            format,
            extent,
            levels,
            slices,
            keys,
            alpha_on_top: image.alpha_is_on_msb(),
        }))
    }

    /// One level of a surface, with its layers or slices from `first` to `last`.
    pub fn of_target(surface: Surface, format: Format, level: u32, [first, last]: [u32; 2]) -> Self {
        let levels = clamped(level, level, surface.levels);
        let count = if surface.volume { (surface.slices >> levels.start).max(1) } else { surface.slices };
        let (extent, slices) = ([surface.width, surface.height], clamped(first, last, count));
        Self { surface, format, extent, levels, slices, keys: None, alpha_on_top: true }
    }
}

/// A bound colour target.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ColorTarget {
    /// The level and layers that are drawn to.
    pub view: View,
    /// For each stored channel, the shader's output that it takes: 0 for red to 3 for alpha.
    pub outputs: [u8; 4],
    /// The CMASK, if fast clears or compression are enabled.
    pub cmask: Option<Keys>,
    /// The FMASK, if compression is enabled.
    pub fmask: Option<Keys>,
    /// The element that a fast clear stands for.
    pub clear: [u32; 4],
}

/// [`ColorTarget::outputs`] by channel count and COMP_SWAP.
const SWAPS: [[[u8; 4]; 4]; 4] = [
    [[0, 0, 0, 0], [1, 0, 0, 0], [2, 0, 0, 0], [3, 0, 0, 0]],
    [[0, 1, 0, 0], [0, 3, 0, 0], [1, 0, 0, 0], [3, 0, 0, 0]],
    [[0, 1, 2, 0], [0, 1, 3, 0], [2, 1, 0, 0], [3, 1, 0, 0]],
    [[0, 1, 2, 3], [2, 1, 0, 3], [3, 2, 1, 0], [3, 0, 1, 2]],
];

impl ColorTarget {
    /// Colour target `index`, or `None` if its format is invalid, which is how drivers unbind it.
    pub fn new(registers: &Registers, index: usize) -> Result<Option<Self>, SurfaceError> {
        let info = registers.at::<CbColorInfo>(index);
        if info.format() == 0 {
            return Ok(None);
        }
        let format = Format::from_color(info.format(), info.number_type())
            .ok_or(SurfaceError::Format { what: "colour target", code: info.format() })?;
        let (size, shape) = (registers.at::<CbColorAttrib2>(index), registers.at::<CbColorAttrib3>(index));
        let part = registers.at::<CbColorView>(index);
        let address = registers.base::<CbColorBase, CbColorBaseExt>(index);
        let (width, height) = (size.mip0_width() + 1, size.mip0_height() + 1);
        let volume = shape.resource_type() == VOLUME;
        let surface = Surface {
            slices: if volume { shape.mip0_depth() } else { shape.mip0_depth().max(part.slice_max()) } + 1,
            volume,
            levels: size.max_mip() + 1,
            samples: 1 << registers.at::<CbColorAttrib>(index).num_fragments(),
            pitch: (info.linear_general() && size.max_mip() == 0).then_some(width),
            ..Surface::plane(address, shape.color_sw_mode(), format.bytes(), width, height)
        };
        let mut view =
            View::of_target(surface, format, part.mip_level(), [part.slice_start(), part.slice_max()]);
        view.keys = info.dcc_enable().then(|| Keys {
            kind: Metadata::Dcc { pipe_aligned: shape.dcc_pipe_aligned() },
            address: registers.base::<CbColorDccBase, CbColorDccBaseExt>(index),
        });
        view.alpha_on_top = if format.channels() == 1 { info.comp_swap() == 3 } else { info.comp_swap() < 2 };
        let samples = 1 << registers.at::<CbColorAttrib>(index).num_samples();
        let fmask = (info.compression() && samples > 1 && samples == surface.samples).then(|| Keys {
            kind: Metadata::Fmask { mode: shape.fmask_sw_mode() as u8, samples: samples as u8 },
            address: registers.base::<CbColorFmask, CbColorFmaskBaseExt>(index),
        });
        let cmask =
            (info.fast_clear() || fmask.is_some() && !info.fmask_compression_disable()).then(|| Keys {
                kind: Metadata::Cmask,
                address: registers.base::<CbColorCmask, CbColorCmaskBaseExt>(index),
            });
        let (low, high) =
            (registers.at::<CbColorClearWord0>(index).0, registers.at::<CbColorClearWord1>(index).0);
        // Two words cannot hold 128 bits: red, green and blue share the first.
        let clear = if format.bytes() == 16 { [low, low, low, high] } else { [low, high, 0, 0] };
        Ok(Some(Self {
            view,
            outputs: SWAPS[format.channels() - 1][info.comp_swap() as usize],
            cmask,
            fmask,
            clear,
        }))
    }
}

impl From<View> for ColorTarget {
    /// The same elements as a plain target.
    fn from(view: View) -> Self {
        let outputs = SWAPS[view.format.channels() - 1][0];
        Self { view: View { keys: None, ..view }, outputs, cmask: None, fmask: None, clear: [0; 4] }
    }
}

/// The bound depth and stencil surfaces. They are apart in memory, and share their HTILE.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DepthTarget {
    /// The depth plane.
    pub depth: Option<View>,
    /// The stencil plane.
    pub stencil: Option<View>,
    /// What a fast clear stands for: the bits of a float depth, and a stencil value.
    pub clear: [u32; 2],
}

impl DepthTarget {
    /// What the depth block's registers bind, for work that `writes` them or only reads.
    pub fn new(registers: &Registers, writes: bool) -> Result<Self, SurfaceError> {
        let (z, s) = (registers.get::<DbZInfo>(), registers.get::<DbStencilInfo>());
        let (size, part) = (registers.get::<DbDepthSizeXy>(), registers.get::<DbDepthView>());
        let slices =
            [part.slice_start() | part.slice_start_hi() << 11, part.slice_max() | part.slice_max_hi() << 11];
        let htile = z.tile_surface_enable().then(|| Keys {
            kind: Metadata::Htile,
            address: registers.base::<DbHtileDataBase, DbHtileDataBaseHi>(0),
        });
        let plane = |address, mode, format: Format, keys| {
            let surface = Surface {
                slices: slices[1] + 1,
                levels: z.maxmip() + 1,
                samples: 1 << z.num_samples(),
                ..Surface::plane(address, mode, format.bytes(), size.x_max() + 1, size.y_max() + 1)
            };
            View { keys, ..View::of_target(surface, format, part.mipid(), slices) }
        };
        let depth = match z.format() {
            0 => None,
            1 => Some(Format::plain([16, 0, 0, 0], Number::Unorm)),
            2 => Some(Format::plain([24, 8, 0, 0], Number::Unorm)),
            _ => Some(Format::plain([32, 0, 0, 0], Number::Float)),
        };
        let depth_base = registers.base::<DbZReadBase, DbZReadBaseHi>(0);
        let stencil_base = registers.base::<DbStencilReadBase, DbStencilReadBaseHi>(0);
        let planes = [
            (
                depth.is_some(),
                depth_base,
                registers.base::<DbZWriteBase, DbZWriteBaseHi>(0),
                part.z_read_only(),
            ),
            (
                s.format(),
                stencil_base,
                registers.base::<DbStencilWriteBase, DbStencilWriteBaseHi>(0),
                part.stencil_read_only(),
            ),
        ];
        for (is_bound, read, written, is_read_only) in planes {
            if writes && is_bound && !is_read_only && read != written {
                return Err(SurfaceError::Apart { read, written });
            }
        }
        let stencil = Format::plain([8, 0, 0, 0], Number::Uint);
        Ok(Self {
            clear: [registers.get::<DbDepthClear>().0, registers.get::<DbStencilClear>().clear()],
            depth: depth.map(|format| plane(depth_base, z.sw_mode(), format, htile)),
            stencil: s.format().then(|| {
                plane(stencil_base, s.sw_mode(), stencil, htile.filter(|_| !s.tile_stencil_disable()))
            }),
        })
    }
}
