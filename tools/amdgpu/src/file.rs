//! One open of the device: its handles and its address space, and what each request does to them.

use std::collections::{HashMap, HashSet};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use puck_amdgpu_protocol::{
    BufferInfo, BufferRequest, Handle, MapOperation, MapRequest, Picture, Point, Reply, Request, Sequence,
    Submission, SyncRequest, Target, Until, Wait, socket,
};
use puck_gpu::{CommandBuffer, GuestAddress, PixelFormat, Scanout};
use rustix::io::{Errno, Result};

use crate::buffer::{Buffer, UserFence};
use crate::fence::Fence;
use crate::handles::Handles;
use crate::mappings::{Change, Mappings, PAGE, pages};
use crate::pinned::Pinned;
use crate::scheduler::{Job, Rings, Scheduler, Step};
use crate::server::Shared;
use crate::sync::SyncObject;
use crate::wait::{Awaited, Condition, answer};

pub struct File {
    server: Arc<Shared>,
    connection: Arc<OwnedFd>,
    buffers: Handles<Arc<Buffer>>,
    /// The exported and imported buffers, by inode. Importing one again gives the same handle.
    shared_buffers: HashMap<u64, (Handle, Arc<Buffer>)>,
    /// The buffers that stand for the program's own memory.
    pinned: HashMap<Handle, Arc<Pinned>>,
    syncs: Handles<SyncObject>,
    contexts: Handles<()>,
    mappings: Mappings,
    /// Changes that the GPU has yet to follow. They wait for the next job, since by then it is known
    /// whether a new buffer is mapped by the program, and whether an unmapped one is closed.
    changes: Vec<Change>,
    /// The buffers that have been made since the last submission.
    unused: HashSet<Handle>,
    rings: Rings,
    /// The latest sequence number of each ring.
    submitted: [u64; 2],
    /// Starts with the first submission: most opens of the device only ask what it is.
    scheduler: Option<Scheduler>,
}

enum Outcome {
    Reply(Reply),
    File(OwnedFd),
    /// The answer comes when the condition holds; with none, never.
    Later(Option<Condition>),
}

const DONE: Outcome = Outcome::Reply(Reply::Done);

fn number(number: impl Into<u64>) -> Outcome {
    Outcome::Reply(Reply::Number(number.into()))
}

impl File {
    pub fn new(server: Arc<Shared>, connection: Arc<OwnedFd>) -> Self {
        let (buffers, shared_buffers, pinned, syncs, contexts, mappings, changes, unused, rings, submitted) =
            Default::default();
        Self {
            server,
            connection,
            buffers,
            shared_buffers,
            pinned,
            syncs,
            contexts,
            mappings,
            changes,
            unused,
            rings,
            submitted,
            scheduler: None,
        }
    }

    /// Answers requests until the program closes the device.
    pub fn serve(&mut self) {
        loop {
            let (request, files) = match socket::receive::<Request>(self.connection.as_fd()) {
                Ok(message) => message,
                Err(Errno::BADMSG) => {
                    tracing::warn!("[amdgpu] ignored a message from the program that is not a request");
                    continue;
                }
                Err(_) => return,
            };
            let mut files = files.into_iter();
            let Some(caller) = files.next() else { continue };
            match self.handle(request, files.collect()) {
                Ok(Outcome::Reply(reply)) => answer(&caller, &Ok(reply), None),
                Ok(Outcome::File(file)) => answer(&caller, &Ok(Reply::Done), Some(&file)),
                Ok(Outcome::Later(condition)) => self.server.waits.hold(caller, condition),
                Err(error) => answer(&caller, &Err(error.raw_os_error()), None),
            }
        }
    }

    fn handle(&mut self, request: Request, mut files: Vec<OwnedFd>) -> Result<Outcome> {
        match request {
            Request::Watch => Ok(Outcome::Later(None)),
            Request::Info { query, arguments } => {
                let bytes = self.server.chip.info(query, arguments, self.server.heap.used())?;
                Ok(Outcome::Reply(Reply::Bytes(bytes)))
            }
            Request::Buffer(request) => self.buffer(request, files.pop()),
            Request::Map(request) => self.map(request).map(|()| DONE),
            Request::Sync(request) => self.sync(request, &files).inspect(|_| self.server.waits.update()),
            Request::CreateContext => self.contexts.insert(()).map(number),
            Request::FreeContext(handle) => self.contexts.remove(handle).map(|()| DONE),
            Request::ContextLost(handle) => self.contexts.get(handle).map(|()| number(self.is_lost())),
            Request::Submit(submission) => self.submit(submission).map(number),
            Request::Wait(wait) => self.wait(wait),
            Request::Present(picture) => self.present(picture).map(|()| DONE),
        }
    }

