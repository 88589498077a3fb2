//! libdrm's device enumeration, which would otherwise read `/dev/dri` and sysfs.
//!
//! Each function has the contract of the libdrm function whose name it takes.

use std::ffi::{c_char, c_int};
use std::ptr::null_mut;

use rustix::io::Errno;

use crate::device::{Device, settings};
use crate::files::{RENDER_NODE, RENDER_NODE_NUMBER, to_c};

const NODE_RENDER: c_int = 2;
const BUS_PCI: c_int = 0;
const VENDOR_AMD: u16 = 0x1002;

/// `drmDevice`, then what it points to: libdrm frees a PCI device with one call of `free`.
#[repr(C)]
struct Description {
    nodes: *const *const c_char,
    available_nodes: c_int,
    bus_type: c_int,
    bus: *const PciAddress,
    identity: *const PciIdentity,
    node_names: [*const c_char; 3],
    pci_address: PciAddress,
    pci_identity: PciIdentity,
}

#[repr(C)]
struct PciAddress {
    domain: u16,
    bus: u8,
    device: u8,
    function: u8,
}

#[repr(C)]
struct PciIdentity {
    vendor: u16,
    device: u16,
    subsystem_vendor: u16,
    subsystem_device: u16,
    revision: u8,
}

/// Stores a new description in `out`; returns 0 or a negated error number.
unsafe fn describe(out: *mut *mut Description) -> c_int {
    let Some(settings) = settings() else { return -libc::ENODEV };
    // SAFETY: the block has the size of a `Description`, and the caller passes room for a pointer.
    unsafe {
        let block = libc::malloc(size_of::<Description>()).cast::<Description>();
        if block.is_null() {
            return -libc::ENOMEM;
        }
        block.write(Description {
            nodes: (&raw const (*block).node_names).cast(),
            available_nodes: 1 << NODE_RENDER,
            bus_type: BUS_PCI,
            bus: &raw const (*block).pci_address,
            identity: &raw const (*block).pci_identity,
            // As in libdrm, a node that does not exist has an empty name.
            node_names: [c"".as_ptr(), c"".as_ptr(), RENDER_NODE.as_ptr()],
            pci_address: PciAddress { domain: 0, bus: 1, device: 0, function: 0 },
            pci_identity: PciIdentity {
                vendor: VENDOR_AMD,
                device: settings.pci_device,
                subsystem_vendor: VENDOR_AMD,
                subsystem_device: 0,
                revision: 0,
            },
        });
        out.write(block);
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn drmGetDevices2(_flags: u32, devices: *mut *mut Description, capacity: c_int) -> c_int {
    match (settings(), devices.is_null(), capacity) {
        (None, ..) | (_, false, ..=0) => 0,
        (_, true, _) => 1,
        // SAFETY: the caller passes room for `capacity` pointers.
        _ => match unsafe { describe(devices) } {
            0 => 1,
            error => error,
        },
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn drmGetDevice2(file: c_int, _flags: u32, device: *mut *mut Description) -> c_int {
    // SAFETY: the caller passes room for a pointer.
    Device::from_raw(file).map_or(-libc::ENODEV, |_| unsafe { describe(device) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn drmGetDeviceFromDevId(
    id: libc::dev_t,
    _flags: u32,
    device: *mut *mut Description,
) -> c_int {
    if id != RENDER_NODE_NUMBER {
        return -libc::ENODEV;
    }
    // SAFETY: the caller passes room for a pointer.
    unsafe { describe(device) }
}

#[unsafe(no_mangle)]
extern "C" fn drmGetNodeTypeFromFd(file: c_int) -> c_int {
    to_c(Device::from_raw(file).map(|_| NODE_RENDER).ok_or(Errno::INVAL))
}

#[unsafe(no_mangle)]
extern "C" fn drmGetRenderDeviceNameFromFd(file: c_int) -> *mut c_char {
    // SAFETY: the name is a C string.
    Device::from_raw(file).map_or(null_mut(), |_| unsafe { libc::strdup(RENDER_NODE.as_ptr()) })
}

#[unsafe(no_mangle)]
extern "C" fn drmGetDeviceNameFromFd2(file: c_int) -> *mut c_char {
    drmGetRenderDeviceNameFromFd(file)
}

#[unsafe(no_mangle)]
extern "C" fn drmGetPrimaryDeviceNameFromFd(_file: c_int) -> *mut c_char {
    null_mut()
}
