//! The environment that leads a program to Mesa's AMD drivers, and those to the stand-in device.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::IntoRawFd;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use puck_amdgpu::{Chip, Server};
use puck_amdgpu_protocol::{
    DEVICE_VARIABLE, FRAMES_VARIABLE, GL_DRIVER_VARIABLE, SOCKET_VARIABLE, WINDOWLESS_GL_DRIVER,
};
use rustix::fs::{MemfdFlags, memfd_create};

use crate::output::note;

static LIBRARY: &[u8] = puck_embed::shared_library!(puck_amdgpu_preload);

/// Settings that would lead the program to another driver. They are taken to be meant for Puck's host.
const REMOVED: [&str; 9] = [
    "DRI_PRIME",
    "GALLIUM_DRIVER",
    "LIBGL_ALWAYS_SOFTWARE",
    "LIBGL_KOPPER_DISABLE",
    "MESA_VK_DEVICE_SELECT",
    "VK_ADD_DRIVER_FILES",
    "VK_LOADER_DRIVERS_DISABLE",
    "VK_LOADER_DRIVERS_SELECT",
    // Frames can only be sent to an X server.
    "WAYLAND_DISPLAY",
];

const FIXED: [(&str, &str); 3] = [
    // Frames go to the window as pixels, from a buffer of the device.
    ("MESA_VK_WSI_DEBUG", "sw,noshm"),
    // Mesa's device-select layer would ask the X server for the real GPU.
    ("NODEVICE_SELECT", "1"),
    ("__GLX_VENDOR_LIBRARY_NAME", "mesa"),
];

pub fn prepare(command: &mut Command, server: &Server, chip: Chip, frames: bool) -> Result<()> {
    for name in REMOVED.into_iter().chain([FRAMES_VARIABLE]) {
        command.env_remove(name);
    }
    command.envs(FIXED).envs(frames.then_some((FRAMES_VARIABLE, "1")));
    command.env("LD_PRELOAD", preloaded_libraries()?);
    command.env(SOCKET_VARIABLE, server.name());
    command.env(DEVICE_VARIABLE, chip.pci_device.to_string());
    if env::var_os(GL_DRIVER_VARIABLE).is_none_or(|driver| driver != "zink") {
        command.env(GL_DRIVER_VARIABLE, WINDOWLESS_GL_DRIVER);
    }
    command
        .envs(manifests("glvnd/egl_vendor.d", "mesa").map(|files| ("__EGL_VENDOR_LIBRARY_FILENAMES", files)));
    let radv = manifests("vulkan/icd.d", "radeon_icd").unwrap_or_else(|| {
        note("Mesa's RADV driver is not installed, so the program will find no Vulkan device");
        "/dev/null".into()
    });
    command.env("VK_DRIVER_FILES", &radv).env("VK_ICD_FILENAMES", &radv);
    Ok(())
}

/// The stand-in library, after any that the user preloads: some of those have to come first.
fn preloaded_libraries() -> Result<OsString> {
    let store = || -> io::Result<File> {
        let mut file = File::from(memfd_create("libpuck_amdgpu_preload.so", MemfdFlags::CLOEXEC)?);
        file.write_all(LIBRARY).map(|()| file)
    };
    ensure!(!LIBRARY.is_empty(), "this puck was built without the library that it preloads");
    // The descriptor stays open until `puck` exits.
    let descriptor = store().context("cannot store the library to preload")?.into_raw_fd();
    let mut libraries = env::var_os("LD_PRELOAD").unwrap_or_default();
    libraries.push(format!(" /proc/{}/fd/{descriptor}", std::process::id()));
    Ok(libraries)
}

/// The driver manifests in the system's `folder` whose names hold `driver`, as a search path.
fn manifests(folder: &str, driver: &str) -> Option<OsString> {
    let data = env::var_os("XDG_DATA_DIRS").unwrap_or_default();
    let roots = env::split_paths(&data).chain(["/etc", "/usr/local/share", "/usr/share"].map(PathBuf::from));
    let in_root = |root: PathBuf| {
        let files = root.join(folder).read_dir().ok()?.flatten();
        let files = files.filter(|file| file.file_name().to_string_lossy().contains(driver));
        env::join_paths(files.map(|file| file.path())).ok().filter(|files| !files.is_empty())
    };
    roots.filter(|root| root.is_absolute()).find_map(in_root)
}
