//! The opcode table: one row for each opcode, from which decoding and printing derive.
//!
//! A row reads `number mnemonic (dst, sdst <- sources) [TRAITS] = class;`. The last three parts are
//! optional, and a memory access takes its operand types from its class. Each family's file
//! appends its rows and passes them on, so that one macro sees them all.

#[macro_use]
mod buffer;
#[macro_use]
mod compare;
#[macro_use]
mod flat;
#[macro_use]
mod image;
#[macro_use]
mod lds;
#[macro_use]
mod scalar;
#[macro_use]
mod vector;

mod row;
mod shorthand;

pub use row::Encoding;
pub(crate) use row::{Row, Traits};
use shorthand::*;

use crate::{Class, Condition, Logic, Types, When};

macro_rules! define {
    ($($encoding:ident { $(
        $number:literal $name:ident
        $(($dst:ident $(, $sdst:ident)? <- $($src:ident)*))? $([$($traits:ident)*])? $(= $class:expr)?;
    )* })*) => {
        /// An operation, by LLVM's mnemonic without the suffix of its encoding.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Op {
            $($(#[doc = concat!(stringify!($encoding), " ", stringify!($number), ".")] $name,)*)*
        }

        impl Op {
            /// Every operation.
            pub const ALL: &[Op] = &[$($(Op::$name,)*)*];
        }

        static ROWS: &[Row] = &[$($(
            Row::new(Encoding::$encoding, $number, stringify!($name))
                $(.types(&[$dst $(, $sdst)?], &[$($src),*]))?
                $($(.with(Traits::$traits))*)?
                $(.class($class))?,
        )*)*];
    };
}

scalar_rows!(vector_rows compare_rows buffer_rows flat_rows lds_rows image_rows define);

/// The operations of each encoding, by number. Of two rows with one number, the first is taken.
static BY_NUMBER: [[Option<Op>; 1024]; Encoding::COUNT] = {
    let mut table = [[None; 1024]; Encoding::COUNT];
    let mut index = ROWS.len();
    while index > 0 {
        index -= 1;
        table[ROWS[index].encoding as usize][ROWS[index].number as usize] = Some(Op::ALL[index]);
    }
    table
};

impl Op {
    /// The mnemonic.
    #[inline]
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The family.
    #[inline]
    pub fn class(self) -> Class {
        self.row().class
    }

    /// The usual operand types. [`Instruction::types`](crate::Instruction::types) has those of
    /// one instruction, whose fields may widen or omit an operand.
    #[inline]
    pub fn types(self) -> Types {
        self.row().types
    }

    /// The shortest encoding.
    #[inline]
    pub fn encoding(self) -> Encoding {
        self.row().encoding
    }

    /// What the same bits mean on gfx1030, which made the two legacy multiply-adds fused.
    #[inline]
    pub fn on_gfx1030(self) -> Self {
        match self {
            Self::v_mac_legacy_f32 => Self::v_fmac_legacy_f32,
            Self::v_mad_legacy_f32 => Self::v_fma_legacy_f32,
            other => other,
        }
    }

    #[inline]
    pub(crate) fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    #[inline]
    pub(crate) fn has(self, traits: Traits) -> bool {
        self.row().traits.intersects(traits)
    }

    #[inline]
    pub(crate) fn find(encoding: Encoding, number: u32) -> Option<Self> {
        *BY_NUMBER[encoding as usize].get(number as usize)?
    }
}

impl std::fmt::Display for Op {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}
