//! Packets that set, load and reset registers.

use puck_hardware::GuestAddress;
use puck_hardware::registers::{RegisterOffset, Space};

use super::{Execution, Flow, Outcome, dword_address, qword, unsupported};
use crate::fields::{
    ClearState, ContextControl, LoadAddress, LoadCount, RegRmw, RegisterAddress, RegisterSelect,
};
use crate::{Backend, Cause, Opcode};

/// Register tables are read in pieces of this many dwords; an even number, so that pairs stay whole.
const TABLE_CHUNK: usize = 256;

/// Titles leave this offset in the unused entries of a register table.
const PADDING: u32 = u32::MAX;

/// How registers move to and from memory. The arrays are indexed by [`Space`].
#[derive(Clone, Default)]
pub(super) struct Loading {
    pub loads_disabled: [bool; 3],
    pub shadowed: [bool; 3],
    /// The memory that each space was last loaded from, which is where it is shadowed.
    pub shadows: [Option<GuestAddress>; 3],
    /// The context registers that CLEAR_STATE pushed.
    pub pushed: Vec<u32>,
}

pub(super) fn offset(space: Space, index: u32) -> Result<RegisterOffset, Cause> {
    RegisterOffset::new(space, index).ok_or(Cause::NoSuchRegister { space, index })
}

fn enables(control: ContextControl) -> Option<[bool; 3]> {
    let enabled = |space| match space {
        Space::Sh => control.graphics_sh() || control.compute_sh(),
        Space::Context => control.context(),
        Space::Uconfig => control.uconfig(),
    };
    control.update().then(|| Space::ALL.map(enabled))
}

