//! The pictures of the frame in hand: reading them, and keeping what changed.

use std::ops::Range;

use puck_command_processor::Backend;
use puck_hardware::GuestAddress;
use puck_hardware::format::{Format, Packing};
use puck_hardware::surface::{Layout, View};
use puck_vulkan::{Error, Probe, Result, Source, Vulkan};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::bindings::Resource;
use super::texture;
use crate::decode::descriptors::level_extent;
use crate::frame::{Frame, Picture, Shape, Shown, Version};
use crate::pixels::patch;
use crate::store::Blob;
use crate::texel::{DWORD, GREY};

/// A texture with smaller levels is shown by the first that has no more texels than this.
const TEXTURE_TEXELS: u32 = 512 * 512;
/// Of a texture's slices, this many are shown: the faces of a cube.
const TEXTURE_SLICES: usize = 6;
/// How much of a buffer that is only read is kept.
const BUFFER_START: u64 = 1024;
/// When the pictures in hand take more than this, they are dropped, and go on as new ones.
const MOST_LIVE_BYTES: usize = 1 << 30;
/// A key follows patches of this many times the picture's size, which bounds the work of a seek.
const KEY_DISTANCE: usize = 8;

/// Tells the memory that a picture shows from all other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub address: GuestAddress,
    pub shape: Shape,
    /// For an image, its swizzle mode, its level and its first slice.
    pub part: Option<[u32; 3]>,
}

/// The last version of a picture.
pub(super) struct Live {
    pub picture: usize,
    pub bytes: Vec<u8>,
    /// For an image, where its elements lie, and how it was read last.
    pub image: Option<(Layout, Format, [u32; 4])>,
    pub range: Range<u64>,
    since_key: usize,
}

#[derive(Default)]
pub(super) struct Gallery {
    pub live: FxHashMap<Key, Live>,
    /// The images that nothing has written since they were read, each with its memory and whether it has metadata.
    current: FxHashMap<Key, (Range<u64>, bool)>,
    live_bytes: usize,
    /// How many bytes were read from the GPU.
    pub effort: usize,
    starts: FxHashMap<u64, Blob>,
    spare: Vec<u8>,
}

/// The memory of the part of a surface that is bound.
pub(super) fn memory_of(frame: &Frame, resource: &Resource) -> Range<u64> {
    match resource {
        Resource::Buffer(range) => range.clone(),
        Resource::Image(source, _) => {
            let View { surface, levels, slices, .. } = &source.view;
            surface.layout(frame.guest).map_or(0..0, |layout| layout.range(levels.start, slices.clone()))
        }
    }
}

pub(super) fn overlap(first: &Range<u64>, second: &Range<u64>) -> bool {
    first.start < second.end && second.start < first.end
}

/// The format of a view's picture.
fn shown_format(view: &View) -> Result<Format> {
    match view.format.packing {
        Packing::Channels | Packing::SharedExponent => Ok(view.format),
        Packing::Block(kind) => Ok(texture::decoded_format(kind, view.format.number)),
        _ => Err(Error::Unsupported("its format has no preview".to_owned())),
    }
}

fn too_large() -> Error {
    Error::Unsupported(format!("it is larger than {} MiB", Shape::LARGEST >> 20))
}

impl Key {
    fn of_level(view: &View, format: Format, level: u32, most_slices: usize) -> Self {
        let [width, height] = level_extent(view, level).map(|size| size as usize);
        let plane = Shape {
            samples: view.surface.samples as usize,
            ..Shape::plane(width, height, format.bytes() as usize)
        };
        let shrink = if view.surface.volume { level - view.levels.start } else { 0 };
        let slices =
            (view.slices.len() >> shrink).min(most_slices).min(Shape::LARGEST / plane.bytes()).max(1);
        let part = Some([view.surface.mode, level, view.slices.start]);
        Self { address: view.surface.address, shape: Shape { slices, ..plane }, part }
    }
}

