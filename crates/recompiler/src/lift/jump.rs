//! Calls and indirect jumps.
//!
//! The graph has a branch to each place that a jump can go. Those are found by trying each value of whatever
//! the target depends on at run time: a condition, or a small index into a table.

use puck_isa::{Instruction, Type as GuestType};
use rustc_hash::FxHashMap;

use super::variables::Variable;
use super::{Lifter, Result};
use crate::Cause;
use crate::ir::{Alu, Node, Op, Type, Value};

/// The most places that one jump is followed to.
const MAX_TARGETS: usize = 256;
/// How many operations deep a target is looked into.
const MAX_DEPTH: u32 = 32;
/// How many of its operations are built again for one value.
const MAX_PARTS: usize = 128;

/// The operands that the value of `node` follows from, if the CPU could compute it from them.
fn operands(node: Node<'_>) -> Option<std::ops::Range<usize>> {
    match node.op() {
        Op::Twin => Some(1..2),
        Op::Phi | Op::Fetch(_) | Op::Component(_) => Some(0..3),
        Op::Alu(op) => op.evaluate(Type::U32, [0; 3]).map(|_| 0..3),
        _ => None,
    }
}

fn is_settled(node: Node<'_>) -> bool {
    !node.value.is_some() || node.is_planned()
}

/// A part of `node` that has few values, with those values.
fn unknown<'b>(node: Node<'b>) -> Option<(Node<'b>, Vec<u32>)> {
    let mut node = node;
    for _ in 0..MAX_DEPTH {
        let known = node.known();
        let bound = (node.op() == Op::Alu(Alu::Min)).then(|| node.argument(1).constant()).flatten();
        let most = bound.unwrap_or(known.max().into());
        // A choice, a sum or a scaled index has fewer values than its bits allow.
        let is_composed =
            matches!(node.op(), Op::Phi | Op::Alu(Alu::Select | Alu::Add | Alu::Shl | Alu::Mul));
        match node.kind() {
            Type::Bool => return Some((node, vec![0, 1])),
            Type::U32 if !is_composed && most < 16 * MAX_TARGETS as u64 => {
                return Some((node, (0..=most as u32).filter(|&value| known.allows(value, !0)).collect()));
            }
            _ => node = operands(node)?.map(|at| node.argument(at)).find(|&operand| !is_settled(operand))?,
        }
    }
    None
}

/// `node` with some of its parts replaced. `found` holds those, and gathers what is made of the others.
fn substitute<'b>(node: Node<'b>, found: &mut FxHashMap<Value, Node<'b>>, depth: u32) -> Node<'b> {
    if let Some(&known) = found.get(&node.value) {
        return known;
    }
    let Some(range) = operands(node).filter(|_| depth > 0 && found.len() < MAX_PARTS && !is_settled(node))
    else {
        return node;
    };
    let args: Vec<_> = range.map(|at| substitute(node.argument(at), found, depth - 1)).collect();
    let new = match node.op() {
        Op::Twin => args[0],
        Op::Phi => args[0].select(args[1], args[2]),
        op => node.builder.add(op, node.kind(), &args.iter().map(|arg| arg.value).collect::<Vec<_>>()),
    };
    found.insert(node.value, new);
    new
}

/// Planned values, one of which `target` is.
fn possible_targets(target: Node<'_>) -> Result<Vec<Node<'_>>> {
    let (mut open, mut settled) = (vec![target], Vec::new());
    for _ in 0..4 * MAX_TARGETS {
        let Some(node) = open.pop() else { return Ok(settled) };
        if node.is_planned() {
            settled.push(node);
            continue;
        }
        let (part, values) = unknown(node).ok_or(Cause::RunTime("the target of a jump"))?;
        Cause::limit("targets of a jump", open.len() + values.len(), MAX_TARGETS as u32)?;
        let with = |value: u32| {
            let value = node.builder.constant(part.kind(), value.into());
            substitute(node, &mut FxHashMap::from_iter([(part.value, value)]), MAX_DEPTH)
        };
        open.extend(values.into_iter().map(with));
    }
    Err(Cause::Limit { what: "targets of a jump", limit: MAX_TARGETS as u32 })
}

impl<'b> Lifter<'b, '_> {
    /// The address of the instruction after this one.
    pub(super) fn next_address(&self) -> Node<'b> {
        self.address_at(self.program.graph.instructions[self.current].end())
    }

    fn address_at(&self, offset: i64) -> Node<'b> {
        self.b.leaf(Op::ProgramAddress, Type::U64) + self.b.constant(Type::U64, offset as u64)
    }

    pub(super) fn jump(&mut self, instruction: &Instruction) -> Result<()> {
        let choice = self.program.graph.instructions[self.current].site.choice;
        if instruction.branch_target(0).is_none() {
            if choice == 0 {
                self.choose(self.read(instruction.src[0], GuestType::B64))?;
            }
            self.variables
                .set(Variable::TAKEN, self.variables.get(Variable::CHOICE).equals(u32::from(choice)));
        }
        self.write(instruction.dst, self.next_address());
        Ok(())
    }

    /// Holds the targets of a jump against those that the graph was read with, and notes which one is taken.
    fn choose(&mut self, target: Node<'b>) -> Result<()> {
        /// Addresses have 48 bits, and instructions are aligned.
        const BITS: u64 = 0xffff_ffff_fffc;
        let mut candidates = possible_targets(target)?;
        if candidates.len() > 1 {
            // A null pointer stands where there is nothing to call.
            candidates.retain(|&candidate| self.planner.fix(candidate.equals(0), 1) == 0);
        }
        let start = self.address_at(0);
        let offset = |candidate: Node<'b>| (self.planner.fix(candidate - start, BITS) << 16) as i64 >> 16;
        let mut offsets: Vec<_> = candidates.into_iter().map(offset).collect();
        offsets.sort_unstable();
        offsets.dedup();
        Cause::limit("targets of a jump", offsets.len(), MAX_TARGETS as u32)?;
        let mask = self.b.constant(Type::U64, BITS);
        let number = |rest: Node<'b>, (index, &offset): (u32, &i64)| {
            ((target ^ self.address_at(offset)) & mask).equals(0).select(self.b.word(index), rest)
        };
        self.variables.set(Variable::CHOICE, (0..).zip(&offsets).skip(1).fold(self.b.word(0), number));
        self.findings.new_code |= self.jumps.learn(&self.program.graph.instructions[self.current], offsets);
        Ok(())
    }
}
