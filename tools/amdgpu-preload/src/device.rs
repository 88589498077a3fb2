//! An open device, and the end of a program whose server has gone.

use std::io::Write;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use puck_amdgpu_protocol::socket::{self, Call};
use puck_amdgpu_protocol::{
    DEVICE_VARIABLE, FRAMES_VARIABLE, Reply, Request, SOCKET_VARIABLE, Target, Until, Wait,
};
use rustix::io::{Errno, Result};
use rustix::time::{ClockId, Timespec, clock_gettime};

/// What `puck run` passed in the environment.
pub struct Settings {
    socket: String,
    pub pci_device: u16,
    pub frames: bool,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

/// The settings, unless the library was loaded without `puck run`.
pub fn settings() -> Option<&'static Settings> {
    if let Some(settings) = SETTINGS.get() {
        return Some(settings);
    }
    let variable = |name| std::env::var(name).ok();
    let settings = Settings {
        socket: variable(SOCKET_VARIABLE)?,
        pci_device: variable(DEVICE_VARIABLE)?.parse().ok()?,
        frames: variable(FRAMES_VARIABLE).is_some(),
    };
    Some(SETTINGS.get_or_init(|| settings))
}

/// Runs before `main`, which may clear the environment.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        if settings().is_some() {
            // SAFETY: the program has no threads yet.
            unsafe { crate::window::avoid_dma_engine() };
        }
    }
    on_load
};

/// Ends the process with a message, without running exit handlers that could call the device again.
pub fn end_program(reason: &str) -> ! {
    let message = format!("puck run: {reason}; ending process {}\n", std::process::id());
    let _ = std::io::stderr().write_all(message.as_bytes());
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(1) }
}

/// Passes a result on, unless it says that the server has gone.
fn unless_gone<T>(result: Result<T>) -> Result<T> {
    if let Err(Errno::PIPE | Errno::CONNRESET | Errno::CONNREFUSED | Errno::NOTCONN) = result {
        end_program("the puck process has ended, and the GPU with it");
    }
    result
}

/// Starts, once per process, a thread that ends the process when the server goes.
fn watch_server() {
    static WATCHING_PROCESS: AtomicU32 = AtomicU32::new(0);
    let process = std::process::id();
    if WATCHING_PROCESS.swap(process, Ordering::Relaxed) == process {
        return;
    }
    let Ok(call) = connect(true).and_then(|device| Call::start(device.as_fd(), &Request::Watch, &[])) else {
        return;
    };
    // The program owns the descriptor table and may close this entry, so the thread must never do so.
    let watch = move || {
        let _ = unless_gone(call.wait_for_end());
        std::mem::forget(call);
    };
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` fills `all`, and the first `pthread_sigmask` fills `before`. The new thread
    // inherits the full mask, and so takes none of the program's signals.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let _ = std::thread::Builder::new().name("puck-watch".into()).spawn(watch);
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut());
    }
}

fn connect(close_on_exec: bool) -> Result<OwnedFd> {
    unless_gone(socket::connect(&settings().ok_or(Errno::NOENT)?.socket, close_on_exec))
}

/// Opens the device, which gives the caller an address space of its own.
pub fn open(close_on_exec: bool) -> Result<OwnedFd> {
    watch_server();
    connect(close_on_exec)
}

/// Makes a request that belongs to no open device, and returns the descriptor that comes back.
pub fn call_with_files(request: Request, files: &[BorrowedFd]) -> Result<OwnedFd> {
    Device(connect(true)?.as_fd()).exchange(&request, files)?.1.ok_or(Errno::MFILE)
}

/// Borrows a descriptor that the program passed to the current call.
pub fn borrow<'call>(file: RawFd) -> Result<BorrowedFd<'call>> {
    if file < 0 {
        return Err(Errno::BADF);
    }
    // SAFETY: the program keeps it open for the call; if not, system calls on it only fail.
    Ok(unsafe { BorrowedFd::borrow_raw(file) })
}

/// The time of the monotonic clock in nanoseconds, on which the kernel's deadlines lie.
pub fn now() -> u64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as u64 * NANOSECONDS + time.tv_nsec as u64
}

pub const NANOSECONDS: u64 = 1_000_000_000;

/// A descriptor that is connected to the server.
#[derive(Clone, Copy)]
pub struct Device<'call>(BorrowedFd<'call>);

impl Device<'_> {
    pub fn from_raw(file: RawFd) -> Option<Self> {
        let file = borrow(file).ok()?;
        socket::is_connection(file, &settings()?.socket).then_some(Self(file))
    }

    fn exchange(self, request: &Request, files: &[BorrowedFd]) -> Result<(Reply, Option<OwnedFd>)> {
        unless_gone(Call::start(self.0, request, files).and_then(Call::finish))
    }

    pub fn call(self, request: Request) -> Result<Reply> {
        Ok(self.exchange(&request, &[])?.0)
    }

    pub fn call_for_number(self, request: Request) -> Result<u64> {
        number(self.call(request)?)
    }

    pub fn call_for_bytes(self, request: Request) -> Result<Vec<u8>> {
        match self.call(request)? {
            Reply::Bytes(bytes) => Ok(bytes),
            _ => Err(Errno::PROTO),
        }
    }

    pub fn call_for_file(self, request: Request) -> Result<OwnedFd> {
        self.exchange(&request, &[])?.1.ok_or(Errno::MFILE)
    }

    pub fn call_with_file(self, request: Request, file: RawFd) -> Result<Reply> {
        Ok(self.exchange(&request, &[borrow(file)?])?.0)
    }

    /// Returns the index of a target that was reached, or `None` if `deadline` came first.
    pub fn wait(self, targets: Vec<Target>, all: bool, until: Until, deadline: u64) -> Result<Option<u32>> {
        let mut wait = Wait { targets, all, until, block: deadline > now() };
        let mut call = unless_gone(Call::start(self.0, &Request::Wait(wait.clone()), &[]))?;
        if wait.block && !is_answered_by(&call, deadline)? {
            // Only the server can say that the targets are still busy: it may not have looked yet.
            wait.block = false;
            call = unless_gone(Call::start(self.0, &Request::Wait(wait), &[]))?;
        }
        match unless_gone(call.finish()) {
            Err(Errno::TIME) => Ok(None),
            answer => Ok(Some(number(answer?.0)? as u32)),
        }
    }
}

fn is_answered_by(call: &Call, deadline: u64) -> Result<bool> {
    rustix::io::retry_on_intr(|| {
        let left = deadline.saturating_sub(now());
        call.is_answered_within(&Timespec {
            tv_sec: (left / NANOSECONDS) as _,
            tv_nsec: (left % NANOSECONDS) as _,
        })
    })
}

pub fn number(reply: Reply) -> Result<u64> {
    match reply {
        Reply::Number(number) => Ok(number),
        _ => Err(Errno::PROTO),
    }
}
