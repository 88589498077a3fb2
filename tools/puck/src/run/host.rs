//! What `puck run` does with the GPUs of the stand-in device: captures, frames and messages.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Error, Result};
use crossbeam_channel::Sender;
use parking_lot::Mutex;
use puck_amdgpu::Host;
use puck_gpu::{Config, Gpu, Scanout};

use super::Args;
use crate::options::CaptureArgs;
use crate::output::{FrameFolder, note};

/// The kernel, too, gives a job ten seconds before it resets the ring.
const STALL_LIMIT: Duration = Duration::from_secs(10);

pub struct RunHost {
    config: Config,
    capture: CaptureArgs,
    frames: Option<Mutex<FrameFolder>>,
    /// With `--each-problem`: how often each GPU had met each cause when that was last printed.
    printed: Option<Mutex<HashMap<(usize, String), u64>>>,
    cooperates: bool,
    failed: Sender<Error>,
}

impl RunHost {
    pub fn new(args: &Args, failed: Sender<Error>) -> Result<Self> {
        let mut config = Config { stall_limit: Some(STALL_LIMIT), ..args.device.config(args.guest) };
        config.compiling.title.get_or_insert_with(|| format!("{:?}", args.command));
        Ok(Self {
            config,
            capture: args.capture.clone(),
            frames: args.out.as_deref().map(FrameFolder::create).transpose()?.map(Mutex::new),
            printed: args.each_problem.then(Mutex::default),
            cooperates: !args.no_cooperation,
            failed,
        })
    }

    pub fn wants_frames(&self) -> bool {
        self.frames.is_some() || self.capture.capture.is_some()
    }
}

impl Host for RunHost {
    fn create_gpu(&self, index: usize) -> Result<Gpu> {
        let gpu = Gpu::new(self.config.clone())?;
        let mut capture = self.capture.clone();
        if let Some(path) = capture.capture.as_mut().filter(|_| index > 0) {
            path.as_mut_os_string().push(format!(".{index}"));
            note(format_args!("a capture holds one address space; another one goes to {}", path.display()));
        }
        capture.start(&gpu).map(|()| gpu)
    }

    fn cooperates(&self) -> bool {
        self.cooperates
    }

    fn completed(&self, index: usize, gpu: &Gpu) {
        let Some(printed) = &self.printed else { return };
        let mut printed = printed.lock();
        let report = gpu.report();
        for (kind, tallies) in [("skipped", report.skipped), ("fault", report.faults)] {
            for tally in tallies {
                let line = format!("{kind}: {}", tally.reason);
                if printed.insert((index, line.clone()), tally.count) != Some(tally.count) {
                    note(line);
                }
            }
        }
    }

    fn presented(&self, gpu: &Gpu, frame: &Scanout) -> Result<()> {
        let frame = gpu.present(frame)?;
        self.frames.iter().try_for_each(|folder| folder.lock().write(&frame))
    }

    fn failed(&self, error: Error) {
        let _ = self.failed.send(error);
    }
}
