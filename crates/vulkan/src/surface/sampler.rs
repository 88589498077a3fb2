//! Samplers.

use std::sync::Arc;

use ash::vk;
use puck_features::Feature;
use puck_hardware::GuestAddress;
use puck_hardware::descriptor::{ImageDescriptor, SamplerDescriptor};
use puck_hardware::format::{Format, Number};
use puck_recompiler::SamplerUse;
use rustc_hash::FxHashMap;

use super::formats::Order;
use super::need::Need;
use crate::{Context, Error, Owned, Result};

/// Vulkan promises 4000 samplers. The set is dropped at this many, which leaves room for the two sets before it.
const KEPT: usize = 1024;

/// Vulkan must be told the format of these to give them a border colour from the table.
const NAMED_FORMATS: [vk::Format; 3] =
    [vk::Format::B4G4R4A4_UNORM_PACK16, vk::Format::B5G6R5_UNORM_PACK16, vk::Format::B5G5R5A1_UNORM_PACK16];

/// For each BC_SWIZZLE, the part of the border colour that each stored channel takes.
const BORDER_SWIZZLES: [Order; 8] = [
    [0, 1, 2, 3],
    [0, 3, 1, 2],
    [3, 2, 1, 0],
    [3, 0, 1, 2],
    [2, 1, 0, 3],
    [1, 0, 3, 2],
    [0, 1, 2, 3],
    [0, 1, 2, 3],
];

/// The bits of four floats, or four integers.
type Color = [u32; 4];

/// Transparent black, opaque black and opaque white, which the guest and Vulkan number alike.
fn standard_borders(integer: bool) -> [Color; 3] {
    let one = if integer { 1 } else { 1f32.to_bits() };
    [[0; 4], [0, 0, 0, one], [one; 4]]
}

/// A border colour as a texel of a view, and what that view does to its texels.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Border {
    texel: Color,
    swizzle: [vk::ComponentSwizzle; 4],
    srgb: bool,
    /// The view's, if it is one of [`NAMED_FORMATS`].
    format: vk::Format,
}

impl Border {
    /// The border that `sampler` gives `image`, whose view is that of `need`. `table` holds the guest's colours.
    pub fn new(
        ctx: &mut Context,
        table: GuestAddress,
        sampler: &SamplerDescriptor,
        image: &ImageDescriptor,
        need: &Need,
    ) -> Result<Self> {
        let number = Format::from_code(image.format()).map_or(Number::Float, |format| format.number);
        let mut color = [0; 4];
        match standard_borders(number.is_integer()).get(sampler.border_color_type() as usize) {
            Some(&standard) => color = standard,
            None => ctx.read(
                table + u64::from(sampler.border_color_ptr()) * 16,
                bytemuck::cast_slice_mut(&mut color),
            )?,
        }
        let mut texel = color;
        for (part, component) in BORDER_SWIZZLES[image.bc_swizzle() as usize].into_iter().zip(need.order) {
            texel[usize::from(component)] = color[usize::from(part)];
        }
        let format = NAMED_FORMATS.into_iter().find(|&it| it == need.view.format).unwrap_or_default();
        Ok(Self { texel, swizzle: need.view.swizzle, srgb: number == Number::Srgb, format })
    }

