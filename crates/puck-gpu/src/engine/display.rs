//! Reading a surface as the display would.

use puck_capture::{PixelFormat, Scanout};
use puck_hardware::surface::{LINEAR, Surface};

use super::Engine;
use crate::{Error, Frame, FrameImage};

/// The bytes from the first pixel of a linear frame to the end of its last.
fn linear_bytes(&Scanout { width, height, pitch, .. }: &Scanout) -> usize {
    4 * (pitch.unwrap_or(width) as usize * (height as usize - 1) + width as usize)
}

impl Engine {
    pub fn present(&mut self, scanout: &Scanout) -> Result<Frame, Error> {
        let Scanout { address, width, height, swizzle, .. } = *scanout;
        self.record_cpu_writes()?;
        let mut rgba = match swizzle {
            0 => self.read_linear(scanout)?,
            _ => {
                self.vulkan.begin_submission();
                self.vulkan.read_pixels(address, width, height, swizzle.into())?
            }
        };
        if scanout.format == PixelFormat::Bgra8 {
            rgba.chunks_exact_mut(4).for_each(|pixel| pixel.swap(0, 2));
        }
        let frame = Frame { width, height, rgba };
        self.report.frames += 1;
        self.record_frame(scanout, &frame)?;
        Ok(frame)
    }

    pub fn lend_image<R>(
        &mut self,
        scanout: &Scanout,
        is_presented: bool,
        show: impl FnOnce(&FrameImage) -> R,
    ) -> Result<R, Error> {
        let Scanout { address, width, height, format, swizzle, pitch } = *scanout;
        let mut surface = Surface::plane(address, swizzle.into(), 4, width, height);
        let layout = surface.layout(self.guest);
        if surface.mode == LINEAR {
            // A target with the usual pitch has none, and only an equal surface finds its image.
            let usual = layout.as_ref().ok().map(|layout| layout.levels[0].pitch);
            surface.pitch = pitch.or(Some(width)).filter(|&pitch| Some(pitch) != usual);
            self.check_mapped(address, linear_bytes(scanout) as u64)?;
        } else if let Ok(range) = layout.map(|layout| layout.range(0, 0..1)) {
            self.check_mapped(range.start.into(), range.end - range.start)?;
        }
        if is_presented && self.capture.is_some() {
            self.drain()?;
            self.present(scanout)?;
        } else {
            self.record_cpu_writes()?;
            self.report.frames += u64::from(is_presented);
        }
        self.vulkan.begin_submission();
        Ok(self.vulkan.lend_frame(surface, format == PixelFormat::Bgra8, show)?)
    }

    fn read_linear(&mut self, scanout: &Scanout) -> Result<Vec<u8>, Error> {
        let (row, rows) = (scanout.width as usize * 4, scanout.height as usize);
        let pitch = scanout.pitch.map_or(row, |pitch| pitch as usize * 4);
        let mut bytes =
            bytemuck::try_zeroed_vec(linear_bytes(scanout)).map_err(|()| puck_vulkan::Error::OutOfMemory)?;
        self.read(scanout.address, &mut bytes)?;
        if pitch != row {
            (1..rows).for_each(|y| bytes.copy_within(y * pitch..y * pitch + row, y * row));
            bytes.truncate(rows * row);
        }
        Ok(bytes)
    }
}
