//! How much memory a run took.

use std::fs;

use puck_amdgpu::Server;
use serde::Serialize;

/// All in bytes.
#[derive(Default, Serialize)]
pub struct Memory {
    /// The most that the program's buffers took at one time.
    guest: u64,
    /// The most of the host's memory that this process held, with the guest's pages that it touched.
    resident: u64,
}

impl Memory {
    pub fn of(server: &Server) -> Self {
        Self { guest: server.most_memory(), resident: most_resident().unwrap_or(0) }
    }
}

fn most_resident() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes: u64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}
