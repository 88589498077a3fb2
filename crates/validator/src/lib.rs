//! Decides whether modules and draw state are legal on the features that were enabled.
//!
//! In: SPIR-V words, [`DrawState`] and [`puck_features::Enabled`]. Out: nothing, or a [`Refusal`] that names
//! the cause. It reads the SPIR-V itself and trusts nothing that the recompiler says about it. It must not
//! know the Vulkan API or what a device merely supports, and it reads guest registers only to quote them.

mod body;
mod built_ins;
mod capabilities;
mod draw;
mod interface;
mod limits;
mod modes;
mod module;
mod refusal;
mod registers;
mod resources;
mod shader;
mod substitute;
mod types;

pub use draw::{DrawState, check_dispatch};
pub use interface::Direction;
pub use limits::Limit;
pub use refusal::{Refusal, Subject};
pub use resources::{Descriptor, Resource, resources};
pub use shader::{Shader, check_stages};
pub use substitute::check_substitute;
