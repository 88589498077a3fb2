//! The `puck` command, run on scenes that the tests write.

mod bench;
#[cfg(target_os = "linux")]
mod bench_programs;
mod caches;
mod captures;
mod debugging;
mod faults;
mod replacing;
mod replay;
#[cfg(target_os = "linux")]
mod run;
mod shaders;
mod state;
#[cfg(target_os = "linux")]
mod terminal;
mod trim;
#[cfg(target_os = "linux")]
mod window;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use puck_command_processor::{Commands, Comparison};
use puck_hardware::GuestAddress;
use puck_hardware::registers::*;
use tempfile::TempDir;

const COMMANDS: GuestAddress = GuestAddress::new(0x10_0000);
const SHADER: GuestAddress = GuestAddress::new(0x10_8000);
const DATA: GuestAddress = GuestAddress::new(0x11_0000);

/// Stores three times each thread's id, through the descriptor in s[0:3].
const TRIPLE: &str = "
    v_lshlrev_b32 v1, 2, v0
    v_mul_u32_u24 v0, 3, v0
    buffer_store_dword v0, v1, s[0:3], 0 offen
    s_endpgm";

/// The code of [`TRIPLE`] with another factor.
fn multiplying(factor: u32) -> Vec<u32> {
    puck_assembler::assemble(&TRIPLE.replace(", 3,", &format!(", {factor},")), true)
}

/// A working folder with the scene `scene` in it, which starts with `COMMANDS` to `DATA` mapped.
struct Scene {
    root: TempDir,
    text: String,
}

/// What the command did.
struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Scene {
    fn new() -> Self {
        let mut scene = Self { root: TempDir::new().unwrap(), text: "guest = \"navi21\"\n".to_owned() };
        fs::create_dir(scene.path("scene")).unwrap();
        scene.step(&format!("map = {{ address = {COMMANDS}, size = 0x20000 }}"));
        scene
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    fn step(&mut self, step: &str) -> &mut Self {
        self.text += &format!("[[step]]\n{step}\n");
        fs::write(self.path("scene/scene.toml"), &self.text).unwrap();
        self
    }

    fn step_with(&mut self, name: &str, address: GuestAddress, words: &[u32], keys: &str) -> &mut Self {
        let file = format!("{}.bin", self.text.len());
        fs::write(self.path("scene").join(&file), bytemuck::cast_slice(words)).unwrap();
        self.step(&format!("{name} = {{ address = {address}, file = \"{file}\"{keys} }}"))
    }

    fn write(&mut self, address: GuestAddress, words: &[u32]) -> &mut Self {
        self.step_with("write", address, words, "")
    }

    fn expect(&mut self, address: GuestAddress, words: &[u32]) -> &mut Self {
        self.step_with("expect", address, words, ", element = \"u32\"")
    }

    fn submit(&mut self, commands: &Commands) -> &mut Self {
        let dwords = commands.words().len();
        self.write(COMMANDS, commands.words());
        self.step(&format!("submit = {{ queue = \"graphics\", address = {COMMANDS}, dwords = {dwords} }}"))
    }

    fn present(&mut self, width: u32, height: u32, format: &str) -> &mut Self {
        self.step(&format!(
            "present = {{ address = {DATA}, width = {width}, height = {height}, format = \"{format}\" }}"
        ))
    }

    /// Runs 64 threads of `code`, with the first 256 bytes of `DATA` as the buffer in s[0:3].
    fn compute(&mut self, code: &[u32]) -> &mut Self {
        const RAW_DWORDS: u32 = 0x3101_6fac;
        let mut commands = Commands::default();
        commands.set_base::<ComputePgmLo, ComputePgmHi>(0, SHADER).set(ComputePgmRsrc2(0).with_user_sgpr(4));
        commands.set(ComputeNumThreadX(64)).set(ComputeNumThreadY(1)).set(ComputeNumThreadZ(1));
        commands.user_data(UserData::Compute, &[DATA.get() as u32, 0, 256, RAW_DWORDS]);
        self.write(SHADER, code).submit(commands.dispatch([1, 1, 1], 64))
    }

    fn triple(&mut self) -> &mut Self {
        self.multiply(3)
    }

    /// Stores and expects a multiple of each thread's id.
    fn multiply(&mut self, factor: u32) -> &mut Self {
        self.compute(&multiplying(factor)).expect(DATA, &(0..64).map(|id| factor * id).collect::<Vec<_>>())
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_puck"));
        command.current_dir(self.root.path()).args(arguments.split(' '));
        command
    }

    fn puck(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap_or_else(|| panic!("killed: {err}")), out, err }
    }
}

impl Run {
    fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    /// Checks the exit status, and that standard error has each of `phrases`.
    #[track_caller]
    fn gives(self, status: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.status, status, "{}", self.err);
        phrases
            .iter()
            .for_each(|phrase| assert!(self.err.contains(phrase), "no {phrase:?} in: {}", self.err));
        self
    }
}

#[test]
fn every_command_has_help_with_an_example() {
    for command in [
        "replay",
        "inspect",
        "diff",
        "run",
        "recompile",
        "disasm",
        "convert",
        "warm",
        "devices",
        "bench",
        "completions",
        "trim",
    ] {
        assert!(
            Scene::new().puck(&format!("{command} --help")).gives(0, &[]).out.contains("\n  puck "),
            "{command}"
        );
    }
}

#[test]
fn a_listed_device_can_be_chosen_by_name() {
    let scene = Scene::new();
    let listing = scene.puck("devices --features").gives(0, &[]).out;
    assert!(listing.contains("bufferDeviceAddress"), "{listing}");
    let name = listing.lines().next().unwrap();
    Run::of(scene.command("replay scene --device").arg(name)).gives(0, &[name]);
    scene.puck("replay scene --device abacus").gives(2, &["\"abacus\"", name]);
}
