//! Looking into the back end between two pieces of work, for debuggers. Nothing else calls in here.

use std::time::Duration;

use puck_hardware::registers::Registers;
use puck_hardware::surface::{ColorTarget, DepthTarget};
use puck_recompiler::{Guest, Options};

pub use crate::surface::probe::{Role, Source};
use crate::timer::Timer;
use crate::{Buffer, Location, Result, Vulkan};

/// What it takes to time work and read images. It must outlive the [`Vulkan`] that it is used with.
#[derive(Default)]
pub struct Probe {
    timer: Option<Timer>,
    staging: Option<Buffer>,
}

impl Probe {
    /// Runs `work` alone, waits for it, and returns its GPU time. What it did wrong is in the report by then.
    pub fn time(
        &mut self,
        vulkan: &mut Vulkan,
        work: impl FnOnce(&mut Vulkan) -> Result<()>,
    ) -> Result<Duration> {
        let timer = match &mut self.timer {
            Some(timer) => timer,
            empty => empty.insert(Timer::new(&vulkan.executor.context)?),
        };
        timer.start(&mut vulkan.executor.context)?;
        work(vulkan)?;
        let context = &mut vulkan.executor.context;
        timer.stop(context)?;
        context.drain()?;
        let done = context.recorder.completed();
        vulkan.wait(done, Duration::ZERO)?;
        timer.elapsed(&vulkan.executor.context)
    }

    /// Appends the elements of one slice of `source`, in the guest's format: rows from the top, sample after
    /// sample. They come from the image, so a target is not written back, and its fast clears show.
    pub fn read(
        &mut self,
        vulkan: &mut Vulkan,
        source: &Source,
        (level, slice): (u32, u32),
        elements: &mut Vec<u8>,
    ) -> Result<()> {
        let executor = &mut vulkan.executor;
        executor.begin_work()?;
        executor.barrier();
        let context = &mut executor.context;
        let Some(rows) = executor.surfaces.rows(context, source, level, slice)? else { return Ok(()) };
        let size = u64::from(rows.plane_bytes) * u64::from(rows.size.samples);
        let staging = match &mut self.staging {
            Some(staging) if staging.size >= size => staging,
            small => small.insert(Buffer::new(&context.device, size, Location::Readback)?),
        };
        context.recorder.copy(rows.span, staging.span(), size)?;
        context.drain()?;
        let used = (rows.size.extent[0] * rows.element_bytes) as usize;
        let padded = staging.bytes_mut()[..size as usize].chunks_exact(rows.row_bytes as usize);
        padded.for_each(|row| elements.extend_from_slice(&row[..used]));
        Ok(())
    }
}

impl Vulkan {
    /// What shaders are translated with.
    pub fn translation_options(&self) -> Options {
        self.executor.context.compiler.library.options
    }

    /// Lends guest memory as the next shader's plan will see it.
    pub fn with_guest<R>(&mut self, look: impl FnOnce(&mut dyn Guest) -> R) -> Result<R> {
        let executor = &mut self.executor;
        executor.shaders.with_guest(&mut executor.context, &mut executor.surfaces, look)
    }

    /// The fixed-function state that Vulkan was given for the last draw, as names and values.
    pub fn host_state(&self) -> Vec<(String, String)> {
        self.graphics.output.fixed().describe()
    }

    /// The targets that a draw with `registers` uses, each with whether it may write it.
    pub fn targets(&self, registers: &Registers) -> Vec<(Role, Source, bool)> {
        let context = &self.executor.context;
        let (colors, depth) = crate::state::target_uses(registers);
        let (colors, depth) = crate::surface::probe::special_uses(registers).unwrap_or((colors, depth));
        let colors = colors.into_iter().enumerate().filter_map(|(index, used)| {
            let ((writes, blends), target) = (used?, ColorTarget::new(registers, index).ok()??);
            Some((Role::Color(index), Source::color(context, registers, target, blends), writes))
        });
        let planes = depth.and_then(|writes| {
            let planes = Source::planes(context, registers, DepthTarget::new(registers, writes).ok()?);
            Some(planes.map(move |(role, source)| (role, source, writes)))
        });
        colors.chain(planes.into_iter().flatten()).collect()
    }
}
