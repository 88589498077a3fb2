//! Result codes and their messages, and the wall that stops panics.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use puck_gpu::{DeviceError, Error};

use crate::arguments::c_string;

/// How a call ended. Errors are negative, and puck_last_error says more of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
#[must_use]
pub enum PuckResult {
    /// It worked.
    PuckOk = 0,
    /// The time ran out first.
    PuckTimeout = 1,
    /// A pointer is null, or a value is out of range.
    PuckErrorArgument = -1,
    /// No usable Vulkan device can be opened, or the one shared is not usable.
    PuckErrorNoDevice = -2,
    /// The host GPU was lost or failed. Destroy this GPU and create another.
    PuckErrorDeviceLost = -3,
    /// The host or its GPU has no memory left.
    PuckErrorOutOfMemory = -4,
    /// The range is not whole pages, is mapped already, or is past a limit.
    PuckErrorMap = -5,
    /// The range is not mapped.
    PuckErrorUnmapped = -6,
    /// This host cannot do it.
    PuckErrorUnsupported = -7,
    /// A capture or a saved state cannot be written.
    PuckErrorWrite = -8,
    /// The saved state is damaged, or does not fit this GPU.
    PuckErrorState = -9,
    /// The call is not possible now, or from this callback.
    PuckErrorOrder = -10,
    /// The GPU was destroyed or restored before the work was done.
    PuckErrorStopped = -11,
    /// A fault of Puck's own.
    PuckErrorInternal = -12,
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// The message of the calling thread's last error; empty if it had none. It is valid until its next one.
#[unsafe(no_mangle)]
pub extern "C" fn puck_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// An error whose message has been kept for this thread.
pub(crate) struct Failure(pub PuckResult);

impl Failure {
    #[cold]
    pub fn new(code: PuckResult, message: impl Display) -> Self {
        // A thread that is ending may have dropped its message already.
        let _ = LAST_ERROR.try_with(|last| last.replace(c_string(&message.to_string())));
        Self(code)
    }

    #[cold]
    pub fn argument(message: impl Display) -> Self {
        Self::new(PuckResult::PuckErrorArgument, message)
    }

    #[cold]
    fn panic(payload: &(dyn Any + Send)) -> Self {
        let message =
            payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        Self::new(
            PuckResult::PuckErrorInternal,
            format_args!("Puck panicked: {}", message.unwrap_or("no message")),
        )
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        use PuckResult::*;
        let code = match &error {
            Error::Device(DeviceError::DeviceLost | DeviceError::Driver(_)) => PuckErrorDeviceLost,
            Error::Device(DeviceError::OutOfMemory) => PuckErrorOutOfMemory,
            Error::Device(DeviceError::Unsupported(_)) => PuckErrorUnsupported,
            Error::Device(_) => PuckErrorNoDevice,
            Error::Map(_) | Error::TooMuchMapped(_) => PuckErrorMap,
            Error::Unmapped(_) => PuckErrorUnmapped,
            Error::Scanout(_) | Error::NoCache => PuckErrorArgument,
            Error::Cache { .. } | Error::Capture { .. } | Error::Save(_) => PuckErrorWrite,
            Error::State(_)
            | Error::UnknownState { .. }
            | Error::UnknownCounter(_)
            | Error::OtherGuest { .. }
            | Error::HostMemoryMissing { .. } => PuckErrorState,
            Error::AlreadyCapturing | Error::NotShared | Error::WaitInCallback => PuckErrorOrder,
            Error::Stopped | Error::Replaced => PuckErrorStopped,
            _ => PuckErrorInternal,
        };
        Self::new(code, error)
    }
}

impl From<DeviceError> for Failure {
    fn from(error: DeviceError) -> Self {
        Error::from(error).into()
    }
}

/// Runs the body of a function of the API.
#[inline]
pub(crate) fn call(body: impl FnOnce() -> Result<(), Failure>) -> PuckResult {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => PuckResult::PuckOk,
        Ok(Err(Failure(code))) => code,
        Err(payload) => Failure::panic(&*payload).0,
    }
}

/// Drops a handle, in a function that has no way to fail.
#[inline]
pub(crate) fn release<T>(handle: T) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(handle)));
}
