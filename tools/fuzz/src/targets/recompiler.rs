//! The recompiler, with the validator behind it.

use std::collections::{BTreeMap, HashSet};
use std::hint::black_box;
use std::rc::Rc;

use anyhow::Result;
use puck_capture::Input;
use puck_features::{Enabled, Feature};
use puck_gpu::Work;
use puck_hardware::GuestAddress;
use puck_hardware::registers::Registers;
use puck_memory::AddressSpace;
use puck_recompiler::{Bindings, Guest, Kind, Options, Translation, translate};

use super::sections;

/// The bits of an input's first dword. Each of the others leaves out one of [`OPTIONAL`].
const DRAWS: u32 = 1;
const NO_FAST_PATHS: u32 = 2;
const FIRST_OPTIONAL: u32 = 4;

const OPTIONAL: [Feature; 6] = [
    Feature::Subgroups,
    Feature::MeshShader,
    Feature::ShaderFloat16,
    Feature::ShaderFloat64,
    Feature::RuntimeDescriptorArray,
    Feature::FragmentShaderBarycentric,
];

/// Longer seeds make the fuzzer slow, and show it little that is new.
const LONGEST_SEED: usize = 4 << 10;

/// Memory as runs of dwords, each led by its address. What none of them covers is not mapped.
struct Runs<'a>(Vec<&'a [u32]>);

impl Guest for Runs<'_> {
    fn read(&mut self, address: GuestAddress, words: &mut [u32]) -> usize {
        let found = self.0.iter().find_map(|run| {
            let (&[low, high], run) = run.split_first_chunk()?;
            let offset = address.get().checked_sub(GuestAddress::from_dwords(low, high).get())?;
            run.get(offset as usize / 4..).filter(|rest| !rest.is_empty())
        });
        words.iter_mut().zip(found.unwrap_or_default()).map(|(word, &value)| *word = value).count()
    }

    fn contiguous(&mut self, _: GuestAddress, size: u64) -> bool {
        size < 1 << 24
    }
}

/// Memory that notes what is read of it.
struct Noting<'a> {
    memory: &'a AddressSpace,
    read: BTreeMap<u64, u32>,
}

impl Guest for Noting<'_> {
    fn read(&mut self, address: GuestAddress, words: &mut [u32]) -> usize {
        let mapped = puck_vulkan::Plain(self.memory).read(address, words);
        self.read.extend((address.get()..).step_by(4).zip(words[..mapped].iter().copied()));
        mapped
    }

    fn contiguous(&mut self, address: GuestAddress, size: u64) -> bool {
        self.memory.check(address, size).is_ok()
    }
}

fn translate_all(
    flags: u32,
    registers: &Registers,
    guest: &mut dyn Guest,
) -> (Enabled, Vec<Rc<Translation>>) {
    let left_out = OPTIONAL.into_iter().zip(0..).filter(|(_, bit)| flags & FIRST_OPTIONAL << bit != 0);
    let enabled = left_out.fold(Enabled::typical(), |enabled, (feature, _)| enabled.without(feature));
    let options = Options { fast_paths: flags & NO_FAST_PATHS == 0, ..Options::new(enabled) };
    let mut translations = Vec::new();
    let refusal = puck_vulkan::each_shader(registers, flags & DRAWS != 0, &enabled, |shader| {
        let translation = translate(&shader, registers, guest, &options);
        let translation = Rc::new(translation.map_err(|refusal| black_box(refusal.to_string())).ok()?);
        assert!(translation.matches_code(shader.address, guest), "it is not a translation of this code");
        black_box(translation.plan.evaluate(registers, shader.address, guest, &mut Bindings::default()));
        translations.push(translation.clone());
        Some(translation)
    });
    black_box(refusal.map_err(|refusal| refusal.to_string()).ok());
    (enabled, translations)
}

/// The sections are flags, registers and runs of memory. Returns the modules that would reach a driver.
pub fn run(bytes: &[u8]) -> Vec<Vec<u32>> {
    let words = sections::words(bytes);
    let mut parts = sections::split(&words);
    let (Some(&[flags]), Some(registers)) = (parts.next(), parts.next()) else { return Vec::new() };
    let (enabled, translations) =
        translate_all(flags, &sections::registers(registers), &mut Runs(parts.collect()));
    let modules = translations.iter().flat_map(|translation| match &translation.kind {
        Kind::Workgroups(workgroups) => vec![&translation.spirv, &workgroups.pull.spirv],
        _ => vec![&translation.spirv],
    });
    let is_legal = |module: &&Vec<u32>| match puck_validator::Shader::validate(module, &enabled) {
        Err(refusal @ puck_validator::Refusal::Malformed { .. }) => panic!("{refusal}"),
        verdict => verdict.is_ok(),
    };
    modules.filter(is_legal).cloned().collect()
}

/// The sections for each draw or dispatch whose shaders read something new.
fn uses(input: &Input) -> Result<Vec<Vec<Vec<u32>>>> {
    let (mut seen, mut uses) = (HashSet::new(), Vec::new());
    puck_gpu::survey(input, |work, registers, memory| {
        let flags = if matches!(work, Work::Dispatch(_)) { 0 } else { DRAWS };
        let mut memory = Noting { memory, read: BTreeMap::new() };
        let code: Vec<_> =
            translate_all(flags, registers, &mut memory).1.iter().map(|one| one.spirv.len()).collect();
        let read: Vec<_> = memory.read.into_iter().collect();
        let runs = read.chunk_by(|(one, _), (next, _)| one + 4 == *next).map(|run| {
            let address = [run[0].0 as u32, (run[0].0 >> 32) as u32];
            address.into_iter().chain(run.iter().map(|&(_, word)| word)).collect()
        });
        if seen.insert(code) {
            uses.push([vec![flags], sections::register_section(registers)].into_iter().chain(runs).collect());
        }
    })?;
    Ok(uses)
}

pub fn seeds(input: &Input) -> Result<Vec<Vec<u8>>> {
    Ok(uses(input)?
        .iter()
        .map(|parts| sections::join(parts))
        .filter(|seed| seed.len() <= LONGEST_SEED)
        .collect())
}

/// The code and descriptors that translation reads, in pieces of `dwords`.
pub fn pieces_read(input: &Input, dwords: usize) -> Result<Vec<Vec<u8>>> {
    let uses = uses(input)?;
    let runs = uses.iter().flat_map(|parts| &parts[2..]);
    Ok(runs.flat_map(|run| run[2..].chunks(dwords).take(32)).map(bytemuck::pod_collect_to_vec).collect())
}
