//! The signal that a submission is done.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::Error;

type Callback = Box<dyn FnOnce(Result<(), Error>) + Send>;

/// Tells when a submission is done and all that it wrote is in guest memory.
///
/// The fences of one queue complete in order. A guest fault or a refused draw does not fail a fence:
/// it is in the [`Report`](crate::Report) by then. A fence fails only if the device is lost, memory runs
/// out, or the [`Gpu`](crate::Gpu) is dropped or restored while the submission is stalled.
///
/// A fence has the layout of one pointer, which is never null.
#[derive(Clone)]
#[repr(transparent)]
pub struct Fence(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    completed: Condvar,
}

#[derive(Default)]
struct State {
    outcome: Option<Result<(), Error>>,
    callbacks: Vec<Callback>,
}

/// The side of a fence that completes it. Dropping it fails the fence, so that no waiter is left hanging.
pub(crate) struct Signal(Arc<Shared>);

pub(crate) fn fence() -> (Signal, Fence) {
    let shared = Arc::<Shared>::default();
    (Signal(shared.clone()), Fence(shared))
}

impl Signal {
    /// Lets those go on who wait or poll. The callbacks are left for [`complete`](Self::complete).
    pub fn succeed(&self) {
        self.0.state.lock().outcome.get_or_insert(Ok(()));
        self.0.completed.notify_all();
    }

    pub fn complete(&self, outcome: Result<(), Error>) {
        let mut state = self.0.state.lock();
        let outcome = state.outcome.get_or_insert(outcome).clone();
        let callbacks = std::mem::take(&mut state.callbacks);
        drop(state);
        self.0.completed.notify_all();
        callbacks.into_iter().for_each(|callback| callback(outcome.clone()));
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        self.complete(Err(Error::Stopped));
    }
}

impl Fence {
    /// Blocks until the submission is done. One that waits for a CPU write is not done before that write.
    pub fn wait(&self) -> Result<(), Error> {
        self.wait_timeout(Duration::MAX).map(drop)
    }

    /// Blocks for at most `timeout`, and returns whether the submission is done. Zero polls.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool, Error> {
        let mut state = self.0.state.lock();
        self.0.completed.wait_while_for(&mut state, |state| state.outcome.is_none(), timeout);
        state.outcome.clone().transpose().map(|done| done.is_some())
    }

    /// Calls `callback` once the submission is done: on the GPU's thread, or here if it already is.
    ///
    /// The callback may use the [`Gpu`](crate::Gpu), but must not wait for other work.
    pub fn on_complete(&self, callback: impl FnOnce(Result<(), Error>) + Send + 'static) {
        let mut state = self.0.state.lock();
        match state.outcome.clone() {
            None => state.callbacks.push(Box::new(callback)),
            Some(outcome) => {
                drop(state);
                callback(outcome);
            }
        }
    }
}
