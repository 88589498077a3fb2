//! Materials: the views and samplers that a stage's descriptors stand for, and the set that holds them.
//!
//! A material is found by the descriptors' words. Its views are asked for again only once something has happened
//! to guest memory, and its set is written again only if they turn out to be others.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::vk;
use puck_hardware::GuestAddress;
use puck_hardware::descriptor::{ImageDescriptor, SamplerDescriptor};
use puck_hardware::registers::*;
use puck_recompiler::{Bindings, Entries, ImagePurpose, ImageUse, Kind, Supplied, Translation};
use rustc_hash::FxHashMap;

use super::arrays::{Arrays, Filled};
use super::layout_table::resource_bindings;
use super::{Module, Stage};
use crate::surface::{Marks, Moment, Surfaces};
use crate::sweep::Sweep;
use crate::{Context, Owned, Result};

/// A set with more descriptors than this gets a pool of its own.
const MOST_IN_SHARED_POOL: usize = 256;

/// All materials are forgotten past this many descriptors. Each counts a few more for itself.
const MOST_DESCRIPTORS: usize = 1 << 18;
const OVERHEAD: usize = 8;

/// What a stage keeps of its material.
#[derive(Clone, Copy, Default)]
pub(super) struct Found {
    /// Null if the module has no images.
    pub set: vk::DescriptorSet,
    pub marks: Marks,
    /// When it was current, if it may be used again without asking.
    pub moment: Option<Moment>,
}

#[derive(Default)]
struct Material {
    found: Found,
    /// The elements of each image binding, and then of each sampler binding.
    descriptors: Vec<vk::DescriptorImageInfo>,
    /// The count of destroyed views and samplers when the set was written. A new one may have an old handle.
    destroyed: u64,
    pool: Option<Pool>,
    /// The readings of tables that its key has the addresses of.
    _tables: Vec<Arc<Entries>>,
    /// For each, the device address of its index, and the count of rows less one.
    indexes: Vec<(u64, u32)>,
}

enum Pool {
    Shared(u64),
    Own { _pool: Owned<vk::DescriptorPool> },
}

/// The materials of all stages.
#[derive(Default)]
pub(crate) struct Resources {
    places: FxHashMap<Box<[u32]>, usize>,
    materials: Vec<Material>,
    size: usize,
    sweep: Sweep,
    key: Vec<u32>,
    finder: Finder,
}

/// Its vectors are reused, so that nothing is allocated for a module without tables.
#[derive(Default)]
struct Finder {
    arrays: Arrays,
    images: Vec<ImageDescriptor>,
    uses: Vec<ImageUse>,
    descriptors: Vec<vk::DescriptorImageInfo>,
}

impl Resources {
    /// Makes the images of `stage` current, and gives it their set.
    #[inline]
    pub fn find(
        &mut self,
        (context, surfaces): (&mut Context, &mut Surfaces),
        registers: &Registers,
        stage: &mut Stage,
    ) -> Result<()> {
        match stage.module.traits.signature {
            Some(signature) if !is_current(context, surfaces, &stage.found) => {
                self.look_up((context, surfaces), (signature, border_colors(registers, &stage.module)), stage)
            }
            _ => Ok(()),
        }
    }

    fn look_up(
        &mut self,
        (context, surfaces): (&mut Context, &mut Surfaces),
        (signature, borders): (u128, GuestAddress),
        stage: &mut Stage,
    ) -> Result<()> {
        let Bindings { images, samplers, tables, .. } = &*stage.bindings;
        let layout = vk::Handle::as_raw(stage.module.layout);
        let head = [signature as u64, (signature >> 64) as u64, layout, borders.get()];
        self.key.clear();
        self.key.extend_from_slice(bytemuck::cast_slice(&head));
        images.iter().for_each(|image| self.key.extend_from_slice(&image.0));
        samplers.iter().for_each(|sampler| self.key.extend_from_slice(&sampler.0));
        for table in tables {
            self.key.extend_from_slice(bytemuck::cast_slice(&[Arc::as_ptr(table).addr() as u64]));
        }
        let place = self.places.get(&self.key[..]).copied().unwrap_or_else(|| self.add(context, stage));
        let material = &mut self.materials[place];
        if !is_current(context, surfaces, &material.found) {
            material.renew(&mut self.finder, (context, surfaces), borders, stage)?;
        }
        stage.found = material.found;
        if !material.indexes.is_empty() {
            stage.supply(|wanted| match wanted {
                Supplied::Table(table) => Some(material.indexes[usize::from(table)].0),
                Supplied::TableMask(table) => Some(material.indexes[usize::from(table)].1.into()),
                _ => None,
            });
        }
        Ok(())
    }

