//! The header, and the installed libraries as C and C++ programs use them.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_header_is_what_the_sources_give() {
    let config = cbindgen::Config::from_file(format!("{CRATE}/cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(format!("{CRATE}/src/lib.rs"));
    let (mut generated, path) = (Vec::new(), format!("{CRATE}/include/puck.h"));
    bindings.generate().unwrap().write(&mut generated);
    if std::env::var_os("PUCK_WRITE_HEADER").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(fs::read(path).unwrap() == generated, "run this test with PUCK_WRITE_HEADER=1");
}

/// Runs a command that must succeed, and returns what it prints.
#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command:?}: {}\n{out}\n{err}", output.status);
    out
}

/// Installs the libraries that cargo built for this test, and returns the prefix.
fn install(work: &Path) -> PathBuf {
    let libraries = Path::new(env!("OUT_DIR")).join("../../../deps");
    let cmake = || {
        let mut command = Command::new("cmake");
        command.current_dir(work);
        command
    };
    let options =
        [format!("-DPUCK_LIBRARIES={}", libraries.display()), "-DCMAKE_INSTALL_LIBDIR=lib".to_owned()];
    run(cmake().args(["-S", CRATE, "-B", "library"]).args(options));
    run(cmake().args(["--install", "library", "--prefix"]).arg(work.join("prefix")));
    work.join("prefix")
}

/// A program that finds the library only as an installed one.
fn program(path: PathBuf, work: &Path) -> Command {
    let mut command = Command::new(path);
    command.current_dir(work).env_remove("LD_LIBRARY_PATH");
    command
}

#[test]
fn the_cpp_example_builds_with_cmake_against_either_library_and_draws_its_frames() {
    let (work, example) = (TempDir::new().unwrap(), Path::new(CRATE).join("../../examples/cpp"));
    let (work, prefix) = (work.path(), install(work.path()));
    assert!(fs::read_to_string(example.join("frontend.cpp")).unwrap().lines().count() < 150);
    let found = format!("-DCMAKE_PREFIX_PATH={}", prefix.display());
    let strict = "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Wpedantic -Werror";
    run(Command::new("cmake")
        .arg("-S")
        .arg(example)
        .arg("-B")
        .arg(work.join("build"))
        .args([&found, strict]));
    run(Command::new("cmake").arg("--build").arg(work.join("build")));
    for name in ["frontend", "frontend-static"] {
        let printed = run(program(work.join("build").join(name), work).arg(name));
        assert!(printed.contains("marker 3\n") && printed.contains("4 frames, 4 dispatches"), "{printed}");
        let pixels = (0..256 * 128).flat_map(|index| [index as u8, (index >> 8) as u8, 3 * 64]);
        let expected: Vec<u8> = b"P6 256 128 255\n".iter().copied().chain(pixels).collect();
        assert!(fs::read(work.join(name)).unwrap() == expected);
    }
}

#[test]
fn a_c_program_builds_with_pkg_config_and_finds_every_function_right() {
    let work = TempDir::new().unwrap();
    let (work, libraries) = (work.path(), install(work.path()).join("lib"));
    let pkg_config = |arguments: &[&str]| {
        run(Command::new("pkg-config").env("PKG_CONFIG_PATH", libraries.join("pkgconfig")).args(arguments))
    };
    let mut compile = Command::new("cc");
    compile
        .args([
            "-std=c11",
            "-Wall",
            "-Wextra",
            "-Wpedantic",
            "-Werror",
            &format!("{CRATE}/tests/api.c"),
            "-o",
        ])
        .arg(work.join("api"));
    run(compile.args(pkg_config(&["--cflags", "--libs", "puck", "vulkan"]).split_whitespace()));
    let printed = run(program(work.join("api"), work).env("LD_LIBRARY_PATH", &libraries));
    assert_eq!(
        [printed.trim(), pkg_config(&["--modversion", "puck"]).trim()],
        [env!("CARGO_PKG_VERSION"); 2]
    );

    let (header, source) = (include_str!("../include/puck.h"), include_str!("api.c"));
    let names = header
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| word.starts_with("puck_"));
    assert_eq!(
        names.filter(|name| !source.contains(&format!("{name}("))).collect::<Vec<_>>(),
        [""; 0],
        "untested"
    );
}
