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

/// A few values, kept on the stack.
struct Few<T, const MOST: usize> {
    items: [T; MOST],
    len: usize,
}

impl<T: Copy + Default, const MOST: usize> Few<T, MOST> {
    fn new() -> Self {
        Self { items: [T::default(); MOST], len: 0 }
    }

    fn push(&mut self, item: T) {
        self.items[self.len] = item;
        self.len += 1;
    }

    fn all(&self) -> &[T] {
        &self.items[..self.len]
    }
}

/// The truth tables of up to three conditions and of what they are made from.
pub(super) struct Tables<'f> {
    function: &'f Function,
    /// Oldest first.
    rows: Few<(Value, u64), { INPUTS.len() + MAX_EXPANDED }>,
}

impl<'f> Tables<'f> {
    pub fn new(function: &'f Function, roots: &[Value]) -> Self {
        let mut open = Few::<Value, { INPUTS.len() + 3 }>::new();
        let add = |open: &mut Few<_, _>, values: &[Value]| {
            for &value in values {
                if open.all().iter().all(|&other| other != value) && function.truth(value).is_none() {
                    open.push(value);
                }
            }
        };
        add(&mut open, roots);
        let (mut tables, mut expanded) =
            (Self { function, rows: Few::new() }, Few::<Value, MAX_EXPANDED>::new());
        // Newest first, so that nothing is an input in one place and looked through in another.
        while let Some(newest) = (0..open.len).max_by_key(|&at| open.items[at]) {
            open.len -= 1;
            open.items.swap(newest, open.len);
            let (value, before) = (open.items[open.len], open.len);
            let (operands, own_input) =
                (logical_operands(&function[value]), matches!(function[value].op, Op::QuadAny));
            let operands = if function.info(value).own { &function[value].args[..1] } else { operands };
            add(&mut open, operands);
            let fits = open.len + tables.rows.len + usize::from(own_input) <= INPUTS.len();
            let expands = !operands.is_empty() && fits && expanded.len < MAX_EXPANDED;
            if expands {
                expanded.push(value);
            } else {
                open.len = before;
            }
            if !expands || own_input {
                tables.rows.push((value, INPUTS[tables.rows.len]));
            }
        }
        for &value in expanded.all().iter().rev() {
            let inst = &function[value];
            if matches!(inst.op, Op::QuadAny) {
                // It holds where its operand does, and wherever else the other lanes make it.
                let own = tables.of(inst.args[0]);
                tables.rows.items.iter_mut().filter(|row| row.0 == value).for_each(|row| row.1 |= own);
            } else {
                tables.rows.push((value, tables.combine(inst)));
            }
        }
        tables
    }

    #[inline]
    pub fn of(&self, value: Value) -> u64 {
        match self.rows.all().iter().find(|row| row.0 == value) {
            Some(row) => row.1,
            None => 0u64.wrapping_sub((self.function.truth(value) == Some(true)).into()),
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
        self.rows
            .all()
            .iter()
            .find(|row| row.1 == table && self.function.is_available(row.0))
            .map(|row| row.0)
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
        if let Some(truth) = self.truth(question) {
            return Some(truth);
        }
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
