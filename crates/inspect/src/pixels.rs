//! Patches between the versions of a picture.
//!
//! A patch is a list of runs: a `u32` offset, a `u32` length, and that many bytes to XOR with.

use crate::Damaged;
use crate::frame::{Area, Frame, Shape, Shown};
use crate::store::{Blob, Reader};

/// The patch between two versions, and where they differ.
pub(crate) fn patch(shape: &Shape, old: &[u8], new: &[u8]) -> (Vec<u8>, Area) {
    let (size, row_bytes) = (shape.element_bytes, shape.width * shape.element_bytes);
    let (mut patch, mut area) = (Vec::new(), Area::default());
    let rows = old.chunks_exact(row_bytes).zip(new.chunks_exact(row_bytes)).enumerate();
    for (row, (old, new)) in rows.filter(|(_, (old, new))| old != new) {
        let differs = |(old, new): (&u8, &u8)| old != new;
        let first = old.iter().zip(new).position(differs).unwrap_or(0) / size;
        let last = old.iter().zip(new).rposition(differs).unwrap_or(0) / size;
        let run = first * size..(last + 1) * size;
        patch.extend(((row * row_bytes + run.start) as u32).to_le_bytes());
        patch.extend((run.len() as u32).to_le_bytes());
        let start = patch.len();
        patch.extend(old[run.clone()].iter().zip(&new[run]).map(|(old, new)| old ^ new));
        let count = patch[start..].chunks_exact(size).filter(|element| is_set(element)).count();
        area.add(count, [first, last], row % shape.height);
    }
    (patch, area)
}

fn is_set(element: &[u8]) -> bool {
    element.iter().any(|&byte| byte != 0)
}

/// Shows `visit` the offset and the bytes of each run of a patch for a picture of `size` bytes.
fn runs(mut patch: &[u8], size: usize, mut visit: impl FnMut(usize, &[u8])) -> Result<(), Damaged> {
    while let Some((header, rest)) = patch.split_first_chunk::<8>() {
        let [offset, length] = bytemuck::pod_read_unaligned::<[u32; 2]>(header).map(|it| it as usize);
        let split = rest.split_at_checked(length).filter(|_| offset + length <= size);
        let (bytes, rest) = split.ok_or(Damaged("a patch does not fit its picture"))?;
        visit(offset, bytes);
        patch = rest;
    }
    Ok(())
}

/// Plays the pictures of a frame.
pub(crate) struct Player<'a> {
    pub frame: &'a Frame,
    reader: Reader<'a>,
    /// The pictures that were asked for last, each with how many of its versions are applied.
    recent: Vec<(usize, usize, Vec<u8>)>,
}

impl<'a> Player<'a> {
    /// As many as a draw has targets.
    const KEPT: usize = 10;

    pub fn new(frame: &'a Frame) -> Self {
        Self { frame, reader: Reader::new(&frame.store), recent: Vec::new() }
    }

    pub fn contents(&mut self, shown: &Shown) -> Result<Vec<u8>, Damaged> {
        let versions = &self.frame.pictures[shown.picture].versions[..=shown.version];
        let key = versions.iter().rposition(|version| version.key.is_some());
        let known = self.recent.iter().position(|recent| recent.0 == shown.picture);
        let known = known.map(|index| self.recent.remove(index));
        let is_near = |applied: usize| applied <= versions.len() && key.is_none_or(|key| key < applied);
        let (applied, mut bytes) = match known {
            Some((_, applied, bytes)) if is_near(applied) => (applied, bytes),
            _ => {
                let mut bytes = vec![0; self.frame.shape(shown).bytes()];
                key.and_then(|key| versions[key].key).map_or(Ok(()), |key| self.apply(key, &mut bytes))?;
                (key.map_or(0, |key| key + 1), bytes)
            }
        };
        versions[applied..].iter().try_for_each(|version| self.apply(version.patch, &mut bytes))?;
        self.recent.insert(0, (shown.picture, versions.len(), bytes.clone()));
        self.recent.truncate(Self::KEPT);
        Ok(bytes)
    }

    pub fn apply(&mut self, patch: Blob, bytes: &mut [u8]) -> Result<(), Damaged> {
        runs(self.reader.get(patch)?, bytes.len(), |offset, run| {
            bytes[offset..].iter_mut().zip(run).for_each(|(byte, flips)| *byte ^= flips);
        })
    }

    /// Shows `visit` the number of each element that a patch changes.
    pub fn each_changed(
        &mut self,
        shape: &Shape,
        patch: Blob,
        mut visit: impl FnMut(usize),
    ) -> Result<(), Damaged> {
        runs(self.reader.get(patch)?, shape.bytes(), |offset, run| {
            let elements = run.chunks_exact(shape.element_bytes).zip(offset / shape.element_bytes..);
            elements.filter(|(element, _)| is_set(element)).for_each(|(_, index)| visit(index));
        })
    }
}
