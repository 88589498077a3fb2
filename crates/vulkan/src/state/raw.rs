//! Vulkan's enumerations as numbers, for `#[serde(with = "super::raw")]`: pipeline state is kept on disk.

use ash::vk;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(super) trait Raw {
    type Number: Serialize + DeserializeOwned;
    fn number(&self) -> Self::Number;
    fn of(number: Self::Number) -> Self;
}

macro_rules! raw {
    ($($name:ident: $number:ty,)*) => {$(
        impl Raw for vk::$name {
            type Number = $number;
            fn number(&self) -> $number {
                self.as_raw()
            }
            fn of(number: $number) -> Self {
                Self::from_raw(number)
            }
        }
    )*};
}

raw! {
    BlendFactor: i32,
    BlendOp: i32,
    ColorComponentFlags: u32,
    Format: i32,
    LineRasterizationModeEXT: i32,
    LogicOp: i32,
    PolygonMode: i32,
    PrimitiveTopology: i32,
}

impl<T: Raw> Raw for Option<T> {
    type Number = Option<T::Number>;
    fn number(&self) -> Self::Number {
        self.as_ref().map(T::number)
    }
    fn of(number: Self::Number) -> Self {
        number.map(T::of)
    }
}

impl<T: Raw, const N: usize> Raw for [T; N]
where
    [T::Number; N]: Serialize + DeserializeOwned,
{
    type Number = [T::Number; N];
    fn number(&self) -> Self::Number {
        self.each_ref().map(T::number)
    }
    fn of(number: Self::Number) -> Self {
        number.map(T::of)
    }
}

pub(super) fn serialize<T: Raw, S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
    value.number().serialize(serializer)
}

pub(super) fn deserialize<'de, T: Raw, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::Number::deserialize(deserializer).map(T::of)
}
