//! Reasoning about conditions, by truth tables over their nearest six inputs.
//!
//! Compilers for the guest turn control flow into arithmetic on lane masks. This is what sees
//! through it: that a restored mask is the saved one, or that one mask lies within another.

use super::function::Info;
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

const ROWS: usize = INPUTS.len() + MAX_EXPANDED;

/// The truth tables of up to three conditions and of what they are made from.
pub(super) struct Tables<'f> {
    function: &'f Function,
    /// The inputs, and then what is made of them, oldest first.
    values: [Value; ROWS],
    tables: [u64; ROWS],
    rows: usize,
}

/// The conditions that have no table yet, oldest first.
#[derive(Clone, Copy)]
struct Open {
    values: [Value; INPUTS.len() + 3],
    len: usize,
}

impl Open {
    #[inline(always)]
    fn add(&mut self, function: &Function, values: &[Value]) {
        for &value in values {
            if function.truth(value).is_some() || self.values[..self.len].contains(&value) {
                continue;
            }
            let mut at = self.len;
            while at > 0 && self.values[at - 1] > value {
                self.values[at] = self.values[at - 1];
                at -= 1;
            }
            (self.values[at], self.len) = (value, self.len + 1);
        }
    }
}

impl<'f> Tables<'f> {
    #[inline(always)]
    pub fn new(function: &'f Function, roots: &[Value]) -> Self {
        let mut tables = Self { function, values: [Value::NONE; ROWS], tables: [0; ROWS], rows: 0 };
        tables.fill(roots);
        tables
    }

    #[inline(never)]
    fn fill(&mut self, roots: &[Value]) {
        let (function, mut open) = (self.function, Open { values: [Value::NONE; INPUTS.len() + 3], len: 0 });
        let (mut expanded, mut count) = ([Value::NONE; MAX_EXPANDED], 0);
        open.add(function, roots);
        // Newest first, so that nothing is an input in one place and looked through in another.
        while open.len > 0 {
            open.len -= 1;
            let value = open.values[open.len];
            let (inst, is_own) = (&function[value], function.info(value).marks & Info::OWN != 0);
            let operands = if is_own { &inst.args[..1] } else { logical_operands(inst) };
            if !operands.is_empty() && count < MAX_EXPANDED {
                let (before, own_input) = (open, matches!(inst.op, Op::QuadAny));
                open.add(function, operands);
                if open.len + self.rows + usize::from(own_input) > INPUTS.len() {
                    open = before;
                } else {
                    (expanded[count], count) = (value, count + 1);
                    if !own_input {
                        continue;
                    }
                }
            }
            self.push(value, INPUTS[self.rows]);
        }
        for &value in expanded[..count].iter().rev() {
            let inst = &function[value];
            match matches!(inst.op, Op::QuadAny).then(|| self.row(value)).flatten() {
                // It holds where its operand does, and wherever else the other lanes make it.
                Some(row) => self.tables[row] |= self.of(inst.args[0]),
                None => self.push(value, self.combine(inst)),
            }
        }
    }

    #[inline]
    fn push(&mut self, value: Value, table: u64) {
        (self.values[self.rows], self.tables[self.rows]) = (value, table);
        self.rows += 1;
    }

    #[inline(always)]
    fn row(&self, value: Value) -> Option<usize> {
        self.values.iter().position(|&other| other == value)
    }

    #[inline(always)]
    pub fn of(&self, value: Value) -> u64 {
        match self.function.truth(value) {
            Some(truth) => 0u64.wrapping_sub(truth.into()),
            None => self.row(value).map_or(0, |row| self.tables[row]),
        }
    }

    /// The table of a logical instruction whose operands all have one.
    pub fn combine(&self, inst: &Inst) -> u64 {
        let first = self.of(inst.args[0]);
        let operand = |at: usize| self.of(inst.args[at]);
        match inst.op {
            Op::Any => first,
            Op::Alu(Alu::Not) => !first,
            Op::Alu(Alu::And) => first & operand(1),
            Op::Alu(Alu::Or) => first | operand(1),
            Op::Alu(Alu::Xor) => first ^ operand(1),
            _ => first & operand(1) | !first & operand(2),
        }
    }

    /// An existing value with this table that can be used here.
    pub fn find(&self, table: u64) -> Option<Value> {
        let mut rows = self.tables[..self.rows].iter().zip(&self.values);
        rows.find(|&(&own, &value)| own == table && self.function.is_available(value)).map(|row| *row.1)
    }
}

#[inline]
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
        let fact = self.info(condition).fact();
        fact.is_some().then_some(fact == Value::TRUE)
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

    fn is_factor(&self, part: Value, whole: Value) -> bool {
        self.operands(whole, Alu::And).is_some_and(|[a, b, ..]| a == part || b == part)
    }

    fn are_opposite(&self, one: Value, other: Value) -> bool {
        self.operands(one.max(other), Alu::Not).is_some_and(|operands| operands[0] == one.min(other))
    }

    /// What `question` is wherever each of up to two premises is as given, if that decides it.
    pub fn decide(&self, question: Value, premises: &[(Value, bool)]) -> Option<bool> {
        if let Some(truth) = self.truth(question) {
            return Some(truth);
        }
        let (mut roots, is_input) = ([question; 3], |value| {
            logical_operands(&self[value]).is_empty() && self.info(value).marks & Info::OWN == 0
        });
        match *premises {
            [(premise, holds)] if premise == question => return Some(holds),
            [(premise, holds)] if self.are_opposite(premise, question) => return Some(!holds),
            [(premise, false)] if self.is_factor(premise, question) => return Some(false),
            [(premise, true)] if self.is_factor(question, premise) => return Some(true),
            [(premise, _)] if is_input(premise) && is_input(question) && self.truth(premise).is_none() => {
                return None;
            }
            _ => roots.iter_mut().zip(premises).for_each(|(root, premise)| *root = premise.0),
        }
        let tables = Tables::new(self, &roots[..=premises.len()]);
        let cases = premises.iter().fold(u64::MAX, |cases, &(premise, holds)| {
            cases & if holds { tables.of(premise) } else { !tables.of(premise) }
        });
        match tables.of(question) & cases {
            0 => Some(false),
            found => (found == cases).then_some(true),
        }
    }
}
