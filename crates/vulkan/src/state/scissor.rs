//! The rectangles that limit where pixels are drawn.

use ash::vk;
use puck_hardware::registers::*;

use super::refuse;
use crate::Result;

/// Pixels from `min` up to, and not including, `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rectangle {
    pub min: [i32; 2],
    pub max: [i32; 2],
}

impl Rectangle {
    /// Every pixel that a target can have.
    pub const ALL: Self = Self { min: [0; 2], max: [16384; 2] };

    fn new(min: [u32; 2], max: [u32; 2]) -> Self {
        Self { min: min.map(u32::cast_signed), max: max.map(u32::cast_signed) }
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            min: [0, 1].map(|axis| self.min[axis].max(other.min[axis])),
            max: [0, 1].map(|axis| self.max[axis].min(other.max[axis])),
        }
    }

    pub fn is_empty(self) -> bool {
        (0..2).any(|axis| self.min[axis] >= self.max[axis])
    }

    fn moved(self, by: [i32; 2]) -> Self {
        let [min, max] = [self.min, self.max].map(|corner| [corner[0] + by[0], corner[1] + by[1]]);
        Self { min, max }
    }
}

impl From<vk::Extent2D> for Rectangle {
    fn from(extent: vk::Extent2D) -> Self {
        Self::new([0; 2], [extent.width, extent.height])
    }
}

impl From<Rectangle> for vk::Rect2D {
    fn from(rectangle: Rectangle) -> Self {
        if rectangle.is_empty() {
            return Self::default();
        }
        let Rectangle { min: [x, y], max: [right, bottom] } = rectangle;
        let extent = vk::Extent2D { width: right.abs_diff(x), height: bottom.abs_diff(y) };
        Self { offset: vk::Offset2D { x, y }, extent }
    }
}

pub(super) fn window_offset(registers: &Registers) -> [i32; 2] {
    let offset = registers.get::<PaScWindowOffset>();
    [offset.window_x_offset(), offset.window_y_offset()]
}

/// What the screen, window, generic and viewport scissors and the clip rectangles leave of one viewport.
pub(crate) fn scissor(registers: &Registers, viewport: usize) -> Result<Rectangle> {
    macro_rules! windowed {
        ($min:ty, $max:ty, $index:expr) => {{
            let (min, max) = (registers.at::<$min>($index), registers.at::<$max>($index));
            let offset = if min.window_offset_disable() { [0; 2] } else { window_offset(registers) };
            Rectangle::new([min.tl_x(), min.tl_y()], [max.br_x(), max.br_y()]).moved(offset)
        }};
    }
    let (min, max) = (registers.get::<PaScScreenScissorTl>(), registers.get::<PaScScreenScissorBr>());
    let mut rectangle = Rectangle { min: [min.tl_x(), min.tl_y()], max: [max.br_x(), max.br_y()] }
        .and(windowed!(PaScWindowScissorTl, PaScWindowScissorBr, 0))
        .and(windowed!(PaScGenericScissorTl, PaScGenericScissorBr, 0))
        .and(clip_rectangles(registers)?);
    if registers.get::<PaScModeCntl0>().vport_scissor_enable() {
        rectangle = rectangle.and(windowed!(PaScVportScissorTl, PaScVportScissorBr, viewport));
    }
    Ok(rectangle)
}

/// The rule has a bit for each set of the four rectangles that a pixel can be in. A scissor can stand for
/// a rule that wants a pixel in some of them and does not care about the rest.
fn clip_rectangles(registers: &Registers) -> Result<Rectangle> {
    let rule = registers.get::<PaScCliprectRule>().clip_rule();
    if rule == 0 {
        return Ok(Rectangle::new([0; 2], [0; 2]));
    }
    let needed = rule.trailing_zeros();
    if (0..16).any(|inside| (rule >> inside & 1 != 0) != (inside & needed == needed)) {
        return refuse("a clip rectangle rule that is no intersection");
    }
    Ok((0..4).filter(|index| needed >> index & 1 != 0).fold(Rectangle::ALL, |all, index| {
        let (min, max) = (registers.at::<PaScCliprectTl>(index), registers.at::<PaScCliprectBr>(index));
        all.and(Rectangle::new([min.tl_x(), min.tl_y()], [max.br_x(), max.br_y()]))
    }))
}
