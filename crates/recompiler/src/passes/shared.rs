//! Where a workgroup's LDS is kept on the host.

use super::Live;
use crate::Batches;
use crate::ir::{Function, Op, Space, Type};

/// How many workgroups have spilled LDS at once: at most 32 MiB.
const SPILLED_GROUPS: u32 = 512;

#[derive(Clone, Copy)]
pub(crate) struct Shared {
    /// The bytes of the host's shared memory that are used.
    pub bytes: u32,
    /// The offset of a dword of it that is not the guest's and holds zero, for reads that are not wanted.
    pub spare: Option<u32>,
    pub batches: Option<Batches>,
}

impl Shared {
    /// Places `lds_bytes`, of which the host has room for `room`. `ordered` workgroups run one at a time.
    ///
    /// LDS spills to device memory if it does not fit, or if it has 64-bit atomics: shared memory is
    /// declared as dwords.
    pub fn place(function: &Function, live: &Live, lds_bytes: u32, room: u32, ordered: bool) -> Self {
        let (mut spills, mut reads) = (lds_bytes > room, false);
        for inst in live.iter().take_while(|_| lds_bytes != 0).map(|value| &function[value]) {
            match inst.op {
                Op::Atomic(Space::Shared, _) => spills |= inst.kind == Type::U64,
                Op::Load(access) => reads |= access.space == Space::Shared,
                _ => {}
            }
        }
        let spare = (reads && !spills && lds_bytes < room).then_some(lds_bytes);
        let groups = if ordered { 1 } else { SPILLED_GROUPS };
        Self {
            bytes: if spills { 0 } else { spare.map_or(lds_bytes, |spare| spare + 4) },
            spare,
            batches: (spills || ordered)
                .then_some(Batches { groups, spill_bytes: if spills { lds_bytes } else { 0 } }),
        }
    }

    /// The batches, if the LDS is in device memory.
    pub fn spill(self) -> Option<Batches> {
        self.batches.filter(|batches| batches.spill_bytes != 0)
    }
}
