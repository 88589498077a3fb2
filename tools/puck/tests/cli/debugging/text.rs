//! Listings as text and as JSON.

use serde_json::json;

use super::*;

#[test]
fn packets_and_changes_are_listed_by_name_and_field() {
    let scene = good_and_bad();
    let run = scene.puck("inspect good.puck --validate").gives(0, &[]).prints(&[
        "frame 0 of navi21",
        "SET_CONTEXT_REG",
        "CB_BLEND_CONTROL[0] = 0x40000504  color_srcblend=SRC_ALPHA",
        "count=6 initiator=2",
        "draw 1: DRAW_INDEX_AUTO 6 vertices at ",
        "in \"Opaque\"",
        "changed CB_BLEND_CONTROL[0] 0x40000504 -> 0x00000000  color_srcblend: SRC_ALPHA -> ZERO",
        "in \"Glass > </script><img src=x onerror=alert(1)>\\u{1b}]0;title\\u{7}",
    ]);
    run.is_inert();
    assert!(!run.out.contains("\nfake"));

    let run = scene.puck("inspect good.puck --draw 2 --state --no-packets --json").gives(0, &[]);
    run.is_inert();
    let draws = run.json()["frames"][0]["draws"].take();
    assert_eq!((draws.as_array().unwrap().len(), &draws[0]["markers"]), (1, &json!(["Glass", HOSTILE])));
    let named = |list: &serde_json::Value, name: &str| {
        list.as_array().unwrap().iter().find(|it| it["name"] == name).cloned().unwrap()
    };
    let change = named(&draws[0]["changes"], "CB_BLEND_CONTROL[0]");
    assert_eq!((&change["old"], &change["value"]), (&json!(0), &json!(0x4000_0504)));
    assert_eq!(named(&change["fields"], "color_destblend")["value"], "ONE_MINUS_SRC_ALPHA");
    let row = named(&named(&draws[0]["state"], "color 0")["rows"], "color destination");
    assert_eq!([&row["guest"], &row["host"]], [&json!("ONE_MINUS_SRC_ALPHA"); 2]);
    assert_eq!(named(&draws[0]["registers"], "VGT_PRIMITIVE_TYPE")["value"], 4);
    assert!(draws[0]["nanoseconds"].as_u64().unwrap() > 0);

    scene.puck("inspect good.puck --frame 1").gives(2, &["there is no frame 1: the input has 1 frame"]);
    scene.puck("inspect good.puck --draw 4").gives(2, &["there is no draw 4"]);
    scene.puck("inspect good.puck --html good.puck").gives(2, &["is the input"]);
}

#[test]
fn a_name_with_escapes_stays_text_in_every_commands_messages() {
    let quoted = json!(HOSTILE).to_string();
    let steps = [
        format!("write = {{ address = {DATA}, file = {quoted} }}"),
        format!("{quoted} = 1"),
        format!("submit = {{ queue = {quoted}, address = {DATA}, dwords = 1 }}"),
        format!("map = {HOSTILE}"),
    ];
    for step in steps {
        let mut scene = Scene::new();
        scene.step(&step);
        for command in [
            "replay",
            "inspect",
            "diff",
            "disasm",
            "recompile --out out",
            "convert scene out.puck",
            "trim scene out.puck --frame 0",
        ] {
            let arguments =
                if command.contains("scene") { command.to_owned() } else { format!("{command} scene") };
            scene.puck(&arguments).gives(2, &["scene.toml"]).is_inert();
        }
    }
    let scene = Scene::new();
    for command in ["replay", "inspect", "diff", "disasm"] {
        Run::of(scene.command(command).arg(HOSTILE)).gives(2, &["onerror"]).is_inert();
    }
}

#[test]
fn a_stream_of_garbage_is_listed_and_compared() {
    let mut scene = Scene::new();
    let mut commands = Commands::default();
    // A target of the greatest size in unmapped memory, and no shader to draw with.
    commands.set(CbColorInfo(0).with_format(14).with_number_type(7)).set(CbColorAttrib2(0x0fff_ffff));
    commands.set(CbColorControl(0xcc_0010)).set(VgtPrimitiveType(4)).draw(3).dispatch([1, 1, 1], 64);
    commands.marker(Marker::Pop).raw(&[0xc000_ff00, 0, 0xc001_6900, 0xffff, 1, 0xc0ff_1000]);
    scene.submit(&commands);
    scene.puck("inspect scene --state").gives(1, &[]).prints(&[
        "draw 0",
        "dispatch 1",
        "opcode 0xff",
        "refused",
        "fault: truncated packet",
    ]);
    scene.puck("inspect scene --html page.html").gives(1, &["lacks pictures of 1 draw"]);
    scene.puck("diff scene --no-fast-paths").gives(0, &["no difference in 2 draws", "too large to compare"]);
    scene.puck("diff scene").gives(2, &["no results are recorded"]);
}
