//! Accepts opens of the device, and serves each on a thread of its own.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use puck_amdgpu_protocol::socket;
use puck_gpu::Gpu;
use rustix::io::Errno;
use rustix::net::{Shutdown, SocketFlags};

use crate::buffer::Heap;
use crate::file::File;
use crate::pool::Pool;
use crate::wait::Waits;
use crate::{Chip, Host};

/// What all opens of the device share.
pub(crate) struct Shared {
    pub chip: Chip,
    pub host: Arc<dyn Host>,
    pub heap: Arc<Heap>,
    pub waits: Waits,
    pub pool: Pool,
    files: Arc<Files>,
}

/// The connections that are being served.
#[derive(Default)]
struct Files {
    served: Mutex<Vec<Weak<OwnedFd>>>,
    ended: Condvar,
}

/// A stand-in device. Only processes of the same user can open it.
///
/// Dropping a server that has finished drops its GPUs, which then save their caches.
pub struct Server {
    shared: Arc<Shared>,
    listener: Arc<OwnedFd>,
    name: String,
    threads: Vec<JoinHandle<()>>,
}

impl Server {
    /// Starts to listen, and to make the first GPU. It waits for neither.
    pub fn start(chip: Chip, host: Arc<dyn Host>) -> io::Result<Self> {
        let (listener, name) = socket::listen()?;
        let (heap, waits, pool, files) = Default::default();
        let shared = Arc::new(Shared { chip, host, heap, waits, pool, files });
        let mut server = Self { shared, listener: Arc::new(listener), name, threads: Vec::new() };

        let (slot, host) = (server.shared.pool.first(), server.shared.host.clone());
        server.threads.push(thread::Builder::new().name("first-gpu".into()).spawn(move || {
            slot.gpu(&*host);
        })?);
        let (shared, listener) = (server.shared.clone(), server.listener.clone());
        server
            .threads
            .push(thread::Builder::new().name("listener".into()).spawn(move || accept(&shared, &listener))?);
        Ok(server)
    }

    /// The name of the socket, for [`puck_amdgpu_protocol::SOCKET_VARIABLE`].
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The most bytes that all buffers have taken at one time.
    pub fn most_memory(&self) -> u64 {
        self.shared.heap.most_used()
    }

    /// Whether any process has the device open.
    pub fn is_open(&self) -> bool {
        self.shared
            .files
            .served
            .lock()
            .iter()
            .filter_map(Weak::upgrade)
            .any(|file| !socket::is_abandoned(file.as_fd()))
    }

    /// Waits until the device is closed and its work is done. Returns whether that was within `timeout`.
    pub fn wait_until_finished(&self, timeout: Duration) -> bool {
        let mut files = self.shared.files.served.lock();
        self.shared.files.ended.wait_while_until(
            &mut files,
            |files| !files.is_empty(),
            Instant::now() + timeout,
        );
        files.is_empty()
    }

    /// The GPUs, in the order of their numbers. One that is being made is waited for.
    pub fn gpus(&self) -> impl Iterator<Item = Arc<Gpu>> {
        self.shared.pool.slots().into_iter().filter_map(|slot| slot.gpu(&*self.shared.host).cloned())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = rustix::net::shutdown(&self.listener, Shutdown::Both);
        let _ = self.threads.drain(..).try_for_each(JoinHandle::join);
    }
}

fn accept(shared: &Arc<Shared>, listener: &OwnedFd) {
    const RETRY: Duration = Duration::from_millis(100);
    loop {
        match rustix::net::accept_with(listener, SocketFlags::CLOEXEC) {
            Ok(connection) if is_same_user(&connection) => serve(shared.clone(), Arc::new(connection)),
            Ok(_) | Err(Errno::INTR | Errno::CONNABORTED) => {}
            // The listener was shut down.
            Err(Errno::INVAL) => return,
            // Descriptors or memory have run out, for now.
            Err(_) => thread::sleep(RETRY),
        }
    }
}

fn is_same_user(connection: &OwnedFd) -> bool {
    rustix::net::sockopt::socket_peercred(connection).is_ok_and(|peer| peer.uid == rustix::process::geteuid())
}

fn serve(shared: Arc<Shared>, connection: Arc<OwnedFd>) {
    /// Counts a connection as served for as long as it lives.
    struct Served(Arc<Files>, Weak<OwnedFd>);

    impl Drop for Served {
        fn drop(&mut self) {
            self.0.served.lock().retain(|file| !file.ptr_eq(&self.1));
            self.0.ended.notify_all();
        }
    }

    shared.files.served.lock().push(Arc::downgrade(&connection));
    let served = Served(shared.files.clone(), Arc::downgrade(&connection));
    let thread = thread::Builder::new().name("device".into()).spawn(move || {
        File::new(shared, connection).serve();
        drop(served);
    });
    if let Err(error) = thread {
        tracing::error!("[amdgpu] cannot serve another open of the device: {error}");
    }
}
