//! Finding the first draw that differs.

use super::*;

fn png(scene: &Scene, name: &str) -> Vec<[u8; 4]> {
    let mut reader = png::Decoder::new(std::io::Cursor::new(scene.read(name))).read_info().unwrap();
    let mut pixels = vec![[0; 4]; (SIZE * SIZE) as usize];
    reader.next_frame(pixels.as_flattened_mut()).unwrap();
    pixels
}

/// The pixels that a difference image marks.
fn marked(scene: &Scene) -> Vec<(u32, u32)> {
    let pixels = (0..).zip(png(scene, "images/difference.png"));
    pixels.filter(|(_, pixel)| pixel[0] == 255).map(|(at, _)| (at % SIZE, at / SIZE)).collect()
}

fn blended() -> Vec<(u32, u32)> {
    (2..6).flat_map(|y| (2..6).map(move |x| (x, y))).collect()
}

#[test]
fn a_wrong_blend_factor_is_found_at_its_draw() {
    let scene = good_and_bad();
    let run = scene.puck("diff good.puck bad.puck --out images").gives(1, &[]).prints(&[
        "frame 0, draw 2: ",
        "color 0 differs in 16 of 64 pixels, from (2, 2) to (5, 5)",
        "differs in CB_BLEND_CONTROL[0].color_destblend: ONE_MINUS_SRC_ALPHA -> ONE",
        "differs in the host's color 0 color destination: ONE_MINUS_SRC_ALPHA -> ONE",
    ]);
    run.is_inert();
    assert_eq!(marked(&scene), blended());
    let at = (3 * SIZE + 3) as usize;
    assert_eq!(
        ["first", "second"].map(|side| png(&scene, &format!("images/{side}.png"))[at]),
        [[51, 0, 204, 255], [51, 0, 255, 255]]
    );

    scene.puck("diff good.puck bad.puck --tolerance 51").gives(0, &["no difference in 4 draws of 1 frame"]);
    scene
        .puck("diff good.puck --no-fast-paths --other-device llvmpipe")
        .gives(0, &["no difference in 4 draws"]);
    assert!(
        scene
            .puck("diff good.puck --json")
            .gives(0, &["no difference from 1 recorded result"])
            .json()
            .is_null()
    );

    scene.puck("inspect good.puck --save good.trace").gives(0, &[]);
    let run = scene.puck("diff good.trace bad.puck --json").gives(1, &[]);
    run.is_inert();
    assert_eq!(
        (run.json()["draw"].as_u64(), run.json()["pictures"]["area"]["count"].as_u64()),
        (Some(2), Some(16))
    );
    let mut trace = scene.read("good.trace");
    let middle = trace.len() / 2;
    trace[middle] ^= 1;
    fs::write(scene.path("good.trace"), trace).unwrap();
    scene.puck("diff good.trace bad.puck").gives(2, &["cannot read good.trace"]);
}

/// The frame is a copy of the target that was drawn to, as most are. Its record is that of the good stream, and its
/// packets are the bad one's: what a fault in the back end comes to.
#[test]
fn a_recorded_frame_alone_leads_back_to_the_draw() {
    const COPY: &str = "
        v_cvt_u32_f32 v2, v2
        v_cvt_u32_f32 v3, v3
        image_load v[4:7], v[2:3], s[0:7] dmask:0xf dim:SQ_RSRC_IMG_2D
        s_waitcnt vmcnt(0)
        exp mrt0 v4, v5, v6, v7 done vm";
    let scene = Scene::new();
    capture(&scene, "good.puck", |machine| {
        let drawn = four_draws(machine, ONE_MINUS_SRC_ALPHA);
        machine.barrier();
        let (screen, inputs) = (machine.color_target(RGBA8), SpiPsInputEna(0).with_pos_x_float_ena(true));
        machine.pixel_shader(inputs.with_pos_y_float_ena(true), &drawn.descriptor(), COPY).cover();
        present(machine, &screen);
    });
    scene.puck("convert good.puck spoilt").gives(0, &[]);
    for file in fs::read_dir(scene.path("spoilt")).unwrap().map(|entry| entry.unwrap().path()) {
        let mut bytes = fs::read(&file).unwrap();
        if let Some(at) = bytes.windows(4).position(|word| word == 0x4000_0504u32.to_le_bytes()) {
            bytes[at + 1] = ONE as u8;
            fs::write(file, bytes).unwrap();
        }
    }
    scene.puck("diff spoilt --out images").gives(1, &[]).prints(&[
        "frame 0, draw 2: ",
        "of the 15 elements that draw 2 was the last to change, 15 are wrong",
        "they reached the result through: 4",
    ]);
    assert_eq!(marked(&scene), blended()[..15]);
}

#[test]
fn a_missing_feature_is_found_at_the_draw_that_needs_it() {
    let scene = Scene::new();
    capture(&scene, "logic.puck", |machine| {
        four_draws(machine, ONE);
        machine.set(CbColorControl(0x66_0010));
        machine.cover().run_unchecked();
    });
    let run = scene.puck("diff logic.puck --without logicOp").gives(1, &[]);
    run.prints(&["frame 0, draw 4: ", "differs in refusals: none -> a logic operation needs logicOp"]);
    scene.puck("inspect logic.puck --without logicOp").gives(1, &[]).prints(&["; lifted by logicOp"]);
}

#[test]
fn dispatches_are_compared_by_what_they_store() {
    const ANYWHERE: &str = "
        v_lshlrev_b32 v1, 2, v0
        v_add_nc_u32 v1, s0, v1
        v_mov_b32 v2, 0
        v_mul_u32_u24 v0, 3, v0
        global_store_dword v[1:2], v0, off
        s_endpgm";
    for (source, output) in [(TRIPLE, "compute buffer 0"), (ANYWHERE, "memory 0")] {
        let [mut first, mut second] = [Scene::new(), Scene::new()];
        first.compute(&puck_assembler::assemble(source, true));
        second.compute(&puck_assembler::assemble(&source.replace("v0, 3, v0", "v0, 5, v0"), true));
        let run = Run::of(first.command("diff scene").arg(second.path("scene"))).gives(1, &[]);
        run.prints(&[
            "frame 0, dispatch 0: ",
            &format!("{output} differs in 63 of"),
            "differs in the compute shader's code",
        ]);
        first.puck("diff scene --no-fast-paths").gives(0, &["no difference in 1 draw"]);
        first
            .expect(DATA, &[0, 3, 7])
            .puck("diff scene")
            .gives(1, &[])
            .prints(&["dispatch 0", "recorded 0x00000007, replayed 0x00000006"]);
    }
}
