//! Translations by content, in memory and on disk, and the modules made of them. Any thread may use it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use puck_hardware::GuestAddress;
use puck_hardware::registers::Registers;
use puck_recompiler::{Cause, Guest, Options, Refusal, Shader, Translation};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::module::{Failure, Provenance};
use super::replacements::Replacements;
use super::{LayoutTable, Module, ModuleId};
use crate::cache::Cache;
use crate::{Device, Error, Result};

/// Guest memory for a translation.
pub(crate) trait Source: Guest {
    /// Whether it is what the shader will find, and not a guess at that.
    const IS_EXACT: bool;

    /// Fails if a read has failed, which the recompiler took for unmapped memory.
    fn check(&mut self) -> Result<()>;

    /// Hears that a translation is about to be made.
    fn missed(&mut self, _registers: &Registers) {}
}

struct Variant {
    hash: u64,
    translation: Translation,
    /// Made at the first use.
    module: Option<Result<Arc<Module>, Failure>>,
    /// This run has translated it, and recording has yet to use it.
    is_uncounted: bool,
}

/// The variants of one code and one state. It is locked while one is made, so none is made twice.
type Family = Arc<Mutex<Vec<Variant>>>;

/// Every translation of every shader met, wherever in memory it was.
pub(crate) struct Library {
    device: Arc<Device>,
    cache: Arc<Cache>,
    layouts: Arc<LayoutTable>,
    pub options: Options,
    replacements: Replacements,
    /// By a hash of the code and the state.
    families: Mutex<FxHashMap<u128, Family>>,
    /// The refusals that no other descriptors would lift.
    refused: Mutex<FxHashMap<(u128, GuestAddress), Refusal>>,
    translated: AtomicU64,
}

impl Library {
    pub fn new(
        device: &Arc<Device>,
        cache: &Arc<Cache>,
        layouts: &Arc<LayoutTable>,
        options: &crate::Options,
    ) -> Result<Self> {
        Ok(Self {
            device: Arc::clone(device),
            cache: Arc::clone(cache),
            layouts: Arc::clone(layouts),
            options: options.translation(device),
            replacements: Replacements::new(&options.compiling.replacements, &device.enabled)?,
            families: Mutex::default(),
            refused: Mutex::default(),
            translated: AtomicU64::new(0),
        })
    }

    /// How many of the translations that recording has used were made, and not found.
    pub fn translated(&self) -> u64 {
        self.translated.load(Relaxed)
    }

    /// How many shaders it knows something of.
    pub fn size(&self) -> usize {
        self.families.lock().len() + self.refused.lock().len()
    }

    /// Drops all that no pipeline or program has a module of.
    pub fn forget_unused(&self) {
        let is_held = |module: &Arc<Module>| Arc::strong_count(module) > 1;
        let is_used = |variant: &Variant| matches!(&variant.module, Some(Ok(module)) if is_held(module) || module.pull.as_ref().is_some_and(is_held));
        self.families
            .lock()
            .retain(|_, family| Arc::strong_count(family) > 1 || family.lock().iter().any(is_used));
        self.refused.lock().clear();
    }

    /// A module of `shader` that fits the descriptors which it has now.
    pub fn module<S: Source>(
        &self,
        shader: &Shader,
        registers: &Registers,
        source: &mut S,
    ) -> Result<Arc<Module>> {
        let is_replaced = self.replacements.has(shader, S::IS_EXACT);
        let key = self.key(shader, is_replaced, &mut self.replacements.over(shader, source));
        let key = source.check().and(key)?;
        if let Some(refusal) = self.refused.lock().get(&(key, shader.address)) {
            return Err(Error::unsupported(refusal));
        }
        let family = self.family(key);
        let (mut variants, mut bindings) = (family.lock(), Default::default());
        if variants.is_empty() {
            *variants = self.load(key);
        }
        let guest = &mut self.replacements.over(shader, source);
        let known = variants.iter().position(|Variant { translation, .. }| {
            translation.matches_code(shader.address, guest)
                && translation.plan.evaluate(registers, shader.address, guest, &mut bindings)
        });
        let index = known.unwrap_or(variants.len());
        if known.is_none() {
            variants.push(self.translate(shader, registers, source, key)?);
            if !is_replaced {
                self.store(key, &variants);
            }
        }
        let variant = &mut variants[index];
        if S::IS_EXACT && std::mem::take(&mut variant.is_uncounted) {
            self.translated.fetch_add(1, Relaxed);
        }
        self.module_of(key, variant, (shader.name(), is_replaced))
            .map_err(|failure| failure.explain(registers))
    }

