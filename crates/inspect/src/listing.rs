//! Guest code as assembly, in llvm-mc's syntax.

use std::io::{self, Write};

use puck_hardware::GuestAddress;
use puck_isa::{Instruction, LONGEST, decode};
use puck_recompiler::{Guest, Refusal, Shader, reachable};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// How much code is listed on the way to an instruction that cannot be decoded.
const MAX_BROKEN_BYTES: u64 = 1 << 20;

/// The code of one shader, as runs of dwords.
#[derive(PartialEq, Eq, Hash)]
pub struct Code {
    stage: &'static str,
    entry: GuestAddress,
    wave64: bool,
    runs: Vec<(GuestAddress, Vec<u32>)>,
}

impl Code {
    /// All that `shader` can reach by direct branches; or else the code up to what is wrong with it, and that.
    pub fn of(shader: &Shader, memory: &mut dyn Guest) -> (Self, Option<Refusal>) {
        let (entry, mut trouble) = (shader.address, None);
        let mut extents: Vec<(GuestAddress, usize)> = Vec::new();
        match reachable(entry, memory) {
            Ok(instructions) => {
                for (address, Instruction { dwords, .. }) in instructions {
                    match extents.last_mut() {
                        Some((start, length)) if *start + 4 * *length as u64 == address => {
                            *length += usize::from(dwords)
                        }
                        _ => extents.push((address, dwords.into())),
                    }
                }
            }
            Err(refusal) => {
                let distance = refusal.address.get().wrapping_sub(entry.get());
                extents.extend((distance < MAX_BROKEN_BYTES).then_some((entry, distance as usize / 4 + 1)));
                trouble = Some(refusal);
            }
        }
        let runs = extents.into_iter().map(|(address, length)| {
            let mut words = vec![0; length];
            let mapped = memory.read(address, &mut words);
            words.truncate(mapped);
            (address, words)
        });
        let (stage, wave64) = (shader.state.stage.name(), shader.state.wave64);
        (Self { stage, entry, wave64, runs: runs.collect() }, trouble)
    }

    /// Tells it from other code, wherever that lies.
    pub(crate) fn fingerprint(&self) -> u32 {
        let hash = |seed, (_, words): &(_, Vec<u32>)| xxh3_64_with_seed(bytemuck::cast_slice(words), seed);
        self.runs.iter().fold(0, hash) as u32
    }

    /// Writes a heading, and then each instruction with its address and its dwords.
    pub fn list(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(
            out,
            "; {} shader at {}, wave{}",
            self.stage,
            self.entry,
            if self.wave64 { 64 } else { 32 }
        )?;
        self.runs
            .iter()
            .try_for_each(|(address, words)| sweep(out, *address, words, self.wave64).map(drop))?;
        writeln!(out)
    }
}

/// Lists `words` from first to last, and returns what is wrong with the first that is no instruction.
pub fn sweep(
    out: &mut impl Write,
    start: GuestAddress,
    words: &[u32],
    wave64: bool,
) -> io::Result<Option<String>> {
    let (mut at, mut first_error) = (0, None);
    while at < words.len() {
        let address = start + 4 * at as u64;
        let (text, dwords, remark) = match decode(&words[at..words.len().min(at + LONGEST)]) {
            Ok(instruction) => {
                let target =
                    instruction.branch_target(address.get()).map(|target| format!(" -> {target:012x}"));
                (
                    instruction.display(wave64).to_string(),
                    instruction.dwords.into(),
                    target.unwrap_or_default(),
                )
            }
            Err(error) => {
                first_error.get_or_insert_with(|| format!("{error} (code at {address})"));
                (format!(".long {:#010x}", words[at]), 1, format!(" ({error})"))
            }
        };
        let encoding: String = words[at..at + dwords].iter().map(|word| format!(" {word:08x}")).collect();
        writeln!(out, "    {text:<64} ; {:012x}:{encoding}{remark}", address.get())?;
        at += dwords;
    }
    Ok(first_error)
}
