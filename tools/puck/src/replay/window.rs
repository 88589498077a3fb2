//! `puck replay --window`: the frames in a window, on whose device the replay runs.

use anyhow::{Context, Result};
use puck_capture::Step;
use puck_gpu::{Config, Gpu, Input, Scanout};
use puck_window::Window;

#[derive(clap::Args)]
#[command(next_help_heading = "Window options")]
pub struct WindowArgs {
    /// Show the frames in a window: Space pauses, the right arrow steps, Escape closes
    #[arg(long)]
    window: bool,
    /// Pause at the first frame
    #[arg(long, requires = "window")]
    paused: bool,
}

pub struct Viewer {
    window: Window,
    frames_left: usize,
}

impl WindowArgs {
    /// Opens a window of the first frame's size if one was asked for, and puts its device in `config`. The
    /// replay will start after `skipped` submissions.
    pub fn open(&self, input: &Input, skipped: u64, config: &mut Config) -> Result<Option<Viewer>> {
        if !self.window {
            return Ok(None);
        }
        let (mut sizes, mut submissions) = (Vec::new(), 0);
        for step in input.steps() {
            match step?.1 {
                Step::Submit(..) => submissions += 1,
                Step::Present(scanout, _) if submissions >= skipped => {
                    sizes.push([scanout.width, scanout.height])
                }
                _ => {}
            }
        }
        let name = input.file().display().to_string();
        let size = *sizes.first().with_context(|| format!("{name} presents no frame to show"))?;
        let mut window = Window::open(&name, size, config)?;
        if self.paused {
            window.pause();
        }
        config.shared_device = Some(window.device());
        Ok(Some(Viewer { window, frames_left: sizes.len() }))
    }
}

impl Viewer {
    /// Shows a frame, and pauses at the last. Returns whether the replay goes on.
    pub fn show(&mut self, gpu: &Gpu, scanout: &Scanout) -> Result<bool> {
        self.frames_left = self.frames_left.saturating_sub(1);
        if self.frames_left == 0 {
            self.window.pause();
        }
        Ok(self.window.show(gpu, scanout)? || self.frames_left == 0)
    }
}