    #[cold]
    fn add(&mut self, context: &mut Context, stage: &Stage) -> usize {
        // Where images come and go, most materials are of those that went.
        let destroyed = context.device.destroyed_descriptors.load(Ordering::Relaxed);
        let stale = || self.materials.iter().filter(|material| material.destroyed != destroyed).count();
        if self.size > MOST_DESCRIPTORS || self.sweep.is_due(self.materials.len(), stale) {
            context.defer(std::mem::take(&mut self.materials));
            self.places.clear();
            self.size = 0;
        }
        self.size += OVERHEAD + resource_bindings(stage.translation()).map(|it| it.1 as usize).sum::<usize>();
        self.places.insert(self.key[..].into(), self.materials.len());
        self.materials.push(Material { _tables: stage.bindings.tables.clone(), ..Material::default() });
        self.materials.len() - 1
    }
}

#[inline]
fn is_current(context: &Context, surfaces: &mut Surfaces, found: &Found) -> bool {
    found.moment.is_some_and(|then| surfaces.still_current(context, then))
}

/// Whether a sampler blends neither texels nor levels.
fn picks_texels(sampler: &SamplerDescriptor) -> bool {
    sampler.xy_mag_filter() | sampler.xy_min_filter() == 0 && sampler.mip_filter() < 2
}

fn border_colors(registers: &Registers, module: &Module) -> GuestAddress {
    match module.translation.kind {
        Kind::Compute => registers.base::<TaCsBcBaseAddr, TaCsBcBaseAddrHi>(0),
        _ => registers.base::<TaBcBaseAddr, TaBcBaseAddrHi>(0),
    }
}

impl Material {
    fn renew(
        &mut self,
        finder: &mut Finder,
        (context, surfaces): (&mut Context, &mut Surfaces),
        borders: GuestAddress,
        Stage { module, bindings, .. }: &Stage,
    ) -> Result<()> {
        // With the batch open, whatever is let go of from here on outlives the moment.
        context.recorder.open()?;
        let moment = surfaces.moment(context);
        self.found.moment = None;
        finder.find((context, surfaces), &module.translation, bindings, borders)?;
        self.indexes.clear();
        for (table, entries) in bindings.tables.iter().enumerate() {
            self.indexes.push(finder.arrays.index(context, table, entries)?);
        }
        let destroyed = context.device.destroyed_descriptors.load(Ordering::Relaxed);
        let has_set = match self.pool {
            Some(Pool::Shared(number)) => context.recorder.transient.has_pool(number),
            ref other => other.is_some(),
        };
        let handles = |it: &vk::DescriptorImageInfo| (it.image_view, it.sampler);
        let is_same = self.descriptors.iter().map(handles).eq(finder.descriptors.iter().map(handles));
        if !has_set || !is_same || self.destroyed != destroyed {
            self.descriptors.clone_from(&finder.descriptors);
            self.write_set(context, module)?;
            self.destroyed = destroyed;
            let marks = bindings.images.iter().zip(&finder.uses);
            let any = if bindings.tables.is_empty() { 0 } else { Marks::MAX };
            self.found.marks =
                marks.fold(any, |all, (descriptor, usage)| all | surfaces.mark(descriptor, usage));
        }
        let moment = if bindings.tables.is_empty() { moment } else { surfaces.with_held(moment) };
        self.found.moment = (context.fast_paths && module.traits.keeps_views).then_some(moment);
        Ok(())
    }

