//! Messages with file descriptors, over sequenced-packet sockets in the abstract namespace.

use std::io::{IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, Result, retry_on_intr};
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketAddrUnix, SocketFlags, SocketType,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Answer, Reply, Request};

/// A request carries the socket for its answer, and two descriptors of its own at most.
const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(3));

fn new_socket(flags: SocketFlags) -> Result<OwnedFd> {
    rustix::net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, flags, None)
}

/// Two sockets that are connected to each other.
pub fn pair() -> Result<(OwnedFd, OwnedFd)> {
    rustix::net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)
}

/// Listens under a name that the kernel picks, and returns that name too.
pub fn listen() -> Result<(OwnedFd, String)> {
    let socket = new_socket(SocketFlags::CLOEXEC)?;
    rustix::net::bind(&socket, &SocketAddrUnix::new_unnamed())?;
    rustix::net::listen(&socket, 128)?;
    let address = SocketAddrUnix::try_from(rustix::net::getsockname(&socket)?)?;
    let name = String::from_utf8_lossy(address.abstract_name().ok_or(Errno::ADDRNOTAVAIL)?).into_owned();
    Ok((socket, name))
}

/// Opens the device that listens under `name`.
pub fn connect(name: &str, close_on_exec: bool) -> Result<OwnedFd> {
    let socket = new_socket(if close_on_exec { SocketFlags::CLOEXEC } else { SocketFlags::empty() })?;
    let address = SocketAddrUnix::new_abstract_name(name.as_bytes())?;
    retry_on_intr(|| rustix::net::connect(&socket, &address))?;
    Ok(socket)
}

/// Whether `file` is a connection to the server that listens under `name`.
pub fn is_connection(file: BorrowedFd, name: &str) -> bool {
    let peer = rustix::net::getpeername(file).ok().flatten();
    peer.and_then(|peer| SocketAddrUnix::try_from(peer).ok())
        .is_some_and(|peer| peer.abstract_name() == Some(name.as_bytes()))
}

/// Whether the other end of `socket` has been closed.
pub fn is_abandoned(socket: BorrowedFd) -> bool {
    let mut files = [PollFd::new(&socket, PollFlags::empty())];
    poll(&mut files, Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
}

/// Sends one message, whole or not at all.
pub fn send(
    socket: BorrowedFd,
    message: &impl Serialize,
    files: &[BorrowedFd],
    flags: SendFlags,
) -> Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(|_| Errno::INVAL)?;
    let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !files.is_empty() && !control.push(SendAncillaryMessage::ScmRights(files)) {
        return Err(Errno::TOOMANYREFS);
    }
    let flags = flags | SendFlags::NOSIGNAL;
    retry_on_intr(|| rustix::net::sendmsg(socket, &[IoSlice::new(&bytes)], &mut control, flags)).map(drop)
}

/// Receives one message, whose size the kernel bounds by the sender's buffer. `EPIPE` means that the
/// other end is closed, and `EBADMSG` that the message was not a `T`.
pub fn receive<T: DeserializeOwned>(socket: BorrowedFd) -> Result<(T, Vec<OwnedFd>)> {
    let peek = RecvFlags::PEEK | RecvFlags::TRUNC;
    let (_, size) = retry_on_intr(|| rustix::net::recv(socket, &mut [0u8; 0], peek))?;
    if size == 0 {
        return Err(Errno::PIPE);
    }
    let mut bytes = vec![0; size];
    let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    retry_on_intr(|| {
        rustix::net::recvmsg(
            socket,
            &mut [IoSliceMut::new(&mut bytes)],
            &mut control,
            RecvFlags::CMSG_CLOEXEC,
        )
    })?;
    let mut files = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            files.extend(rights);
        }
    }
    Ok((postcard::from_bytes(&bytes).map_err(|_| Errno::BADMSG)?, files))
}

/// A request that has been sent. Dropping it gives up on the answer.
pub struct Call(OwnedFd);

impl Call {
    /// Sends `request` to an open device.
    pub fn start(device: BorrowedFd, request: &Request, files: &[BorrowedFd]) -> Result<Self> {
        let (ours, theirs) = pair()?;
        let files: Vec<_> = [theirs.as_fd()].into_iter().chain(files.iter().copied()).collect();
        send(device, request, &files, SendFlags::empty())?;
        Ok(Self(ours))
    }

    /// Whether the answer comes within `timeout`. A signal ends the wait with `EINTR`.
    pub fn is_answered_within(&self, timeout: &Timespec) -> Result<bool> {
        Ok(poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(timeout))? > 0)
    }

    /// Waits on a [`Request::Watch`], which only ever fails: with `EPIPE` when the server has gone.
    pub fn wait_for_end(&self) -> Result<()> {
        receive::<Answer>(self.0.as_fd()).map(drop)
    }

    /// Waits for the answer. `EPIPE` means that the server has gone.
    pub fn finish(self) -> Result<(Reply, Option<OwnedFd>)> {
        let (answer, mut files) = receive::<Answer>(self.0.as_fd())?;
        Ok((answer.map_err(Errno::from_raw_os_error)?, files.pop()))
    }
}
