//! Device memory, and buffers that shaders reach by address.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};

use super::{Device, Owned};
use crate::{Error, Result};

const HOST_ALLOCATION: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

/// No access of a shader, and no uniform block, needs more.
pub(crate) const ALIGNMENT: u64 = 256;

/// Who reads and writes a piece of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// Only the GPU.
    Device,
    /// The CPU writes it and the GPU reads it.
    Upload,
    /// The GPU writes it and the CPU reads it.
    Readback,
}

/// A piece of device memory, freed when dropped.
pub struct Memory {
    allocation: Allocation,
    /// What it counts toward the device's limit.
    counted: u64,
    device: Arc<Device>,
}

impl Device {
    /// Allocates memory for a buffer (`linear`) or an optimally tiled image.
    pub(crate) fn allocate(
        self: &Arc<Self>,
        requirements: vk::MemoryRequirements,
        location: Location,
        linear: bool,
    ) -> Result<Memory> {
        let counted = if location == Location::Device { requirements.size } else { 0 };
        if counted > self.room.load(Ordering::Relaxed) {
            return Err(Error::OutOfMemory);
        }
        let location = match location {
            Location::Device => MemoryLocation::GpuOnly,
            Location::Upload => MemoryLocation::CpuToGpu,
            Location::Readback => MemoryLocation::GpuToCpu,
        };
        self.check_size(requirements.size)?;
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let description =
            AllocationCreateDesc { name: "", requirements, location, linear, allocation_scheme };
        let allocation = self.allocator.lock().allocate(&description)?;
        self.room.fetch_sub(counted, Ordering::Relaxed);
        let before = self.allocated.fetch_add(allocation.size(), Ordering::Relaxed);
        self.most_allocated.fetch_max(before + allocation.size(), Ordering::Relaxed);
        // With no address space left, lavapipe 26 reports success for a block at the address that `mmap` fails with.
        let block = allocation
            .mapped_ptr()
            .map(|first| (first.addr().get() as u64).wrapping_sub(allocation.offset()));
        let memory = Memory { allocation, counted, device: Arc::clone(self) };
        if block == Some(u64::MAX) { Err(Error::OutOfMemory) } else { Ok(memory) }
    }

    fn check_size(&self, size: u64) -> Result<()> {
        let limit = self.max_allocation;
        if size > limit {
            return Err(Error::unsupported(format_args!(
                "{size} bytes exceed the device's limit of {limit}"
            )));
        }
        Ok(())
    }

    /// The memory type under which the device would take host memory at `pointer`.
    fn import_type(&self, pointer: NonNull<u8>, size: u64, allowed: u32) -> Option<u32> {
        let extension = self.host_import.as_ref()?;
        let mut host = vk::PhysicalDeviceExternalMemoryHostPropertiesEXT::default();
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut host);
        // SAFETY: the extension is supported.
        unsafe { self.instance.get_physical_device_properties2(self.physical, &mut chain) };
        if !(pointer.addr().get() as u64 | size).is_multiple_of(host.min_imported_host_pointer_alignment) {
            return None;
        }
        let mut importable = vk::MemoryHostPointerPropertiesEXT::default();
        let query = extension.fp().get_memory_host_pointer_properties_ext;
        // SAFETY: the extension is enabled, and the pointer is aligned host memory.
        let memory = unsafe {
            query(self.raw.handle(), HOST_ALLOCATION, pointer.as_ptr().cast(), &mut importable)
                .result()
                .ok()?;
            self.instance.get_physical_device_memory_properties(self.physical)
        };
        (0..memory.memory_type_count).find(|&index| {
            let flags = memory.memory_types[index as usize].property_flags;
            let fits = allowed & importable.memory_type_bits & (1 << index) != 0;
            fits && flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT)
        })
    }
}

impl Memory {
    /// The block that holds it.
    pub fn raw(&self) -> vk::DeviceMemory {
        // SAFETY: the handle is only for binding; the allocator goes on owning the block.
        unsafe { self.allocation.memory() }
    }

    /// Where it starts in that block.
    pub fn offset(&self) -> u64 {
        self.allocation.offset()
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.device.room.fetch_add(self.counted, Ordering::Relaxed);
        self.device.allocated.fetch_sub(self.allocation.size(), Ordering::Relaxed);
        // Freeing fails only for an allocation of another allocator.
        let _ = self.device.allocator.lock().free(std::mem::take(&mut self.allocation));
    }
}

/// A place in a buffer, for commands and for shaders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The buffer.
    pub buffer: vk::Buffer,
    /// The distance from its start.
    pub offset: u64,
    /// The device address of the same byte.
    pub address: u64,
}

impl Span {
    /// The place `bytes` further on.
    #[must_use]
    pub fn at(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, address: self.address + bytes, ..self }
    }
}

