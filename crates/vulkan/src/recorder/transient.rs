//! What lives only as long as the commands that use it: uploads, descriptor sets and discarded objects.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::vk;

use super::Ticket;
use crate::device::ALIGNMENT;
use crate::sweep::Sweep;
use crate::{Buffer, Device, Location, Owned, Result, Span};

const CHUNK_SIZE: u64 = 256 << 10;
const SETS_PER_POOL: u32 = 2048;
const DESCRIPTORS_PER_POOL: u32 = 8192;

/// The sets of this many pools stay usable. A further pool takes the place of the oldest.
const POOLS: usize = 8;

enum Used {
    Chunk(Buffer),
    Pool(Owned<vk::DescriptorPool>),
    Own(Buffer),
    Other { _value: Box<dyn Any + Send> },
}

/// Hands out short-lived resources, and takes them back when the GPU is done with them.
pub(crate) struct Transient {
    device: Arc<Device>,
    chunk: Option<Buffer>,
    cursor: u64,
    pools: VecDeque<Owned<vk::DescriptorPool>>,
    /// The number of the first of those, and how many sets the last one has given.
    first_pool: u64,
    sets: u32,
    /// How many sets have been given since the pools were last emptied.
    given: usize,
    /// The count of destroyed views and samplers, and how many sets have been given since it changed. Their owners
    /// write the older ones anew.
    fresh: (u64, usize),
    sweep: Sweep,
    spare_chunks: Vec<Buffer>,
    spare_pools: Vec<Owned<vk::DescriptorPool>>,
    /// Let go of during the open batch. What is remembered for that batch may still name them, so the work that
    /// is in hand when it ends may use them in the next.
    lingering: Vec<Used>,
    /// Let go of by the work in hand, which may yet submit, wait and record further uses.
    recent: Vec<Used>,
    waiting: VecDeque<(Ticket, Used)>,
    /// The bytes of scratch memory and long uploads that have not been freed.
    pub bytes: u64,
}

impl Transient {
    /// The longest upload that shares a buffer with others. That buffer lives as long as `self`, and has
    /// at least this many bytes after the upload.
    pub const SHARED: u64 = 64 << 10;

    pub(super) fn new(device: &Arc<Device>) -> Self {
        Self {
            device: Arc::clone(device),
            chunk: None,
            cursor: 0,
            pools: VecDeque::new(),
            first_pool: 0,
            sets: 0,
            given: 0,
            fresh: (0, 0),
            sweep: Sweep::default(),
            spare_chunks: Vec::new(),
            spare_pools: Vec::new(),
            lingering: Vec::new(),
            recent: Vec::new(),
            waiting: VecDeque::new(),
            bytes: 0,
        }
    }

    /// Drops `value` once all work that begins in the open batch has run.
    pub fn defer(&mut self, value: impl Any + Send) {
        self.lingering.push(Used::Other { _value: Box::new(value) });
    }

    /// Device memory for the work in hand.
    pub fn scratch(&mut self, size: u64) -> Result<Span> {
        let buffer = Buffer::new(&self.device, size, Location::Device)?;
        Ok(self.lend(buffer))
    }

    fn lend(&mut self, buffer: Buffer) -> Span {
        let span = buffer.span();
        self.bytes += buffer.size;
        self.recent.push(Used::Own(buffer));
        span
    }

    /// Puts `bytes` where the work in hand can read them.
    pub fn upload(&mut self, bytes: &[u8]) -> Result<Span> {
        self.upload_with(bytes.len(), |space| space.copy_from_slice(bytes))
    }

    /// Has `fill` write `size` bytes where the work in hand can read them.
    #[inline]
    pub fn upload_with(&mut self, size: usize, fill: impl FnOnce(&mut [u8])) -> Result<Span> {
        if size as u64 > Self::SHARED {
            let mut buffer = Buffer::new(&self.device, size as u64, Location::Upload)?;
            fill(buffer.bytes_mut());
            return Ok(self.lend(buffer));
        }
        if self.cursor + size as u64 + Self::SHARED > CHUNK_SIZE {
            self.recent.extend(self.chunk.take().map(Used::Chunk));
            self.cursor = 0;
        }
        let chunk = match &mut self.chunk {
            Some(chunk) => chunk,
            empty => empty.insert(match self.spare_chunks.pop() {
                Some(chunk) => chunk,
                None => Buffer::new(&self.device, CHUNK_SIZE, Location::Upload)?,
            }),
        };
        let start = self.cursor;
        self.cursor += (size as u64).next_multiple_of(ALIGNMENT);
        fill(&mut chunk.bytes_mut()[start as usize..][..size]);
        Ok(chunk.span().at(start))
    }

