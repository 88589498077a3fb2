//! The cache's files, which any number of processes may share without a lock.
//!
//! Each starts with a checksum of the rest and is put in place by a rename, so a crash or a second process
//! can cost a recompilation and nothing more. A file's time of modification is that of its last use.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::SystemTime;

use xxhash_rust::xxh3::xxh3_128;

/// The version, and a hash of the sources that decide what translations and recipes mean.
const BUILD: &str = env!("PUCK_TRANSLATOR_HASH");

pub(super) const TRANSLATIONS: &str = "translations";
pub(super) const PIPELINES: &str = "pipelines";

/// Every process appends a byte to this file for each block that it stores. Its length then bounds the size of
/// the cache, and nobody has to list the folders to know that there is room.
const LEDGER: &str = "puck-ledger";
const BLOCK: u64 = 4096;

const CHECKSUM_SIZE: usize = size_of::<u128>();

/// The part of a cache that belongs to this build of Puck.
pub(super) struct Folder {
    root: PathBuf,
    own: PathBuf,
    /// The most bytes of all builds together.
    pub limit: u64,
    /// Whether there may be files that the ledger does not count.
    is_unmeasured: AtomicBool,
    has_warned: AtomicBool,
}

struct Entry {
    used: SystemTime,
    blocks: u64,
    path: PathBuf,
}

impl Folder {
    pub fn new(root: &Path, limit: u64) -> Self {
        let is_unmeasured = (!root.join(LEDGER).exists()).into();
        Self { root: root.to_owned(), own: root.join(BUILD), limit, is_unmeasured, has_warned: false.into() }
    }

    /// The names of the entries in a subfolder, the newest first.
    pub fn names(&self, subfolder: &str) -> Vec<String> {
        let mut entries = Vec::new();
        list(&self.own.join(subfolder), 0, &mut entries);
        entries.retain(|entry| entry.path.extension().is_some());
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.used));
        entries.iter().map(|entry| format!("{subfolder}/{}", file_name(&entry.path))).collect()
    }

    /// The entry called `name`, unless it is missing or damaged.
    pub fn load(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.own.join(name);
        let mut file = fs::read(&path).ok()?;
        let (checksum, contents) = file.split_first_chunk::<CHECKSUM_SIZE>()?;
        if u128::from_le_bytes(*checksum) != xxh3_128(contents) {
            return None;
        }
        // A cache that cannot be written is still of use.
        let _ = File::options().write(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
        file.drain(..CHECKSUM_SIZE);
        Some(file)
    }

    /// Makes or replaces an entry, and returns whether that worked.
    pub fn store(&self, name: &str, contents: &[u8]) -> bool {
        self.write(&self.own.join(name), contents).map_err(|error| self.warn(&error)).is_ok()
    }

    pub fn remove(&self, name: &str) {
        // Another process may have been quicker.
        let _ = fs::remove_file(self.own.join(name));
    }

    /// If the cache is past its limit, removes the entries that were used longest ago, of any build.
    pub fn trim(&self) {
        let Ok(ledger) = File::options().write(true).open(self.root.join(LEDGER)) else { return };
        let length = || ledger.metadata().map_or(0, |metadata| metadata.len());
        let counted = length();
        if self.is_unmeasured.swap(false, Relaxed) || counted > self.limit / BLOCK {
            let left = self.sweep();
            let _ = ledger.set_len(left + length().saturating_sub(counted));
        }
    }

    /// Returns the blocks that are left. They leave room, so that sweeps are rare.
    fn sweep(&self) -> u64 {
        let mut entries = Vec::new();
        children(&self.root).filter(|path| is_build(path)).for_each(|build| list(&build, 1, &mut entries));
        entries.sort_by_key(|entry| entry.used);
        let mut blocks: u64 = entries.iter().map(|entry| entry.blocks).sum();
        for entry in entries {
            if blocks > self.limit / BLOCK / 4 * 3 && fs::remove_file(&entry.path).is_ok() {
                blocks -= entry.blocks;
                // Only an empty folder goes.
                let folders = entry.path.ancestors().skip(1).take_while(|folder| *folder != self.root);
                let _ = folders.into_iter().try_for_each(fs::remove_dir);
            }
        }
        blocks
    }

    fn write(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let folder = path.parent().unwrap_or(&self.own);
        fs::create_dir_all(folder)?;
        let blocks = (CHECKSUM_SIZE + contents.len()).div_ceil(BLOCK as usize);
        File::options()
            .append(true)
            .create(true)
            .open(self.root.join(LEDGER))?
            .write_all(&vec![0; blocks])?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&xxh3_128(contents).to_le_bytes())?;
        file.write_all(contents)?;
        file.persist(path)?;
        Ok(())
    }

    fn warn(&self, error: &io::Error) {
        if !self.has_warned.swap(true, Relaxed) {
            tracing::warn!("[gpu] cannot write to the cache {}: {error}", self.root.display());
        }
    }
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The user may keep other things in the same folder, so only what is named like Puck's is ever removed.
fn is_build(path: &Path) -> bool {
    file_name(path).rsplit_once('-').is_some_and(|(version, hash)| {
        version.starts_with(|first: char| first.is_ascii_digit())
            && hash.len() == 16
            && hash.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}

/// Adds the entries of a folder and of `depth` levels below it, and what crashes left half written.
fn list(folder: &Path, depth: u32, entries: &mut Vec<Entry>) {
    for path in children(folder) {
        let Ok(metadata) = path.symlink_metadata() else { continue };
        let is_entry = path.extension().is_some_and(|kind| kind == TRANSLATIONS || kind == PIPELINES);
        if metadata.is_dir() && depth > 0 {
            list(&path, depth - 1, entries);
        } else if metadata.is_file() && (is_entry || file_name(&path).starts_with(".tmp")) {
            let used = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
            entries.push(Entry { used, blocks: metadata.len().div_ceil(BLOCK), path });
        }
    }
}
