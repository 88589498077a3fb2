//! Two pictures of one shape, element by element.

use puck_gpu::Frame as Image;
use serde::Serialize;

use crate::frame::{Area, Shape, Shown};
use crate::texel::{selected, values};

#[derive(Serialize)]
pub(crate) struct Pictures {
    pub shape: Shape,
    /// The elements that differ.
    pub area: Area,
    /// The x, y and plane of the one that differs most.
    pub worst: [usize; 3],
    /// Its value on each side.
    values: [String; 2],
    #[serde(skip)]
    pub shown: [Shown; 2],
    #[serde(skip)]
    pub bytes: [Vec<u8>; 2],
    /// For each element, 0 if it agrees, or else up to 255 for the one that differs most.
    #[serde(skip)]
    pub distances: Vec<u8>,
}

/// The distance of two numbers in 255ths, of 1 or of the larger of them.
fn levels_between(first: f64, second: f64) -> f64 {
    match 255.0 * (first - second).abs() / first.abs().max(second.abs()).max(1.0) {
        _ if first == second || first.is_nan() && second.is_nan() => 0.0,
        // A level of an 8-bit channel must not come to a little more than 1.
        levels if levels.is_finite() => levels * (1.0 - 1e-9),
        _ => f64::MAX,
    }
}

impl Pictures {
    /// Elements within `levels` of each other agree, unless that is 0 and their bits differ.
    pub fn new(shape: Shape, shown: [Shown; 2], bytes: [Vec<u8>; 2], levels: f64) -> Self {
        let (area, distances) = (Area::default(), vec![0; shape.bytes() / shape.element_bytes]);
        let mut pictures =
            Self { shape, area, worst: [0; 3], values: Default::default(), shown, bytes, distances };
        let mut worst = (-1.0, 0);
        for index in 0..shape.elements() {
            let elements = pictures.elements(index);
            if elements[0] == elements[1] {
                continue;
            }
            let distance = pictures.distance(elements);
            if distance > levels || levels == 0.0 {
                pictures.distances[index] = distance.ceil().clamp(1.0, 255.0) as u8;
                pictures.area.add(1, [index % shape.width; 2], index / shape.width % shape.height);
                worst = if distance > worst.0 { (distance, index) } else { worst };
            }
        }
        let (greatest, index) = (worst.0.ceil().clamp(1.0, 255.0) as usize, worst.1);
        pictures
            .distances
            .iter_mut()
            .for_each(|distance| *distance = (255 * usize::from(*distance) / greatest) as u8);
        pictures.worst =
            [index % shape.width, index / shape.width % shape.height, index / shape.width / shape.height];
        pictures.values = [0, 1].map(|side| pictures.text(side, index));
        pictures
    }

    fn elements(&self, index: usize) -> [&[u8]; 2] {
        self.bytes
            .each_ref()
            .map(|bytes| &bytes[index * self.shape.element_bytes..][..self.shape.element_bytes])
    }

    fn distance(&self, [first, second]: [&[u8]; 2]) -> f64 {
        let by_byte = || {
            first.iter().zip(second).map(|(first, second)| first.abs_diff(*second)).max().unwrap_or(0).into()
        };
        if let (Some(_), Ok(first), Ok(second)) = (self.shape.dwords, first.try_into(), second.try_into()) {
            // Nothing says whether a buffer holds pixels or floats. Small integers would all pass as floats.
            let floats = [first, second].map(f32::from_le_bytes);
            let are_floats = floats.iter().all(|float| float.is_normal());
            return if are_floats {
                levels_between(floats[0].into(), floats[1].into()).min(by_byte())
            } else {
                by_byte()
            };
        }
        let pairs =
            values(&self.shown[0].format, first).into_iter().zip(values(&self.shown[1].format, second));
        let is_integer = self.shown[0].format.number.is_integer();
        pairs
            .map(
                |(first, second)| {
                    if is_integer { (first - second).abs() } else { levels_between(first, second) }
                },
            )
            .fold(0.0, f64::max)
    }

    fn color(&self, side: usize, index: usize) -> [f64; 4] {
        selected(values(&self.shown[side].format, self.elements(index)[side]), self.shown[side].channels)
    }

    fn text(&self, side: usize, index: usize) -> String {
        let color = self.color(side, index);
        let short =
            |value: f64| format!("{}", if value.abs() < 1e6 { (value * 1e6).round() / 1e6 } else { value });
        match self.shape.dwords {
            Some(_) => format!("{:#010x}", color[0] as u32),
            None => format!("({})", color.map(short).join(", ")),
        }
    }

    pub fn remarks(&self, name: &str, sides: [&str; 2]) -> [String; 2] {
        let (count, all, [x, y, plane]) = (self.area.count, self.shape.elements(), self.worst);
        let [left, top, right, bottom] = self.area.bounds.unwrap_or_default();
        let plane = if self.shape.slices * self.shape.samples > 1 {
            format!(" of plane {plane}")
        } else {
            String::new()
        };
        let (extent, place) = match self.shape.dwords {
            Some(_) => ("dwords".to_owned(), format!("byte {:#x}", 4 * (y * self.shape.width + x))),
            None => {
                (format!("pixels, from ({left}, {top}) to ({right}, {bottom})"), format!("({x}, {y}){plane}"))
            }
        };
        let [first, second] = &self.values;
        [
            format!("{name} differs in {count} of {all} {extent}"),
            format!("most at {place}: {} {first}, {} {second}", sides[0], sides[1]),
        ]
    }

    /// The plane of the worst element on each side, and their difference: the second dimmed, with what differs
    /// from red for little to yellow for much.
    pub fn images(&self) -> [Image; 3] {
        let Shape { width, height, .. } = self.shape;
        let plane = self.worst[2] * width * height..(self.worst[2] + 1) * width * height;
        let colors = |side| plane.clone().map(move |index| self.color(side, index));
        let greatest = [0, 1]
            .into_iter()
            .flat_map(colors)
            .flatten()
            .filter(|value| value.is_finite())
            .fold(1.0, f64::max);
        let scale = 255.0 / if self.shown[0].format.number.is_integer() { greatest } else { 1.0 };
        let opaque = |[red, green, blue, _]: [f64; 4]| {
            [red * scale, green * scale, blue * scale, 255.0].map(|it| it.round() as u8)
        };
        let [first, second]: [Vec<u8>; 2] = [0, 1].map(|side| colors(side).flat_map(opaque).collect());
        let marked =
            second.chunks_exact(4).zip(&self.distances[plane.clone()]).flat_map(|(pixel, &distance)| {
                let grey = pixel[0] / 12 + pixel[1] / 12 + pixel[2] / 12;
                if distance == 0 { [grey, grey, grey, 255] } else { [255, distance - 1, 0, 255] }
            });
        let marked = marked.collect();
        [first, second, marked].map(|rgba| Image { width: width as u32, height: height as u32, rgba })
    }
}
