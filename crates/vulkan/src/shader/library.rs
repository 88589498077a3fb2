//! Translations by content, in memory and on disk, and the modules made of them.

use std::sync::Arc;

use ash::vk;
use puck_hardware::GuestAddress;
use puck_hardware::registers::Registers;
use puck_recompiler::{Cause, Guest, Inputs, Kind, Options, Refusal, Shader, Translation};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::Layouts;
use super::reader::Reader;
use crate::{Context, Error, Owned, Result};

/// A translation that the validator has accepted.
pub(crate) struct Module {
    /// Tells it from every other module.
    pub id: u64,
    pub translation: Translation,
    pub inputs: Inputs,
    pub checked: puck_validator::Shader,
    pub handle: Owned<vk::ShaderModule>,
    /// The layout of its images and samplers.
    pub layout: vk::DescriptorSetLayout,
    /// The vertex module of [`Kind::Workgroups`].
    pub pull: Option<Arc<Module>>,
}

struct Variant {
    translation: Translation,
    /// Made at the first use.
    module: Option<Result<Arc<Module>>>,
}

/// Every translation of every shader met, wherever in memory it was.
pub(super) struct Library {
    options: Options,
    /// The variants of one code and one state, by a hash of both.
    families: FxHashMap<u128, Vec<Variant>>,
    /// The refusals that no other descriptors would lift.
    refused: FxHashMap<(u128, GuestAddress), Refusal>,
    modules: u64,
    /// How many translations were made, and not found.
    pub translated: u64,
}

impl Library {
    pub fn new(context: &Context) -> Self {
        let options = Options {
            enabled: context.device.enabled,
            fast_paths: context.fast_paths,
            loop_limit: context.watchdog.limit,
        };
        Self {
            options,
            families: FxHashMap::default(),
            refused: FxHashMap::default(),
            modules: 0,
            translated: 0,
        }
    }

    /// A module of `shader` that fits the descriptors which it has now.
    pub fn module(
        &mut self,
        shader: &Shader,
        registers: &Registers,
        reader: &mut Reader<'_>,
        layouts: &mut Layouts,
    ) -> Result<Arc<Module>> {
        let key = self.key(shader, reader);
        reader.check()?;
        let key = key?;
        if let Some(refusal) = self.refused.get(&(key, shader.address)) {
            return Err(Error::unsupported(refusal));
        }
        let file = format!("{key:032x}.translations");
        let family = self.families.entry(key).or_insert_with(|| load(reader.context, &file));
        let mut bindings = Default::default();
        let known = family.iter().position(|Variant { translation, .. }| {
            translation.matches_code(shader.address, reader)
                && translation.plan.evaluate(registers, shader.address, reader, &mut bindings)
        });
        let index = known.unwrap_or(family.len());
        if known.is_none() {
            let translation = puck_recompiler::translate(shader, registers, reader, &self.options);
            reader.check()?;
            if let Err(refusal @ Refusal { cause: Cause::Instruction(_) | Cause::WrongStage(_), .. }) =
                &translation
            {
                self.refused.insert((key, shader.address), refusal.clone());
            }
            family.push(Variant { translation: translation.map_err(Error::unsupported)?, module: None });
            self.translated += 1;
            store(reader.context, &file, family);
        }
        let Variant { translation, module } = &mut family[index];
        let make = || Module::new(reader.context, layouts, translation, registers, &mut self.modules);
        module.get_or_insert_with(make).clone()
    }

    /// Code that only an indirect jump reaches is left out; each variant checks all of its own.
    fn key(&self, shader: &Shader, reader: &mut Reader<'_>) -> Result<u128> {
        let mut words = Vec::new();
        for (address, instruction) in
            puck_recompiler::reachable(shader.address, reader).map_err(Error::unsupported)?
        {
            let start = words.len();
            words.resize(start + usize::from(instruction.dwords), 0);
            reader.read(address, &mut words[start..]);
        }
        let bytes =
            postcard::to_stdvec(&(&self.options, &shader.state, words)).map_err(Error::unsupported)?;
        Ok(xxh3_128(&bytes))
    }
}

fn load(context: &Context, file: &str) -> Vec<Variant> {
    let saved: Option<Vec<_>> = context.cache.load(file).and_then(|bytes| postcard::from_bytes(&bytes).ok());
    saved.into_iter().flatten().map(|translation| Variant { translation, module: None }).collect()
}

fn store(context: &mut Context, file: &str, family: &[Variant]) {
    let translations: Vec<_> = family.iter().map(|variant| &variant.translation).collect();
    if context.cache.is_on_disk()
        && let Ok(bytes) = postcard::to_stdvec(&translations)
    {
        context.cache.store(file, &bytes);
    }
}

impl Module {
    fn new(
        context: &Context,
        layouts: &mut Layouts,
        translation: &Translation,
        registers: &Registers,
        count: &mut u64,
    ) -> Result<Arc<Self>> {
        let checked = puck_validator::Shader::validate(&translation.spirv, &context.device.enabled);
        let checked = checked.map_err(|refusal| Error::invalid(&refusal, registers))?;
        let (stage, pull) = match &translation.kind {
            Kind::Compute | Kind::Hull { .. } | Kind::Emitter { .. } => (vk::ShaderStageFlags::COMPUTE, None),
            Kind::Vertex => (vk::ShaderStageFlags::VERTEX, None),
            Kind::Mesh { .. } => (vk::ShaderStageFlags::MESH_EXT, None),
            Kind::Pixel => (vk::ShaderStageFlags::FRAGMENT, None),
            Kind::Workgroups(workgroups) => (
                vk::ShaderStageFlags::COMPUTE,
                Some(Self::new(context, layouts, &workgroups.pull, registers, count)?),
            ),
        };
        *count += 1;
        Ok(Arc::new(Self {
            id: *count,
            translation: Translation { spirv: Vec::new(), ..translation.clone() },
            inputs: Inputs::new(&translation.plan),
            checked,
            handle: context.device.shader_module(&translation.spirv)?,
            layout: layouts.resources(stage, translation)?,
            pull,
        }))
    }
}
