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
    known: FxHashMap<Table, (Arc<Entries>, Watches)>,
}

impl Tables {
    /// What `table` holds, if nothing has written it since it was read.
    pub fn get(
        &mut self,
        context: &mut Context,
        surfaces: &mut Surfaces,
        table: &Table,
    ) -> Result<Option<Arc<Entries>>> {
        let Some((entries, watches)) = self.known.get_mut(table) else { return Ok(None) };
        for (range, watch) in watches {
            surfaces.flush(context, range.clone())?;
            if context.changed(watch) {
                return Ok(None);
            }
        }
        Ok(Some(Arc::clone(entries)))
    }

    pub fn insert(&mut self, table: Table, entries: Arc<Entries>, watches: Watches) {
        if self.known.len() >= KEPT {
            self.known.clear();
        }
        self.known.insert(table, (entries, watches));
    }
}
