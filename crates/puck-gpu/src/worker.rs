//! The GPU's thread: takes submissions, turns the engine, and completes fences.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError};
use parking_lot::{Mutex, MutexGuard};
use puck_command_processor::{CommandBuffer, Queue};

use crate::Error;
use crate::engine::{Activity, Engine};
use crate::fence::Signal;

/// The guest's CPU writes labels without telling anyone, so a stalled queue looks again this often.
const STALL_POLL: Duration = Duration::from_micros(500);

pub(crate) enum Message {
    Submit(Queue, Vec<CommandBuffer>, Signal),
    /// Completes the signal once all earlier submissions are done or stalled.
    Settle(Signal),
}

/// Runs until the inbox is closed and the work that can finish has.
pub(crate) fn run(engine: &Mutex<Engine>, inbox: Receiver<Message>) {
    // After a panic the engine is only failed and dropped, so its state does not matter.
    let _ = catch_unwind(AssertUnwindSafe(|| serve(engine, &inbox)));
    with(engine, |engine| engine.fail(Error::Stopped));
}

fn serve(engine: &Mutex<Engine>, inbox: &Receiver<Message>) {
    let mut activity = Activity::Idle;
    loop {
        let message = match activity {
            Activity::Idle => inbox.recv().map_err(RecvTimeoutError::from),
            Activity::Stalled => inbox.recv_timeout(STALL_POLL),
            Activity::Working => inbox.recv_timeout(Duration::ZERO),
        };
        activity = match message {
            Ok(Message::Submit(queue, buffers, signal)) => with(engine, |engine| {
                engine.accept(queue, buffers, signal);
                engine.turn(Duration::ZERO)
            }),
            Ok(Message::Settle(signal)) => {
                let activity = settle(engine);
                let health = engine.lock().health();
                signal.complete(health);
                activity
            }
            Err(RecvTimeoutError::Timeout) => turn(engine),
            Err(RecvTimeoutError::Disconnected) => {
                settle(engine);
                return;
            }
        };
    }
}

/// Waits on the host GPU only briefly, so that other threads get at the engine.
fn turn(engine: &Mutex<Engine>) -> Activity {
    with(engine, |engine| engine.turn(Duration::from_millis(1)))
}

fn settle(engine: &Mutex<Engine>) -> Activity {
    loop {
        match turn(engine) {
            Activity::Working => {}
            rest => return rest,
        }
    }
}

/// Runs `work`, then completes the fences that became due. Their callbacks may lock the engine.
fn with<R>(engine: &Mutex<Engine>, work: impl FnOnce(&mut Engine) -> R) -> R {
    let mut guard = engine.lock();
    let result = work(&mut guard);
    let due = guard.take_due();
    MutexGuard::unlock_fair(guard);
    due.into_iter().for_each(|(signal, outcome)| signal.complete(outcome));
    result
}
