//! Intersects a ray with one node of a bounding volume hierarchy.

use puck_hardware::descriptor::BvhDescriptor as Descriptor;
use puck_isa::{self as isa, D16, Instruction, Op, Operand};

use super::{Piece, field};
use crate::ir::{Node, Space, Type};
use crate::lift::alu::unpack_half;
use crate::lift::{Lifter, pick};

/// The kinds of node, in the low three bits of a pointer. Those below these are triangles, and those
/// above belong to the guest.
const HALF_BOXES: u32 = 4;
const BOXES: u32 = 5;

/// A triangle node has five vertices. Its kind says which three are meant.
const CORNERS: [[usize; 3]; 4] = [[0, 1, 2], [1, 3, 2], [2, 3, 4], [2, 4, 0]];

/// Stands for a child that the ray misses.
const NO_NODE: u32 = u32::MAX;

type Vector<'b> = [Node<'b>; 3];

fn each<'b>(a: Vector<'b>, b: Vector<'b>, operation: fn(Node<'b>, Node<'b>) -> Node<'b>) -> Vector<'b> {
    [0, 1, 2].map(|axis| operation(a[axis], b[axis]))
}

/// `a` dotted with the cross product of `b` and `c`.
fn volume<'b>(a: Vector<'b>, b: Vector<'b>, c: Vector<'b>) -> Node<'b> {
    let [x, y, z] = [(0, 1, 2), (1, 2, 0), (2, 0, 1)].map(|(i, j, k)| a[i] * (b[j] * c[k] - b[k] * c[j]));
    x + y + z
}

struct Ray<'b> {
    extent: Node<'b>,
    origin: Vector<'b>,
    direction: Vector<'b>,
    inverse: Vector<'b>,
    descriptor: [Node<'b>; 4],
}

impl<'b> Ray<'b> {
    /// The numerator and denominator of the distance; then two barycentrics over that denominator,
    /// or else the triangle's id and whether it is hit.
    fn triangle(&self, node: &[Node<'b>], kind: Node<'b>) -> [Node<'b>; 4] {
        let coordinate =
            |corner: usize, axis| pick(kind, &CORNERS.map(|it| node[3 * it[corner] + axis])).float();
        let [a, b, c] =
            [0, 1, 2].map(|corner| [0, 1, 2].map(|axis| coordinate(corner, axis) - self.origin[axis]));
        // An edge's function changes only its sign between the two triangles that share it, so that
        // no ray slips between them.
        let edge = |from, to| {
            volume(self.direction, each(from, to, |p, q| p + q), each(from, to, |p, q| p - q)) * 0.5
        };
        let weights = [edge(b, c), edge(c, a), edge(a, b)];
        let denominator = weights[0] + weights[1] + weights[2];
        let distance = volume(a, each(c, a, |p, q| p - q), each(b, a, |p, q| p - q));
        let agrees =
            |value: Node<'b>| !denominator.less(0.0).select(-value, value).less(0.0) & !value.is_nan();
        let hit =
            weights.into_iter().chain([distance]).fold(!denominator.equals(0.0), |hit, it| hit & agrees(it));
        // The id has a byte for each kind, which says how the builder turned the triangle.
        let id = node[15];
        let weight = |at: u32| pick(id.field((kind << 3) + at, 2), &weights).bits();
        let barycentric = field(&self.descriptor, Descriptor::TRIANGLE_RETURN_MODE).is_nonzero();
        [
            hit.select(distance, f64::INFINITY).bits(),
            hit.select(denominator, 1.0).bits(),
            barycentric.select(weight(0), id),
            barycentric.select(weight(2), hit.as_bit()),
        ]
    }

    /// The child if the ray meets its box, and where it enters.
    fn enter(&self, child: Node<'b>, bounds: [Node<'b>; 6]) -> (Node<'b>, Node<'b>) {
        let (mut near, mut far) = (self.extent.like(0.0), self.extent);
        for axis in 0..3 {
            let [low, high] =
                [axis, axis + 3].map(|at| (bounds[at] - self.origin[axis]) * self.inverse[axis]);
            let backward = self.inverse[axis].less(0.0);
            (near, far) = (near.max(backward.select(high, low)), far.min(backward.select(low, high)));
        }
        let growth = field(&self.descriptor, Descriptor::BOX_GROW_VALUE)
            .convert(crate::ir::Alu::FromUnsigned, Type::F32);
        // A box that starts with a NaN is unused.
        let missed = near.greater(far * (growth * 2f64.powi(-24) + 1.0)) | bounds[0].is_nan();
        (missed.select(child.like(NO_NODE), child), missed.select(near.like(f64::INFINITY), near))
    }