    /// Whether the sets of a pool can be used in the open batch.
    pub fn has_pool(&self, number: u64) -> bool {
        number >= self.first_pool
    }

    /// A set of images and samplers that lasts at least until the open batch has run, and its pool's number.
    pub fn descriptor_set(&mut self, layout: vk::DescriptorSetLayout) -> Result<(vk::DescriptorSet, u64)> {
        let destroyed = self.device.destroyed_descriptors.load(Ordering::Relaxed);
        let fresh = if self.fresh.0 == destroyed { self.fresh.1 } else { 0 };
        if self.sweep.is_due(self.given, || self.given.saturating_sub(fresh)) {
            self.retire_pools(self.pools.len());
            self.given = 0;
        }
        (self.given, self.fresh) = (self.given + 1, (destroyed, fresh + 1));
        // Some drivers never find a pool full.
        let set = match self.pools.back().filter(|_| self.sets < SETS_PER_POOL) {
            Some(pool) => self.device.descriptor_set(**pool, layout),
            None => Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY),
        };
        let set = match set {
            Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY | vk::Result::ERROR_FRAGMENTED_POOL) => {
                let pool = self.add_pool()?;
                self.device.descriptor_set(pool, layout)?
            }
            set => set?,
        };
        self.sets += 1;
        Ok((set, self.first_pool + self.pools.len() as u64 - 1))
    }

    /// The same for the work in hand alone.
    pub fn brief_descriptor_set(&mut self, layout: vk::DescriptorSetLayout) -> Result<vk::DescriptorSet> {
        let (set, _) = self.descriptor_set(layout)?;
        self.fresh.1 -= 1;
        Ok(set)
    }

    fn retire_pools(&mut self, count: usize) {
        self.lingering.extend(self.pools.drain(..count).map(Used::Pool));
        self.first_pool += count as u64;
    }

    fn add_pool(&mut self) -> Result<vk::DescriptorPool> {
        let pool = match self.spare_pools.pop() {
            Some(pool) => pool,
            None => {
                use vk::DescriptorType as Type;
                let types = [Type::SAMPLED_IMAGE, Type::STORAGE_IMAGE, Type::SAMPLER];
                let sizes =
                    types.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: DESCRIPTORS_PER_POOL });
                self.device.descriptor_pool(SETS_PER_POOL, &sizes)?
            }
        };
        if self.pools.len() == POOLS {
            self.retire_pools(1);
            self.given = self.given.min(POOLS * SETS_PER_POOL as usize);
        }
        let raw = *pool;
        self.pools.push_back(pool);
        self.sets = 0;
        Ok(raw)
    }

    pub(super) fn discard(&mut self, latest: Ticket, value: impl Any + Send) {
        self.waiting.push_back((latest, Used::Other { _value: Box::new(value) }));
    }

    pub(super) fn end_batch(&mut self) {
        self.recent.append(&mut self.lingering);
    }

    #[inline]
    pub(super) fn tidy(&mut self, latest: Ticket, completed: Ticket) {
        if !self.recent.is_empty() || self.waiting.front().is_some_and(|&(ticket, _)| ticket <= completed) {
            self.pass_on(latest, completed);
        }
    }

    fn pass_on(&mut self, latest: Ticket, completed: Ticket) {
        self.waiting.extend(self.recent.drain(..).map(|used| (latest, used)));
        while self.waiting.front().is_some_and(|&(ticket, _)| ticket <= completed) {
            match self.waiting.pop_front() {
                Some((_, Used::Chunk(chunk))) => self.spare_chunks.push(chunk),
                Some((_, Used::Own(buffer))) => self.bytes -= buffer.size,
                Some((_, Used::Pool(pool))) => {
                    // SAFETY: every command that used a set of the pool has run. Resetting cannot fail.
                    let _ = unsafe { self.device.raw.reset_descriptor_pool(*pool, Default::default()) };
                    self.spare_pools.push(pool);
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Context, Options};

    #[test]
    fn what_is_deferred_outlasts_later_work_that_waits_for_its_batch() {
        let mut context = Context::new(puck_hardware::Guest::default(), &Options::default()).unwrap();
        let value = Arc::new(());
        context.commands().unwrap();
        context.defer(Arc::clone(&value));
        context.recorder.tidy();
        let holders = [(); 2].map(|()| {
            context.drain().unwrap();
            context.commands().unwrap();
            context.recorder.tidy();
            Arc::strong_count(&value)
        });
        assert_eq!(holders, [2, 1]);
    }
}
