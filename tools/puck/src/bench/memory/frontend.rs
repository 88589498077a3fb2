//! A frontend whose guest loads and stores single texels, so that all else is the cost of its surfaces.

use std::sync::Arc;

use anyhow::{Result, ensure};
use puck_gpu::{Access, Commands, Config, Gpu, GuestAddress, HostMemory, PageGuard, Queue};
use puck_hardware::descriptor::{BufferDescriptor, ImageDescriptor, select};
use puck_hardware::registers::*;
use puck_hardware::surface::{Layout, Surface};
use puck_memory::AddressSpace;

/// Copies the texel at s12 and s13 of the image in s[0:7] to the buffer in s[8:11].
const LOAD: &[&[u32]] = &[
    &[0x7e00_020c],              // v_mov_b32_e32 v0, s12
    &[0x7e02_020d],              // v_mov_b32_e32 v1, s13
    &[0xf000_1108, 0x0000_0200], // image_load v2, v[0:1], s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_2D unorm
    &[0xbf8c_3f70],              // s_waitcnt vmcnt(0)
    &[0xe070_0000, 0x8002_0200], // buffer_store_dword v2, off, s[8:11], 0
    &[0xbf81_0000],              // s_endpgm
];

/// Sets that texel to s14.
const STORE: &[&[u32]] = &[
    &[0x7e00_020c],              // v_mov_b32_e32 v0, s12
    &[0x7e02_020d],              // v_mov_b32_e32 v1, s13
    &[0x7e04_020e],              // v_mov_b32_e32 v2, s14
    &[0xf020_1108, 0x0000_0200], // image_store v2, v[0:1], s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_2D unorm
    &[0xbf81_0000],              // s_endpgm
];

/// Copies the first dword of the buffer in s[0:3] to the one in s[8:11].
const COPY: &[&[u32]] = &[
    &[0xe030_0000, 0x8000_0200], // buffer_load_dword v2, off, s[0:3], 0
    &[0xbf8c_3f70],              // s_waitcnt vmcnt(0)
    &[0xe070_0000, 0x8002_0200], // buffer_store_dword v2, off, s[8:11], 0
    &[0xbf81_0000],              // s_endpgm
];

const CODE: u64 = 0x1_0000_0000;
const RESULTS: u64 = 0x1_0010_0000;
const COMMANDS: u64 = 0x1_0020_0000;
const OWN_BYTES: u64 = 16 << 20;

/// Where the mappings of a measurement may start.
pub const FREE: u64 = 0x2_0000_0000;

const R32_UINT: u32 = 20;

/// What the frontend tells Puck of its CPU.
#[derive(Clone, Copy, PartialEq)]
pub enum Help {
    None,
    /// It announces accesses to guarded pages, as a software CPU would.
    Faults,
    /// Its CPU has no way to the memory but Puck's calls.
    Hidden,
}

impl Help {
    pub const ALL: [Self; 3] = [Self::None, Self::Faults, Self::Hidden];

    pub fn name(self) -> &'static str {
        ["no help", "page faults", "not CPU-visible"][self as usize]
    }
}

/// Every access is announced, whatever its page allows.
struct Announced;

impl PageGuard for Announced {
    fn allow(&self, _: GuestAddress, _: u64, _: Access) {}
}

/// An image of 32-bit texels.
pub struct Texture {
    pub address: GuestAddress,
    pub layout: Layout,
    descriptor: ImageDescriptor,
}

impl Texture {
    pub fn bytes(&self) -> u64 {
        self.layout.stride
    }

    /// Where a texel is among the bytes.
    pub fn offset(&self, [x, y]: [u32; 2]) -> usize {
        (self.layout.address(0, [x, y, 0, 0]) - self.address.get()) as usize
    }
}

pub struct Frontend {
    pub gpu: Gpu,
    pub help: Help,
    config: Config,
    /// The CPU's own view of what it has mapped.
    memory: AddressSpace,
    commands: Commands,
    loads: u32,
}

fn buffer(address: GuestAddress, size: u32) -> [u32; 4] {
    const RAW: u32 = 3;
    let mut words = [address.get() as u32, (address.get() >> 32) as u32, size, 0];
    BufferDescriptor::FORMAT.set(&mut words, R32_UINT);
    BufferDescriptor::OOB_SELECT.set(&mut words, RAW);
    words
}

impl Frontend {
    pub fn new(config: Config) -> Result<Self> {
        let gpu = Gpu::new(config.clone())?;
        gpu.map(CODE.into(), OWN_BYTES)?;
        for (program, address) in [LOAD, STORE, COPY].iter().zip((CODE..).step_by(256)) {
            gpu.write(address.into(), bytemuck::cast_slice(&program.concat()))?;
        }
        let (memory, commands) = Default::default();
        let mut frontend = Self { gpu, help: Help::None, config, memory, commands, loads: 0 };
        frontend.commands.set(ComputePgmRsrc1(0).with_vgprs(1)).set(ComputePgmRsrc2(0).with_user_sgpr(15));
        frontend.commands.set(ComputeNumThreadX(1)).set(ComputeNumThreadY(1)).set(ComputeNumThreadZ(1));
        Ok(frontend)
    }

