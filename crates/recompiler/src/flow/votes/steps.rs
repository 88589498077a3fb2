//! Reduces each block to what matters to one lane's masks.

use std::ops::Range;

use puck_isa::{Class, Detail, ExecUse, Instruction, Op, Operand, RegisterSet, Special, Type, When};
use rustc_hash::FxHashMap;

use super::Vote;
use crate::flow::Graph;

/// A set of scalar registers. NULL is never written, so its bit stands for SCC.
pub(super) type Registers = u128;

pub(super) const SCC: Registers = 1 << 125;

/// The one or two registers of a mask.
pub(super) type Mask = Registers;

/// The registers of an operand that is a whole mask, or none.
pub(super) fn mask(operand: Operand, wave64: bool) -> Mask {
    match operand {
        Operand::NULL | Operand::M0 => 0,
        Operand::Sgpr(first) if !wave64 => 1 << first,
        Operand::Sgpr(first) if first % 2 == 0 => 3 << first,
        _ => 0,
    }
}

/// A source of a bitwise operation.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Mask(Mask),
    /// This lane's bit of a constant, if all lanes have the same.
    Constant(Option<bool>),
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    /// Work of the active lanes, which reads `reads`. It writes `data`, and a mask of some of them.
    Lanes {
        reads: Registers,
        data: Registers,
        mask: Mask,
    },
    /// Something that other waves can tell has happened.
    Shared {
        reads: Registers,
    },
    Scalar {
        reads: Registers,
        writes: Registers,
    },
    /// Bit `2a + b` of `table` is the result for the sources' bits `a` and `b`. `saved` receives
    /// the second source.
    Logic {
        table: u8,
        sources: [Source; 2],
        reads: Registers,
        result: Registers,
        saved: Mask,
    },
    /// Asks whether a mask is zero, or a comparison of masks if there is none; into SCC, or else for
    /// the branch that ends the block.
    Vote {
        vote: Vote,
        mask: Option<Mask>,
        into_scc: bool,
    },
    /// The branch that ends the block is decided by `reads`.
    Test {
        reads: Registers,
    },
}

pub(super) struct Summary {
    pub steps: Range<usize>,
    pub written: Registers,
    /// The registers that may be read, from the block's start on, before they are written.
    pub live: Registers,
}

/// Whether a branch is taken when its mask or SCC is not zero.
pub(super) fn is_taken_if_set(when: When) -> bool {
    matches!(when, When::Scc1 | When::Vccnz | When::Execnz)
}

fn registers(set: RegisterSet) -> Registers {
    set.scalar | if set.scc { SCC } else { 0 }
}

/// Each block, and the steps of all. `None` if the program does something that the proof cannot follow.
pub(super) fn summarise(
    graph: &Graph,
    wave64: bool,
    votes: &FxHashMap<usize, Vote>,
) -> Option<(Vec<Summary>, Vec<Step>)> {
    let (mut summaries, mut steps) =
        (Vec::with_capacity(graph.blocks.len()), Vec::with_capacity(graph.instructions.len()));
    let exec = mask(Operand::EXEC, wave64);
    for block in &graph.blocks {
        let mut summary = Summary { steps: steps.len()..steps.len(), written: 0, live: 0 };
        for index in block.instructions.clone() {
            let instruction = &graph.instructions[index].instruction;
            if matches!(instruction.op.class(), Class::Hint) {
                continue;
            }
            if instruction.uses_only_vectors() {
                summary.live |= exec & !summary.written;
                add_lanes(&mut steps, summary.steps.start, exec, 0, 0);
                continue;
            }
            let (reads, writes) = instruction.scalar_effects(wave64);
            let (reads, writes) = (registers(reads), registers(writes));
            summary.live |= reads & !summary.written;
            summary.written |= writes;
            let is_scalar = matches!(instruction.detail, Detail::Scalar { .. });
            let vote = is_scalar.then(|| votes.get(&index).copied()).flatten();
            Reader { instruction, wave64, reads, writes, vote, first: summary.steps.start }
                .append(&mut steps)?;
        }
        summary.steps.end = steps.len();
        summaries.push(summary);
    }
    // Each round carries liveness round at least one more loop.
    for _ in 0..256 {
        let mut settled = true;
        for (index, block) in graph.blocks.iter().enumerate().rev() {
            let later = block.exit.targets().fold(0, |live, target| live | summaries[target].live);
            let more = later & !summaries[index].written & !summaries[index].live;
            summaries[index].live |= more;
            settled &= more == 0;
        }
        if settled {
            return Some((summaries, steps));
        }
    }
    None
}

/// Adds work of the active lanes to the block that starts at step `first`.
#[inline]
fn add_lanes(steps: &mut Vec<Step>, first: usize, reads: Registers, writes: Registers, mask: Mask) {
    match steps[first..].last_mut() {
        Some(Step::Lanes { reads: earlier, data: 0, mask: 0 }) if writes == 0 => *earlier |= reads,
        _ => steps.push(Step::Lanes { reads, data: writes & !mask, mask }),
    }
}

struct Reader<'i> {
    instruction: &'i Instruction,
    wave64: bool,
    reads: Registers,
    writes: Registers,
    vote: Option<Vote>,
    /// The first step of its block.
    first: usize,
}

