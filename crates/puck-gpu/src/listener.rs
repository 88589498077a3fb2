//! Events as callbacks.

use std::thread;

use crossbeam_channel::{Sender, select};

use crate::gpu::{Joined, STACK_BYTES};
use crate::{Error, Event, Gpu};

/// Calls a callback for as long as it lives. Dropping it waits for the events so far to be delivered.
#[must_use = "the callback ends when its listener is dropped"]
pub struct Listener {
    // Fields drop in order: the thread ends when this closes.
    _stop: Sender<()>,
    _thread: Joined,
}

impl Gpu {
    /// Calls `callback` with every event from now on, in order.
    ///
    /// It runs on a thread of its own, so it may call any method, and the GPU goes on meanwhile.
    pub fn on_event(&self, mut callback: impl FnMut(Event) + Send + 'static) -> Result<Listener, Error> {
        let (events, (stop, stopped)) = (self.engine()?.subscribe(), crossbeam_channel::bounded(0));
        let deliver = move || {
            loop {
                select! {
                    recv(events) -> event => match event {
                        Ok(event) => callback(event),
                        Err(_) => return,
                    },
                    recv(stopped) -> _ => return events.try_iter().take(events.len()).for_each(callback),
                }
            }
        };
        let builder = thread::Builder::new().name("puck-events".to_owned()).stack_size(STACK_BYTES);
        Ok(Listener { _stop: stop, _thread: Joined::new(builder.spawn(deliver))? })
    }
}
