//! The CPU, packets, shaders and images see one memory, wherever the device keeps it and whatever the
//! frontend tells of its CPU.

#[cfg(target_os = "linux")]
mod confinement;
mod cooperation;
mod cpu;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod endurance;
#[cfg(target_os = "linux")]
mod exhaustion;
mod lifetime;
mod model;
mod order;
#[cfg(target_os = "linux")]
mod signals;
mod traffic;

use puck_features::Feature;
use puck_gpu::Config;
use puck_hardware::{Guest, GuestAddress};
use puck_tests::{Buffer, Machine, Shape, TexelFormat, config};

/// Where tests put mappings of their own. The largest tile starts here.
const BASE: u64 = 0x7_3ffe_0000;

/// How the device reaches guest memory.
#[derive(Clone, Copy, Debug)]
enum Backing {
    Imported,
    /// In place, but through device copies of what shaders use, as on a discrete GPU.
    Promoted,
    Mirrored,
}

impl Backing {
    const ALL: [Self; 3] = [Self::Imported, Self::Promoted, Self::Mirrored];

    fn config(self, guest: Guest) -> Config {
        println!("{self:?} memory");
        let without = matches!(self, Self::Mirrored).then_some(Feature::ExternalMemoryHost);
        let promote = Some(matches!(self, Self::Promoted));
        Config { promote, without: without.into_iter().collect(), ..config(guest) }
    }
}

fn machines() -> impl Iterator<Item = Machine> {
    Backing::ALL.into_iter().map(|backing| {
        let mut machine = Machine::with(backing.config(Guest::Navi21));
        machine.shares_memory = true;
        machine
    })
}

/// Runs `test` in a process of its own, for the test that calls this.
#[cfg(target_os = "linux")]
fn alone(test: impl FnOnce()) {
    const INSIDE: &str = "PUCK_TEST_ALONE";
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--include-ignored", "--nocapture", std::thread::current().name().unwrap()]);
    let output = command.env(INSIDE, "1").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    println!("{text}");
    assert!(output.status.success() && text.contains("1 passed"), "{}", output.status);
}

/// Settings for a test of wild accesses or of the process's limits, which only a software renderer is given.
#[cfg(target_os = "linux")]
fn on_lavapipe(backing: Backing) -> Config {
    Config { device: Some("llvmpipe".into()), validation: false, ..backing.config(Guest::Navi21) }
}

/// `size` bytes from `at` bytes after [`BASE`].
fn part(at: usize, size: usize) -> Buffer {
    Buffer { address: GuestAddress::new(BASE + at as u64), size: size as u32 }
}

/// An image of dwords.
fn dwords(swizzle: u32, width: u32, height: u32) -> Shape {
    Shape { format: TexelFormat::R32_UINT, swizzle, width, height, ..Shape::COLOR }
}

/// Adds `value` to each dword of `buffer`.
fn add(machine: &mut Machine, buffer: Buffer, value: u32) -> &mut Machine {
    let source = "
        v_lshl_add_u32 v0, s5, 6, v0
        v_lshlrev_b32 v0, 2, v0
        buffer_load_dword v1, v0, s[0:3], 0 offen
        s_waitcnt vmcnt(0)
        v_add_nc_u32 v1, s4, v1
        buffer_store_dword v1, v0, s[0:3], 0 offen";
    let data = [&buffer.raw()[..], &[value]].concat();
    machine.compute_shader([64, 1, 1], &data, source).dispatch([buffer.size.div_ceil(256), 1, 1])
}

/// Copies a dword through the page table: each of two threads works out both addresses, adding a zero
/// that no plan can know.
fn chase(machine: &mut Machine, to: Buffer, from: Buffer) -> &mut Machine {
    let source = "
        v_mul_lo_u32 v1, v0, v0
        v_sub_nc_u32 v0, v1, v0
        v_add_nc_u32 v2, s0, v0
        v_mov_b32 v3, s1
        v_add_nc_u32 v4, s2, v0
        v_mov_b32 v5, s3
        global_load_dword v1, v[2:3], off
        s_waitcnt vmcnt(0)
        global_store_dword v[4:5], v1, off";
    machine.compute_shader([2, 1, 1], &[from.pointer(), to.pointer()].concat(), source).dispatch([1, 1, 1])
}

/// Copies a dword that the shader loads as a constant.
fn copy_constant(machine: &mut Machine, to: Buffer, from: Buffer) -> &mut Machine {
    let source = "
        s_load_dword s4, s[4:5], 0
        s_waitcnt lgkmcnt(0)
        v_mov_b32 v1, s4
        buffer_store_dword v1, off, s[0:3], 0";
    machine.compute_shader([1, 1, 1], &[&to.raw()[..], &from.pointer()].concat(), source).dispatch([1, 1, 1])
}
