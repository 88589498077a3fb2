//! The sizes of indirect dispatches.

use bytemuck::{Pod, Zeroable, bytes_of};
use puck_hardware::GuestAddress;

use super::Late;
use crate::executor::Executor;
use crate::{Buffer, Device, Helper, Location, Result, Span};

static DISPATCH_ARGUMENTS: Helper = Helper { spirv: spirv!("dispatch_arguments.comp") };

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Request {
    source: u64,
    command: u64,
    oversized: u64,
    limits: [u32; 4],
}

/// The dispatches that the GPU found too large for it, and left out.
#[derive(Default)]
pub(super) struct Oversized {
    /// Their running count.
    count: Option<Buffer>,
    reported: u32,
}

impl Oversized {
    fn address(&mut self, device: &std::sync::Arc<Device>) -> Result<u64> {
        if self.count.is_none() {
            self.count.insert(Buffer::new(device, 4, Location::Readback)?).bytes_mut().fill(0);
        }
        Ok(self.count.as_ref().map_or(0, |count| count.span().address))
    }
}

impl Late {
    /// A cause for each dispatch that was left out since the last call.
    pub fn take_refusals(&mut self, device: &Device) -> impl Iterator<Item = String> + use<> {
        let Oversized { count, reported } = &mut self.oversized;
        let count = count.as_mut().map_or(0, |count| bytemuck::pod_read_unaligned(count.bytes_mut()));
        let [x, y, z] = device.enabled.limits.max_compute_work_group_count;
        (std::mem::replace(reported, count)..count)
            .map(move |_| format!("the dispatch has more than the device's {x} by {y} by {z} workgroups"))
    }
}

impl Executor {
    /// The host's indirect command for the three counts of workgroups at `address`.
    pub fn dispatch_arguments(&mut self, address: GuestAddress) -> Result<Span> {
        let command = self.late.commands.reserve(&mut self.context, 12, Location::Device)?.span();
        let [x, y, z] = self.context.device.enabled.limits.max_compute_work_group_count;
        let request = Request {
            source: self.packet_operand(address, 12)?.address,
            command: command.address,
            oversized: self.late.oversized.address(&self.context.device)?,
            limits: [x, y, z, 0],
        };
        self.context.run(&DISPATCH_ARGUMENTS, &[], bytes_of(&request), [1; 3]).map(|()| command)
    }
}
