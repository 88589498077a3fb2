//! Interrupts and flips, as a channel or as callbacks.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use crossbeam_channel::{Receiver, RecvTimeoutError};
use puck_gpu::{Error, Event, Listener};

use crate::arguments::{User, given};
use crate::gpu::create;
use crate::result::{Failure, call, release};
use crate::submit::{queue_code, timeout};
use crate::{PuckGpu, PuckQueue, PuckResult};

/// What an event is. Later versions may add kinds.
pub type PuckEventKind = u32;
/// Something that this version of the C API has no name for.
pub const PUCK_EVENT_OTHER: PuckEventKind = 0;
/// A packet of `queue` raised an interrupt. `id` is its context id.
pub const PUCK_EVENT_INTERRUPT: PuckEventKind = 1;
/// The guest asks for buffer `id` to be displayed, with its `argument`. The display clears the dword at
/// `address` when the buffer may be drawn to again.
pub const PUCK_EVENT_FLIP: PuckEventKind = 2;
/// The packet of `queue` at `address` has waited on memory for five seconds.
pub const PUCK_EVENT_STALLED: PuckEventKind = 3;

/// Something that the frontend should hear of, once the work before it is in guest memory. Its kind says which
/// fields have a meaning; the others are zero.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct PuckEvent {
    /// What it is.
    pub kind: PuckEventKind,
    /// The queue that it comes from.
    pub queue: PuckQueue,
    /// The context id or the buffer's number.
    pub id: u32,
    /// The title's own value.
    pub argument: u64,
    /// A guest address.
    pub address: u64,
}

impl From<Event> for PuckEvent {
    fn from(event: Event) -> Self {
        let none = Self::default();
        match event {
            Event::Interrupt { queue, context } => {
                Self { kind: PUCK_EVENT_INTERRUPT, queue: queue_code(queue), id: context, ..none }
            }
            Event::Flip(flip) => Self {
                kind: PUCK_EVENT_FLIP,
                id: flip.buffer,
                argument: flip.argument,
                address: flip.label.get(),
                ..none
            },
            Event::Stalled(stall) => Self {
                kind: PUCK_EVENT_STALLED,
                queue: queue_code(stall.queue),
                address: stall.origin.address.get(),
                ..none
            },
            _ => none,
        }
    }
}

/// A channel of events. It keeps them until they are taken.
pub struct PuckEvents(Receiver<Event>);

/// Calls a callback with events.
pub struct PuckListener {
    _listener: Listener,
}

/// Opens a channel with every event from now on.
#[unsafe(no_mangle)]
pub extern "C" fn puck_events_open(
    gpu: Option<&PuckGpu>,
    events: Option<&mut MaybeUninit<*mut PuckEvents>>,
) -> PuckResult {
    call(|| create(events, || Ok(PuckEvents(given(gpu, "gpu")?.gpu.events()))))
}

/// Takes the next event, or returns PUCK_TIMEOUT after `nanoseconds`. Once the GPU is destroyed and its events
/// are taken, returns PUCK_ERROR_STOPPED.
#[unsafe(no_mangle)]
pub extern "C" fn puck_events_next(
    events: Option<&PuckEvents>,
    nanoseconds: u64,
    event: Option<&mut MaybeUninit<PuckEvent>>,
) -> PuckResult {
    call(|| {
        let out = given(event, "event")?;
        match given(events, "events")?.0.recv_timeout(timeout(nanoseconds)) {
            Ok(event) => Ok(_ = out.write(event.into())),
            Err(RecvTimeoutError::Timeout) => Err(Failure(PuckResult::PuckTimeout)),
            Err(RecvTimeoutError::Disconnected) => Err(Error::Stopped.into()),
        }
    })
}

/// Closes a channel that no thread is waiting on. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn puck_events_close(events: Option<Box<PuckEvents>>) {
    release(events);
}

/// Calls `callback` with every event from now on, in order. It runs on a thread of its own, so it may call
/// any function.
#[unsafe(no_mangle)]
pub extern "C" fn puck_listen(
    gpu: Option<&PuckGpu>,
    callback: Option<extern "C" fn(user: *mut c_void, event: *const PuckEvent)>,
    user: *mut c_void,
    listener: Option<&mut MaybeUninit<*mut PuckListener>>,
) -> PuckResult {
    call(|| {
        create(listener, || {
            let (gpu, callback, user) = (&given(gpu, "gpu")?.gpu, given(callback, "callback")?, User(user));
            Ok(PuckListener { _listener: gpu.on_event(move |event| callback(user.get(), &event.into()))? })
        })
    })
}

/// Waits for the events so far to be delivered, and ends the callback. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn puck_listener_close(listener: Option<Box<PuckListener>>) {
    release(listener);
}
