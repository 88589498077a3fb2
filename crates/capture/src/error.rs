//! Why an input cannot be read, and where.

use std::path::PathBuf;
use std::{fmt, io};

use crate::{NumberError, StepError};

/// A place in a scene or a capture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The scene file or the capture.
    pub file: PathBuf,
    /// Where in it.
    pub position: Position,
}

/// Where in a file something is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// The file as a whole.
    File,
    /// A line of a scene, from 1.
    Line(usize),
    /// The block of a capture that starts at this byte.
    Block(u64),
    /// A step of a capture, from 1.
    Step(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.display();
        match self.position {
            Position::File => write!(f, "{file}"),
            Position::Line(line) => write!(f, "{file}:{line}"),
            Position::Block(offset) => write!(f, "{file}, block at byte {offset}"),
            Position::Step(step) => write!(f, "{file}, step {step}"),
        }
    }
}

/// An input that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct InputError {
    /// Where the trouble is.
    pub place: Place,
    /// What it is.
    pub cause: Cause,
}

impl InputError {
    pub(crate) fn new(file: impl Into<PathBuf>, position: Position, cause: impl Into<Cause>) -> Self {
        Self { place: Place { file: file.into(), position }, cause: cause.into() }
    }
}

/// What is wrong with an input.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what the variants and fields are")]
pub enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Step(#[from] StepError),
    #[error(transparent)]
    Number(#[from] NumberError),
    #[error("{0}")]
    Syntax(String),
    #[error("cannot read {name:?}: {error}")]
    DataFile { name: PathBuf, error: io::Error },
    #[error("{0:?} is outside the scene's folder")]
    OutsideFolder(PathBuf),
    #[error("{0:?} is not a regular file")]
    NotAFile(PathBuf),
    #[error("{name:?} has {length:#x} bytes, too few for {size:#x} at offset {offset:#x}")]
    PastEndOfFile { name: PathBuf, offset: u64, size: u64, length: u64 },
    #[error("not a capture (its first bytes are not PUCKCAPT) and not a scene (a folder or a .toml file)")]
    NotACapture,
    #[error("the capture has format version {found}, and this Puck reads versions 1 to {known}")]
    Version { found: u32, known: u32 },
    #[error("the capture ends inside its header")]
    NoHeader,
    #[error("the capture is damaged: the checksum of {0} does not match")]
    Checksum(&'static str),
    #[error("the capture is malformed: {0}")]
    Malformed(&'static str),
    #[error("the capture is malformed: {what} {code} is unknown")]
    UnknownCode { what: &'static str, code: u32 },
}
