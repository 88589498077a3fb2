//! The mutations.

use fastrand::Rng;
use puck_capture::Step;
use puck_command_processor::CommandBuffer;

/// Values at which sizes, counts and addresses go wrong.
const EDGES: [u32; 12] =
    [0, 1, 3, 0xff, 0x3fff, 0x4000, 0xffff, 0x1_0000, 0x7fff_ffff, 0x8000_0000, 0xffff_fffc, u32::MAX];
/// A shorter run of zeroes is taken for part of the data around it.
const GAP: usize = 8;

/// A run of dwords in a write: commands, code, descriptors or data.
struct Island {
    step: usize,
    dwords: std::ops::Range<usize>,
}

/// A real stream.
pub struct Original {
    steps: Vec<Step>,
    islands: Vec<Island>,
}

impl Original {
    pub fn new(steps: Vec<Step>) -> Self {
        let mut islands: Vec<Island> = Vec::new();
        for (step, written) in steps.iter().enumerate() {
            let Step::Write { bytes, .. } = written else { continue };
            let used = bytes.as_chunks::<4>().0.iter().enumerate().filter(|(_, word)| **word != [0; 4]);
            for (index, _) in used {
                match islands.last_mut() {
                    Some(last) if last.step == step && index < last.dwords.end + GAP => {
                        last.dwords.end = index + 1
                    }
                    _ => islands.push(Island { step, dwords: index..index + 1 }),
                }
            }
        }
        Self { steps, islands }
    }

    /// The steps with one to four edits.
    pub fn mutated(&self, rng: &mut Rng) -> Vec<Step> {
        let mut steps = self.steps.clone();
        for _ in 0..rng.usize(1..=4) {
            match rng.u8(..32) {
                0 => edit_step(rng, &mut steps),
                _ => self.edit_dword(rng, &mut steps),
            }
        }
        steps
    }

    /// An island counts by the root of its size, so that neither a texture nor a lone descriptor takes every edit.
    fn island(&self, rng: &mut Rng) -> Option<&Island> {
        let weight = |island: &Island| island.dwords.len().min(1024).isqrt();
        let mut left = rng.usize(..self.islands.iter().map(weight).sum::<usize>().max(1));
        self.islands.iter().find(|&island| left.checked_sub(weight(island)).map(|rest| left = rest).is_none())
    }

    fn edit_dword(&self, rng: &mut Rng, steps: &mut [Step]) {
        let Some(island) = self.island(rng) else { return };
        let Step::Write { bytes, .. } = &mut steps[island.step] else { return };
        let words = bytes.as_chunks_mut::<4>().0;
        let [at, other] = [(); 2].map(|()| rng.usize(island.dwords.clone()));
        let [old, other] = [at, other].map(|index| u32::from_le_bytes(words[index]));
        words[at] = changed(rng, old, other).to_le_bytes();
    }
}

fn changed(rng: &mut Rng, old: u32, other: u32) -> u32 {
    match rng.u8(..8) {
        0..3 => old ^ 1 << rng.u8(..32),
        3 => old ^ rng.u32(1..256) << rng.u8(..25),
        4 => old.wrapping_add_signed(rng.i32(-16..=16)),
        5 => EDGES[rng.usize(..EDGES.len())],
        6 => other,
        _ => rng.u32(..),
    }
}

/// Moves or cuts a submission, or puts a second one in the place of another step.
fn edit_step(rng: &mut Rng, steps: &mut [Step]) {
    let submissions: Vec<_> =
        (0..steps.len()).filter(|&index| matches!(steps[index], Step::Submit(..))).collect();
    let Some(index) = rng.choice(submissions) else { return };
    if rng.bool() {
        steps[rng.usize(..steps.len())] = steps[index].clone();
    } else if let Step::Submit(_, CommandBuffer { address, dwords }) = &mut steps[index] {
        *address = *address + 4 * rng.u64(..4);
        *dwords = changed(rng, *dwords, 0);
    }
}
