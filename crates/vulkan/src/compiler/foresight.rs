//! Looking ahead in the submitted commands, once recording has met something new.
//!
//! One new shader seldom comes alone. A stream that needs nothing new is never read twice.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::RwLock;
use puck_command_processor::{CommandBuffer, Queue};
use puck_hardware::registers::Registers;
use puck_memory::AddressSpace;

use super::{Task, Workers, scout};
use crate::{Context, Vulkan};

/// The commands that have yet to be recorded.
#[derive(Default)]
pub(crate) struct Foresight {
    upcoming: Vec<(Queue, CommandBuffer)>,
    /// How many buffers had been submitted when those were listed.
    submitted: u64,
    /// Set once a scout has been sent through them.
    sight: Option<Arc<Sight>>,
}

/// Guest memory as other threads see it: without what the GPU and packets have yet to write.
pub(super) struct Sight {
    pub space: RwLock<AddressSpace>,
    is_closed: AtomicBool,
    /// Its scout has stopped short, with as many guesses as there may be.
    pub is_cut: AtomicBool,
}

impl Sight {
    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }
}

impl Foresight {
    /// From the return of this call, no other thread reads guest memory or keeps it alive.
    pub fn close(&mut self) {
        if let Some(sight) = self.sight.take() {
            sight.is_closed.store(true, Relaxed);
            *sight.space.write() = AddressSpace::default();
        }
    }
}

impl Context {
    /// Comes before recording translates or compiles for work that has these `registers`.
    #[cold]
    pub(crate) fn look_ahead(&mut self, registers: &Registers) {
        // Another scout goes further, once no guess of the last is left.
        self.foresight.sight.take_if(|sight| Arc::strong_count(sight) == 1 && sight.is_cut.load(Relaxed));
        if self.foresight.sight.is_some()
            || self.foresight.upcoming.is_empty()
            || !self.compiler.workers.exist()
        {
            return;
        }
        let space = self.memory.space.clone().into();
        let sight = Arc::new(Sight { space, is_closed: false.into(), is_cut: false.into() });
        self.foresight.sight = Some(Arc::clone(&sight));
        let (upcoming, registers) = (self.foresight.upcoming.clone(), registers.clone());
        self.compiler
            .post(Task::Foreseen, move |compiler| scout::run(compiler, &sight, &upcoming, &registers));
    }
}

impl Vulkan {
    /// Names the commands that will come, so that their shaders can be compiled ahead. `submitted` counts the
    /// buffers of the whole run.
    pub fn foresee(&mut self, submitted: u64, upcoming: impl Iterator<Item = (Queue, CommandBuffer)>) {
        let foresight = &mut self.executor.context.foresight;
        if std::mem::replace(&mut foresight.submitted, submitted) != submitted {
            foresight.close();
        }
        foresight.upcoming.clear();
        foresight.upcoming.extend(upcoming);
    }

    /// The threads that compile ahead.
    pub fn workers(&self) -> Arc<Workers> {
        Arc::clone(&self.executor.context.compiler.workers)
    }
}
