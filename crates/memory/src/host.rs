//! Host memory that backs guest addresses.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};

use memmap2::{MmapOptions, MmapRaw};

use crate::{Access, MapError, PageGuard, Protection};

/// A range of host memory, which stays valid while any clone of this value lives.
///
/// The guest's CPU and the host GPU may use the bytes at any time, so no Rust reference to them is ever made.
#[derive(Clone, Debug)]
pub struct HostMemory {
    pointer: NonNull<u8>,
    size: u64,
    protection: Protection,
    guard: Option<Arc<dyn PageGuard>>,
    is_private: bool,
    owner: Arc<dyn Any + Send + Sync>,
}

// SAFETY: the owner keeps the bytes valid on any thread, and they are only reached through raw copies.
unsafe impl Send for HostMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    /// Allocates page-aligned zeroes. A page costs nothing until it is touched.
    pub fn zeroed(size: u64) -> Result<Self, MapError> {
        let length = usize::try_from(size).unwrap_or(usize::MAX);
        let pages = MmapOptions::new().len(length).no_reserve_swap().map_anon();
        let mut pages = pages.map_err(|error| MapError::Allocation { size, cause: error.kind() })?;
        let pointer = NonNull::from(&mut pages[..]).cast();
        // SAFETY: the owner is the mapping, and the reference above has ended.
        Ok(unsafe { Self::new(pointer, size, Arc::new(MmapRaw::from(pages))) })
    }

    /// Zeroes that no frontend has a pointer to. Whatever their protection, every access of the CPU is announced.
    pub fn private(size: u64) -> Result<Self, MapError> {
        Ok(Self { is_private: true, ..Self::zeroed(size)? })
    }

    /// Wraps the frontend's own memory.
    ///
    /// # Safety
    /// The `size` bytes at `pointer` must stay readable and writable until `owner` is dropped, and no Rust
    /// reference to them may exist while the GPU can use them.
    pub unsafe fn new(pointer: NonNull<u8>, size: u64, owner: Arc<dyn Any + Send + Sync>) -> Self {
        Self { pointer, size, protection: Protection::default(), guard: None, is_private: false, owner }
    }

    /// With `false`, promises that the guest's CPU neither reads nor writes these bytes directly.
    #[must_use]
    pub fn with_cpu_visible(self, cpu_visible: bool) -> Self {
        let cpu = if cpu_visible { Access::ReadWrite } else { Access::None };
        Self { protection: Protection { cpu, ..self.protection }, ..self }
    }

    /// Says what the guest's CPU and GPU may do to these bytes.
    #[must_use]
    pub fn with_protection(self, protection: Protection) -> Self {
        Self { protection, ..self }
    }

    /// Promises that the CPU's accesses which `guard` is told to stop are forwarded as faults.
    #[must_use]
    pub fn with_guard(self, guard: Arc<dyn PageGuard>) -> Self {
        Self { guard: Some(guard), ..self }
    }

    /// What the guest's CPU and GPU may do to these bytes.
    pub fn protection(&self) -> Protection {
        self.protection
    }

    /// What can make the CPU fault on these bytes.
    pub fn guard(&self) -> Option<&Arc<dyn PageGuard>> {
        self.guard.as_ref()
    }

    /// Whether the guest's CPU may read or write these bytes without saying so.
    pub fn is_cpu_visible(&self) -> bool {
        self.protection.cpu != Access::None
    }

    /// Whether it came from [`Self::private`].
    pub fn is_private(&self) -> bool {
        self.is_private
    }

    /// The first byte.
    pub fn pointer(&self) -> NonNull<u8> {
        self.pointer
    }

    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// What keeps the bytes valid. The pieces of a partly unmapped range share it.
    pub fn owner(&self) -> &Arc<dyn Any + Send + Sync> {
        &self.owner
    }

    pub(crate) fn slice(&self, offset: u64, size: u64) -> Self {
        Self { pointer: self.at(offset, size), size, ..self.clone() }
    }

    #[inline]
    fn at(&self, offset: u64, size: u64) -> NonNull<u8> {
        assert!(offset <= self.size && size <= self.size - offset, "range outside its host memory");
        // SAFETY: the offset was just checked to lie within the allocation.
        unsafe { self.pointer.add(offset as usize) }
    }

    /// An aligned dword or qword is read in one piece: it may be a label that the CPU is writing.
    #[inline]
    pub(crate) fn read(&self, offset: u64, bytes: &mut [u8]) {
        let source = self.at(offset, bytes.len() as u64).as_ptr();
        // SAFETY: `at` checked the range, the guards check alignment, and `bytes` cannot be guest memory.
        unsafe {
            match bytes.len() {
                4 if source.cast::<u32>().is_aligned() => bytes.copy_from_slice(
                    &AtomicU32::from_ptr(source.cast()).load(Ordering::Relaxed).to_ne_bytes(),
                ),
                8 if source.cast::<AtomicU64>().is_aligned() => bytes.copy_from_slice(
                    &AtomicU64::from_ptr(source.cast()).load(Ordering::Relaxed).to_ne_bytes(),
                ),
                length => source.copy_to_nonoverlapping(bytes.as_mut_ptr(), length),
            }
        }
        fence(Ordering::Acquire);
    }

    /// An aligned dword or qword is written in one piece, after earlier writes: it may be a fence.
    pub(crate) fn write(&self, offset: u64, bytes: &[u8]) {
        let target = self.at(offset, bytes.len() as u64).as_ptr();
        fence(Ordering::Release);
        // SAFETY: as in `read`.
        unsafe {
            match (bytes.try_into(), bytes.try_into()) {
                (Ok(dword), _) if target.cast::<u32>().is_aligned() => {
                    AtomicU32::from_ptr(target.cast()).store(u32::from_ne_bytes(dword), Ordering::Relaxed);
                }
                (_, Ok(qword)) if target.cast::<AtomicU64>().is_aligned() => {
                    AtomicU64::from_ptr(target.cast()).store(u64::from_ne_bytes(qword), Ordering::Relaxed);
                }
                _ => target.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()),
            }
        }
    }
}