    fn write_set(&mut self, context: &mut Context, module: &Module) -> Result<()> {
        if self.descriptors.is_empty() {
            return Ok(());
        }
        if let Some(pool @ Pool::Own { .. }) = self.pool.take() {
            context.defer(pool);
        }
        let (set, pool) = if self.descriptors.len() <= MOST_IN_SHARED_POOL {
            let (set, number) = context.recorder.transient.descriptor_set(module.layout)?;
            (set, Pool::Shared(number))
        } else {
            let size = |(ty, descriptor_count)| vk::DescriptorPoolSize { ty, descriptor_count };
            let sizes: Vec<_> = resource_bindings(&module.translation).map(size).collect();
            let pool = context.device.descriptor_pool(1, &sizes)?;
            (context.device.descriptor_set(*pool, module.layout)?, Pool::Own { _pool: pool })
        };
        let mut rest = &self.descriptors[..];
        for ((kind, count), binding) in resource_bindings(&module.translation).zip(0..) {
            let elements;
            (elements, rest) = rest.split_at(count as usize);
            let write =
                vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).descriptor_type(kind);
            // SAFETY: the set is new, and has a binding of this type and length here.
            unsafe { context.device.raw.update_descriptor_sets(&[write.image_info(elements)], &[]) };
        }
        (self.found.set, self.pool) = (set, Some(pool));
        Ok(())
    }
}

impl Finder {
    /// Lists the views and samplers that the descriptors ask for. The border colours are at `borders`.
    fn find(
        &mut self,
        (context, surfaces): (&mut Context, &mut Surfaces),
        module: &Translation,
        Bindings { images, samplers, tables, .. }: &Bindings,
        borders: GuestAddress,
    ) -> Result<()> {
        let blank = vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL);
        self.arrays.begin(tables.len());
        self.images.clone_from(images);
        self.descriptors.clear();
        self.uses.clone_from(&module.images);
        if context.fast_paths && tables.is_empty() && samplers.iter().all(picks_texels) {
            // A depth target can then stand for its texture on a host that does not filter depth.
            let filtered = self.uses.iter_mut().filter(|usage| usage.purpose == ImagePurpose::Filter);
            filtered.for_each(|usage| usage.purpose = ImagePurpose::Read);
        }
        for (binding, (descriptor, usage)) in self.images.iter_mut().zip(&self.uses).enumerate() {
            let Some(array) = module.plan.image_array(binding) else {
                self.descriptors.push(blank.image_view(surfaces.image(context, descriptor, usage)?));
                continue;
            };
            let views =
                self.arrays.images((context, surfaces), (array, &tables[usize::from(array.table)]), usage)?;
            // Those of one array order a border's channels alike, so one stands for all.
            *descriptor = ImageDescriptor(views.first.unwrap_or_default());
            self.descriptors.extend(views.elements.iter().map(|&view| blank.image_view(view)));
        }
        self.arrays.check_apart()?;
        for (binding, (descriptor, usage)) in samplers.iter().zip(&module.samplers).enumerate() {
            let image =
                usage.bordered.map(usize::from).and_then(|at| self.images.get(at).zip(self.uses.get(at)));
            let mut make = |descriptor: &_| surfaces.sampler(context, borders, descriptor, usage, image);
            let plain = make(descriptor)?;
            let Some(array) = module.plan.sampler_array(binding) else {
                self.descriptors.push(blank.sampler(plain));
                continue;
            };
            let sampler = |words| make(&SamplerDescriptor::of(words)).map(Some);
            let table = (array, &*tables[usize::from(array.table)]);
            let made = Filled::new(table, (plain, usage.length), sampler)?;
            self.arrays.leave_out(array, &made);
            self.descriptors.extend(made.elements.into_iter().map(|sampler| blank.sampler(sampler)));
        }
        Ok(())
    }
}
