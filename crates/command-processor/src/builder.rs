//! Writes command streams, for tests and examples.

use puck_hardware::GuestAddress;
use puck_hardware::registers::{
    ComputeDispatchInitiator, Register, RegisterOffset, Space, UserData, VgtDrawInitiator,
};
use puck_memory::{AccessError, AddressSpace};

use crate::fields::{
    BufferControl, DmaCommand, DmaControl, EventControl, ReleaseControl, WaitControl, WriteControl, dma,
    event, release, select,
};
use crate::{CommandBuffer, Comparison, Header, IndexType, Marker, Opcode};

/// A command stream under construction.
#[derive(Clone, Debug, Default)]
pub struct Commands {
    words: Vec<u32>,
}

fn halves(address: GuestAddress) -> [u32; 2] {
    [address.get() as u32, (address.get() >> 32) as u32]
}

impl Commands {
    /// The stream so far.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The stream so far, as it lies in memory.
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    /// The command buffer that the stream is when it lies at `address`.
    pub fn at(&self, address: GuestAddress) -> CommandBuffer {
        CommandBuffer { address, dwords: self.words.len() as u32 }
    }

    /// Writes the stream to `address`.
    pub fn place(&self, memory: &AddressSpace, address: GuestAddress) -> Result<CommandBuffer, AccessError> {
        memory.write(address, self.bytes()).map(|()| self.at(address))
    }

    /// Appends dwords as they are.
    pub fn raw(&mut self, words: &[u32]) -> &mut Self {
        self.words.extend(words);
        self
    }

    /// Appends any packet. Its body has at least one dword.
    pub fn packet(&mut self, opcode: Opcode, body: &[u32]) -> &mut Self {
        let header =
            Header::default().with_kind(3).with_opcode(opcode as u32).with_count(body.len() as u32 - 1);
        self.raw(&[header.0]).raw(body)
    }

    /// Opens or closes a named region.
    pub fn marker(&mut self, marker: Marker<'_>) -> &mut Self {
        let (code, name) = match marker {
            Marker::Push(name) => (Marker::PUSH, name),
            Marker::Pop => (Marker::POP, &[][..]),
        };
        let (header, mut body) = (self.words.len(), vec![0; name.len() / 4 + 1]);
        bytemuck::cast_slice_mut(&mut body)[..name.len()].copy_from_slice(name);
        self.packet(Opcode::Nop, &body);
        self.words[header] = Header(self.words[header]).with_code(code).0;
        self
    }

    /// Sets consecutive registers.
    pub fn set_range(&mut self, first: RegisterOffset, values: &[u32]) -> &mut Self {
        let opcode = match first.space() {
            Space::Sh => Opcode::SetShReg,
            Space::Context => Opcode::SetContextReg,
            Space::Uconfig => Opcode::SetUconfigReg,
        };
        self.packet(opcode, &[&[first.index()], values].concat())
    }

    /// Sets a register.
    pub fn set<R: Register>(&mut self, value: R) -> &mut Self {
        self.set_at(0, value)
    }

    /// Sets an element of a register array.
    pub fn set_at<R: Register>(&mut self, index: usize, value: R) -> &mut Self {
        self.set_range(R::ROW.element(index), &[value.raw()])
    }

    /// Sets element `index` of a pair of base registers to an address that is a multiple of 256.
    pub fn set_base<Low: Register, High: Register>(
        &mut self,
        index: usize,
        address: GuestAddress,
    ) -> &mut Self {
        self.set_at(index, Low::from_raw((address.get() >> 8) as u32));
        self.set_at(index, High::from_raw((address.get() >> 40) as u32))
    }

    /// Sets a stage's user data, from its first register on.
    pub fn user_data(&mut self, bank: UserData, values: &[u32]) -> &mut Self {
        self.set_range(bank.row().offset, values)
    }

    /// Sets the number of instances of later draws.
    pub fn instances(&mut self, count: u32) -> &mut Self {
        self.packet(Opcode::NumInstances, &[count])
    }

    /// Draws `count` vertices with no index buffer.
    pub fn draw(&mut self, count: u32) -> &mut Self {
        self.packet(Opcode::DrawIndexAuto, &[count, VgtDrawInitiator::default().with_source_select(2).0])
    }

