//! Occlusion queries, pipeline statistics, timestamps, and work that depends on them.

use std::time::Instant;

use puck_command_processor::{Opcode, Statistic};
use puck_hardware::registers::*;
use puck_tests::{Buffer, Machine, Shape, rectangle};

const VALID: u64 = 1 << 63;
const PIPELINESTAT_STOP: u32 = 26;
const SAMPLE_PIPELINESTAT: u32 = 0x21e;
const BOTTOM_OF_PIPE_TS: u32 = 0x528;

/// Wraps what `draws` adds to the stream in an occlusion query.
fn occlusion_query(machine: &mut Machine, draws: impl FnOnce(&mut Machine)) -> Buffer {
    let query = machine.buffer(&[0u64; 32]);
    machine.set(DbCountControl(0).with_perfect_zpass_counts(true).with_zpass_enable(1));
    machine.count_samples(query.address);
    draws(machine);
    machine.count_samples(query.address + 8);
    query
}

fn samples(machine: &Machine, query: Buffer) -> u64 {
    let counts = machine.read::<u64>(query);
    assert!(counts.iter().all(|count| count & VALID != 0));
    counts.chunks(2).map(|pair| pair[1] - pair[0]).sum()
}

#[test]
fn occlusion_queries_nest_and_count_only_while_enabled() {
    for mut machine in Machine::variants() {
        machine.color_target(Shape::COLOR);
        machine.flat_pixel_shader();
        let mut inner = None;
        let outer = occlusion_query(&mut machine, |machine| {
            machine.draw_vertices(&rectangle(0..2, 0..3));
            machine.set(DbCountControl(0));
            machine.cover();
            inner =
                Some(occlusion_query(machine, |machine| _ = machine.draw_vertices(&rectangle(1..8, 0..1))));
        });
        machine.run();
        assert_eq!((samples(&machine, outer), samples(&machine, inner.unwrap())), (13, 7));
    }
}

#[test]
fn a_query_spans_many_passes_and_needs_no_target() {
    let mut machine = Machine::new();
    machine.viewport(8, 8).flat_pixel_shader().vertices(&rectangle(0..2, 0..1));
    let query = occlusion_query(&mut machine, |machine| {
        for _ in 0..300 {
            machine.draw(6).barrier();
        }
    });
    machine.run();
    assert_eq!(samples(&machine, query), 600);
}

#[test]
fn a_draw_is_predicated_on_an_earlier_query() {
    const DRAW_IF_VISIBLE: u32 = 0x1_0100;
    let mut machine = Machine::new();
    let target = machine.color_target(Shape::COLOR);
    machine.flat_pixel_shader();
    let visible = occlusion_query(&mut machine, |machine| _ = machine.draw_vertices(&rectangle(0..1, 0..1)));
    let hidden = occlusion_query(&mut machine, |machine| _ = machine.draw_vertices(&rectangle(9..10, 0..1)));
    for (query, column) in [(hidden, 2), (visible, 4)] {
        let [low, high] = query.pointer();
        machine.vertices(&rectangle(column..column + 1, 0..1));
        machine.packet(Opcode::SetPredication, &[DRAW_IF_VISIBLE, low, high]).raw(&[0xc001_2d01, 6, 2]);
    }
    machine.run();
    assert!(machine.picture(&target).starts_with("1...1... ........"));
}

#[test]
fn pipeline_statistics_count_each_stage_until_they_are_stopped() {
    let mut machine = Machine::new();
    let query = machine.buffer(&[0u64; 22]);
    let sample = |machine: &mut Machine, offset| {
        let [low, high] = query.pointer();
        machine.packet(Opcode::EventWrite, &[SAMPLE_PIPELINESTAT, low + offset, high]);
    };
    machine.color_target(Shape::COLOR);
    sample(&mut machine, 0);
    machine.flat_pixel_shader().instances(3);
    machine.cover().compute_shader([8, 2, 1], &[], "").dispatch([5, 1, 1]);
    machine.packet(Opcode::EventWrite, &[PIPELINESTAT_STOP]);
    machine.cover();
    sample(&mut machine, 88);
    machine.run();
    let counts = machine.read::<u64>(query);
    let count = |statistic: Statistic| counts[11 + statistic as usize] - counts[statistic as usize];
    assert_eq!([Statistic::InputVertices, Statistic::InputPrimitives].map(count), [18, 6]);
    assert_eq!([Statistic::ClipperInvocations, Statistic::ComputeInvocations].map(count), [6, 80]);
    assert!(count(Statistic::PixelInvocations) >= 3 * 64);
}

#[test]
fn timestamps_tick_at_the_guests_rate() {
    let mut machine = Machine::new();
    let stamps = machine.buffer(&[0u64; 2]);
    let times = [0, 8].map(|offset| {
        let [low, high] = stamps.pointer();
        machine.packet(Opcode::ReleaseMem, &[BOTTOM_OF_PIPE_TS, 3 << 29, low + offset, high, 0, 0, 0]);
        let before = Instant::now();
        machine.run();
        let after = Instant::now();
        std::thread::sleep(std::time::Duration::from_millis(50));
        (before, after)
    });
    let stamps = machine.read::<u64>(stamps);
    let seconds = (stamps[1] - stamps[0]) as f64 / 100e6;
    let bounds =
        (times[1].0 - times[0].1).as_secs_f64() * 0.99..(times[1].1 - times[0].0).as_secs_f64() * 1.01;
    assert!(bounds.contains(&seconds), "{seconds} is not in {bounds:?}");
}

#[test]
fn a_timestamp_is_in_order_with_other_uses_of_its_bytes() {
    const TO_MEMORY: u32 = 5 << 8;
    const QWORD_FROM_MEMORY: u32 = 1 << 16 | 1;
    // More than one pool of host queries holds.
    const STAMPS: usize = 300;
    for mut machine in Machine::variants() {
        let (stamps, seen) = (machine.buffer(&[0u64; STAMPS]), machine.buffer(&[0u64; 2]));
        let ([low, high], [seen_low, seen_high]) = (stamps.pointer(), seen.pointer());
        let source = "buffer_load_dwordx2 v[2:3], off, s[0:3], 0 offset:16
                      s_waitcnt vmcnt(0)
                      buffer_store_dwordx2 v[2:3], off, s[4:7], 0";
        machine.compute_shader([1, 1, 1], &[stamps.raw(), seen.raw()].concat(), source);
        machine.dispatch([1, 1, 1]).packet(Opcode::WriteData, &[TO_MEMORY, low, high, 7, 0]);
        for index in 0..STAMPS as u32 {
            let at = low + 8 * index;
            machine.packet(Opcode::ReleaseMem, &[BOTTOM_OF_PIPE_TS, 3 << 29, at, high, 0, 0, 0]);
            let copy = [TO_MEMORY | QWORD_FROM_MEMORY, at, high, seen_low + 8, seen_high];
            match index {
                1 => machine.packet(Opcode::WriteData, &[TO_MEMORY, at, high, 7, 0]),
                2 => machine.dispatch([1, 1, 1]),
                3 => machine.packet(Opcode::CopyData, &copy),
                _ => &mut machine,
            };
        }
        machine.run();
        let mut stamps = machine.read::<u64>(stamps);
        assert_eq!(machine.read::<u64>(seen), stamps[2..4]);
        assert_eq!(stamps.remove(1), 7);
        assert!(stamps[0] > 7 && stamps.is_sorted() && stamps[0] < stamps[STAMPS - 2], "{stamps:?}");
    }
}
