//! How each topology makes primitives of a run of vertices.

use ash::vk;
use puck_recompiler::Primitive;

/// The topologies of VGT_PRIMITIVE_TYPE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Topology {
    Points,
    Lines,
    LineStrip,
    LineLoop,
    Triangles,
    TriangleFan,
    TriangleStrip,
    LinesAdjacency,
    LineStripAdjacency,
    TrianglesAdjacency,
    TriangleStripAdjacency,
    Rectangles,
    Quads,
    QuadStrip,
    Polygon,
}

use Topology::*;

impl Topology {
    pub fn from_code(code: u32) -> Option<Self> {
        Some(match code {
            1 => Points,
            2 => Lines,
            3 => LineStrip,
            4 => Triangles,
            5 => TriangleFan,
            6 => TriangleStrip,
            10 => LinesAdjacency,
            11 => LineStripAdjacency,
            12 => TrianglesAdjacency,
            13 => TriangleStripAdjacency,
            17 => Rectangles,
            18 => LineLoop,
            19 => Quads,
            20 => QuadStrip,
            21 => Polygon,
            _ => return None,
        })
    }

    #[inline]
    pub fn primitive(self) -> Primitive {
        match self {
            Points => Primitive::Point,
            Lines | LineStrip | LineLoop => Primitive::Line,
            Triangles | TriangleFan | TriangleStrip | Quads | QuadStrip | Polygon => Primitive::Triangle,
            LinesAdjacency | LineStripAdjacency => Primitive::LineAdjacency,
            TrianglesAdjacency | TriangleStripAdjacency => Primitive::TriangleAdjacency,
            Rectangles => Primitive::Rectangle,
        }
    }

    /// Whether the vertices are a list of whole primitives as they stand.
    #[inline]
    pub fn is_list(self) -> bool {
        matches!(self, Points | Lines | Triangles | LinesAdjacency | TrianglesAdjacency | Rectangles)
    }

    /// The topology that makes the same primitives on every host.
    #[inline]
    pub fn host(self) -> Option<vk::PrimitiveTopology> {
        Some(match self {
            Points => vk::PrimitiveTopology::POINT_LIST,
            Lines => vk::PrimitiveTopology::LINE_LIST,
            LineStrip => vk::PrimitiveTopology::LINE_STRIP,
            Triangles => vk::PrimitiveTopology::TRIANGLE_LIST,
            TriangleFan => vk::PrimitiveTopology::TRIANGLE_FAN,
            TriangleStrip => vk::PrimitiveTopology::TRIANGLE_STRIP,
            _ => return None,
        })
    }

    /// How many primitives a run of `vertices` makes. A quad makes two.
    #[inline]
    pub fn count(self, vertices: u32) -> u32 {
        match self {
            Points | Lines | Triangles | LinesAdjacency | TrianglesAdjacency | Rectangles => {
                vertices / self.primitive().vertices()
            }
            LineStrip => vertices.saturating_sub(1),
            LineLoop if vertices < 2 => 0,
            LineLoop => vertices,
            TriangleFan | TriangleStrip | Polygon => vertices.saturating_sub(2),
            LineStripAdjacency => vertices.saturating_sub(3),
            TriangleStripAdjacency => vertices.saturating_sub(4) / 2,
            Quads => vertices / 4 * 2,
            QuadStrip => vertices.saturating_sub(2) / 2 * 2,
        }
    }

    /// Whether the triangles are cut from quads or polygons.
    #[inline]
    pub fn is_cut(self) -> bool {
        matches!(self, Quads | QuadStrip | Polygon)
    }

    /// Whether triangle `i` of a run is the last of its quad or polygon.
    pub fn ends_polygon(self, i: u32, vertices: u32) -> bool {
        if self == Polygon { i + 1 == self.count(vertices) } else { i % 2 == 1 }
    }

    /// A bit for each corner from which the triangle's edge runs through its quad or polygon.
    pub fn inner_edges(self, corners: [u32; 6], vertices: u32) -> u32 {
        let is_inner = |from: u32, to: u32| match self {
            Quads => from.abs_diff(to) == 2,
            QuadStrip => from.abs_diff(to) == 3,
            _ => (from + 1) % vertices != to,
        };
        (0..3).map(|at| u32::from(is_inner(corners[at], corners[(at + 1) % 3])) << at).sum()
    }

