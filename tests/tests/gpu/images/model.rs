//! A plain model of the texture unit, for one float channel and a white border.

use puck_hardware::descriptor::{ImageDescriptor, SamplerDescriptor};

use super::Texture;

/// The texels of the textures that the model is used with: noise from 0 to 1.
pub fn noise(level: u32, [x, y, z]: [u32; 3]) -> f32 {
    let seed = (((level * 31 + z) * 61 + y) * 127 + x + 1).wrapping_mul(0x9e37_79b9);
    ((seed ^ seed >> 15).wrapping_mul(0x85eb_ca6b) >> 24) as f32 / 256.0
}

/// One lane's request.
#[derive(Clone, Copy, Default)]
pub struct Request {
    /// The coordinates, and then the layer.
    pub place: [f32; 3],
    /// The level of detail with the instruction's bias.
    pub level: f32,
    pub lowest_level: f32,
    pub offsets: [i32; 3],
    /// A texel is 1 if this is less.
    pub reference: Option<f32>,
}

pub struct Model<'a> {
    pub texture: &'a Texture,
    pub image: ImageDescriptor,
    pub sampler: SamplerDescriptor,
}

/// The texel that `index` stands for under a clamp mode, or `None` for the border.
fn wrap(mode: u32, index: i32, size: i32) -> Option<u32> {
    let mirror = |index: i32| if index < 0 { -1 - index } else { index };
    let index = match mode {
        0 => index.rem_euclid(size),
        1 => size - 1 - mirror(index.rem_euclid(2 * size) - size),
        2 => index.clamp(0, size - 1),
        3 => mirror(index).min(size - 1),
        4 | 6 => index,
        _ => mirror(index),
    };
    (0..size).contains(&index).then_some(index as u32)
}

impl Model<'_> {
    /// The level of detail within the clamps.
    fn detail(&self, request: &Request) -> f32 {
        let [lowest, highest] =
            [self.sampler.min_lod(), self.sampler.max_lod()].map(|fixed| fixed as f32 / 256.0);
        (request.level + self.sampler.lod_bias_levels()).max(request.lowest_level).max(lowest).min(highest)
    }

    /// The levels of the surface that are read, with their weights.
    fn levels(&self, request: &Request) -> Vec<(u32, f32)> {
        let level =
            (self.detail(request) + self.image.base_level() as f32).max(self.image.min_lod() as f32 / 256.0);
        let level = level.min(self.texture.levels as f32 - 1.0);
        match self.sampler.mip_filter() {
            0 => vec![(self.image.base_level(), 1.0)],
            1 => vec![(level.round() as u32, 1.0)],
            _ => vec![(level as u32, 1.0 - level.fract()), (level.ceil() as u32, level.fract())],
        }
    }

    /// The place along an axis, in texels of a level.
    fn texels(&self, request: &Request, level: u32, axis: usize) -> f32 {
        let size = self.texture.size_of(level)[axis] as f32;
        let scale = if self.sampler.force_unnormalized() { 1.0 } else { size };
        let place = request.place[axis] * scale + request.offsets[axis] as f32;
        let edge = size - 1e-4;
        match self.sampler.clamps()[axis] {
            4 => place.clamp(0.0, edge),
            5 => place.clamp(-edge, edge),
            _ => place,
        }
    }

    fn texel(&self, request: &Request, level: u32, indices: [i32; 3]) -> f32 {
        let (size, axes) = (self.texture.size_of(level), self.texture.kind.axes());
        let along = |axis: usize| match axis < axes {
            true => wrap(self.sampler.clamps()[axis], indices[axis], size[axis] as i32),
            false if axis == 2 && self.texture.kind.has_layers() => {
                Some((request.place[axes] as u32).min(size[2] - 1))
            }
            false => Some(0),
        };
        let value = (|| Some(noise(level, [along(0)?, along(1)?, along(2)?])))().unwrap_or(1.0);
        request.reference.map_or(value, |reference| f32::from(reference < value))
    }

    pub fn sample(&self, request: &Request) -> f32 {
        let filter = if self.detail(request) > 0.0 {
            self.sampler.xy_min_filter()
        } else {
            self.sampler.xy_mag_filter()
        };
        let mut texels = Vec::new();
        for (level, share) in self.levels(request) {
            let mut taps = vec![([0; 3], share)];
            for axis in 0..self.texture.kind.axes() {
                let own_filter = self.sampler.z_filter().checked_sub(1).filter(|_| axis == 2);
                let place = self.texels(request, level, axis);
                let is_point = self.sampler.xy_min_filter() | self.sampler.xy_mag_filter() == 0;
                let texel = if is_point && !self.sampler.trunc_coord() {
                    (place * 256.0).round_ties_even() / 256.0
                } else {
                    place
                };
                let place = if own_filter.unwrap_or(filter) == 1 { place - 0.5 } else { texel.floor() };
                let fraction = place - place.floor();
                let split = |(mut indices, weight): ([i32; 3], f32)| {
                    [(0, 1.0 - fraction), (1, fraction)].map(|(step, part)| {
                        indices[axis] = place.floor() as i32 + step;
                        (indices, weight * part)
                    })
                };
                taps = taps.into_iter().flat_map(split).collect();
            }
            texels.extend(
                taps.into_iter()
                    .filter(|tap| tap.1 > 0.0)
                    .map(|(at, weight)| (self.texel(request, level, at), weight)),
            );
        }
        match self.sampler.filter_mode() {
            0 => texels.iter().map(|(value, weight)| value * weight).sum(),
            1 => texels.iter().map(|texel| texel.0).fold(1.0, f32::min),
            _ => texels.iter().map(|texel| texel.0).fold(0.0, f32::max),
        }
    }

    /// The four texels around the place, or else in its row.
    pub fn gather(&self, request: &Request, in_a_row: bool) -> [f32; 4] {
        let level = self.levels(request)[0].0;
        let [x, y] = [0, 1].map(|axis| self.texels(request, level, axis));
        let (steps, y) = match in_a_row {
            true => ([[-1, 0], [0, 0], [1, 0], [2, 0]], y),
            false => ([[0, 1], [1, 1], [1, 0], [0, 0]], y - 0.5),
        };
        steps.map(|[across, down]| {
            self.texel(request, level, [(x - 0.5).floor() as i32 + across, y.floor() as i32 + down, 0])
        })
    }
}