    fn is_lost(&self) -> bool {
        self.scheduler.as_ref().is_some_and(Scheduler::is_lost)
    }

    fn buffer(&mut self, request: BufferRequest, file: Option<OwnedFd>) -> Result<Outcome> {
        Ok(match request {
            BufferRequest::Create(info) => {
                let handle = self.buffers.insert(self.server.heap.create(info)?)?;
                self.unused.insert(handle);
                number(handle)
            }
            BufferRequest::Pin { address, size } => {
                number(self.pin(file.ok_or(Errno::BADF)?, address, size)?)
            }
            BufferRequest::Close(handle) => {
                self.pinned.remove(&handle);
                let buffer = self.buffers.remove(handle)?;
                self.shared_buffers.remove(&buffer.inode);
                self.unused.remove(&handle);
                buffer.mark_closed();
                let changes = self.mappings.remove_buffer(&buffer);
                self.follow(changes);
                // The buffer's memory is freed only when the GPU has let go of it.
                self.send_changes();
                DONE
            }
            BufferRequest::Describe(handle) => Outcome::Reply(Reply::Buffer(self.buffers.get(handle)?.info)),
            BufferRequest::Memory(handle) => Outcome::File(self.hand_out(handle)?),
            BufferRequest::Export(handle) => Outcome::File(self.export(handle)?),
            BufferRequest::Import => number(self.import(file.ok_or(Errno::BADF)?)?),
            BufferRequest::SetMetadata(handle, bytes) => {
                self.buffers.get(handle)?.set_metadata(bytes).map(|()| DONE)?
            }
            BufferRequest::Metadata(handle) => {
                Outcome::Reply(Reply::Bytes(self.buffers.get(handle)?.metadata()))
            }
        })
    }

    fn pin(&mut self, program: OwnedFd, address: u64, size: u64) -> Result<Handle> {
        if !(address | size).is_multiple_of(PAGE) {
            return Err(Errno::INVAL);
        }
        let buffer = self.server.heap.create(BufferInfo { size, ..BufferInfo::default() })?;
        let pinned = Pinned::new(program.into(), address, &buffer).map_err(|_| Errno::FAULT)?;
        self.buffers.insert(buffer).inspect(|&handle| drop(self.pinned.insert(handle, pinned)))
    }

    fn export(&mut self, handle: Handle) -> Result<OwnedFd> {
        if self.pinned.contains_key(&handle) {
            return Err(Errno::PERM);
        }
        let buffer = self.buffers.get(handle)?;
        buffer.mark_exported();
        buffer.users.lock().include(&self.all_work());
        self.shared_buffers.insert(buffer.inode, (handle, buffer.clone()));
        self.hand_out(handle)
    }

    /// The memory of a buffer. The first time, the GPU stores what it has kept to itself.
    fn hand_out(&mut self, handle: Handle) -> Result<OwnedFd> {
        let buffer = self.buffers.get(handle)?;
        let (was_visible, file) = (buffer.is_visible_outside_gpu(), buffer.file()?);
        if !was_visible {
            self.follow(self.mappings.show(buffer));
            if !self.unused.contains(&handle) {
                self.catch_up();
            }
        }
        Ok(file)
    }

    fn import(&mut self, file: OwnedFd) -> Result<Handle> {
        let buffer = self.server.heap.import(file)?;
        if let Some((handle, _)) = self.shared_buffers.get(&buffer.inode) {
            return Ok(*handle);
        }
        let handle = self.buffers.insert(buffer.clone())?;
        self.shared_buffers.insert(buffer.inode, (handle, buffer));
        Ok(handle)
    }

    fn map(&mut self, request: MapRequest) -> Result<()> {
        let range = pages(request.address, request.size)?;
        let (operation, source) = match (request.operation, request.source) {
            // The unbacked pages of a sparse resource have no entry that could be looked up.
            (MapOperation::Unmap, None) | (MapOperation::Clear, _) => (MapOperation::Clear, None),
            (MapOperation::Unmap, _) => (MapOperation::Unmap, None),
            (operation, None) => (operation, None),
            (operation, Some((handle, offset))) => {
                (operation, Some((self.buffers.get(handle)?.clone(), offset)))
            }
        };
        let changes = self.mappings.apply(operation, range, source)?;
        self.follow(changes);
        Ok(())
    }

