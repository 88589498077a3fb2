//! Saving a GPU, and making another carry on from there.

use std::io::Write;

use puck_capture::SavedState;

use crate::worker::Message;
use crate::{Error, Fence, Gpu, Queue};

/// What a saved state holds.
#[derive(Clone, Copy, Debug)]
pub struct SaveOptions {
    /// Whether it has the contents of the frontend's CPU-visible memory, as it does by default. If not, that
    /// memory is brought up to date, and the frontend saves it itself.
    pub host_memory: bool,
}

impl Default for SaveOptions {
    fn default() -> Self {
        Self { host_memory: true }
    }
}

impl Gpu {
    /// Waits for the work that can finish, and writes all that the guest could tell apart: mappings, memory,
    /// registers, counters, and the submissions that still wait. The guest's CPU should be paused.
    ///
    /// The GPU is locked meanwhile, so `writer` must not use it.
    ///
    /// ```
    /// # use puck_gpu::*;
    /// let (gpu, address) = (Gpu::new(Config::new(Guest::Ps5))?, GuestAddress::new(0x1000));
    /// gpu.map(address, 0x1000)?;
    /// gpu.write(address, b"puck")?;
    /// let mut state = Vec::new();
    /// gpu.save_state(&mut state, SaveOptions::default())?;
    ///
    /// let (other, mut bytes) = (Gpu::new(Config::new(Guest::Ps5))?, [0; 4]);
    /// other.restore_state(&state)?;
    /// other.read(address, &mut bytes)?;
    /// assert_eq!(&bytes, b"puck");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn save_state(&self, writer: impl Write, options: SaveOptions) -> Result<(), Error> {
        self.wait_idle()?;
        self.lend_engine(|engine| engine.save(writer, options))
    }

    /// Replaces this GPU's state with a saved one of the same guest, from any host and process.
    ///
    /// What was the frontend's memory must be mapped again first. Other mappings go, and submissions that
    /// still wait fail. Those that waited when the state was saved go on; their new fences are returned in
    /// each queue's order. A state that is refused changes nothing.
    pub fn restore_state(&self, state: &[u8]) -> Result<Vec<(Queue, Fence)>, Error> {
        let state = SavedState::new(state)?;
        self.wait_idle()?;
        let fences = self.with_engine(|engine| engine.restore_all(state));
        self.send(Message::Wake);
        fences
    }
}
