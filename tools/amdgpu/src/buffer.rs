//! Buffers: memory that the program and the GPU both map.

use std::collections::HashMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use puck_amdgpu_protocol::BufferInfo;
use rustix::fs::{MemfdFlags, SealFlags};
use rustix::io::{Errno, Result};
use rustix::mm::{MapFlags, ProtFlags};

use crate::fence::Fence;
use crate::info::{GTT_BYTES, VRAM_BYTES};
use crate::mappings::PAGE;

/// The size of the kernel's structure for a buffer's layout notes.
const METADATA_BYTES: usize = 276;

/// Each buffer is a file in memory. Its size is sealed, so the program cannot take pages from under us.
pub struct Buffer {
    pub info: BufferInfo,
    pub inode: u64,
    file: OwnedFd,
    memory: NonNull<u8>,
    metadata: Mutex<Vec<u8>>,
    is_exported: AtomicBool,
    /// Whether any process has been given the memory.
    is_handed_out: AtomicBool,
    /// Whether a GPU has been given any of it.
    is_used: AtomicBool,
    /// Whether its first handle has been closed.
    is_closed: AtomicBool,
    /// The work of every open device that shares this buffer.
    pub users: Mutex<Fence>,
    heap: Arc<Heap>,
}

// SAFETY: the mapping is valid in every thread, and no reference into it is made but to an atomic.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

/// All buffers of a server.
#[derive(Default)]
pub struct Heap(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    used: u64,
    most_used: u64,
    by_inode: HashMap<u64, Weak<Buffer>>,
}

pub fn inode(file: BorrowedFd) -> Result<u64> {
    Ok(rustix::fs::fstat(file)?.st_ino)
}

impl Heap {
    pub fn used(&self) -> u64 {
        self.0.lock().used
    }

    pub fn most_used(&self) -> u64 {
        self.0.lock().most_used
    }

    pub fn create(self: &Arc<Self>, info: BufferInfo) -> Result<Arc<Buffer>> {
        let size = info.size.checked_next_multiple_of(PAGE).ok_or(Errno::NOMEM)?;
        self.check_room(size)?;
        let file = rustix::fs::memfd_create("puck-buffer", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)
            .map_err(|_| Errno::NOMEM)?;
        rustix::fs::ftruncate(&file, size)?;
        rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        self.adopt(file, BufferInfo { size, ..info })
    }

    /// The buffer whose memory `file` is. If every handle to it was closed, the file still holds its bytes.
    pub fn import(self: &Arc<Self>, file: OwnedFd) -> Result<Arc<Buffer>> {
        const DOMAIN_GTT: u64 = 2;
        let seals = rustix::fs::fcntl_get_seals(&file)?;
        let status = rustix::fs::fstat(&file)?;
        let size = status.st_size as u64;
        if !seals.contains(SealFlags::SHRINK) || !size.is_multiple_of(PAGE) {
            return Err(Errno::INVAL);
        }
        let known = self.0.lock().by_inode.get(&status.st_ino).and_then(Weak::upgrade);
        known.map_or_else(
            || {
                self.check_room(size)?;
                let info = BufferInfo { size, alignment: PAGE, domains: DOMAIN_GTT, flags: 0 };
                self.adopt(file, info).inspect(|buffer| {
                    buffer.mark_exported();
                    buffer.is_handed_out.store(true, Ordering::Relaxed);
                })
            },
            Ok,
        )
    }

    /// Makes a job with the fence `own` a user of shared buffers, which comes `after` their earlier users.
    /// One lock covers all buffers, so that two jobs never come after each other.
    pub fn order_users<'a>(&self, buffers: impl Iterator<Item = &'a Buffer>, own: &Fence, after: &mut Fence) {
        const EXPLICIT_SYNC: u64 = 1 << 7;
        let _one_job_at_a_time = self.0.lock();
        for buffer in buffers {
            let mut users = buffer.users.lock();
            if buffer.info.flags & EXPLICIT_SYNC == 0 {
                after.include(&users);
            }
            users.include(own);
        }
    }

    fn check_room(&self, size: u64) -> Result<()> {
        match size {
            0 => Err(Errno::INVAL),
            _ if size > (VRAM_BYTES + GTT_BYTES).saturating_sub(self.used()) => Err(Errno::NOMEM),
            _ => Ok(()),
        }
    }

    fn adopt(self: &Arc<Self>, file: OwnedFd, info: BufferInfo) -> Result<Arc<Buffer>> {
        let inode = inode(file.as_fd())?;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel picks a free address.
        let memory =
            unsafe { rustix::mm::mmap(null_mut(), info.size as usize, access, MapFlags::SHARED, &file, 0) }?;
        let memory = NonNull::new(memory.cast()).ok_or(Errno::NOMEM)?;
        let (metadata, is_exported, is_handed_out, is_used, is_closed, users) = Default::default();
        let buffer = Arc::new(Buffer {
            info,
            inode,
            file,
            memory,
            metadata,
            is_exported,
            is_handed_out,
            is_used,
            is_closed,
            users,
            heap: self.clone(),
        });
        let mut contents = self.0.lock();
        contents.used += info.size;
        contents.most_used = contents.most_used.max(contents.used);
        contents.by_inode.insert(inode, Arc::downgrade(&buffer));
        Ok(buffer)
    }
}

