//! Guest memory as the recompiler and its plans read it.

use std::sync::Arc;

use puck_hardware::GuestAddress;
use puck_hardware::registers::Registers;
use puck_recompiler::{Entries, Guest, Table};

use super::tables::{Tables, Watches};
use super::{Plain, Source};
use crate::memory::range;
use crate::surface::Surfaces;
use crate::{Context, Error, Result};

/// Shows a plan what earlier packets, shaders and draws wrote.
pub(super) struct Reader<'a> {
    pub context: &'a mut Context,
    surfaces: &'a mut Surfaces,
    tables: &'a mut Tables,
    /// The memory of the table that is being read.
    watches: Watches,
    failure: Option<Error>,
}

impl<'a> Reader<'a> {
    pub fn new(context: &'a mut Context, surfaces: &'a mut Surfaces, tables: &'a mut Tables) -> Self {
        Self { context, surfaces, tables, watches: Vec::new(), failure: None }
    }

    /// Fails if a read has failed, which the recompiler took for unmapped memory.
    #[inline]
    pub fn check(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// After a read that failed: reads the first words if those are mapped, and returns how many.
    #[cold]
    fn read_mapped(&mut self, address: GuestAddress, words: &mut [u32], error: Error) -> usize {
        if !matches!(error, Error::Access(_)) {
            self.failure = Some(error);
            return 0;
        }
        let mapped = self.context.memory.space.mapped_size(address, size_of_val(words) as u64) as usize / 4;
        if (1..words.len()).contains(&mapped) { self.read(address, &mut words[..mapped]) } else { 0 }
    }
}

impl Source for Reader<'_> {
    const IS_EXACT: bool = true;

    fn check(&mut self) -> Result<()> {
        Reader::check(self)
    }

    fn missed(&mut self, registers: &Registers) {
        self.context.look_ahead(registers);
    }
}

impl Guest for Reader<'_> {
    fn read(&mut self, address: GuestAddress, words: &mut [u32]) -> usize {
        match self.context.read_newest(self.surfaces, address, bytemuck::cast_slice_mut(words)) {
            Ok(()) => words.len(),
            Err(error) => self.read_mapped(address, words, error),
        }
    }

    fn contiguous(&mut self, address: GuestAddress, size: u64) -> bool {
        Plain(&self.context.memory.space).contiguous(address, size)
    }

    fn entries(&mut self, table: &Table) -> Arc<Entries> {
        if let Some(known) = self.tables.get(table).filter(|known| self.is_current(known)) {
            return known;
        }
        let (entries, watches) = (Arc::new(table.read(self)), std::mem::take(&mut self.watches));
        if self.failure.is_none() {
            self.tables.insert(table.clone(), Arc::clone(&entries), watches);
        }
        entries
    }

    fn is_current(&mut self, entries: &Arc<Entries>) -> bool {
        let answer = self.tables.is_current((self.context, self.surfaces), entries);
        answer.map_err(|error| self.failure = Some(error)).unwrap_or(false)
    }

    fn table_size(&mut self, address: GuestAddress, size: u64, end_is_unknown: bool) -> u64 {
        let size = Plain(&self.context.memory.space).table_size(address, size, end_is_unknown);
        // A table in unmapped memory changes when that is mapped.
        let watched = range(address, size.max(4));
        self.watches.push((watched.clone(), self.context.watch(watched)));
        size
    }

    fn writable(&mut self, address: GuestAddress, size: u64) -> bool {
        !self.context.memory.read_only.overlaps(&range(address, size))
    }
}
