//! Four threads that submit, map and unmap at once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use puck_gpu::{Commands, Gpu, GuestAddress, HostMemory, Queue};
use puck_hardware::registers::UserData;
use puck_tests::Buffer;

use super::*;

const THREADS: u64 = 4;
const LANES: u32 = 64;

/// Each lane makes its dword `3 * dword + s4`.
const STEP: &str = "
    v_lshlrev_b32 v1, 2, v0
    buffer_load_dword v2, v1, s[0:3], 0 offen
    s_waitcnt vmcnt(0)
    v_mul_lo_u32 v2, v2, 3
    v_add_nc_u32 v2, s4, v2
    buffer_store_dword v2, v1, s[0:3], 0 offen";

/// Maps memory, runs a few submissions on it, checks it and unmaps it. Returns what owned the memory.
fn round(
    gpu: &Gpu,
    setup: &Commands,
    thread: u64,
    random: &mut fastrand::Rng,
) -> std::sync::Weak<dyn std::any::Any + Send + Sync> {
    // The threads' ranges are neighbours, and keep moving.
    let address = GuestAddress::new(0x4000_0000 + (random.u64(0..8) * THREADS + thread) * 0x4000);
    let size = 0x1000 * random.u64(2..=4);
    let memory = HostMemory::zeroed(size).unwrap().with_cpu_visible(random.bool());
    let owner = Arc::downgrade(memory.owner());
    if random.bool() { gpu.map_host(address, memory) } else { gpu.map(address, size) }.unwrap();

    let data = Buffer { address: address + (size - 0x1000), size: 4 * LANES };
    let mut expected: Vec<u32> = (0..LANES).map(|_| random.u32(..)).collect();
    gpu.write(data.address, bytemuck::cast_slice(&expected)).unwrap();
    let queue = [Queue::Graphics, Queue::Compute(0), Queue::Compute(1 + thread as u8)][random.usize(0..3)];
    let submissions = (0..random.u64(1..=4)).map(|slot| {
        let (addend, mut commands) = (random.u32(..), setup.clone());
        expected.iter_mut().for_each(|value| *value = value.wrapping_mul(3).wrapping_add(addend));
        commands
            .user_data(UserData::Compute, &[&data.raw()[..], &[addend]].concat())
            .dispatch([1; 3], 64)
            .barrier();
        gpu.write(address + 0x400 * slot, commands.bytes()).unwrap();
        gpu.submit(queue, &[commands.at(address + 0x400 * slot)])
    });
    assert!(submissions.last().unwrap().wait_timeout(Duration::from_secs(120)).unwrap(), "deadlock");

    let mut found = vec![0; expected.len()];
    gpu.read(data.address, bytemuck::cast_slice_mut(&mut found)).unwrap();
    assert_eq!(found, expected);
    gpu.unmap(address, size).unwrap();
    owner
}

/// Runs rounds on every thread while `goes_on` likes their number, and returns how many there were in all.
fn rounds(gpu: &Gpu, setup: &Commands, goes_on: impl Fn(usize) -> bool + Sync) -> usize {
    let work = |thread| {
        let mut random = fastrand::Rng::with_seed(thread);
        let mut owners = Vec::new();
        let count = (0..).take_while(|&done| goes_on(done)).map(|_| {
            owners.retain(|owner: &std::sync::Weak<_>| owner.strong_count() != 0);
            owners.push(round(gpu, setup, thread, &mut random));
        });
        (count.count(), owners)
    };
    let results = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|thread| scope.spawn(move || work(thread))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect::<Vec<_>>()
    });
    gpu.submit(Queue::Graphics, &[]).wait().unwrap();
    assert!(
        results.iter().flat_map(|(_, owners)| owners).all(|owner| owner.strong_count() == 0),
        "memory is still held"
    );
    assert!(gpu.report().is_clean(), "{:#?}", gpu.report());
    results.iter().map(|(count, _)| count).sum()
}

fn start(config: Config) -> (Gpu, Commands) {
    let mut machine = Machine::with(config);
    machine.run();
    let setup = std::mem::take(&mut **machine.compute_shader([LANES, 1, 1], &[0; 5], STEP));
    (machine.gpu, setup)
}

#[test]
fn four_threads_submit_map_and_unmap() {
    let frontend = Frontend::new(&[]);
    for promote in [false, true] {
        let (gpu, setup) = start(Config { promote: Some(promote), ..on(&frontend) });
        assert_eq!(rounds(&gpu, &setup, |done| done < 40), 160);
    }
}

#[cfg(target_os = "linux")]
fn resident_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "takes a minute, and measures the whole process"]
fn four_threads_go_on_for_a_minute_without_growing() {
    let frontend = Frontend::new(&[]);
    let (gpu, setup) = start(on(&frontend));
    let measure = |seconds| {
        let end = Instant::now() + Duration::from_secs(seconds);
        let count = rounds(&gpu, &setup, |_| Instant::now() < end);
        println!(
            "{count} rounds in {seconds} s: {} Vulkan objects, {} KiB resident",
            frontend.objects(),
            resident_kib()
        );
        (frontend.objects(), resident_kib())
    };
    let (warm, last) = (measure(10), measure(60));
    // Each of the 16 batches in flight may have brought a buffer for uploads and one for scratch.
    assert!(last.0 <= warm.0 + 32 && last.1 <= warm.1 + (16 << 10), "from {warm:?} to {last:?}");
}
