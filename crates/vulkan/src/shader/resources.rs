//! The views and samplers of one stage, and the descriptor set that holds them.

use ash::vk;
use puck_hardware::GuestAddress;
use puck_hardware::descriptor::{ImageDescriptor, SamplerDescriptor};
use puck_recompiler::{Bindings, Supplied, Translation};

use super::Module;
use super::arrays::Arrays;
use super::layout_table::resource_bindings;
use crate::surface::Surfaces;
use crate::{Context, Result};

/// A set with more descriptors than this gets a pool of its own.
const MOST_IN_SHARED_POOL: usize = 256;

/// Its vectors are reused, so that nothing is allocated for a module without tables.
#[derive(Default)]
pub(super) struct Resources {
    /// The elements of each image binding, and then of each sampler binding.
    descriptors: Vec<vk::DescriptorImageInfo>,
    arrays: Arrays,
    /// Whether a set of the open pass holds `descriptors`.
    pub is_in_set: bool,
}

/// Writes descriptors in order, and notices if any differs from what was there.
struct Cursor<'a> {
    descriptors: &'a mut Vec<vk::DescriptorImageInfo>,
    next: usize,
    is_same: bool,
}

impl Cursor<'_> {
    #[inline]
    fn put(&mut self, image_view: vk::ImageView, sampler: vk::Sampler) {
        let new = vk::DescriptorImageInfo { sampler, image_view, image_layout: vk::ImageLayout::GENERAL };
        match self.descriptors.get_mut(self.next) {
            Some(old) if (old.image_view, old.sampler) == (image_view, sampler) => {}
            Some(old) => (*old, self.is_same) = (new, false),
            None => {
                self.descriptors.push(new);
                self.is_same = false;
            }
        }
        self.next += 1;
    }
}

impl Resources {
    /// Finds the views and samplers that the descriptors ask for. The border colours are at `borders`.
    #[inline]
    pub fn find(
        &mut self,
        (context, surfaces): (&mut Context, &mut Surfaces),
        module: &Translation,
        bindings: &mut Bindings,
        borders: impl Fn() -> GuestAddress,
    ) -> Result<()> {
        let Bindings { images, samplers, tables, .. } = bindings;
        self.arrays.begin(tables.len());
        let is_same = std::mem::take(&mut self.is_in_set);
        let mut cursor = Cursor { descriptors: &mut self.descriptors, next: 0, is_same };
        for (binding, (descriptor, usage)) in images.iter_mut().zip(&module.images).enumerate() {
            let Some(array) = module.plan.image_array(binding) else {
                cursor.put(surfaces.image(context, descriptor, usage)?, vk::Sampler::null());
                continue;
            };
            let views =
                self.arrays.images((context, surfaces), (array, &tables[usize::from(array.table)]), usage)?;
            // Those of one array order a border's channels alike, so one stands for all.
            *descriptor = ImageDescriptor(views.first.unwrap_or_default());
            views.elements.iter().for_each(|&view| cursor.put(view, vk::Sampler::null()));
        }
        self.arrays.check_apart()?;
        for (binding, (descriptor, usage)) in samplers.iter().zip(&module.samplers).enumerate() {
            let image =
                usage.bordered.map(usize::from).and_then(|at| images.get(at).zip(module.images.get(at)));
            let mut make = |descriptor: &_| surfaces.sampler(context, borders(), descriptor, usage, image);
            let plain = make(descriptor)?;
            let Some(array) = module.plan.sampler_array(binding) else {
                cursor.put(vk::ImageView::null(), plain);
                continue;
            };
            let sampler = |words| make(&SamplerDescriptor::of(words)).map(Some);
            let made = self.arrays.fill(
                (array, &tables[usize::from(array.table)]),
                (plain, usage.length),
                sampler,
            )?;
            made.elements.into_iter().for_each(|sampler| cursor.put(vk::ImageView::null(), sampler));
        }
        let Cursor { next, is_same, .. } = cursor;
        self.descriptors.truncate(next);
        self.is_in_set = is_same;
        Ok(())
    }

    /// What a module wants to know of each of its tables, with the value.
    pub fn place_tables(
        &mut self,
        context: &mut Context,
        bindings: &Bindings,
    ) -> Result<Vec<(Supplied, u64)>> {
        let mut values = Vec::new();
        for (entries, table) in bindings.tables.iter().zip(0..) {
            let (rows, mask) = self.arrays.index(context, usize::from(table), entries)?;
            values.extend([(Supplied::Table(table), rows), (Supplied::TableMask(table), mask.into())]);
        }
        Ok(values)
    }

    /// A set of the images and samplers, if there are any and the one that is bound will not do.
    pub fn new_set(
        &mut self,
        context: &mut Context,
        module: &Module,
        is_bound: bool,
    ) -> Result<Option<vk::DescriptorSet>> {
        if self.descriptors.is_empty() || is_bound && self.is_in_set {
            return Ok(None);
        }
        let set = if self.descriptors.len() <= MOST_IN_SHARED_POOL {
            context.recorder.transient.descriptor_set(module.layout)?
        } else {
            let size = |(ty, descriptor_count)| vk::DescriptorPoolSize { ty, descriptor_count };
            let sizes: Vec<_> = resource_bindings(&module.translation).map(size).collect();
            let pool = context.device.descriptor_pool(1, &sizes)?;
            let set = context.device.descriptor_set(*pool, module.layout)?;
            context.defer(pool);
            set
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
        self.is_in_set = true;
        Ok(Some(set))
    }
}
