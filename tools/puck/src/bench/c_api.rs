//! A GPU that is driven through the C API's exported functions.

use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;
use std::time::Duration;

use anyhow::{Result, ensure};
use puck_capi::*;
use puck_gpu::{CommandBuffer, Guest, GuestAddress, PixelFormat, Queue, Scanout};

use super::Bench;

/// A live GPU of the C API.
pub struct Handle(*mut PuckGpu);

fn ok(result: PuckResult) -> Result<()> {
    // SAFETY: the message is a C string that lasts until this thread's next call.
    let message = || unsafe { CStr::from_ptr(puck_last_error()) }.to_string_lossy().into_owned();
    ensure!(result == PuckResult::PuckOk, message());
    Ok(())
}

/// What `call` stores.
///
/// # Safety
/// It has stored a value if it succeeds.
unsafe fn stored<T>(call: impl FnOnce(Option<&mut MaybeUninit<T>>) -> PuckResult) -> Result<T> {
    let mut value = MaybeUninit::uninit();
    // SAFETY: the caller vouches for it.
    ok(call(Some(&mut value))).map(|()| unsafe { value.assume_init() })
}

impl Handle {
    /// A GPU with the host options of `bench`.
    pub fn new(bench: &Bench<'_>, guest: Guest) -> Result<Self> {
        let chosen = bench.config(guest);
        let without: Vec<_> = chosen.without.iter().map(ToString::to_string).collect();
        let [device, without] = [chosen.device, (!without.is_empty()).then(|| without.join(","))]
            .map(|text| text.and_then(|text| CString::new(text).ok()));
        let pointer = |text: &Option<CString>| text.as_ref().map_or(std::ptr::null(), |text| text.as_ptr());
        let guest = match guest {
            Guest::Ps5 => PUCK_GUEST_PS5,
            Guest::Navi10 => PUCK_GUEST_NAVI10,
            Guest::Navi21 => PUCK_GUEST_NAVI21,
        };
        // SAFETY: a config of zeroes is the default, its strings outlive the call, and a call that succeeds has
        // written its result.
        unsafe {
            let config = PuckConfig {
                guest,
                device: pointer(&device),
                without: pointer(&without),
                validation: chosen.validation,
                no_fast_paths: !chosen.fast_paths,
                ..std::mem::zeroed()
            };
            stored(|handle| puck_create(Some(&config), handle)).map(Self)
        }
    }

    fn gpu(&self) -> Option<&PuckGpu> {
        // SAFETY: the handle lives as long as `self`.
        unsafe { self.0.as_ref() }
    }

    pub fn map(&self, address: GuestAddress, size: u64) -> Result<()> {
        ok(puck_map(self.gpu(), address.get(), size))
    }

    pub fn unmap(&self, address: GuestAddress, size: u64) -> Result<()> {
        ok(puck_unmap(self.gpu(), address.get(), size))
    }

    pub fn write(&self, address: GuestAddress, bytes: &[u8]) -> Result<()> {
        // SAFETY: the pointer and the length are those of a slice.
        ok(unsafe { puck_write(self.gpu(), address.get(), bytes.as_ptr().cast(), bytes.len()) })
    }

    pub fn read(&self, address: GuestAddress, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: the pointer and the length are those of a slice.
        ok(unsafe { puck_read(self.gpu(), address.get(), bytes.as_mut_ptr().cast(), bytes.len()) })
    }

    pub fn submit(&self, queue: Queue, CommandBuffer { address, dwords }: CommandBuffer) -> Result<()> {
        let queue = match queue {
            Queue::Graphics => PUCK_QUEUE_GRAPHICS,
            Queue::Compute(index) => PUCK_QUEUE_COMPUTE + u32::from(index),
        };
        let buffer = PuckCommandBuffer { address: address.get(), dwords };
        // SAFETY: there is one buffer.
        ok(unsafe { puck_submit(self.gpu(), queue, &raw const buffer, 1, None) })
    }

    pub fn wait_idle(&self) -> Result<()> {
        ok(puck_wait_idle(self.gpu(), None))
    }

    pub fn finish(&self) -> Result<()> {
        ok(puck_finish(self.gpu()))
    }

    /// Makes `rgba` the frame's pixels.
    pub fn present(&self, scanout: &Scanout, rgba: &mut Vec<u8>) -> Result<()> {
        rgba.resize(scanout.frame_bytes() as usize, 0);
        let Scanout { address, width, height, format, swizzle, pitch } = *scanout;
        let format = if format == PixelFormat::Rgba8 { PUCK_FORMAT_RGBA8 } else { PUCK_FORMAT_BGRA8 };
        let scanout =
            PuckScanout { address: address.get(), width, height, format, swizzle, pitch: pitch.unwrap_or(0) };
        // SAFETY: the pointer and the length are those of a vector.
        ok(unsafe { puck_present(self.gpu(), Some(&scanout), rgba.as_mut_ptr().cast(), rgba.len()) })
    }

    pub fn recording_time(&self) -> Result<Duration> {
        // SAFETY: a call that succeeds has written it.
        unsafe { stored(|nanoseconds| puck_recording_time(self.gpu(), nanoseconds)) }
            .map(Duration::from_nanos)
    }

    /// Fails if any work was skipped or wrong.
    pub fn check(&self) -> Result<()> {
        // SAFETY: a call that succeeds has written them.
        let counters = unsafe { stored(|counters| puck_counters(self.gpu(), counters)) }?;
        ensure!(
            counters.skipped + counters.faults + counters.validation_messages == 0,
            "work was skipped or wrong"
        );
        Ok(())
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again.
        unsafe { puck_destroy(self.0) };
    }
}
