//! The window's surface, and a swapchain that follows its size.

use puck_gpu::ash::{khr, vk};
use raw_window_handle::HasWindowHandle;

use crate::Error;
use crate::device::{Device, display_of};

/// Guests encode their own colours, so the swapchain must not do it again.
const FORMATS: [vk::Format; 2] = [vk::Format::B8G8R8A8_UNORM, vk::Format::R8G8B8A8_UNORM];

/// An image of the swapchain.
#[derive(Clone, Copy, Default)]
pub(crate) struct Target {
    index: u32,
    pub image: vk::Image,
    pub view: vk::ImageView,
    pub extent: vk::Extent2D,
    /// To wait for before drawing to it.
    pub acquired: vk::Semaphore,
    /// To signal afterwards.
    pub drawn: vk::Semaphore,
}

pub(crate) struct Swapchain {
    device: Device,
    surfaces: khr::surface::Instance,
    swapchains: khr::swapchain::Device,
    surface: vk::SurfaceKHR,
    pub format: vk::SurfaceFormatKHR,
    raw: vk::SwapchainKHR,
    targets: Vec<Target>,
    acquired: vk::Semaphore,
    /// The size of the window that the swapchain fits, unless it is out of date.
    fits: Option<vk::Extent2D>,
}

impl Swapchain {
    /// The window must outlive it.
    pub fn new(device: &Device, window: &minifb::Window) -> Result<Self, Error> {
        let instance = &device.owner.instance;
        let handle = window.window_handle().map_err(|cause| Error::Window(cause.to_string()))?.as_raw();
        let mut this = Self {
            device: device.clone(),
            surfaces: khr::surface::Instance::new(&instance.entry, &instance.raw),
            swapchains: khr::swapchain::Device::new(&instance.raw, device),
            surface: vk::SurfaceKHR::null(),
            format: vk::SurfaceFormatKHR::default(),
            raw: vk::SwapchainKHR::null(),
            targets: Vec::new(),
            acquired: vk::Semaphore::null(),
            fits: None,
        };
        // SAFETY: the instance has the window's extensions, and the surface goes before the window.
        unsafe {
            this.surface = ash_window::create_surface(
                &instance.entry,
                &instance.raw,
                display_of(window)?,
                handle,
                None,
            )?;
            this.acquired = device.create_semaphore(&Default::default(), None)?;
            if !this.surfaces.get_physical_device_surface_support(
                device.physical,
                device.queue_family,
                this.surface,
            )? {
                return Err(Error::NoPresentation);
            }
            let formats = this.surfaces.get_physical_device_surface_formats(device.physical, this.surface)?;
            this.format =
                formats.into_iter().find(|it| FORMATS.contains(&it.format)).ok_or(Error::NoPresentation)?;
        }
        Ok(this)
    }

    /// The next image to draw to, if the window shows any. The last one must have been drawn by now.
    pub fn acquire(&mut self, window: vk::Extent2D) -> Result<Option<Target>, Error> {
        if self.fits != Some(window) && !self.rebuild(window)? {
            return Ok(None);
        }
        // SAFETY: nothing waits for the semaphore any more.
        match unsafe {
            self.swapchains.acquire_next_image(self.raw, u64::MAX, self.acquired, vk::Fence::null())
        } {
            Ok((index, _)) => Ok(Some(self.targets[index as usize])),
            Err(error) => self.recover(error).map(|()| None),
        }
    }

    pub fn present(&mut self, target: &Target) -> Result<(), Error> {
        let (waits, swapchains, indices) = ([target.drawn], [self.raw], [target.index]);
        let info = vk::PresentInfoKHR::default()
            .wait_semaphores(&waits)
            .swapchains(&swapchains)
            .image_indices(&indices);
        // SAFETY: the image is acquired, its drawing is submitted, and the queue is locked.
        let presented = unsafe { self.swapchains.queue_present(*self.device.shared.lock_queue(), &info) };
        presented.map(drop).or_else(|error| self.recover(error))
    }

    fn recover(&mut self, error: vk::Result) -> Result<(), Error> {
        self.fits = None;
        if error == vk::Result::ERROR_OUT_OF_DATE_KHR { Ok(()) } else { Err(error.into()) }
    }

    /// Returns `false` for a window of no size, which cannot have a swapchain.
    fn rebuild(&mut self, window: vk::Extent2D) -> Result<bool, Error> {
        self.destroy_images();
        // SAFETY: the device can present to the surface.
        let can = unsafe {
            self.surfaces.get_physical_device_surface_capabilities(self.device.physical, self.surface)
        }?;
        let width = window.width.clamp(can.min_image_extent.width, can.max_image_extent.width);
        let height = window.height.clamp(can.min_image_extent.height, can.max_image_extent.height);
        if width == 0 || height == 0 {
            return Ok(false);
        }
        let alpha = can.supported_composite_alpha.as_raw();
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(self.surface)
            .min_image_count(can.min_image_count)
            .image_format(self.format.format)
            .image_color_space(self.format.color_space)
            .image_extent(vk::Extent2D { width, height })
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::COLOR_ATTACHMENT)
            .pre_transform(can.current_transform)
            // Alpha is always one, so the first mode on offer is as good as any.
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(alpha & alpha.wrapping_neg()))
            .present_mode(vk::PresentModeKHR::FIFO);
        // SAFETY: the surface has no other swapchain, and allows all of this.
        let images = unsafe {
            self.raw = self.swapchains.create_swapchain(&info, None)?;
            self.swapchains.get_swapchain_images(self.raw)?
        };
        images.into_iter().try_for_each(|image| self.add_target(image, info.image_extent))?;
        self.fits = Some(window);
        Ok(true)
    }

    fn add_target(&mut self, image: vk::Image, extent: vk::Extent2D) -> Result<(), Error> {
        let index = self.targets.len();
        self.targets.push(Target {
            index: index as u32,
            image,
            extent,
            acquired: self.acquired,
            ..Target::default()
        });
        let info = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D);
        let info = info.format(self.format.format).subresource_range(whole_image());
        // SAFETY: the image is the swapchain's, and has this format.
        unsafe {
            self.targets[index].view = self.device.create_image_view(&info, None)?;
            self.targets[index].drawn = self.device.create_semaphore(&Default::default(), None)?;
        }
        Ok(())
    }

    fn destroy_images(&mut self) {
        self.device.quiesce();
        self.fits = None;
        // SAFETY: the queue is idle, and destroying a null handle does nothing.
        unsafe {
            for target in self.targets.drain(..) {
                self.device.destroy_image_view(target.view, None);
                self.device.destroy_semaphore(target.drawn, None);
            }
            self.swapchains.destroy_swapchain(std::mem::take(&mut self.raw), None);
        }
    }
}

pub(crate) fn whole_image() -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(1)
        .layer_count(1)
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        self.destroy_images();
        // SAFETY: the queue is idle, and the surface has no swapchain.
        unsafe {
            self.device.destroy_semaphore(self.acquired, None);
            self.surfaces.destroy_surface(self.surface, None);
        }
    }
}
