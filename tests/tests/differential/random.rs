//! Runs random programs, and cuts down those that differ.

use std::ops::Range;

use puck_features::{Enabled, Feature};

use crate::programs::{Generator, Program, Size, WORDS};
use crate::rig::{Rig, SETTINGS, Setting};

/// How a program's outputs differ, if they do.
fn difference(rig: &mut Rig, program: &Program, code: &[u32]) -> Option<String> {
    let (dispatch, output) = program.place(rig);
    rig.run(code, dispatch).and_then(|()| rig.compare(output, WORDS as usize)).err()
}

/// Takes out as much of a failing program's arithmetic as it still fails without.
fn shrink(source: &str, mut fails: impl FnMut(&str) -> bool) -> String {
    let mut lines: Vec<_> = source.lines().map(str::trim).collect();
    let optional = |line: &str| {
        [".long", "v_xad_u32", "v_add_co_ci", "s_addc_u32 s2"].iter().any(|it| line.starts_with(it))
            && !line.starts_with("v_xad_u32 v2,")
    };
    for size in [16, 4, 1] {
        let places: Vec<_> = (0..lines.len()).filter(|&at| optional(lines[at])).collect();
        for chunk in places.chunks(size) {
            let mut fewer = lines.clone();
            chunk.iter().for_each(|&at| fewer[at] = "");
            if fails(&fewer.join("\n")) {
                lines = fewer;
            }
        }
    }
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

/// The programs with their code. One run of the assembler makes them all.
fn assembled(setting: Setting, programs: Vec<Program>) -> impl Iterator<Item = (Program, Vec<u32>)> {
    const BETWEEN: u32 = 0xbf9f_5eed;
    let source: String = programs.iter().map(|it| format!("{}\n.long {BETWEEN}\n", it.source)).collect();
    let code = puck_tests::assemble(&source, setting.wave_size());
    let code: Vec<_> = code.split(|&word| word == BETWEEN).map(<[u32]>::to_vec).collect();
    assert_eq!(code.len(), programs.len() + 1, "a program holds the separator");
    programs.into_iter().zip(code)
}

/// Runs the programs. Prints those that differ, and returns their seeds.
pub fn differing(setting: Setting, programs: Vec<Program>) -> Vec<u64> {
    let mut rig = Rig::new(setting);
    let differs = |(program, code): (Program, Vec<u32>)| {
        let mut found = difference(&mut rig, &program, &code)?;
        let source = shrink(&program.source, |source| {
            let code = rig.assemble(source);
            difference(&mut rig, &program, &code).map(|it| found = it).is_some()
        });
        println!("{source}\nseed {}, {setting:?}, {} threads: {found}", program.seed, program.threads);
        Some(program.seed)
    };
    assembled(setting, programs).filter_map(differs).collect()
}

/// Translates the programs for a host that is 32 wide. Prints those whose module is invalid, and returns
/// their seeds.
pub fn invalid(setting: Setting, programs: Vec<Program>) -> Vec<u64> {
    let mut rig = Rig::new(setting);
    let enabled = Enabled::typical();
    let enabled = if setting.subgroups { enabled } else { enabled.without(Feature::Subgroups) };
    let is_invalid = |(program, code): (Program, Vec<u32>)| {
        let (dispatch, _) = program.place(&mut rig);
        let outcome = rig.translate(&code, dispatch, enabled).and_then(|module| {
            puck_tests::spirv_val(&module)?;
            puck_validator::Shader::validate(&module, &enabled).map_err(|refusal| refusal.to_string())
        });
        println!("seed {}, {setting:?}: {}", program.seed, outcome.err()?);
        Some(program.seed)
    };
    assembled(setting, programs).filter_map(is_invalid).collect()
}

fn check(setting: Setting, seeds: Range<u64>, size: Size, judge: fn(Setting, Vec<Program>) -> Vec<u64>) {
    let generator = Generator::new(setting);
    let programs = seeds.map(|seed| generator.program(seed, size)).collect();
    assert_eq!(judge(setting, programs), [0; 0], "the seeds that fail");
}

#[test]
fn random_programs() {
    for (first, setting) in (0..).step_by(16).zip(&SETTINGS[..3]) {
        check(*setting, first..first + 6, Size::Long, differing);
        check(*setting, first + 6..first + 16, Size::Brief, differing);
    }
}

#[test]
fn modules_for_a_wide_host_are_valid() {
    for (first, setting) in (300..).step_by(10).zip(&SETTINGS[..4]) {
        check(*setting, first..first + 10, Size::Long, invalid);
    }
}

// These two take lavapipe far longer to compile.

#[test]
fn short_programs_without_fast_paths() {
    check(SETTINGS[3], 301..305, Size::Brief, differing);
}

#[test]
fn short_programs_without_subgroups() {
    check(SETTINGS[4], 301..305, Size::Brief, differing);
}
