//! A window that shows Puck's frames, as an emulator's would.
//!
//! It makes its own Vulkan device and shares it with Puck, and draws Puck's images straight into its swapchain.
//! It uses nothing but the API of `puck-gpu`. The program in `main.rs` and `puck replay --window` are built on it.

mod device;
mod keys;
mod painter;
mod swapchain;

use puck_gpu::ash::vk;
use puck_gpu::{Config, FrameImage, Gpu, Scanout, SharedDevice};

use self::device::Device;
use self::keys::Keys;
use self::painter::Painter;
use self::swapchain::Swapchain;

/// How often the window looks at its keys, and so the most frames that it shows in a second.
const RATE: usize = 60;

/// Why a frame cannot be shown.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what the variants are")]
pub enum Error {
    #[error("cannot open a window: {0}")]
    Window(String),
    #[error("cannot load Vulkan: {0}")]
    Loader(#[from] puck_gpu::ash::LoadingError),
    #[error("the window's Vulkan device failed: {0}")]
    Vulkan(#[from] vk::Result),
    #[error("the host GPU cannot present 8-bit colour to this window")]
    NoPresentation,
    #[error(transparent)]
    Puck(#[from] puck_gpu::Error),
}

/// A window with a swapchain. Space pauses and resumes, the right arrow steps one frame, and Escape closes it.
pub struct Window {
    // Fields drop in order: the painter waits for the device, and the surface must go before its window.
    painter: Painter,
    swapchain: Swapchain,
    shared: SharedDevice,
    window: minifb::Window,
    keys: Keys,
    title: String,
    frames: u64,
}

impl Window {
    /// Opens a window, and a device that follows the `device`, `without` and `validation` of `config`.
    pub fn open(title: &str, [width, height]: [u32; 2], config: &Config) -> Result<Self, Error> {
        let options = minifb::WindowOptions { resize: true, ..Default::default() };
        let mut window = minifb::Window::new(title, width as usize, height as usize, options)
            .map_err(|cause| Error::Window(format!("{cause:?}")))?;
        window.set_target_fps(RATE);
        let keys = Keys::listen(&mut window);
        let device = Device::open(&window, config)?;
        let swapchain = Swapchain::new(&device, &window)?;
        let painter = Painter::new(&device, swapchain.format.format)?;
        Ok(Self {
            painter,
            swapchain,
            shared: device.shared,
            window,
            keys,
            title: title.to_owned(),
            frames: 0,
        })
    }

    /// The window's device, for [`Config::shared_device`].
    pub fn device(&self) -> SharedDevice {
        self.shared.clone()
    }

    /// Pauses, as Space would.
    pub fn pause(&mut self) {
        self.keys.pause();
    }

    /// Presents a new frame of `gpu`, and holds it while paused. Returns whether the window is still open.
    pub fn present(&mut self, gpu: &Gpu, scanout: &Scanout) -> Result<bool, Error> {
        self.hold(gpu, scanout, true)
    }

    /// The same for a frame that `gpu` has presented already.
    pub fn show(&mut self, gpu: &Gpu, scanout: &Scanout) -> Result<bool, Error> {
        self.hold(gpu, scanout, false)
    }

    fn hold(&mut self, gpu: &Gpu, scanout: &Scanout, mut is_new: bool) -> Result<bool, Error> {
        self.frames += 1;
        let mut was_paused = None;
        loop {
            self.draw(gpu, scanout, std::mem::take(&mut is_new))?;
            let is_paused = self.keys.is_paused();
            if was_paused.replace(is_paused) != Some(is_paused) {
                let state = if is_paused { ", paused" } else { "" };
                self.window.set_title(&format!("{}: frame {}{state}", self.title, self.frames - 1));
            }
            self.window.update();
            if !self.window.is_open() || self.keys.wants_to_close() {
                return Ok(false);
            }
            if self.keys.lets_a_frame_pass() {
                return Ok(true);
            }
        }
    }

    fn draw(&mut self, gpu: &Gpu, scanout: &Scanout, is_new: bool) -> Result<(), Error> {
        let (width, height) = self.window.get_size();
        self.painter.wait()?;
        let size = vk::Extent2D { width: width as u32, height: height as u32 };
        // The GPU stands still while it lends its image, so whatever may block comes before or after.
        let Some(target) = self.swapchain.acquire(size)? else { return Ok(()) };
        let paint = |frame: &FrameImage| self.painter.paint(frame, &target);
        if is_new { gpu.present_image(scanout, paint) } else { gpu.view_image(scanout, paint) }??;
        self.swapchain.present(&target)
    }
}
