//! The fixed-function tessellator, by the rules of Vulkan's chapter "Tessellation".
//!
//! Coordinates are fixed point, so that 1 - x is exact and two patches agree on the edge that they share.
//! How the triangles between two rings are joined is free, and may differ from the hardware.

use puck_hardware::registers::{Registers, VgtHosMaxTessLevel, VgtTfParam};
use puck_recompiler::Primitive;
use smallvec::SmallVec;

use crate::{Error, Result};

const ONE: u32 = 1 << 16;
const MOST_SEGMENTS: f32 = 64.0;

/// u and v.
type Point = [u32; 2];

/// Values along an edge, from its start to its end.
type Edge<T> = SmallVec<[T; 96]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Domain {
    Lines,
    Triangle,
    Quad,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Spacing {
    Equal,
    PowerOfTwo,
    FractionalOdd,
    FractionalEven,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Output {
    Points,
    Lines,
    /// Their area in (u, v) is positive, or else negative.
    Triangles {
        positive: bool,
    },
}

/// Makes the primitives of patches.
pub(super) struct Tessellator {
    domain: Domain,
    spacing: Spacing,
    output: Output,
    highest: f32,
    /// The vertices of the last patch's primitives.
    points: Vec<Point>,
}

/// What the tessellator makes.
pub(crate) fn tessellated_primitive(registers: &Registers) -> Result<Primitive> {
    Tessellator::new(registers).map(|tessellator| tessellator.primitive())
}

/// Where an edge is cut: into segments of length 1 / level, and two shorter ones at its middle.
fn cuts(level: f32, spacing: Spacing) -> Edge<u32> {
    let (level, segments) = match spacing {
        Spacing::Equal => (level.ceil(), level.ceil()),
        Spacing::PowerOfTwo => [(level.ceil() as u32).next_power_of_two() as f32; 2].into(),
        Spacing::FractionalEven => (level.max(2.0), (level / 2.0).ceil() * 2.0),
        Spacing::FractionalOdd => (level.min(63.0), ((level.min(63.0) - 1.0) / 2.0).ceil() * 2.0 + 1.0),
    };
    let (segments, step) = (segments as u32, f64::from(ONE) / f64::from(level));
    let middle = if segments % 2 == 0 { f64::from(ONE / 2) } else { (f64::from(ONE) - step) / 2.0 };
    let mut cuts = Edge::from_slice(&[0]);
    for at in 1..=segments {
        let exact = if at == segments / 2 { middle } else { f64::from(at) * step };
        // However short a segment is, its ends stay apart.
        let own = (exact.round() as u32)
            .max(cuts[at as usize - 1] + 2)
            .min(ONE / 2 - (segments / 2).saturating_sub(at));
        cuts.push(if at <= segments / 2 { own } else { ONE - cuts[(segments - at) as usize] });
    }
    cuts
}

impl Tessellator {
    pub fn new(registers: &Registers) -> Result<Self> {
        let param = registers.get::<VgtTfParam>();
        let domain = [Domain::Lines, Domain::Triangle, Domain::Quad].get(param.kind() as usize);
        let spacings = [Spacing::Equal, Spacing::PowerOfTwo, Spacing::FractionalOdd, Spacing::FractionalEven];
        let output = match (param.topology(), domain) {
            (0, _) => Some(Output::Points),
            (1, Some(Domain::Lines)) => Some(Output::Lines),
            (topology @ 2..=3, Some(Domain::Triangle | Domain::Quad)) => {
                Some(Output::Triangles { positive: topology == 2 })
            }
            _ => None,
        };
        let (Some(&domain), Some(&spacing), Some(output)) =
            (domain, spacings.get(param.partitioning() as usize), output)
        else {
            return Err(Error::unsupported(format_args!(
                "VGT_TF_PARAM {:#x} names no tessellation",
                param.0
            )));
        };
        let highest = registers.get::<VgtHosMaxTessLevel>().value();
        let highest = if highest >= 1.0 { highest.min(MOST_SEGMENTS) } else { 1.0 };
        Ok(Self { domain, spacing, output, highest, points: Vec::new() })
    }

    pub fn primitive(&self) -> Primitive {
        match self.output {
            Output::Points => Primitive::Point,
            Output::Lines => Primitive::Line,
            Output::Triangles { .. } => Primitive::Triangle,
        }
    }

    /// The outer and the inner factors of a patch.
    fn factor_counts(&self) -> (usize, usize) {
        match self.domain {
            Domain::Lines => (2, 0),
            Domain::Triangle => (3, 1),
            Domain::Quad => (4, 2),
        }
    }

    /// The dwords that a patch has in the factor ring.
    pub fn factors(&self) -> u32 {
        (self.factor_counts().0 + self.factor_counts().1) as u32
    }

    /// The vertices of each primitive of a patch. There are none if an outer factor is not positive.
    pub fn tessellate(&mut self, factors: &[f32]) -> impl Iterator<Item = [f32; 2]> {
        self.points.clear();
        if factors[..self.factor_counts().0].iter().all(|&factor| factor > 0.0) {
            let level = |&factor: &f32| if factor >= 1.0 { factor.min(self.highest) } else { 1.0 };
            let levels: SmallVec<[f32; 6]> = factors.iter().map(level).collect();
            match self.domain {
                Domain::Lines => self.lines(&levels),
                Domain::Triangle => self.triangle(&levels),
                Domain::Quad => self.quad(&levels),
            }
        }
        match self.output {
            Output::Points => {
                self.points.sort_unstable();
                self.points.dedup();
            }
            Output::Triangles { positive: false } => {
                self.points.chunks_exact_mut(3).for_each(|corners| corners.swap(1, 2))
            }
            _ => {}
        }
        self.points.iter().map(|point| point.map(|fixed| fixed as f32 / ONE as f32))
    }

    /// The hardware has the segments of a line first, and the number of lines second.
    fn lines(&mut self, levels: &[f32]) {
        let (along, across) = (cuts(levels[0], self.spacing), cuts(levels[1], Spacing::Equal));
        for &v in &across[..across.len() - 1] {
            self.points.extend(along.windows(2).flatten().map(|&u| [u, v]));
        }
    }

    /// Whether every edge is one segment, so that the patch is not divided.
    fn is_whole(&self, levels: &[f32]) -> bool {
        self.spacing != Spacing::FractionalEven && levels.iter().all(|&level| level == 1.0)
    }

    /// In a divided patch, an inner level of 1 counts as just over 1.
    fn inner_cuts(&self, level: f32) -> Edge<u32> {
        cuts(level.max(1.0 + f32::EPSILON), self.spacing)
    }

    /// Fills the strip between an edge and the one inside it, on its left. Each point has its place along
    /// the edge.
    fn join(&mut self, outer: &[(u32, Point)], inner: &[(u32, Point)]) {
        let (mut o, mut i) = (0, 0);
        while o + 1 < outer.len() || i + 1 < inner.len() {
            let middle = |edge: &[(u32, Point)], at: usize| {
                edge.get(at + 1).map_or(u32::MAX, |next| edge[at].0 + next.0)
            };
            let (from, to) = (outer[o].1, inner[i].1);
            let outer_is_next = middle(outer, o) <= middle(inner, i);
            (o, i) = if outer_is_next { (o + 1, i) } else { (o, i + 1) };
            self.points.extend([from, if outer_is_next { outer[o].1 } else { inner[i].1 }, to]);
        }
    }

    /// The outer levels are those of the edges u = 0, v = 0, u = 1 and v = 1.
    fn quad(&mut self, levels: &[f32]) {
        let cell = |[left, right]: [u32; 2], [low, high]: [u32; 2]| {
            [[left, low], [right, low], [right, high], [left, low], [right, high], [left, high]]
        };
        if self.is_whole(levels) {
            return self.points.extend(cell([0, ONE], [0, ONE]));
        }
        let grid = [self.inner_cuts(levels[4]), self.inner_cuts(levels[5])];
        let [us, vs] = [&grid[0], &grid[1]].map(|cuts| &cuts[1..cuts.len() - 1]);
        for (v, u) in vs.windows(2).flat_map(|v| us.windows(2).map(move |u| (v, u))) {
            self.points.extend(cell([u[0], u[1]], [v[0], v[1]]));
        }
        // The cuts are symmetric, so each side is the first one turned.
        for (side, level) in [levels[1], levels[2], levels[3], levels[0]].into_iter().enumerate() {
            let (along, depth) = if side % 2 == 0 { (us, vs[0]) } else { (vs, us[0]) };
            let edge = |cuts: &[u32], depth: u32| -> Edge<_> {
                let turned = |at| (0..side).fold([at, depth], |[u, v], _| [ONE - v, u]);
                cuts.iter().map(|&at| (at, turned(at))).collect()
            };
            self.join(&edge(&cuts(level, self.spacing), 0), &edge(along, depth));
        }
    }

    /// The outer levels are those of the edges u = 0, v = 0 and w = 0.
    fn triangle(&mut self, levels: &[f32]) {
        if self.is_whole(levels) {
            return self.points.extend([[0, 0], [ONE, 0], [0, ONE]]);
        }
        let inner = self.inner_cuts(levels[3]);
        let rings = (inner.len() - 1) / 2;
        for (side, level) in [levels[1], levels[2], levels[0]].into_iter().enumerate() {
            let mut outer = ring_side(&cuts(level, self.spacing), side);
            for ring in 1..=rings {
                let next = ring_side(&inner[ring..inner.len() - ring], side);
                self.join(&outer, &next);
                outer = next;
            }
        }
        if let [_, _] = inner[rings..inner.len() - rings] {
            self.points.extend([0, 1, 2].map(|side| ring_side(&inner[rings..][..2], side)[0].1));
        }
    }
}

/// One side of a triangular ring, whose points lie across from `cuts` of the outer edge.
fn ring_side(cuts: &[u32], side: usize) -> Edge<(u32, Point)> {
    // Perpendiculars to two edges, at t from their corner, meet at (1 - 4t/3, 2t/3, 2t/3).
    let depth = (2 * cuts[0] + 1) / 3;
    let point = |(index, &at): (usize, &u32)| {
        let u = match index {
            _ if cuts.len() == 1 => return (at, [ONE / 3; 2]),
            0 => depth,
            _ if index + 1 == cuts.len() => ONE - 2 * depth,
            _ => at - depth / 2,
        };
        (at, (0..side).fold([u, depth], |[u, v], _| [ONE - u - v, u]))
    };
    cuts.iter().enumerate().map(point).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    const SPACINGS: [Spacing; 4] =
        [Spacing::Equal, Spacing::PowerOfTwo, Spacing::FractionalOdd, Spacing::FractionalEven];

    fn points(domain: Domain, spacing: Spacing, output: Output, factors: &[f32]) -> Vec<Point> {
        let mut tessellator = Tessellator { domain, spacing, output, highest: 64.0, points: Vec::new() };
        tessellator.tessellate(factors).for_each(drop);
        tessellator.points
    }

    #[test]
    fn edges_are_cut_as_the_spacing_says() {
        let sixteenths = |level, spacing| {
            cuts(level, spacing).iter().map(|cut| (cut * 16 + ONE / 2) / ONE).collect::<Vec<_>>()
        };
        assert_eq!(sixteenths(3.2, Spacing::Equal), [0, 4, 8, 12, 16]);
        assert_eq!(sixteenths(3.2, Spacing::FractionalEven), [0, 5, 8, 11, 16]);
        assert_eq!(sixteenths(4.0, Spacing::FractionalOdd), [0, 4, 6, 10, 12, 16]);
        assert_eq!(sixteenths(1.0, Spacing::FractionalOdd), [0, 16]);
    }

    #[test]
    fn point_counts_are_those_of_the_rings() {
        let count = |domain, factors: &[f32]| points(domain, Spacing::Equal, Output::Points, factors).len();
        assert_eq!(count(Domain::Triangle, &[2.0, 3.0, 4.0, 5.0]), 9 + 9 + 3);
        assert_eq!(count(Domain::Triangle, &[2.0, 1.0, 1.0, 1.0]), 4 + 1);
        assert_eq!(count(Domain::Quad, &[1.0, 2.0, 3.0, 4.0, 5.0, 3.0]), 10 + 4 * 2);
        assert_eq!(count(Domain::Lines, &[4.0, 3.0]), 5 * 3);
        assert_eq!(count(Domain::Quad, &[1.0, f32::NAN, 1.0, 1.0, 1.0, 1.0]), 0);
    }

    #[test]
    fn triangles_tile_the_domain_with_one_winding() {
        let levels = [1.0, 1.0, 1.001, 2.0, 2.001, 3.5, 6.0, 7.0, 62.1, 100.0];
        for (seed, spacing) in (0..200usize).zip(SPACINGS.into_iter().cycle()) {
            let factors: Vec<f32> =
                (0..6).map(|at| levels[(seed / 4 * (at + 1) + seed / 40 * at) % levels.len()]).collect();
            for (domain, count, area) in [(Domain::Triangle, 4, 1 << 32), (Domain::Quad, 6, 2i64 << 32)] {
                let (mut sum, mut edges) = (0, HashMap::new());
                for corners in
                    points(domain, spacing, Output::Triangles { positive: true }, &factors[..count]).chunks(3)
                {
                    let [a, b, c] = [0, 1, 2].map(|at| corners[at].map(i64::from));
                    let twice = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
                    assert!(twice >= 0, "{domain:?} {spacing:?} {factors:?}");
                    sum += twice;
                    for (from, to) in [(a, b), (b, c), (c, a)] {
                        *edges.entry((from.min(to), from.max(to))).or_insert(0) +=
                            if from < to { 1 } else { -1 };
                    }
                }
                assert_eq!(sum, area, "{domain:?} {spacing:?} {factors:?}");
                let outer =
                    factors[..count / 2 + 1].iter().map(|&level| cuts(level.min(64.0), spacing).len() - 1);
                assert_eq!(edges.values().filter(|&&uses| uses != 0).count(), outer.sum::<usize>());
            }
        }
    }
}
