//! An X11 window of a fixed size, and its swapchain.

use anyhow::{Result, ensure};
use ash::{khr, vk};
use x11_dl::xlib::Xlib;

use crate::{Gpu, Image};

const FORMAT: vk::Format = vk::Format::B8G8R8A8_UNORM;

/// Where frames are shown.
pub struct Window {
    /// Keeps libX11 loaded.
    _xlib: Xlib,
    functions: khr::swapchain::Device,
    swapchain: vk::SwapchainKHR,
    images: Vec<Image>,
    acquired: vk::Fence,
}

impl Window {
    /// Opens a window on the display that `DISPLAY` names.
    pub fn open(gpu: &Gpu, [width, height]: [u32; 2]) -> Result<Self> {
        let xlib = Xlib::open()?;
        let extent = vk::Extent2D { width, height };
        let functions = khr::swapchain::Device::new(&gpu.instance, &gpu.device);
        // SAFETY: the display is checked, and it and the window are never closed.
        unsafe {
            let display = (xlib.XOpenDisplay)(std::ptr::null());
            ensure!(!display.is_null(), "cannot open the X display; without one, run this under xvfb-run");
            let window = (xlib.XCreateSimpleWindow)(
                display,
                (xlib.XDefaultRootWindow)(display),
                0,
                0,
                width,
                height,
                0,
                0,
                0,
            );
            (xlib.XMapWindow)(display, window);
            (xlib.XSync)(display, 0);
            let info = vk::XlibSurfaceCreateInfoKHR::default().dpy(display.cast()).window(window);
            let surface = khr::xlib_surface::Instance::new(&gpu.entry, &gpu.instance)
                .create_xlib_surface(&info, None)?;
            let surfaces = khr::surface::Instance::new(&gpu.entry, &gpu.instance);
            let least =
                surfaces.get_physical_device_surface_capabilities(gpu.physical, surface)?.min_image_count;
            let swapchain =
                functions.create_swapchain(&swapchain_info(surface, extent).min_image_count(least), None)?;
            let images = functions.get_swapchain_images(swapchain)?;
            let images = images.into_iter().map(|raw| Image::plain(raw, FORMAT, extent)).collect();
            let acquired = gpu.device.create_fence(&Default::default(), None)?;
            Ok(Self { _xlib: xlib, functions, swapchain, images, acquired })
        }
    }

    /// Runs what was recorded, and shows `frame`.
    pub fn show(&self, gpu: &Gpu, frame: &Image) -> Result<()> {
        // SAFETY: the fence is not in use before this, and is reset after it.
        let index = unsafe {
            let (index, _) = self.functions.acquire_next_image(
                self.swapchain,
                u64::MAX,
                vk::Semaphore::null(),
                self.acquired,
            )?;
            gpu.device.wait_for_fences(&[self.acquired], true, u64::MAX)?;
            gpu.device.reset_fences(&[self.acquired])?;
            index
        };
        let image = &self.images[index as usize];
        gpu.transition(image, vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL);
        gpu.blit((frame, 0), (image, 0));
        gpu.transition(image, vk::ImageLayout::GENERAL, vk::ImageLayout::PRESENT_SRC_KHR);
        gpu.finish()?;
        let (swapchains, indices) = ([self.swapchain], [index]);
        let info = vk::PresentInfoKHR::default().swapchains(&swapchains).image_indices(&indices);
        // SAFETY: the image is acquired, and the queue has finished with it.
        unsafe { self.functions.queue_present(gpu.queue, &info) }?;
        Ok(())
    }

    /// Waits until the last frame is on the screen.
    pub fn close(self) {
        // SAFETY: the queue is idle, and the swapchain is not used again.
        unsafe { self.functions.destroy_swapchain(self.swapchain, None) };
    }
}

fn swapchain_info(surface: vk::SurfaceKHR, extent: vk::Extent2D) -> vk::SwapchainCreateInfoKHR<'static> {
    vk::SwapchainCreateInfoKHR::default()
        .surface(surface)
        .image_format(FORMAT)
        .image_extent(extent)
        .image_array_layers(1)
        .image_usage(vk::ImageUsageFlags::TRANSFER_DST)
        .pre_transform(vk::SurfaceTransformFlagsKHR::IDENTITY)
        .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
        .present_mode(vk::PresentModeKHR::FIFO)
}
