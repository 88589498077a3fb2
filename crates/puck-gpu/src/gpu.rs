//! The handle that a frontend holds.

use std::cell::Cell;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::Receiver;
use parking_lot::{Mutex, MutexGuard};

use crate::engine::{Activity, Engine};
use crate::fence::fence;
use crate::queues::Job;
use crate::worker::{self, Message};
use crate::{
    CaptureOptions, CommandBuffer, Config, DeviceError, Error, Event, Fence, Frame, FrameImage, GuestAddress,
    HostMemory, Queue, Report, Scanout, Stall, Tolerance,
};

pub(crate) use puck_vulkan::STACK_BYTES;

thread_local! {
    /// The GPU whose engine this thread holds while it runs the frontend's code.
    static LENT: Cell<*const Gpu> = const { Cell::new(std::ptr::null()) };
}

/// Puts back what [`LENT`] was.
struct Loan(*const Gpu);

impl Drop for Loan {
    fn drop(&mut self) {
        LENT.set(self.0);
    }
}

/// One guest GPU. Any thread may call any method; several can live in one process.
///
/// As on hardware, submissions run while the CPU goes on: wait for a submission's [`Fence`] before
/// reading its results, or changing or unmapping what it uses. Dropping the GPU finishes the work
/// that can finish, ends a running capture and saves the caches.
pub struct Gpu {
    // Fields drop in order: the thread ends when its inbox closes.
    inbox: Sender<Message>,
    thread: Joined,
    engine: Arc<Mutex<Engine>>,
    device_name: String,
    has_shared_device: bool,
    pub(crate) guards: puck_vulkan::Guards,
}

/// A thread that is waited for when this is dropped.
pub(crate) struct Joined(Option<JoinHandle<()>>);

impl Joined {
    pub fn new(spawned: io::Result<JoinHandle<()>>) -> Result<Self, Error> {
        spawned.map(|handle| Self(Some(handle))).map_err(|_| Error::Stopped)
    }

    fn is_current(&self) -> bool {
        self.0.as_ref().is_some_and(|handle| handle.thread().id() == thread::current().id())
    }
}

impl Drop for Joined {
    fn drop(&mut self) {
        // A callback may hold the last reference, and a thread cannot join itself.
        if !self.is_current() {
            let _ = self.0.take().map(JoinHandle::join);
        }
    }
}

impl Gpu {
    /// Opens the host GPU and starts the guest's, with nothing mapped.
    pub fn new(config: Config) -> Result<Self, Error> {
        let engine = Engine::new(&config)?;
        let device_name = engine.device_name();
        let guards = engine.guards();
        let engine = Arc::new(Mutex::new(engine));
        let (inbox, messages) = mpsc::channel();
        let shared = engine.clone();
        let builder = thread::Builder::new().name("puck-gpu".to_owned()).stack_size(STACK_BYTES);
        let thread = Joined::new(builder.spawn(move || worker::run(&shared, messages)))?;
        let has_shared_device = config.shared_device.is_some();
        Ok(Self { inbox, thread, engine, guards, device_name, has_shared_device })
    }

    /// The name of the host GPU.
    pub fn device_name(&self) -> &str {
        &self.device_name
    }

    /// Maps whole 4 KiB pages of zeroes that Puck owns. The CPU reaches them by [`read`](Self::read)
    /// and [`write`](Self::write).
    pub fn map(&self, address: GuestAddress, size: u64) -> Result<(), Error> {
        self.engine()?.map_zeroed(address, size)
    }

    /// Maps whole 4 KiB pages of the frontend's memory, which its CPU may go on using directly.
    pub fn map_host(&self, address: GuestAddress, memory: HostMemory) -> Result<(), Error> {
        self.with_engine(|engine| engine.map_host(address, memory))
    }

