//! One frame, as plain data. Its parts name each other by their places in its lists.

use std::ops::Range;

use puck_command_processor::Queue;
use puck_hardware::format::Format;
use puck_hardware::{Guest, GuestAddress};
use serde::{Deserialize, Serialize};

use crate::store::{Blob, Store};

/// All that happened between two presents.
#[derive(Default, Serialize, Deserialize)]
pub struct Frame {
    /// How many frames came before it.
    pub number: u64,
    /// The host GPU that ran it.
    pub device: String,
    pub(crate) guest: Guest,
    pub(crate) draws: Vec<Draw>,
    pub(crate) packets: Vec<Packet>,
    /// The draws, and the packets, that ran after the lists were full.
    pub(crate) unlisted: [u64; 2],
    pub(crate) passes: Vec<Pass>,
    /// Each nest of markers, outermost first.
    pub(crate) regions: Vec<Vec<String>>,
    pub(crate) groups: Vec<Group>,
    pub(crate) shaders: Vec<Shader>,
    pub(crate) pictures: Vec<Picture>,
    /// What was presented at its end.
    pub(crate) screen: Option<Shown>,
    pub(crate) refusals: Vec<Trouble>,
    pub(crate) faults: Vec<Trouble>,
    /// The messages of the input's expectations that failed.
    pub(crate) failures: Vec<String>,
    /// The first of those, as pictures.
    pub(crate) wrong: Vec<Wrong>,
    pub(crate) store: Store,
}

/// A draw or a dispatch.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Draw {
    pub is_dispatch: bool,
    /// Its packet's name and its counts.
    pub summary: String,
    pub address: GuestAddress,
    pub queue: String,
    /// How many of the frame's packets had been read when it ran.
    pub packets_end: usize,
    pub pass: usize,
    pub region: usize,
    /// The registers that differ from those of its queue's last draw, or else from reset: the address in the
    /// aperture, the old value and the new.
    pub changes: Vec<[u32; 3]>,
    pub state: Vec<usize>,
    pub shaders: Vec<usize>,
    pub outputs: Vec<Binding>,
    pub inputs: Vec<Binding>,
    pub nanoseconds: u64,
    pub refusals: Vec<Trouble>,
    pub faults: Vec<Trouble>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Packet {
    pub queue: Queue,
    pub address: GuestAddress,
    pub words: Vec<u32>,
    pub is_skipped: bool,
}

/// A run of draws to the same targets, or of dispatches.
#[derive(Serialize, Deserialize)]
pub(crate) struct Pass {
    pub targets: String,
}

/// A refusal or a fault.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trouble {
    pub cause: String,
    pub count: u64,
    /// The host feature or limit that a refusal names.
    pub lifted_by: Option<String>,
}

/// Related state, such as that of one colour target.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Group {
    pub name: String,
    pub rows: Vec<Row>,
}

/// One setting, as the guest asks for it and as the host was told.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Row {
    pub name: String,
    /// The register and field that it comes from.
    pub source: String,
    pub guest: String,
    pub host: String,
    /// The two usually read the same, and here they do not.
    pub disagrees: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Shader {
    pub name: String,
    pub stage: String,
    /// Of its machine code.
    pub hash: u32,
    /// How it runs on the host, or why it does not.
    pub form: String,
    pub assembly: Option<Blob>,
    pub ir: Option<Blob>,
    pub spirv: Option<Blob>,
}

/// A target, an image, a sampler or a buffer of one draw.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Binding {
    /// Its role, such as `color 0` or `pixel image 2`.
    pub name: String,
    pub description: String,
    /// The group with its descriptor's fields.
    pub fields: Option<usize>,
    /// What it holds; of an output, once the draw has run.
    pub shown: Option<Shown>,
    /// The version of an output before the draw.
    pub before: Option<usize>,
    /// The first bytes of a buffer that is only read, and their hash.
    pub start: Option<(Blob, u32)>,
    /// Why its contents are missing.
    pub note: Option<String>,
}

/// A version of a picture, and how to read it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Shown {
    pub picture: usize,
    pub version: usize,
    pub format: Format,
    /// Where red, green, blue and alpha come from, as a descriptor's selectors.
    pub channels: [u32; 4],
}

/// The elements of some guest memory in rows, through time.
#[derive(Serialize, Deserialize)]
pub(crate) struct Picture {
    pub address: GuestAddress,
    pub shape: Shape,
    pub versions: Vec<Version>,
}

