//! Task shaders, which run on a compute queue and say how many workgroups of a mesh shader the graphics queue runs.
//!
//! Each task workgroup fills an entry of a ring in guest memory, and one more entry marks the end of a packet. Either
//! queue does what the ring has room or entries for, and then runs its packet again.

use bytemuck::{Pod, Zeroable};
use puck_hardware::GuestAddress;
use puck_hardware::registers::{ComputeDispatchInitiator, Space};

use super::{Execution, Flow, Outcome, Stop, dword_address, unsupported};
use crate::fields::{TaskControl, TaskLocations};
use crate::{Backend, Barrier, Comparison, Dispatch, Place};

const ENTRY_BYTES: u64 = 16;

/// The bit of an entry's last dword that says it is no workgroup's.
const PACKET_END: u32 = 2;

/// What each turn of a packet is charged to the command buffer.
const TURN_DWORDS: u32 = 4;

/// How far a compute queue has come in its packet.
#[derive(Clone, Copy, Default)]
pub(crate) struct Launched {
    pub grids: u32,
    /// The workgroups of the grid after those.
    pub groups: u32,
}

/// The control buffer. Its pointers have 64 bits, of which shaders see the low half.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Ring {
    written: [u32; 2],
    read: [u32; 2],
    freed: [u32; 2],
    entries: u32,
    address: [u32; 2],
}

impl Ring {
    const WRITTEN: u64 = 0;
    const READ: u64 = 8;
    const FREED: u64 = 16;

    fn entry(&self, pointer: u32) -> GuestAddress {
        dword_address(self.address[0], self.address[1])
            + ENTRY_BYTES * u64::from(pointer & (self.entries - 1))
    }
}

fn moved([low, high]: [u32; 2], by: u32) -> u64 {
    super::qword(low, high).wrapping_add(by.into())
}

/// The start and the size of the next box of a grid, which has at most `room` workgroups.
fn next_box([x, y, _]: [u32; 3], done: u32, room: u32) -> [[u32; 3]; 2] {
    let start = [done % x, done / x % y, done / x / y];
    let rows = if start[0] == 0 { (room / x).min(y - start[1]) } else { 0 };
    [start, if rows == 0 { [room.min(x - start[0]), 1, 1] } else { [x, rows, 1] }]
}

impl<B: Backend> Execution<'_, B> {
    pub(crate) fn dispatch_task_state_init(&mut self, [low, high]: [u32; 2]) -> Outcome<B> {
        self.state.bases.task_control = GuestAddress::from_dwords(low & !0xff, high);
        Ok(Flow::Next)
    }

    pub(crate) fn dispatch_taskmesh_direct_ace(
        &mut self,
        [x, y, z, initiator, entry]: [u32; 5],
    ) -> Outcome<B> {
        let launched = std::mem::take(&mut self.state.tasks);
        self.launch_tasks(launched, (launched.grids == 0).then_some([x, y, z]), entry, initiator)
    }

    pub(crate) fn dispatch_taskmesh_indirect_multi_ace(&mut self, body: [u32; 10]) -> Outcome<B> {
        let [low, high, entry, control, size_location, most, count_low, count_high, stride, initiator] = body;
        let (launched, control) = (std::mem::take(&mut self.state.tasks), TaskControl(control));
        let count =
            if control.count_indirect() { self.read(dword_address(count_low, count_high))? } else { most };
        if launched.grids >= count.min(most) {
            return self.launch_tasks(launched, None, entry, initiator);
        }
        let size: [u32; 3] =
            self.read(dword_address(low, high) + u64::from(launched.grids) * u64::from(stride))?;
        if control.size_enable() {
            self.set_registers(Space::Sh, TaskLocations(size_location).first(), &size)?;
        }
        if control.draw_index_enable() {
            self.set_registers(Space::Sh, control.draw_index(), &[launched.grids])?;
        }
        self.launch_tasks(launched, Some(size), entry, initiator)
    }

    /// Draws what the next entry asks for.
    pub(crate) fn dispatch_taskmesh_gfx(&mut self, [locations, _, initiator]: [u32; 3]) -> Outcome<B> {
        let (ring, locations) = (self.task_ring()?, TaskLocations(locations));
        if ring.written[0] == ring.read[0] {
            return self.wait_for_pointer(Ring::WRITTEN, ring.read[0]);
        }
        let [x, y, z, flags]: [u32; 4] = self.read(ring.entry(ring.read[0]))?;
        for pointer in [Ring::READ, Ring::FREED] {
            self.write_number(self.state.bases.task_control + pointer, moved(ring.read, 1), true)?;
        }
        if flags & PACKET_END != 0 {
            return Ok(Flow::Next);
        }
        self.state.spend(TURN_DWORDS)?;
        self.set_registers(Space::Sh, locations.second(), &ring.read[..1])?;
        self.draw_grid([x, y, z], locations.first(), initiator).map(|_| Flow::Again)
    }

    fn task_ring(&mut self) -> Outcome<B, Ring> {
        let ring: Ring = self.read(self.state.bases.task_control)?;
        if ring.entries.is_power_of_two() { Ok(ring) } else { unsupported("num_entries", ring.entries) }
    }

    fn wait_for_pointer(&mut self, pointer: u64, now: u32) -> Outcome<B> {
        let place = Place::Memory(self.state.bases.task_control + pointer);
        let condition = self.observe(place, false, Comparison::NotEqual, now.into(), u32::MAX.into())?;
        self.state.spend(condition.holds().into())?;
        Ok(if condition.holds() { Flow::Again } else { Flow::Wait(condition) })
    }

    /// Runs more of the workgroups of a grid, or ends the packet if it has no more grids. The register at `entry`
    /// gets the place in the ring of the grid's first workgroup.
    fn launch_tasks(
        &mut self,
        launched: Launched,
        grid: Option<[u32; 3]>,
        entry: u32,
        initiator: u32,
    ) -> Outcome<B> {
        let (ring, written) = (self.task_ring()?, self.state.bases.task_control + Ring::WRITTEN);
        let room = ring.entries.saturating_sub(ring.written[0].wrapping_sub(ring.read[0]));
        if room == 0 {
            return self.wait_for_pointer(Ring::READ, ring.read[0]).inspect(|_| self.state.tasks = launched);
        }
        self.state.spend(TURN_DWORDS)?;
        let Some(size) = grid else {
            self.write(ring.entry(ring.written[0]) + 12, &[PACKET_END])?;
            return self.write_number(written, moved(ring.written, 1), true).map(|()| Flow::Next);
        };
        if launched.groups >= size.into_iter().fold(1, u32::saturating_mul) {
            self.state.tasks = Launched { grids: launched.grids + 1, groups: 0 };
            return Ok(Flow::Again);
        }
        let [start, groups] = next_box(size, launched.groups, room);
        let first = ring.written[0].wrapping_sub(launched.groups);
        self.set_registers(Space::Sh, TaskLocations(entry).first(), &[first])?;
        self.state.registers.set(ComputeDispatchInitiator(initiator));
        // Mesh shaders may still be reading the payloads of these entries, and others will read the new ones.
        self.barrier(Barrier::Shaders)?;
        let dispatch = Dispatch { origin: self.origin, start, groups, partial: None };
        self.backend.dispatch(&mut self.state.registers, &dispatch).map_err(Stop::Backend)?;
        self.barrier(Barrier::Shaders)?;
        let more = groups[0] * groups[1];
        self.write_number(written, moved(ring.written, more), true)?;
        self.state.tasks = Launched { groups: launched.groups.saturating_add(more), ..launched };
        Ok(Flow::Again)
    }
}
