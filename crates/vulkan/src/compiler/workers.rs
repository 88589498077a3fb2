//! The threads that translate and compile. None is started before there is work for it.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// Room for the shader translator's recursion and the host driver's compiler.
pub const STACK_BYTES: usize = 16 << 20;

/// The kinds of job, the most urgent first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Task {
    /// Submitted work will wait for it.
    Foreseen,
    Saving,
    Optimising,
    /// An earlier run needed it.
    Listed,
}

const TASKS: [Task; 4] = [Task::Foreseen, Task::Saving, Task::Optimising, Task::Listed];

type Job = Box<dyn FnOnce() + Send>;

/// The work of a GPU's compiler threads.
pub struct Workers {
    most: usize,
    state: Mutex<State>,
    has_work: Condvar,
    is_done: Condvar,
}

#[derive(Default)]
struct State {
    /// For each task, its jobs and when they may start.
    queues: [VecDeque<(Instant, Job)>; TASKS.len()],
    threads: Vec<JoinHandle<()>>,
    busy: usize,
    /// Those of the busy threads that no draw is waiting for.
    leisurely: usize,
    /// The callers of [`Workers::wait`].
    waiting: usize,
    is_stopped: bool,
}

impl State {
    fn jobs(&self) -> usize {
        self.busy + self.queues.iter().map(VecDeque::len).sum::<usize>()
    }
}

impl Workers {
    pub(super) fn new(most: usize) -> Arc<Self> {
        Arc::new(Self { most, state: Mutex::default(), has_work: Condvar::new(), is_done: Condvar::new() })
    }

    pub(crate) fn exist(&self) -> bool {
        self.most > 0
    }

    /// Has `job` run after `delay`, unless the GPU ends first. Nothing may depend on its running.
    pub(crate) fn post(self: &Arc<Self>, task: Task, delay: Duration, job: impl FnOnce() + Send + 'static) {
        let mut state = self.state.lock();
        if state.is_stopped {
            return;
        }
        if state.threads.len() < self.most.min(state.jobs() + 1) {
            let workers = Arc::clone(self);
            let builder = thread::Builder::new().name("puck-compiler".to_owned()).stack_size(STACK_BYTES);
            state.threads.extend(builder.spawn(move || workers.serve()));
        }
        if !state.threads.is_empty() {
            state.queues[task as usize].push_back((Instant::now() + delay, Box::new(job)));
            self.has_work.notify_one();
        }
    }

    /// Has all jobs run now, on all threads, and waits for them.
    pub fn wait(&self) {
        let mut state = self.state.lock();
        state.waiting += 1;
        self.has_work.notify_all();
        self.is_done.wait_while(&mut state, |state| state.jobs() > 0);
        state.waiting -= 1;
    }

    /// Drops the jobs that have not begun, and waits for the others.
    pub(crate) fn stop(&self) {
        let mut state = self.state.lock();
        state.is_stopped = true;
        let (_dropped, threads) = (std::mem::take(&mut state.queues), std::mem::take(&mut state.threads));
        drop(state);
        self.has_work.notify_all();
        threads.into_iter().for_each(|thread| drop(thread.join()));
        self.is_done.notify_all();
    }

    fn serve(&self) {
        let mut state = self.state.lock();
        while !state.is_stopped {
            match self.next(&mut state) {
                Ok((task, job)) => {
                    let leisurely = usize::from(task != Task::Foreseen);
                    (state.busy, state.leisurely) = (state.busy + 1, state.leisurely + leisurely);
                    // Whoever needs the job's result does the job again, and meets the same failure.
                    MutexGuard::unlocked(&mut state, || drop(catch_unwind(AssertUnwindSafe(job))));
                    (state.busy, state.leisurely) = (state.busy - 1, state.leisurely - leisurely);
                    self.is_done.notify_all();
                }
                Err(Some(due)) => drop(self.has_work.wait_until(&mut state, due)),
                Err(None) => self.has_work.wait(&mut state),
            }
        }
    }

    /// The most urgent job that may start, or else when one will.
    fn next(&self, state: &mut State) -> Result<(Task, Job), Option<Instant>> {
        // The emulator's own threads need cores too.
        let has_leisure = state.waiting > 0 || state.leisurely < self.most.div_ceil(2);
        let mut later = None;
        for task in TASKS.into_iter().filter(|&task| task == Task::Foreseen || has_leisure) {
            match state.queues[task as usize].pop_front() {
                Some((due, job)) if state.waiting > 0 || due <= Instant::now() => return Ok((task, job)),
                Some(early) => {
                    later = later.into_iter().chain([early.0]).min();
                    state.queues[task as usize].push_front(early);
                }
                None => {}
            }
        }
        Err(later)
    }
}
