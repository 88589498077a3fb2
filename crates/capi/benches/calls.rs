//! Times the same calls through the Rust API and through the C API's exported functions.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::time::Instant;

use puck_capi::*;
use puck_gpu::{CommandBuffer, Config, Gpu, Guest, Queue};

const ADDRESS: u64 = 0x1000;
const CALLS: u32 = 2000;
const ROUNDS: usize = 201;

/// Prints the fastest round of each side, since noise only adds. The sides take turns.
fn compare(name: &str, mut rust: impl FnMut(), mut c: impl FnMut(), between: impl Fn()) {
    let time = |call: &mut dyn FnMut()| {
        between();
        let start = Instant::now();
        (0..CALLS).for_each(|_| call());
        start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS)
    };
    let rounds = (0..ROUNDS).map(|_| (time(&mut rust), time(&mut c)));
    let (rust, c) =
        rounds.fold((f64::MAX, f64::MAX), |best, round| (best.0.min(round.0), best.1.min(round.1)));
    println!("{name:<24}{rust:>9.1}{c:>9.1}{:>7.2}", c / rust);
}

#[track_caller]
fn ok(result: PuckResult) {
    assert_eq!(result, PuckResult::PuckOk);
}

fn main() -> Result<(), puck_gpu::Error> {
    let rust = Gpu::new(Config::new(Guest::Ps5))?;
    rust.map(ADDRESS.into(), 0x1000)?;
    let buffer = CommandBuffer { address: ADDRESS.into(), dwords: 0 };
    let c_buffer = PuckCommandBuffer { address: ADDRESS, dwords: 0 };
    // Through pointers, as from a shared library, so that nothing of them is inlined here.
    let write: unsafe extern "C" fn(_, _, _, _) -> _ = puck_write;
    let read: unsafe extern "C" fn(_, _, _, _) -> _ = puck_read;
    let submit: unsafe extern "C" fn(_, _, *const _, _, Option<&mut _>) -> _ = puck_submit;
    let wait: unsafe extern "C" fn(*const _, _) -> _ = puck_fence_wait;
    let release: unsafe extern "C" fn(_) = puck_fence_release;
    let (write, read, submit, wait, release) = black_box((write, read, submit, wait, release));

    println!("{:<24}{:>9}{:>9}{:>7}", "call", "Rust, ns", "C, ns", "ratio");
    // SAFETY: a config of zeroes is the default, and each handle is used only while it lives.
    unsafe {
        let mut handle = MaybeUninit::uninit();
        ok(puck_create(Some(&std::mem::zeroed()), Some(&mut handle)));
        let c = handle.assume_init().as_ref();
        ok(puck_map(c, ADDRESS, 0x1000));
        let c_submit = || {
            let mut fence = MaybeUninit::uninit();
            ok(submit(c, PUCK_QUEUE_GRAPHICS, &raw const c_buffer, 1, Some(&mut fence)));
            fence.assume_init()
        };
        let idle = || {
            rust.wait_idle().unwrap();
            ok(puck_wait_idle(c, None));
        };
        let (mut left, mut right) = ([0u8; 256], [0u8; 256]);
        compare(
            "write 256 bytes",
            || rust.write(ADDRESS.into(), black_box(&left)).unwrap(),
            || ok(write(c, ADDRESS, right.as_ptr().cast(), 256)),
            idle,
        );
        compare(
            "read 256 bytes",
            || rust.read(ADDRESS.into(), black_box(&mut left)).unwrap(),
            || ok(read(c, ADDRESS, right.as_mut_ptr().cast(), 256)),
            idle,
        );
        let (fence, c_fence) = (rust.submit(Queue::Graphics, &[buffer]), c_submit());
        compare(
            "poll a fence",
            || assert!(fence.wait_timeout(black_box(Default::default())).unwrap()),
            || ok(wait(c_fence.cast_const(), 0)),
            idle,
        );
        compare("submit", || drop(rust.submit(Queue::Graphics, &[buffer])), || release(c_submit()), idle);
        release(c_fence);
        puck_destroy(handle.assume_init());
    }
    Ok(())
}
