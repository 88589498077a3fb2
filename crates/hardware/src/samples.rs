//! Where the samples of a pixel lie.

use serde::{Deserialize, Serialize};

use crate::registers::*;

/// The most samples that a surface stores for a pixel.
const MOST: usize = 8;

/// A place in a pixel, in sixteenths from its centre.
pub type Position = [i8; 2];

/// The places of the samples in each pixel of a quad, which repeats over the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SamplePattern {
    /// By pixel, row by row, and by sample. Those past the count are at the centre.
    pub pixels: [[Position; MOST]; 4],
}

/// For each sample, its number in the standard pattern. The default keeps every number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SampleOrder {
    /// Four bits for each sample: its two numbers XORed.
    changes: u32,
}

/// The pattern that Direct3D and Vulkan define.
fn standard(samples: u32) -> &'static [Position] {
    match samples {
        1 => &[[0, 0]],
        2 => &[[4, 4], [-4, -4]],
        4 => &[[-2, -6], [6, -2], [-6, 2], [2, 6]],
        8 => &[[1, -3], [-1, 3], [5, 1], [-3, -5], [-5, 5], [-7, -1], [3, 7], [7, -7]],
        _ => &[],
    }
}

impl SamplePattern {
    /// The places that the registers give the first `samples` samples.
    pub fn new(registers: &Registers, samples: u32) -> Self {
        let mut pattern = Self::default();
        for word in 0..MOST / 4 {
            let words = [
                registers.at::<PaScAaSampleLocsPixelX0Y0>(word).0,
                registers.at::<PaScAaSampleLocsPixelX1Y0>(word).0,
                registers.at::<PaScAaSampleLocsPixelX0Y1>(word).0,
                registers.at::<PaScAaSampleLocsPixelX1Y1>(word).0,
            ];
            for (pixel, four) in pattern.pixels.iter_mut().zip(words.map(PaScAaSampleLocsPixelX0Y0)) {
                let x = [four.s0_x(), four.s1_x(), four.s2_x(), four.s3_x()];
                let y = [four.s0_y(), four.s1_y(), four.s2_y(), four.s3_y()];
                for (at, position) in
                    pixel.iter_mut().take(samples as usize).skip(4 * word).take(4).enumerate()
                {
                    *position = [x[at] as i8, y[at] as i8];
                }
            }
        }
        pattern
    }

    /// Whether every pixel has the same places.
    pub fn is_uniform(&self) -> bool {
        self.pixels == [self.pixels[0]; 4]
    }

    /// `None` unless the first `samples` places are the standard ones in some order.
    pub fn standard_order(&self, samples: u32) -> Option<SampleOrder> {
        let (mut changes, mut seen) = (0, 0u32);
        for (sample, position) in self.pixels[0].iter().take(samples as usize).enumerate() {
            let number = standard(samples).iter().position(|other| other == position)?;
            changes |= ((sample ^ number) as u32) << (4 * sample);
            seen |= 1 << number;
        }
        (self.is_uniform() && seen.count_ones() == samples).then_some(SampleOrder { changes })
    }
}

impl SampleOrder {
    /// The order of the registers' pattern if it is a standard one, or else the default.
    pub fn new(registers: &Registers, samples: u32) -> Self {
        if samples == 1 {
            return Self::default();
        }
        SamplePattern::new(registers, samples).standard_order(samples).unwrap_or_default()
    }

    /// Each sample's standard number, in four bits each.
    pub fn numbers(self) -> u32 {
        self.changes ^ 0x7654_3210
    }

    /// The samples whose standard number is another, each with that number.
    pub fn moved(self) -> impl Iterator<Item = (u32, u32)> {
        let pairs = (0..MOST as u32).map(move |sample| (sample, self.numbers() >> (4 * sample) & 15));
        pairs.filter(|(sample, number)| sample != number)
    }

    /// A set of samples, by their standard numbers.
    pub fn mask(self, mask: u32) -> u32 {
        self.moved()
            .fold(mask, |moved, (sample, number)| moved & !(1 << number) | (mask >> sample & 1) << number)
    }
}