/// Planes follow each other: the samples of the first slice, then of the next.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub width: usize,
    pub height: usize,
    pub slices: usize,
    pub samples: usize,
    pub element_bytes: usize,
    /// For a buffer, how many dwords there are before the padding of the last row.
    pub dwords: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Version {
    /// What turns the last version into this one, and back. The first starts from zeroes.
    pub patch: Blob,
    /// Now and then, what turns zeroes into this one.
    pub key: Option<Blob>,
    pub hash: u64,
    /// The draw that made it, unless packets or the CPU did.
    pub draw: Option<usize>,
    pub change: Area,
}

/// Some of a picture's elements.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Area {
    pub count: usize,
    /// The least and the greatest x and y among them, over all planes.
    pub bounds: Option<[usize; 4]>,
}

/// A result that is not what the input recorded.
#[derive(Serialize, Deserialize)]
pub(crate) struct Wrong {
    pub failure: String,
    pub found: Shown,
    /// What turns it into the recorded one, where that is beyond the tolerance.
    pub patch: Blob,
}

impl Area {
    /// Adds `count` elements of row `y`, which lie from `first` to `last`.
    pub fn add(&mut self, count: usize, [first, last]: [usize; 2], y: usize) {
        let [left, top, right, bottom] = self.bounds.unwrap_or([first, y, last, y]);
        self.bounds = Some([left.min(first), top.min(y), right.max(last), bottom.max(y)]);
        self.count += count;
    }
}

impl Shape {
    /// The most bytes that a picture has.
    pub const LARGEST: usize = 128 << 20;

    pub fn plane(width: usize, height: usize, element_bytes: usize) -> Self {
        Self { width, height, slices: 1, samples: 1, element_bytes, dwords: None }
    }

    pub fn buffer(dwords: usize) -> Self {
        let width = dwords.isqrt().next_power_of_two().max(16).min(dwords);
        Self { dwords: Some(dwords), ..Self::plane(width, dwords.div_ceil(width), 4) }
    }

    /// Its size with the padding, or the greatest number if that overflows.
    pub fn bytes(&self) -> usize {
        [self.width, self.height, self.slices, self.samples]
            .into_iter()
            .fold(self.element_bytes, usize::saturating_mul)
    }

    pub fn elements(&self) -> usize {
        self.dwords.unwrap_or(self.bytes() / self.element_bytes)
    }
}

impl Frame {
    /// How many draws and dispatches it lists.
    pub fn draw_count(&self) -> usize {
        self.draws.len()
    }

    /// Whether nothing was refused, nothing faulted and every expectation held.
    pub fn is_clean(&self) -> bool {
        self.refusals.is_empty() && self.faults.is_empty() && self.failures.is_empty()
    }

    /// How many draws have an output that was not read, for its size or for lack of room.
    pub fn unread(&self) -> u64 {
        let is_unread = |draw: &&Draw| draw.outputs.iter().any(|output| output.shown.is_none());
        (self.draws.iter().filter(is_unread).count() as u64).saturating_add(self.unlisted[0])
    }

    /// The packets after the last draw and up to draw `number`; one past the last draw has the rest.
    pub(crate) fn packets_before(&self, number: usize) -> &[Packet] {
        let end = |number: usize| self.draws.get(number).map_or(self.packets.len(), |draw| draw.packets_end);
        let range: Range<usize> = number.checked_sub(1).map_or(0, end)..end(number);
        self.packets.get(range).unwrap_or_default()
    }

    pub(crate) fn version(&self, shown: &Shown) -> &Version {
        &self.pictures[shown.picture].versions[shown.version]
    }

    pub(crate) fn shape(&self, shown: &Shown) -> Shape {
        self.pictures[shown.picture].shape
    }

    /// The elements of an output that its draw changed, if that is known.
    pub(crate) fn changed(&self, output: &Binding) -> Option<usize> {
        let (shown, before) = output.shown.zip(output.before)?;
        Some(if before == shown.version { 0 } else { self.version(&shown).change.count })
    }

    /// The settings of a draw on which the guest and the host disagree, each with its group's name.
    pub(crate) fn disagreements<'a>(&'a self, draw: &'a Draw) -> impl Iterator<Item = (&'a str, &'a Row)> {
        let groups = draw.state.iter().map(|&group| &self.groups[group]);
        groups.flat_map(|group| group.rows.iter().filter(|row| row.disagrees).map(|row| (&*group.name, row)))
    }
}

impl Draw {
    pub fn noun(&self) -> &'static str {
        if self.is_dispatch { "dispatch" } else { "draw" }
    }
}
