//! How much memory a run took.

use puck_amdgpu::Server;
use serde::Serialize;

use crate::resident::most_resident;

/// All in bytes.
#[derive(Default, Serialize)]
pub struct Memory {
    /// The most that the program's buffers took at one time.
    guest: u64,
    /// The most of the host's memory that this process held, with the guest's pages that it touched.
    resident: u64,
    /// The most that Puck's buffers and images took. On a software renderer that is among the resident memory.
    device: u64,
    /// What was copied from guest memory to the device, and back.
    uploaded: u64,
    read_back: u64,
    /// What the CPU looked through for changes.
    compared: u64,
    /// The surfaces that were loaded into images, and written back.
    loaded: u64,
    written_back: u64,
}

impl Memory {
    pub fn of(server: &Server) -> Self {
        let mut total =
            Self { guest: server.most_memory(), resident: most_resident().unwrap_or(0), ..Self::default() };
        for report in server.gpus().filter_map(|gpu| gpu.memory_report().ok()) {
            total.device += report.most_allocated;
            total.uploaded += report.uploaded;
            total.read_back += report.read_back;
            total.compared += report.compared;
            total.loaded += report.loaded;
            total.written_back += report.written_back;
        }
        total
    }
}
