//! Frames in a file, to be compared on another machine or by another build.
//!
//! After the magic number and a `u32` version comes one gzip stream. It has each frame as a `u32` size and that many
//! bytes of postcard.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use crate::frame::{Binding, Draw, Shape, Shown};
use crate::{Damaged, Frame};

const MAGIC: [u8; 8] = *b"PUCKDRAW";
/// It goes up with any change to [`Frame`].
const VERSION: u32 = 1;

/// Why a trace cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file cannot be read, or its checksum is wrong.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Another version of Puck wrote it.
    #[error("the trace is of version {0}, and this program reads version {VERSION}")]
    Version(u32),
    /// It is no list of frames.
    #[error(transparent)]
    Damaged(#[from] Damaged),
}

/// Writes a trace.
pub struct Writer<W: Write>(GzEncoder<W>);

impl<W: Write> Writer<W> {
    /// Writes the header.
    pub fn new(mut out: W) -> io::Result<Self> {
        out.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())?;
        Ok(Self(GzEncoder::new(out, Compression::fast())))
    }

    /// Adds a frame.
    pub fn write(&mut self, frame: &Frame) -> io::Result<()> {
        let bytes = postcard::to_stdvec(frame).map_err(io::Error::other)?;
        self.0.write_all(&u32::try_from(bytes.len()).map_err(io::Error::other)?.to_le_bytes())?;
        self.0.write_all(&bytes)
    }

    /// Ends the file.
    pub fn finish(self) -> io::Result<()> {
        self.0.finish()?.flush()
    }
}

/// The frames of a trace.
pub struct Reader(GzDecoder<BufReader<File>>);

impl Reader {
    /// Opens a file if it is a trace, and checks it whole.
    pub fn open(path: &Path) -> Result<Option<Self>, Error> {
        let Some(mut checked) = Self::start(path)? else { return Ok(None) };
        io::copy(&mut checked.0, &mut io::sink())?;
        Self::start(path)
    }

    fn start(path: &Path) -> Result<Option<Self>, Error> {
        let (mut magic, mut version) = ([0; 8], [0; 4]);
        let Some(mut file) = path.is_file().then(|| File::open(path)).transpose()? else { return Ok(None) };
        if file.read_exact(&mut magic).is_err() || magic != MAGIC {
            return Ok(None);
        }
        file.read_exact(&mut version)?;
        match u32::from_le_bytes(version) {
            VERSION => Ok(Some(Self(GzDecoder::new(BufReader::new(file))))),
            other => Err(Error::Version(other)),
        }
    }

    fn read(&mut self) -> Result<Option<Frame>, Error> {
        let (mut size, mut bytes) = (Vec::new(), Vec::new());
        self.0.by_ref().take(4).read_to_end(&mut size)?;
        let Ok(size) = size.try_into().map(u32::from_le_bytes) else { return Ok(None) };
        self.0.by_ref().take(size.into()).read_to_end(&mut bytes)?;
        let frame = postcard::from_bytes(&bytes).map_err(|_| Damaged("a frame does not decode"))?;
        Ok(Some(frame).filter(is_sound).map(Some).ok_or(Damaged("a frame names parts that it lacks"))?)
    }
}

impl Iterator for Reader {
    type Item = Result<Frame, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

/// Whether all that the frame's parts say of each other holds. The store is checked as it is read.
fn is_sound(frame: &Frame) -> bool {
    let has = |shown: &Shown| {
        frame.pictures.get(shown.picture).is_some_and(|picture| shown.version < picture.versions.len())
            && shown.format.bits.iter().all(|&bits| bits <= 32)
    };
    let has_binding = |it: &Binding| {
        it.shown
            .as_ref()
            .is_none_or(|shown| has(shown) && it.before.is_none_or(|before| before <= shown.version))
            && it.fields.is_none_or(|group| group < frame.groups.len())
    };
    let has_draw = |draw: &Draw| {
        draw.pass < frame.passes.len()
            && draw.region < frame.regions.len()
            && draw.state.iter().all(|&group| group < frame.groups.len())
            && draw.shaders.iter().all(|&shader| shader < frame.shaders.len())
            && draw.outputs.iter().chain(&draw.inputs).all(has_binding)
    };
    let is_possible = |shape: &Shape| {
        (1..=Shape::LARGEST).contains(&shape.bytes())
            && shape.element_bytes <= 16
            && shape.elements() <= shape.bytes() / shape.element_bytes
    };
    let mut versions = frame.pictures.iter().flat_map(|picture| &picture.versions);
    frame.pictures.iter().all(|picture| is_possible(&picture.shape))
        && versions.all(|version| version.draw.is_none_or(|draw| draw < frame.draws.len()))
        && frame.draws.iter().all(has_draw)
        && frame.screen.iter().chain(frame.wrong.iter().map(|wrong| &wrong.found)).all(has)
}
