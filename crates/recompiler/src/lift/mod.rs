//! Lifts guest instructions to the IR, as the program of one wave.
//!
//! A scalar register is tracked in two views: as bits, and as this lane's bit of a mask. Both are
//! right, and whichever the shader does not need is left out or dead code. A vector write is a choice,
//! by EXEC, between the new value and the old.

mod agreement;
mod alu;
mod clause;
mod control;
mod export;
mod image;
mod interpolate;
mod jump;
mod memory;
mod operands;
mod sparse;
mod stages;
mod switch;
mod variables;

use puck_hardware::GuestAddress;
use puck_isa::{Class, Detail, Instruction};
use rustc_hash::FxHashMap;

use sparse::Sparse;
pub(crate) use stages::{Role, pull_through, record_bytes};
use variables::Variables;

use crate::flow::{Graph, Jumps, Statements, Vote};
use crate::ir::{Builder, Node, Value, pick};
use crate::plan::Planner;
use crate::{Cause, ImageUse, Options, Refusal, SamplerUse, State};

type Result<T, E = Cause> = std::result::Result<T, E>;

/// The code to lift, and the state that it runs under.
#[derive(Clone, Copy)]
pub(crate) struct Program<'a> {
    pub address: GuestAddress,
    pub state: &'a State,
    pub role: Role<'a>,
    pub graph: &'a Graph,
    pub statements: Statements<'a>,
    pub options: &'a Options,
}

/// What lifting finds out besides the IR.
#[derive(Default)]
pub(crate) struct Findings {
    pub images: Vec<ImageUse>,
    pub samplers: Vec<SamplerUse>,
    /// The first descriptor dword of each image that has been written so far.
    stored_images: Vec<Value>,
    /// A loop that has begun writes an image, which a load earlier in it may see.
    stores_in_loop: bool,
    /// An indirect jump goes to code that the graph lacks, so the IR is of no use.
    pub new_code: bool,
    pub sparse: Sparse,
    /// The waves must run in the order of their launch.
    pub ordered: bool,
    /// The mode keeps denormal singles, at least somewhere.
    pub keeps_denormals: bool,
    /// The instructions that ask whether any lane has a condition, by index.
    pub votes: FxHashMap<usize, Vote>,
    /// Conditions of votes that are the same in the whole wave, in order.
    pub agreed: Vec<Value>,
}

/// Unless `in_full`, the IR may [fall short](Sparse::falls_short).
pub(crate) fn lift(
    program: Program<'_>,
    builder: &Builder,
    planner: &mut Planner<'_>,
    jumps: &mut Jumps,
    in_full: bool,
) -> Result<Findings, Refusal> {
    // What is learnt of a jump outlasts this attempt.
    let sparse = Sparse::new(program, !in_full && !jumps.any_indirect);
    let mut lifter = Lifter {
        b: builder,
        program,
        planner,
        jumps,
        variables: Variables::new(builder, program.graph.blocks.len(), program.state.mode),
        findings: Findings { keeps_denormals: alu::keeps_denormals(program), sparse, ..Findings::default() },
        current: 0,
        exported: [0; 64],
        halves: FxHashMap::default(),
        scalar_loads: FxHashMap::default(),
        shares_memory: false,
        last_buffer: None,
        last_direct: None,
        doubts: Default::default(),
        streamed: None,
        lds_instructions: None,
    };
    match lifter.stage() {
        _ if lifter.findings.sparse.has_missed() => Ok(lifter.findings),
        Ok(()) => {
            lifter.settle_doubts();
            Ok(lifter.findings)
        }
        Err(cause) => {
            let offset = program.graph.instructions.get(lifter.current).map_or(0, |at| at.site.offset);
            Err(cause.at(program.address + offset as u64))
        }
    }
}

struct Lifter<'b, 'p> {
    b: &'b Builder,
    program: Program<'b>,
    planner: &'b mut Planner<'p>,
    jumps: &'b mut Jumps,
    variables: Variables<'b>,
    findings: Findings,
    /// The index of the instruction that is being lifted.
    current: usize,
    /// The channels of each target that some export writes.
    exported: [u8; 64],
    /// The floats that a pair of halves was rounded from.
    halves: FxHashMap<Value, [Node<'b>; 2]>,
    /// For each dword of a scalar load that may be a descriptor: the load's address, and which dword it is.
    scalar_loads: FxHashMap<Value, (Node<'b>, u32)>,
    /// The wave may have written memory or read it coherently, so fences matter.
    shares_memory: bool,
    /// The last buffer descriptor that was read: its words and the layout that was fixed, and its fields.
    last_buffer: Option<(([Node<'b>; 4], u32), memory::Buffer<'b>)>,
    /// The last direct buffer that was asked for: its base, its reach and whether it is written, and its index.
    last_direct: Option<((Value, Value, bool), u32)>,
    doubts: agreement::Doubts,
    streamed: Option<memory::Streamed<'b>>,
    /// How many the program has, once they have been counted.
    lds_instructions: Option<usize>,
}

impl Lifter<'_, '_> {
    fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        match (instruction.op.class(), &instruction.detail) {
            (Class::Hint, _) => {
                self.hint(instruction);
                Ok(())
            }
            (Class::Debug, _) => Err(unsupported(instruction)),
            (Class::Call | Class::Jump, _) => self.jump(instruction),
            (_, &Detail::Scalar { immediate }) => self.scalar_alu(instruction, immediate),
            (_, Detail::Vector(modifiers)) => self.vector_alu(instruction, modifiers),
            (_, Detail::ScalarMemory(fields)) => self.scalar_memory(instruction, fields),
            (_, Detail::Buffer(fields)) => self.buffer(instruction, fields),
            (_, Detail::Flat(fields)) => self.flat(instruction, fields),
            (_, Detail::Lds(fields)) => self.lds(instruction, *fields),
            (_, Detail::Image(fields)) => self.image(instruction, fields),
            (_, Detail::Interpolate(fields)) => self.interpolate(instruction, fields),
            (_, Detail::Export(fields)) => self.export(instruction, *fields),
        }
    }

    fn wave64(&self) -> bool {
        self.program.state.wave64
    }
}

fn unsupported(instruction: &Instruction) -> Cause {
    Cause::Instruction(instruction.op.name())
}

fn wrong_stage(instruction: &Instruction) -> Cause {
    Cause::WrongStage(instruction.op.name())
}

/// Chooses like [`Node::select`], but builds only the side that a known condition takes.
fn either<'b>(
    condition: Node<'b>,
    yes: impl FnOnce() -> Node<'b>,
    no: impl FnOnce() -> Node<'b>,
) -> Node<'b> {
    match condition.truth() {
        Some(true) => yes(),
        Some(false) => no(),
        None => condition.select(yes(), no()),
    }
}
