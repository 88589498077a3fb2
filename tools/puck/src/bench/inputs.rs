//! Which groups a scene or a capture takes part in.

use std::path::Path;

use puck_capture::Input;

use super::{Bench, compute, frames, glsl, longest_draw, translation};

pub fn measure(bench: &Bench<'_>, path: &Path, input: &Input) {
    let (name, mut dispatches) = (name(path), Vec::new());
    if bench.args.frames {
        return bench.attempt(&name, || frames::measure(bench, &name, input));
    }
    bench.attempt(&name, || translation::measure(bench, &name, input, &mut dispatches));
    if let Some(native) = bench.args.program.split_first() {
        bench.attempt(&name, || longest_draw::measure(bench, &name, input, native));
    }
    let source = input.file().with_file_name("source.comp");
    if !input.is_capture() && glsl::exists(&source) {
        let case = compute::Case { name: &name, input, source: &source, dispatches: &dispatches };
        bench.attempt(&name, || case.measure(bench));
    }
}

pub fn name(path: &Path) -> String {
    let path = if path.ends_with("scene.toml") { path.parent().unwrap_or(path) } else { path };
    path.file_name().unwrap_or(path.as_os_str()).display().to_string()
}
