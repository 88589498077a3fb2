//! The library that `puck run` preloads into its program.
//!
//! `cargo install` installs only programs, so this is one to cargo. `build.rs` has it linked as a shared library.
#![cfg_attr(target_os = "linux", no_main)]

#[cfg(target_os = "linux")]
use puck_amdgpu_preload as _;

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("puck-preload is a part of `puck run`, which needs Linux");
}
