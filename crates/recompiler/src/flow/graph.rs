//! Decodes whatever control can reach, and cuts it into basic blocks.

use std::ops::Range;

use puck_hardware::GuestAddress;
use puck_isa::{Class, DecodeError, Instruction, LONGEST, When};
use rustc_hash::FxHashMap;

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
    call: u32,
    /// Bytes from the shader's first instruction.
    pub offset: i64,
    /// Which of its targets a jump tries here.
    pub choice: u16,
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
        let (first, second) = match self {
            Self::End => (None, None),
            Self::To(target) => (Some(target), None),
            Self::Branch { taken, otherwise, .. } => (Some(taken), Some(otherwise)),
        };
        first.into_iter().chain(second)
    }

    fn map<U>(self, convert: impl Fn(T) -> U) -> Exit<U> {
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
            places: FxHashMap::with_capacity_and_hasher(CHUNK, Default::default()),
            exits: Vec::with_capacity(32),
            code: Vec::new(),
            pending: vec![Site { call: 0, offset: 0, choice: 0 }],
        };
        while let Some(start) = reader.pending.pop() {
            reader.run(start)?;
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
    places: FxHashMap<Site, usize>,
    /// The instructions that end a block, by index and in order.
    exits: Vec<(usize, Exit<Site>)>,
    code: Vec<Code>,
    pending: Vec<Site>,
}

impl Reader<'_> {
    /// Decodes from `start` until control leaves for good or meets code that is already decoded.
    fn run(&mut self, start: Site) -> Result<(), Refusal> {
        if self.places.contains_key(&start) {
            return Ok(());
        }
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
            let located = self.decode(site, &words[at..]).map_err(|cause| cause.at(address))?;
            at += usize::from(located.instruction.dwords);
            site = Site { offset: located.end(), choice: 0, ..site };
            let exit = self.exit(&located, site).map_err(|cause| cause.at(address))?;
            let exit = exit.or_else(|| self.places.contains_key(&site).then_some(Exit::To(site)));
            let Some(exit) = exit else { continue };
            self.exits.push((self.instructions.len() - 1, exit));
            self.pending.extend(exit.targets());
            if self.places.contains_key(&site) || exit.targets().all(|target| target != site) {
                break;
            }
        }
        words.truncate(at);
        self.code.push(Code { offset: start.offset, words });
        Ok(())
    }

    fn decode(&mut self, site: Site, words: &[u32]) -> Result<Located, Cause> {
        let instruction = puck_isa::decode(words).map_err(|error| match error {
            DecodeError::Truncated => Cause::UnmappedCode,
            error => error.into(),
        })?;
        self.places.insert(site, self.instructions.len());
        self.instructions.push(Located { site, instruction });
        Cause::limit("instructions", self.instructions.len(), MAX_INSTRUCTIONS)?;
        Ok(Located { site, instruction })
    }

    fn exit(&mut self, located: &Located, next: Site) -> Result<Option<Exit<Site>>, Cause> {
        let target = located.instruction.branch_target(located.site.offset as u64);
        let taken = target.map_or(next, |offset| Site { offset: offset as i64, ..next });
        Ok(match located.instruction.op.class() {
            Class::End | Class::Debug => Some(Exit::End),
            Class::Branch(When::Debugging) => None,
            Class::Branch(When::Always) => Some(Exit::To(taken)),
            Class::Branch(when) => Some(Exit::Branch { when, taken, otherwise: next }),
            Class::Call | Class::Jump => Some(self.jumps.exit(located)?),
            _ => None,
        })
    }

    fn into_graph(self) -> Graph {
        let Self { instructions, places, exits, code, .. } = self;
        let targets = exits.iter().flat_map(|(_, exit)| exit.targets()).map(|site| places[&site]);
        let mut starts: Vec<usize> = targets.chain([0]).collect();
        starts.sort_unstable();
        starts.dedup();
        let block_of = |site: Site| starts.partition_point(|&start| start < places[&site]);
        let mut exits = exits.iter().peekable();
        let ends = starts.iter().copied().skip(1).chain([instructions.len()]);
        let blocks = starts.iter().zip(ends).enumerate().map(|(index, (&start, end))| {
            let exit = exits.next_if(|(last, _)| last + 1 == end);
            Block {
                instructions: start..end,
                exit: exit.map_or(Exit::To(index + 1), |(_, exit)| exit.map(block_of)),
            }
        });
        Graph { blocks: blocks.collect(), instructions, code }
    }
}