impl Reader<'_> {
    fn mask(&self, operand: Operand) -> Mask {
        mask(operand, self.wave64)
    }

    fn source(&self, operand: Operand) -> Source {
        match (self.mask(operand), operand) {
            (mask @ 1.., _) => Source::Mask(mask),
            (_, Operand::Integer(0) | Operand::NULL | Operand::None) => Source::Constant(Some(false)),
            (_, Operand::Integer(-1)) => Source::Constant(Some(true)),
            _ => Source::Constant(None),
        }
    }

    fn append(&self, steps: &mut Vec<Step>) -> Option<()> {
        let Self { instruction, reads, writes, .. } = *self;
        let votes_as_data = |operand: &_| matches!(operand, Operand::Special(Special::Vccz | Special::Execz));
        let is_relative = matches!(
            instruction.op,
            Op::s_movrels_b32
                | Op::s_movrels_b64
                | Op::s_movreld_b32
                | Op::s_movreld_b64
                | Op::s_movrelsd_2_b32
        );
        if instruction.src.iter().any(votes_as_data) || is_relative {
            return None;
        }
        match (instruction.op.class(), &instruction.detail) {
            (Class::End | Class::Branch(When::Always | When::Debugging), _) => {}
            (Class::Branch(when), _) => {
                let mask = self.mask(if matches!(when, When::Execz | When::Execnz) {
                    Operand::EXEC
                } else {
                    Operand::VCC
                });
                steps.push(self.vote.map_or(Step::Test { reads }, |vote| Step::Vote {
                    vote,
                    mask: Some(mask),
                    into_scc: false,
                }));
            }
            (Class::Call | Class::Jump, _) => {
                steps.extend([Step::Shared { reads }, Step::Scalar { reads: 0, writes }])
            }
            (_, Detail::Scalar { .. }) if instruction.op == Op::s_barrier => {
                steps.push(Step::Shared { reads })
            }
            // The other pixels of a quad read this one's bit.
            _ if matches!(instruction.op, Op::s_wqm_b32 | Op::s_wqm_b64) => {
                steps.push(Step::Shared { reads });
                self.scalar(steps)?
            }
            // It discards a lane that is not active.
            (_, Detail::Export(export)) if export.valid_mask => steps.push(Step::Shared { reads }),
            // A geometry shader emits with it, for each active lane.
            _ if instruction.op == Op::s_sendmsg => steps.push(Step::Lanes { reads: 0, data: 0, mask: 0 }),
            (_, Detail::Scalar { .. }) => self.scalar(steps)?,
            (Class::Load { .. }, Detail::ScalarMemory(fields)) if !fields.glc => {
                steps.push(Step::Scalar { reads, writes })
            }
            (_, Detail::ScalarMemory(_)) => {
                steps.extend([Step::Shared { reads }, Step::Scalar { reads: 0, writes }])
            }
            // It acts on a lane whether that is active or not.
            _ if instruction.op == Op::v_writelane_b32 => steps.push(Step::Shared { reads }),
            (class, _) => {
                let mask = self.mask(if matches!(class, Class::Compare { .. }) {
                    instruction.dst
                } else {
                    instruction.sdst
                });
                add_lanes(steps, self.first, reads, writes, mask);
            }
        }
        Some(())
    }

    fn scalar(&self, steps: &mut Vec<Step>) -> Option<()> {
        let Self { instruction, reads, writes, .. } = *self;
        let (table, exec) = match (instruction.op, instruction.op.class()) {
            (Op::s_mov_b32 | Op::s_mov_b64, _) => (Some(0b1100), ExecUse::None),
            (Op::s_not_b32 | Op::s_not_b64, _) => (Some(0b0011), ExecUse::None),
            (_, Class::Logic { operation, exec }) => (Some(operation.apply(0b1100, 0b1010)), exec),
            _ => (None, ExecUse::None),
        };
        let whole = instruction.op.types().dst.bits() == u32::from(Type::Mask.dwords(self.wave64)) * 32;
        let Some(table) = table.filter(|_| whole) else {
            steps.push(Step::Scalar { reads, writes });
            steps.extend(self.vote.map(|vote| Step::Vote { vote, mask: None, into_scc: true }));
            return Some(());
        };
        let (dst, into_exec) =
            (self.mask(instruction.dst), if exec == ExecUse::None { 0 } else { self.mask(Operand::EXEC) });
        if dst == 0 && instruction.dst != Operand::NULL {
            steps.push(Step::Scalar { reads, writes });
            return self.vote.is_none().then_some(());
        }
        let (result, saved) = if exec == ExecUse::Save { (into_exec, dst) } else { (into_exec | dst, 0) };
        steps.extend(
            (writes & SCC != 0 && self.vote.is_none()).then_some(Step::Scalar { reads, writes: SCC }),
        );
        steps.push(Step::Logic {
            table,
            sources: [self.source(instruction.src[0]), self.source(instruction.src[1])],
            reads,
            result,
            saved,
        });
        let mask = [into_exec, dst].into_iter().find(|&mask| mask != 0);
        steps.extend(self.vote.map(|vote| Step::Vote { vote, mask, into_scc: true }));
        Some(())
    }
}
