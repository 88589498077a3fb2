//! From clip space to the window: viewports, depth clipping and depth clamping.
//!
//! The guest's transform is any scale and offset, and it clips at a guard band or not at all. Where a Vulkan
//! viewport cannot do the same, the vertex shader remaps positions into one that covers the target.

use ash::vk;
use puck_features::{Enabled, Feature};
use puck_hardware::registers::*;
use puck_recompiler::Assist;
use smallvec::SmallVec;

use super::scissor::{Rectangle, scissor, window_offset};
use super::{refuse, unit};
use crate::Result;

const MAX_VIEWPORTS: usize = 16;

/// Depth ranges come from sums of floats, and are equal when they are this close.
const DEPTH_SLACK: f32 = 1.0 / (1 << 20) as f32;

/// `scale * x + offset` along one axis.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Axis {
    pub scale: f32,
    pub offset: f32,
}

impl Axis {
    const IDENTITY: Self = Self { scale: 1.0, offset: 0.0 };

    /// The transform that makes `host` after it come to `self`.
    fn before(self, host: Self) -> Self {
        if host.scale == 0.0 {
            return Self::default();
        }
        Self { scale: self.scale / host.scale, offset: (self.offset - host.offset) / host.scale }
    }

    /// The pixels that clip space reaches out to `band` times w.
    fn pixels(self, band: f32) -> [i32; 2] {
        let reach = self.scale.abs() * band;
        [(self.offset - reach).floor() as i32, (self.offset + reach).ceil() as i32]
    }
}

/// The part of this state that belongs to a pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Clipping {
    pub clip_depth: bool,
    pub clamp_depth: bool,
    pub negative_one_to_one: bool,
}

/// The host's viewports and scissors.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Viewports {
    pub count: usize,
    pub viewports: [vk::Viewport; MAX_VIEWPORTS],
    pub scissors: [vk::Rect2D; MAX_VIEWPORTS],
    pub clipping: Clipping,
    /// Whether the vertex shader must change x, y and z first, and how for each viewport.
    is_remapped: bool,
    remap: [[Axis; 3]; MAX_VIEWPORTS],
    /// Whether it must clip at the near plane, and at the far one. Vulkan clips at both or at neither, and
    /// clamps only to the range that it clips to.
    clips_depth: [bool; 2],
}

/// One viewport, in the guest's terms.
struct Guest {
    axes: [Axis; 3],
    scissor: Rectangle,
    /// The depths of the near and far planes.
    depths: [f32; 2],
    /// The lowest and highest depth that is stored.
    clamp: [f32; 2],
}

impl Viewports {
    pub fn new(registers: &Registers, extent: vk::Extent2D, enabled: &Enabled) -> Result<Self> {
        let control = registers.get::<PaClClipCntl>();
        let count = if registers.get::<PaClVsOutCntl>().use_vtx_viewport_indx() { MAX_VIEWPORTS } else { 1 };
        let guests = (0..count).map(|index| Guest::new(registers, index, extent));
        let guests = guests.collect::<Result<SmallVec<[_; MAX_VIEWPORTS]>>>()?;
        let planes = [control.zclip_near_disable(), control.zclip_far_disable()]
            .map(|off| !off && !control.clip_disable());
        let clip_depth = planes == [true; 2] && !guests.iter().any(Guest::cuts_range);
        let clamp_depth = !clip_depth || guests[0].clamps_to_range() && enabled.has(Feature::DepthClipEnable);
        let negative_one_to_one = !control.dx_clip_space_def();
        let is_direct =
            !control.clip_disable() && (!negative_one_to_one || enabled.has(Feature::DepthClipControl));
        let is_unused = |guest: &Guest| count > 1 && guest.scissor.is_empty();
        let mut this = Self {
            count,
            clipping: Clipping { clip_depth, clamp_depth, negative_one_to_one },
            is_remapped: !is_direct
                || guests.iter().any(|guest| !is_unused(guest) && guest.direct(clip_depth).is_none()),
            clips_depth: planes.map(|clips| clips && !clip_depth),
            ..Self::default()
        };
        for (index, guest) in guests.iter().enumerate() {
            this.scissors[index] = guest.scissor.into();
            this.viewports[index] = match guest.direct(clip_depth) {
                _ if is_unused(guest) => vk::Viewport::default().width(1.0).height(1.0),
                Some(viewport) if !this.is_remapped => viewport,
                _ => this.remapped(index, guest, extent),
            };
            this.check_depths(index, enabled)?;
        }
        this.clipping.negative_one_to_one &= !this.is_remapped;
        Ok(this)
    }

    pub fn assist(&self, expands: bool) -> Assist {
        Assist { remaps_position: self.is_remapped, clips_depth: self.clips_depth, expands }
    }

    pub fn remap(&self) -> Option<&[[Axis; 3]]> {
        self.is_remapped.then_some(&self.remap)
    }

    /// Sizes that are powers of two make the remapping exact for positions that are in pixels already.
    fn remapped(&mut self, index: usize, guest: &Guest, extent: vk::Extent2D) -> vk::Viewport {
        let [width, height] = [extent.width, extent.height].map(|size| size.next_power_of_two() as f32);
        let [x, y] = [width, height].map(|size| Axis { scale: size / 2.0, offset: size / 2.0 });
        let ([min_depth, max_depth], z) = match self.clipping {
            Clipping { clip_depth: false, .. } => {
                let [min, max] = guest.clamp;
                (guest.clamp, guest.axes[2].before(Axis { scale: max - min, offset: min }))
            }
            Clipping { negative_one_to_one: true, .. } => (guest.depths, Axis { scale: 0.5, offset: 0.5 }),
            _ => (guest.depths, Axis::IDENTITY),
        };
        self.remap[index] = [guest.axes[0].before(x), guest.axes[1].before(y), z];
        vk::Viewport { x: 0.0, y: 0.0, width, height, min_depth, max_depth }
    }

