//! Translations and pipelines on disk.
//!
//! A title's pipelines are kept as snapshots: the list of their recipes, and the driver's own cache. A run reads
//! all snapshots of its title, and replaces just those with one of its own. So runs that overlap lose nothing.

mod folder;
#[cfg(test)]
mod tests;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_128;

use crate::pipeline::Recipe;
use crate::{Device, Options, Owned, Result};
use folder::{Folder, PIPELINES, TRANSLATIONS};

/// The most recipes of one title. Those that the last runs did not use go first.
const MOST_LISTED: usize = 1 << 15;

/// What a driver's cache is valid for.
type Driver = (u32, [u8; vk::UUID_SIZE]);

/// The cache folder, if the frontend gave one, and the driver's pipeline cache.
pub(crate) struct Cache {
    folder: Option<Folder>,
    device: Arc<Device>,
    pipelines: Owned<vk::PipelineCache>,
    /// The subfolder of the title's snapshots.
    title: String,
    /// What earlier runs used, in the order in which they needed it.
    pub listed: Vec<Recipe>,
    /// Those of them that this very driver has compiled.
    compiled: FxHashSet<Recipe>,
    /// What this run has used, and whether any of that has yet to be saved.
    used: Mutex<(Vec<Recipe>, bool)>,
    saved: Mutex<Saved>,
}

#[derive(Default)]
struct Saved {
    /// The snapshots that the next one replaces.
    names: Vec<String>,
    /// The size of the driver's cache in the largest.
    size: usize,
}

impl Cache {
    pub fn open(device: &Arc<Device>, options: &Options) -> Result<Self> {
        let folder = options.cache.as_ref().map(|root| Folder::new(root, options.compiling.cache_limit));
        let mut cache = Self {
            folder,
            device: Arc::clone(device),
            pipelines: driver_cache(device, &[])?,
            title: subfolder(device, options, options.compiling.title.as_deref()),
            listed: Vec::new(),
            compiled: FxHashSet::default(),
            used: Mutex::default(),
            saved: Mutex::default(),
        };
        let Some(folder) = cache.folder.take() else { return Ok(cache) };
        let own = folder.names(&cache.title);
        // What was cached under no title, as by warming, serves every title.
        let common = Some(subfolder(device, options, None)).filter(|common| *common != cache.title);
        let common = common.map(|common| folder.names(&common)).unwrap_or_default();
        for snapshot in own.iter().chain(&common).filter_map(|name| folder.load(name)) {
            cache.merge(&snapshot)?;
        }
        cache.listed = distinct(&cache.listed).into_iter().copied().collect();
        cache.saved.get_mut().names = own;
        cache.folder = Some(folder);
        Ok(cache)
    }

    fn merge(&mut self, snapshot: &[u8]) -> Result<()> {
        let Ok(((driver, recipes), data)) = postcard::take_from_bytes::<(Driver, Vec<Recipe>)>(snapshot)
        else {
            return Ok(());
        };
        if driver == self.driver() && !data.is_empty() {
            let earlier = std::mem::replace(&mut self.pipelines, driver_cache(&self.device, data)?);
            // SAFETY: both are this device's, and nothing else has either yet.
            unsafe { self.device.raw.merge_pipeline_caches(*self.pipelines, &[*earlier]) }?;
            self.compiled.extend(&recipes);
            let saved = self.saved.get_mut();
            saved.size = saved.size.max(data.len());
        }
        self.listed.extend(recipes);
        Ok(())
    }

    fn driver(&self) -> Driver {
        (self.device.properties.driver_version, self.device.properties.pipeline_cache_uuid)
    }

    pub fn pipelines(&self) -> vk::PipelineCache {
        *self.pipelines
    }

    pub fn is_on_disk(&self) -> bool {
        self.folder.is_some()
    }

    /// The translations of one family, unless they are missing or damaged.
    pub fn load(&self, family: u128) -> Option<Vec<u8>> {
        self.folder.as_ref()?.load(&format!("{family:032x}.{TRANSLATIONS}"))
    }

    pub fn store(&self, family: u128, contents: &[u8]) {
        if let Some(folder) = &self.folder {
            folder.store(&format!("{family:032x}.{TRANSLATIONS}"), contents);
        }
    }

    /// Whether an earlier run has compiled a pipeline with this driver.
    pub fn has(&self, recipe: &Recipe) -> bool {
        self.compiled.contains(recipe)
    }

    /// Lists a pipeline for later runs, and returns whether anything is yet to be saved.
    pub fn list(&self, recipe: &Recipe) -> bool {
        let (used, is_unsaved) = &mut *self.used.lock();
        if self.is_on_disk() && used.len() < MOST_LISTED {
            used.push(*recipe);
            *is_unsaved |= !self.has(recipe);
        }
        *is_unsaved
    }

    /// Writes a snapshot if it would hold anything new, and keeps the folder within its limit.
    pub fn save(&self) {
        let Some(folder) = &self.folder else { return };
        let mut saved = self.saved.lock();
        let (used, is_unsaved) = {
            let (used, is_unsaved) = &mut *self.used.lock();
            (used.clone(), std::mem::take(is_unsaved))
        };
        // SAFETY: the pipeline cache is alive, and synchronises itself.
        let data = unsafe { self.device.raw.get_pipeline_cache_data(*self.pipelines) }.unwrap_or_default();
        if is_unsaved || data.len() != saved.size || saved.names.len() > 1 {
            let recipes = distinct(used.iter().chain(&self.listed));
            let mut snapshot = postcard::to_stdvec(&(self.driver(), recipes)).unwrap_or_default();
            // Nothing can be taken out of a driver's cache. One that has outgrown the folder starts again.
            if data.len() as u64 <= folder.limit / 2 {
                snapshot.extend(&data);
            }
            let name = format!("{}/{:016x}.{PIPELINES}", self.title, RandomState::new().hash_one(()));
            if folder.store(&name, &snapshot) {
                let replaced = std::mem::replace(&mut *saved, Saved { names: vec![name], size: data.len() });
                replaced.names.iter().for_each(|name| folder.remove(name));
            }
        }
        folder.trim();
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.save();
    }
}

/// The first of each recipe, as far as the list has room.
fn distinct<'a>(recipes: impl IntoIterator<Item = &'a Recipe>) -> Vec<&'a Recipe> {
    let mut seen = FxHashSet::default();
    recipes.into_iter().filter(|recipe| seen.insert(*recipe)).take(MOST_LISTED).collect()
}

/// A recipe was checked against the features of one device, and names translations for one set of options.
fn subfolder(device: &Device, options: &Options, title: Option<&str>) -> String {
    let vk::PhysicalDeviceProperties { vendor_id, device_id, .. } = device.properties;
    let identity = (vendor_id, device_id, options.translation(device), title);
    format!("{:032x}", xxh3_128(&postcard::to_stdvec(&identity).unwrap_or_default()))
}

fn driver_cache(device: &Arc<Device>, data: &[u8]) -> Result<Owned<vk::PipelineCache>> {
    let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
    // SAFETY: the data is empty, or is what this driver gave for this device, as its checksum shows.
    Ok(unsafe { device.own(device.raw.create_pipeline_cache(&info, None)?) })
}
