//! SPIR-V types, as far as interfaces and limits depend on them.

use std::fmt;
use std::rc::Rc;

use rspirv::spirv::{StorageClass, Word};

/// A scalar type, with its width in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Bool,
    Int(u32),
    Uint(u32),
    Float(u32),
}

impl Scalar {
    /// A Boolean counts as 32 bits wherever Vulkan has to give it a size.
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 32,
            Self::Int(bits) | Self::Uint(bits) | Self::Float(bits) => bits,
        }
    }
}

/// A scalar, which has a `count` of 1, or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Vector {
    pub scalar: Scalar,
    pub count: u32,
}

impl fmt::Display for Vector {
    /// Spells the type as GLSL does.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, prefix) = match self.scalar {
            Scalar::Bool => ("bool", "b"),
            Scalar::Int(_) => ("int", "i"),
            Scalar::Uint(_) => ("uint", "u"),
            Scalar::Float(32) => ("float", ""),
            Scalar::Float(_) => ("float", "f"),
        };
        match (self.count, self.scalar.bits()) {
            (1, 32) => f.write_str(name),
            (1, bits) => write!(f, "{name}{bits}_t"),
            (count, 32) => write!(f, "{prefix}vec{count}"),
            (count, bits) => write!(f, "{prefix}{bits}vec{count}"),
        }
    }
}

#[derive(Debug)]
pub(crate) enum Type {
    Vector(Vector),
    /// An array, or a matrix as an array of columns. A run-time array has no length.
    Array(Rc<Type>, Option<u32>),
    /// A structure's id, its members, and its size in bytes.
    Struct(Word, Vec<Rc<Type>>, u64),
    /// A pointer's storage class and the id of the type pointed at, which may be declared later.
    Pointer(StorageClass, Word),
    Sampler,
    SampledImage,
    CombinedImageSampler,
    StorageImage,
    Other,
}

impl Type {
    /// The bytes that a value takes, with each vector aligned to its size.
    pub fn size(&self) -> u64 {
        match self {
            Self::Vector(Vector { scalar, count }) => {
                u64::from(scalar.bits() / 8) * u64::from(*count).next_power_of_two()
            }
            Self::Array(element, length) => element.size().saturating_mul(length.unwrap_or(0).into()),
            Self::Struct(.., size) => *size,
            Self::Pointer(..) => 8,
            _ => 0,
        }
    }

    /// The width of a scalar, or of a vector's components.
    pub fn bits(&self) -> Option<u32> {
        match self {
            Self::Vector(vector) => Some(vector.scalar.bits()),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vector(vector) => vector.fmt(f),
            Self::Array(element, Some(length)) => write!(f, "{element}[{length}]"),
            Self::Array(element, None) => write!(f, "{element}[]"),
            Self::Struct(..) => f.write_str("struct"),
            _ => f.write_str("an opaque type"),
        }
    }
}
