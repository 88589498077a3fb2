//! Samplers.

use ash::vk;
use puck_features::Feature;
use puck_hardware::GuestAddress;
use puck_hardware::descriptor::{ImageDescriptor, SamplerDescriptor};
use puck_recompiler::SamplerUse;
use rustc_hash::FxHashMap;

use super::formats::Order;
use crate::{Context, Error, Owned, Result};

/// Vulkan promises 4000 samplers. The set is dropped at this many, which leaves room for those in flight.
const KEPT: usize = 1024;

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

/// The border colour of a sampler whose table is at `table`.
pub fn border(
    ctx: &mut Context,
    table: GuestAddress,
    descriptor: &SamplerDescriptor,
    usage: &SamplerUse,
) -> Result<Color> {
    if let Some(&color) = standard_borders(usage.integer).get(descriptor.border_color_type() as usize) {
        return Ok(color);
    }
    let mut color = [0; 4];
    ctx.read(table + u64::from(descriptor.border_color_ptr()) * 16, bytemuck::cast_slice_mut(&mut color))?;
    Ok(color)
}

/// A border colour as a texel of `image`, whose channels are the view's components in `order`.
pub fn in_host_order(color: Color, image: &ImageDescriptor, order: Order) -> Color {
    let mut texel = color;
    for (part, component) in BORDER_SWIZZLES[image.bc_swizzle() as usize].into_iter().zip(order) {
        texel[usize::from(component)] = color[usize::from(part)];
    }
    texel
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    descriptor: SamplerDescriptor,
    compare: bool,
    integer: bool,
    cube: bool,
    border: Color,
}

#[derive(Default)]
pub struct Samplers {
    made: FxHashMap<Key, Owned<vk::Sampler>>,
}

impl Samplers {
    pub fn get(
        &mut self,
        ctx: &mut Context,
        descriptor: &SamplerDescriptor,
        usage: &SamplerUse,
        border: Color,
    ) -> Result<vk::Sampler> {
        let key = Key {
            descriptor: *descriptor,
            compare: usage.compare,
            integer: usage.integer,
            cube: usage.cube,
            border,
        };
        if let Some(sampler) = self.made.get(&key) {
            return Ok(**sampler);
        }
        if self.made.len() >= KEPT {
            ctx.defer(std::mem::take(&mut self.made));
        }
        let sampler = key.create(ctx)?;
        Ok(**self.made.entry(key).or_insert(sampler))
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
    fn create(&self, ctx: &Context) -> Result<Owned<vk::Sampler>> {
        let (descriptor, limits) = (&self.descriptor, &ctx.device.properties.limits);
        let filter = |filter: u32| {
            if filter & 1 != 0 && !self.integer { vk::Filter::LINEAR } else { vk::Filter::NEAREST }
        };
        let lod = |fixed: u32| fixed as f32 / 256.0;
        let (min_lod, max_lod) = (lod(descriptor.min_lod()), lod(descriptor.max_lod()));
        // Without mipmapping the base level is used, but the LOD still chooses between the two filters.
        let top = if descriptor.mip_filter() == 0 { 0.25 } else { f32::MAX };
        let anisotropy = ((1 << descriptor.max_aniso_ratio()) as f32).min(limits.max_sampler_anisotropy);
        let anisotropic = anisotropy > 1.0 && descriptor.xy_min_filter() >= 2 && !self.integer;
        let mut info = vk::SamplerCreateInfo::default()
            .mag_filter(filter(descriptor.xy_mag_filter()))
            .min_filter(filter(descriptor.xy_min_filter()))
            .mipmap_mode(vk::SamplerMipmapMode::from_raw(
                (descriptor.mip_filter() >= 2 && !self.integer).into(),
            ))
            .address_mode_u(address_mode(ctx, descriptor.clamp_x())?)
            .address_mode_v(address_mode(ctx, descriptor.clamp_y())?)
            .address_mode_w(address_mode(ctx, descriptor.clamp_z())?)
            .mip_lod_bias(
                descriptor.lod_bias_levels().clamp(-limits.max_sampler_lod_bias, limits.max_sampler_lod_bias),
            )
            .anisotropy_enable(anisotropic && ctx.device.enabled.has(Feature::SamplerAnisotropy))
            .max_anisotropy(anisotropy)
            .compare_enable(self.compare)
            .compare_op(vk::CompareOp::from_raw(descriptor.depth_compare_func() as i32))
            .min_lod(min_lod.min(max_lod).min(top))
            .max_lod(max_lod.min(top));
        let mut custom = vk::SamplerCustomBorderColorCreateInfoEXT::default()
            .custom_border_color(vk::ClearColorValue { uint32: self.border });
        info.border_color = match standard_borders(self.integer)
            .iter()
            .position(|&color| color == self.border)
        {
            Some(index) => vk::BorderColor::from_raw(2 * index as i32 + i32::from(self.integer)),
            None => {
                require(ctx, Feature::CustomBorderColorWithoutFormat, "a border colour from the table")?;
                info = info.push_next(&mut custom);
                if self.integer { vk::BorderColor::INT_CUSTOM_EXT } else { vk::BorderColor::FLOAT_CUSTOM_EXT }
            }
        };
        if self.cube && descriptor.disable_cube_wrap() {
            require(ctx, Feature::NonSeamlessCubeMap, "a cube map with seams")?;
            info.flags = vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT;
        }
        let mode = vk::SamplerReductionMode::from_raw(descriptor.filter_mode() as i32);
        let mut reduction = vk::SamplerReductionModeCreateInfo::default().reduction_mode(mode);
        if matches!(descriptor.filter_mode(), 1 | 2) && !self.compare {
            require(ctx, Feature::SamplerFilterMinmax, "a minimum or maximum filter")?;
            info = info.push_next(&mut reduction);
        }
        // SAFETY: `info` uses only enabled features, and the new sampler has no other owner.
        unsafe { Ok(ctx.device.own(ctx.device.raw.create_sampler(&info, None)?)) }
    }
}