    /// Draws the `count` indices at `indices`.
    pub fn draw_indexed(&mut self, indices: GuestAddress, kind: IndexType, count: u32) -> &mut Self {
        let [low, high] = halves(indices);
        self.packet(Opcode::IndexType, &[kind as u32])
            .packet(Opcode::DrawIndex2, &[count, low, high, count, 0])
    }

    /// Dispatches workgroups of waves that are 32 or 64 lanes wide.
    pub fn dispatch(&mut self, [x, y, z]: [u32; 3], wave_size: u32) -> &mut Self {
        let initiator = ComputeDispatchInitiator::default().with_compute_shader_en(true);
        let initiator = initiator.with_force_start_at_000(true).with_cs_w32_en(wave_size == 32);
        self.packet(Opcode::DispatchDirect, &[x, y, z, initiator.0])
    }

    /// Writes dwords to memory.
    pub fn write(&mut self, address: GuestAddress, values: &[u32]) -> &mut Self {
        let control = WriteControl::default().with_target(select::TARGET_MEMORY);
        self.packet(Opcode::WriteData, &[&[control.0][..], &halves(address), values].concat())
    }

    /// Repeats the dword `value` over `size` bytes, less than 64 MiB.
    pub fn fill(&mut self, address: GuestAddress, size: u32, value: u32) -> &mut Self {
        self.dma(DmaControl::default().with_source(dma::SOURCE_DATA), [value, 0], address, size)
    }

    /// Copies `size` bytes, less than 64 MiB.
    pub fn copy(&mut self, target: GuestAddress, source: GuestAddress, size: u32) -> &mut Self {
        self.dma(DmaControl::default(), halves(source), target, size)
    }

    fn dma(&mut self, control: DmaControl, source: [u32; 2], target: GuestAddress, size: u32) -> &mut Self {
        let command = DmaCommand::default().with_bytes(size);
        self.packet(Opcode::DmaData, &[&[control.0][..], &source, &halves(target), &[command.0]].concat())
    }

    /// Waits for all earlier work, and flushes and invalidates every cache.
    pub fn barrier(&mut self) -> &mut Self {
        for (kind, index) in
            [(event::CACHE_FLUSH_AND_INV, 0), (event::PS_PARTIAL_FLUSH, 4), (event::CS_PARTIAL_FLUSH, 4)]
        {
            self.packet(Opcode::EventWrite, &[EventControl::default().with_kind(kind).with_index(index).0]);
        }
        const EVERY_CACHE: u32 = 0xc3b1;
        self.packet(Opcode::AcquireMem, &[0, u32::MAX, 0xff, 0, 0, 10, EVERY_CACHE])
    }

    /// Writes the count of samples that have passed so far: one end of an occlusion query.
    pub fn count_samples(&mut self, address: GuestAddress) -> &mut Self {
        let [low, high] = halves(address);
        let event = EventControl::default().with_kind(event::ZPASS_DONE).with_index(1);
        self.packet(Opcode::EventWrite, &[event.0, low, high])
    }

    /// Writes a dword once all earlier work is done.
    pub fn release(&mut self, address: GuestAddress, value: u32) -> &mut Self {
        let [low, high] = halves(address);
        let event = EventControl::default().with_kind(event::CACHE_FLUSH_AND_INV_TS).with_index(5);
        let control = ReleaseControl::default().with_data(release::DWORD);
        self.packet(Opcode::ReleaseMem, &[event.0, control.0, low, high, value, 0, 0])
    }

    /// Waits until the dword at `address` compares with `reference`.
    pub fn wait(&mut self, address: GuestAddress, comparison: Comparison, reference: u32) -> &mut Self {
        let [low, high] = halves(address);
        let control = WaitControl::default().with_function(comparison as u32).with_memory(true);
        self.packet(Opcode::WaitRegMem, &[control.0, low, high, reference, u32::MAX, 4])
    }

    /// Runs `buffer`, then goes on.
    pub fn call(&mut self, buffer: CommandBuffer) -> &mut Self {
        self.indirect_buffer(buffer, false)
    }

    /// Goes on in `buffer`, and does not come back.
    pub fn chain(&mut self, buffer: CommandBuffer) -> &mut Self {
        self.indirect_buffer(buffer, true)
    }

    fn indirect_buffer(&mut self, buffer: CommandBuffer, chain: bool) -> &mut Self {
        let [low, high] = halves(buffer.address);
        let control = BufferControl::default().with_dwords(buffer.dwords).with_chain(chain);
        self.packet(Opcode::IndirectBuffer, &[low, high, control.0])
    }
}
