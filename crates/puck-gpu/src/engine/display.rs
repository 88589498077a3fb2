//! Reading a surface as the display would.

use puck_capture::{PixelFormat, Scanout};

use super::Engine;
use crate::{Error, Frame};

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

    fn read_linear(&mut self, scanout: &Scanout) -> Result<Vec<u8>, Error> {
        let (row, rows) = (scanout.width as usize * 4, scanout.height as usize);
        let pitch = scanout.pitch.map_or(row, |pitch| pitch as usize * 4);
        let mut bytes = vec![0; pitch * (rows - 1) + row];
        self.read(scanout.address, &mut bytes)?;
        if pitch != row {
            (1..rows).for_each(|y| bytes.copy_within(y * pitch..y * pitch + row, y * row));
            bytes.truncate(rows * row);
        }
        Ok(bytes)
    }
}
