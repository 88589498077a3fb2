//! What there is to draw: meshes, textures, objects, lights and the camera. Nothing here calls Vulkan.

use std::f32::consts::{PI, TAU};

use bytemuck::{Pod, Zeroable};

use crate::Size;

pub const MESHES: u32 = 4;
/// The props that the GPU culls are drawn in this many batches, each with a pipeline of its own.
pub const BATCHES: u32 = 16;
pub const CASCADES: usize = 3;
const MAX_LIGHTS: usize = 256;
const NEAR: f32 = 0.5;
const FAR: f32 = 300.0;
/// The axes of the sun's view. The last points at the sun.
const SUN_AXES: [Vector; 3] = [[0.6, 0.0, -0.8], [0.64, -0.6, 0.48], [0.48, 0.8, 0.36]];

type Vector = [f32; 3];
type Matrix = [[f32; 4]; 4];

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Object {
    /// The centre, and the size.
    place: [f32; 4],
    /// The colour, and how fast it turns.
    tint: [f32; 4],
    material: u32,
    pub mesh: u32,
    batch: u32,
    unused: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Frame {
    views: [Matrix; 1 + CASCADES],
    camera: [[f32; 4]; 4],
    time: f32,
    light_count: u32,
    unused: [u32; 2],
    lights: [[[f32; 4]; 2]; MAX_LIGHTS],
}

/// A number from 0 to 1 that depends only on its arguments.
fn random(index: u32, stream: u32) -> f32 {
    // The first numbers of neighbouring seeds are alike, and those of their forks are not.
    fastrand::Rng::with_seed(u64::from(index) << 8 | u64::from(stream)).fork().f32()
}

/// Half the side of the square that the objects stand on.
fn reach(size: &Size) -> f32 {
    1.5 * (size.objects as f32).sqrt()
}

/// The objects that the CPU draws, the first of which is the ground, and then the props.
pub fn objects(size: &Size) -> Vec<Object> {
    let object = |index: u32| {
        let [x, z] = [0, 1].map(|axis| (2.0 * random(index, axis) - 1.0) * reach(size));
        let scale = (0.5 + random(index, 2)) * if index < size.objects { 0.8 } else { 0.3 };
        let [red, green, blue] = [3, 4, 5].map(|stream| 0.4 + 0.6 * random(index, stream));
        Object {
            place: [x, scale * (0.5 + 2.0 * random(index, 6).powi(4)), z, scale],
            tint: [red, green, blue, TAU * random(index, 7)],
            material: (random(index, 8) * size.textures as f32) as u32,
            mesh: index / BATCHES % MESHES,
            batch: index % BATCHES,
            unused: 0,
        }
    };
    let side = 1.3 * reach(size);
    let ground = Object { place: [0.0, -side, 0.0, side], tint: [0.5, 0.5, 0.5, 0.0], ..object(0) };
    std::iter::once(ground).chain((1..size.objects + size.props).map(object)).collect()
}

/// Positions, normals and coordinates of a box, a ball, a drum and a rounded diamond, and the indices of each.
pub fn meshes(rings: u32) -> (Vec<[f32; 8]>, Vec<u16>) {
    const ROUNDNESS: [[f32; 2]; MESHES as usize] = [[0.1, 0.1], [1.0, 1.0], [0.2, 1.0], [1.6, 1.6]];
    let columns = 2 * rings + 1;
    let vertex = |[up, around]: [f32; 2], index: u32| {
        let (u, v) =
            ((index % columns) as f32 / (columns - 1) as f32, (index / columns) as f32 / rings as f32);
        let power =
            |base: f32, power| if base.abs() < 1e-5 { 0.0 } else { base.abs().powf(power).copysign(base) };
        let point = |up, around| {
            let ring = power((PI * v).sin(), up);
            [
                ring * power((TAU * u).cos(), around),
                power((PI * v).cos(), up),
                ring * power((TAU * u).sin(), around),
            ]
        };
        let ([x, y, z], [a, b, c]) = (point(up, around), point(2.0 - up, 2.0 - around));
        [x, y, z, a, b, c, 2.0 * u, v]
    };
    let vertices =
        ROUNDNESS.iter().flat_map(|&shape| (0..columns * (rings + 1)).map(move |at| vertex(shape, at)));
    let corners = (0..columns * rings).filter(|at| at % columns != columns - 1);
    let indices =
        corners.flat_map(|at| [0, 1, columns, 1, columns + 1, columns].map(|step| (at + step) as u16));
    (vertices.collect(), indices.collect())
}

/// RGBA texels of a pattern that repeats.
pub fn texels(index: u32, side: u32) -> Vec<u8> {
    let wave = |stream| {
        let (periods, phase) = ((1.0 + 4.0 * random(index, stream)).floor(), random(index, stream + 8));
        (0..side).map(|at| (TAU * (periods * at as f32 / side as f32 + phase)).sin()).collect::<Vec<_>>()
    };
    let waves = [16, 17, 18, 19].map(|stream| (wave(stream), wave(stream + 4)));
    let mut texels = Vec::new();
    for (x, y) in (0..side as usize).flat_map(|y| (0..side as usize).map(move |x| (x, y))) {
        texels.extend(waves.iter().map(|(across, down)| (150.0 + 100.0 * across[x] * down[y]) as u8));
    }
    texels
}

fn dot(a: Vector, b: Vector) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The row of a matrix that gives `scale` times the distance along `axis` from `origin`, plus `offset`.
fn row(axis: Vector, origin: Vector, scale: f32, offset: f32) -> [f32; 4] {
    [axis[0] * scale, axis[1] * scale, axis[2] * scale, offset - dot(axis, origin) * scale]
}

impl Frame {
    /// The camera circles the middle of the field, and the lights drift.
    pub fn at(size: &Size, number: u32) -> Self {
        let (time, reach) = (number as f32 / 60.0, reach(size));
        let ((sin, cos), (dip, level)) = ((0.4 + 0.05 * time).sin_cos(), 0.33f32.sin_cos());
        let eye = [-reach * sin, 3.0 + 0.12 * reach, -reach * cos];
        let (forward, right, up) =
            ([level * sin, -dip, level * cos], [-cos, 0.0, sin], [dip * sin, level, dip * cos]);
        let (high, depth) = (0.5, FAR / (FAR - NEAR));
        let wide = high * size.pixels[0] as f32 / size.pixels[1] as f32;
        let camera = [
            (right, 1.0 / wide, 0.0),
            (up, -1.0 / high, 0.0),
            (forward, depth, -NEAR * depth),
            (forward, 1.0, 0.0),
        ];
        let cascade = |share: f32| {
            let radius = share * reach;
            let centre = [eye[0] + 0.8 * radius * sin, 0.0, eye[2] + 0.8 * radius * cos];
            let [x, y] = [0, 1].map(|axis| row(SUN_AXES[axis], centre, 1.0 / radius, 0.0));
            [x, y, row(SUN_AXES[2], centre, -0.2 / reach, 0.5), [0.0, 0.0, 0.0, 1.0]]
        };
        let light = |index: usize| {
            let random = |stream: u32| random(index as u32, 40 + stream);
            let [x, z] =
                [0, 1].map(|axis| (2.0 * random(axis) - 1.0) * reach + (time + TAU * random(2 + axis)).sin());
            [[x, 2.0, z, 7.0], [2.0 * random(4), 2.0 * random(5), 2.0 * random(6), 0.0]]
        };
        let scaled =
            |(vector, scale): (Vector, f32)| [vector[0], vector[1], vector[2], 0.0].map(|it| it * scale);
        Self {
            views: [
                camera.map(|(axis, scale, offset)| row(axis, eye, scale, offset)),
                cascade(0.3),
                cascade(0.65),
                cascade(1.3),
            ],
            camera: [(eye, 1.0), (right, wide), (up, high), (forward, 1.0)].map(scaled),
            time,
            light_count: size.lights,
            unused: [0; 2],
            lights: std::array::from_fn(light),
        }
    }

    /// Whether some of `object` may be in a view: the camera's is 0, and the cascades' follow.
    pub fn sees(&self, view: usize, object: &Object) -> bool {
        let [x, y, z, size] = object.place;
        let [across, down, _, w] = self.views[view];
        let place = |row: [f32; 4]| row[0] * x + row[1] * y + row[2] * z + row[3];
        let margin = |row: [f32; 4]| 2.0 * size * (row[0].abs() + row[1].abs() + row[2].abs());
        place(across).abs() <= place(w) + margin(across) + margin(w)
            && place(down).abs() <= place(w) + margin(down) + margin(w)
    }
}
