//! Named bit fields of a dword, for registers and packets.

#[doc(hidden)]
pub use pastey::paste;

/// A type that a bit field can be read as.
pub trait FieldValue {
    /// Interprets the low `width` bits of `bits`; the others are zero.
    fn from_field(bits: u32, width: u32) -> Self;
    /// The value's bits, before they are cut to the field's width.
    fn to_field(self) -> u32;
}

impl FieldValue for bool {
    #[inline]
    fn from_field(bits: u32, _: u32) -> Self {
        bits != 0
    }

    #[inline]
    fn to_field(self) -> u32 {
        self.into()
    }
}

impl FieldValue for u32 {
    #[inline]
    fn from_field(bits: u32, _: u32) -> Self {
        bits
    }

    #[inline]
    fn to_field(self) -> u32 {
        self
    }
}

impl FieldValue for i32 {
    #[inline]
    fn from_field(bits: u32, width: u32) -> Self {
        ((bits << (32 - width)) as i32) >> (32 - width)
    }

    #[inline]
    fn to_field(self) -> u32 {
        self as u32
    }
}

impl FieldValue for f32 {
    #[inline]
    fn from_field(bits: u32, _: u32) -> Self {
        f32::from_bits(bits)
    }

    #[inline]
    fn to_field(self) -> u32 {
        self.to_bits()
    }
}

/// Reads bits `low..=high` of `word`.
#[inline]
pub fn extract<T: FieldValue>(word: u32, low: u32, high: u32) -> T {
    T::from_field((word >> low) & (u32::MAX >> (31 - high + low)), high - low + 1)
}

/// Replaces bits `low..=high` of `word`.
#[inline]
pub fn insert(word: u32, low: u32, high: u32, value: impl FieldValue) -> u32 {
    let mask = (u32::MAX >> (31 - high + low)) << low;
    word & !mask | (value.to_field() << low) & mask
}

/// Declares dword types with a getter and a `with_` builder for each field.
///
/// One bit is a `bool`; a range is a `u32`, or what `as` names.
///
/// ```
/// puck_hardware::bit_fields! {
///     /// An example.
///     pub struct Control { enable: 0, mode: 4..=6, bias: 8..=15 as i32 }
/// }
/// let control = Control::default().with_mode(5).with_bias(-2);
/// assert_eq!((control.0, control.enable(), control.bias()), (0xfe50, false, -2));
/// ```
#[macro_export]
macro_rules! bit_fields {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($field:ident: $low:literal $(..= $high:literal $(as $kind:ident)?)?),* $(,)?
        }
    )*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        $visibility struct $name(pub u32);

        impl $name {
            $($crate::bit_fields!(@field $field $low $($high $($kind)?)?);)*
        }
    )*};
    (@field $field:ident $bit:literal) => { $crate::bit_fields!(@field $field $bit $bit bool); };
    (@field $field:ident $low:literal $high:literal) => { $crate::bit_fields!(@field $field $low $high u32); };
    (@field $field:ident $low:literal $high:literal $kind:ident) => {
        #[doc = concat!("Bits ", $low, " to ", $high, ".")]
        #[inline]
        pub fn $field(self) -> $kind {
            $crate::bits::extract(self.0, $low, $high)
        }

        $crate::bits::paste! {
            #[doc = concat!("Replaces bits ", $low, " to ", $high, ".")]
            #[inline]
            #[must_use]
            pub fn [<with_ $field>](self, value: $kind) -> Self {
                Self($crate::bits::insert(self.0, $low, $high, value))
            }
        }
    };
}
