//! Pipelines from GLSL. One source holds all stages, each under a macro from [`STAGES`].

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use ash::vk;

use crate::{Buffer, Gpu, Image};

/// Each stage with its macro, and the extension that tells glslang what it is. The last four are optional: a
/// pipeline has them if its source names them.
const STAGES: [(vk::ShaderStageFlags, &str, &str); 8] = [
    (vk::ShaderStageFlags::COMPUTE, "COMPUTE", "comp"),
    (vk::ShaderStageFlags::VERTEX, "VERTEX", "vert"),
    (vk::ShaderStageFlags::MESH_EXT, "MESH", "mesh"),
    (vk::ShaderStageFlags::FRAGMENT, "FRAGMENT", "frag"),
    (vk::ShaderStageFlags::TESSELLATION_CONTROL, "TESS_CONTROL", "tesc"),
    (vk::ShaderStageFlags::TESSELLATION_EVALUATION, "TESS_EVALUATION", "tese"),
    (vk::ShaderStageFlags::GEOMETRY, "GEOMETRY", "geom"),
    (vk::ShaderStageFlags::TASK_EXT, "TASK", "task"),
];

const MESH_PRELUDE: &str = "#extension GL_EXT_mesh_shader : require\n#define AFTER_MESH\n";

/// What a binding of set 0 holds.
#[derive(Clone, Copy)]
pub enum Resource<'a> {
    /// A storage buffer.
    Storage(&'a Buffer),
    /// A uniform buffer.
    Uniform(&'a Buffer),
    /// An image with a trilinear sampler, which compares if the image holds depth.
    Texture(&'a Image, vk::SamplerAddressMode),
    /// A storage image.
    Image(&'a Image),
}

impl Resource<'_> {
    fn kind(self) -> vk::DescriptorType {
        match self {
            Self::Storage(_) => vk::DescriptorType::STORAGE_BUFFER,
            Self::Uniform(_) => vk::DescriptorType::UNIFORM_BUFFER,
            Self::Texture(..) => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
            Self::Image(_) => vk::DescriptorType::STORAGE_IMAGE,
        }
    }
}

/// The fixed-function state of a graphics pipeline.
#[derive(Clone, Copy)]
pub struct Raster {
    /// How vertices make primitives.
    pub topology: vk::PrimitiveTopology,
    /// Which faces are dropped.
    pub cull: vk::CullModeFlags,
    /// Whether the colour is laid over the target by its alpha.
    pub blend: bool,
    /// Whether primitives are dropped before the rasteriser.
    pub discard: bool,
    /// Whether a mesh shader takes the vertex shader's place. The source then also has `AFTER_MESH` defined.
    pub meshes: bool,
    /// The format and the size in bytes of each attribute, as they lie in a vertex of the vertex buffer.
    pub attributes: &'static [(vk::Format, u32)],
}

impl Default for Raster {
    fn default() -> Self {
        Self {
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            cull: vk::CullModeFlags::NONE,
            blend: false,
            discard: false,
            meshes: false,
            attributes: &[],
        }
    }
}

/// A pipeline with its resources. Every stage sees four floats of push constants.
#[derive(Clone, Copy)]
pub struct Pipeline {
    pub(crate) raw: vk::Pipeline,
    pub(crate) layout: vk::PipelineLayout,
    pub(crate) set: vk::DescriptorSet,
}

impl Gpu {
    /// Makes a compute pipeline.
    pub fn compute(&self, source: &str, resources: &[Resource<'_>]) -> Result<Pipeline> {
        let pipeline = self.bind(resources)?;
        let stage = self.stage(source, vk::ShaderStageFlags::COMPUTE)?;
        Ok(Pipeline { raw: self.link_compute(stage, pipeline.layout)?, ..pipeline })
    }

    /// Makes a compute pipeline of a stage and a layout from this device.
    pub fn link_compute(
        &self,
        stage: vk::PipelineShaderStageCreateInfo<'_>,
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
        // SAFETY: the module and the layout were made on this device.
        let made = unsafe { self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        Ok(made.map_err(|(_, error)| error)?[0])
    }

    /// Makes a graphics pipeline that covers `targets`: a colour image, a depth image, or both.
    pub fn graphics(
        &self,
        source: &str,
        resources: &[Resource<'_>],
        targets: &[Image],
        raster: Raster,
    ) -> Result<Pipeline> {
        let pipeline = self.bind(resources)?;
        let first = if raster.meshes { vk::ShaderStageFlags::MESH_EXT } else { vk::ShaderStageFlags::VERTEX };
        let source = &if raster.meshes { format!("{MESH_PRELUDE}{source}") } else { source.to_owned() };
        let stages = [first, vk::ShaderStageFlags::FRAGMENT];
        let optional = STAGES[4..].iter().filter(|(_, name, _)| source.contains(name)).map(|row| row.0);
        let optional = optional.filter(|&stage| raster.meshes || stage != vk::ShaderStageFlags::TASK_EXT);
        let stages = stages
            .into_iter()
            .chain(optional)
            .map(|stage| self.stage(source, stage))
            .collect::<Result<Vec<_>>>()?;
        Ok(Pipeline { raw: self.link(&stages, pipeline.layout, targets, raster)?, ..pipeline })
    }

    /// Makes a graphics pipeline of stages and a layout from this device.
    pub fn link(
        &self,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
        layout: vk::PipelineLayout,
        targets: &[Image],
        raster: Raster,
    ) -> Result<vk::Pipeline> {
        let Image { extent, samples, .. } = *targets.first().context("there is no target")?;
        let (width, height) = (extent.width as f32, extent.height as f32);
        let (viewports, scissors) =
            ([vk::Viewport { width, height, max_depth: 1.0, ..Default::default() }], [extent.into()]);
        let colors: Vec<_> =
            targets.iter().filter(|image| !image.is_depth()).map(|image| image.format).collect();
        let depth =
            targets.iter().find(|image| image.is_depth()).map_or(vk::Format::UNDEFINED, |image| image.format);
        let blends = vec![blend_state(raster.blend); colors.len()];

        let (attributes, buffers) = vertex_layout(raster.attributes);
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_attribute_descriptions(&attributes)
            .vertex_binding_descriptions(buffers.as_slice());
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(raster.topology);
        let patches = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(3);
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
            .rasterizer_discard_enable(raster.discard)
            .cull_mode(raster.cull)
            .line_width(1.0);
        let multisample = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(samples);
        let test = vk::PipelineDepthStencilStateCreateInfo::default().depth_compare_op(vk::CompareOp::LESS);
        let test = test.depth_test_enable(true).depth_write_enable(true);
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let mut formats = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&colors)
            .depth_attachment_format(depth);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .tessellation_state(&patches)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&test)
            .color_blend_state(&blend)
            .layout(layout)
            .push_next(&mut formats);
        // SAFETY: the modules and the layout were made on this device.
        let made = unsafe { self.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
        Ok(made.map_err(|(_, error)| error)?[0])
    }

    /// Compiles one stage of a source.
    pub fn stage(
        &self,
        source: &str,
        stage: vk::ShaderStageFlags,
    ) -> Result<vk::PipelineShaderStageCreateInfo<'static>> {
        let words = compile_once(source, stage)?;
        // SAFETY: glslang wrote the module.
        let module = unsafe {
            self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)
        }?;
        Ok(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"))
    }

    /// Makes the layout and the descriptor set of a pipeline that is still to come.
    fn bind(&self, resources: &[Resource<'_>]) -> Result<Pipeline> {
        let size =
            |resource: &Resource<'_>| vk::DescriptorPoolSize { ty: resource.kind(), descriptor_count: 1 };
        let (set_layout, set) = self.descriptor_set(&resources.iter().map(size).collect::<Vec<_>>())?;
        let layout = self.pipeline_layout(&[set_layout])?;
        (0..).zip(resources).try_for_each(|(index, &resource)| self.describe(set, index, resource))?;
        Ok(Pipeline { raw: vk::Pipeline::null(), layout, set })
    }

    /// Makes a set, still to be written, with one binding for each of `sizes`.
    pub fn descriptor_set(
        &self,
        sizes: &[vk::DescriptorPoolSize],
    ) -> Result<(vk::DescriptorSetLayout, vk::DescriptorSet)> {
        let binding = vk::DescriptorSetLayoutBinding::default().stage_flags(vk::ShaderStageFlags::ALL);
        let bindings: Vec<_> = (0..)
            .zip(sizes)
            .map(|(index, size)| {
                binding.binding(index).descriptor_type(size.ty).descriptor_count(size.descriptor_count)
            })
            .collect();
        let layout = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let pool = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(sizes);
        // SAFETY: the pool has room for exactly this set.
        unsafe {
            let layouts = [self.device.create_descriptor_set_layout(&layout, None)?];
            let set = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(self.device.create_descriptor_pool(&pool, None)?);
            Ok((layouts[0], self.device.allocate_descriptor_sets(&set.set_layouts(&layouts))?[0]))
        }
    }

    /// Makes a layout of `sets`, and of 16 bytes of push constants for every stage.
    pub fn pipeline_layout(&self, sets: &[vk::DescriptorSetLayout]) -> Result<vk::PipelineLayout> {
        let constants = [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::ALL).size(16)];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(sets).push_constant_ranges(&constants);
        // SAFETY: the set layouts were made on this device.
        Ok(unsafe { self.device.create_pipeline_layout(&info, None) }?)
    }

    fn describe(&self, set: vk::DescriptorSet, binding: u32, resource: Resource<'_>) -> Result<()> {
        let mut buffers = [vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)];
        let mut images = [vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL)];
        match resource {
            Resource::Storage(buffer) | Resource::Uniform(buffer) => buffers[0].buffer = buffer.raw,
            Resource::Image(image) => images[0].image_view = image.view,
            Resource::Texture(image, mode) => {
                images[0] = images[0].image_view(image.view).sampler(self.sampler(image.is_depth(), mode)?)
            }
        }
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .dst_binding(binding)
            .descriptor_type(resource.kind());
        // SAFETY: the set is not in use, and Vulkan reads only the list that goes with the descriptor's type.
        unsafe {
            self.device.update_descriptor_sets(&[write.buffer_info(&buffers).image_info(&images)], &[])
        };
        Ok(())
    }

    /// Makes a trilinear sampler.
    pub fn sampler(&self, compares: bool, mode: vk::SamplerAddressMode) -> Result<vk::Sampler> {
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::LINEAR)
            .min_filter(vk::Filter::LINEAR)
            .mipmap_mode(vk::SamplerMipmapMode::LINEAR)
            .max_lod(vk::LOD_CLAMP_NONE)
            .address_mode_u(mode)
            .address_mode_v(mode)
            .compare_enable(compares)
            .compare_op(vk::CompareOp::LESS);
        // SAFETY: nothing in the sampler needs a feature.
        Ok(unsafe { self.device.create_sampler(&info, None) }?)
    }
}

