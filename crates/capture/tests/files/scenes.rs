use std::fs;

use puck_hardware::Guest;
use tempfile::TempDir;

use super::*;

/// A folder with `secret.bin`, and in it the folder `scene` with `text` and the eight bytes of `data.bin`.
fn folder(text: &str) -> TempDir {
    let root = TempDir::new().unwrap();
    fs::create_dir(root.path().join("scene")).unwrap();
    fs::write(root.path().join("secret.bin"), [9; 8]).unwrap();
    fs::write(root.path().join("scene/data.bin"), [0, 1, 2, 3, 4, 5, 6, 7]).unwrap();
    fs::write(root.path().join("scene/scene.toml"), text).unwrap();
    root
}

fn one_step(step: &str) -> TempDir {
    folder(&format!("guest = \"navi21\"\n\n[[step]]\n{step}\n"))
}

fn steps(root: &TempDir) -> Vec<Step> {
    read(&root.path().join("scene")).unwrap()
}

fn refusal(root: &TempDir) -> String {
    Input::open(&root.path().join("scene")).err().expect("the scene should be refused").to_string()
}

#[test]
fn offset_and_size_default_to_the_rest_of_the_file() {
    for (keys, bytes) in
        [("", 0..8), (", offset = 6", 6..8), (", size = 2", 0..2), (", offset = 1, size = 3", 1..4)]
    {
        let root = one_step(&format!("write = {{ address = 16, file = \"data.bin\"{keys} }}"));
        assert_eq!(steps(&root), [Step::Write { address: at(16), bytes: bytes.collect() }]);
    }
}

#[test]
fn scenes_as_editors_save_them_read_like_clean_ones() {
    let map = [Step::Map(Range { address: at(0x8000_000a_b000), size: 0x1000 })];
    for address in [
        "0x8000000AB000",
        "\"0XFFFF8000000AB000\"",
        "\"0x8000_000a_b000\"",
        "\"140737489055744\"",
        "0xffff8000000ab000",
    ] {
        let text = format!(
            "\u{feff}guest = \"ps5\"\r\n[[step]]\r\nmap = {{ address = {address}, size = \"4096\" }}\r\n"
        );
        assert_eq!(steps(&folder(&text)), map, "{address}");
    }
}

#[test]
fn text_in_another_encoding_is_refused_with_its_line() {
    let utf16: Vec<u8> = "\u{feff}guest = \"ps5\"".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, line) in [(&b"guest = \"ps5\"\r\n# caf\xe9\r\n"[..], 2), (&utf16, 1)] {
        let root = folder("");
        std::fs::write(root.path().join("scene/scene.toml"), bytes).unwrap();
        assert!(refusal(&root).contains(&format!("scene.toml:{line}: the scene is not UTF-8")));
    }
}

#[test]
fn a_scene_opens_by_its_file_too() {
    let root = folder("guest = \"navi10\"");
    assert_eq!(Input::open(&root.path().join("scene/scene.toml")).unwrap().guest(), Guest::Navi10);
}