    /// Like [`map_host`](Self::map_host), for memory that holds only zeroes. If the CPU cannot write it directly,
    /// pages that only the GPU uses are then never touched, and take none of the host's memory.
    pub fn map_host_zeroed(&self, address: GuestAddress, memory: HostMemory) -> Result<(), Error> {
        self.with_engine(|engine| engine.map_host_zeroed(address, memory))
    }

    /// Unmaps whatever is mapped in a range of pages. Host memory is released once no work in flight uses it.
    pub fn unmap(&self, address: GuestAddress, size: u64) -> Result<(), Error> {
        self.with_engine(|engine| engine.unmap(address, size))
    }

    /// Checks that every byte of a range is mapped.
    pub fn check_mapped(&self, address: GuestAddress, size: u64) -> Result<(), Error> {
        self.engine()?.check_mapped(address, size)
    }

    /// Writes guest memory as the CPU.
    pub fn write(&self, address: GuestAddress, bytes: &[u8]) -> Result<(), Error> {
        self.with_engine(|engine| engine.write(address, bytes))
    }

    /// Reads guest memory as the CPU. A capture keeps the bytes as a result, to be compared as pixels are.
    pub fn read(&self, address: GuestAddress, bytes: &mut [u8]) -> Result<(), Error> {
        self.read_within(address, bytes, Tolerance::ACROSS_GPUS)
    }

    /// Like [`read`](Self::read), and tells a capture how closely a replay must match these bytes.
    pub fn read_within(
        &self,
        address: GuestAddress,
        bytes: &mut [u8],
        tolerance: Tolerance,
    ) -> Result<(), Error> {
        self.with_engine(|engine| engine.read_result(address, bytes, tolerance))
    }

    /// Queues command buffers, to run in order. This never blocks; a failed device fails the fence.
    pub fn submit(&self, queue: Queue, buffers: &[CommandBuffer]) -> Fence {
        self.submit_owned(queue, buffers.to_vec())
    }

    /// Like [`submit`](Self::submit), for a list that need not be copied.
    pub fn submit_owned(&self, queue: Queue, buffers: Vec<CommandBuffer>) -> Fence {
        let (signal, fence) = fence();
        self.send(Message::Submit(queue, Job::Run(buffers), signal));
        fence
    }

    /// Resets a queue's registers and other state, once its submissions so far have run. This never blocks.
    pub fn reset_queue(&self, queue: Queue) {
        self.send(Message::Submit(queue, Job::Reset, fence().0));
    }

    /// Waits for all submitted work that can finish, and returns the queues that wait for the CPU.
    pub fn wait_idle(&self) -> Result<Vec<Stall>, Error> {
        self.settle(Activity::Stalled)?;
        Ok(self.engine()?.stalls())
    }

    fn settle(&self, goal: Activity) -> Result<(), Error> {
        if self.thread.is_current() || self.is_lent() {
            return Err(Error::WaitInCallback);
        }
        let (signal, fence) = fence();
        self.send(Message::Settle(goal, signal));
        fence.wait()
    }

    /// Waits for all submitted work, when the CPU will write nothing more. Each submission that waits
    /// for it anyway is dropped from that packet on, with a fault.
    pub fn finish(&self) -> Result<(), Error> {
        while !self.wait_idle()?.is_empty() {
            self.engine()?.abandon(Duration::ZERO);
        }
        Ok(())
    }

    /// Waits for the work that can finish, and returns what the display would show.
    pub fn present(&self, scanout: &Scanout) -> Result<Frame, Error> {
        scanout.check()?;
        self.wait_idle()?;
        self.with_engine(|engine| engine.present(scanout))
    }

    /// Lends `show` the image that the display would show, with no copy and no wait for the host GPU.
    /// This needs a [`Config::shared_device`].
    ///
    /// All work that can run is on the device's queue by then, behind a barrier. `show` submits the commands
    /// that read the image to that queue; the guest's later work follows them. It must not change the image or
    /// use it afterwards, nor call this GPU, which stands still until it returns.
    pub fn present_image<R>(
        &self,
        scanout: &Scanout,
        show: impl FnOnce(&FrameImage) -> R,
    ) -> Result<R, Error> {
        self.lend_image(scanout, true, show)
    }

