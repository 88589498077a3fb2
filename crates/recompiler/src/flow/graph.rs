//! Decodes whatever control can reach, and cuts it into basic blocks.

use std::ops::Range;

use puck_hardware::GuestAddress;
use puck_isa::{Class, DecodeError, Instruction, LONGEST, When};
use rustc_hash::FxHashMap;

use super::places::Places;
use crate::{Cause, Code, Guest, Refusal};

/// The most instructions in a shader, counting a subroutine once for each call.
pub const MAX_INSTRUCTIONS: u32 = 200_000;

/// The deepest that calls nest.
const MAX_CALL_DEPTH: u32 = 16;

/// How many dwords of code are read at a time.
const CHUNK: usize = 128;

/// An instruction in one inlined copy of its subroutine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// 0 outside subroutines, else one more than the call's index in [`Jumps`].
    pub(super) call: u32,
    /// Bytes from the shader's first instruction.
    pub offset: i64,
    /// Which of its targets a jump tries here.
    pub choice: u16,
}

impl Site {
    pub(super) const START: Self = Self { call: 0, offset: 0, choice: 0 };
}

#[derive(Clone, Copy, Debug)]
pub struct Located {
    pub site: Site,
    pub instruction: Instruction,
}

impl Located {
    /// The offset of the instruction that follows.
    pub fn end(&self) -> i64 {
        self.site.offset.wrapping_add(4 * i64::from(self.instruction.dwords))
    }
}

/// What is known of where calls and indirect jumps go. It grows as the shader is lifted.
#[derive(Default)]
pub struct Jumps {
    targets: FxHashMap<Site, Vec<i64>>,
    /// Some jump is indirect.
    pub any_indirect: bool,
    /// Where each call returns to, and how deep it is.
    calls: Vec<(Site, u32)>,
    call_numbers: FxHashMap<Site, u32>,
}

impl Jumps {
    /// Where an indirect jump is taken to go. Within a subroutine the first guess is its return.
    fn targets(&self, jump: &Located) -> Vec<i64> {
        let returns = self.caller(jump.site).filter(|_| jump.instruction.op.class() == Class::Jump);
        let known = self.targets.get(&Site { choice: 0, ..jump.site });
        known.cloned().unwrap_or_else(|| returns.iter().map(|(site, _)| site.offset).collect())
    }

    /// Returns whether that is news.
    pub fn learn(&mut self, jump: &Located, targets: Vec<i64>) -> bool {
        let is_new = self.targets(jump) != targets;
        self.targets.insert(jump.site, targets);
        is_new
    }

    fn caller(&self, site: Site) -> Option<(Site, u32)> {
        self.calls.get(site.call.checked_sub(1)? as usize).copied()
    }

    /// Where control goes after a call or a jump. One with several targets is read once for each.
    fn exit(&mut self, jump: &Located) -> Result<Exit<Site>, Cause> {
        let direct = jump.instruction.branch_target(jump.site.offset as u64).map(|target| target as i64);
        self.any_indirect |= direct.is_none();
        let targets = direct.map_or_else(|| self.targets(jump), |target| vec![target]);
        Ok(match targets[usize::from(jump.site.choice)..] {
            [] => Exit::End,
            [last] => Exit::To(self.follow(jump, last)?),
            // Like a subvector loop, the instruction works out whether its branch is taken.
            [next, ..] => Exit::Branch {
                when: When::Subvector,
                taken: self.follow(jump, next)?,
                otherwise: Site { choice: jump.site.choice + 1, ..jump.site },
            },
        })
    }

    fn follow(&mut self, jump: &Located, offset: i64) -> Result<Site, Cause> {
        let caller = self.caller(jump.site);
        if let Some((back, _)) = caller.filter(|(back, _)| back.offset == offset) {
            return Ok(back);
        }
        if jump.instruction.op.class() == Class::Jump {
            return Ok(Site { offset, choice: 0, ..jump.site });
        }
        let depth = caller.map_or(1, |(_, depth)| depth + 1);
        Cause::limit("nested calls", depth as usize, MAX_CALL_DEPTH)?;
        let call = *self.call_numbers.entry(jump.site).or_insert_with(|| {
            self.calls.push((Site { offset: jump.end(), choice: 0, ..jump.site }, depth));
            self.calls.len() as u32
        });
        Ok(Site { call, offset, choice: 0 })
    }
}

/// Where control goes from the end of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit<T = usize> {
    End,
    To(T),
    Branch { when: When, taken: T, otherwise: T },
}

impl<T: Copy> Exit<T> {
    pub fn targets(self) -> impl Iterator<Item = T> {
        let (mut first, mut second) = match self {
            Self::End => (None, None),
            Self::To(target) => (Some(target), None),
            Self::Branch { taken, otherwise, .. } => (Some(taken), Some(otherwise)),
        };
        std::iter::from_fn(move || std::mem::replace(&mut first, second.take()))
    }

    fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Exit<U> {
        match self {
            Self::End => Exit::End,
            Self::To(target) => Exit::To(convert(target)),
            Self::Branch { when, taken, otherwise } => {
                Exit::Branch { when, taken: convert(taken), otherwise: convert(otherwise) }
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    pub instructions: Range<usize>,
    pub exit: Exit,
}

/// A shader's basic blocks. The first is the entry.
pub struct Graph {
    pub instructions: Vec<Located>,
    pub blocks: Vec<Block>,
    pub code: Vec<Code>,
}

impl Graph {
    pub fn read(address: GuestAddress, guest: &mut dyn Guest, jumps: &mut Jumps) -> Result<Self, Refusal> {
        let mut reader = Reader {
            address,
            guest,
            jumps,
            instructions: Vec::with_capacity(CHUNK),
            places: Places::new(),
            exits: Vec::with_capacity(32),
            code: Vec::new(),
            pending: Vec::with_capacity(32),
        };
        reader.run(Site::START)?;
        while let Some(start) = reader.pending.pop() {
            if reader.places.get(start).is_none() {
                reader.run(start)?;
            }
        }
        Ok(reader.into_graph())
    }

    pub fn instructions_of(&self, block: usize) -> &[Located] {
        &self.instructions[self.blocks[block].instructions.clone()]
    }
}

struct Reader<'a> {
    address: GuestAddress,
    guest: &'a mut dyn Guest,
    jumps: &'a mut Jumps,
    instructions: Vec<Located>,
    places: Places,
    /// The instructions that end a block, by index and in order.
    exits: Vec<(usize, Exit<Site>)>,
    code: Vec<Code>,
    pending: Vec<Site>,
}

impl Reader<'_> {
    /// Decodes from `start` until control leaves for good or meets code that is already decoded.
    fn run(&mut self, start: Site) -> Result<(), Refusal> {
        let (mut words, mut at, mut mapped, mut site) = (Vec::with_capacity(CHUNK), 0, true, start);
        loop {
            let address = self.address + site.offset as u64;
            if mapped && words.len() < at + LONGEST {
                let have = words.len();
                words.resize(have + CHUNK, 0);
                let found = self.guest.read(address + 4 * (have - at) as u64, &mut words[have..]);
                words.truncate(have + found);
                mapped = found == CHUNK;
            }
            let dwords = self.decode(site, &words[at..]).map_err(|cause| cause.at(address))?;
            at += usize::from(dwords);
            site = Site { offset: site.offset.wrapping_add(4 * i64::from(dwords)), choice: 0, ..site };
            let is_known = self.places.get(site).is_some();
            let exit = match self.instructions[self.instructions.len() - 1].instruction.op.class() {
                Class::Branch(When::Debugging) => None,
                Class::End | Class::Debug => Some(Exit::End),
                Class::Branch(_) | Class::Call | Class::Jump => {
                    Some(self.exit(site).map_err(|cause| cause.at(address))?)
                }
                _ => None,
            };
            let Some(exit) = exit.or(is_known.then_some(Exit::To(site))) else { continue };
            self.exits.push((self.instructions.len() - 1, exit));
            let goes_on = !is_known && exit.targets().any(|target| target == site);
            exit.targets().filter(|&target| target != site).for_each(|target| self.pending.push(target));
            if !goes_on {
                break;
            }
        }
        words.truncate(at);
        self.code.push(Code { offset: start.offset, words });
        Ok(())
    }

    /// Appends an instruction, and returns its length.
    fn decode(&mut self, site: Site, words: &[u32]) -> Result<u8, Cause> {
        self.places.insert(site, self.instructions.len());
        Cause::limit("instructions", self.instructions.len() + 1, MAX_INSTRUCTIONS)?;
        match puck_isa::decode(words) {
            Ok(instruction) => {
                self.instructions.push(Located { site, instruction });
                Ok(instruction.dwords)
            }
            Err(DecodeError::Truncated) => Err(Cause::UnmappedCode),
            Err(error) => Err(error.into()),
        }
    }

    /// Where control goes from the last instruction, which is a branch, a call or a jump.
    fn exit(&mut self, next: Site) -> Result<Exit<Site>, Cause> {
        let located = &self.instructions[self.instructions.len() - 1];
        let target = located.instruction.branch_target(located.site.offset as u64);
        let taken = target.map_or(next, |offset| Site { offset: offset as i64, ..next });
        match located.instruction.op.class() {
            Class::Branch(When::Always) => Ok(Exit::To(taken)),
            Class::Branch(when) => Ok(Exit::Branch { when, taken, otherwise: next }),
            _ => self.jumps.exit(located),
        }
    }

    fn into_graph(self) -> Graph {
        const NO_START: u32 = u32::MAX;
        let Self { instructions, mut places, exits, code, .. } = self;
        // For each instruction, the block that it starts.
        let mut starts = vec![NO_START; instructions.len()];
        starts[0] = 0;
        let mut start = |site| {
            let index = places.get(site).expect("every target is decoded");
            starts[index] = 0;
            index
        };
        let exits: Vec<_> = exits.iter().map(|&(last, exit)| (last, exit.map(&mut start))).collect();
        let mut blocks = Vec::<Block>::with_capacity(2 * exits.len());
        for (at, start) in starts.iter_mut().enumerate().filter(|(_, start)| **start != NO_START) {
            *start = blocks.len() as u32;
            blocks.last_mut().into_iter().for_each(|before| before.instructions.end = at);
            blocks.push(Block { instructions: at..instructions.len(), exit: Exit::To(blocks.len() + 1) });
        }
        let mut exits = exits.iter().peekable();
        for block in &mut blocks {
            if let Some((_, exit)) = exits.next_if(|(last, _)| last + 1 == block.instructions.end) {
                block.exit = exit.map(|index| starts[index] as usize);
            }
        }
        Graph { instructions, blocks, code }
    }
}
