//! Reasoning about conditions, by truth tables over their nearest six inputs.
//!
//! Compilers for the guest turn control flow into arithmetic on lane masks. This is what sees
//! through it: that a restored mask is the saved one, or that one mask lies within another.

use smallvec::SmallVec;

use super::{Alu, Function, Inst, Op, Value};

/// The table of each input.
const INPUTS: [u64; 6] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];

/// How many operations one question looks through.
const MAX_EXPANDED: usize = 12;

/// The truth tables of some conditions and of what they are made from.
pub(super) struct Tables<'f> {
    function: &'f Function,
    /// Oldest first.
    rows: SmallVec<[(Value, u64); 20]>,
}

impl<'f> Tables<'f> {
    pub fn new(function: &'f Function, roots: &[Value]) -> Self {
        type Set = SmallVec<[Value; 12]>;
        let add = |set: &mut Set, value: Value| {
            if function.truth(value).is_none() && !set.contains(&value) {
                set.push(value);
            }
        };
        let (mut open, mut inputs, mut expanded) = (Set::new(), Set::new(), Set::new());
        roots.iter().for_each(|&root| add(&mut open, root));
        // Newest first, so that nothing is an input in one place and looked through in another.
        while let Some((at, &value)) = open.iter().enumerate().max_by_key(|&(_, value)| value) {
            open.swap_remove(at);
            let before = open.len();
            let operands = logical_operands(&function[value]);
            operands.iter().for_each(|&operand| add(&mut open, operand));
            let own_input = function[value].op == Op::QuadAny;
            let width = open.len() + inputs.len() + usize::from(own_input);
            let expand = !operands.is_empty() && width <= INPUTS.len() && expanded.len() < MAX_EXPANDED;
            if expand {
                expanded.push(value);
            } else {
                open.truncate(before);
            }
            if !expand || own_input {
                inputs.push(value);
            }
        }
        let mut tables = Self { function, rows: inputs.into_iter().zip(INPUTS).rev().collect() };
        for &value in expanded.iter().rev() {
            let inst = &function[value];
            if inst.op == Op::QuadAny {
                // It holds where its operand does, and wherever else the other lanes make it.
                let own = tables.of(inst.args[0]);
                tables.rows.iter_mut().filter(|row| row.0 == value).for_each(|row| row.1 |= own);
            } else {
                tables.rows.push((value, tables.combine(inst)));
            }
        }
        tables
    }

    pub fn of(&self, value: Value) -> u64 {
        match self.function.truth(value) {
            Some(truth) => 0u64.wrapping_sub(truth.into()),
            None => self.rows.iter().find(|row| row.0 == value).map_or(0, |row| row.1),
        }
    }

    /// The table of a logical instruction whose operands all have one.
    pub fn combine(&self, inst: &Inst) -> u64 {
        let operand = |at: usize| self.of(inst.args[at]);
        match inst.op {
            Op::Alu(Alu::Not) => !operand(0),
            Op::Alu(Alu::And) => operand(0) & operand(1),
            Op::Alu(Alu::Or) => operand(0) | operand(1),
            Op::Alu(Alu::Xor) => operand(0) ^ operand(1),
            _ => operand(0) & operand(1) | !operand(0) & operand(2),
        }
    }

    /// An existing value with this table that can be used here.
    pub fn find(&self, table: u64) -> Option<Value> {
        self.rows.iter().find(|row| row.1 == table && self.function.is_available(row.0)).map(|row| row.0)
    }
}

pub(super) fn logical_operands(inst: &Inst) -> &[Value] {
    match inst.op {
        Op::Alu(Alu::Not) | Op::QuadAny => &inst.args[..1],
        Op::Alu(Alu::And | Alu::Or | Alu::Xor) => &inst.args[..2],
        Op::Alu(Alu::Select) | Op::Phi => &inst.args[..3],
        _ => &[],
    }
}

impl Function {
    /// What a condition is known to be.
    pub fn truth(&self, condition: Value) -> Option<bool> {
        self.constant(condition).map(|bits| bits != 0).or(self.info(condition).fact)
    }

    /// Whether `condition` holds either in all lanes where `among` does or in none, and in no others.
    pub fn is_unanimous(&self, condition: Value, among: Value) -> bool {
        self.decide(among, &[(condition, true)]) == Some(true) && self.is_uniform_among(condition, among, 4)
    }

    fn is_uniform_among(&self, condition: Value, among: Value, depth: u32) -> bool {
        let operands = logical_operands(&self[condition]);
        let by_parts = || {
            depth > 0
                && !operands.is_empty()
                && operands.iter().all(|&part| self.is_uniform_among(part, among, depth - 1))
        };
        self.info(condition).uniform || self.decide(condition, &[(among, true)]).is_some() || by_parts()
    }

    /// What `question` is wherever each premise is as given, if that decides it.
    pub fn decide(&self, question: Value, premises: &[(Value, bool)]) -> Option<bool> {
        let roots: SmallVec<[Value; 4]> =
            premises.iter().map(|&(premise, _)| premise).chain([question]).collect();
        let tables = Tables::new(self, &roots);
        let cases = premises.iter().fold(u64::MAX, |cases, &(premise, holds)| {
            cases & if holds { tables.of(premise) } else { !tables.of(premise) }
        });
        match tables.of(question) & cases {
            0 => Some(false),
            found => (found == cases).then_some(true),
        }
    }
}
