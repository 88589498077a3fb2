//! How many of the primitives that a stage has made go into one group of the next stage.

use super::input::Intake;

/// Tessellated triangles that follow each other in one patch have at most this many more vertices than they are.
/// The worst are the end of one row and the start of the next, with three more each. A part of a ring has two more,
/// and whole rings and rows between the ends add none.
const EXTRA_VERTICES: u32 = 6;

/// The same for those that a patch starts with.
const EXTRA_AT_START: u32 = 2;

/// A way to fill groups so that none has too many vertices, whatever the primitives are. See passes.glsl.
#[derive(Clone, Copy)]
pub(super) struct Filling {
    /// The places of a group, and those that come before the primitives of each element.
    pub places: u32,
    pub padding: u32,
    /// The vertices that a group has room for.
    pub vertices: u32,
}

impl Filling {
    /// For primitives of `each` vertices. Only those of the tessellator may be shared.
    pub fn new(intake: Intake, each: u32) -> Self {
        let Intake { primitives, shared_vertices, has_groups, .. } = intake;
        let most = shared_vertices.unwrap_or(primitives * each);
        let strip = primitives.min(most.saturating_sub(EXTRA_VERTICES));
        let (places, padding, vertices) = if shared_vertices.is_some() && each == 3 && strip > EXTRA_VERTICES
        {
            (strip, EXTRA_AT_START, strip + EXTRA_VERTICES)
        } else {
            (primitives.min(most / each), 0, most)
        };
        Self { places, padding, vertices: if has_groups { most } else { vertices } }
    }
}
