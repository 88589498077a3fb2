//! The pipelines of the shaders that read or draw to images.

use std::sync::Arc;

use ash::vk::{self, ImageAspectFlags as Aspect, ShaderStageFlags as Stage};
use rustc_hash::FxHashMap;

use crate::device::PlainGraphics;
use crate::{Context, Device, Owned, Result};

/// The stages that see the image and the push constants.
pub const STAGES: Stage = Stage::from_raw(Stage::FRAGMENT.as_raw() | Stage::COMPUTE.as_raw());
const PUSH_BYTES: u32 = 128;
const BINDINGS: [vk::DescriptorType; 2] =
    [vk::DescriptorType::SAMPLED_IMAGE, vk::DescriptorType::STORAGE_IMAGE];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Program {
    Read(Aspect),
    Write {
        aspect: Aspect,
        format: vk::Format,
        samples: u32,
    },
    /// Fill the tiles whose keys say that they are cleared.
    ClearColor,
    ClearDepth {
        aspect: Aspect,
        format: vk::Format,
        samples: u32,
        stencil: u8,
    },
    /// Writes some channels of a colour target where a stencil mask of format `mask` is set.
    Masked {
        source: Source,
        format: vk::Format,
        channels: u8,
        samples: u32,
        mask: vk::Format,
    },
}

/// What a [masked](Program::Masked) program writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The mean of an image's samples.
    Mean,
    /// Its first sample, as bits.
    FirstSample,
    /// The elements of rows, as numbers.
    Floats,
    /// The elements of rows, as bits.
    Integers,
}

/// Sets the stencil bits of the write mask wherever something is drawn.
pub const SET_STENCIL: vk::StencilOpState = vk::StencilOpState {
    fail_op: vk::StencilOp::KEEP,
    pass_op: vk::StencilOp::REPLACE,
    depth_fail_op: vk::StencilOp::KEEP,
    compare_op: vk::CompareOp::ALWAYS,
    compare_mask: 0xff,
    write_mask: 0xff,
    reference: 0xff,
};

impl Program {
    /// What it reads, if it is a compute program, or else draws to.
    pub fn aspect(self) -> Aspect {
        match self {
            Self::Read(aspect) | Self::Write { aspect, .. } | Self::ClearDepth { aspect, .. } => aspect,
            Self::ClearColor | Self::Masked { .. } => Aspect::COLOR,
        }
    }

    fn spirv(self) -> &'static [u8] {
        match self {
            Self::Read(Aspect::DEPTH) => spirv!("read_depth.comp"),
            Self::Read(_) => spirv!("read_color.comp"),
            Self::Write { aspect: Aspect::DEPTH, .. } => spirv!("write_depth.frag"),
            Self::Write { aspect: Aspect::STENCIL, .. } => spirv!("write_stencil.frag"),
            Self::Write { .. } => spirv!("write_color.frag"),
            Self::ClearColor => spirv!("clear_color.comp"),
            Self::ClearDepth { .. } => spirv!("clear_depth.frag"),
            Self::Masked { source: Source::Mean, .. } => spirv!("resolve.frag"),
            Self::Masked { source: Source::FirstSample, .. } => spirv!("resolve_first.frag"),
            Self::Masked { source: Source::Floats, .. } => spirv!("copy_floats.frag"),
            Self::Masked { source: Source::Integers, .. } => spirv!("copy_integers.frag"),
        }
    }
}

/// Pipelines that take at most a sampled image, a storage image and push constants.
pub struct Programs {
    pipelines: FxHashMap<Program, Owned<vk::Pipeline>>,
    pub layout: Owned<vk::PipelineLayout>,
    set_layout: Owned<vk::DescriptorSetLayout>,
}