impl Buffer {
    /// Whether anything but one GPU can see the bytes. If not, that GPU need not keep them up to date.
    pub fn is_visible_outside_gpu(&self) -> bool {
        self.is_handed_out.load(Ordering::Relaxed)
    }

    /// Comes before a GPU is given any of it. Returns whether nothing can have written it so far.
    pub fn begin_use(&self) -> bool {
        !self.is_used.swap(true, Ordering::Relaxed) && !self.is_visible_outside_gpu()
    }

    /// Whether nothing can read the bytes once they are unmapped.
    pub fn is_dead(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed) && !self.is_visible_outside_gpu()
    }

    pub fn mark_closed(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub fn mark_exported(&self) {
        self.is_exported.store(true, Ordering::Relaxed);
    }

    /// The memory, which is visible outside the GPU from now on.
    pub fn file(&self) -> Result<OwnedFd> {
        const NO_CPU_ACCESS: u64 = 1 << 1;
        if self.info.flags & NO_CPU_ACCESS != 0 && !self.is_exported.load(Ordering::Relaxed) {
            return Err(Errno::PERM);
        }
        rustix::io::fcntl_dupfd_cloexec(&self.file, 0)
            .inspect(|_| self.is_handed_out.store(true, Ordering::Relaxed))
    }

    /// Where `size` bytes at `offset` lie in this process, if they are inside the buffer.
    pub fn bytes_at(&self, offset: u64, size: u64) -> Result<NonNull<u8>> {
        if offset.checked_add(size).is_none_or(|end| end > self.info.size) {
            return Err(Errno::INVAL);
        }
        // SAFETY: the offset is inside the mapping.
        Ok(unsafe { self.memory.add(offset as usize) })
    }

    /// The aligned 64-bit word at `offset`.
    pub fn word_at(&self, offset: u64) -> Result<&AtomicU64> {
        let word = self.bytes_at(offset, 8)?.cast::<AtomicU64>();
        // SAFETY: the word is aligned, and inside a mapping that lives as long as `self`.
        if word.is_aligned() { Ok(unsafe { word.as_ref() }) } else { Err(Errno::INVAL) }
    }

    pub fn metadata(&self) -> Vec<u8> {
        self.metadata.lock().clone()
    }

    pub fn set_metadata(&self, metadata: Vec<u8>) -> Result<()> {
        if metadata.len() > METADATA_BYTES {
            return Err(Errno::INVAL);
        }
        *self.metadata.lock() = metadata;
        Ok(())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let mut contents = self.heap.0.lock();
        contents.used -= self.info.size;
        if contents.by_inode.get(&self.inode).is_some_and(|buffer| buffer.strong_count() == 0) {
            contents.by_inode.remove(&self.inode);
        }
        // SAFETY: the mapping is this buffer's, and whoever holds a pointer into it holds the buffer too.
        let _ = unsafe { rustix::mm::munmap(self.memory.as_ptr().cast(), self.info.size as usize) };
    }
}

/// A word that gets a submission's sequence number on completion, so that the program can poll it.
pub struct UserFence {
    buffer: Arc<Buffer>,
    offset: u64,
}

impl UserFence {
    pub fn new(buffer: Arc<Buffer>, offset: u64) -> Result<Self> {
        buffer.word_at(offset)?;
        Ok(Self { buffer, offset })
    }

    pub fn store(&self, sequence: u64) {
        if let Ok(word) = self.buffer.word_at(self.offset) {
            word.store(sequence, Ordering::Release);
        }
    }
}