impl Gallery {
    /// Notes that `range` is being written. Through metadata, a write of any size can clear an image elsewhere.
    pub fn invalidate(&mut self, range: &Range<u64>, may_clear: bool) {
        self.current
            .retain(|_, (memory, has_metadata)| !(overlap(memory, range) || may_clear && *has_metadata));
    }

    /// What `resource` holds now. If that is new, `draw` made it so.
    pub fn look(
        &mut self,
        (vulkan, probe): (&mut Vulkan, &mut Probe),
        frame: &mut Frame,
        (resource, is_whole): (&Resource, bool),
        draw: Option<usize>,
    ) -> Result<Shown> {
        match resource {
            Resource::Buffer(range) => {
                let (address, size) = (GuestAddress::new(range.start), (range.end - range.start) as usize);
                if Shape::buffer(size.div_ceil(4)).bytes() > Shape::LARGEST {
                    return Err(too_large());
                }
                let mut bytes = vec![0; size];
                vulkan.read(address, &mut bytes)?;
                Ok(self.keep_buffer(frame, address, bytes, draw))
            }
            Resource::Image(source, channels) => {
                let format = shown_format(&source.view)?;
                let key = self.key(&source.view, format, is_whole);
                if !self.current.contains_key(&key) {
                    self.read_image((vulkan, probe), frame, (source, key), draw)?;
                }
                let live = self.live.get_mut(&key).ok_or_else(too_large)?;
                live.image.iter_mut().for_each(|image| (image.1, image.2) = (format, *channels));
                let version = frame.pictures[live.picture].versions.len() - 1;
                Ok(Shown { picture: live.picture, version, format, channels: *channels })
            }
        }
    }

    /// Whether a texture has a picture already.
    pub fn has(&self, resource: &Resource) -> bool {
        let Resource::Image(source, _) = resource else { return false };
        shown_format(&source.view)
            .is_ok_and(|format| self.live.contains_key(&self.key(&source.view, format, false)))
    }

    /// A texture is shown small, unless it has been drawn to.
    fn key(&self, view: &View, format: Format, is_whole: bool) -> Key {
        let whole = Key::of_level(view, format, view.levels.start, usize::MAX);
        if is_whole || self.live.contains_key(&whole) {
            return whole;
        }
        let is_small = |&level: &u32| level_extent(view, level).iter().product::<u32>() <= TEXTURE_TEXELS;
        Key::of_level(
            view,
            format,
            view.levels.clone().find(is_small).unwrap_or(view.levels.end - 1),
            TEXTURE_SLICES,
        )
    }

    fn read_image(
        &mut self,
        (vulkan, probe): (&mut Vulkan, &mut Probe),
        frame: &mut Frame,
        (source, key): (&Source, Key),
        draw: Option<usize>,
    ) -> Result<()> {
        let (view, [_, level, first]) = (&source.view, key.part.unwrap_or_default());
        let layout =
            view.surface.layout(frame.guest).map_err(|error| Error::Unsupported(error.to_string()))?;
        if key.shape.bytes() > Shape::LARGEST
            || layout.levels[level as usize].size > 4 * Shape::LARGEST as u64
        {
            return Err(too_large());
        }
        let (mut bytes, slices) = (std::mem::take(&mut self.spare), first..first + key.shape.slices as u32);
        bytes.clear();
        for slice in slices.clone() {
            match view.format.packing {
                Packing::Block(kind) => texture::read(
                    vulkan,
                    (&layout, &key.shape),
                    (kind, view.format),
                    (level, slice),
                    &mut bytes,
                )?,
                _ => probe.read(vulkan, source, (level, slice), &mut bytes)?,
            }
        }
        let (range, is_plain) = (layout.range(level, slices), view.format.block() == [1, 1]);
        let live = self.keep(frame, key, bytes, draw);
        (live.range, live.image) = (range.clone(), is_plain.then_some((layout, view.format, GREY)));
        self.current.insert(key, (range, source.has_metadata));
        Ok(())
    }