impl Programs {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let binding = vk::DescriptorSetLayoutBinding::default().descriptor_count(1).stage_flags(STAGES);
        let bindings = [0, 1].map(|at| binding.binding(at).descriptor_type(BINDINGS[at as usize]));
        let set_layout = device.set_layout(&bindings)?;
        let push = vk::PushConstantRange { stage_flags: STAGES, offset: 0, size: PUSH_BYTES };
        Ok(Self {
            pipelines: FxHashMap::default(),
            layout: device.pipeline_layout(&[*set_layout], &[push])?,
            set_layout,
        })
    }

    /// A set that holds `views` in its first bindings, for the guest work in hand.
    pub fn set(&self, ctx: &mut Context, views: &[vk::ImageView]) -> Result<vk::DescriptorSet> {
        let set = ctx.recorder.transient.brief_descriptor_set(*self.set_layout)?;
        for ((&view, kind), binding) in views.iter().zip(BINDINGS).zip(0..) {
            let images =
                [vk::DescriptorImageInfo::default().image_view(view).image_layout(vk::ImageLayout::GENERAL)];
            let write =
                vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).descriptor_type(kind);
            // SAFETY: the set is new, and has this binding.
            unsafe { ctx.device.raw.update_descriptor_sets(&[write.image_info(&images)], &[]) };
        }
        Ok(set)
    }

    pub fn get(&mut self, ctx: &Context, program: Program) -> Result<vk::Pipeline> {
        if let Some(pipeline) = self.pipelines.get(&program) {
            return Ok(**pipeline);
        }
        let shader = ctx.device.builtin_module(program.spirv())?;
        let stage = vk::PipelineShaderStageCreateInfo::default().module(*shader).name(c"main");
        let pipeline = match program {
            Program::Read(_) | Program::ClearColor => {
                ctx.device.compute_pipeline(ctx.cache.pipelines(), Default::default(), stage, *self.layout)
            }
            Program::Write { format, samples, .. }
            | Program::ClearDepth { format, samples, .. }
            | Program::Masked { format, samples, .. } => self.covering(ctx, stage, program, format, samples),
        }?;
        Ok(**self.pipelines.entry(program).or_insert(pipeline))
    }

    /// A pipeline that replaces one aspect of whatever its triangle covers.
    fn covering(
        &self,
        ctx: &Context,
        fragment: vk::PipelineShaderStageCreateInfo<'_>,
        program: Program,
        format: vk::Format,
        samples: u32,
    ) -> Result<Owned<vk::Pipeline>> {
        let aspect = program.aspect();
        let cover = ctx.device.builtin_module(spirv!("cover.vert"))?;
        let stages = [fragment.module(*cover).stage(Stage::VERTEX), fragment.stage(Stage::FRAGMENT)];
        let format_of = |wanted| if aspect == wanted { format } else { vk::Format::UNDEFINED };
        let (channels, stencil, face) = match program {
            Program::Masked { channels, mask, .. } => {
                (channels, mask, SET_STENCIL.compare_op(vk::CompareOp::EQUAL).pass_op(vk::StencilOp::KEEP))
            }
            Program::ClearDepth { stencil, .. } => {
                (0, format_of(Aspect::STENCIL), SET_STENCIL.reference(stencil.into()))
            }
            _ => (0xf, format_of(Aspect::STENCIL), SET_STENCIL),
        };
        let tests = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(aspect == Aspect::DEPTH)
            .depth_write_enable(aspect == Aspect::DEPTH)
            .depth_compare_op(vk::CompareOp::ALWAYS)
            .stencil_test_enable(stencil != vk::Format::UNDEFINED)
            .front(face)
            .back(face);
        let color =
            (aspect == Aspect::COLOR).then_some((format, vk::ColorComponentFlags::from_raw(channels.into())));
        let depth = format_of(Aspect::DEPTH);
        let graphics =
            PlainGraphics { stages: &stages, color, depth, stencil, tests, samples, ..Default::default() };
        graphics.create(&ctx.device, ctx.cache.pipelines(), *self.layout)
    }
}
