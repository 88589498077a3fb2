//! Where shaders report that their loops were ended early.

use std::sync::Arc;

use puck_recompiler::Hang;

use crate::{Buffer, Device, Location, Result};

/// The cell for reports, which is made when the first shader with a loop needs it.
pub(crate) struct Watchdog {
    /// How many turns a shader's loops may take between them.
    limit: u32,
    cell: Option<Buffer>,
}

impl Watchdog {
    pub fn new(limit: u32) -> Self {
        Self { limit, cell: None }
    }

    /// The cell's device address.
    pub fn address(&mut self, device: &Arc<Device>) -> Result<u64> {
        if let Some(cell) = &self.cell {
            return Ok(cell.span().address);
        }
        // Shaders read it as they start, so it is kept where their parameters are.
        let cell = self.cell.insert(Buffer::new(device, size_of::<u64>() as u64, Location::Upload)?);
        cell.bytes_mut().fill(0);
        Ok(cell.span().address)
    }

    /// What has been reported since the last call.
    pub fn take(&mut self) -> Option<String> {
        let cell = self.cell.as_mut()?.bytes_mut();
        let (hang, shader) = Hang::read(bytemuck::pod_read_unaligned(cell))?;
        cell.fill(0);
        Some(match hang {
            Hang::Endless => format!("the shader at {shader} hangs: its loops reached {} turns", self.limit),
            Hang::CutShort => format!("the host's driver cut a loop of the shader at {shader} short"),
        })
    }
}
