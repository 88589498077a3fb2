//! Cutting a scene or a capture down to one frame or one draw, and to the memory that it reads.

mod draw;
mod unread;

use std::io;
use std::num::NonZeroU64;
use std::path::Path;
use std::sync::Arc;

use puck_capture::{CaptureWriter, Input};

pub use self::unread::drop_unread;
use crate::{CaptureOptions, Config, Error, Gpu, Replay, ReplayError};

/// Why an input cannot be cut.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what the variants and fields are")]
pub enum TrimError {
    #[error(transparent)]
    Replay(#[from] ReplayError),
    #[error(transparent)]
    Gpu(#[from] Error),
    #[error("there is no frame {asked}: the input has {count}, numbered from 0")]
    NoFrame { asked: u64, count: u64 },
    #[error("there is no draw {asked}: the frame has {count} draws and dispatches, numbered from 0")]
    NoDraw { asked: u64, count: u64 },
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> Error {
    |cause| Error::Capture { path: path.to_owned(), cause: Arc::new(cause) }
}

/// Replays `input`, and records one frame of it as the capture `output`, or one draw or dispatch of that frame.
/// The capture expects the results that this device gave.
pub fn cut(
    input: &Input,
    config: Config,
    frame: u64,
    draw: Option<u64>,
    output: &Path,
) -> Result<(), TrimError> {
    let gpu = Gpu::new(config)?;
    let mut replay = Replay::new(&gpu, input);
    for shown in 0..frame {
        if replay.next_frame()?.is_none() {
            return Err(TrimError::NoFrame { asked: frame, count: shown.max(1) });
        }
    }
    let before = gpu.report().submissions;
    let cutter = match draw {
        Some(draw) => {
            let writer = CaptureWriter::create(output, input.guest()).map_err(unwritable(output))?;
            Some(draw::watch(&gpu, draw, writer)?)
        }
        None => {
            gpu.start_capture(output, CaptureOptions { frames: NonZeroU64::new(1), ..Default::default() })?;
            None
        }
    };
    if replay.next_frame()?.is_none() {
        replay.finish()?;
        if gpu.report().submissions == before {
            return Err(TrimError::NoFrame { asked: frame, count: frame });
        }
    }
    gpu.stop_capture()?;
    cutter.map_or(Ok(()), |cutter| cutter.finish(output))
}
