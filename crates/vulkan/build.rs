//! Hashes the sources that translations and pipeline recipes depend on, so that no build reads another's cache.

use std::path::Path;
use std::{fs, io};

use xxhash_rust::xxh3::Xxh3;

const SOURCES: [&str; 8] = [
    "../features/src",
    "../hardware/src",
    "../isa/src",
    "../recompiler/src",
    "src/cache",
    "src/pipeline",
    "src/shader",
    "src/state",
];

fn main() -> io::Result<()> {
    let mut hash = Xxh3::new();
    // A published crate has no neighbours, and its version stands for them.
    for folder in SOURCES.map(Path::new).into_iter().filter(|folder| folder.is_dir()) {
        println!("cargo::rerun-if-changed={}", folder.display());
        add(&mut hash, folder)?;
    }
    println!("cargo::rustc-env=PUCK_TRANSLATOR_HASH={}-{:016x}", env!("CARGO_PKG_VERSION"), hash.digest());
    Ok(())
}

fn add(hash: &mut Xxh3, path: &Path) -> io::Result<()> {
    if !path.is_dir() {
        hash.update(&fs::read(path)?);
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| add(hash, entry))
}
