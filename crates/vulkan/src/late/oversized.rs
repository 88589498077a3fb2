//! Indirect work that the GPU found too large for the host, and left out.

use std::sync::Arc;

use puck_features::mesh;

use super::Late;
use crate::{Buffer, Device, Location, Result};

/// The kinds of such work.
#[derive(Clone, Copy)]
pub(super) enum Excess {
    Dispatch,
    Meshes,
}

/// How much there was of each.
#[derive(Default)]
pub(super) struct Oversized {
    /// The running counts.
    counts: Option<Buffer>,
    reported: [u32; 2],
}

impl Oversized {
    /// The device address of one count.
    pub fn address(&mut self, device: &Arc<Device>, excess: Excess) -> Result<u64> {
        if self.counts.is_none() {
            self.counts.insert(Buffer::new(device, 8, Location::Readback)?).bytes_mut().fill(0);
        }
        Ok(self.counts.as_ref().map_or(0, |counts| counts.span().address + 4 * excess as u64))
    }
}

impl Late {
    /// A cause for each dispatch or draw that was left out since the last call.
    pub fn take_refusals(&mut self, device: &Device) -> impl Iterator<Item = String> + use<> {
        let Oversized { counts, reported } = &mut self.oversized;
        let now = counts.as_mut().map_or([0; 2], |counts| bytemuck::pod_read_unaligned(counts.bytes_mut()));
        let before = std::mem::replace(reported, now);
        let [x, y, z] = device.enabled.limits.max_compute_work_group_count;
        let new = |excess: Excess| before[excess as usize]..now[excess as usize];
        let dispatch =
            move |_| format!("the dispatch has more than the device's {x} by {y} by {z} workgroups");
        let meshes = |_| format!("the draw has more than {} workgroups of a mesh shader", mesh::GROUPS);
        new(Excess::Dispatch).map(dispatch).chain(new(Excess::Meshes).map(meshes))
    }
}
