//! Plain data in guest memory.

use bytemuck::Pod;
use puck_hardware::GuestAddress;
use puck_hardware::descriptor::select;

use crate::{Machine, TexelFormat};

/// The `dst_sel` fields of a descriptor that leaves the channels in their order.
pub(crate) const IN_ORDER: u32 = select::X | select::Y << 3 | select::Z << 6 | select::W << 9;

puck_hardware::bit_fields! {
    struct Placement { base_address_hi: 0..=15, stride: 16..=29 }
    struct Access { dst_sel: 0..=11, format: 12..=18, resource_level: 24, oob_select: 28..=29 }
}

/// A range of guest memory.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    /// Its first byte.
    pub address: GuestAddress,
    /// Its length in bytes.
    pub size: u32,
}

impl Buffer {
    /// Its address as two dwords of user data.
    pub fn pointer(self) -> [u32; 2] {
        [self.address.get() as u32, (self.address.get() >> 32) as u32]
    }

    /// A descriptor whose bounds count bytes.
    pub fn raw(self) -> [u32; 4] {
        self.descriptor(
            0,
            self.size,
            Access(0).with_format(TexelFormat::R32_FLOAT.unified).with_oob_select(3),
        )
    }

    /// A descriptor whose bounds count records of `stride` bytes, which hold `format`.
    pub fn records(self, stride: u32, format: TexelFormat) -> [u32; 4] {
        self.descriptor(stride, self.size / stride, Access(0).with_format(format.unified).with_oob_select(1))
    }

    fn descriptor(self, stride: u32, records: u32, access: Access) -> [u32; 4] {
        let [low, high] = self.pointer();
        let placement = Placement(0).with_base_address_hi(high).with_stride(stride);
        [low, placement.0, records, access.with_dst_sel(IN_ORDER).with_resource_level(true).0]
    }
}

impl Machine {
    /// Maps a copy of `values`.
    pub fn buffer<T: Pod>(&mut self, values: &[T]) -> Buffer {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let address = self.allocate(bytes.len() as u64);
        self.gpu.write(address, bytes).unwrap();
        Buffer { address, size: bytes.len() as u32 }
    }

    /// What the CPU now reads in `buffer`.
    pub fn read<T: Pod>(&self, buffer: Buffer) -> Vec<T> {
        let mut values = vec![T::zeroed(); buffer.size as usize / size_of::<T>()];
        self.gpu.read(buffer.address, bytemuck::cast_slice_mut(&mut values)).unwrap();
        values
    }
}
