//! Comparing a result with its reference.

use std::ops::Range;

use serde::Deserialize;

use crate::{Expected, StepError};

/// How bytes are read as numbers for a comparison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    /// Bytes.
    #[default]
    U8,
    /// Little-endian unsigned words.
    U32,
    /// Little-endian floats. Any NaN equals any other.
    F32,
}

/// How far a result may stray from its reference. The default is an exact match.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    /// What is compared.
    pub element: Element,
    /// The largest absolute difference between two elements that still counts as equal.
    pub difference: f64,
    /// The share of elements that may differ by more.
    pub outliers: f64,
}

/// A result that is further from its reference than the tolerance allows.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "{differing} of {elements} elements differ by more than {difference} ({allowed} may); \
     the first, at offset {offset:#x}, is {found} and should be {expected}"
)]
#[allow(missing_docs, reason = "the message says what the fields are")]
pub struct Mismatch {
    pub differing: usize,
    pub elements: usize,
    pub difference: f64,
    pub allowed: usize,
    pub offset: usize,
    pub found: String,
    pub expected: String,
}

impl Element {
    /// The number in each whole element of `bytes`.
    pub fn values(self, bytes: &[u8]) -> impl Iterator<Item = f64> {
        bytes.chunks_exact(self.size()).map(move |bytes| self.value(bytes))
    }

    fn size(self) -> usize {
        if self == Self::U8 { 1 } else { 4 }
    }

    fn value(self, bytes: &[u8]) -> f64 {
        match (self, bytes) {
            (Self::U32, &[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]).into(),
            (Self::F32, &[a, b, c, d]) => f32::from_le_bytes([a, b, c, d]).into(),
            _ => bytes[0].into(),
        }
    }

    fn show(self, bytes: &[u8]) -> String {
        let value = self.value(bytes);
        match self {
            Self::U8 => value.to_string(),
            Self::U32 => format!("{:#010x}", value as u32),
            Self::F32 => (value as f32).to_string(),
        }
    }
}

impl Tolerance {
    /// What two right GPUs may differ by in 8-bit pixels: Vulkan leaves the precision of
    /// filtering, interpolation and edge positions to the device.
    pub const ACROSS_GPUS: Self = Self { element: Element::U8, difference: 3.0, outliers: 0.005 };

    pub(crate) fn check(&self, size: u64) -> Result<(), StepError> {
        let element = self.element.size();
        if size == 0 {
            Err(StepError::EmptyExpectation)
        } else if !size.is_multiple_of(element as u64) {
            Err(StepError::PartialElement { size, element })
        } else if !(0.0..f64::INFINITY).contains(&self.difference) {
            Err(StepError::Tolerance(self.difference))
        } else if !(0.0..=1.0).contains(&self.outliers) {
            Err(StepError::Outliers(self.outliers))
        } else {
            Ok(())
        }
    }

    fn accepts(&self, found: &[u8], expected: &[u8]) -> bool {
        let (found, expected) = (self.element.value(found), self.element.value(expected));
        found == expected
            || (found - expected).abs() <= self.difference
            || (found.is_nan() && expected.is_nan())
    }
}

impl Expected {
    /// The bytes of each element that `found` lacks, or has beyond the tolerance.
    pub fn differing(&self, found: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let size = self.tolerance.element.size();
        let elements = (0..self.bytes.len() / size).map(move |index| index * size..(index + 1) * size);
        elements.filter(move |bytes| {
            !found.get(bytes.clone()).is_some_and(|it| self.tolerance.accepts(it, &self.bytes[bytes.clone()]))
        })
    }

    /// Compares `found` with the reference. Elements that `found` lacks count as differing.
    pub fn compare(&self, found: &[u8]) -> Result<(), Mismatch> {
        if found == self.bytes {
            return Ok(());
        }
        let Tolerance { element, difference, outliers } = self.tolerance;
        let size = element.size();
        let elements = self.bytes.len() / size;
        let allowed = (outliers * elements as f64) as usize;
        let mut wrong = self.differing(found);
        let Some(first) = wrong.next() else { return Ok(()) };
        let (offset, found, expected) = (first.start, found.get(first.clone()), &self.bytes[first]);
        let differing = 1 + wrong.count();
        if differing <= allowed {
            return Ok(());
        }
        let found = found.map_or_else(|| "missing".to_owned(), |found| element.show(found));
        Err(Mismatch {
            differing,
            elements,
            difference,
            allowed,
            offset,
            found,
            expected: element.show(expected),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expected(bytes: &[u8], element: Element, difference: f64, outliers: f64) -> Expected {
        Expected { bytes: bytes.to_vec(), tolerance: Tolerance { element, difference, outliers } }
    }

    fn floats(values: &[f32]) -> Vec<u8> {
        values.iter().flat_map(|value| value.to_le_bytes()).collect()
    }

    #[test]
    fn tolerance_and_outliers_are_inclusive() {
        let reference = expected(&[10, 10, 10, 10], Element::U8, 3.0, 0.25);
        assert_eq!(reference.compare(&[13, 7, 10, 200]), Ok(()));
        let mismatch = reference.compare(&[10, 14, 10, 200]).unwrap_err();
        assert_eq!((mismatch.differing, mismatch.allowed, mismatch.offset), (2, 1, 1));
    }

    #[test]
    fn words_are_compared_whole() {
        let reference = expected(&0x100u32.to_le_bytes(), Element::U32, 1.0, 0.0);
        assert_eq!(reference.compare(&0xffu32.to_le_bytes()), Ok(()));
        assert_eq!(reference.compare(&0x200u32.to_le_bytes()).unwrap_err().found, "0x00000200");
    }

    #[test]
    fn a_nan_matches_only_a_nan() {
        let reference = expected(&floats(&[f32::NAN, f32::INFINITY, 1.0]), Element::F32, 0.5, 0.0);
        assert_eq!(reference.compare(&floats(&[-f32::NAN, f32::INFINITY, 1.5])), Ok(()));
        assert_eq!(reference.compare(&floats(&[0.0, f32::INFINITY, f32::NAN])).unwrap_err().differing, 2);
    }

    #[test]
    fn a_short_result_differs() {
        assert_eq!(expected(&[1, 2], Element::U8, 0.0, 0.0).compare(&[1]).unwrap_err().found, "missing");
    }
}
