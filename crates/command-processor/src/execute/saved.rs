//! A queue's state as (key, value) pairs. Captures hold these, so a key never changes its meaning.

use puck_hardware::GuestAddress;
use puck_hardware::registers::RegisterOffset;

use super::{State, qword};

/// A register's key is its address in the aperture. The dwords of [`State::visit`] follow, from this key on.
const FIRST_FIELD: u32 = 0x1_0000;
/// The key of the first context register that CLEAR_STATE pushed.
const FIRST_PUSHED: u32 = 0x2_0000;

/// Sees each dword of some state, and returns what it becomes.
type Visitor<'a> = &'a mut dyn FnMut(u32) -> u32;

trait Field {
    fn visit(&mut self, each: Visitor<'_>);
}

impl Field for u32 {
    fn visit(&mut self, each: Visitor<'_>) {
        *self = each(*self);
    }
}

impl Field for bool {
    fn visit(&mut self, each: Visitor<'_>) {
        *self = each((*self).into()) != 0;
    }
}

impl Field for u64 {
    fn visit(&mut self, each: Visitor<'_>) {
        *self = qword(each(*self as u32), each((*self >> 32) as u32));
    }
}

impl Field for GuestAddress {
    fn visit(&mut self, each: Visitor<'_>) {
        let mut address = self.get();
        address.visit(each);
        *self = Self::new(address);
    }
}

impl<T: Field + Default> Field for Option<T> {
    fn visit(&mut self, each: Visitor<'_>) {
        let (mut present, mut value) = (self.is_some(), self.take().unwrap_or_default());
        present.visit(each);
        value.visit(each);
        *self = present.then_some(value);
    }
}

impl<T: Field, const N: usize> Field for [T; N] {
    fn visit(&mut self, each: Visitor<'_>) {
        self.iter_mut().for_each(|element| element.visit(each));
    }
}

impl<A: Field, B: Field> Field for (A, B) {
    fn visit(&mut self, each: Visitor<'_>) {
        self.0.visit(each);
        self.1.visit(each);
    }
}

impl State {
    /// Visits all but the registers, with their keys. A new field goes at the end.
    fn visit(&mut self, mut each: impl FnMut(u32, u32) -> u32) {
        let fields: [&mut dyn Field; 15] = [
            &mut self.predicate.passes,
            &mut self.predicate.any,
            &mut self.loading.loads_disabled,
            &mut self.loading.shadowed,
            &mut self.loading.shadows,
            &mut self.bases.indices,
            &mut self.bases.index_capacity,
            &mut self.bases.draw_arguments,
            &mut self.bases.dispatch_arguments,
            &mut self.bases.register_tables,
            &mut self.atomic_result,
            &mut self.flip,
            &mut self.bases.task_control,
            &mut self.tasks.grids,
            &mut self.tasks.groups,
        ];
        let mut next = FIRST_FIELD;
        for field in fields {
            field.visit(&mut |value| {
                next += 1;
                each(next - 1, value)
            });
        }
    }

    fn fields(mut self) -> Vec<(u32, u32)> {
        let mut pairs = Vec::new();
        self.visit(|key, value| {
            pairs.push((key, value));
            value
        });
        pairs
    }

    /// What differs from the reset state.
    pub fn save(&self) -> Vec<(u32, u32)> {
        let reset = Self::new(self.registers.guest(), self.queue).fields();
        let fields = self.clone().fields().into_iter().zip(reset).filter(|(now, reset)| now != reset);
        let pushed = (FIRST_PUSHED..).zip(self.loading.pushed.iter().copied());
        self.registers.changed().chain(fields.map(|(now, _)| now)).chain(pushed).collect()
    }

    /// Applies saved pairs to a reset state. Fails with a key that means nothing.
    pub fn restore(&mut self, pairs: &[(u32, u32)]) -> Result<(), u32> {
        let mut fields = std::collections::BTreeMap::new();
        for &(key, value) in pairs {
            match RegisterOffset::from_absolute(key) {
                Some(offset) => self.registers.write(offset, value),
                None if key == FIRST_PUSHED + self.loading.pushed.len() as u32 => {
                    self.loading.pushed.push(value)
                }
                None => drop(fields.insert(key, value)),
            }
        }
        self.visit(|key, value| fields.remove(&key).unwrap_or(value));
        fields.into_keys().next().map_or(Ok(()), Err)
    }
}
