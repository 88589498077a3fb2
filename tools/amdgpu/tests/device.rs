//! The stand-in device, driven by its requests as the preloaded library would.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::Duration;

use puck_amdgpu::{Chip, Host, Server};
use puck_amdgpu_protocol::socket::{self, Call};
use puck_amdgpu_protocol::*;
use puck_gpu::{Commands, Config, Gpu, Guest, GuestAddress, Scanout};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, Result};

const GRAPHICS: u32 = 0;
const COMPUTE: u32 = 1;
const PAGE: u64 = 4096;
/// Sign-extended, as the drivers' addresses are.
const DATA: u64 = 0xffff_8000_0010_0000;
const CODE: u64 = 0x20_0000;

struct Plain;

impl Host for Plain {
    fn create_gpu(&self, _: usize) -> anyhow::Result<Gpu> {
        // With copies on the device, a write that Puck keeps to itself shows.
        Ok(Gpu::new(Config { promote: Some(true), ..Config::new(Guest::Navi21) })?)
    }

    fn completed(&self, _: usize, _: &Gpu) {}

    fn presented(&self, gpu: &Gpu, frame: &Scanout) -> anyhow::Result<()> {
        Ok(gpu.present(frame).map(drop)?)
    }

    fn failed(&self, error: anyhow::Error) {
        eprintln!("{error:#}");
    }
}

fn server() -> Server {
    Server::start(Chip::of(Guest::Navi21).unwrap(), Arc::new(Plain)).unwrap()
}

/// An open device with a context, a page of data and room for commands.
struct Client {
    device: OwnedFd,
    context: Handle,
    data: (Handle, File),
    code: File,
    code_used: u64,
}

fn call(device: &OwnedFd, request: Request, files: &[BorrowedFd]) -> Result<(Reply, Option<OwnedFd>)> {
    Call::start(device.as_fd(), &request, files)?.finish()
}

fn handle(answer: Result<(Reply, Option<OwnedFd>)>) -> Handle {
    let Ok((Reply::Number(handle), _)) = answer else { panic!("no handle: {answer:?}") };
    handle as Handle
}

fn map(operation: MapOperation, address: u64, size: u64, source: Option<(Handle, u64)>) -> Request {
    Request::Map(MapRequest { operation, address, size, source })
}

fn buffer(device: &OwnedFd, address: u64, size: u64) -> (Handle, File) {
    let info = BufferInfo { size, ..BufferInfo::default() };
    let buffer = handle(call(device, Request::Buffer(BufferRequest::Create(info)), &[]));
    call(device, map(MapOperation::Map, address, size, Some((buffer, 0))), &[]).unwrap();
    (buffer, call(device, Request::Buffer(BufferRequest::Memory(buffer)), &[]).unwrap().1.unwrap().into())
}

fn dword(memory: &File, offset: u64) -> u32 {
    let mut bytes = [0; 4];
    memory.read_exact_at(&mut bytes, offset).unwrap();
    u32::from_le_bytes(bytes)
}

fn data(offset: u64) -> GuestAddress {
    GuestAddress::new(DATA + offset)
}

/// Holds a ring until the CPU calls [`Client::open_gate`].
fn gate(commands: &mut Commands) -> &mut Commands {
    commands.wait(data(PAGE - 4), puck_command_processor::Comparison::Equal, 1)
}

fn is_readable(file: &OwnedFd, seconds: i64) -> bool {
    poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&Timespec { tv_sec: seconds, tv_nsec: 0 })) == Ok(1)
}

impl Client {
    fn open(server: &Server) -> Self {
        let device = socket::connect(server.name(), true).unwrap();
        let context = handle(call(&device, Request::CreateContext, &[]));
        let (data, code) = (buffer(&device, DATA, PAGE), buffer(&device, CODE, PAGE).1);
        Self { device, context, data, code, code_used: 0 }
    }

    fn call(&self, request: Request) -> Result<Reply> {
        Ok(call(&self.device, request, &[])?.0)
    }

    fn file(&self, request: Request) -> OwnedFd {
        call(&self.device, request, &[]).unwrap().1.unwrap()
    }

    fn sync_object(&self) -> Handle {
        handle(call(&self.device, Request::Sync(SyncRequest::Create), &[]))
    }

    fn submit(&mut self, engine: u32, commands: &Commands, more: Submission) -> Target {
        self.code.write_all_at(commands.bytes(), self.code_used).unwrap();
        let buffers = vec![(CODE + self.code_used, commands.bytes().len() as u32)];
        self.code_used += commands.bytes().len() as u64;
        let submission = Submission { context: self.context, engine, buffers, ..more };
        let number = handle(call(&self.device, Request::Submit(submission), &[])).into();
        Target::Sequence(Sequence { engine, number })
    }

    fn run(&mut self, engine: u32, commands: &Commands) -> Target {
        self.submit(engine, commands, Submission::default())
    }

    fn check(&self, target: Target, until: Until, block: bool) -> Result<Reply> {
        self.call(Request::Wait(Wait { targets: vec![target], all: true, until, block }))
    }

    fn wait(&self, target: Target) {
        self.check(target, Until::SubmittedAndSignalled, true).unwrap();
    }