    pub fn map(&mut self, address: GuestAddress, size: u64) -> Result<()> {
        let memory = HostMemory::zeroed(size)?;
        self.memory.map(address, memory.clone())?;
        let memory = match self.help {
            Help::None => memory,
            Help::Faults => memory.with_guard(Arc::new(Announced)),
            Help::Hidden => memory.with_cpu_visible(false),
        };
        Ok(self.gpu.map_host(address, memory)?)
    }

    pub fn unmap(&mut self, address: GuestAddress, size: u64) -> Result<()> {
        self.gpu.discard(address, size)?;
        self.gpu.unmap(address, size)?;
        Ok(self.memory.unmap(address, size)?)
    }

    fn announce(&self, address: GuestAddress, size: usize, access: Access) -> Result<()> {
        ensure!(
            self.help == Help::None || self.gpu.forward_fault(address, size as u64, access)?,
            "a fault is not Puck's"
        );
        Ok(())
    }

    pub fn write(&self, address: GuestAddress, bytes: &[u8]) -> Result<()> {
        if self.help == Help::Hidden {
            return Ok(self.gpu.write(address, bytes)?);
        }
        self.announce(address, bytes.len(), Access::ReadWrite)?;
        Ok(self.memory.write(address, bytes)?)
    }

    pub fn read(&self, address: GuestAddress, bytes: &mut [u8]) -> Result<()> {
        if self.help == Help::Hidden {
            return Ok(self.gpu.read(address, bytes)?);
        }
        self.announce(address, bytes.len(), Access::Read)?;
        Ok(self.memory.read(address, bytes)?)
    }

    /// A view of memory in a swizzle mode.
    pub fn texture(&self, address: GuestAddress, mode: u32, [width, height]: [u32; 2]) -> Result<Texture> {
        use ImageDescriptor as I;
        const TWO_DIMENSIONS: u32 = 9;
        let mut words = [(address.get() >> 8) as u32, 0, 0, 0, 0, 0, 0, 0];
        let fields = [
            (I::BASE_ADDRESS_HI, (address.get() >> 40) as u32),
            (I::FORMAT, R32_UINT),
            (I::WIDTH_LO, (width - 1) & 3),
            (I::WIDTH_HI, (width - 1) >> 2),
            (I::LAST_ROW, height - 1),
            (I::SELECTORS, select::X),
            (I::SW_MODE, mode),
            (I::KIND, TWO_DIMENSIONS),
        ];
        fields.into_iter().for_each(|(field, value)| field.set(&mut words, value));
        let layout = Surface::plane(address, mode, 4, width, height).layout(self.config.guest)?;
        Ok(Texture { address, layout, descriptor: ImageDescriptor(words) })
    }

    fn dispatch(&mut self, program: u64, source: [u32; 8], rest: [u32; 3]) {
        let result = buffer((RESULTS + 4 * u64::from(self.loads)).into(), 4);
        self.commands.set_base::<ComputePgmLo, ComputePgmHi>(0, (CODE + 256 * program).into());
        self.commands
            .user_data(UserData::Compute, &[&source[..], &result, &rest].concat())
            .dispatch([1; 3], 64);
    }

    pub fn load(&mut self, texture: &Texture, [x, y]: [u32; 2]) {
        self.dispatch(0, texture.descriptor.0, [x, y, 0]);
        self.loads += 1;
    }

    /// Stores a texel, for all that follows to see.
    pub fn store(&mut self, texture: &Texture, [x, y]: [u32; 2], value: u32) {
        self.dispatch(1, texture.descriptor.0, [x, y, value]);
        self.commands.barrier();
    }

    /// Loads the first dword of a buffer.
    pub fn load_dword(&mut self, address: GuestAddress, size: u32) {
        let [a, b, c, d] = buffer(address, size);
        self.dispatch(2, [a, b, c, d, 0, 0, 0, 0], [0; 3]);
        self.loads += 1;
    }

    /// Submits the work so far, and waits for it.
    pub fn run(&mut self) -> Result<()> {
        let commands = std::mem::take(&mut self.commands);
        self.gpu.write(COMMANDS.into(), commands.bytes())?;
        Ok(self.gpu.submit(Queue::Graphics, &[commands.at(COMMANDS.into())]).wait()?)
    }

    /// Checks what the loads since the last call have found.
    pub fn expect(&mut self, values: impl IntoIterator<Item = u32>) -> Result<()> {
        let mut found = vec![0u32; std::mem::take(&mut self.loads) as usize];
        self.gpu.read(RESULTS.into(), bytemuck::cast_slice_mut(&mut found))?;
        let report = self.gpu.report();
        ensure!(report.is_clean(), "{report:?}");
        ensure!(found.into_iter().eq(values), "a shader has loaded a wrong value");
        Ok(())
    }
}
