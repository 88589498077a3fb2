//! What the CPU tells the GPU of gathered draws. Their commands are recorded first and read it, so it can grow until
//! they are submitted.

use std::collections::VecDeque;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};

use super::super::packing::{Sizes, Stretch};
use super::super::sharing::Head;
use crate::{Buffer, Context, Location, Result, Span, Ticket};

/// Upload memory may be write-combined, where part of a cache line costs more than a whole one.
const LINE: usize = 64;

/// Where the three arrays of a buffer begin, and where it ends. The runs have room for the longest dispatch.
const BOUNDS: [usize; 4] = [0, 256 << 10, 320 << 10, 2 << 20];
const RUNS: usize = 0;
const STRETCHES: usize = 1;
const BLOCKS: usize = 2;

/// The sizes of the steps of one gathering.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Totals {
    dealing: [u32; 3],
    packing: Sizes,
    padding: [u32; 6],
}

/// Where the parts of one gathering begin.
#[derive(Clone, Copy)]
pub(super) struct Places {
    pub table: Span,
    pub runs: Span,
    pub stretches: Span,
    pub dealing: Span,
    pub packing: Span,
}

/// One buffer after another is filled.
pub(super) struct Table {
    buffer: Buffer,
    /// Where each array goes on.
    ends: [usize; 3],
    totals: usize,
    /// The last batch that reads the buffer, and the same for those that are full.
    reader: Ticket,
    full: VecDeque<(Ticket, Buffer)>,
}

fn buffer(context: &Context) -> Result<Buffer> {
    Buffer::new(&context.device, BOUNDS[3] as u64, Location::Upload)
}

impl Table {
    pub fn new(context: &Context) -> Result<Self> {
        let (ends, reader) = ([RUNS, STRETCHES, BLOCKS].map(|array| BOUNDS[array]), Ticket::default());
        Ok(Self { buffer: buffer(context)?, ends, totals: 0, reader, full: VecDeque::new() })
    }

    /// Whether it can take a draw with that many runs and words of parameters, even as a gathering's first.
    #[inline]
    pub fn has_room(&self, runs: u32, words: usize) -> bool {
        let sizes = [4 * runs as usize, size_of::<Stretch>(), 4 * words + 3 * LINE];
        (0..3).all(|array| self.ends[array] + sizes[array] <= BOUNDS[array + 1])
    }

    /// Begins an empty gathering in the open batch, with room for such a draw.
    pub fn begin(&mut self, context: &Context, runs: u32, words: usize) -> Result<Places> {
        if !self.has_room(runs, words) {
            let is_free =
                self.full.front().is_some_and(|(reader, _)| *reader <= context.recorder.completed());
            let spare = is_free.then(|| self.full.pop_front()).flatten();
            let next = spare.map_or_else(|| buffer(context), |(_, buffer)| Ok(buffer))?;
            self.full.push_back((self.reader, std::mem::replace(&mut self.buffer, next)));
            self.ends = [RUNS, STRETCHES, BLOCKS].map(|array| BOUNDS[array]);
        }
        (self.reader, self.totals) = (context.recorder.next(), self.ends[BLOCKS]);
        self.ends[BLOCKS] += size_of::<Totals>();
        self.set_totals(0, Sizes::new(0, 0));
        let table = self.buffer.span();
        let [runs, stretches, dealing] =
            [self.ends[RUNS], self.ends[STRETCHES], self.totals].map(|at| table.at(at as u64));
        Ok(Places { table, runs, stretches, dealing, packing: dealing.at(12) })
    }

    #[inline]
    fn append(&mut self, array: usize, size: usize) -> &mut [u8] {
        self.ends[array] += size;
        &mut self.buffer.bytes_mut()[self.ends[array] - size..self.ends[array]]
    }

    #[inline(always)]
    pub fn add_draw(&mut self, head: &Head, parameters: &[u32], runs: u32) {
        let (offset, parameters) = (self.ends[BLOCKS] as u32, cast_slice::<_, u8>(parameters));
        self.append(BLOCKS, size_of::<Head>()).copy_from_slice(bytes_of(head));
        let (used, rest) =
            self.append(BLOCKS, parameters.len().next_multiple_of(LINE)).split_at_mut(parameters.len());
        used.copy_from_slice(parameters);
        rest.fill(0);
        self.append(RUNS, 4 * runs as usize).as_chunks_mut().0.fill(offset.to_ne_bytes());
    }

    pub fn add_stretch(&mut self, stretch: Stretch) {
        self.append(STRETCHES, size_of::<Stretch>()).copy_from_slice(bytes_of(&stretch));
    }

    #[inline(always)]
    pub fn set_totals(&mut self, runs: u32, packing: Sizes) {
        let totals = Totals { dealing: [runs, 1, 1], packing, padding: [0; 6] };
        self.buffer.bytes_mut()[self.totals..][..size_of::<Totals>()].copy_from_slice(bytes_of(&totals));
    }
}
