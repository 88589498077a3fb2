//! What the CPU may do while a batch is recorded and has not run.

use puck_features::Feature;
use puck_hardware::Guest;

use super::*;
use crate::{Context, Options};

const START: u64 = 0x10_0000;

fn at(offset: u64) -> GuestAddress {
    GuestAddress::new(START + offset)
}

fn mirrored() -> Context {
    let options = Options { without: vec![Feature::ExternalMemoryHost], ..Options::default() };
    let mut context = Context::new(Guest::Navi21, &options).unwrap();
    context.memory.space.map_zeroed(at(0), 2 * PAGE).unwrap();
    context
}

/// Records work that may write the first page, and does write `bytes` at `offset`.
fn gpu_write(context: &mut Context, offset: u64, bytes: &[u8]) {
    let span = context.writable(START..START + PAGE).unwrap();
    context.recorder.write(span.at(offset), bytes).unwrap();
}

fn cpu_read<const N: usize>(context: &Context, offset: u64) -> [u8; N] {
    let mut bytes = [0; N];
    context.memory.space.read(at(offset), &mut bytes).unwrap();
    bytes
}

#[test]
fn a_write_back_keeps_the_neighbouring_bytes_that_the_cpu_wrote_meanwhile() {
    let mut context = mirrored();
    gpu_write(&mut context, 1, &[1]);
    context.memory.space.write(at(0), &[7]).unwrap();
    context.memory.cpu_turn();
    gpu_write(&mut context, 3, &[3]);
    context.memory.space.write(at(2), &[9]).unwrap();
    context.drain().unwrap();
    assert_eq!(cpu_read(&context, 0), [7, 1, 9, 3]);
}

#[test]
fn a_fence_shows_to_the_stream_at_once_and_to_the_cpu_after_the_work_before_it() {
    let mut context = mirrored();
    gpu_write(&mut context, 0, &[1]);
    context.memory.hold(at(PAGE), &[5]).unwrap();
    let mut fence = [0];
    context.read(at(PAGE), &mut fence).unwrap();
    assert_eq!((fence, cpu_read(&context, 0)), ([5], [0]), "reading the fence does not wait");

    context.drain().unwrap();
    assert_eq!(cpu_read(&context, PAGE), [0], "images may still have to be written back");
    let ticket = context.memory.release(&mut context.recorder).unwrap();
    assert!(context.memory.wait(&mut context.recorder, ticket, Duration::MAX).unwrap());
    assert_eq!([cpu_read(&context, 0), cpu_read(&context, PAGE)], [[1], [5]]);
}

#[test]
fn a_watch_tells_the_writes_of_others_from_its_own() {
    let mut context = mirrored();
    let mut other = context.watch(START..START + 16);
    gpu_write(&mut context, 0, &[1]);
    let mut own = context.written_back(START..START + PAGE);
    context.drain().unwrap();
    context.memory.cpu_turn();
    assert_eq!([context.changed(&mut own), context.changed(&mut other)], [false, true]);

    context.memory.space.write(at(PAGE - 1), &[1]).unwrap();
    context.memory.cpu_turn();
    assert!(context.changed(&mut own));
}

#[test]
fn only_the_buffers_of_shaders_are_promoted() {
    let options = Options { promote: Some(true), ..Options::default() };
    let mut context = Context::new(Guest::Navi21, &options).unwrap();
    let Context { memory, recorder, .. } = &mut context;
    memory.space.map_zeroed(at(0), 1 << 20).unwrap();
    let mirrored = [Use::Once, Use::Hot].map(|usage| {
        memory.place(recorder, &(START..START + 4), usage).unwrap();
        memory.mirrors.size
    });
    assert_eq!(mirrored, [0, 64 << 10]);
}

#[test]
fn a_long_mirror_uploads_just_the_pages_that_changed() {
    let (mut context, long) = (mirrored(), START + (1 << 20)..START + (6 << 20));
    context.memory.space.map_zeroed(GuestAddress::new(long.start), long.end - long.start).unwrap();
    context.readable(long.clone()).unwrap();
    context.drain().unwrap();
    let (changed, before) =
        ([1 << 20, (7 << 19) - 1, 7 << 19, (6 << 20) - 1], context.memory.traffic.uploaded);
    changed.iter().for_each(|&offset| context.memory.space.write(at(offset), &[9]).unwrap());
    context.memory.cpu_turn();

    let (from, to) = (context.readable(long).unwrap(), context.writable(START..START + 4).unwrap());
    assert_eq!(context.memory.traffic.uploaded - before, 4 * PAGE + 2 * PAGE, "and the mirror of the copies");
    for (offset, index) in changed.into_iter().zip(0..) {
        context.recorder.copy(from.at(offset - (1 << 20)), to.at(index), 1).unwrap();
    }
    context.drain().unwrap();
    assert_eq!(cpu_read(&context, 0), [9; 4]);
}

#[test]
fn a_short_read_is_no_reason_to_import_a_mapping() {
    let options = Options { promote: Some(true), ..Options::default() };
    let mut context = Context::new(Guest::Navi21, &options).unwrap();
    context.memory.space.map_zeroed(at(0), 1 << 20).unwrap();
    let uploaded = [PAGE, 1 << 20, PAGE].map(|size| {
        context.readable_once(START..START + size).unwrap();
        (context.memory.traffic.uploaded, context.memory.imports.overlaps(&EVERYTHING))
    });
    assert_eq!(uploaded, [(PAGE, false), (PAGE, true), (PAGE, true)]);
}

#[test]
fn imports_leave_half_of_the_devices_allocations() {
    let device = Some("llvmpipe".into());
    let mut device = crate::Device::open(&Options { device, ..Options::default() }).unwrap();
    std::sync::Arc::get_mut(&mut device).unwrap().properties.limits.max_memory_allocation_count = 4;
    let (mut imports, mut space) = (imports::Imports::default(), AddressSpace::default());
    let are_imported = [0, 2, 4].map(|page| {
        space.map_zeroed(at(page * PAGE), PAGE).unwrap();
        imports.at(&device, &space, START + page * PAGE).unwrap().1.is_some()
    });
    assert_eq!(are_imported, [true, true, false]);
}