impl<B: Backend> Execution<'_, B> {
    /// The space that the packet's offsets count from.
    #[inline]
    fn space(&self) -> Space {
        use Opcode::*;
        match self.origin.packet {
            SetShReg | SetShRegIndex | LoadShReg | LoadShRegIndex => Space::Sh,
            SetUconfigReg | SetUconfigRegIndex | LoadUconfigReg | LoadUconfigRegIndex => Space::Uconfig,
            _ => Space::Context,
        }
    }

    #[inline(always)]
    pub(super) fn set_registers(&mut self, space: Space, first: u32, values: &[u32]) -> Result<(), Cause> {
        if let (Space::Sh, [_, _, ..], Some(at)) = (space, values, RegisterOffset::new(Space::Sh, first))
            && self.state.registers.write_user_data(at, values)
        {
            return Ok(());
        }
        for (index, &value) in (first..).zip(values) {
            self.state.registers.write(offset(space, index)?, value);
        }
        Ok(())
    }

    /// Reads a register by its address in the aperture. Those outside the three spaces read as zero.
    pub(super) fn read_register(&mut self, address: u32) -> Outcome<B, u32> {
        let offset = RegisterOffset::from_absolute(RegisterAddress(address).register());
        offset.map_or(Ok(0), |offset| self.settled(offset))
    }

    /// Reads a register, and the next one too if `wide`.
    pub(super) fn read_registers(&mut self, first: u32, wide: bool) -> Outcome<B, u64> {
        let high = if wide { self.read_register(first.wrapping_add(1))? } else { 0 };
        Ok(qword(self.read_register(first)?, high))
    }

    /// Writes a register by its address in the aperture. No result depends on those outside the three spaces.
    pub(super) fn write_register(&mut self, address: u32, value: u32) {
        if let Some(offset) = RegisterOffset::from_absolute(RegisterAddress(address).register()) {
            self.state.registers.write(offset, value);
        }
    }

    #[inline(always)]
    pub(crate) fn set_reg(&mut self, ([select], values): ([u32; 1], &[u32])) -> Outcome<B> {
        let (space, first) = (self.space(), RegisterSelect(select).offset());
        self.set_registers(space, first, values)?;
        let loading = &self.state.loading;
        if let (true, Some(shadow)) = (loading.shadowed[space as usize], loading.shadows[space as usize]) {
            self.write(shadow + 4 * u64::from(first), values)?;
        }
        Ok(Flow::Next)
    }

    /// The memory is an image of the whole space, of which the packet lists ranges.
    pub(crate) fn load_reg(&mut self, ([low, high], ranges): ([u32; 2], &[u32])) -> Outcome<B> {
        let (space, image) = (self.space(), dword_address(low, high));
        self.state.loading.shadows[space as usize] = Some(image);
        if !self.state.loading.loads_disabled[space as usize] {
            for range in ranges.chunks_exact(2) {
                let first = RegisterSelect(range[0]).offset();
                self.load_range(first, image + 4 * u64::from(first), LoadCount(range[1]).dwords())?;
            }
        }
        Ok(Flow::Next)
    }

    /// The memory holds consecutive values, or (offset, value) pairs: the console's register tables.
    pub(crate) fn load_reg_index(&mut self, [low, high, select, count]: [u32; 4]) -> Outcome<B> {
        let address = match LoadAddress(low).mode() {
            0 => dword_address(low, high),
            1 => self.state.bases.register_tables + u64::from(high),
            2 => GuestAddress::new(self.read(dword_address(low, high))?),
            mode => return unsupported("index", mode),
        };
        let (space, select, count) = (self.space(), RegisterSelect(select), LoadCount(count).dwords());
        if select.pairs() {
            self.read_table(address, 2 * count, |this, _, words| {
                let mut pairs = words.chunks_exact(2).filter(|pair| pair[0] != PADDING);
                pairs.try_for_each(|pair| {
                    this.set_registers(space, RegisterSelect(pair[0]).offset(), &pair[1..])
                })
            })?;
        } else {
            self.load_range(select.offset(), address, count)?;
        }
        Ok(Flow::Next)
    }

    fn load_range(&mut self, first: u32, address: GuestAddress, dwords: u32) -> Outcome<B, ()> {
        let space = self.space();
        if self.load_late(space.base() + first, address, dwords)? {
            return Ok(());
        }
        self.read_table(address, dwords, |this, done, words| this.set_registers(space, first + done, words))
    }

    /// Calls `each` with the number of dwords before a piece of the table, and the piece.
    fn read_table(
        &mut self,
        address: GuestAddress,
        dwords: u32,
        mut each: impl FnMut(&mut Self, u32, &[u32]) -> Result<(), Cause>,
    ) -> Outcome<B, ()> {
        self.state.spend(dwords)?;
        let mut buffer = [0; TABLE_CHUNK];
        for done in (0..dwords).step_by(TABLE_CHUNK) {
            let words = &mut buffer[..TABLE_CHUNK.min((dwords - done) as usize)];
            self.read_into(address + 4 * u64::from(done), bytemuck::cast_slice_mut(words))?;
            each(self, done, words)?;
        }
        Ok(())
    }

    pub(crate) fn context_control(&mut self, [load, shadow]: [u32; 2]) -> Outcome<B> {
        let loading = &mut self.state.loading;
        if let Some(enabled) = enables(ContextControl(load)) {
            loading.loads_disabled = enabled.map(|enabled| !enabled);
        }
        loading.shadowed = enables(ContextControl(shadow)).unwrap_or(loading.shadowed);
        Ok(Flow::Next)
    }

    pub(crate) fn clear_state(&mut self, [control]: [u32; 1]) -> Outcome<B> {
        const CLEAR: u32 = 0;
        const PUSH: u32 = 1;
        const POP: u32 = 2;
        const PUSH_AND_CLEAR: u32 = 3;
        let command = ClearState(control).command();
        if matches!(command, PUSH | PUSH_AND_CLEAR) {
            self.settle()?;
        }
        let (registers, pushed) = (&mut self.state.registers, &mut self.state.loading.pushed);
        match command {
            CLEAR => {}
            PUSH | PUSH_AND_CLEAR => {
                *pushed = Space::Context.offsets().map(|offset| registers.read(offset)).collect()
            }
            POP => Space::Context
                .offsets()
                .zip(pushed.drain(..))
                .for_each(|(at, value)| registers.write(at, value)),
            _ => return unsupported("cmd", command),
        }
        if matches!(command, CLEAR | PUSH_AND_CLEAR) {
            registers.clear_context();
        }
        Ok(Flow::Next)
    }

    pub(crate) fn context_reg_rmw(&mut self, [select, mask, value]: [u32; 3]) -> Outcome<B> {
        let old = self.settled(offset(Space::Context, RegisterSelect(select).offset())?)?;
        self.set_reg(([select], &[old & !mask | value & mask]))
    }

    pub(crate) fn reg_rmw(&mut self, [control, and, or]: [u32; 3]) -> Outcome<B> {
        let control = RegRmw(control);
        let and = if control.and_from_register() { self.read_register(and)? } else { and };
        let or = if control.or_from_register() { self.read_register(or)? } else { or };
        let old = self.read_register(control.register())?;
        self.write_register(control.register(), old & and | or);
        Ok(Flow::Next)
    }
}
