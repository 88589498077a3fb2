//! The page, in Chromium.

use puck_hardware::descriptor::ImageDescriptor;

use super::browser::Browser;
use super::*;

const LOAD: &str = "
    v_mov_b32 v2, 1
    v_mov_b32 v3, 2
    image_load v[4:7], v[2:3], s[0:7] dmask:0xf dim:SQ_RSRC_IMG_2D
    s_waitcnt vmcnt(0)
    exp mrt0 v4, v5, v6, v7 done vm";

/// The four draws; then 4 reads a texture, with a depth test; then 5 has a logic operation.
fn six_draws(machine: &mut Machine) {
    let target = four_draws(machine, ONE_MINUS_SRC_ALPHA);
    let texture = machine.image(RGBA8);
    machine.paint(&texture, |texel| [10 * texel.x as u8, 20 * texel.y as u8, 7, 255]);
    machine.depth_target(Shape::DEPTH, 1.0);
    machine.set(DbDepthControl(0).with_z_enable(true).with_z_write_enable(true).with_zfunc(1));
    machine.pixel_shader(SpiPsInputEna(0), &texture.descriptor(), LOAD);
    fill(machine, 0..2, 6..8, [0.0; 4]);
    machine.set(CbColorControl(0x66_0010));
    machine.cover();
    present(machine, &target);
}

fn stepping(page: &mut Browser) {
    page.shows("totals", &["6 draws", "2 passes"]);
    page.shows("list", &["Pass 0", "Opaque", "refused", "Present"]);
    assert_eq!([page.color(1, 1), page.color(3, 3)], [[0, 0, 255]; 2]);
    page.press("ArrowDown j");
    assert_eq!(
        [page.color(1, 1), page.color(3, 3), page.color(6, 6)],
        [[0, 255, 0], [51, 0, 204], [0, 0, 255]]
    );
    page.press("b");
    assert_eq!(page.color(3, 3), [0, 0, 255]);
    page.press("b");
    page.click_pixel(2, 2);
    page.shows("pixel", &["16 pixels changed", "2, 2", "0.2  0.8  0  0.839216", "0  1  0  1"]);
    page.shows("history", &["3 changes", "draw 0", "draw 1", "draw 2"]);
    assert_eq!(page.value("location.hash"), "#draw=2&pixel=2%2C2");
}

fn tabs(page: &mut Browser) {
    page.shows("panel", &["color destination\tONE_MINUS_SRC_ALPHA\tONE_MINUS_SRC_ALPHA", "R8G8B8A8_UNORM"]);
    page.press("3");
    page.shows("panel", &["color_srcblend: ZERO → SRC_ALPHA", "prim_type: TRIANGLE_LIST"]);
    page.press("4");
    page.shows("panel", &["DRAW_INDEX_AUTO", "CB_BLEND_CONTROL[0] = 0x40000504", "</script><img src=x"]);
    page.shows("heading", &["Glass › </script><img src=x onerror=alert(1)>\\u{1b}]0;title"]);
    assert_eq!(page.value("document.images.length"), 0);
    for phrase in ["v_interp_mov_f32", "; lifted", "OpEntryPoint Fragment"] {
        page.press("s");
        page.shows("panel", &["--replace-shader pixel-", phrase]);
    }
}

fn resources_and_refusals(page: &mut Browser) {
    page.press("] 2");
    page.shows(
        "panel",
        &["Writes depth", "Reads pixel image 0", "8x8 8_8_8_8 unorm", "Reads vertex buffer 0"],
    );
    assert_eq!(page.color(0, 7), [10, 40, 7]);
    page.press("ArrowRight");
    page.click_pixel(1, 7);
    page.shows("pixel", &["4 pixels changed", "0.5  0x3f000000", "1  0x3f800000"]);
    page.press("ArrowRight");
    assert_eq!(page.color(5, 6), [50, 120, 7]);
    page.press("Home /");
    page.type_text("refused");
    page.press("Enter 6");
    page.shows("heading", &["Draw 5"]);
    assert_eq!(page.value("document.querySelectorAll('.row.draw').length"), 1);
    ["alerts", "panel"]
        .into_iter()
        .for_each(|id| page.shows(id, &["a logic operation", "Lifted by logicOp"]));
}