    /// Like [`present_image`](Self::present_image), but it counts no frame and records none: for drawing a
    /// window again.
    pub fn view_image<R>(&self, scanout: &Scanout, show: impl FnOnce(&FrameImage) -> R) -> Result<R, Error> {
        self.lend_image(scanout, false, show)
    }

    fn lend_image<R>(
        &self,
        scanout: &Scanout,
        is_presented: bool,
        show: impl FnOnce(&FrameImage) -> R,
    ) -> Result<R, Error> {
        if !self.has_shared_device {
            return Err(Error::NotShared);
        }
        scanout.check()?;
        self.settle(Activity::Running)?;
        self.lend_engine(|engine| engine.lend_image(scanout, is_presented, show))
    }

    /// A new channel with every event from now on. Events come after the work before them is in guest memory.
    pub fn events(&self) -> Receiver<Event> {
        self.lock().subscribe()
    }

    /// The counters, refusals and faults so far, with those of every submission whose fence is complete.
    pub fn report(&self) -> Report {
        self.lock().report()
    }

    /// How long the GPU's thread has taken so far to turn packets into host commands. Its waits for the host GPU
    /// do not count.
    pub fn recording_time(&self) -> Duration {
        self.lock().recording
    }

    /// The GPU time of each dispatch that finished since the last call, with [`Config::time_dispatches`].
    pub fn take_dispatch_times(&self) -> Result<Vec<Duration>, Error> {
        self.with_engine(Engine::take_dispatch_times)
    }

    /// The same for each draw whose arguments the CPU knew, with [`Config::time_draws`].
    pub fn take_draw_times(&self) -> Result<Vec<Duration>, Error> {
        self.with_engine(Engine::take_draw_times)
    }

    /// Starts recording to a capture file, at any point in a run. Until it stops, the GPU runs one
    /// submission at a time and looks through the frontend's CPU-visible memory around each.
    pub fn start_capture(&self, path: &Path, options: CaptureOptions) -> Result<(), Error> {
        self.wait_idle()?;
        self.with_engine(|engine| engine.start_capture(path, options))
    }

    /// Ends the capture, if there is one, and returns any error that it met.
    pub fn stop_capture(&self) -> Result<(), Error> {
        self.wait_idle()?;
        self.with_engine(Engine::stop_capture)
    }

    pub(crate) fn engine(&self) -> Result<MutexGuard<'_, Engine>, Error> {
        if self.is_lent() {
            return Err(Error::WaitInCallback);
        }
        let mut engine = self.engine.lock();
        engine.undisturbed = false;
        engine.health().map(|()| engine)
    }

    /// Runs `work`, which may use the host GPU. If that turns out to be lost, so is this one.
    pub(crate) fn with_engine<R>(
        &self,
        work: impl FnOnce(&mut Engine) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let mut engine = self.engine()?;
        let result = work(&mut engine);
        if let Err(lost @ Error::Device(DeviceError::DeviceLost)) = &result {
            engine.fail(lost.clone());
        }
        result
    }

    /// The same for `work` that runs the frontend's code, whose calls to this GPU must fail rather than hang.
    pub(crate) fn lend_engine<R>(
        &self,
        work: impl FnOnce(&mut Engine) -> Result<R, Error>,
    ) -> Result<R, Error> {
        self.with_engine(|engine| {
            let _loan = Loan(LENT.replace(self));
            work(engine)
        })
    }

    fn is_lent(&self) -> bool {
        std::ptr::eq(LENT.get(), self)
    }

    /// The engine, even if it has failed.
    fn lock(&self) -> MutexGuard<'_, Engine> {
        assert!(!self.is_lent(), "{}", Error::WaitInCallback);
        self.engine.lock()
    }

    pub(crate) fn send(&self, message: Message) {
        // If the thread is gone the message is dropped, which fails its fence.
        let _ = self.inbox.send(message);
    }
}