fn vertex_layout(
    attributes: &[(vk::Format, u32)],
) -> (Vec<vk::VertexInputAttributeDescription>, Option<vk::VertexInputBindingDescription>) {
    let (mut described, mut stride) = (Vec::new(), 0);
    for (location, &(format, bytes)) in (0..).zip(attributes) {
        described.push(vk::VertexInputAttributeDescription { location, binding: 0, format, offset: stride });
        stride += bytes;
    }
    (described, (stride != 0).then(|| vk::VertexInputBindingDescription::default().stride(stride)))
}

fn blend_state(by_alpha: bool) -> vk::PipelineColorBlendAttachmentState {
    vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(by_alpha)
        .src_color_blend_factor(vk::BlendFactor::SRC_ALPHA)
        .dst_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
        .src_alpha_blend_factor(vk::BlendFactor::ONE)
        .dst_alpha_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
        .color_write_mask(vk::ColorComponentFlags::RGBA)
}

/// Starting glslang takes longer than most of these programs do.
fn compile_once(source: &str, stage: vk::ShaderStageFlags) -> Result<Vec<u32>> {
    static COMPILED: Mutex<BTreeMap<(String, u32), Vec<u32>>> = Mutex::new(BTreeMap::new());
    let compiled = || COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    let key = (source.to_owned(), stage.as_raw());
    let known = compiled().get(&key).cloned();
    known.map_or_else(
        || compile(source, stage).inspect(|words| drop(compiled().insert(key, words.clone()))),
        Ok,
    )
}

fn compile(source: &str, stage: vk::ShaderStageFlags) -> Result<Vec<u32>> {
    let (_, name, extension) = STAGES.iter().find(|row| row.0 == stage).context("no such stage")?;
    let (name, definition) = (&format!("shader.{extension}"), &format!("-D{name}"));
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join(name), format!("#version 460\n#line 1\n{source}"))?;
    let arguments = ["--target-env", "vulkan1.2", "-o", "out.spv", definition, name];
    let output = Command::new("glslangValidator").current_dir(&folder).args(arguments).output();
    let output = output.context("cannot run glslangValidator, which is in the package glslang-tools")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    Ok(ash::util::read_spv(&mut std::fs::File::open(folder.path().join("out.spv"))?)?)
}
