//! Making and ending a GPU.

use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use puck_gpu::{Compiling, Config, Gpu, Guest};

use crate::arguments::{c_string, coded, given, text};
use crate::result::{Failure, call, release};
use crate::{PuckDevice, PuckResult};

/// The GPU to stand in for.
pub type PuckGuest = u32;
/// The PlayStation 5's.
pub const PUCK_GUEST_PS5: PuckGuest = 0;
/// Radeon RX 5700 XT.
pub const PUCK_GUEST_NAVI10: PuckGuest = 1;
/// Radeon RX 6900 XT.
pub const PUCK_GUEST_NAVI21: PuckGuest = 2;

/// One guest GPU. Several can live in one process.
pub struct PuckGpu {
    pub(crate) gpu: Gpu,
    device_name: CString,
}

/// How a GPU is set up. Zero is the default of every field.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PuckConfig {
    /// The GPU to stand in for.
    pub guest: PuckGuest,
    /// A shader whose loops take this many turns is ended, and reported as hung.
    pub loop_limit: u32,
    /// Optional: part of the name of the host GPU, in any case.
    pub device: *const c_char,
    /// Optional: the frontend's device, to run on instead of one of Puck's own.
    pub shared_device: *const PuckDevice,
    /// Optional: host features to leave disabled, by their Vulkan names with commas between.
    pub without: *const c_char,
    /// Optional: the folder in which translations and pipelines persist between runs.
    pub cache: *const c_char,
    /// The bytes of device memory that cached images may take.
    pub image_budget: u64,
    /// The bytes of device memory that copies of guest memory may take.
    pub mirror_budget: u64,
    /// The bytes of device memory that Puck may take in all.
    pub memory_limit: u64,
    /// How many nanoseconds a queue may wait on memory before its submission is dropped. Zero is for ever.
    pub stall_limit: u64,
    /// Whether the Khronos validation layer runs. On a shared device, whether the frontend's layers are listened to.
    pub validation: bool,
    /// Whether only the general paths are taken.
    pub no_fast_paths: bool,
    /// Optional: what the guest program is called. Programs that share a cache each preload their own pipelines.
    pub title: *const c_char,
    /// The bytes that the cache's folder may take. By default 1 GiB.
    pub cache_limit: u64,
    /// The most threads that compile in the background. By default one for each core, up to 16.
    pub compile_threads: u32,
}

impl PuckConfig {
    pub(crate) unsafe fn convert(&self) -> Result<Config, Failure> {
        let defaults = Config::new(coded(&[Guest::Ps5, Guest::Navi10, Guest::Navi21], self.guest, "guest")?);
        // SAFETY: the caller's pointers are valid or null.
        let (device, without, cache, title, shared) = unsafe {
            (
                text(self.device, "device")?,
                text(self.without, "without")?,
                text(self.cache, "cache")?,
                text(self.title, "title")?,
                self.shared_device.as_ref(),
            )
        };
        let without = without.unwrap_or_default().split_terminator(',').map(|name| name.trim().parse());
        let chosen = |value: u64| (value != 0).then_some(value);
        Ok(Config {
            device: device.map(str::to_owned),
            shared_device: shared.map(|shared| shared.device.clone()),
            without: without.collect::<Result<_, _>>().map_err(Failure::argument)?,
            fast_paths: !self.no_fast_paths,
            loop_limit: if self.loop_limit == 0 { defaults.loop_limit } else { self.loop_limit },
            cache: cache.map(Into::into),
            compiling: Compiling {
                title: title.map(str::to_owned),
                cache_limit: chosen(self.cache_limit).unwrap_or(defaults.compiling.cache_limit),
                threads: chosen(self.compile_threads.into()).map(|threads| threads as usize),
                ..Compiling::default()
            },
            validation: self.validation,
            image_budget: chosen(self.image_budget),
            mirror_budget: chosen(self.mirror_budget),
            memory_limit: chosen(self.memory_limit),
            stall_limit: chosen(self.stall_limit).map(Duration::from_nanos),
            ..defaults
        })
    }
}

/// Runs the body of a function that takes a GPU.
#[inline]
pub(crate) fn on(gpu: Option<&PuckGpu>, body: impl FnOnce(&Gpu) -> Result<(), Failure>) -> PuckResult {
    call(|| body(&given(gpu, "gpu")?.gpu))
}

/// Stores a new handle in `out`, or null if it cannot be made.
pub(crate) fn create<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce() -> Result<T, Failure>,
) -> Result<(), Failure> {
    let out = given(out, "the place for the new handle")?.write(std::ptr::null_mut());
    make().map(|handle| *out = Box::into_raw(Box::new(handle)))
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn puck_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Calls `each` with the name of every usable host GPU, the default one first.
#[unsafe(no_mangle)]
pub extern "C" fn puck_list_devices(
    each: Option<extern "C" fn(user: *mut c_void, name: *const c_char)>,
    user: *mut c_void,
) -> PuckResult {
    call(|| {
        let each = given(each, "each")?;
        puck_gpu::devices()?.iter().for_each(|device| each(user, c_string(&device.name).as_ptr()));
        Ok(())
    })
}

/// Opens the host GPU and starts the guest's, with nothing mapped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_create(
    config: Option<&PuckConfig>,
    gpu: Option<&mut MaybeUninit<*mut PuckGpu>>,
) -> PuckResult {
    call(|| {
        create(gpu, || {
            // SAFETY: the caller's pointers are valid or null.
            let gpu = Gpu::new(unsafe { given(config, "config")?.convert() }?)?;
            Ok(PuckGpu { device_name: c_string(gpu.device_name()), gpu })
        })
    })
}

/// Finishes the work that can finish, ends a running capture, saves the caches and releases all memory.
///
/// Close the listeners that use `gpu` first. A fence callback that this fails must not use it. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_destroy(gpu: *mut PuckGpu) {
    // Hooks and fence callbacks may use the handle until their work is done.
    // SAFETY: the handle came from `puck_create`, and is not used again.
    if let Some(handle) = unsafe { gpu.as_ref() } {
        let _ = catch_unwind(AssertUnwindSafe(|| handle.gpu.wait_idle()));
        // SAFETY: as above.
        release(unsafe { Box::from_raw(gpu) });
    }
}

/// The name of the host GPU, valid until `gpu` is destroyed. Empty for null.
#[unsafe(no_mangle)]
pub extern "C" fn puck_device_name(gpu: Option<&PuckGpu>) -> *const c_char {
    gpu.map_or(c"", |gpu| &gpu.device_name).as_ptr()
}