fn each_draw_and_a_difference(page: &mut Browser) {
    let scene = good_and_bad();
    capture(&scene, "six.puck", six_draws);
    scene.puck("inspect six.puck --without logicOp --validate --html six.html").gives(1, &[]);
    assert!(!String::from_utf8(scene.read("six.html")).unwrap().contains("onerror"));
    scene.puck("diff good.puck bad.puck --html diff.html").gives(1, &[]);

    page.open(&scene.path("six.html"), "");
    stepping(page);
    tabs(page);
    resources_and_refusals(page);

    page.open(&scene.path("diff.html"), "");
    page.shows("heading", &["Draw 2"]);
    page.shows(
        "panel",
        &[
            "CB_BLEND_CONTROL[0].color_destblend\tONE_MINUS_SRC_ALPHA\tONE",
            "the host's color 0 color destination",
        ],
    );
    assert_eq!([page.color(3, 3)[0], page.color(7, 0)[0]].map(|red| red == 255), [true, false]);

    page.open(&scene.path("six.html"), "#draw=3&tab=Registers&pixel=6,6");
    page.shows("heading", &["Draw 3"]);
    page.shows("pixel", &["6, 6", "1  1  1  1"]);

    scene.puck("inspect good.puck --draw 1 --html one.html").gives(0, &[]);
    page.open(&scene.path("one.html"), "#draw=2");
    page.shows("notice", &["This is after draw 1"]);
    assert_eq!(page.color(2, 2), [0, 255, 0]);
}

/// A float target of four samples, and a texture of BC1 blocks whose colours are their first: red, but blue in the last.
fn formats(page: &mut Browser) {
    const BC1: u32 = 169;
    let scene = Scene::new();
    capture(&scene, "formats.puck", |machine| {
        let blocks = machine.image(Shape { format: TexelFormat::RGBA16_UINT, width: 2, height: 2, ..RGBA8 });
        machine.paint(&blocks, |texel| [if texel.x + texel.y == 2 { 0x001f } else { 0xf800u16 }, 0, 0, 0]);
        let mut descriptor = blocks.descriptor();
        ImageDescriptor::FORMAT.set(&mut descriptor, BC1);
        ImageDescriptor::WIDTH_LO.set(&mut descriptor, SIZE - 1);
        ImageDescriptor::WIDTH_HI.set(&mut descriptor, (SIZE - 1) >> 2);
        ImageDescriptor::LAST_ROW.set(&mut descriptor, SIZE - 1);
        let target = machine.color_target(Shape { samples: 4, ..Shape::COLOR });
        machine.paint(&target, |texel| [0.0, 0.0, texel.sample as f32 / 5.0, 1.0]);
        machine.pixel_shader(SpiPsInputEna(0), &descriptor, LOAD);
        fill(machine, 0..4, 0..4, [0.0; 4]);
        machine.run();
    });
    scene.puck("inspect formats.puck --html formats.html").gives(0, &[]);

    page.open(&scene.path("formats.html"), "#draw=0&plane=2");
    assert_eq!([page.color(1, 1), page.color(6, 6)], [[255, 0, 0], [0, 0, 102]]);
    page.press("ArrowRight");
    page.shows("pixel", &["8x8 BC1 unorm"]);
    assert_eq!([page.color(7, 3), page.color(4, 4)], [[255, 0, 0], [0, 0, 255]]);
}

/// Draw `n` fills pixel `n % 64` with the red and green that spell `n`.
fn numbered_draws(page: &mut Browser, count: u32) {
    const USER_COLOR: &str = "
        v_mov_b32 v4, s0
        v_mov_b32 v5, s1
        v_mov_b32 v6, 1.0
        exp mrt0 v4, v5, v6, v6 done vm";
    let scene = Scene::new();
    capture(&scene, "many.puck", |machine| {
        let target = machine.color_target(RGBA8);
        machine.pixel_shader(SpiPsInputEna(0), &[0, 0], USER_COLOR).vertices(&rectangle(0..SIZE, 0..SIZE));
        for number in 0..count {
            let (x, y) = (number % SIZE, number / SIZE % SIZE);
            machine.user_data(
                UserData::Ps,
                &[number % 256, number / 256].map(|level| (level as f32 / 255.0).to_bits()),
            );
            machine.set(PaScGenericScissorTl(0).with_tl_x(x).with_tl_y(y));
            machine.set(PaScGenericScissorBr(0).with_br_x(x + 1).with_br_y(y + 1)).draw(6);
        }
        present(machine, &target);
    });
    scene.puck("inspect many.puck --html many.html").gives(0, &[]);
    assert!(
        scene.read("many.html").len() < 150_000 + 250 * count as usize,
        "{} bytes",
        scene.read("many.html").len()
    );

    page.open(&scene.path("many.html"), "");
    for (keys, number) in [("End k", count - 1), ("PageUp", count - 26), ("Home PageDown j", 26)] {
        page.press(keys);
        assert_eq!(
            page.color(number % SIZE, number / SIZE % SIZE),
            [number as u8, (number / 256) as u8, 255]
        );
        assert!(page.value("document.querySelectorAll('*').length").as_u64() < Some(1000));
    }
}

/// One test has them all, since starting Chromium costs more than any.
#[test]
fn pages_work_in_chromium() {
    let page = &mut Browser::start();
    each_draw_and_a_difference(page);
    formats(page);
    numbered_draws(page, 300);
}

#[test]
#[ignore = "too long for a debug build"]
fn ten_thousand_draws_make_a_small_page() {
    numbered_draws(&mut Browser::start(), 10_000);
}
