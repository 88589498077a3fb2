//! A GPU, its memory, and the stream under construction.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use puck_command_processor::{Commands, Queue};
use puck_features::Feature;
use puck_gpu::{Config, Gpu, HostMemory, Report};
use puck_hardware::{Guest, GuestAddress};

/// Above 4 GiB, so that the high half of each address matters.
const FIRST_ADDRESS: u64 = 0x12_3400_0000;
/// The size of the largest tile. Mappings start on one, and a hole of this size follows each.
const ALIGNMENT: u64 = 0x1_0000;

/// Makes this test the only one in its process that uses Vulkan, until its thread ends. Validation layer 1.3.239 finds
/// its devices in a table that has no lock, so making one can crash a call to another. A test's own threads have no
/// name, and share its turn.
fn take_turn() {
    static VULKAN: Mutex<()> = Mutex::new(());
    thread_local!(static TURN: MutexGuard<'static, ()> = VULKAN.lock().unwrap_or_else(PoisonError::into_inner));
    if std::thread::current().name().is_some() {
        TURN.with(|_| ());
    }
}

/// The settings that tests start from.
pub fn config(guest: Guest) -> Config {
    take_turn();
    Config {
        device: Some(std::env::var("PUCK_TEST_DEVICE").unwrap_or_else(|_| "llvmpipe".into())),
        validation: std::env::var_os("PUCK_TEST_NO_LAYER").is_none(),
        cache: None,
        compiling: puck_gpu::Compiling {
            link: std::env::var_os("PUCK_TEST_LINK").map(|_| true),
            ..Default::default()
        },
        ..Config::new(guest)
    }
}

/// A GPU with a stream to add packets to: it dereferences to [`Commands`].
pub struct Machine {
    /// The GPU.
    pub gpu: Gpu,
    /// The guest that it is.
    pub guest: Guest,
    /// The wave size of the shaders that are set from now on.
    pub wave_size: u32,
    /// Whether memory that is allocated from now on is the frontend's, which its CPU may use unannounced.
    pub shares_memory: bool,
    commands: Commands,
    next_address: GuestAddress,
}

impl Machine {
    /// A navi21 with 64-lane waves and default settings.
    pub fn new() -> Self {
        Self::with(config(Guest::Navi21))
    }

    /// The same, with `features` left disabled.
    pub fn without(features: &[Feature]) -> Self {
        Self::with(Config { without: features.to_vec(), ..config(Guest::Navi21) })
    }

    /// Machines that between them have each guest, each wave size, fast paths on and off, and both kinds of memory.
    pub fn variants() -> impl Iterator<Item = Self> {
        let variants = [(Guest::Navi21, 64, true), (Guest::Navi10, 32, true), (Guest::Ps5, 64, false)];
        variants.into_iter().map(|(guest, wave_size, fast_paths)| {
            println!("on {guest}, wave{wave_size}, fast paths: {fast_paths}");
            Self {
                wave_size,
                shares_memory: wave_size == 32 || !fast_paths,
                ..Self::with(Config { fast_paths, ..config(guest) })
            }
        })
    }

    /// A machine with any settings.
    pub fn with(config: Config) -> Self {
        let guest = config.guest;
        let gpu = Gpu::new(config).unwrap_or_else(|error| panic!("no GPU to test on: {error}"));
        let next_address = GuestAddress::new(FIRST_ADDRESS);
        let mut machine = Self {
            gpu,
            guest,
            wave_size: 64,
            shares_memory: false,
            commands: Commands::default(),
            next_address,
        };
        machine.set_default_state();
        machine
    }

    /// Maps `size` bytes of zeros.
    pub fn allocate(&mut self, size: u64) -> GuestAddress {
        let (address, size) = (self.next_address, size.max(1).next_multiple_of(ALIGNMENT));
        match self.shares_memory {
            true => self.gpu.map_host(address, HostMemory::zeroed(size).unwrap()).unwrap(),
            false => self.gpu.map(address, size).unwrap(),
        }
        self.next_address = address + size + ALIGNMENT;
        address
    }

    /// Dispatches workgroups of the current wave size.
    pub fn dispatch(&mut self, groups: [u32; 3]) -> &mut Self {
        self.commands.dispatch(groups, self.wave_size);
        self
    }

    /// Submits the stream so far and waits for it. Nothing may have been skipped, or have faulted.
    #[track_caller]
    pub fn run(&mut self) -> Report {
        let report = self.run_unchecked();
        assert!(report.is_clean(), "{report:#?}");
        report
    }

    /// Submits the stream so far and waits for it. Only the validation layer must have been silent.
    #[track_caller]
    pub fn run_unchecked(&mut self) -> Report {
        let mut commands = std::mem::take(&mut self.commands);
        let placed = self.buffer(commands.barrier().words());
        self.gpu.submit(Queue::Graphics, &[commands.at(placed.address)]);
        let stalls = self.gpu.wait_idle().unwrap();
        assert!(stalls.is_empty(), "{stalls:?}");
        let report = self.gpu.report();
        assert!(report.validation_messages.is_empty(), "{}", report.validation_messages.join("\n\n"));
        report
    }
}

impl Default for Machine {
    fn default() -> Self {
        Self::new()
    }
}

impl Deref for Machine {
    type Target = Commands;

    fn deref(&self) -> &Commands {
        &self.commands
    }
}

impl DerefMut for Machine {
    fn deref_mut(&mut self) -> &mut Commands {
        &mut self.commands
    }
}
