//! Reading a scene. Everything is checked at once; the data files are read as their steps come up.

use std::path::{Path, PathBuf};

use puck_command_processor::{CommandBuffer, Queue};
use puck_hardware::Guest;

use super::SCENE_FILE;
use super::folder::{Folder, Slice};
use super::syntax::{Address, Document, Entry, Number, QueueKind};
use crate::step::check_limit;
use crate::{
    Cause, Element, Expected, InputError, MAX_STEP_BYTES, Position, Range, Scanout, Step, Tolerance,
};

/// The longest scene file: about 600,000 steps.
const MAX_TEXT_BYTES: u64 = 64 << 20;

pub(crate) struct Scene {
    pub file: PathBuf,
    pub guest: Guest,
    steps: Vec<Unloaded>,
}

/// A step whose data is still in its file.
struct Unloaded {
    line: usize,
    step: Step,
    data: Option<Slice>,
}

impl Scene {
    /// Opens a scene by its folder or its file.
    pub fn open(path: &Path) -> Result<Self, InputError> {
        let file = if path.is_dir() { path.join(SCENE_FILE) } else { path.to_owned() };
        let (folder, bytes) = load(&file).map_err(|cause| InputError::new(&file, Position::File, cause))?;
        let newlines: Vec<usize> = (0..bytes.len()).filter(|&offset| bytes[offset] == b'\n').collect();
        let line = |offset| 1 + newlines.partition_point(|&newline| newline < offset);
        let error = |offset, cause| InputError::new(&file, Position::Line(line(offset)), cause);

        let text = str::from_utf8(&bytes).map_err(|bad| {
            error(bad.valid_up_to(), Cause::Syntax(format!("the scene is not UTF-8 text: {bad}")))
        })?;
        let document: Document = toml::from_str(text).map_err(|syntax| {
            error(syntax.span().map_or(0, |span| span.start), Cause::Syntax(syntax.message().to_owned()))
        })?;
        let guest = document.guest().map_err(|why| error(document.guest.span().start, Cause::Syntax(why)))?;
        let steps = document.step.into_iter().map(|entry| {
            let start = entry.span().start;
            let (step, data) = resolve(entry.into_inner().0, &folder).map_err(|cause| error(start, cause))?;
            step.check(data.as_ref().map_or(0, |data| data.size))
                .map_err(|cause| error(start, cause.into()))?;
            Ok(Unloaded { line: line(start), step, data })
        });
        let steps = steps.collect::<Result<_, InputError>>()?;
        Ok(Self { file, guest, steps })
    }

    /// The number of steps in the file.
    pub fn length(&self) -> u64 {
        self.steps.len() as u64
    }

    /// The steps with their data. A write too large for one step comes as several.
    pub fn steps(&self) -> impl Iterator<Item = Result<(Position, Step), InputError>> {
        self.steps.iter().flat_map(move |unloaded| {
            let position = Position::Line(unloaded.line);
            let size = unloaded.data.as_ref().map_or(1, |data| data.size);
            (0..size).step_by(MAX_STEP_BYTES as usize).map(move |start| match unloaded.load(start) {
                Ok(step) => Ok((position, step)),
                Err(cause) => Err(InputError::new(&self.file, position, cause)),
            })
        })
    }
}

impl Unloaded {
    fn load(&self, start: u64) -> Result<Step, Cause> {
        let mut step = self.step.clone();
        if let (Some(bytes), Some(data)) = (step.data_mut(), &self.data) {
            *bytes = data.read(start, MAX_STEP_BYTES.min(data.size - start))?;
        }
        if let Step::Write { address, .. } = &mut step {
            *address = *address + start;
        }
        Ok(step)
    }
}

fn load(file: &Path) -> Result<(Folder, Vec<u8>), Cause> {
    let parent = file.parent().filter(|parent| !parent.as_os_str().is_empty());
    let folder = Folder::new(parent.unwrap_or(Path::new(".")))?;
    let slice = folder.slice(Path::new(file.file_name().unwrap_or_default()), 0, None)?;
    check_limit("a scene file", slice.size, MAX_TEXT_BYTES)?;
    Ok((folder, slice.read(0, slice.size)?))
}

fn queue(kind: QueueKind, index: u8) -> Result<Queue, Cause> {
    match (kind, index) {
        (QueueKind::Graphics, 0) => Ok(Queue::Graphics),
        (QueueKind::Graphics, _) => {
            Err(Cause::Syntax("there is one graphics queue: its index is 0".to_owned()))
        }
        (QueueKind::Compute, _) => Ok(Queue::Compute(index)),
    }
}

fn resolve(entry: Entry, folder: &Folder) -> Result<(Step, Option<Slice>), Cause> {
    let slice = |file: PathBuf, offset: Number, size: Option<Number>| {
        folder.slice(&file, offset.0, size.map(|size| size.0))
    };
    let expected = |element, difference, outliers| Expected {
        bytes: Vec::new(),
        tolerance: Tolerance { element, difference, outliers },
    };
    let range = |address: Address, size: Number| Range { address: address.0, size: size.0 };
    Ok(match entry {
        Entry::Map { address, size } => (Step::Map(range(address, size)), None),
        Entry::Unmap { address, size } => (Step::Unmap(range(address, size)), None),
        Entry::Write { address, file, offset, size } => {
            (Step::Write { address: address.0, bytes: Vec::new() }, Some(slice(file, offset, size)?))
        }
        Entry::Submit { queue: kind, index, address, dwords } => {
            (Step::Submit(queue(kind, index)?, CommandBuffer { address: address.0, dwords }), None)
        }
        Entry::Present {
            address,
            width,
            height,
            format,
            swizzle,
            pitch,
            file,
            offset,
            size,
            tolerance,
            outliers,
        } => {
            let scanout = Scanout { address: address.0, width, height, format, swizzle, pitch };
            let data = file.map(|file| slice(file, offset, size)).transpose()?;
            (Step::Present(scanout, data.is_some().then(|| expected(Element::U8, tolerance, outliers))), data)
        }
        Entry::Expect { address, file, offset, size, element, tolerance, outliers } => (
            Step::Expect(address.0, expected(element, tolerance, outliers)),
            Some(slice(file, offset, size)?),
        ),
        Entry::State { queue: kind, index, values } => (Step::State(queue(kind, index)?, values), None),
        Entry::Protect { address, size, writable } => {
            (Step::Protect { range: range(address, size), writable }, None)
        }
        Entry::Alias { address, size, source } => {
            (Step::Alias { range: range(address, size), source: source.0 }, None)
        }
        Entry::Reset { queue: kind, index } => (Step::Reset(queue(kind, index)?), None),
        Entry::Hook { opcode, hooked } => (Step::Hook { opcode, hooked }, None),
        Entry::Replace { queue: kind, index, address, dwords } => {
            (Step::Replace(queue(kind, index)?, CommandBuffer { address: address.0, dwords }), None)
        }
    })
}
