//! The cards that the device can be, and the answers to `AMDGPU_INFO`. Layouts are `amdgpu_drm.h`'s.

use bytemuck::{Pod, Zeroable, bytes_of};
use puck_gpu::Guest;
use rustix::io::{Errno, Result};

use crate::mappings::PAGE;

pub const VRAM_BYTES: u64 = 8 << 30;
pub const GTT_BYTES: u64 = 4 << 30;
const VISIBLE_VRAM_BYTES: u64 = 256 << 20;

pub const ENGINE_GRAPHICS: u32 = 0;
pub const ENGINE_COMPUTE: u32 = 1;

/// A card that Mesa's drivers know.
#[derive(Clone, Copy, Debug)]
pub struct Chip {
    guest: Guest,
    /// The PCI device id.
    pub pci_device: u16,
    external_revision: u32,
    /// The graphics core is 10.`minor_version`.
    minor_version: u32,
    shader_engines: u32,
}

impl Chip {
    /// The card of `guest`. The console has none.
    pub fn of(guest: Guest) -> Option<Self> {
        let (pci_device, external_revision, minor_version, shader_engines) = match guest {
            Guest::Navi10 => (0x731f, 0x01, 1, 2),
            Guest::Navi21 => (0x73bf, 0x28, 3, 4),
            Guest::Ps5 => return None,
        };
        Some(Self { guest, pci_device, external_revision, minor_version, shader_engines })
    }

    /// The answer to a query, while buffers take `used` bytes.
    pub(crate) fn info(&self, query: u32, arguments: [u32; 4], used: u64) -> Result<Vec<u8>> {
        const ACCELERATION_WORKING: u32 = 0x00;
        const ENGINE: u32 = 0x02;
        const ENGINE_COUNT: u32 = 0x03;
        const TIMESTAMP: u32 = 0x05;
        const FIRMWARE: u32 = 0x0e;
        const BYTES_MOVED: u32 = 0x0f;
        const VRAM_USAGE: u32 = 0x10;
        const GTT_USAGE: u32 = 0x11;
        const HEAP_SIZES: u32 = 0x14;
        const READ_REGISTERS: u32 = 0x15;
        const DEVICE: u32 = 0x16;
        const VISIBLE_VRAM_USAGE: u32 = 0x17;
        const EVICTIONS: u32 = 0x18;
        const MEMORY: u32 = 0x19;
        const CPU_PAGE_FAULTS: u32 = 0x1e;
        const VRAM_LOSSES: u32 = 0x1f;
        const GB_ADDR_CONFIG: u32 = 0x263e;
        let heap = |size, used| [size, size, used, size / 4 * 3];
        let has_engine = matches!(arguments[0], ENGINE_GRAPHICS | ENGINE_COMPUTE);
        Ok(match query {
            ACCELERATION_WORKING => bytes(1u32),
            ENGINE if has_engine => bytes(self.engine()),
            ENGINE => bytes(Engine::zeroed()),
            ENGINE_COUNT => bytes(u32::from(has_engine)),
            TIMESTAMP => bytes(self.timestamp()),
            FIRMWARE => bytes(firmware(arguments[0])),
            VRAM_USAGE => bytes(used),
            BYTES_MOVED | GTT_USAGE | VISIBLE_VRAM_USAGE | EVICTIONS | CPU_PAGE_FAULTS | VRAM_LOSSES => {
                bytes(0u64)
            }
            HEAP_SIZES => bytes([VRAM_BYTES, VISIBLE_VRAM_BYTES, GTT_BYTES]),
            READ_REGISTERS if arguments[..2] == [GB_ADDR_CONFIG, 1] => {
                bytes(self.guest.profile().gb_addr_config)
            }
            DEVICE => bytes(self.device()),
            MEMORY => bytes([heap(VRAM_BYTES, used), heap(VISIBLE_VRAM_BYTES, 0), heap(GTT_BYTES, 0)]),
            _ => return Err(Errno::INVAL),
        })
    }

    fn timestamp(&self) -> u64 {
        let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
        let rate = self.guest.profile().timestamp_hz;
        time.tv_sec as u64 * rate + time.tv_nsec as u64 * rate / 1_000_000_000
    }

