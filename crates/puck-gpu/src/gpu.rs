//! The handle that a frontend holds.

use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use parking_lot::{Mutex, MutexGuard};

use crate::engine::Engine;
use crate::fence::fence;
use crate::worker::{self, Message};
use crate::{
    CaptureOptions, CommandBuffer, Config, Error, Event, Fence, Frame, GuestAddress, HostMemory, Queue,
    Report, Scanout, Stall, Tolerance,
};

/// Room for the shader translator's recursion and the host driver's compiler.
pub(crate) const STACK_BYTES: usize = 16 << 20;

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
    pub(crate) guards: puck_vulkan::Guards,
}

struct Joined(Option<JoinHandle<()>>);

impl Joined {
    fn is_current(&self) -> bool {
        self.0.as_ref().is_some_and(|handle| handle.thread().id() == thread::current().id())
    }
}

impl Drop for Joined {
    fn drop(&mut self) {
        // A completion callback may hold the last reference, and a thread cannot join itself.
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
        let (inbox, messages) = crossbeam_channel::unbounded();
        let shared = engine.clone();
        let builder = thread::Builder::new().name("puck-gpu".to_owned()).stack_size(STACK_BYTES);
        let handle = builder.spawn(move || worker::run(&shared, messages)).map_err(|_| Error::Stopped)?;
        Ok(Self { inbox, thread: Joined(Some(handle)), engine, guards, device_name })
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
        self.engine()?.map_host(address, memory)
    }

    /// Unmaps whatever is mapped in a range of pages. Host memory is released once no work in flight uses it.
    pub fn unmap(&self, address: GuestAddress, size: u64) -> Result<(), Error> {
        self.engine()?.unmap(address, size)
    }

    /// Checks that every byte of a range is mapped.
    pub fn check_mapped(&self, address: GuestAddress, size: u64) -> Result<(), Error> {
        self.engine()?.check_mapped(address, size)
    }

    /// Writes guest memory as the CPU.
    pub fn write(&self, address: GuestAddress, bytes: &[u8]) -> Result<(), Error> {
        self.engine()?.write(address, bytes)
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
        self.engine()?.read_result(address, bytes, tolerance)
    }

    /// Queues command buffers, to run in order. This never blocks; a failed device fails the fence.
    pub fn submit(&self, queue: Queue, buffers: &[CommandBuffer]) -> Fence {
        let (signal, fence) = fence();
        self.send(Message::Submit(queue, buffers.to_vec(), signal));
        fence
    }

    /// Waits for all submitted work that can finish, and returns the queues that wait for the CPU.
    pub fn wait_idle(&self) -> Result<Vec<Stall>, Error> {
        if self.thread.is_current() {
            return Err(Error::WaitInCallback);
        }
        let (signal, fence) = fence();
        self.send(Message::Settle(signal));
        fence.wait()?;
        Ok(self.engine()?.stalls())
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
        self.engine()?.present(scanout)
    }

    /// A new channel with every event from now on. Events come after the work before them is in guest memory.
    pub fn events(&self) -> Receiver<Event> {
        self.engine.lock().subscribe()
    }

    /// The counters, refusals and faults so far, with those of every submission whose fence is complete.
    pub fn report(&self) -> Report {
        self.engine.lock().report()
    }

    /// The GPU time of each dispatch that finished since the last call, with [`Config::time_dispatches`].
    pub fn take_dispatch_times(&self) -> Result<Vec<Duration>, Error> {
        self.engine()?.take_dispatch_times()
    }

    /// Starts recording to a capture file, at any point in a run. Until it stops, the GPU runs one
    /// submission at a time and looks through the frontend's CPU-visible memory around each.
    pub fn start_capture(&self, path: &Path, options: CaptureOptions) -> Result<(), Error> {
        self.wait_idle()?;
        self.engine()?.start_capture(path, options)
    }

    /// Ends the capture, if there is one, and returns any error that it met.
    pub fn stop_capture(&self) -> Result<(), Error> {
        self.wait_idle()?;
        self.engine()?.stop_capture()
    }

    pub(crate) fn engine(&self) -> Result<MutexGuard<'_, Engine>, Error> {
        let engine = self.engine.lock();
        engine.health().map(|()| engine)
    }

    fn send(&self, message: Message) {
        // If the thread is gone the message is dropped, which fails its fence.
        let _ = self.inbox.send(message);
    }
}

#[cfg(test)]
mod tests {
    use puck_command_processor::Comparison;

    use super::*;
    use crate::{Commands, DeviceError, Guest};

    fn is_lost<T>(result: Result<T, Error>) -> bool {
        matches!(result, Err(Error::Device(DeviceError::DeviceLost)))
    }

    #[test]
    fn a_lost_device_fails_every_fence_and_call_and_another_gpu_works() {
        let (gpu, address) = (Gpu::new(Config::new(Guest::Navi21)).unwrap(), GuestAddress::new(0x1000));
        let mut commands = Commands::default();
        commands.wait(address + 0x800, Comparison::Equal, 1);
        gpu.map(address, 0x1000).unwrap();
        gpu.write(address, commands.bytes()).unwrap();
        let stalled = gpu.submit(Queue::Graphics, &[commands.at(address)]);
        gpu.wait_idle().unwrap();

        gpu.engine.lock().fail(DeviceError::DeviceLost.into());
        assert!(is_lost(stalled.wait()) && is_lost(gpu.submit(Queue::Compute(0), &[]).wait()));
        assert!(is_lost(gpu.finish()) && is_lost(gpu.write(address, &[0])));
        Gpu::new(Config::new(Guest::Navi21)).unwrap().submit(Queue::Graphics, &[]).wait().unwrap();
    }
}
