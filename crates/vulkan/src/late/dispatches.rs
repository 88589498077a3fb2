//! The sizes of indirect dispatches.

use bytemuck::{Pod, Zeroable, bytes_of};
use puck_hardware::GuestAddress;

use super::oversized::Excess;
use crate::executor::Executor;
use crate::{Helper, Location, Result, Span};

static DISPATCH_ARGUMENTS: Helper = Helper { spirv: spirv!("dispatch_arguments.comp") };

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Request {
    source: u64,
    command: u64,
    oversized: u64,
    limits: [u32; 4],
}

impl Executor {
    /// The host's indirect command for the three counts of workgroups at `address`.
    pub fn dispatch_arguments(&mut self, address: GuestAddress) -> Result<Span> {
        let command = self.late.commands.reserve(&mut self.context, 12, Location::Device)?.span();
        let [x, y, z] = self.context.device.enabled.limits.max_compute_work_group_count;
        let request = Request {
            source: self.packet_operand(address, 12)?.address,
            command: command.address,
            oversized: self.late.oversized.address(&self.context.device, Excess::Dispatch)?,
            limits: [x, y, z, 0],
        };
        self.context.run(&DISPATCH_ARGUMENTS, &[], bytes_of(&request), [1; 3]).map(|()| command)
    }
}
