//! Running out of memory is an error.

use puck_command_processor::Queue;
use puck_gpu::{Config, Error, PixelFormat, Scanout};
use puck_hardware::Guest;
use puck_tests::{Buffer, Machine, Shape, Topology};

use super::cooperation::paint;
use super::{Backing, add, alone, chase, dwords, on_lavapipe};

/// What is left of the address space. The guest asks for more in each case.
const ROOM: u64 = 96 << 20;

fn submit(machine: &mut Machine) -> Result<(), Error> {
    let commands = std::mem::take(&mut **machine);
    let placed = machine.buffer(commands.words());
    machine.gpu.submit(Queue::Graphics, &[commands.at(placed.address)]).wait()
}

#[track_caller]
fn assert_out_of_memory(error: Error) {
    assert!(error.to_string().contains("out of host or device memory"), "{error}");
}

fn limit_address_space(bytes: u64) {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the limit outlives the call.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
}

/// Runs `work` with [`ROOM`] bytes of address space left, and returns its error.
fn cramped<T>(work: impl FnOnce() -> Result<T, Error>) -> Error {
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
    let pages: u64 = sizes.split(' ').next().unwrap().parse().unwrap();
    // SAFETY: it has no conditions.
    limit_address_space(pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64 + ROOM);
    let result = work();
    limit_address_space(libc::RLIM_INFINITY);
    result.err().expect("there was no room for that")
}

/// A machine that has drawn, so that the driver's threads and compiler are there.
fn warm(backing: Backing) -> Machine {
    let mut machine = Machine::with(on_lavapipe(backing));
    machine.color_target(Shape::COLOR);
    machine.flat_pixel_shader().cover().run();
    machine
}

#[test]
fn work_that_the_host_has_no_memory_for_ends_the_gpu_with_an_error() {
    type Case = (Backing, fn(&mut Machine));
    let cases: [Case; 4] = [
        (Backing::Imported, |machine| {
            machine.color_target(dwords(27, 8192, 8192));
            machine.draw(6);
        }),
        (Backing::Imported, |machine| _ = machine.topology(Topology::Quads).draw(1 << 24)),
        (Backing::Mirrored, |machine| {
            let buffer = Buffer { address: machine.allocate(1 << 29), size: 1 << 29 };
            machine
                .compute_shader([1; 3], &buffer.raw(), "buffer_store_dword v0, v0, s[0:3], 0 offen")
                .dispatch([1; 3]);
        }),
        (Backing::Mirrored, |machine| {
            let size = 64 << 20;
            let address = machine.allocate(size.into());
            machine.fill(address, size - 4, 1);
        }),
    ];
    alone(|| {
        for (backing, case) in cases {
            let mut machine = warm(backing);
            case(&mut machine);
            assert_out_of_memory(cramped(|| submit(&mut machine)));
            assert_out_of_memory(machine.gpu.wait_idle().unwrap_err());
        }
    });
}

#[test]
fn a_call_that_the_host_has_no_memory_for_fails_and_the_gpu_goes_on() {
    alone(|| {
        let mut machine = warm(Backing::Imported);
        let address = machine.allocate(128 << 20);
        let error = cramped(|| machine.gpu.map(super::part(0, 0).address, 1 << 30));
        assert!(error.to_string().contains("cannot allocate"), "{error}");
        for swizzle in [0, 27] {
            let scanout = Scanout {
                address,
                width: 8192,
                height: 4096,
                format: PixelFormat::Rgba8,
                swizzle,
                pitch: None,
            };
            assert_out_of_memory(cramped(|| machine.gpu.present(&scanout)));
        }
        let counter = machine.buffer(&[1u32]);
        add(&mut machine, counter, 2).run();
        assert_eq!(machine.read::<u32>(counter), [3]);
    });
}

#[test]
fn on_a_device_of_any_size_results_are_right_or_there_is_an_error() {
    for backing in [Backing::Promoted, Backing::Mirrored] {
        let has_room = [0, 0x2_0000, 0x21_0000, 0x44_0000, 0x600_0000].map(|limit| {
            let mut machine =
                Machine::with(Config { memory_limit: Some(limit), ..backing.config(Guest::Navi21) });
            let (image, seen) = (machine.color_target(dwords(27, 128, 128)), machine.buffer(&[0u32]));
            paint(machine.flat_pixel_shader(), 2.0).barrier();
            chase(&mut machine, seen, image.memory).barrier();
            let mut found = [0; 4];
            let result = submit(&mut machine).and_then(|()| machine.gpu.read(seen.address, &mut found));
            assert!(machine.gpu.report().is_clean(), "{:#?}", machine.gpu.report());
            result.map(|()| assert_eq!(found, 2f32.to_le_bytes())).map_err(assert_out_of_memory).is_ok()
        });
        assert_eq!([has_room[0], has_room[4]], [false, true]);
    }
}
