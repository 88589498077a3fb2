//! The program's half of the stand-in amdgpu device, loaded with `LD_PRELOAD`.
//!
//! Calls to libc, libdrm and libxcb go in; requests to the server in the `puck` process come out. The
//! library shows one render node and hides every real one. It knows the kernel's structure layouts and
//! nothing of the GPU: buffers, fences and address spaces live in the server.
#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

mod amdgpu;
mod device;
mod drm;
mod enumerate;
mod files;
mod next;
mod submit;
mod user;
mod window;
