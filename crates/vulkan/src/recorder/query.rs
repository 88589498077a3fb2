//! Host queries, which last no longer than their pass.

use ash::vk;

use super::Recorder;

/// One query of a pool.
#[derive(Clone, Copy)]
pub(crate) struct Query {
    pub pool: vk::QueryPool,
    pub index: u32,
    pub flags: vk::QueryControlFlags,
}

impl Recorder {
    /// Inside a pass, begins the unused query that `next` gives, unless `slot` has an active one.
    #[inline]
    pub fn open_query(&mut self, slot: usize, commands: vk::CommandBuffer, next: impl FnOnce() -> Query) {
        if self.queries[slot].is_none() {
            let Query { pool, index, flags } = *self.queries[slot].insert(next());
            // SAFETY: the command buffer is recording, and no query of this type is active.
            unsafe { self.device.raw.cmd_begin_query(commands, pool, index, flags) };
        }
    }

    /// Ends the active query of `slot`, if there is one.
    #[inline]
    pub fn close_query(&mut self, slot: usize, commands: vk::CommandBuffer) {
        if let Some(Query { pool, index, .. }) = self.queries[slot].take() {
            // SAFETY: the query was begun in this pass.
            unsafe { self.device.raw.cmd_end_query(commands, pool, index) };
        }
    }
}