enum Storage {
    Allocated(Memory),
    Imported { _memory: Owned<vk::DeviceMemory>, _owner: Box<dyn Any + Send + Sync> },
}

/// A buffer fit for every use. The GPU must be done with it when it is dropped.
pub struct Buffer {
    /// The handle.
    pub raw: vk::Buffer,
    /// The size in bytes.
    pub size: u64,
    address: u64,
    _handle: Owned<vk::Buffer>,
    storage: Storage,
}

impl Buffer {
    /// A buffer of undefined contents.
    pub fn new(device: &Arc<Device>, size: u64, location: Location) -> Result<Self> {
        let (handle, mut requirements) = create(device, size, false)?;
        requirements.alignment = requirements.alignment.max(ALIGNMENT);
        let memory = device.allocate(requirements, location, true)?;
        // SAFETY: the memory meets the buffer's requirements.
        unsafe { device.raw.bind_buffer_memory(*handle, memory.raw(), memory.offset()) }?;
        Ok(Self::bound(device, handle, size, Storage::Allocated(memory)))
    }

    /// A buffer over host memory, if the device will have it.
    ///
    /// # Safety
    /// The `size` bytes at `pointer` stay readable and writable while `owner` lives.
    pub(crate) unsafe fn import(
        device: &Arc<Device>,
        pointer: NonNull<u8>,
        size: u64,
        owner: impl Any + Send + Sync,
    ) -> Option<Self> {
        device.host_import.as_ref()?;
        let (handle, requirements) =
            create(device, size, true).ok().filter(|(_, needs)| needs.size <= size)?;
        let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
            .handle_type(HOST_ALLOCATION)
            .host_pointer(pointer.as_ptr().cast());
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let memory_type = device.import_type(pointer, size, requirements.memory_type_bits)?;
        let of_type = vk::MemoryAllocateInfo::default().memory_type_index(memory_type);
        // SAFETY: the type is the device's, an import's pointer and size suit it, and the memory has no other owner.
        let allocate = |info| unsafe { device.raw.allocate_memory(&info, None).map(|raw| device.own(raw)) };
        let Ok(memory) = allocate(of_type.allocation_size(size).push_next(&mut import).push_next(&mut flags))
        else {
            // NVIDIA's driver refuses the pages of a file on disk. It then has no memory of other types
            // either, until some of this type has been allocated.
            drop(allocate(of_type.allocation_size(4096)));
            return None;
        };
        // SAFETY: the memory meets the buffer's requirements.
        unsafe { device.raw.bind_buffer_memory(*handle, *memory, 0) }.ok()?;
        Some(Self::bound(
            device,
            handle,
            size,
            Storage::Imported { _memory: memory, _owner: Box::new(owner) },
        ))
    }

    fn bound(device: &Device, handle: Owned<vk::Buffer>, size: u64, storage: Storage) -> Self {
        let info = vk::BufferDeviceAddressInfo::default().buffer(*handle);
        // SAFETY: the buffer is bound, and was made for use by address.
        let address = unsafe { device.raw.get_buffer_device_address(&info) };
        Self { raw: *handle, size, address, _handle: handle, storage }
    }

    /// The start of the buffer.
    pub fn span(&self) -> Span {
        Span { buffer: self.raw, offset: 0, address: self.address }
    }

    /// The contents of an upload or readback buffer. Other buffers may show none.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let Storage::Allocated(memory) = &mut self.storage else { return &mut [] };
        memory.allocation.mapped_slice_mut().map_or(&mut [], |bytes| &mut bytes[..self.size as usize])
    }
}

fn create(
    device: &Arc<Device>,
    size: u64,
    external: bool,
) -> Result<(Owned<vk::Buffer>, vk::MemoryRequirements)> {
    use vk::BufferUsageFlags as Usage;
    device.check_size(size)?;
    let transfer = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
    let shader = Usage::UNIFORM_BUFFER | Usage::STORAGE_BUFFER | Usage::SHADER_DEVICE_ADDRESS;
    let mut usage = transfer | shader | Usage::INDEX_BUFFER | Usage::INDIRECT_BUFFER;
    if device.enabled.has(puck_features::Feature::ConditionalRendering) {
        usage |= Usage::CONDITIONAL_RENDERING_EXT;
    }
    let mut info = vk::BufferCreateInfo::default().size(size.max(1)).usage(usage);
    let mut handle_types = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HOST_ALLOCATION);
    if external {
        info = info.push_next(&mut handle_types);
    }
    // SAFETY: `info` is valid, and the new buffer has no other owner.
    unsafe {
        let handle = device.own(device.raw.create_buffer(&info, None)?);
        let requirements = device.raw.get_buffer_memory_requirements(*handle);
        Ok((handle, requirements))
    }
}