    /// Has the GPU, if there is one yet, follow changes of the mappings.
    fn follow(&mut self, changes: Vec<Change>) {
        if self.scheduler.is_some() {
            self.changes.extend(changes);
        }
    }

    fn send_changes(&mut self) {
        if let Some(scheduler) = &self.scheduler {
            self.changes.drain(..).for_each(|change| scheduler.push(Step::Change(change)));
        }
    }

    /// Waits until the scheduler has taken every step so far.
    fn catch_up(&mut self) {
        let (reached, is_reached) = std::sync::mpsc::sync_channel(0);
        self.push(Step::Mark(reached));
        let _ = is_reached.recv();
    }

    fn push(&mut self, step: Step) {
        self.send_changes();
        if let Some(scheduler) = &self.scheduler {
            scheduler.push(step);
        }
    }

    fn sync(&mut self, request: SyncRequest, files: &[OwnedFd]) -> Result<Outcome> {
        let imported = |index| self.server.waits.import(files.get(index).ok_or(Errno::BADF)?);
        let imported_fence = |index| match imported(index)? {
            Awaited::Fence(fence) => Ok(fence),
            Awaited::Point(..) => Err(Errno::INVAL),
        };
        match request {
            SyncRequest::Create => return self.syncs.insert(SyncObject::default()).map(number),
            SyncRequest::Destroy(handle) => drop(self.syncs.remove(handle)?),
            SyncRequest::Reset(handles) => self.objects(handles)?.into_iter().for_each(SyncObject::reset),
            SyncRequest::Signal(points) => {
                self.points(&points)?
                    .iter()
                    .for_each(|(object, point)| object.signal(*point, Fence::default()));
            }
            SyncRequest::Signalled(handles) => return self.query(handles, SyncObject::highest_signalled),
            SyncRequest::Submitted(handles) => return self.query(handles, SyncObject::highest_submitted),
            SyncRequest::Transfer(from, to) => self.syncs.get(to.handle)?.signal(to.value, self.fence(from)?),
            SyncRequest::Export(handle) => {
                return self
                    .server
                    .waits
                    .export(Awaited::Point(self.syncs.get(handle)?.clone(), 0))
                    .map(Outcome::File);
            }
            SyncRequest::ExportFence(target) => {
                return self.server.waits.export(Awaited::Fence(self.fence(target)?)).map(Outcome::File);
            }
            SyncRequest::Import => {
                let Awaited::Point(object, _) = imported(0)? else { return Err(Errno::INVAL) };
                return self.syncs.insert(object).map(number);
            }
            SyncRequest::ImportFence(handle) => self.syncs.get(handle)?.signal(0, imported_fence(0)?),
            SyncRequest::MergeFences => {
                let mut fence = imported_fence(0)?;
                fence.include(&imported_fence(1)?);
                return self.server.waits.export(Awaited::Fence(fence)).map(Outcome::File);
            }
        }
        Ok(DONE)
    }

    fn objects(&self, handles: Vec<Handle>) -> Result<Vec<&SyncObject>> {
        handles.into_iter().map(|handle| self.syncs.get(handle)).collect()
    }

    fn points(&self, points: &[Point]) -> Result<Vec<(SyncObject, u64)>> {
        points.iter().map(|point| Ok((self.syncs.get(point.handle)?.clone(), point.value))).collect()
    }

    fn query(&self, handles: Vec<Handle>, value: fn(&SyncObject) -> u64) -> Result<Outcome> {
        Ok(Outcome::Reply(Reply::Numbers(self.objects(handles)?.into_iter().map(value).collect())))
    }

    fn all_work(&self) -> Fence {
        let mut all = Fence::default();
        self.rings
            .iter()
            .zip(self.submitted)
            .for_each(|(ring, latest)| all.include(&Fence::new(ring, latest)));
        all
    }

