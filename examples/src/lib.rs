//! Just enough Vulkan for the example programs.
//!
//! GLSL and passes go in; pixels and buffers come out of whichever driver the loader offers. Nothing here
//! knows of Puck. The programs are short-lived, so every object lasts until the process ends.

mod descriptors;
mod device;
mod feedback;
mod frames;
mod glsl;
mod pass;
mod pipeline;
mod resources;
pub mod rows;
mod stopwatch;
mod window;

pub use descriptors::Resource;
pub use device::Gpu;
pub use feedback::Feedback;
pub use frames::{FRAMES_IN_FLIGHT, Frames};
pub use pass::Pass;
pub use pipeline::{Pipeline, Raster};
pub use resources::{Buffer, Image};
pub use stopwatch::Stopwatch;
pub use window::Window;