    /// Whether Vulkan must be told of the view's swizzle, as it must for all colours but 0000 and 1111.
    fn is_swizzled(&self, integer: bool) -> bool {
        use vk::ComponentSwizzle as S;
        let [zeros, _, ones] = standard_borders(integer);
        ![[S::IDENTITY; 4], [S::R, S::G, S::B, S::A]].contains(&self.swizzle)
            && ![zeros, ones].contains(&self.texel)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    descriptor: SamplerDescriptor,
    usage: SamplerUse,
    border: Border,
}

#[derive(Default)]
pub struct Samplers {
    made: FxHashMap<Key, (Owned<vk::Sampler>, Arc<()>)>,
    /// Every sampler holds a clone, also once it has been let go of.
    alive: Arc<()>,
}

impl Samplers {
    pub fn get(
        &mut self,
        ctx: &mut Context,
        descriptor: &SamplerDescriptor,
        usage: &SamplerUse,
        border: Border,
    ) -> Result<vk::Sampler> {
        let key = Key {
            descriptor: *descriptor,
            usage: SamplerUse { bordered: None, length: 1, ..*usage },
            border,
        };
        if let Some((sampler, _)) = self.made.get(&key) {
            return Ok(**sampler);
        }
        if self.made.len() >= KEPT {
            ctx.defer(std::mem::take(&mut self.made));
            // Or else the batches in flight could hold any number of sets.
            ctx.drain()?;
        }
        let limit = ctx.device.properties.limits.max_sampler_allocation_count;
        if Arc::strong_count(&self.alive) > limit as usize {
            return Err(Error::unsupported(format_args!(
                "more than {limit} samplers are in use (maxSamplerAllocationCount)"
            )));
        }
        let sampler = (key.create(ctx)?, Arc::clone(&self.alive));
        Ok(*self.made.entry(key).or_insert(sampler).0)
    }
}

fn require(ctx: &Context, feature: Feature, what: &str) -> Result<()> {
    match ctx.device.enabled.has(feature) {
        true => Ok(()),
        false => Err(Error::unsupported(format_args!("{what} needs {feature}, which is not enabled"))),
    }
}

fn address_mode(ctx: &Context, clamp: u32) -> Result<vk::SamplerAddressMode> {
    use vk::SamplerAddressMode as Mode;
    if clamp == 3 {
        require(ctx, Feature::SamplerMirrorClampToEdge, "mirroring once")?;
    }
    let plain = [Mode::REPEAT, Mode::MIRRORED_REPEAT, Mode::CLAMP_TO_EDGE, Mode::MIRROR_CLAMP_TO_EDGE];
    Ok(plain.get(clamp as usize).copied().unwrap_or(Mode::CLAMP_TO_BORDER))
}

impl Key {
    /// The state that needs no further structure.
    fn filtering(&self, ctx: &Context) -> Result<vk::SamplerCreateInfo<'static>> {
        let (descriptor, limits) = (&self.descriptor, &ctx.device.properties.limits);
        let blends = |asked: bool| asked && !self.usage.integer;
        let filter =
            |filter: u32| if blends(filter & 1 != 0) { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
        let [min_lod, max_lod] =
            [descriptor.min_lod(), descriptor.max_lod()].map(|fixed| fixed as f32 / 256.0);
        // Without mipmapping the base level is used, but the LOD still chooses between the two filters.
        let max_lod = if descriptor.mip_filter() == 0 { max_lod.min(0.25) } else { max_lod };
        let anisotropy = (1 << descriptor.max_aniso_ratio()) as f32;
        let anisotropic = blends(anisotropy > 1.0 && descriptor.xy_min_filter() >= 2);
        if anisotropic {
            require(ctx, Feature::SamplerAnisotropy, "an anisotropic filter")?;
        }
        let most_bias = limits.max_sampler_lod_bias;
        Ok(vk::SamplerCreateInfo::default()
            .mag_filter(filter(descriptor.xy_mag_filter()))
            .min_filter(filter(descriptor.xy_min_filter()))
            .mipmap_mode(vk::SamplerMipmapMode::from_raw(blends(descriptor.mip_filter() >= 2).into()))
            .address_mode_u(address_mode(ctx, descriptor.clamp_x())?)
            .address_mode_v(address_mode(ctx, descriptor.clamp_y())?)
            .address_mode_w(address_mode(ctx, descriptor.clamp_z())?)
            .mip_lod_bias(descriptor.lod_bias_levels().clamp(-most_bias, most_bias))
            .anisotropy_enable(anisotropic)
            .max_anisotropy(anisotropy.min(limits.max_sampler_anisotropy))
            .compare_enable(self.usage.compare)
            .compare_op(vk::CompareOp::from_raw(descriptor.depth_compare_func() as i32))
            .min_lod(min_lod.min(max_lod))
            .max_lod(max_lod))
    }

    fn create(&self, ctx: &Context) -> Result<Owned<vk::Sampler>> {
        let Self { descriptor, usage, border } = self;
        let mut info = self.filtering(ctx)?;
        let mut custom = vk::SamplerCustomBorderColorCreateInfoEXT::default()
            .custom_border_color(vk::ClearColorValue { uint32: border.texel })
            .format(border.format);
        info.border_color =
            match standard_borders(usage.integer).iter().position(|&color| color == border.texel) {
                Some(index) => vk::BorderColor::from_raw(2 * index as i32 + i32::from(usage.integer)),
                None => {
                    require(ctx, Feature::CustomBorderColorWithoutFormat, "a border colour from the table")?;
                    info = info.push_next(&mut custom);
                    if usage.integer {
                        vk::BorderColor::INT_CUSTOM_EXT
                    } else {
                        vk::BorderColor::FLOAT_CUSTOM_EXT
                    }
                }
            };
        let [r, g, b, a] = border.swizzle;
        let mut mapping = vk::SamplerBorderColorComponentMappingCreateInfoEXT::default()
            .components(vk::ComponentMapping { r, g, b, a })
            .srgb(border.srgb);
        if border.is_swizzled(usage.integer) {
            require(ctx, Feature::BorderColorSwizzle, "a border colour of a swizzled image")?;
            info = info.push_next(&mut mapping);
        }
        let mode = vk::SamplerReductionMode::from_raw(descriptor.filter_mode() as i32);
        let mut reduction = vk::SamplerReductionModeCreateInfo::default().reduction_mode(mode);
        if matches!(descriptor.filter_mode(), 1 | 2) && !usage.compare {
            require(ctx, Feature::SamplerFilterMinmax, "a minimum or maximum filter")?;
            info = info.push_next(&mut reduction);
        }
        // SAFETY: `info` uses only enabled features, and the new sampler has no other owner.
        unsafe { Ok(ctx.device.own(ctx.device.raw.create_sampler(&info, None)?)) }
    }
}
