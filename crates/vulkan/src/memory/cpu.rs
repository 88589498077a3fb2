//! What the guest's CPU can do to memory without Puck hearing of it first.
//!
//! By default that is anything, so copies are compared with guest memory before use, and results are
//! written back before each fence. Protections and guards each take away the need for one or both.

use std::ops::Range;

use puck_memory::Access;

use super::guards::Guards;
use super::ranges::{RangeSet, round_out};
use super::{EVERYTHING, GuestMemory, PAGE};

#[derive(Default)]
pub(crate) struct Cpu {
    /// Where every write of the CPU is announced.
    pub unwritten: RangeSet,
    /// Where every read is too.
    pub unread: RangeSet,
    /// Where that is because the CPU faults.
    guarded: RangeSet,
    pub guards: Guards,
}

impl Cpu {
    /// Has the CPU fault on whatever `access` does not allow, wherever in `range` it can be made to.
    #[inline]
    pub fn restrict(&self, range: &Range<u64>, access: Access) {
        if self.guarded.overlaps(range) {
            self.guards.restrict(range, access);
        }
    }

    /// Whether the CPU writes `range` only through Puck, which first waits for all that the GPU writes there.
    pub fn is_shut_out(&self, range: &Range<u64>) -> bool {
        self.unwritten.covers(range) && !self.guarded.overlaps(range)
    }

    /// Has the CPU fault on any access to `ranges`, wherever it can be made to.
    pub fn hide(&self, ranges: &RangeSet) {
        if self.guarded.overlaps(&EVERYTHING) {
            ranges.within(&EVERYTHING).for_each(|(range, ())| self.restrict(&range, Access::None));
        }
    }
}

impl Drop for Cpu {
    fn drop(&mut self) {
        self.guarded.within(&EVERYTHING).for_each(|(range, ())| self.guards.remove(&range));
    }
}

impl GuestMemory {
    /// Follows the mappings of whole pages, of which the device holds nothing that guest memory lacks.
    pub fn classify(&mut self, range: &Range<u64>) {
        let cpu = &mut self.cpu;
        if cpu.guarded.overlaps(range) {
            cpu.guards.remove(range);
        }
        for set in [&mut cpu.unwritten, &mut cpu.unread, &mut cpu.guarded, &mut self.read_only] {
            set.remove(range);
        }
        for piece in self.space.pieces(range.clone()) {
            let protection = piece.memory.protection();
            if !protection.gpu_writes {
                self.read_only.insert(piece.range());
            }
            // What holds for one address of a byte says nothing of the others.
            let mut single = RangeSet::default();
            single.insert(piece.range());
            self.aliases.shared(&piece.range()).for_each(|shared| single.remove(&shared));
            for part in single.within(range).filter_map(|(part, ())| piece.clip(part)) {
                let is_guarded = protection.cpu != Access::None && part.memory.guard().is_some();
                let unseen =
                    if is_guarded || part.memory.is_private() { Access::None } else { protection.cpu };
                let sets = [
                    (&mut cpu.unwritten, unseen < Access::ReadWrite),
                    (&mut cpu.unread, unseen < Access::Read),
                    (&mut cpu.guarded, is_guarded),
                ];
                sets.into_iter().filter(|row| row.1).for_each(|(set, _)| set.insert(part.range()));
                if is_guarded {
                    cpu.guards.add(part);
                }
            }
        }
    }

    /// Notes that whole pages, which have just been mapped, hold zeros. Then they need not be read or imported,
    /// either of which would make them resident.
    pub fn note_zeros(&mut self, pages: Range<u64>) {
        if self.cpu.is_shut_out(&pages) {
            self.writes.zeros.insert(pages);
        }
    }

    /// Whether `range` is known to hold only zeros. Dirty images do not count.
    pub fn is_zero(&self, range: &Range<u64>) -> bool {
        self.writes.zeros.covers(range)
    }

    /// From here on, work must see whatever the CPU has written.
    pub fn cpu_turn(&mut self) {
        self.cpu_turn = self.writes.tick();
        self.mirrors.doubt_all_but(&self.cpu.unwritten);
        if self.cpu.guarded.overlaps(&EVERYTHING) {
            self.cpu.guards.take_written().within(&EVERYTHING).for_each(|(range, ())| self.cpu_wrote(range));
        }
    }

    /// Notes a write by the CPU that has been announced.
    pub fn cpu_wrote(&mut self, range: Range<u64>) {
        self.mirrors.doubt(&range);
        self.writes.touch(range);
    }

    /// Sees to it that the CPU writes `range`, which is about to be drawn to, only after it has been written back.
    /// Returns false if it cannot, or if the CPU has written there since its last turn.
    pub fn exclude_cpu(&self, range: &Range<u64>) -> bool {
        self.cpu.unwritten.covers(range) && (!self.cpu.guarded.overlaps(range) || self.cpu.guards.seal(range))
    }

    /// Lets the CPU read the unreadable pages around `range`, but for those that `images` or mirrors still
    /// owe bytes to. The GPU must be done with all that it writes there.
    pub fn reveal(&self, range: &Range<u64>, images: &RangeSet, completed: crate::Ticket) {
        for run in self.cpu.guards.unreadable(range) {
            let mut current = RangeSet::default();
            current.insert(run.clone());
            let owed = images.within(&run).chain(self.mirrors.kept.within(&run)).map(|(owed, ())| owed);
            for owed in owed.chain(self.writes.pending(&run, completed)) {
                current.remove(&round_out(&owed, PAGE));
            }
            current.within(&run).for_each(|(pages, ())| self.cpu.guards.allow_reads(&pages));
        }
    }
}
