//! Times the same calls through the Rust API and through the C API's exported functions.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::time::{Duration, Instant};

use puck_capi::*;
use puck_gpu::{CommandBuffer, Config, Fence, Gpu, Guest, Queue};

const ADDRESS: u64 = 0x1000;
const CALLS: u32 = 500;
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
    // Both sides go through pointers, so that neither is inlined here and fitted to these arguments.
    let rust_write = black_box::<fn(&Gpu, _, &[u8]) -> _>(Gpu::write);
    let rust_read = black_box::<fn(&Gpu, _, &mut [u8]) -> _>(Gpu::read);
    let rust_submit = black_box::<fn(&Gpu, _, &[CommandBuffer]) -> _>(Gpu::submit);
    let rust_wait = black_box::<fn(&Fence, _) -> _>(Fence::wait_timeout);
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
        let mut bytes = [0u8; 256];
        let bytes = black_box(&raw mut bytes[..]);
        compare(
            "write 256 bytes",
            || rust_write(&rust, ADDRESS.into(), &*bytes).unwrap(),
            || ok(write(c, ADDRESS, bytes.cast_const().cast(), bytes.len())),
            idle,
        );
        compare(
            "read 256 bytes",
            || rust_read(&rust, ADDRESS.into(), &mut *bytes).unwrap(),
            || ok(read(c, ADDRESS, bytes.cast(), bytes.len())),
            idle,
        );
        let (fence, c_fence) = (rust.submit(Queue::Graphics, &[buffer]), c_submit());
        compare(
            "poll a fence",
            || assert!(rust_wait(&fence, Duration::ZERO).unwrap()),
            || ok(wait(c_fence.cast_const(), 0)),
            idle,
        );
        compare(
            "submit",
            || drop(rust_submit(&rust, Queue::Graphics, &[buffer])),
            || release(c_submit()),
            idle,
        );
        compare(
            "submit and wait",
            || rust_submit(&rust, Queue::Graphics, &[buffer]).wait().unwrap(),
            || {
                let fence = c_submit();
                ok(wait(fence.cast_const(), PUCK_FOREVER));
                release(fence);
            },
            idle,
        );
        release(c_fence);
        puck_destroy(handle.assume_init());
    }
    Ok(())
}
