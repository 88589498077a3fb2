//! What a host device supports, and what was enabled on it.
//!
//! In: the back end's reading of a physical device, as [`Supported`], and the features that the user leaves
//! out. Out: [`Enabled`], the one value that device creation, the recompiler and the validator all go by.
//! This crate knows Vulkan's names but not its API, and nothing of the guest.

mod device;
mod feature;
mod limits;
pub mod mesh;
mod subgroups;

pub use device::{BelowFloor, Enabled, Supported};
pub use feature::{Feature, Features, UnknownFeature};
pub use limits::Limits;
pub use subgroups::{Stage, SubgroupOperation, Subgroups};
