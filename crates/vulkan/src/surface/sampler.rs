//! Samplers.

use ash::vk;
use puck_features::Feature;
use puck_hardware::GuestAddress;
use puck_hardware::descriptor::SamplerDescriptor;
use rustc_hash::FxHashMap;

use crate::{Context, Error, Owned, Result};

/// The BORDER_COLOR_TYPE that reads the table.
const FROM_TABLE: u32 = 3;
/// Vulkan promises 4000 samplers. The set is dropped at this many, which leaves room for those in flight.
const KEPT: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    descriptor: SamplerDescriptor,
    compare: bool,
    border: [u32; 4],
}

#[derive(Default)]
pub struct Samplers {
    made: FxHashMap<Key, Owned<vk::Sampler>>,
}

impl Samplers {
    /// `table` is the address of the border colours.
    pub fn get(
        &mut self,
        ctx: &mut Context,
        descriptor: &SamplerDescriptor,
        compare: bool,
        table: GuestAddress,
    ) -> Result<vk::Sampler> {
        let mut border = [0u32; 4];
        if descriptor.border_color_type() == FROM_TABLE && descriptor.clamps().iter().any(|&clamp| clamp >= 4)
        {
            ctx.read(
                table + u64::from(descriptor.border_color_ptr()) * 16,
                bytemuck::cast_slice_mut(&mut border),
            )?;
        }
        let key = Key { descriptor: *descriptor, compare, border };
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

impl Key {
    /// The shader does the mirroring of the border modes, and stops the half-border ones at the edge.
    fn address_mode(&self, ctx: &Context, clamp: u32) -> Result<vk::SamplerAddressMode> {
        use vk::SamplerAddressMode as Mode;
        let blends = (self.descriptor.xy_mag_filter() | self.descriptor.xy_min_filter()) & 1 != 0;
        Ok(match clamp {
            0 => Mode::REPEAT,
            1 => Mode::MIRRORED_REPEAT,
            2 => Mode::CLAMP_TO_EDGE,
            3 => require(ctx, Feature::SamplerMirrorClampToEdge, "mirroring once")
                .map(|()| Mode::MIRROR_CLAMP_TO_EDGE)?,
            4 | 5 if !blends => Mode::CLAMP_TO_EDGE,
            _ => Mode::CLAMP_TO_BORDER,
        })
    }

    fn create(&self, ctx: &Context) -> Result<Owned<vk::Sampler>> {
        let (descriptor, limits) = (&self.descriptor, &ctx.device.properties.limits);
        let filter = |filter: u32| if filter & 1 != 0 { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
        let lod = |fixed: u32| fixed as f32 / 256.0;
        let (min_lod, max_lod) = (lod(descriptor.min_lod()), lod(descriptor.max_lod()));
        // Without mipmapping the base level is used, but the LOD still chooses between the two filters.
        let top = if descriptor.mip_filter() == 0 { 0.25 } else { f32::MAX };
        let anisotropy = ((1 << descriptor.max_aniso_ratio()) as f32).min(limits.max_sampler_anisotropy);
        let anisotropic = anisotropy > 1.0 && descriptor.xy_min_filter() >= 2;
        let mut info = vk::SamplerCreateInfo::default()
            .mag_filter(filter(descriptor.xy_mag_filter()))
            .min_filter(filter(descriptor.xy_min_filter()))
            .mipmap_mode(vk::SamplerMipmapMode::from_raw((descriptor.mip_filter() >= 2).into()))
            .address_mode_u(self.address_mode(ctx, descriptor.clamp_x())?)
            .address_mode_v(self.address_mode(ctx, descriptor.clamp_y())?)
            .address_mode_w(self.address_mode(ctx, descriptor.clamp_z())?)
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
        info.border_color = match descriptor.border_color_type() {
            1 => vk::BorderColor::FLOAT_OPAQUE_BLACK,
            2 => vk::BorderColor::FLOAT_OPAQUE_WHITE,
            _ if self.border == [0; 4] => vk::BorderColor::FLOAT_TRANSPARENT_BLACK,
            _ => {
                require(ctx, Feature::CustomBorderColorWithoutFormat, "a border colour from the table")?;
                info = info.push_next(&mut custom);
                vk::BorderColor::FLOAT_CUSTOM_EXT
            }
        };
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
