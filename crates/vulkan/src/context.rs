//! The device, guest memory and the command stream, as one thing that images and draws are made with.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use puck_hardware::{Guest, GuestAddress};

use crate::cache::Cache;
use crate::compiler::{Compiler, Foresight};
use crate::helper::Helpers;
use crate::memory::{GuestMemory, Use};
use crate::query::Timestamps;
use crate::recorder::Recorder;
use crate::watchdog::Watchdog;
use crate::{Device, DeviceKind, Options, Result, Span, Watch};

/// Everything below images and guest shaders.
///
/// Whatever takes a guest range may submit what has been recorded and wait for it, and may move a range
/// that it placed before. So get spans first, and the command buffer last.
pub struct Context {
    /// The host device.
    pub device: Arc<Device>,
    /// The GPU that is emulated.
    pub guest: Guest,
    /// Whether shortcuts that are proven equal to the general paths may be taken.
    pub fast_paths: bool,
    work_limit: u64,
    pub(crate) recorder: Recorder,
    pub(crate) memory: GuestMemory,
    pub(crate) helpers: Helpers,
    pub(crate) cache: Arc<Cache>,
    pub(crate) compiler: Arc<Compiler>,
    pub(crate) foresight: Foresight,
    pub(crate) watchdog: Watchdog,
    pub(crate) timestamps: Timestamps,
}

impl Context {
    /// Opens a device, with an empty address space.
    pub fn new(guest: Guest, options: &Options) -> Result<Self> {
        let device = Device::open(options)?;
        let mut memory = GuestMemory::default();
        memory.promote = options.promote.unwrap_or(device.info.kind == DeviceKind::Discrete);
        memory.budget = options.mirror_budget.unwrap_or(device.local_memory / 3);
        let cache = Arc::new(Cache::open(&device, options)?);
        Ok(Self {
            guest,
            fast_paths: options.fast_paths,
            work_limit: options.work_limit,
            recorder: Recorder::new(&device),
            memory,
            helpers: Helpers::new(&device)?,
            compiler: Compiler::new(&device, &cache, options)?,
            cache,
            foresight: Foresight::default(),
            watchdog: Watchdog::new(options.loop_limit),
            timestamps: Timestamps::default(),
            device,
        })
    }

    /// Whether [`Self::admit`] lets work through.
    #[inline]
    pub(crate) fn admits(&self, counts: &[u32]) -> bool {
        counts.iter().fold(1, |size: u64, &count| size.saturating_mul(count.into())) <= self.work_limit
    }

    /// Refuses work whose size, the product of `counts`, would keep the device busy as if it hung.
    #[inline]
    pub(crate) fn admit(&self, counts: &[u32], what: &str) -> Result<()> {
        if !self.admits(counts) {
            return Err(crate::Error::unsupported(format_args!(
                "it has more than {} {what}",
                self.work_limit
            )));
        }
        Ok(())
    }

    /// The command buffer, outside a pass, for one step that follows all earlier work and precedes all later.
    pub fn commands(&mut self) -> Result<vk::CommandBuffer> {
        self.recorder.ordered()
    }

    /// Has the GPU make the writes that packets have left for later in `range`.
    fn write_owed(&mut self, range: &Range<u64>) -> Result<()> {
        self.store_timestamps(range)?;
        self.memory.write_held(&mut self.recorder, range)
    }

    /// Where the next step can read `range`. Unmapped pages read as zero.
    pub fn readable(&mut self, range: Range<u64>) -> Result<Span> {
        self.write_owed(&range)?;
        self.memory.place(&mut self.recorder, &range, Use::Once)
    }

    /// The same for a range that is not likely to be read again, which is not worth a mirror.
    pub fn readable_once(&mut self, range: Range<u64>) -> Result<Span> {
        self.write_owed(&range)?;
        self.memory.place_briefly(&mut self.recorder, &range)
    }

    /// Where the next step can read and write `range`. Bytes that it does not write keep their values.
    pub fn writable(&mut self, range: Range<u64>) -> Result<Span> {
        self.write_owed(&range)?;
        self.memory.place_for_write(&mut self.recorder, range)
    }

    /// Puts `bytes` where the commands of the guest work in hand can read them.
    pub fn upload(&mut self, bytes: &[u8]) -> Result<Span> {
        self.recorder.transient.upload(bytes)
    }

    /// Device memory for the commands of the guest work in hand.
    pub fn scratch(&mut self, size: u64) -> Result<Span> {
        self.recorder.transient.scratch(size)
    }

    /// Drops `value` once all guest work that begins in the open batch, or before, has run.
    pub fn defer(&mut self, value: impl Any + Send) {
        self.recorder.transient.defer(value);
    }

    /// Submits what has been recorded and waits for it.
    pub fn drain(&mut self) -> Result<()> {
        self.memory.drain(&mut self.recorder)
    }

    /// Reads on the CPU what earlier packets and shaders left at `address`. Dirty images do not count.
    pub fn read(&mut self, address: GuestAddress, out: &mut [u8]) -> Result<()> {
        self.store_timestamps(&crate::memory::range(address, out.len() as u64))?;
        self.memory.read(&mut self.recorder, address, out)
    }

    /// Whether reading `range` on the CPU would wait for the GPU. Dirty images do not count.
    #[inline]
    pub fn is_pending(&self, range: &Range<u64>) -> bool {
        self.memory.is_pending(range, self.recorder.completed()) || self.memory.promised.overlaps(range)
    }

    /// Starts to watch a range that is about to be read.
    pub fn watch(&self, range: Range<u64>) -> Watch {
        self.memory.watch(range, self.recorder.completed())
    }

    /// Starts to watch a range that the step just recorded writes.
    pub fn written_back(&mut self, range: Range<u64>) -> Watch {
        self.memory.watch_own_write(range, self.recorder.latest())
    }

    /// Whether the CPU, a packet or a shader may have written the range since the watch began.
    #[inline]
    pub fn changed(&self, watch: &mut Watch) -> bool {
        self.memory.changed(watch)
    }

    /// A number that changes whenever the answer of [`Self::changed`] may have.
    #[inline]
    pub fn epoch(&self) -> u64 {
        self.memory.clock()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.foresight.close();
        self.compiler.workers.stop();
        self.recorder.quiesce();
    }
}
