//! Registers whose values are kept on the device.

use std::collections::hash_map::Entry;

use bytemuck::{Pod, Zeroable, bytes_of};
use puck_command_processor::{Cell, Predicate};
use puck_hardware::GuestAddress;
use puck_hardware::registers::{CpPredNotVisible, Register, RegisterOffset, Registers, UserData};
use puck_recompiler::Supplied;

use super::Late;
use crate::executor::Executor;
use crate::memory::range;
use crate::shader::Stage;
use crate::{Buffer, Helper, Location, Result, Span};

static SHIFT_DWORD: Helper = Helper { spirv: spirv!("shift_dword.comp") };
static PREDICATE: Helper = Helper { spirv: spirv!("predicate.comp") };

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Question {
    source: u64,
    answer: u64,
    test: u32,
    backends: u32,
    sense: u32,
    /// The sense of the test before, or any other number if that does not count.
    earlier: u32,
}

pub(super) fn has_late_user_data(registers: &Registers) -> bool {
    UserData::ALL.into_iter().any(|bank| registers.late_user_data(bank) != 0)
}

fn cell(file: &Buffer, offset: RegisterOffset) -> Span {
    file.span().at(4 * offset.slot() as u64)
}

impl Late {
    /// Tells a stage where its late user data is.
    pub fn supply(&self, registers: &Registers, stage: &mut Stage) {
        stage.supply(|wanted| {
            let Supplied::LateRegister(address) = wanted else { return None };
            let kept =
                cell(self.files.get(&registers.owner)?, RegisterOffset::from_absolute(address.into())?);
            Some(self.record.and_then(|record| record.register(wanted)).unwrap_or(kept.address))
        });
    }
}

impl Executor {
    /// Makes a register late, with the value that it has, and returns where that is kept.
    pub fn late_cell(&mut self, registers: &mut Registers, offset: RegisterOffset) -> Result<Span> {
        let cell = self.cell(registers, offset)?;
        if !registers.is_late(offset) {
            self.context.recorder.fill(cell, 4, registers.read(offset))?;
        }
        registers.mark_late(offset);
        Ok(cell)
    }

    fn cell(&mut self, registers: &Registers, offset: RegisterOffset) -> Result<Span> {
        let size = 4 * RegisterOffset::COUNT as u64;
        let file = match self.late.files.entry(registers.owner) {
            Entry::Occupied(file) => file.into_mut(),
            Entry::Vacant(room) => room.insert(Buffer::new(&self.context.device, size, Location::Device)?),
        };
        Ok(cell(file, offset))
    }

    /// Waits for the late registers, and writes their values.
    #[cold]
    pub fn settle_registers(&mut self, registers: &mut Registers) -> Result<()> {
        let late = registers.late().to_vec();
        if late.is_empty() {
            return Ok(());
        }
        let mut values = Buffer::new(&self.context.device, 4 * late.len() as u64, Location::Readback)?;
        let copied = (0..).zip(&late).try_for_each(|(at, &offset)| {
            let cell = self.cell(registers, offset)?;
            self.context.recorder.copy(cell, values.span().at(4 * at), 4)
        });
        self.context.drain().and(copied)?;
        for (offset, value) in late.into_iter().zip(values.bytes_mut().chunks_exact(4)) {
            registers.write(offset, bytemuck::pod_read_unaligned(value));
        }
        Ok(())
    }

    /// Where the next step can read what packets would read at `address`.
    pub(super) fn packet_operand(&mut self, address: GuestAddress, size: u64) -> Result<Span> {
        self.surfaces.flush(&mut self.context, range(address, size))?;
        self.context.readable(range(address, size))
    }

    pub(super) fn move_dword(
        &mut self,
        registers: &mut Registers,
        target: Cell,
        source: Cell,
        shift: i32,
    ) -> Result<()> {
        let from = match source {
            Cell::Memory(address) => self.packet_operand(address, 4)?,
            Cell::Register(offset) => self.late_cell(registers, offset)?,
        };
        let to = match target {
            Cell::Memory(address) => {
                self.surfaces.flush(&mut self.context, range(address, 4))?;
                self.context.writable(range(address, 4))?
            }
            Cell::Register(offset) => self.cell(registers, offset)?,
        };
        let push = [to.address, from.address, u64::from(shift.cast_unsigned())];
        self.context.run(&SHIFT_DWORD, &[], bytes_of(&push), [1; 3])?;
        if let Cell::Register(offset) = target {
            registers.mark_late(offset);
        }
        Ok(())
    }

    pub(super) fn test(&mut self, registers: &mut Registers, predicate: Predicate) -> Result<()> {
        let Predicate { test, address, sense, earlier } = predicate;
        let backends = self.context.guest.profile().render_backends;
        let question = Question {
            answer: self.late_cell(registers, CpPredNotVisible::ROW.offset)?.address,
            source: self.packet_operand(address, test.size(backends))?.address,
            test: test as u32,
            backends,
            sense: sense.into(),
            earlier: earlier.map_or(u32::MAX, u32::from),
        };
        self.context.run(&PREDICATE, &[], bytes_of(&question), [1; 3])
    }
}
