//! What every draw asks of a module, worked out once.

use puck_recompiler::{ImagePurpose, ImageUse, Kind, Supplied, Translation, Varying};
use xxhash_rust::xxh3::xxh3_128;

use crate::{Error, Result};

pub(crate) struct Traits {
    /// Equal for modules that make the same descriptor set of the same descriptors. `None` if it has no set and no table.
    pub signature: Option<u128>,
    /// Its views need nothing done for a further use, unlike those that are written or are not the cache's.
    pub keeps_views: bool,
    pub writes_images: bool,
    /// It goes through the page table.
    pub reaches_anywhere: bool,
    /// It is a vertex shader that takes the host's indices.
    pub is_plain: bool,
    pub is_stippled: bool,
    /// Where its parameters lie among the push constants, if they do.
    pub pushed_at: Option<u32>,
    /// The parameter words that are zero unless the work in hand supplies them.
    pub supplied_words: Vec<u32>,
}

impl Traits {
    pub fn new(module: &Translation) -> Result<Self> {
        let Translation { images, samplers, plan, kind, .. } = module;
        let image_arrays: Vec<_> = (0..images.len()).map(|at| plan.image_array(at)).collect();
        let sampler_arrays: Vec<_> = (0..samplers.len()).map(|at| plan.sampler_array(at)).collect();
        let uses = postcard::to_stdvec(&(images, samplers, image_arrays, sampler_arrays));
        let uses = uses.map_err(Error::unsupported)?;
        let is_placed = |wanted| {
            use Supplied::*;
            matches!(wanted, PageTable | Fault | Table(_) | TableMask(_) | Hang)
        };
        let supplied = module.supplied.iter().filter(|it| !is_placed(it.0));
        // A table is still searched if it has no image to bind.
        let has_table = module.supplied.iter().any(|it| matches!(it.0, Supplied::Table(_)));
        Ok(Self {
            signature: (has_table || images.len() + samplers.len() > 0).then(|| xxh3_128(&uses)),
            keeps_views: images
                .iter()
                .all(|it| matches!(it.purpose, ImagePurpose::Read | ImagePurpose::Filter)),
            writes_images: images.iter().any(ImageUse::writes),
            reaches_anywhere: module.reads_anywhere || module.writes_anywhere,
            is_plain: *kind == Kind::Vertex && !module.fetches_indices,
            is_stippled: module.varyings.contains(&Varying::Stipple),
            pushed_at: module.pushed_at(),
            supplied_words: supplied.flat_map(|&(wanted, word)| word..word + wanted.words()).collect(),
        })
    }
}
