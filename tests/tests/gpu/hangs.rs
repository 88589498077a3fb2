//! Loops that go on for too long. Each of these would end by itself.

use puck_features::Feature;
use puck_gpu::{Config, Report};
use puck_hardware::Guest;
use puck_hardware::registers::SpiPsInputEna;
use puck_tests::{Machine, Shape, config};

/// Counts to s4 in s10.
const COUNT: &str = "
    s_mov_b32 s10, 0
    again: s_add_u32 s10, s10, 1
    v_mad_u32_u24 v4, v4, 3, s10
    s_cmp_lt_u32 s10, s4
    s_cbranch_scc1 again";

fn limited(loop_limit: u32) -> Config {
    Config { loop_limit, ..config(Guest::Navi21) }
}

/// Runs `source` with `turns` in s4, and returns its s10.
fn run(machine: &mut Machine, source: &str, turns: u32) -> (u32, Report) {
    let result = machine.buffer(&[0u32; 2]);
    let program = format!("{source}\nv_mov_b32 v3, s10\nbuffer_store_dwordx2 v[3:4], off, s[0:3], 0");
    machine.compute_shader([64, 1, 1], &[&result.raw()[..], &[turns]].concat(), &program).dispatch([1; 3]);
    let report = machine.run_unchecked();
    (machine.read::<u32>(result)[0], report)
}

#[track_caller]
fn assert_fault(report: &Report, words: &str) {
    assert!(matches!(&report.faults[..], [fault] if fault.reason.contains(words)), "{report:#?}");
}

#[test]
fn a_loop_runs_up_to_the_limit_and_is_then_a_hang() {
    let general = |without| Config { fast_paths: false, without, ..limited(1000) };
    for config in [limited(1000), general(vec![]), general(vec![Feature::Subgroups])] {
        let mut machine = Machine::with(config);
        let (turns, report) = run(&mut machine, COUNT, 999);
        assert!(turns == 999 && report.is_clean(), "{turns} {report:#?}");
        let (turns, report) = run(&mut machine, COUNT, 5000);
        assert_eq!(turns, 1000);
        assert_fault(&report, "hangs: its loops reached 1000 turns");
    }
}

#[test]
fn nested_loops_with_constant_ends_share_the_limit() {
    let nested = "s_mov_b32 s10, 0
        s_mov_b32 s11, 0
        outer: s_mov_b32 s12, 0
        inner: s_add_u32 s10, s10, 1
        s_add_u32 s12, s12, 1
        s_cmp_lt_u32 s12, 50
        s_cbranch_scc1 inner
        s_add_u32 s11, s11, 1
        s_cmp_lt_u32 s11, 50
        s_cbranch_scc1 outer";
    let (turns, report) = run(&mut Machine::with(limited(1000)), nested, 0);
    assert!(turns < 1100, "{turns}");
    assert_fault(&report, "hangs");
}

#[test]
fn a_long_loop_is_finished_or_the_host_is_blamed() {
    let mut machine = Machine::new();
    let (turns, report) = run(&mut machine, COUNT, 65_000);
    assert!(turns == 65_000 && report.is_clean(), "{turns} {report:#?}");
    match run(&mut machine, COUNT, 1_000_000) {
        (1_000_000, report) => assert!(report.is_clean(), "{report:#?}"),
        (_, report) => assert_fault(&report, "the host's driver cut a loop"),
    }
}

#[test]
fn vertex_and_pixel_shaders_are_watched_even_if_the_pixel_is_killed() {
    let count = COUNT.replace("s4", "5000");
    let mut machine = Machine::with(limited(1000));
    machine.color_target(Shape::COLOR);
    let kills = format!("{count}\nv_cmpx_eq_u32 1, v4\nexp mrt0 v4, v4, v4, v4 done vm");
    machine.pixel_shader(SpiPsInputEna(0), &[], &kills).cover();
    assert_fault(&machine.run_unchecked(), "hangs");

    let mut machine = Machine::with(limited(1000));
    machine.color_target(Shape::COLOR);
    let vertices = puck_tests::rectangle(0..1, 0..1);
    machine.flat_pixel_shader().vertices_through(&vertices, &format!("{count}\nv_mov_b32 v14, v4")).draw(6);
    assert_fault(&machine.run_unchecked(), "hangs");
}

#[test]
fn a_watched_pixel_shader_that_ends_is_drawn() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape::COLOR);
    let source = format!("{COUNT}\nv_cvt_f32_u32 v4, s10\nexp mrt0 v4, v4, v4, v4 done vm");
    machine.pixel_shader(SpiPsInputEna(0), &[0, 0, 0, 0, 77], &source).cover().run();
    machine.expect(&target, |_| [77f32; 4]);
}
