//! Inputs made of lists of dwords. A mark parts them, so that an insertion moves nothing in the others.

use puck_hardware::Guest;
use puck_hardware::registers::{RegisterOffset, Registers};

const MARK: u32 = u32::from_le_bytes(*b"PART");

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(bytes)
}

pub fn split(words: &[u32]) -> impl Iterator<Item = &[u32]> {
    words.split(|&word| word == MARK)
}

pub fn join(sections: &[Vec<u32>]) -> Vec<u8> {
    bytemuck::pod_collect_to_vec(&sections.join(&MARK))
}

pub fn guest(word: u32) -> Guest {
    Guest::ALL[word as usize % Guest::ALL.len()]
}

pub fn guest_word(guest: Guest) -> u32 {
    Guest::ALL.iter().take_while(|&&other| other != guest).count() as u32
}

/// Reads a guest, and then pairs of a register's address and its value.
pub fn registers(section: &[u32]) -> Registers {
    let (&first, pairs) = section.split_first().unwrap_or((&0, &[]));
    let mut registers = Registers::new(guest(first));
    for &[address, value] in pairs.as_chunks().0 {
        if let Some(offset) = RegisterOffset::from_absolute(address & 0xffff) {
            registers.write(offset, value);
        }
    }
    registers
}

/// The section for the registers that differ from reset.
pub fn register_section(registers: &Registers) -> Vec<u32> {
    [guest_word(registers.guest())]
        .into_iter()
        .chain(registers.changed().flat_map(<[u32; 2]>::from))
        .collect()
}