    fn open_gate(&self) {
        self.data.1.write_all_at(&1u32.to_le_bytes(), PAGE - 4).unwrap();
    }
}

#[test]
fn a_timeline_orders_the_compute_ring_after_the_graphics_ring() {
    let server = server();
    let mut client = Client::open(&server);
    let timeline = client.sync_object();
    let [first, second] = [3, 7].map(|value| Point { handle: timeline, value });
    assert_eq!(client.check(Target::Point(first), Until::Signalled, true), Err(Errno::INVAL));
    let wait = Wait {
        targets: vec![Target::Point(second)],
        all: true,
        until: Until::SubmittedAndSignalled,
        block: true,
    };
    let early_wait = Call::start(client.device.as_fd(), &Request::Wait(wait), &[]).unwrap();

    let signals = Submission { signals: vec![first], ..Submission::default() };
    client.submit(GRAPHICS, gate(&mut Commands::default()).fill(data(0), 4, 42), signals);
    let (after, user_fence) = (vec![Target::Point(first)], Some((client.data.0, 64)));
    let waits = Submission { after, signals: vec![second], user_fence, ..Submission::default() };
    client.submit(COMPUTE, Commands::default().copy(data(4), data(0), 4), waits);

    let query = |request: fn(_) -> _| client.call(Request::Sync(request(vec![timeline]))).unwrap();
    assert_eq!(query(SyncRequest::Submitted), Reply::Numbers(vec![7]));
    assert_eq!(query(SyncRequest::Signalled), Reply::Numbers(vec![0]));
    assert_eq!(client.check(Target::Point(second), Until::Signalled, false), Err(Errno::TIME));
    client.open_gate();
    early_wait.finish().unwrap();
    assert_eq!(query(SyncRequest::Signalled), Reply::Numbers(vec![7]));
    assert_eq!([4, 64].map(|offset| dword(&client.data.1, offset)), [42, 1]);
}

#[test]
fn address_spaces_are_apart_and_a_closed_one_hands_its_gpu_on() {
    let server = server();
    for _ in 0..2 {
        let mut clients = [Client::open(&server), Client::open(&server)];
        for (client, value) in clients.iter_mut().zip([1, 2]) {
            let done = client.run(GRAPHICS, Commands::default().fill(data(0), 4, value));
            client.wait(done);
        }
        assert_eq!(clients.map(|client| dword(&client.data.1, 0)), [1, 2]);
    }
    assert_eq!(server.gpus().count(), 2);
}

#[test]
fn a_shared_buffer_and_a_sync_file_carry_work_between_address_spaces() {
    let server = server();
    let (mut writer, mut reader) = (Client::open(&server), Client::open(&server));
    let memory = writer.file(Request::Buffer(BufferRequest::Export(writer.data.0)));
    let import = || handle(call(&reader.device, Request::Buffer(BufferRequest::Import), &[memory.as_fd()]));
    assert_eq!(import(), import());
    reader.call(map(MapOperation::Map, DATA + PAGE, PAGE, Some((import(), 0)))).unwrap();

    let written = writer.run(GRAPHICS, gate(&mut Commands::default()).fill(data(0), 4, 42));
    let read = reader.run(GRAPHICS, Commands::default().copy(data(0), data(PAGE), 4));
    let fences = [(&writer, written), (&reader, read)]
        .map(|(client, target)| client.file(Request::Sync(SyncRequest::ExportFence(target))));
    let merge = Request::Sync(SyncRequest::MergeFences);
    let both = call(&writer.device, merge, &fences.each_ref().map(AsFd::as_fd)).unwrap().1.unwrap();
    assert!(!is_readable(&both, 0));
    writer.open_gate();
    assert!(is_readable(&both, 600));
    assert_eq!(dword(&reader.data.1, 0), 42);
}

#[test]
fn queued_work_keeps_the_mappings_that_it_was_submitted_with() {
    let server = server();
    let mut client = Client::open(&server);
    let (_, old) = buffer(&client.device, DATA + PAGE, 3 * PAGE);
    let (new_handle, new) = buffer(&client.device, DATA + 8 * PAGE, PAGE);
    client.run(GRAPHICS, gate(&mut Commands::default()).fill(data(PAGE), 3 * PAGE as u32, 1));
    client.call(map(MapOperation::Replace, DATA + 2 * PAGE, PAGE, Some((new_handle, 0)))).unwrap();
    let done = client.run(GRAPHICS, Commands::default().fill(data(PAGE), 3 * PAGE as u32, 2));
    client.open_gate();
    client.wait(done);
    assert_eq!([0, PAGE, 2 * PAGE].map(|offset| dword(&old, offset)), [2, 1, 2]);
    assert_eq!(dword(&new, 0), 2);
}

