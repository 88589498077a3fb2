//! The arrays of views and samplers that stand for tables, and the indexes through which shaders search them.

use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use puck_hardware::Guest;
use puck_hardware::descriptor::ImageDescriptor;
use puck_hardware::surface::{Surface, View};
use puck_recompiler::{Array, Entries, ImagePurpose, ImageUse};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::surface::{Sources, Surfaces};
use crate::{Buffer, Context, Error, Location, Result};

/// Past this many arrays, or indexes, all are forgotten.
const KEPT: usize = 256;

/// The same for the places of images.
const MOST_PLACES: usize = 1 << 16;

/// Descriptors of a table, by class and place, that have no view or sampler.
type LeftOut = Vec<(u64, usize)>;

/// The elements of an array. Each is valid, whether it is used or not.
pub(super) struct Filled<T> {
    pub elements: Vec<T>,
    /// The first descriptor that has an element of its own.
    pub first: Option<[u32; 8]>,
    left_out: LeftOut,
}

impl<T: Copy> Filled<T> {
    /// An array of `length` elements, of what `make` makes of each descriptor. One that it refuses is left out,
    /// since a table may hold stale descriptors and other data that no shader uses.
    pub fn new(
        (array, entries): (&Array, &Entries),
        (unused, length): (T, u32),
        mut make: impl FnMut([u32; 8]) -> Result<Option<T>>,
    ) -> Result<Self> {
        let mut filled = Self { elements: vec![unused; length as usize], first: None, left_out: Vec::new() };
        for ((place, words), element) in array.descriptors(entries).enumerate().zip(&mut filled.elements) {
            match make(words) {
                Ok(Some(made)) => (*element, filled.first) = (made, filled.first.or(Some(words))),
                Ok(None) | Err(Error::Unsupported(_) | Error::Access(_)) => {
                    filled.left_out.push((array.class, place))
                }
                Err(error) => return Err(error),
            }
        }
        Ok(filled)
    }
}

type Views = Arc<Filled<vk::ImageView>>;

/// The hash table through which a module finds its descriptors in one table.
struct Index {
    rows: Arc<Buffer>,
    mask: u32,
}

/// Tells one reading of a table from another, whatever they hold.
struct Reading(Arc<Entries>);

impl PartialEq for Reading {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Reading {}

impl Hash for Reading {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

#[derive(Default)]
pub(super) struct Arrays {
    images: FxHashMap<(Reading, Array, ImageUse), (Sources, Views)>,
    indexes: FxHashMap<(Reading, LeftOut), Index>,
    places: Places,
    /// What the work in hand leaves out of each of its tables.
    left_out: Vec<LeftOut>,
    /// The memory of the images that it may write.
    written: Vec<(Range<u64>, Surface)>,
}

impl Arrays {
    /// Starts a piece of work that has this many tables.
    #[inline]
    pub fn begin(&mut self, tables: usize) {
        self.left_out.clear();
        self.left_out.resize(tables, Vec::new());
        self.written.clear();
    }

    /// Notes the descriptors that an array of the work in hand has no element for.
    pub fn leave_out<T>(&mut self, array: &Array, filled: &Filled<T>) {
        self.left_out[usize::from(array.table)].extend(&filled.left_out);
    }