    pub fn keep_buffer(
        &mut self,
        frame: &mut Frame,
        address: GuestAddress,
        bytes: Vec<u8>,
        draw: Option<usize>,
    ) -> Shown {
        let key = Key { address, shape: Shape::buffer(bytes.len().div_ceil(4)), part: None };
        let range = address.get()..address.get() + bytes.len() as u64;
        let live = self.keep(frame, key, bytes, draw);
        live.range = range;
        live.shown(frame)
    }

    /// Makes `bytes` the last version of a picture.
    pub fn keep(
        &mut self,
        frame: &mut Frame,
        key: Key,
        mut bytes: Vec<u8>,
        draw: Option<usize>,
    ) -> &mut Live {
        let Key { address, shape, .. } = key;
        bytes.resize(shape.bytes(), 0);
        self.effort = self.effort.saturating_add(bytes.len());
        let live = self.live.entry(key).or_insert_with(|| {
            self.live_bytes += bytes.len();
            frame.pictures.push(Picture { address, shape, versions: Vec::new() });
            Live {
                picture: frame.pictures.len() - 1,
                bytes: vec![0; bytes.len()],
                image: None,
                range: 0..0,
                since_key: 0,
            }
        });
        let (store, versions) = (&mut frame.store, &mut frame.pictures[live.picture].versions);
        let (runs, change) = patch(&shape, &live.bytes, &bytes);
        if change.count != 0 || versions.is_empty() {
            live.since_key += runs.len();
            let key = (live.since_key > KEY_DISTANCE * bytes.len().max(1 << 20)).then(|| {
                live.since_key = 0;
                store.put(&patch(&shape, &vec![0; bytes.len()], &bytes).0)
            });
            versions.push(Version { patch: store.put(&runs), key, hash: xxh3_64(&bytes), draw, change });
        }
        self.spare = std::mem::replace(&mut live.bytes, bytes);
        live
    }

    /// Keeps memory bounded. It comes between two draws.
    pub fn trim(&mut self) {
        if self.live_bytes > MOST_LIVE_BYTES {
            *self = Self { effort: self.effort, ..Self::default() };
        }
    }

    /// The first bytes of a buffer, and their hash.
    pub fn start(
        &mut self,
        vulkan: &mut Vulkan,
        frame: &mut Frame,
        range: &Range<u64>,
    ) -> Result<(Blob, u32)> {
        let mut bytes = vec![0; BUFFER_START.min(range.end - range.start) as usize];
        vulkan.memory().check(GuestAddress::new(range.start), bytes.len() as u64)?;
        vulkan.read(GuestAddress::new(range.start), &mut bytes)?;
        let hash = xxh3_64(&bytes);
        Ok((*self.starts.entry(hash).or_insert_with(|| frame.store.put(&bytes)), hash as u32))
    }
}

impl Live {
    pub fn shown(&self, frame: &Frame) -> Shown {
        let (format, channels) = self.image.as_ref().map_or((DWORD, GREY), |image| (image.1, image.2));
        Shown {
            picture: self.picture,
            version: frame.pictures[self.picture].versions.len() - 1,
            format,
            channels,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pixels::Player;

    #[test]
    fn any_version_comes_back_in_any_order_across_keys() {
        // Each differs from the last at both ends of every row, so that patches are as large as the picture.
        let version = |number: usize| {
            let mut row = vec![0; 4 * 512];
            (row[0], row[number], row[4 * 512 - 1]) = (number as u8, 0xff, number as u8);
            row.repeat(512)
        };
        let (mut gallery, mut frame) = (Gallery::default(), Frame::default());
        let kept: Vec<_> = (1..=10)
            .map(|number| gallery.keep_buffer(&mut frame, GuestAddress::new(0), version(number), None))
            .collect();
        frame.store.close();
        assert!(frame.pictures[0].versions[..9].iter().any(|version| version.key.is_some()));
        let mut player = Player::new(&frame);
        for index in [9, 1, 2, 8] {
            assert!(player.contents(&kept[index]).unwrap() == version(index + 1), "version {index}");
        }
    }
}
