//! Text markers, which name the work between them.

use crate::{Header, Opcode};

/// A NOP that carries a code in bits 2 to 7 of its header, as emulators of the console's library write them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker<'a> {
    /// Opens a region with this name. The bytes are the guest's: they hold no NUL, and need not be UTF-8.
    Push(&'a [u8]),
    /// Closes the innermost region.
    Pop,
}

impl<'a> Marker<'a> {
    /// A longer name is cut to this many bytes.
    pub const LONGEST: usize = 256;
    pub(crate) const PUSH: u32 = 0x0b;
    pub(crate) const POP: u32 = 0x0c;

    /// The marker that a packet is, if it is one.
    #[inline]
    pub fn of(header: Header, body: &'a [u32]) -> Option<Self> {
        match header.code() {
            _ if header.opcode() != Opcode::Nop as u32 => None,
            Self::PUSH => {
                let bytes: &[u8] = bytemuck::cast_slice(body);
                bytes[..bytes.len().min(Self::LONGEST)].split(|&byte| byte == 0).next().map(Self::Push)
            }
            Self::POP => Some(Self::Pop),
            _ => None,
        }
    }
}