    fn awaited(&self, target: Target) -> Result<Awaited> {
        Ok(match target {
            Target::Point(point) => Awaited::Point(self.syncs.get(point.handle)?.clone(), point.value),
            Target::Sequence(Sequence { engine, number }) => {
                let latest = *self.submitted.get(engine as usize).ok_or(Errno::INVAL)?;
                if number > latest && number != u64::MAX {
                    return Err(Errno::INVAL);
                }
                Awaited::Fence(Fence::new(&self.rings[engine as usize], number.min(latest)))
            }
            // Shaders can reach any mapped buffer, so all work counts as using it.
            Target::Buffer(handle) => {
                let mut fence = self.all_work();
                fence.include(&self.buffers.get(handle)?.users.lock());
                Awaited::Fence(fence)
            }
        })
    }

    fn fence(&self, target: Target) -> Result<Fence> {
        self.awaited(target)?.resolve().cloned().ok_or(Errno::INVAL)
    }

    fn wait(&self, Wait { targets, all, until, block }: Wait) -> Result<Outcome> {
        let mut targets =
            targets.into_iter().map(|target| self.awaited(target)).collect::<Result<Vec<_>>>()?;
        let lacks_fence =
            until == Until::Signalled && targets.iter_mut().any(|target| target.resolve().is_none());
        if targets.is_empty() || lacks_fence {
            return Err(Errno::INVAL);
        }
        let mut condition = Condition { targets, all, until };
        match condition.outcome() {
            Some(index) => Ok(number(index as u64)),
            None if block => Ok(Outcome::Later(Some(condition))),
            None => Err(Errno::TIME),
        }
    }

    /// Checks a submission, and makes the job that would come next on its ring.
    fn job(&self, submission: &Submission) -> Result<Job> {
        self.contexts.get(submission.context).map_err(|_| Errno::INVAL)?;
        let ring = submission.engine as usize;
        let sequence = self.submitted.get(ring).ok_or(Errno::INVAL)? + 1;
        let buffer = |&(address, bytes): &(u64, u32)| {
            let is_aligned = address.is_multiple_of(4) && bytes.is_multiple_of(4);
            let buffer = CommandBuffer { address: GuestAddress::new(address), dwords: bytes / 4 };
            is_aligned.then_some(buffer).ok_or(Errno::INVAL)
        };
        let buffers = submission.buffers.iter().map(buffer).collect::<Result<_>>()?;
        let mut after = Fence::default();
        for &target in &submission.after {
            after.include(&self.fence(target)?);
        }
        let user_fence =
            |(handle, offset)| UserFence::new(self.buffers.get(handle)?.clone(), u64::from(offset));
        let user_fence = submission.user_fence.map(user_fence).transpose()?;
        Ok(Job {
            ring,
            sequence,
            buffers,
            after,
            user_fence,
            pinned: self.pinned.values().cloned().collect(),
        })
    }

    fn submit(&mut self, submission: Submission) -> Result<u64> {
        let mut job = self.job(&submission)?;
        let signals = self.points(&submission.signals)?;
        if self.is_lost() {
            return Err(Errno::CANCELED);
        }
        if self.scheduler.is_none() {
            self.scheduler = Some(Scheduler::start(&self.server, &self.connection, &self.rings)?);
            self.follow(self.mappings.iter().cloned().map(Change::Map).collect());
        }
        let (sequence, fence) = (job.sequence, Fence::new(&self.rings[job.ring], job.sequence));
        self.submitted[job.ring] = sequence;
        self.server.heap.order_users(
            self.shared_buffers.values().map(|(_, buffer)| &**buffer),
            &fence,
            &mut job.after,
        );
        signals.iter().for_each(|(object, point)| object.signal(*point, fence.clone()));
        self.unused.clear();
        self.push(Step::Run(job));
        self.server.waits.update();
        Ok(sequence)
    }

    fn present(&mut self, Picture { inode, offset, width, height, pitch }: Picture) -> Result<()> {
        let size =
            u64::from(pitch).checked_mul(4 * u64::from(height)).filter(|_| (1..=pitch).contains(&width));
        let address =
            self.mappings.address_of(inode, offset, size.ok_or(Errno::INVAL)?).ok_or(Errno::NOENT)?;
        let frame = Scanout {
            address: GuestAddress::new(address),
            width,
            height,
            pitch: Some(pitch),
            format: PixelFormat::Bgra8,
            swizzle: 0,
        };
        self.push(Step::Present(frame));
        self.catch_up();
        Ok(())
    }
}

impl Drop for File {
    fn drop(&mut self) {
        self.mappings.iter().for_each(|mapping| mapping.buffer.mark_closed());
        self.follow(self.mappings.iter().cloned().map(Change::Unmap).collect());
        self.send_changes();
    }
}
