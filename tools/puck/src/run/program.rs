//! The program's process: starting it, passing signals on, and learning how it ended.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::time::Duration;

use anyhow::{Error, Result};
use crossbeam_channel::{Receiver, select, unbounded};
use puck_amdgpu::Server;
use rustix::process::{
    Pid, Resource, Rlimit, Signal, getrlimit, kill_process, set_parent_process_death_signal, setrlimit,
};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::output::note;

/// How often to look whether the processes that outlive the program have closed the device.
const CLOSE_CHECK: Duration = Duration::from_millis(20);

pub struct Program {
    id: Pid,
    exit: Receiver<io::Result<ExitStatus>>,
    /// Each signal's number, and the code of its origin.
    signals: Receiver<(i32, i32)>,
}

pub struct End {
    /// The status that a shell would give.
    pub status: u8,
    pub was_killed: bool,
}

impl Program {
    /// The program dies with the calling thread, whether or not it has opened the device.
    pub fn start(command: &mut Command) -> io::Result<Self> {
        // SAFETY: the closure makes one system call, which allocates nothing and takes no lock.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
        let mut child = command.spawn()?;
        let id = Pid::from_child(&child);
        // Only now, so that the program inherits neither. Every buffer takes a descriptor.
        let mut caught = SignalsInfo::<WithRawSiginfo>::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
        let files = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;

        let ((exited, exit), (signalled, signals)) = (unbounded(), unbounded());
        std::thread::spawn(move || {
            let _ = exited.send(child.wait());
        });
        std::thread::spawn(move || {
            caught.forever().try_for_each(|signal| signalled.send((signal.si_signo, signal.si_code)))
        });
        Ok(Self { id, exit, signals })
    }

    /// Waits until the program has ended and no process has the device open. A failure kills the program.
    pub fn wait(self, server: &Server, failures: &Receiver<Error>) -> Result<End> {
        let status = loop {
            select! {
                recv(self.exit) -> status => break status??,
                recv(self.signals) -> signal => self.pass_on(signal?),
                recv(failures) -> error => {
                    let _ = kill_process(self.id, Signal::KILL);
                    return Err(error?.context("ended the program, since its GPU cannot go on"));
                }
            }
        };
        if status.signal().is_some() {
            note(format_args!("the program was killed by {status}"));
        }
        let mut was_killed = status.signal().is_some();
        while !was_killed && server.is_open() && failures.is_empty() {
            was_killed = self.signals.recv_timeout(CLOSE_CHECK).is_ok();
        }
        let status = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
        Ok(End { status: status as u8, was_killed })
    }

    /// A terminal signals the whole process group, so the program has had those signals already.
    fn pass_on(&self, (number, origin): (i32, i32)) {
        const FROM_KERNEL: i32 = 0x80;
        if let Some(signal) = Signal::from_named_raw(number).filter(|_| origin != FROM_KERNEL) {
            let _ = kill_process(self.id, signal);
        }
    }
}

/// The status that a shell gives for a command that it cannot start.
pub fn failure_to_start(error: &io::Error) -> ExitCode {
    ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
}

/// Exits without the libraries' exit handlers, which would wait for a busy GPU.
pub fn exit_now(status: u8) -> ! {
    signal_hook::low_level::exit(status.into())
}