    /// A module of an earlier run, if the cache still has it.
    pub fn by_id(&self, id: ModuleId) -> Option<Arc<Module>> {
        let family = self.family(id.family);
        let mut variants = family.lock();
        if variants.is_empty() {
            *variants = self.load(id.family);
        }
        let variant = variants.iter_mut().find(|variant| variant.hash == id.variant)?;
        let module = self.module_of(id.family, variant, Default::default()).ok()?;
        if id.is_pull { module.pull.clone() } else { Some(module) }
    }

    fn family(&self, key: u128) -> Family {
        Arc::clone(self.families.lock().entry(key).or_default())
    }

    fn module_of(
        &self,
        family: u128,
        variant: &mut Variant,
        (name, is_replaced): (String, bool),
    ) -> Result<Arc<Module>, Failure> {
        let provenance =
            Provenance { id: ModuleId { family, variant: variant.hash, is_pull: false }, name, is_replaced };
        let make = || Module::new(&self.device, &self.layouts, &variant.translation, provenance);
        let module = variant.module.get_or_insert_with(make).clone();
        variant.module.take_if(|module| matches!(module, Err(Failure::Other(Error::OutOfMemory))));
        module
    }

    fn translate<S: Source>(
        &self,
        shader: &Shader,
        registers: &Registers,
        source: &mut S,
        key: u128,
    ) -> Result<Variant> {
        source.missed(registers);
        let guest = &mut self.replacements.over(shader, source);
        let translation = puck_recompiler::translate(shader, registers, guest, &self.options);
        source.check()?;
        if let Err(refusal @ Refusal { cause: Cause::Instruction(_) | Cause::WrongStage(_), .. }) =
            &translation
            && S::IS_EXACT
        {
            self.refused.lock().insert((key, shader.address), refusal.clone());
        }
        let mut translation = translation.map_err(Error::unsupported)?;
        let misfit = self.replacements.apply(shader, &mut translation).err();
        let hash = xxh3_64(&postcard::to_stdvec(&translation).map_err(Error::unsupported)?);
        let module = misfit.map(|error| Err(Failure::Other(error)));
        Ok(Variant { hash, translation, module, is_uncounted: true })
    }

    /// Code that only an indirect jump reaches is left out; each variant checks all of its own.
    fn key(&self, shader: &Shader, is_replaced: bool, guest: &mut dyn Guest) -> Result<u128> {
        let mut words = Vec::new();
        for (address, instruction) in
            puck_recompiler::reachable(shader.address, guest).map_err(Error::unsupported)?
        {
            let start = words.len();
            words.resize(start + usize::from(instruction.dwords), 0);
            guest.read(address, &mut words[start..]);
        }
        // A replacement is for one address, and shares nothing with the same code elsewhere.
        let place = is_replaced.then_some(shader.address);
        let bytes = postcard::to_stdvec(&(&self.options, &shader.state, place, words));
        Ok(xxh3_128(&bytes.map_err(Error::unsupported)?))
    }

    fn load(&self, key: u128) -> Vec<Variant> {
        let saved: Option<Vec<_>> = self.cache.load(key).and_then(|bytes| postcard::from_bytes(&bytes).ok());
        let variant = |(hash, translation)| Variant { hash, translation, module: None, is_uncounted: false };
        saved.into_iter().flatten().map(variant).collect()
    }

    /// Keeps what another process has added meanwhile.
    fn store(&self, key: u128, variants: &[Variant]) {
        if !self.cache.is_on_disk() {
            return;
        }
        let mut others = self.load(key);
        others.retain(|other| variants.iter().all(|own| own.hash != other.hash));
        let all: Vec<_> = variants.iter().chain(&others).map(|it| (it.hash, &it.translation)).collect();
        if let Ok(bytes) = postcard::to_stdvec(&all) {
            self.cache.store(key, &bytes);
        }
    }
}
