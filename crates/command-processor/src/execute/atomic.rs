//! ATOMIC_MEM.

use super::{Execution, Flow, Outcome, dword_address, qword, unsupported};
use crate::fields::AtomicControl;
use crate::{Backend, Comparison, Place};

const SWAP: u32 = 0x07;
const COMPARE_SWAP: u32 = 0x08;
const ADD: u32 = 0x0f;
const SUBTRACT: u32 = 0x10;
const SIGNED_MIN: u32 = 0x11;
const UNSIGNED_MIN: u32 = 0x12;
const SIGNED_MAX: u32 = 0x13;
const UNSIGNED_MAX: u32 = 0x14;
const AND: u32 = 0x15;
const OR: u32 = 0x16;
const XOR: u32 = 0x17;
const INCREMENT: u32 = 0x18;
const DECREMENT: u32 = 0x19;

const LOOP_UNTIL_EQUAL: u32 = 1;

/// The value that an operation leaves in memory. A 32-bit operation's operands are zero-extended.
fn apply(control: AtomicControl, old: u64, source: u64, compare: u64) -> Option<u64> {
    let signed = |value: &u64| if control.wide() { *value as i64 } else { (*value as i32).into() };
    Some(match control.operation() {
        SWAP => source,
        COMPARE_SWAP if old == compare => source,
        COMPARE_SWAP => old,
        ADD => old.wrapping_add(source),
        SUBTRACT => old.wrapping_sub(source),
        SIGNED_MIN => std::cmp::min_by_key(old, source, signed),
        UNSIGNED_MIN => old.min(source),
        SIGNED_MAX => std::cmp::max_by_key(old, source, signed),
        UNSIGNED_MAX => old.max(source),
        AND => old & source,
        OR => old | source,
        XOR => old ^ source,
        INCREMENT if old >= source => 0,
        INCREMENT => old + 1,
        DECREMENT if old == 0 || old > source => source,
        DECREMENT => old - 1,
        _ => return None,
    })
}

impl<B: Backend> Execution<'_, B> {
    pub(crate) fn atomic_mem(&mut self, body: [u32; 7]) -> Outcome<B> {
        let [control, low, high, source_low, source_high, compare_low, compare_high] = body;
        let (control, address) = (AtomicControl(control), dword_address(low, high));
        let mask = if control.wide() { u64::MAX } else { u32::MAX.into() };
        let (source, compare) =
            (qword(source_low, source_high) & mask, qword(compare_low, compare_high) & mask);
        let old = self.observe(Place::Memory(address), control.wide(), Comparison::Equal, compare, mask)?;
        let Some(new) = apply(control, old.value, source, compare) else {
            return unsupported("atomic", control.operation());
        };
        if control.command() == LOOP_UNTIL_EQUAL && !old.holds() {
            return Ok(Flow::Wait(old));
        }
        self.state.atomic_result = old.value;
        self.write_number(address, new, control.wide())?;
        Ok(Flow::Refetch)
    }
}