    /// The four children, nearest first if the descriptor asks for that.
    fn boxes(&self, node: &[Node<'b>], halves: Node<'b>) -> [Node<'b>; 4] {
        let bound = |at: usize| {
            halves.select(unpack_half(node[4 + at / 2] >> (16 * (at as u32 % 2))), node[4 + at].float())
        };
        let mut children = [0, 1, 2, 3]
            .map(|child| self.enter(node[child], std::array::from_fn(|at| bound(6 * child + at))));
        let sorts = field(&self.descriptor, Descriptor::BOX_SORT_EN).is_nonzero();
        for (i, j) in [(0, 2), (1, 3), (0, 1), (2, 3), (1, 2)] {
            let (first, second) = (children[i], children[j]);
            let swapped = sorts & second.1.less(first.1);
            let choose = |a: (Node<'b>, Node<'b>), b: (Node<'b>, Node<'b>)| {
                (swapped.select(a.0, b.0), swapped.select(a.1, b.1))
            };
            (children[i], children[j]) = (choose(second, first), choose(first, second));
        }
        children.map(|(child, _)| child)
    }
}

impl<'b> Lifter<'b, '_> {
    pub(in crate::lift) fn intersect_ray(&mut self, instruction: &Instruction, fields: &isa::Image) {
        let addresses = fields.addresses.map(|register| self.word(Operand::Vgpr(register), 0));
        let (pointer, values) = match instruction.op {
            Op::image_bvh64_intersect_ray => (addresses[0].pair(addresses[1]), &addresses[2..]),
            _ => (addresses[0].pair(0), &addresses[1..]),
        };
        let component = |at: usize| match fields.a16 {
            true => unpack_half(values[4 + at / 2] >> (16 * (at as u32 % 2))),
            false => values[4 + at].float(),
        };
        let ray = Ray {
            extent: values[0].float(),
            origin: [1, 2, 3].map(|at| values[at].float()),
            direction: [0, 1, 2].map(component),
            inverse: [3, 4, 5].map(component),
            descriptor: self.words(instruction.src[1]),
        };
        let (kind, index) = (pointer.low() & 7, pointer >> 3);
        let pair = |low, high| field(&ray.descriptor, low).pair(field(&ray.descriptor, high));
        let known =
            !index.greater(pair(Descriptor::LAST_NODE, Descriptor::LAST_NODE_HI)) & kind.less(BOXES + 1);
        let address = (pair(Descriptor::BASE_ADDRESS, Descriptor::BASE_ADDRESS_HI) << 8) + (index << 6);
        // Only a node of full boxes is longer than 64 bytes.
        let quarter = |at: u32| {
            let lanes = self.exec() & known & (kind.equals(BOXES) | self.b.truth(at < 4));
            self.load(&[Piece::whole(Space::Guest, address + 16 * at, 16, lanes)], false)
        };
        let node: Vec<_> = (0..7).flat_map(quarter).collect();
        let (triangle, boxes) = (ray.triangle(&node, kind), ray.boxes(&node, kind.equals(HALF_BOXES)));
        let result = [0, 1, 2, 3]
            .map(|at| known.select(kind.less(HALF_BOXES).select(triangle[at], boxes[at]), NO_NODE));
        self.write_data(instruction.dst, &result, D16::No);
    }
}
