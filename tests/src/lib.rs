//! The builders that the end-to-end tests are written with.
//!
//! Guest assembly, packets and data go in, and guest memory comes out. Everything runs through `puck-gpu`, as
//! it would for a frontend, under the Khronos validation layer, which also runs `spirv-val` on each module.
//! Nothing here knows how Puck does the work.
//!
//! ```no_run
//! use puck_tests::Machine;
//!
//! let mut machine = Machine::new();
//! let result = machine.buffer(&[0u32; 4]);
//! machine.compute_shader([4, 1, 1], &result.raw(), "
//!     v_lshlrev_b32 v1, 2, v0
//!     buffer_store_dword v1, v1, s[0:3], 0 offen");
//! machine.dispatch([1, 1, 1]);
//! machine.run();
//! assert_eq!(machine.read::<u32>(result), [0, 4, 8, 12]);
//! ```
//!
//! | Variable | Effect |
//! | --- | --- |
//! | `PUCK_TEST_DEVICE` | Part of the name of the device to run on, instead of `llvmpipe` |
//! | `PUCK_TEST_LINK` | If set, links pipelines from libraries on lavapipe too |
//! | `PUCK_TEST_NO_LAYER` | If set, runs without the validation layer |

mod buffer;
mod geometry;
mod image;
mod machine;
mod screen;
mod shaders;
mod spirv;

pub use buffer::Buffer;
pub use geometry::{SIZE, Topology, Vertex, rectangle};
pub use image::{Image, Shape, Texel, TexelFormat};
pub use machine::{Machine, config};
pub use screen::Screen;
pub use shaders::{FLAT_COLOR, NGG_PROLOGUE, assemble};
pub use spirv::spirv_val;