    /// An array of views. One that is only read costs nothing for each image while theirs stays as it is.
    pub fn images(
        &mut self,
        (context, surfaces): (&mut Context, &mut Surfaces),
        (array, entries): (&Array, &Arc<Entries>),
        usage: &ImageUse,
    ) -> Result<Views> {
        let key = (Reading(Arc::clone(entries)), *array, *usage);
        if let Some((sources, filled)) = self.images.get_mut(&key)
            && surfaces.are_untouched(context, sources)
        {
            let filled = Arc::clone(filled);
            self.leave_out(array, &filled);
            return Ok(filled);
        }
        let Self { places, written, .. } = self;
        let (mut filled, sources) = surfaces.with_sources(context, |context, surfaces| {
            let view = |words| places.view((context, surfaces), ImageDescriptor(words), usage, written);
            Filled::new((array, entries), (vk::ImageView::null(), usage.length), view)
        })?;
        self.leave_out(array, &filled);
        let own = filled.elements.iter().copied().find(|&view| view != vk::ImageView::null());
        let spare = own.map_or_else(|| surfaces.image(context, &ImageDescriptor::default(), usage), Ok)?;
        filled
            .elements
            .iter_mut()
            .filter(|view| **view == vk::ImageView::null())
            .for_each(|view| *view = spare);
        let filled = Arc::new(filled);
        // Other views are not the image cache's, or have to be marked as written each time.
        if own.is_some() && matches!(usage.purpose, ImagePurpose::Read | ImagePurpose::Filter) {
            if self.images.len() >= KEPT {
                self.images.clear();
            }
            self.images.insert(key, (sources, Arc::clone(&filled)));
        }
        Ok(filled)
    }

    /// All images that a shader may write are written back. Of two with the same memory, the one that it left
    /// alone could undo its stores.
    #[inline]
    pub fn check_apart(&mut self) -> Result<()> {
        self.written.sort_unstable_by_key(|(range, _)| range.start);
        let mut farthest: Option<&(Range<u64>, Surface)> = None;
        for extent in &self.written {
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

    /// The device address of the index of one of the work's tables, and its count of rows less one.
    pub fn index(
        &mut self,
        context: &mut Context,
        table: usize,
        entries: &Arc<Entries>,
    ) -> Result<(u64, u32)> {
        if self.indexes.len() >= KEPT {
            self.indexes.clear();
        }
        let index = match self.indexes.entry((Reading(Arc::clone(entries)), self.left_out[table].clone())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let left_out: FxHashSet<_> = self.left_out[table].iter().collect();
                let (words, mask) = entries.index(|class, place| left_out.contains(&(class, place)));
                let bytes: &[u8] = bytemuck::cast_slice(&words);
                let mut rows = Buffer::new(&context.device, bytes.len() as u64, Location::Upload)?;
                rows.bytes_mut()[..bytes.len()].copy_from_slice(bytes);
                place.insert(Index { rows: Arc::new(rows), mask })
            }
        };
        context.defer(Arc::clone(&index.rows));
        Ok((index.rows.span().address, index.mask))
    }
}

/// Where an image lies.
struct Place {
    whole: Range<u64>,
    /// What a store through its descriptor can reach.
    stored: (Range<u64>, Surface),
}

impl Place {
    /// `None` if the words describe no image.
    fn of(descriptor: &ImageDescriptor, guest: Guest) -> Option<Self> {
        let View { surface, levels, slices, .. } = View::of_descriptor(descriptor, guest).ok()??;
        let layout = surface.layout(guest).ok()?;
        // Views of different layers give different counts for one surface.
        let stored = (layout.range(levels.start, slices), Surface { slices: 0, ..surface });
        Some(Self { whole: layout.whole(surface.slices), stored })
    }
}

/// The images that tables have named. Laying one out takes far longer than finding its view.
#[derive(Default)]
struct Places(FxHashMap<ImageDescriptor, Option<Place>>);

impl Places {
    /// A view of an image in a table, unless none of its memory is mapped. If it may be written, that is noted.
    fn view(
        &mut self,
        (context, surfaces): (&mut Context, &mut Surfaces),
        descriptor: ImageDescriptor,
        usage: &ImageUse,
        written: &mut Vec<(Range<u64>, Surface)>,
    ) -> Result<Option<vk::ImageView>> {
        if self.0.len() >= MOST_PLACES {
            self.0.clear();
        }
        let place = self.0.entry(descriptor).or_insert_with(|| Place::of(&descriptor, context.guest));
        let Some(place) = place else { return Ok(None) };
        if context.memory.space.mappings(place.whole.clone()).next().is_none() {
            surfaces.add_source(place.whole.clone());
            return Ok(None);
        }
        let view = surfaces.image(context, &descriptor, usage)?;
        written.extend(usage.writes().then(|| place.stored.clone()));
        Ok(Some(view))
    }
}
