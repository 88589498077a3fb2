//! The form of a row of the register table, and look-up by offset.

use std::fmt;

use super::{Dirty, RegisterOffset};
use crate::bits::extract;

/// What the table says about one register, or one array of registers.
#[derive(Debug)]
pub struct Row {
    /// AMD's name, without the element's number.
    pub name: &'static str,
    /// The offset of the first element.
    pub offset: RegisterOffset,
    /// The number of elements: 1 unless the register is an array.
    pub count: usize,
    /// The distance between elements, in dwords.
    pub stride: usize,
    /// The value after reset and, for context registers, after CLEAR_STATE.
    pub reset: u32,
    /// The groups that a change marks.
    pub dirty: Dirty,
    /// The named fields. None if the register is one number.
    pub fields: &'static [Field],
}

/// A named range of a register's bits.
#[derive(Debug)]
pub struct Field {
    /// AMD's name, in lower case.
    pub name: &'static str,
    /// The lowest bit.
    pub low: u32,
    /// The highest bit.
    pub high: u32,
}

impl Field {
    /// The field's bits in `value`.
    pub fn extract(&self, value: u32) -> u32 {
        extract(value, self.low, self.high)
    }
}

impl Row {
    /// The offset of one element.
    ///
    /// # Panics
    /// If the array has no such element.
    #[inline]
    pub const fn element(&self, index: usize) -> RegisterOffset {
        assert!(index < self.count, "register array index out of range");
        RegisterOffset { space: self.offset.space, index: self.offset.index + (index * self.stride) as u16 }
    }
}

/// One element of a row. Displays as `DB_Z_INFO` or `CB_COLOR_INFO[2]`.
#[derive(Clone, Copy, Debug)]
pub struct Element {
    /// The row.
    pub row: &'static Row,
    /// The position in the array, or 0.
    pub index: usize,
}

impl Element {
    /// Where the register is.
    pub fn offset(self) -> RegisterOffset {
        self.row.element(self.index)
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.row.count {
            1 => f.write_str(self.row.name),
            _ => write!(f, "{}[{}]", self.row.name, self.index),
        }
    }
}

/// Every register in the table.
pub fn elements() -> impl Iterator<Item = Element> {
    use super::{color, compute, depth, geometry, raster, shader};
    let rows = [color::ROWS, compute::ROWS, depth::ROWS, geometry::ROWS, raster::ROWS, shader::ROWS];
    rows.into_iter().flatten().flat_map(|row| (0..row.count).map(move |index| Element { row, index }))
}

/// Declares one type and one [`Row`] per register.
///
/// A row reads `NAME = Space offset [count by stride] reset value { fields }`. The array and the reset value
/// are optional. Rows sit in a `dirty` block that names the groups which a change to them marks.
macro_rules! registers {
    ($(dirty $($group:ident)|+ { $($rows:tt)* })*) => {
        registers!(@groups $({ super::Dirty::NONE$(.union(super::Dirty::$group))+ } { $($rows)* })*);
    };
    (@groups $($dirty:block {$(
        $name:ident = $space:ident $index:literal $([$count:literal by $stride:literal])? $(reset $reset:literal)? {
            $($field:ident: $low:literal $(..= $high:literal $(as $kind:ident)?)?),* $(,)?
        }
    )*})*) => { pastey::paste! {
        $($(
            crate::bit_fields! {
                #[doc = concat!("The register ", stringify!($name), ".")]
                pub struct [<$name:camel>] { $($field: $low $(..= $high $(as $kind)?)?),* }
            }

            impl [<$name:camel>] {
                /// Where the register is; for an array, its first element.
                pub const OFFSET: super::RegisterOffset = <Self as super::Register>::ROW.offset;
            }

            impl super::Register for [<$name:camel>] {
                const ROW: super::Row = super::Row {
                    name: stringify!($name),
                    offset: super::RegisterOffset { space: super::Space::$space, index: $index },
                    count: registers!(@first $($count)? 1),
                    stride: registers!(@first $($stride)? 1),
                    reset: registers!(@first $($reset)? 0),
                    dirty: $dirty,
                    fields: &[$(
                        super::Field { name: stringify!($field), low: $low, high: registers!(@first $($high)? $low) }
                    ),*],
                };

                #[inline]
                fn from_raw(value: u32) -> Self {
                    Self(value)
                }

                #[inline]
                fn raw(self) -> u32 {
                    self.0
                }
            }
        )*)*

        pub(super) const ROWS: &[super::Row] = &[$($(<[<$name:camel>] as super::Register>::ROW,)*)*];
    }};
    (@first $first:literal $($rest:literal)?) => { $first };
}
pub(super) use registers;
