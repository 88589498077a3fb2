//! Sockets that the server holds on to: those of blocked waits, and those that stand for exported
//! fences and sync objects. Each is dropped once the program has closed its end.

use std::os::fd::{AsFd, OwnedFd};

use parking_lot::Mutex;
use puck_amdgpu_protocol::{Answer, Reply, Until, socket};
use rustix::io::{Errno, Result};
use rustix::net::SendFlags;

use crate::buffer::inode;
use crate::fence::Fence;
use crate::sync::SyncObject;

/// Sends an answer. A caller that has gone, or does not read, cannot hold the server up.
pub fn answer(caller: &OwnedFd, answer: &Answer, file: Option<&OwnedFd>) {
    let files: Vec<_> = file.iter().map(|file| file.as_fd()).collect();
    let _ = socket::send(caller.as_fd(), answer, &files, SendFlags::DONTWAIT);
}

/// What a wait or an export refers to.
#[derive(Clone)]
pub enum Awaited {
    Fence(Fence),
    /// A point of an object that had no fence for it when last looked at.
    Point(SyncObject, u64),
}

impl Awaited {
    /// Takes the point's fence if there is one by now, so that a later reset does not affect the wait.
    pub fn resolve(&mut self) -> Option<&Fence> {
        if let Self::Point(object, point) = self {
            *self = Self::Fence(object.fence(*point)?);
        }
        match self {
            Self::Fence(fence) => Some(fence),
            Self::Point(..) => None,
        }
    }
}

pub struct Condition {
    pub targets: Vec<Awaited>,
    pub all: bool,
    pub until: Until,
}

impl Condition {
    /// The index of the first target that is reached, if the wait is over.
    pub fn outcome(&mut self) -> Option<usize> {
        let (mut first, mut missing) = (None, false);
        for (index, target) in self.targets.iter_mut().enumerate() {
            if target.resolve().is_some_and(|fence| self.until == Until::Submitted || fence.is_signalled()) {
                first.get_or_insert(index);
            } else {
                missing = true;
            }
        }
        first.filter(|_| !(self.all && missing))
    }
}

struct Held {
    socket: OwnedFd,
    /// When to answer; never, if there is none.
    condition: Option<Condition>,
    /// The inode of the program's end, and what that end stands for.
    export: Option<(u64, Awaited)>,
}

impl Held {
    /// Answers if the time has come. Returns whether the socket is still needed.
    fn update(&mut self) -> bool {
        let Some(index) = self.condition.as_mut().and_then(Condition::outcome) else { return true };
        answer(&self.socket, &Ok(Reply::Number(index as u64)), None);
        self.condition = None;
        self.export.is_some()
    }
}

#[derive(Default)]
pub struct Waits(Mutex<Vec<Held>>);

impl Waits {
    /// Answers the waits that are over. Call it after anything that may have ended one.
    pub fn update(&self) {
        self.0.lock().retain_mut(Held::update);
    }

    /// Answers `caller` when `condition` holds; with none, keeps it waiting for as long as the server lives.
    pub fn hold(&self, caller: OwnedFd, condition: Option<Condition>) {
        self.add(Held { socket: caller, condition, export: None });
    }

    /// A descriptor that stands for `what`. That of a fence becomes readable when it signals.
    pub fn export(&self, what: Awaited) -> Result<OwnedFd> {
        let (ours, theirs) = socket::pair()?;
        let condition = matches!(what, Awaited::Fence(_)).then(|| Condition {
            targets: vec![what.clone()],
            all: true,
            until: Until::Signalled,
        });
        self.add(Held { socket: ours, condition, export: Some((inode(theirs.as_fd())?, what)) });
        Ok(theirs)
    }

    /// What an exported descriptor stands for.
    pub fn import(&self, file: &OwnedFd) -> Result<Awaited> {
        let wanted = inode(file.as_fd())?;
        let held = self.0.lock();
        let found = held.iter().filter_map(|held| held.export.as_ref()).find(|(inode, _)| *inode == wanted);
        found.map(|(_, what)| what.clone()).ok_or(Errno::INVAL)
    }

    fn add(&self, mut new: Held) {
        let mut held = self.0.lock();
        held.retain(|held| !socket::is_abandoned(held.socket.as_fd()));
        if new.update() {
            held.push(new);
        }
    }
}
