//! The results that an input recorded, as pictures beside those of the replay.

use std::collections::BTreeMap;

use puck_capture::{Expected, Scanout};
use puck_gpu::Checked;
use puck_hardware::GuestAddress;

use super::gallery::{Gallery, Key, Live, overlap};
use crate::frame::{Frame, Shape, Shown, Wrong};
use crate::pixels::patch;
use crate::texel::{IN_ORDER, RGBA8};

/// How many failures of a frame are listed, and how many are looked for in its pictures.
const MOST_FAILURES: usize = 256;

/// Some memory that is not as expected.
struct Piece {
    failure: String,
    found: Vec<u8>,
    /// What was found, with the expected elements where they are beyond the tolerance.
    corrected: Vec<u8>,
}

/// The first results of a frame that are wrong. A capture has many pieces after one submission.
#[derive(Default)]
pub(super) struct Results {
    pieces: BTreeMap<u64, Piece>,
    is_settled: bool,
}

fn corrected(expected: &Expected, found: &[u8]) -> Vec<u8> {
    let mut corrected = found.to_vec();
    expected
        .differing(found)
        .for_each(|range| corrected[range.clone()].copy_from_slice(&expected.bytes[range]));
    corrected
}

/// Keeps a presented frame.
pub(super) fn screen(gallery: &mut Gallery, frame: &mut Frame, scanout: &Scanout, rgba: Vec<u8>) -> Shown {
    let shape = Shape::plane(scanout.width as usize, scanout.height as usize, 4);
    let live = gallery.keep(frame, Key { address: scanout.address, shape, part: None }, rgba, None);
    Shown { format: RGBA8, channels: IN_ORDER, ..live.shown(frame) }
}

fn add(frame: &mut Frame, failure: &str, (shown, found): (Shown, &[u8]), corrected: &[u8]) {
    let patch = frame.store.put(&patch(&frame.shape(&shown), found, corrected).0);
    frame.wrong.push(Wrong { failure: failure.to_owned(), found: shown, patch });
}

impl Results {
    pub fn check(&mut self, gallery: Option<&mut Gallery>, frame: &mut Frame, checked: &Checked<'_>) {
        let Checked { address, scanout, expected, found, failure: Some(failure) } = *checked else { return };
        let has_room = frame.failures.len() < MOST_FAILURES;
        frame.failures.extend(has_room.then(|| failure.to_owned()));
        match (gallery, scanout) {
            (Some(gallery), Some(scanout)) => {
                let shown = screen(gallery, frame, &scanout, found.to_vec());
                add(frame, failure, (shown, found), &corrected(expected, found));
            }
            (Some(_), None) if has_room && !self.is_settled => {
                let (failure, corrected) = (failure.to_owned(), corrected(expected, found));
                self.pieces.insert(address.get(), Piece { failure, found: found.to_vec(), corrected });
            }
            _ => {}
        }
    }

    /// Finds the wrong memory in the pictures that draws wrote. It comes before they change again.
    pub fn settle(&mut self, gallery: &mut Gallery, frame: &mut Frame) {
        if self.pieces.is_empty() {
            return;
        }
        let known = frame.wrong.len();
        let is_drawn =
            |live: &&Live| frame.pictures[live.picture].versions.iter().any(|it| it.draw.is_some());
        let mut drawn: Vec<_> = gallery.live.iter().filter(|(_, live)| is_drawn(live)).collect();
        drawn.sort_by_key(|(_, live)| live.picture);
        for (key, live) in drawn {
            if let Some((failure, corrected)) = self.correct(key, live) {
                add(frame, failure, (live.shown(frame), &live.bytes), &corrected);
            }
        }
        if let Some((address, mut piece)) = self.pieces.pop_first().filter(|_| frame.wrong.len() == known) {
            let shown = gallery.keep_buffer(frame, GuestAddress::new(address), piece.found.clone(), None);
            [&mut piece.found, &mut piece.corrected]
                .into_iter()
                .for_each(|it| it.resize(frame.shape(&shown).bytes(), 0));
            add(frame, &piece.failure, (shown, &piece.found), &piece.corrected);
        }
        *self = Self { is_settled: true, ..Self::default() };
    }

    /// A picture with the expected values of its wrong elements, if it has any, and the failure of the first.
    fn correct(&self, key: &Key, live: &Live) -> Option<(&str, Vec<u8>)> {
        let mut pieces = self.pieces.iter().map(|(&start, piece)| start..start + piece.found.len() as u64);
        if !pieces.any(|piece| overlap(&piece, &live.range)) {
            return None;
        }
        let (mut failure, mut corrected) = (None, live.bytes.clone());
        let elements = corrected.chunks_exact_mut(key.shape.element_bytes).take(key.shape.elements());
        for (index, element) in elements.enumerate() {
            let address = address_of(key, live, index);
            let Some((start, piece)) = self.pieces.range(..=address).next_back() else { continue };
            let place = (address - start) as usize..(address - start) as usize + element.len();
            // Otherwise a packet or the CPU has written there since.
            if piece.found.get(place.clone()) == Some(element) && piece.corrected[place.clone()] != *element {
                element.copy_from_slice(&piece.corrected[place]);
                failure.get_or_insert(&*piece.failure);
            }
        }
        failure.map(|failure| (failure, corrected))
    }
}

fn address_of(key: &Key, live: &Live, index: usize) -> u64 {
    let (Some((layout, ..)), Some([_, level, first])) = (&live.image, key.part) else {
        return live.range.start + 4 * index as u64;
    };
    let Shape { width, height, samples, .. } = key.shape;
    let plane = index / (width * height);
    let place = [index % width, index / width % height, first as usize + plane / samples, plane % samples];
    layout.address(level, place.map(|coordinate| coordinate as u32))
}
