//! Shaders that the user has replaced by files, to try a fix.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use puck_features::Enabled;
use puck_hardware::GuestAddress;
use puck_memory::AddressSpace;
use puck_recompiler::{Entries, Guest, Kind, Shader, Stage, Table, Translation};

use super::Plain;
use crate::{Error, Result};

const SPIRV_MAGIC: u32 = 0x0723_0203;
const MOST_BYTES: u64 = 64 << 20;

/// A file that stands in for a guest shader: SPIR-V for its translation, or machine code for its own.
///
/// SPIR-V is given the device addresses that the translation would be, and can reach whatever they do.
#[derive(Clone, Debug)]
pub struct Replacement {
    file: PathBuf,
    stage: &'static str,
    address: GuestAddress,
    /// It is for the vertex module that draws what the shader has stored.
    is_pull: bool,
    words: Arc<[u32]>,
}

/// Why a file cannot replace a shader.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} cannot replace a shader: {cause}", file.display())]
pub struct ReplacementError {
    /// The file.
    pub file: PathBuf,
    /// What is wrong with it.
    pub cause: String,
}

impl Replacement {
    /// Reads the replacement of the shader called `name`, such as `pixel-000100020000`. Without one, the file
    /// itself must be called so, as those of `puck recompile` are.
    pub fn open(name: Option<&str>, file: &Path) -> Result<Self, ReplacementError> {
        let failed = |cause: String| ReplacementError { file: file.to_owned(), cause };
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let name = name.unwrap_or(&stem);
        let (stage, address, is_pull) = parse_name(name).ok_or_else(|| {
            let stages = Stage::NAMES.join(", ");
            failed(format!(
                "{name:?} is not a shader's name: one of {stages}, a hyphen, and its address in hex"
            ))
        })?;
        let mut bytes = Vec::new();
        File::open(file)
            .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| failed(error.to_string()))?;
        if bytes.is_empty() || bytes.len() as u64 > MOST_BYTES || !bytes.len().is_multiple_of(4) {
            return Err(failed(format!(
                "it must be whole dwords of SPIR-V or machine code, up to {MOST_BYTES} bytes"
            )));
        }
        let words = bytemuck::pod_collect_to_vec::<u8, u32>(&bytes).into();
        let replacement = Self { file: file.to_owned(), stage, address, is_pull, words };
        if !replacement.is_spirv() && (is_pull || file.extension().is_some_and(|kind| kind == "spv")) {
            return Err(failed("it does not start with SPIR-V's magic number".to_owned()));
        }
        Ok(replacement)
    }

    fn is_spirv(&self) -> bool {
        self.words[0] == SPIRV_MAGIC
    }

    fn is_for(&self, shader: &Shader) -> bool {
        (self.address, self.stage) == (shader.address, shader.state.stage.name())
    }

    fn failed(&self, cause: impl ToString) -> ReplacementError {
        ReplacementError { file: self.file.clone(), cause: cause.to_string() }
    }

    /// Checks all that needs no draw.
    fn check(&self, enabled: &Enabled) -> Result<(), ReplacementError> {
        if self.is_spirv() {
            return puck_validator::Shader::validate(&self.words, enabled)
                .map(drop)
                .map_err(|it| self.failed(it));
        }
        let nothing = AddressSpace::default();
        let mut alone = Overlay { under: &mut Plain(&nothing), address: self.address, words: &self.words };
        puck_recompiler::reachable(self.address, &mut alone).map(drop).map_err(|refusal| self.failed(refusal))
    }
}

/// Takes `STAGE-ADDRESS`, with the number that `puck recompile` puts before it and its `-pull` after it.
fn parse_name(name: &str) -> Option<(&'static str, GuestAddress, bool)> {
    let plain = name.strip_suffix("-pull");
    let (stage, address) = plain.unwrap_or(name).rsplit_once('-')?;
    let stage = stage.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '-');
    let address = u64::from_str_radix(address.strip_prefix("0x").unwrap_or(address), 16).ok()?;
    Some((
        Stage::NAMES.into_iter().find(|&known| known == stage)?,
        GuestAddress::new(address),
        plain.is_some(),
    ))
}

/// All replacements, each with whether recording has met its shader.
pub(super) struct Replacements(Vec<(Replacement, AtomicBool)>);

impl Replacements {
    pub fn new(all: &[Replacement], enabled: &Enabled) -> Result<Self> {
        all.iter().try_for_each(|replacement| replacement.check(enabled))?;
        Ok(Self(all.iter().map(|replacement| (replacement.clone(), false.into())).collect()))
    }

    fn of(&self, shader: &Shader) -> impl Iterator<Item = &(Replacement, AtomicBool)> {
        self.0.iter().filter(move |(replacement, _)| replacement.is_for(shader))
    }

    /// Whether anything replaces `shader`, which `is_met` by recording or else only guessed at.
    pub fn has(&self, shader: &Shader, is_met: bool) -> bool {
        self.of(shader).inspect(|(_, was_met)| _ = was_met.fetch_or(is_met, Relaxed)).count() > 0
    }

    /// Guest memory with any machine code for `shader` in its place.
    pub fn over<'a>(&'a self, shader: &'a Shader, under: &'a mut dyn Guest) -> Overlay<'a> {
        let code = self.of(shader).map(|(replacement, _)| replacement).filter(|it| !it.is_spirv()).last();
        Overlay { under, address: shader.address, words: code.map_or(&[], |code| &code.words) }
    }

    /// Puts any SPIR-V for `shader` in its translation, if it takes what that takes.
    pub fn apply(&self, shader: &Shader, translation: &mut Translation) -> Result<()> {
        for (replacement, _) in self.of(shader).filter(|(replacement, _)| replacement.is_spirv()) {
            let refuse = |cause: &dyn std::fmt::Display| Error::unsupported(replacement.failed(cause));
            let spirv = match &mut translation.kind {
                _ if !replacement.is_pull => &mut translation.spirv,
                Kind::Workgroups(workgroups) => &mut workgroups.pull.spirv,
                _ => return Err(refuse(&"on this device the shader has no such module")),
            };
            puck_validator::check_substitute(&replacement.words, spirv)
                .map_err(|refusal| refuse(&refusal))?;
            *spirv = replacement.words.to_vec();
        }
        Ok(())
    }
}

impl Drop for Replacements {
    fn drop(&mut self) {
        for (Replacement { file, stage, address, .. }, _) in
            self.0.iter().filter(|(_, met)| !met.load(Relaxed))
        {
            tracing::warn!("[gpu] {} replaced nothing: no {stage} shader at {address} ran", file.display());
        }
    }
}

/// Guest memory with other words at one address.
pub(super) struct Overlay<'a> {
    under: &'a mut dyn Guest,
    address: GuestAddress,
    words: &'a [u32],
}

impl Guest for Overlay<'_> {
    fn read(&mut self, address: GuestAddress, words: &mut [u32]) -> usize {
        let first = address.get().checked_sub(self.address.get()).map(|bytes| (bytes / 4) as usize);
        let own = first.and_then(|first| self.words.get(first..)).unwrap_or_default();
        let (head, rest) = words.split_at_mut(own.len().min(words.len()));
        head.copy_from_slice(&own[..head.len()]);
        head.len() + self.under.read(address + size_of_val(head) as u64, rest)
    }

    fn contiguous(&mut self, address: GuestAddress, size: u64) -> bool {
        self.under.contiguous(address, size)
    }

    fn writable(&mut self, address: GuestAddress, size: u64) -> bool {
        self.under.writable(address, size)
    }

    fn entries(&mut self, table: &Table) -> Arc<Entries> {
        self.under.entries(table)
    }
}