#[test]
fn the_programs_own_memory_is_exchanged_around_each_job() {
    let server = server();
    let mut client = Client::open(&server);
    // Any file can play the program's memory.
    let (_, program) = buffer(&client.device, DATA + 8 * PAGE, 2 * PAGE);
    let pin = |address| Request::Buffer(BufferRequest::Pin { address, size: PAGE });
    assert_eq!(call(&client.device, pin(2 * PAGE), &[program.as_fd()]).err(), Some(Errno::FAULT));
    let pinned = handle(call(&client.device, pin(PAGE), &[program.as_fd()]));
    client.call(map(MapOperation::Map, DATA + PAGE, PAGE, Some((pinned, 0)))).unwrap();

    program.write_all_at(&[42], PAGE).unwrap();
    let done = client.run(GRAPHICS, gate(&mut Commands::default()).copy(data(PAGE + 4), data(PAGE), 4));
    program.write_all_at(&[7], PAGE + 8).unwrap();
    client.open_gate();
    client.wait(done);
    assert_eq!([0, 4, 8].map(|offset| dword(&program, PAGE + offset)), [42, 42, 7]);
}

#[test]
fn closing_the_device_ends_work_that_waits_for_the_program() {
    let server = server();
    Client::open(&server).run(GRAPHICS, gate(&mut Commands::default()));
    assert!(server.wait_until_finished(Duration::from_secs(600)));
    assert_eq!(server.gpus().next().unwrap().report().faults.len(), 1);
}

#[test]
fn bad_requests_get_an_error_and_change_nothing() {
    let server = server();
    let mut client = Client::open(&server);
    let (buffer, context) = (client.data.0, client.context);
    let create = |size| Request::Buffer(BufferRequest::Create(BufferInfo { size, ..BufferInfo::default() }));
    let submit = |submission| Request::Submit(Submission { context, ..submission });
    let plain = Submission::default;
    let unknown = Point { handle: 99, value: 0 };
    let picture = Picture { inode: 0, offset: u64::MAX, width: u32::MAX, height: u32::MAX, pitch: u32::MAX };
    let cases = [
        (create(0), Errno::INVAL),
        (create(1 << 40), Errno::NOMEM),
        (create(u64::MAX), Errno::NOMEM),
        (map(MapOperation::Map, DATA, PAGE, Some((buffer, 0))), Errno::INVAL),
        (map(MapOperation::Map, 0, 2 * PAGE, Some((buffer, 0))), Errno::INVAL),
        (map(MapOperation::Map, 0, PAGE, Some((buffer, 0u64.wrapping_sub(PAGE)))), Errno::INVAL),
        (map(MapOperation::Map, 8, PAGE, Some((buffer, 0))), Errno::INVAL),
        (map(MapOperation::Map, 0, PAGE, Some((99, 0))), Errno::NOENT),
        (map(MapOperation::Clear, DATA, 0u64.wrapping_sub(PAGE), None), Errno::INVAL),
        (map(MapOperation::Unmap, 0, PAGE, Some((buffer, 0))), Errno::NOENT),
        (submit(Submission { engine: 2, ..plain() }), Errno::INVAL),
        (submit(Submission { buffers: vec![(CODE, 3)], ..plain() }), Errno::INVAL),
        (submit(Submission { user_fence: Some((buffer, PAGE as u32)), ..plain() }), Errno::INVAL),
        (submit(Submission { user_fence: Some((buffer, 4)), ..plain() }), Errno::INVAL),
        (submit(Submission { signals: vec![unknown], ..plain() }), Errno::NOENT),
        (
            submit(Submission {
                after: vec![Target::Sequence(Sequence { engine: 0, number: 1 })],
                ..plain()
            }),
            Errno::INVAL,
        ),
        (Request::Submit(plain()), Errno::INVAL),
        (Request::Buffer(BufferRequest::Import), Errno::BADF),
        (Request::Present(picture), Errno::INVAL),
    ];
    for (request, error) in cases {
        assert_eq!(client.call(request.clone()), Err(error), "{request:?}");
    }
    rustix::io::write(&client.device, &[0xff; 64]).unwrap();
    assert!(client.data.1.set_len(0).is_err(), "a buffer's size is sealed");

    let done = client.run(GRAPHICS, Commands::default().fill(data(0), 4, 42));
    client.wait(done);
    assert_eq!(dword(&client.data.1, 0), 42);
}

#[test]
fn a_buffer_that_is_first_mapped_after_the_gpu_wrote_it_shows_the_writes() {
    const LATE: u64 = 0x40_0000;
    let server = server();
    let mut client = Client::open(&server);
    let create = Request::Buffer(BufferRequest::Create(BufferInfo { size: PAGE, ..BufferInfo::default() }));
    let late = handle(call(&client.device, create, &[]));
    client.call(map(MapOperation::Map, LATE, PAGE, Some((late, 0)))).unwrap();
    let done = client.run(GRAPHICS, Commands::default().fill(GuestAddress::new(LATE), 64, 7));
    client.wait(done);

    let memory = File::from(client.file(Request::Buffer(BufferRequest::Memory(late))));
    assert_eq!(dword(&memory, 60), 7);
    memory.write_all_at(&8u32.to_le_bytes(), 60).unwrap();
    let done = client.run(GRAPHICS, Commands::default().copy(data(0), GuestAddress::new(LATE), 64));
    client.wait(done);
    assert_eq!([56, 60].map(|offset| dword(&client.data.1, offset)), [7, 8]);
}