#[test]
fn bad_steps_are_refused_with_line_and_cause() {
    let frame = "present = { address = 0, format = \"rgba8\"";
    let expect = "expect = { address = 0, file = \"data.bin\"";
    let cases = [
        ("map = { address = 0x1000 }", 4, "missing field `size`"),
        ("map = { address = 0, size = 1, colour = 2 }", 4, "colour"),
        ("jump = { address = 0 }", 4, "unknown variant `jump`"),
        ("map = { address = 0x1000, size = }", 4, ""),
        ("map = { address = 0X1000, size = 1 }", 4, "must be lowercase"),
        ("map = { address = -4096, size = 1 }", 4, "\"-4096\" is not an unsigned"),
        ("map = { address = \"high\", size = 1 }", 4, "\"high\" is not an unsigned"),
        ("map = { address = 0x1000000000000, size = 1 }", 4, "48 bits"),
        ("map = { address = \"0xffff000000000000\", size = 1 }", 4, "48 bits"),
        ("map = { address = 0, size = 0x7fffffffffffffff }", 3, "over the limit of 32768 MiB"),
        ("map = { address = 0xfffffffff000, size = 0x2000 }", 3, "past the end of the 48-bit"),
        ("submit = { queue = \"video\", address = 0, dwords = 1 }", 4, "`graphics` or `compute`"),
        ("submit = { queue = \"graphics\", index = 1, address = 0, dwords = 1 }", 3, "one graphics queue"),
        ("write = { address = 0, file = \"absent.bin\" }", 3, "cannot read \"absent.bin\""),
        ("write = { address = 0, file = \".\" }", 3, "not a regular file"),
        ("write = { address = 0, file = \"../secret.bin\" }", 3, "outside the scene's folder"),
        ("write = { address = 0, file = \"data.bin\", offset = 9 }", 3, "has 0x8 bytes"),
        (
            "write = { address = 0, file = \"data.bin\", offset = 4, size = \"0xffffffffffffffff\" }",
            3,
            "has 0x8 bytes",
        ),
        (&format!("{frame}, width = 0, height = 4 }}"), 3, "0x4 pixels"),
        (&format!("{frame}, width = 16384, height = 16384 }}"), 3, "over the limit"),
        (&format!("{frame}, width = 4, height = 4, pitch = 3 }}"), 3, "pitch 3"),
        (&format!("{frame}, width = 4, height = 4, swizzle = 32 }}"), 3, "swizzle mode 32"),
        (&format!("{frame}, width = 4, height = 4, file = \"data.bin\" }}"), 3, "the frame has 64"),
        (&format!("{expect}, element = \"u32\", size = 6 }}"), 3, "whole number"),
        (&format!("{expect}, size = 0 }}"), 3, "empty"),
        (&format!("{expect}, tolerance = nan }}"), 3, "tolerance NaN"),
        (&format!("{expect}, outliers = 5 }}"), 3, "share from 0 to 1"),
    ];
    for (step, line, cause) in cases {
        let message = refusal(&one_step(step));
        assert!(
            message.contains(&format!("scene.toml:{line}: ")) && message.contains(cause),
            "{step}: {message}"
        );
    }
    assert!(refusal(&folder("\nguest = \"vega\"")).contains("scene.toml:2: unknown guest \"vega\""));
    let two = refusal(&one_step("map = { address = 0, size = 1 }\nunmap = { address = 0, size = 1 }"));
    assert!(two.contains("scene.toml:3: a step has one key"), "{two}");
}

#[test]
fn an_absolute_path_does_not_leave_the_folder() {
    let other = folder("");
    let root = one_step(&format!("write = {{ address = 0, file = {:?} }}", other.path().join("secret.bin")));
    assert!(refusal(&root).contains("outside the scene's folder"));
}

#[cfg(unix)]
#[test]
fn links_may_point_only_inside_the_folder() {
    use std::os::unix::fs::symlink;
    for (target, file) in [("../secret.bin", "link"), ("..", "link/secret.bin")] {
        let root = one_step(&format!("write = {{ address = 0, file = \"{file}\" }}"));
        symlink(target, root.path().join("scene/link")).unwrap();
        assert!(refusal(&root).contains("outside the scene's folder"));
    }
    let root = one_step("write = { address = 0, file = \"link\", size = 2 }");
    symlink("data.bin", root.path().join("scene/link")).unwrap();
    assert_eq!(steps(&root), [Step::Write { address: at(0), bytes: vec![0, 1] }]);
}

#[test]
fn a_written_scene_reads_back_and_is_never_overwritten() {
    let root = TempDir::new().unwrap();
    let mut writer = SceneWriter::create(root.path(), Guest::Ps5).unwrap();
    every_step().iter().for_each(|step| writer.write(step).unwrap());
    writer.finish().unwrap();
    assert!(SceneWriter::create(root.path(), Guest::Ps5).is_err());
    assert_eq!(read(root.path()).unwrap(), every_step());
}
