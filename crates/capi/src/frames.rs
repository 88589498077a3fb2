//! Frames, as pixels or as Vulkan images.

use std::ffi::c_void;

use puck_gpu::ash::vk::Handle;
use puck_gpu::{Error, FrameImage, PixelFormat, Scanout};

use crate::arguments::{bytes_mut, coded, given};
use crate::gpu::on;
use crate::result::Failure;
use crate::{PuckGpu, PuckResult};

/// The order of a displayed pixel's four bytes.
pub type PuckPixelFormat = u32;
/// Red first.
pub const PUCK_FORMAT_RGBA8: PuckPixelFormat = 0;
/// Blue first.
pub const PUCK_FORMAT_BGRA8: PuckPixelFormat = 1;

/// A surface that the display shows.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PuckScanout {
    /// The surface's first byte.
    pub address: u64,
    /// The width in pixels.
    pub width: u32,
    /// The height in pixels.
    pub height: u32,
    /// The order of a pixel's bytes.
    pub format: PuckPixelFormat,
    /// The hardware's swizzle mode number; 0 is linear.
    pub swizzle: u8,
    /// Pixels from one row of a linear surface to the next; 0 when rows are `width` apart.
    pub pitch: u32,
}

fn to_scanout(scanout: Option<&PuckScanout>) -> Result<Scanout, Failure> {
    let PuckScanout { address, width, height, format, swizzle, pitch } = *given(scanout, "scanout")?;
    let format = coded(&[PixelFormat::Rgba8, PixelFormat::Bgra8], format, "pixel format")?;
    let scanout = Scanout {
        address: address.into(),
        width,
        height,
        format,
        swizzle,
        pitch: (pitch != 0).then_some(pitch),
    };
    Ok(scanout.check().map(|()| scanout).map_err(Error::from)?)
}

/// A frame in Puck's own image. It has one level and one sample, and stays in VK_IMAGE_LAYOUT_GENERAL.
#[repr(C)]
pub struct PuckFrameImage {
    /// A 2D VkImageView to sample. It gives red, green, blue and alpha as stored, with no sRGB decoding.
    pub view: u64,
    /// The VkImage, as a source of copies. Its first layer has the guest's 32-bit pixels, and its format may be
    /// any of that size.
    pub image: u64,
    /// The width in pixels.
    pub width: u32,
    /// The height in pixels.
    pub height: u32,
}

/// Waits for the work that can finish, and stores what the display would show: four bytes a pixel, red first,
/// in rows from the top with no padding. `size` is the room at `rgba`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_present(
    gpu: Option<&PuckGpu>,
    scanout: Option<&PuckScanout>,
    rgba: *mut c_void,
    size: usize,
) -> PuckResult {
    on(gpu, |gpu| {
        let scanout = to_scanout(scanout)?;
        let needed = scanout.frame_bytes() as usize;
        // SAFETY: the caller has room for `size` bytes.
        let room = unsafe { bytes_mut(rgba, size, "rgba") }?.get_mut(..needed);
        let room = room.ok_or_else(|| {
            Failure::argument(format_args!("the frame has {needed} bytes, and there is room for {size}"))
        })?;
        room.copy_from_slice(&gpu.present(&scanout)?.rgba);
        Ok(())
    })
}

/// Lends `show` the image that the display would show, with no copy and no wait for the host GPU. This needs a
/// shared device.
///
/// All work that can run is on the device's queue by then, behind a barrier. `show` submits the commands that
/// read the image to that queue; the guest's later work follows them. It must not change the image or use it
/// afterwards, nor call this GPU, which stands still until it returns.
#[unsafe(no_mangle)]
pub extern "C" fn puck_present_image(
    gpu: Option<&PuckGpu>,
    scanout: Option<&PuckScanout>,
    show: Option<extern "C" fn(user: *mut c_void, frame: *const PuckFrameImage)>,
    user: *mut c_void,
) -> PuckResult {
    on(gpu, |gpu| Ok(gpu.present_image(&to_scanout(scanout)?, lender(show, user)?)?))
}

/// Like puck_present_image, but it counts no frame and records none: for drawing a window again.
#[unsafe(no_mangle)]
pub extern "C" fn puck_view_image(
    gpu: Option<&PuckGpu>,
    scanout: Option<&PuckScanout>,
    show: Option<extern "C" fn(user: *mut c_void, frame: *const PuckFrameImage)>,
    user: *mut c_void,
) -> PuckResult {
    on(gpu, |gpu| Ok(gpu.view_image(&to_scanout(scanout)?, lender(show, user)?)?))
}

fn lender(
    show: Option<extern "C" fn(*mut c_void, *const PuckFrameImage)>,
    user: *mut c_void,
) -> Result<impl FnOnce(&FrameImage), Failure> {
    let show = given(show, "show")?;
    Ok(move |&FrameImage { view, image, extent }: &FrameImage| {
        show(
            user,
            &PuckFrameImage {
                view: view.as_raw(),
                image: image.as_raw(),
                width: extent.width,
                height: extent.height,
            },
        );
    })
}
