//! Runs the work of one address space on its GPU.
//!
//! One thread takes steps in the order in which the program asked for them. A job only depends on
//! earlier jobs, so that order cannot deadlock. One more thread for each ring retires the jobs.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use puck_amdgpu_protocol::socket;
use puck_gpu::{CommandBuffer, Error, Gpu, HostMemory, Protection, Queue, Scanout};
use rustix::io::Errno;

use crate::buffer::UserFence;
use crate::fence::{Fence, Progress};
use crate::mappings::{Change, Mapping};
use crate::pinned::Pinned;
use crate::pool::Slot;
use crate::server::Shared;

/// The queue of each ring, in the order of the kernel's engine numbers.
const QUEUES: [Queue; 2] = [Queue::Graphics, Queue::Compute(0)];
/// How many steps may be queued before the program has to wait.
const BACKLOG: usize = 4096;
const CLOSE_CHECK: Duration = Duration::from_millis(100);

pub type Rings = [Arc<Progress>; QUEUES.len()];

pub struct Job {
    pub ring: usize,
    pub sequence: u64,
    pub buffers: Vec<CommandBuffer>,
    pub after: Fence,
    pub user_fence: Option<UserFence>,
    pub pinned: Vec<Arc<Pinned>>,
}

impl Job {
    fn exchange_pinned_memory(&self) {
        for pinned in &self.pinned {
            // Memory that the program no longer has needs no update.
            let _ = pinned.exchange();
        }
    }
}

pub enum Step {
    Change(Change),
    Run(Job),
    Present(Scanout),
    /// The sender is dropped when this step is reached.
    Mark(SyncSender<()>),
}

/// Dropping the scheduler finishes its work and hands its GPU back.
pub struct Scheduler {
    steps: Option<SyncSender<Step>>,
    thread: Option<JoinHandle<()>>,
    space: Arc<Space>,
}

struct Space {
    server: Arc<Shared>,
    connection: Arc<OwnedFd>,
    slot: Arc<Slot>,
    rings: Rings,
    lost: AtomicBool,
}

/// A job, and its fence unless the GPU could not take it.
type Running = (Job, Option<puck_gpu::Fence>);

impl Scheduler {
    pub fn start(server: &Arc<Shared>, connection: &Arc<OwnedFd>, rings: &Rings) -> Result<Self, Errno> {
        let slot = server.pool.lend(connection).ok_or(Errno::BUSY)?;
        let (server, connection, rings) = (server.clone(), connection.clone(), rings.clone());
        let space = Arc::new(Space { server, connection, slot, rings, lost: AtomicBool::new(false) });
        let (steps, receiver) = sync_channel(BACKLOG);
        let mut scheduler = Self { steps: Some(steps), thread: None, space: space.clone() };
        let thread = thread::Builder::new().name("scheduler".into()).spawn(move || space.run(&receiver));
        scheduler.thread = Some(thread.map_err(|_| Errno::NOMEM)?);
        Ok(scheduler)
    }

    pub fn push(&self, step: Step) {
        if self.steps.as_ref().is_none_or(|steps| steps.send(step).is_err()) {
            self.space.lost.store(true, Ordering::Relaxed);
        }
    }

    pub fn is_lost(&self) -> bool {
        self.space.lost.load(Ordering::Relaxed)
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.steps = None;
        let _ = self.thread.take().map(JoinHandle::join);
        self.space.server.pool.take_back(&self.space.slot);
    }
}

impl Space {
    /// Calls the GPU, unless it is lost. An error loses it.
    fn with_gpu<T, E: Into<anyhow::Error>>(&self, call: impl FnOnce(&Gpu) -> Result<T, E>) -> Option<T> {
        let gpu = self.slot.gpu(&*self.server.host).filter(|_| !self.lost.load(Ordering::Relaxed));
        let result =
            gpu.and_then(|gpu| call(gpu).map_err(|error| self.server.host.failed(error.into())).ok());
        self.lost.fetch_or(result.is_none(), Ordering::Relaxed);
        result
    }

    fn run(&self, steps: &Receiver<Step>) {
        thread::scope(|scope| {
            let running = QUEUES.map(|_| {
                let (sender, receiver) = channel::<Running>();
                scope.spawn(move || receiver.into_iter().for_each(|running| self.retire(running)));
                sender
            });
            let mut started = QUEUES.map(|_| 0);
            for step in steps {
                match step {
                    Step::Change(Change::Map(mapping)) => drop(self.with_gpu(|gpu| self.map(gpu, mapping))),
                    Step::Change(Change::Show(mapping)) => {
                        self.with_gpu(|gpu| {
                            gpu.protect(mapping.address(), mapping.size(), Protection::default())
                        });
                    }
                    Step::Change(Change::Unmap(mapping)) => {
                        // Drivers free buffers that queued work still uses; the kernel delays the unmapping.
                        self.rings.iter().zip(started).for_each(|(ring, sequence)| ring.wait_for(sequence));
                        self.with_gpu(|gpu| self.unmap(gpu, &mapping));
                    }
                    Step::Run(job) => {
                        job.after.wait_for_other_rings(&self.rings[job.ring]);
                        job.exchange_pinned_memory();
                        started[job.ring] = job.sequence;
                        let fence =
                            self.with_gpu(|gpu| anyhow::Ok(gpu.submit(QUEUES[job.ring], &job.buffers)));
                        let _ = running[job.ring].send((job, fence));
                    }
                    Step::Mark(reached) => drop(reached),
                    Step::Present(frame) => {
                        self.with_gpu(|gpu| self.server.host.presented(gpu, &frame));
                    }
                }
            }
        });
    }

    fn retire(&self, (job, fence): Running) {
        if let Some(fence) = fence {
            self.with_gpu(|gpu| {
                self.wait(gpu, &fence).map(|()| self.server.host.completed(self.slot.index, gpu))
            });
        }
        job.exchange_pinned_memory();
        // A program may look at the user fence and at the sync objects in either order.
        self.rings[job.ring]
            .advance_to(job.sequence, || job.user_fence.iter().for_each(|word| word.store(job.sequence)));
        self.server.waits.update();
    }

    /// Work that waits on memory is given up once nobody is left to write that memory.
    fn wait(&self, gpu: &Gpu, fence: &puck_gpu::Fence) -> Result<(), Error> {
        while !fence.wait_timeout(CLOSE_CHECK)? {
            if socket::is_abandoned(self.connection.as_fd()) {
                gpu.finish()?;
            }
        }
        Ok(())
    }

    fn map(&self, gpu: &Gpu, mapping: Mapping) -> Result<(), Error> {
        let address = mapping.address();
        let map = if mapping.buffer.begin_use() { Gpu::map_host_zeroed } else { Gpu::map_host };
        let is_visible = mapping.buffer.is_visible_outside_gpu() || !self.server.host.cooperates();
        // SAFETY: the bytes lie inside the buffer's mapping, which the buffer keeps alive.
        let memory = unsafe { HostMemory::new(mapping.pointer(), mapping.size(), mapping.buffer) };
        map(gpu, address, memory.with_cpu_visible(is_visible))
    }

    fn unmap(&self, gpu: &Gpu, mapping: &Mapping) -> Result<(), Error> {
        if mapping.buffer.is_dead() {
            gpu.discard(mapping.address(), mapping.size())?;
        }
        gpu.unmap(mapping.address(), mapping.size())
    }
}
