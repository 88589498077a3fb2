//! Puck's log, for a frontend that has no `tracing` subscriber.

use std::ffi::{c_char, c_void};
use std::io;

use parking_lot::RwLock;
use tracing::Level;

use crate::PuckResult;
use crate::arguments::{User, c_string};
use crate::result::call;

type Sink = (extern "C" fn(*mut c_void, *const c_char), User);

static SINK: RwLock<Option<Sink>> = RwLock::new(None);

/// The subscriber writes each message in one piece.
struct Messages;

impl io::Write for Messages {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some((log, user)) = &*SINK.read() {
            log(user.get(), c_string(String::from_utf8_lossy(bytes).trim_end()).as_ptr());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Sends the warnings of all GPUs to `log`: each cause of a refusal or a fault, once. By default, and with
/// null, nothing is logged. The callback comes on any thread, and must not call Puck.
#[unsafe(no_mangle)]
pub extern "C" fn puck_set_log(
    log: Option<extern "C" fn(user: *mut c_void, message: *const c_char)>,
    user: *mut c_void,
) -> PuckResult {
    call(|| {
        *SINK.write() = log.map(|log| (log, User(user)));
        let subscriber = tracing_subscriber::fmt().with_writer(|| Messages).with_max_level(Level::WARN);
        // It fails from the second call on, when the subscriber is there already.
        let _ = subscriber.without_time().with_level(false).with_target(false).try_init();
        Ok(())
    })
}
