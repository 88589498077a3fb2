//! What the tables of descriptors hold, which shaders choose from as they run.

use std::ops::Range;
use std::sync::Arc;

use puck_recompiler::{Entries, Table};
use rustc_hash::FxHashMap;

use crate::surface::Surfaces;
use crate::{Context, Result, Watch};

/// Past this many tables, all are forgotten.
const KEPT: usize = 4096;

/// The memory that a table was read from.
pub(super) type Watches = Vec<(Range<u64>, Watch)>;

/// What tables held when they were last read.
#[derive(Default)]
pub(super) struct Tables {
    known: FxHashMap<Table, Arc<Entries>>,
    /// By the address of each of those readings.
    watches: FxHashMap<usize, Watches>,
}

impl Tables {
    /// What `table` held when it was last read.
    pub fn get(&self, table: &Table) -> Option<Arc<Entries>> {
        self.known.get(table).cloned()
    }

    /// Whether nothing has written the table of `entries` since they were read.
    pub fn is_current(
        &mut self,
        (context, surfaces): (&mut Context, &mut Surfaces),
        entries: &Arc<Entries>,
    ) -> Result<bool> {
        let Some(watches) = self.watches.get_mut(&Arc::as_ptr(entries).addr()) else { return Ok(false) };
        for (range, watch) in watches {
            surfaces.flush(context, range.clone())?;
            if context.changed(watch) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn insert(&mut self, table: Table, entries: Arc<Entries>, watches: Watches) {
        if self.known.len() >= KEPT {
            *self = Self::default();
        }
        self.watches.insert(Arc::as_ptr(&entries).addr(), watches);
        if let Some(old) = self.known.insert(table, entries) {
            self.watches.remove(&Arc::as_ptr(&old).addr());
        }
    }
}