    fn engine(&self) -> Engine {
        Engine {
            version: [10, 0],
            capabilities: 0,
            start_alignment: 32,
            size_alignment: 32,
            available_rings: 1,
            discovery_version: 10 << 16 | self.minor_version << 8,
        }
    }

    fn device(&self) -> Device {
        const FAMILY_NAVI: u32 = 143;
        const GDDR6: u32 = 9;
        const ARRAYS_PER_ENGINE: u32 = 2;
        const UNITS_PER_ARRAY: u32 = 10;
        let profile = self.guest.profile();
        let units = (1 << UNITS_PER_ARRAY) - 1;
        let mut unit_bitmap = [[0; 4]; 4];
        unit_bitmap[..self.shader_engines as usize].fill([units, units, 0, 0]);
        Device {
            device_id: self.pci_device.into(),
            external_revision: self.external_revision,
            family: FAMILY_NAVI,
            shader_engines: self.shader_engines,
            arrays_per_engine: ARRAYS_PER_ENGINE,
            counter_khz: (profile.timestamp_hz / 1000) as u32,
            engine_khz: 2_000_000,
            memory_khz: 1_000_000,
            active_units: self.shader_engines * ARRAYS_PER_ENGINE * UNITS_PER_ARRAY,
            unit_bitmap,
            render_backend_mask: u32::MAX >> (32 - profile.render_backends),
            render_backends: profile.render_backends,
            graphics_contexts: 8,
            low_addresses: [0x20_0000, 0x8000_0000_0000],
            address_alignment: PAGE as u32,
            fragment_size: 2 << 20,
            page_size: PAGE as u32,
            vram_type: GDDR6,
            vram_bit_width: 256,
            double_offchip_lds: 1,
            wave_size: 32,
            visible_vgprs: 1024,
            units_per_array: UNITS_PER_ARRAY,
            l2_blocks: 16,
            gs_table_depth: 32,
            gs_primitive_buffer_depth: 1792,
            gs_waves: 32,
            high_addresses: [0xffff_8000_0000_0000, 0xffff_ffff_ffe0_0000],
            ..Device::zeroed()
        }
    }
}

fn bytes(value: impl Pod) -> Vec<u8> {
    bytes_of(&value).to_vec()
}

/// The version and feature level of the command processor's firmware. Drivers choose packets by the
/// feature level: from 32 on, they predicate on 32-bit values.
fn firmware(kind: u32) -> [u32; 2] {
    const ME: u32 = 4;
    const PFP: u32 = 5;
    const MEC: u32 = 8;
    if matches!(kind, ME | PFP | MEC) { [100, 35] } else { [0, 0] }
}

/// `drm_amdgpu_info_hw_ip`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Engine {
    version: [u32; 2],
    capabilities: u64,
    start_alignment: u32,
    size_alignment: u32,
    available_rings: u32,
    discovery_version: u32,
}

/// `drm_amdgpu_info_device`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Device {
    device_id: u32,
    chip_revision: u32,
    external_revision: u32,
    pci_revision: u32,
    family: u32,
    shader_engines: u32,
    arrays_per_engine: u32,
    counter_khz: u32,
    engine_khz: u64,
    memory_khz: u64,
    active_units: u32,
    always_on_mask: u32,
    unit_bitmap: [[u32; 4]; 4],
    render_backend_mask: u32,
    render_backends: u32,
    graphics_contexts: u32,
    padding: u32,
    flags: u64,
    low_addresses: [u64; 2],
    address_alignment: u32,
    fragment_size: u32,
    page_size: u32,
    constant_ram_size: u32,
    vram_type: u32,
    vram_bit_width: u32,
    video_harvest: u32,
    double_offchip_lds: u32,
    ngg_buffer_addresses: [u64; 4],
    ngg_buffer_sizes: [u32; 4],
    wave_size: u32,
    visible_vgprs: u32,
    units_per_array: u32,
    l2_blocks: u32,
    gs_table_depth: u32,
    gs_primitive_buffer_depth: u32,
    gs_waves: u32,
    second_padding: u32,
    always_on_bitmap: [[u32; 4]; 4],
    high_addresses: [u64; 2],
    tile_steering_override: u32,
    third_padding: u32,
    disabled_l2_blocks: u64,
}
