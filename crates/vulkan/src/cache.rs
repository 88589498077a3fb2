//! Translations and pipelines on disk.
//!
//! Each entry is a file that starts with a checksum of the rest and is put in place by a rename, so a crash
//! or a second process can cost a recompilation and nothing more.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use ash::vk;
use xxhash_rust::xxh3::xxh3_128;

use crate::{Device, Owned, Result};

/// A hash of the sources that decide what a translation looks like.
const BUILD: &str = env!("PUCK_TRANSLATOR_HASH");

const CHECKSUM_SIZE: usize = size_of::<u128>();

/// The cache folder of one build of Puck, if the frontend gave one, and the driver's pipeline cache.
pub(crate) struct Cache {
    folder: Option<PathBuf>,
    device: Arc<Device>,
    pipelines: Owned<vk::PipelineCache>,
    /// The pipeline cache's size when it was last read or written.
    saved_size: usize,
}

impl Cache {
    pub fn open(device: &Arc<Device>, root: Option<&Path>) -> Result<Self> {
        let folder = root.map(|root| root.join(BUILD));
        let saved =
            folder.as_ref().and_then(|folder| read(&folder.join(pipeline_file(device)))).unwrap_or_default();
        let info = vk::PipelineCacheCreateInfo::default().initial_data(&saved);
        // SAFETY: the data is empty, or is what this driver gave for this device, as its checksum shows.
        let pipelines = unsafe { device.own(device.raw.create_pipeline_cache(&info, None)?) };
        Ok(Self { folder, device: Arc::clone(device), pipelines, saved_size: saved.len() })
    }

    pub fn pipelines(&self) -> vk::PipelineCache {
        *self.pipelines
    }

    pub fn is_on_disk(&self) -> bool {
        self.folder.is_some()
    }

    /// The entry called `name`, unless it is missing or damaged.
    pub fn load(&self, name: &str) -> Option<Vec<u8>> {
        read(&self.folder.as_ref()?.join(name))
    }

    /// Makes or replaces an entry. After a failure nothing more is tried.
    pub fn store(&mut self, name: &str, contents: &[u8]) {
        let Some(folder) = &self.folder else { return };
        if let Err(error) = write(folder, name, contents) {
            tracing::warn!("[gpu] cannot write to the cache {}: {error}", folder.display());
            self.folder = None;
        }
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        // SAFETY: the pipeline cache is alive.
        let data =
            self.is_on_disk().then(|| unsafe { self.device.raw.get_pipeline_cache_data(*self.pipelines) });
        if let Some(Ok(data)) = data
            && data.len() != self.saved_size
        {
            self.store(&pipeline_file(&self.device), &data);
        }
    }
}

fn pipeline_file(device: &Device) -> String {
    let vk::PhysicalDeviceProperties { vendor_id, device_id, pipeline_cache_uuid, .. } = device.properties;
    format!("{vendor_id:04x}-{device_id:04x}-{:032x}.pipelines", u128::from_be_bytes(pipeline_cache_uuid))
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let file = fs::read(path).ok()?;
    let (checksum, contents) = file.split_first_chunk::<CHECKSUM_SIZE>()?;
    (u128::from_le_bytes(*checksum) == xxh3_128(contents)).then(|| contents.to_vec())
}

fn write(folder: &Path, name: &str, contents: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&xxh3_128(contents).to_le_bytes())?;
    file.write_all(contents)?;
    file.persist(folder.join(name))?;
    Ok(())
}
