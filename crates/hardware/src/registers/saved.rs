//! The serialised form of the register file.

use serde::{Deserialize, Serialize};

use super::{RegisterOffset, Registers, Space};
use crate::Guest;

/// The registers that differ from their reset values, as (address in the aperture, value).
#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    guest: Guest,
    changed: Vec<(u32, u32)>,
}

impl From<Registers> for Saved {
    fn from(registers: Registers) -> Self {
        let reset = Registers::new(registers.guest);
        let offsets = |space| (0..).map_while(move |index| RegisterOffset::new(space, index));
        let changed =
            Space::ALL.into_iter().flat_map(offsets).filter(|&at| registers.read(at) != reset.read(at));
        Self {
            guest: registers.guest,
            changed: changed.map(|at| (at.absolute(), registers.read(at))).collect(),
        }
    }
}

impl From<Saved> for Registers {
    fn from(saved: Saved) -> Self {
        let mut registers = Self::new(saved.guest);
        for (address, value) in saved.changed {
            if let Some(offset) = RegisterOffset::from_absolute(address) {
                registers.write(offset, value);
            }
        }
        registers
    }
}
