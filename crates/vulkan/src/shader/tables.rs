//! Tables of descriptors that shaders choose from as they run: what they hold, and their arrays of views.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use puck_hardware::descriptor::ImageDescriptor;
use puck_hardware::surface::{Surface, View};
use puck_recompiler::{Array, Entries, ImageUse, Table};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::surface::Surfaces;
use crate::{Context, Error, Result, Watch};

/// Past this many tables, all are forgotten.
const KEPT: usize = 4096;

/// What tables held when they were last read, and the memory that they were read from.
#[derive(Default)]
pub(super) struct Tables {
    known: FxHashMap<Table, (Arc<Entries>, Vec<(Range<u64>, Watch)>)>,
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

    pub fn insert(&mut self, table: Table, entries: Arc<Entries>, watches: Vec<(Range<u64>, Watch)>) {
        if self.known.len() >= KEPT {
            self.known.clear();
        }
        self.known.insert(table, (entries, watches));
    }
}

/// The hash table through which a module finds its descriptors in one table.
#[derive(Default)]
pub(super) struct Index {
    /// The descriptors, by class and place, that the work in hand has no view or sampler for.
    pub left_out: FxHashSet<(u64, usize)>,
    /// What `rows` were made of.
    made_of: (Arc<Entries>, FxHashSet<(u64, usize)>),
    rows: Vec<u32>,
    mask: u32,
}

impl Index {
    /// Puts the rows where the work in hand can read them. Returns their address, and their count less one.
    pub fn upload(&mut self, context: &mut Context, entries: &Arc<Entries>) -> Result<(u64, u32)> {
        if !Arc::ptr_eq(&self.made_of.0, entries) || self.made_of.1 != self.left_out {
            (self.rows, self.mask) = entries.index(|class, place| self.left_out.contains(&(class, place)));
            self.made_of = (Arc::clone(entries), self.left_out.clone());
        }
        Ok((context.upload(bytemuck::cast_slice(&self.rows))?.address, self.mask))
    }

    /// Fills an array of `elements` with what `make` makes of each descriptor. One that it refuses is left out,
    /// since a table may hold stale descriptors and other data that no shader uses. Returns the first that is not.
    pub fn fill<T: Copy>(
        &mut self,
        (array, entries): (&Array, &Entries),
        elements: &mut [T],
        mut make: impl FnMut([u32; 8]) -> Result<Option<T>>,
    ) -> Result<Option<[u32; 8]>> {
        let mut first = None;
        for (place, words) in array.descriptors(entries).enumerate().take(elements.len()) {
            match make(words) {
                Ok(Some(element)) if first.is_some() => elements[place] = element,
                Ok(Some(element)) => {
                    // Every element must be valid, whether it is used or not.
                    elements.fill(element);
                    first = Some(words);
                }
                Ok(None) | Err(Error::Unsupported(_) | Error::Access(_)) => {
                    _ = self.left_out.insert((array.class, place))
                }
                Err(error) => return Err(error),
            }
        }
        Ok(first)
    }
}

/// The memory of the images in an array.
#[derive(Default)]
pub(super) struct Extents(Vec<(Range<u64>, Surface)>);

impl Extents {
    /// A view of an image in a table, unless none of its memory is mapped.
    pub fn view(
        &mut self,
        (context, surfaces): (&mut Context, &mut Surfaces),
        descriptor: &ImageDescriptor,
        usage: &ImageUse,
    ) -> Result<Option<vk::ImageView>> {
        let Ok(Some(View { surface, levels, slices, .. })) = View::of_descriptor(descriptor, context.guest)
        else {
            return Ok(None);
        };
        let Ok(layout) = surface.layout(context.guest) else { return Ok(None) };
        if context.memory.space.mappings(layout.whole(surface.slices)).next().is_none() {
            return Ok(None);
        }
        let view = surfaces.image(context, descriptor, usage)?;
        if usage.writes() {
            // Views of different layers give different counts for one surface.
            self.0.push((layout.range(levels.start, slices), Surface { slices: 0, ..surface }));
        }
        Ok(Some(view))
    }

    /// All images that a shader may write are written back. Of two with the same memory, the one that it left
    /// alone could undo its stores.
    pub fn check_apart(mut self) -> Result<()> {
        self.0.sort_unstable_by_key(|(range, _)| range.start);
        let mut farthest: Option<&(Range<u64>, Surface)> = None;
        for extent in &self.0 {
            if farthest.is_some_and(|other| extent.0.start < other.0.end && extent.1 != other.1) {
                return Err(Error::unsupported(format_args!(
                    "a table that a shader stores through has different images at {:#x}",
                    extent.0.start
                )));
            }
            farthest = farthest.filter(|other| other.0.end >= extent.0.end).or(Some(extent));
        }
        Ok(())
    }
}
