//! Where a register is.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Element, elements};

/// A range of registers with its own SET and LOAD packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Space {
    /// Shader programs and their user data.
    Sh,
    /// The state of the graphics pipeline, which CLEAR_STATE resets.
    Context,
    /// User configuration: state that is not part of a context.
    Uconfig,
}

impl Space {
    /// Every space.
    pub const ALL: [Self; 3] = [Self::Sh, Self::Context, Self::Uconfig];

    /// The dword address of the first register in the GPU's register aperture.
    #[inline]
    pub const fn base(self) -> u32 {
        match self {
            Self::Sh => 0x2c00,
            Self::Context => 0xa000,
            Self::Uconfig => 0xc000,
        }
    }

    /// The number of registers.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::Sh | Self::Context => 0x400,
            Self::Uconfig => 0x4000,
        }
    }

    /// Every register of the space, in order.
    pub fn offsets(self) -> impl Iterator<Item = RegisterOffset> {
        (0..).map_while(move |index| RegisterOffset::new(self, index))
    }

    /// The position of the first register in the flat array.
    #[inline]
    pub(super) const fn start(self) -> usize {
        match self {
            Self::Sh => 0,
            Self::Context => Self::Sh.size(),
            Self::Uconfig => Self::Sh.size() + Self::Context.size(),
        }
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Sh => "SH",
            Self::Context => "context",
            Self::Uconfig => "uconfig",
        })
    }
}

/// A register's place within its space. Displays as packets spell it: `0x1b3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegisterOffset {
    pub(super) space: Space,
    pub(super) index: u16,
}

impl RegisterOffset {
    /// How many registers the spaces have together.
    pub const COUNT: usize = Space::Uconfig.start() + Space::Uconfig.size();

    /// The register `index` dwords into `space`, if the space is that large.
    #[inline]
    pub const fn new(space: Space, index: u32) -> Option<Self> {
        if (index as usize) < space.size() { Some(Self { space, index: index as u16 }) } else { None }
    }

    /// The register at a dword address of the register aperture, if it lies in one of the spaces.
    pub fn from_absolute(address: u32) -> Option<Self> {
        Space::ALL.into_iter().find_map(|space| Self::new(space, address.checked_sub(space.base())?))
    }

    /// The register's dword address in the register aperture.
    pub const fn absolute(self) -> u32 {
        self.space.base() + self.index()
    }

    /// The space that the register is in.
    pub const fn space(self) -> Space {
        self.space
    }

    /// The distance from the start of the space, in dwords.
    pub const fn index(self) -> u32 {
        self.index as u32
    }

    /// The register's name and fields, if the table has it. This searches: it is meant for messages.
    pub fn describe(self) -> Option<Element> {
        elements().find(|element| element.offset() == self)
    }

    /// The register's position in a flat array of all of them.
    #[inline]
    pub const fn slot(self) -> usize {
        self.space.start() + self.index as usize
    }
}

impl fmt::Display for RegisterOffset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.index)
    }
}
