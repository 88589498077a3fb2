//! A draw that needs a disabled feature is refused by name and counted, and the stream goes on.

use puck_features::Feature;
use puck_hardware::registers::*;
use puck_tests::{Image, Machine, SIZE, Shape, rectangle};

use crate::pixel_inputs::{ANCILLARY, FOUR_SAMPLES, LAYER, SAMPLE_ID, cover_layers, shade_four_samples};

/// Draws the left half of another target, and asserts that this is all that the stream drew.
#[track_caller]
fn assert_refused(machine: &mut Machine, untouched: &Image, count: u64, reason: &str) {
    let target = machine.color_target(Shape::COLOR);
    machine
        .set(PaClVsOutCntl(0))
        .set(PaScModeCntl1(0))
        .set(CbBlendControl(0))
        .set(PaSuScModeCntl(0))
        .instances(1);
    let report = machine.flat_pixel_shader().draw_vertices(&rectangle(0..4, 0..SIZE)).run_unchecked();
    let [refusal] = report.skipped.as_slice() else { panic!("{report:#?}") };
    assert!(refusal.reason.contains(reason), "{}", refusal.reason);
    assert_eq!((refusal.count, report.draws), (count, 1));
    machine.expect(untouched, |_| 0.0f32);
    machine.expect(&target, |at| if at.x < 4 { 1.0f32 } else { 0.0 });
}

#[test]
fn sample_id_without_sample_rate_shading() {
    let mut machine = Machine::without(&[Feature::SampleRateShading]);
    let target = machine.color_target(FOUR_SAMPLES);
    shade_four_samples(&mut machine);
    machine.pixel_shader(ANCILLARY, &[], SAMPLE_ID).cover().draw(6).draw(3);
    let reason = "SampleId input needs sampleRateShading, which is not enabled (register 0x1b3 = 0x00002002)";
    assert_refused(&mut machine, &target, 3, reason);
}

#[test]
fn layer_without_geometry_shader() {
    let mut machine = Machine::without(&[Feature::GeometryShader]);
    let target = machine.color_target(Shape { layers: 2, ..Shape::COLOR });
    machine.pixel_shader(ANCILLARY, &[], LAYER);
    cover_layers(&mut machine, 2);
    let reason = "Layer input needs geometryShader, which is not enabled (register 0x1b3 = 0x00002002)";
    assert_refused(&mut machine, &target, 1, reason);
}

#[test]
fn each_half_of_the_ancillary_register_needs_only_its_own_feature() {
    let mut machine = Machine::without(&[Feature::GeometryShader]);
    let target = machine.color_target(FOUR_SAMPLES);
    shade_four_samples(&mut machine);
    machine.pixel_shader(ANCILLARY, &[], SAMPLE_ID).cover().run();
    machine.expect(&target, |at| at.sample as f32 + 1.0);

    let mut machine = Machine::without(&[Feature::SampleRateShading]);
    let target = machine.color_target(Shape { layers: 2, ..Shape::COLOR });
    machine.pixel_shader(ANCILLARY, &[], LAYER);
    cover_layers(&mut machine, 2);
    machine.run();
    machine.expect(&target, |at| at.layer as f32 + 1.0);
}

#[test]
fn a_store_without_fragment_stores() {
    let mut machine = Machine::without(&[Feature::FragmentStoresAndAtomics]);
    let target = machine.color_target(Shape::COLOR);
    let flag = machine.buffer(&[0u32]);
    let source = "v_mov_b32 v2, 1.0
                  buffer_store_dword v2, off, s[0:3], 0
                  exp mrt0 v2, v2, v2, v2 done vm";
    machine.pixel_shader(SpiPsInputEna(0), &flag.raw(), source).cover();
    assert_refused(&mut machine, &target, 1, "needs fragmentStoresAndAtomics, which is not enabled");
}

#[test]
fn wireframe_without_fill_mode_non_solid_is_still_drawn() {
    let mut machine = Machine::without(&[Feature::FillModeNonSolid]);
    let target = machine.color_target(Shape::COLOR);
    machine.set(PaSuScModeCntl(0).with_poly_mode(1).with_polymode_front_ptype(1).with_polymode_back_ptype(1));
    machine.set(PaSuLineCntl(0).with_width(8));
    let corners = [(1.5, 1.5), (6.5, 1.5), (1.5, 6.5)].map(|(x, y)| puck_tests::Vertex::at(x, y));
    machine.flat_pixel_shader().draw_vertices(&corners).run();
    let picture = machine.picture(&target);
    assert_eq!(
        picture.split(' ').collect::<Vec<_>>()[2..6],
        [".1...1..", ".1..1...", ".1.1....", ".11....."]
    );
}
