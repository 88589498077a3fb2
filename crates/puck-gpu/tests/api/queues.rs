use std::sync::mpsc;
use std::time::Duration;

use super::*;

fn wait_then_write(label: GuestAddress, target: GuestAddress, value: u32) -> Commands {
    Commands::default().wait(label, Comparison::Equal, 1).release(target, value).clone()
}

#[test]
fn the_cpu_satisfies_a_wait_without_telling_the_gpu() {
    let gpu = start(config());
    let cpu = share(&gpu);
    let mut commands = Commands::default();
    commands.wait(DATA, Comparison::Equal, 1).copy(DATA + 0x2000, DATA + 0x1000, 4);
    let fence = submit(&gpu, Queue::Graphics, 0, &commands);
    let stalls = gpu.wait_idle().unwrap();
    assert_eq!((stalls.len(), stalls[0].origin.address), (1, CODE));
    assert!(!fence.wait_timeout(Duration::ZERO).unwrap());

    cpu.write(DATA + 0x1000, &42u32.to_le_bytes()).unwrap();
    cpu.write(DATA, &1u32.to_le_bytes()).unwrap();
    fence.wait().unwrap();
    assert_eq!(cpu_word(&cpu, DATA + 0x2000), 42);
    assert_clean(&gpu);
}

#[test]
fn queues_that_wait_on_each_other_all_finish() {
    let gpu = start(config());
    gpu.map(DATA, SIZE).unwrap();
    submit(&gpu, Queue::Graphics, 0, &wait_then_write(DATA + 4, DATA + 8, 9));
    submit(&gpu, Queue::Compute(0), 1, &wait_then_write(DATA, DATA + 4, 1));
    submit(&gpu, Queue::Compute(5), 2, Commands::default().fill(DATA, 4, 1));
    assert_eq!(gpu.wait_idle().unwrap(), []);
    assert_eq!(word(&gpu, DATA + 8), 9);
    assert_clean(&gpu);
}

#[test]
fn a_hopeless_wait_is_a_fault_and_later_work_runs() {
    for stall_limit in [None, Some(Duration::from_millis(1))] {
        let gpu = start(Config { stall_limit, ..config() });
        gpu.map(DATA, SIZE).unwrap();
        submit(&gpu, Queue::Graphics, 0, &wait_then_write(DATA, DATA + 4, 1));
        let later = submit(&gpu, Queue::Graphics, 1, Commands::default().release(DATA + 8, 2));
        if stall_limit.is_none() {
            gpu.finish().unwrap();
        }
        later.wait().unwrap();
        assert_eq!([word(&gpu, DATA + 4), word(&gpu, DATA + 8)], [0, 2]);
        let faults = gpu.report().faults;
        assert!(
            faults.len() == 1 && faults[0].reason.contains("nothing can satisfy: address 0x200000"),
            "{faults:?}"
        );
    }
}

#[test]
fn dropping_the_gpu_finishes_work_and_fails_stalled_fences() {
    let gpu = start(config());
    let cpu = share(&gpu);
    let stalled = submit(&gpu, Queue::Graphics, 0, &wait_then_write(DATA, DATA + 4, 1));
    let running = submit(&gpu, Queue::Compute(0), 1, Commands::default().fill(DATA + 8, 4, 3));
    drop(gpu);
    assert!(matches!((stalled.wait(), running.wait()), (Err(Error::Stopped), Ok(()))));
    assert_eq!(cpu_word(&cpu, DATA + 8), 3);
}

#[test]
fn callbacks_come_in_order_and_may_use_the_gpu() {
    let gpu = Arc::new(start(config()));
    gpu.map(DATA, SIZE).unwrap();
    let (sender, seen) = mpsc::channel();
    submit(&gpu, Queue::Graphics, 0, Commands::default().wait(DATA, Comparison::Equal, 1));
    for slot in 1..=8 {
        let (inner, sender, target) = (gpu.clone(), sender.clone(), DATA + 4 * slot);
        submit(&gpu, Queue::Graphics, slot, Commands::default().fill(target, 4, slot as u32)).on_complete(
            move |_| {
                let refused = matches!(inner.wait_idle(), Err(Error::WaitInCallback));
                sender.send((word(&inner, target), refused)).unwrap();
            },
        );
    }
    gpu.write(DATA, &1u32.to_le_bytes()).unwrap();
    assert_eq!(seen.iter().take(8).collect::<Vec<_>>(), (1..=8).map(|slot| (slot, true)).collect::<Vec<_>>());
    gpu.wait_idle().unwrap();
}

#[test]
fn an_interrupt_comes_after_the_work_before_it() {
    const END_OF_PIPE: u32 = 0x514;
    const INTERRUPT_ONLY: u32 = 1 << 24;
    let gpu = start(config());
    let (cpu, events) = (share(&gpu), gpu.events());
    let mut commands = Commands::default();
    commands
        .fill(DATA, SIZE as u32, 5)
        .packet(Opcode::ReleaseMem, &[END_OF_PIPE, INTERRUPT_ONLY, 0, 0, 0, 0, 77]);
    submit(&gpu, Queue::Compute(1), 0, &commands);
    assert_eq!(events.recv().unwrap(), Event::Interrupt { queue: Queue::Compute(1), context: 77 });
    assert_eq!(cpu_word(&cpu, DATA + (SIZE - 4)), 5);
}

#[test]
fn threads_map_submit_and_unmap_at_once() {
    let gpu = &start(config());
    std::thread::scope(|scope| {
        for (slot, queue) in
            (0..).zip([Queue::Graphics, Queue::Graphics, Queue::Compute(0), Queue::Compute(1)])
        {
            scope.spawn(move || {
                let address = DATA + slot * SIZE;
                for value in (1..=25).map(|round| round * 4 + slot as u32) {
                    gpu.map(address, SIZE).unwrap();
                    gpu.write(address, &value.to_le_bytes()).unwrap();
                    submit(gpu, queue, slot, Commands::default().copy(address + 0x8000, address, 4))
                        .wait()
                        .unwrap();
                    assert_eq!(word(gpu, address + 0x8000), value);
                    gpu.unmap(address, SIZE).unwrap();
                }
            });
        }
    });
    assert_eq!(gpu.report().submissions, 100);
    assert_clean(gpu);
}
