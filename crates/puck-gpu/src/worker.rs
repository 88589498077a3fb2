//! The GPU's thread: takes submissions, turns the engine, calls hooks and completes fences.

use std::panic::{AssertUnwindSafe, catch_unwind};
// Unlike crossbeam's, this channel sleeps at once. Yielding first costs whole time slices on a busy host.
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use puck_command_processor::Queue;

use crate::Error;
use crate::engine::{Activity, Engine};
use crate::fence::Signal;
use crate::queues::Job;

/// The guest's CPU writes labels without telling anyone, so a stalled queue looks again this often.
const STALL_POLL: Duration = Duration::from_micros(500);
/// The host GPU is waited on only so long at a time, so that other threads get at the engine.
const PATIENCE: Duration = Duration::from_millis(1);

pub(crate) enum Message {
    Submit(Queue, Job, Signal),
    /// Completes the signal once all earlier submissions have come this far, or further.
    Settle(Activity, Signal),
    /// The engine was given work directly.
    Wake,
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
            Activity::Recording | Activity::Running => inbox.recv_timeout(Duration::ZERO),
        };
        activity = match message {
            Ok(Message::Submit(queue, job, signal)) => with(engine, |engine| {
                engine.accept(queue, job, signal);
                engine.turn(Duration::ZERO)
            }),
            Ok(Message::Settle(goal, signal)) => {
                let activity = settle(engine, goal);
                let health = engine.lock().health();
                signal.complete(health);
                activity
            }
            Ok(Message::Wake) | Err(RecvTimeoutError::Timeout) => {
                with(engine, |engine| engine.turn(PATIENCE))
            }
            Err(RecvTimeoutError::Disconnected) => {
                settle(engine, Activity::Stalled);
                return;
            }
        };
    }
}

fn settle(engine: &Mutex<Engine>, goal: Activity) -> Activity {
    let patience = if goal > Activity::Running { PATIENCE } else { Duration::ZERO };
    loop {
        let activity = with(engine, |engine| engine.turn(patience));
        if activity >= goal {
            return activity;
        }
    }
}

/// Runs `work`, then completes the fences and calls the hooks that became due. Those may lock the engine.
fn with<R>(engine: &Mutex<Engine>, work: impl FnOnce(&mut Engine) -> R) -> R {
    let mut guard = engine.lock();
    let result = work(&mut guard);
    let (fences, calls) = guard.take_due();
    MutexGuard::unlock_fair(guard);
    fences.into_iter().for_each(|(signal, outcome)| signal.complete(outcome));
    for call in calls {
        let commands = call.run();
        engine.lock().answer(&call, &commands);
    }
    result
}
