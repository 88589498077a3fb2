//! Writing steps as a scene that a person can edit.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use puck_command_processor::{CommandBuffer, Queue};
use puck_hardware::Guest;

use super::SCENE_FILE;
use crate::{Expected, Range, Scanout, Step};

/// Writes a scene folder: `scene.toml`, `memory.bin` for writes and `expected.bin` for results.
pub struct SceneWriter {
    text: BufWriter<File>,
    memory: DataFile,
    expected: DataFile,
}

struct DataFile {
    name: &'static str,
    file: BufWriter<File>,
    length: usize,
}

impl DataFile {
    fn create(folder: &Path, name: &'static str) -> io::Result<Self> {
        Ok(Self { name, file: BufWriter::new(File::create_new(folder.join(name))?), length: 0 })
    }

    /// Appends `bytes` and returns the keys that name them.
    fn append(&mut self, bytes: &[u8]) -> io::Result<String> {
        self.file.write_all(bytes)?;
        let keys =
            format!("file = \"{}\", offset = {:#x}, size = {:#x}", self.name, self.length, bytes.len());
        self.length += bytes.len();
        Ok(keys)
    }
}

impl SceneWriter {
    /// Starts a scene in `folder`, which must be empty or not yet exist.
    pub fn create(folder: &Path, guest: Guest) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        if fs::read_dir(folder)?.next().is_some() {
            return Err(io::ErrorKind::DirectoryNotEmpty.into());
        }
        let mut text = BufWriter::new(File::create_new(folder.join(SCENE_FILE))?);
        writeln!(text, "guest = \"{guest}\"")?;
        let memory = DataFile::create(folder, "memory.bin")?;
        Ok(Self { text, memory, expected: DataFile::create(folder, "expected.bin")? })
    }

    /// Appends a step.
    pub fn write(&mut self, step: &Step) -> io::Result<()> {
        let (name, keys) = match step {
            Step::Map(range) => ("map", range_keys(range)),
            Step::Unmap(range) => ("unmap", range_keys(range)),
            Step::Write { address, bytes } => {
                ("write", format!("address = {address}, {}", self.memory.append(bytes)?))
            }
            Step::Submit(queue, buffer) => ("submit", buffer_keys(*queue, buffer)),
            Step::Replace(queue, buffer) => ("replace", buffer_keys(*queue, buffer)),
            Step::Protect { range, writable } => {
                ("protect", format!("{}, writable = {writable}", range_keys(range)))
            }
            Step::Alias { range, source } => ("alias", format!("{}, source = {source}", range_keys(range))),
            Step::Reset(queue) => ("reset", queue_keys(*queue)),
            Step::Hook { opcode, hooked } => ("hook", format!("opcode = {opcode:#x}, hooked = {hooked}")),
            Step::Present(scanout, None) => ("present", scanout_keys(scanout)),
            Step::Present(scanout, Some(expected)) => {
                ("present", format!("{}, {}", scanout_keys(scanout), self.expected_keys(expected)?))
            }
            Step::Expect(address, expected) => {
                let (keys, element) = (self.expected_keys(expected)?, keyword(expected.tolerance.element));
                ("expect", format!("address = {address}, element = {element}, {keys}"))
            }
            Step::State(queue, values) => {
                let lines: String =
                    values.iter().map(|(key, value)| format!("  [{key:#x}, {value:#x}],\n")).collect();
                ("state", format!("{}, values = [\n{lines}]", queue_keys(*queue)))
            }
        };
        writeln!(self.text, "\n[[step]]\n{name} = {{ {keys} }}")
    }

    /// Flushes the scene's files.
    pub fn finish(mut self) -> io::Result<()> {
        self.memory.file.flush()?;
        self.expected.file.flush()?;
        self.text.flush()
    }

    fn expected_keys(&mut self, Expected { bytes, tolerance }: &Expected) -> io::Result<String> {
        let data = self.expected.append(bytes)?;
        Ok(format!("{data}, tolerance = {:?}, outliers = {:?}", tolerance.difference, tolerance.outliers))
    }
}

/// A variant's name as the reader spells it, quoted.
fn keyword(variant: impl std::fmt::Debug) -> String {
    format!("\"{variant:?}\"").to_lowercase()
}

fn range_keys(Range { address, size }: &Range) -> String {
    format!("address = {address}, size = {size:#x}")
}

fn queue_keys(queue: Queue) -> String {
    match queue {
        Queue::Graphics => "queue = \"graphics\"".to_owned(),
        Queue::Compute(index) => format!("queue = \"compute\", index = {index}"),
    }
}

fn buffer_keys(queue: Queue, CommandBuffer { address, dwords }: &CommandBuffer) -> String {
    format!("{}, address = {address}, dwords = {dwords}", queue_keys(queue))
}

fn scanout_keys(&Scanout { address, width, height, format, swizzle, pitch }: &Scanout) -> String {
    let (format, pitch) =
        (keyword(format), pitch.map(|pitch| format!(", pitch = {pitch}")).unwrap_or_default());
    format!(
        "address = {address}, width = {width}, height = {height}, format = {format}, swizzle = {swizzle}{pitch}"
    )
}