    fn check_depths(&mut self, index: usize, enabled: &Enabled) -> Result<()> {
        if !enabled.has(Feature::DepthRangeUnrestricted) {
            let viewport = &mut self.viewports[index];
            for depth in [&mut viewport.min_depth, &mut viewport.max_depth] {
                if !is_near(*depth, unit(*depth)) {
                    return refuse("a depth range beyond 0 to 1 without VK_EXT_depth_range_unrestricted");
                }
                *depth = unit(*depth);
            }
        }
        Ok(())
    }
}

impl Guest {
    fn new(registers: &Registers, index: usize, extent: vk::Extent2D) -> Result<Self> {
        let mut axes = transform(registers, index);
        let control = registers.get::<PaClClipCntl>();
        let mut scissor = scissor(registers, index)?.and(extent.into());
        if !control.clip_disable() {
            let band =
                [registers.get::<PaClGbHorzClipAdj>().value(), registers.get::<PaClGbVertClipAdj>().value()];
            scissor = scissor.and(reach(&axes, band.map(|band| band.max(1.0))));
        }
        let near = if control.dx_clip_space_def() { 0.0 } else { -axes[2].scale };
        let mut depths = [axes[2].offset + near, axes[2].offset + axes[2].scale];
        let mut clamp =
            [registers.at::<PaScVportZmin>(index).value(), registers.at::<PaScVportZmax>(index).value()];
        if registers.get::<DbRenderOverride>().disable_viewport_clamp() {
            clamp = [0.0, 1.0];
        }
        if registers.get::<DbRenderControl>().depth_clear_enable() {
            let clear = registers.get::<DbDepthClear>().value();
            (axes[2], depths, clamp) = (Axis { scale: 0.0, offset: clear }, [clear; 2], [clear; 2]);
        }
        Ok(Self { axes, scissor, depths, clamp })
    }

    /// Whether depth is clamped to less than lies between the near and far planes.
    fn cuts_range(&self) -> bool {
        let [min, max] = self.clamp;
        !self.scissor.is_empty()
            && self.depths.iter().any(|&depth| !is_near(unit(depth), unit(depth).max(min).min(max)))
    }

    fn clamps_to_range(&self) -> bool {
        let [near, far] = self.depths;
        is_near(near.min(far), self.clamp[0]) && is_near(near.max(far), self.clamp[1])
    }

    /// The Vulkan viewport with the same transform, if it is legal on any device and clips nothing visible.
    fn direct(&self, clip_depth: bool) -> Option<vk::Viewport> {
        let [x, y, _] = self.axes;
        let size = Rectangle::ALL.max[0] as f32;
        let is_legal =
            |axis: Axis| axis.scale != 0.0 && axis.scale.abs() <= size / 2.0 && axis.offset.abs() <= size;
        let covers = self.scissor.is_empty() || self.scissor.and(reach(&self.axes, [1.0; 2])) == self.scissor;
        let is_equal =
            x.scale > 0.0 && is_legal(x) && is_legal(y) && covers && (clip_depth || self.clamps_to_range());
        is_equal.then_some(vk::Viewport {
            x: x.offset - x.scale,
            y: y.offset - y.scale,
            width: 2.0 * x.scale,
            height: 2.0 * y.scale,
            min_depth: self.depths[0],
            max_depth: self.depths[1],
        })
    }
}

fn reach(axes: &[Axis; 3], band: [f32; 2]) -> Rectangle {
    let [[left, right], [top, bottom]] = [0, 1].map(|axis| axes[axis].pixels(band[axis]));
    Rectangle { min: [left, top], max: [right, bottom] }
}

/// To a window in which pixel centres lie at halves, as Vulkan's do.
fn transform(registers: &Registers, index: usize) -> [Axis; 3] {
    let enables = registers.get::<PaClVteCntl>();
    macro_rules! axis {
        ($scale:ty, $has_scale:ident, $offset:ty, $has_offset:ident) => {
            Axis {
                scale: if enables.$has_scale() { registers.at::<$scale>(index).value() } else { 1.0 },
                offset: if enables.$has_offset() { registers.at::<$offset>(index).value() } else { 0.0 },
            }
        };
    }
    let mut axes = [
        axis!(PaClVportXscale, vport_x_scale_ena, PaClVportXoffset, vport_x_offset_ena),
        axis!(PaClVportYscale, vport_y_scale_ena, PaClVportYoffset, vport_y_offset_ena),
        axis!(PaClVportZscale, vport_z_scale_ena, PaClVportZoffset, vport_z_offset_ena),
    ];
    let centre = if registers.get::<PaSuVtxCntl>().pix_center() { 0.0 } else { 0.5 };
    let is_windowed = registers.get::<PaSuScModeCntl>().vtx_window_offset_enable();
    for (axis, offset) in axes.iter_mut().zip(window_offset(registers)) {
        axis.offset += centre + if is_windowed { offset as f32 } else { 0.0 };
    }
    axes
}

fn is_near(a: f32, b: f32) -> bool {
    (a - b).abs() <= DEPTH_SLACK
}
