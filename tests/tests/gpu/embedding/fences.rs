//! A fence does not wait for the submission behind it.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use puck_command_processor::Processor;
use puck_gpu::{Commands, Fence, Observer, Queue, Work};
use puck_hardware::registers::Registers;
use puck_vulkan::Vulkan;

use super::*;

/// A long loop, so that it outlasts the recording of its submission.
const SLOW: &str = "
    s_mov_b32 s4, 0
again:
    v_mul_lo_u32 v0, v0, v0
    v_add_nc_u32 v0, 3, v0
    s_add_u32 s4, s4, 1
    s_cmp_lt_u32 s4, 50000
    s_cbranch_scc1 again
    buffer_store_dword v0, off, s[0:3], 0";

/// At each dispatch: lets all earlier work run, and says whether a fence is complete by then.
struct Looking<W>(W, Receiver<Fence>, Sender<bool>);

impl<W: FnMut(&mut Vulkan) + Send + 'static> Observer for Looking<W> {
    fn work(
        &mut self,
        vulkan: &mut Vulkan,
        registers: &mut Registers,
        work: Work,
    ) -> puck_vulkan::Result<()> {
        let fence = self.1.recv().unwrap();
        self.0(vulkan);
        self.2.send(fence.wait_timeout(Duration::ZERO).unwrap()).unwrap();
        work.run(vulkan, registers)
    }
}

/// Submits a dispatch, and then two more that are many packets apart. Returns whether the first fence was complete at
/// each of the three, after `wait`.
fn look(mut machine: Machine, wait: impl FnMut(&mut Vulkan) + Send + 'static) -> Vec<bool> {
    let data = machine.buffer(&[0u32]);
    machine.compute_shader([64, 1, 1], &data.raw(), SLOW).run();
    let ((give, fences), (tell, answers)) = (channel(), channel());
    machine.gpu.observe(Looking(wait, fences, tell)).unwrap();
    let mut short = Commands::default();
    let mut long = short.dispatch([16, 1, 1], 64).barrier().clone();
    (0..Processor::PACKETS_BETWEEN).for_each(|_| _ = long.instances(1));
    long.raw(short.words());
    let buffers = [short, long].map(|commands| commands.at(machine.buffer(commands.words()).address));
    let [first, second] = buffers.map(|buffer| machine.gpu.submit(Queue::Graphics, &[buffer]));
    (0..3).for_each(|_| give.send(first.clone()).unwrap());
    second.wait().unwrap();
    answers.try_iter().collect()
}

#[test]
fn a_fence_completes_while_the_submission_behind_it_waits_for_the_gpu() {
    assert_eq!(look(Machine::new(), |vulkan| vulkan.finish().unwrap()), [false, true, true]);
}

#[test]
fn a_fence_completes_while_a_long_submission_behind_it_is_recorded() {
    let frontend = Frontend::new(&[]);
    let device = frontend.device.clone();
    // SAFETY: only the thread that calls this uses the queue meanwhile.
    let unseen = move |_: &mut Vulkan| unsafe { device.device_wait_idle().unwrap() };
    let answers = look(Machine::with(on(&frontend)), unseen);
    assert_eq!([answers[0], answers[2]], [false, true]);
}