    /// Where in a run of `vertices` the vertices of primitive `i` are.
    ///
    /// The winding is kept, and the provoking vertex comes first, or last if `last`.
    pub fn corners(self, i: u32, vertices: u32, last: bool) -> [u32; 6] {
        let triangle = |base: u32, [a, b, c]: [u32; 3]| [base + a, base + b, base + c, 0, 0, 0];
        let half = (i % 2) as usize;
        match self {
            Points | Lines | Triangles | LinesAdjacency | TrianglesAdjacency | Rectangles => {
                std::array::from_fn(|corner| i * self.primitive().vertices() + corner as u32)
            }
            LineStrip | LineStripAdjacency => std::array::from_fn(|corner| i + corner as u32),
            LineLoop => [i, (i + 1) % vertices, 0, 0, 0, 0],
            TriangleStrip if last => triangle(i, [[0, 1, 2], [1, 0, 2]][half]),
            TriangleStrip => triangle(i, [[0, 1, 2], [0, 2, 1]][half]),
            // A fan is never provoked by its hub, and a polygon always is.
            TriangleFan | Polygon if last == (self == TriangleFan) => triangle(0, [0, i + 1, i + 2]),
            TriangleFan | Polygon => triangle(0, [i + 1, i + 2, 0]),
            Quads if last => triangle(i / 2 * 4, [[0, 1, 3], [1, 2, 3]][half]),
            Quads => triangle(i / 2 * 4, [[0, 1, 2], [0, 2, 3]][half]),
            QuadStrip if last => triangle(i / 2 * 2, [[2, 0, 3], [0, 1, 3]][half]),
            QuadStrip => triangle(i / 2 * 2, [[0, 3, 2], [0, 1, 3]][half]),
            TriangleStripAdjacency => {
                let first = 2 * i;
                let before = if i == 0 { 1 } else { first - 2 };
                let after = if i + 1 == self.count(vertices) { first + 5 } else { first + 6 };
                match (half, last) {
                    (0, _) => [first, before, first + 2, after, first + 4, first + 3],
                    (_, true) => [first + 2, before, first, first + 3, first + 4, after],
                    (_, false) => [first, first + 3, first + 4, after, first + 2, before],
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn primitives(topology: Topology, vertices: u32, last: bool) -> Vec<Vec<u32>> {
        let size = topology.primitive().vertices() as usize;
        (0..topology.count(vertices)).map(|i| topology.corners(i, vertices, last)[..size].to_vec()).collect()
    }

    /// The expected values are those of Vulkan's "Primitive Topologies".
    #[test]
    fn the_first_vertex_provokes_as_in_vulkan() {
        assert_eq!(primitives(TriangleStrip, 5, false), [[0, 1, 2], [1, 3, 2], [2, 3, 4]]);
        assert_eq!(primitives(TriangleFan, 4, false), [[1, 2, 0], [2, 3, 0]]);
        assert_eq!(primitives(LineStripAdjacency, 5, false), [[0, 1, 2, 3], [1, 2, 3, 4]]);
        assert_eq!(primitives(TriangleStripAdjacency, 7, false), [[0, 1, 2, 5, 4, 3]]);
        assert_eq!(primitives(TriangleStripAdjacency, 8, false), [[0, 1, 2, 6, 4, 3], [2, 5, 6, 7, 4, 0]]);
    }

    /// The provoking vertices are those of OpenGL's table "Provoking vertex selection".
    #[test]
    fn the_last_vertex_provokes_as_in_opengl() {
        let provoking = |topology, vertices| -> Vec<u32> {
            primitives(topology, vertices, true).iter().map(|corners| corners[corners.len() - 1]).collect()
        };
        assert_eq!(provoking(LineLoop, 3), [1, 2, 0]);
        assert_eq!(provoking(TriangleStrip, 5), [2, 3, 4]);
        assert_eq!(provoking(TriangleFan, 5), [2, 3, 4]);
        assert_eq!(provoking(Quads, 9), [3, 3, 7, 7]);
        assert_eq!(provoking(QuadStrip, 7), [3, 3, 5, 5]);
        assert_eq!(provoking(Polygon, 5), [0, 0, 0]);
    }

    #[test]
    fn triangles_cover_their_shape_with_one_winding() {
        let around = [(0, 0), (1, 0), (1, 1), (0, 1)];
        let zigzag = [(0, 0), (1, 0), (0, 1), (1, 1)];
        let shapes = [
            (Quads, around),
            (Polygon, around),
            (TriangleFan, around),
            (QuadStrip, zigzag),
            (TriangleStrip, zigzag),
        ];
        for ((topology, points), last) in shapes.into_iter().flat_map(|shape| [(shape, false), (shape, true)])
        {
            let mut sum = (0, 0);
            for corners in primitives(topology, 4, last) {
                let [a, b, c] = [0, 1, 2].map(|corner| points[corners[corner] as usize]);
                assert_eq!((b.0 - a.0) * (c.1 - a.1) - (b.1 - a.1) * (c.0 - a.0), 1, "{topology:?}");
                sum = (sum.0 + a.0 + b.0 + c.0, sum.1 + a.1 + b.1 + c.1);
            }
            assert_eq!(sum, (3, 3), "the halves of {topology:?} overlap");
        }
    }
}
