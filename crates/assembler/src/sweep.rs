//! The instructions that LLVM knows, found by trying every opcode number on its disassembler.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::llvm_mc;

/// An instruction that LLVM decodes, and encodes to the same dwords again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    /// Its machine code.
    pub words: Vec<u32>,
    /// Its text.
    pub text: String,
}

impl Listed {
    /// The mnemonic, without the suffix of its encoding.
    pub fn mnemonic(&self) -> &str {
        let name = self.text.split(' ').next().unwrap_or_default();
        ["_e32", "_e64", "_sdwa", "_dpp"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
    }
}

/// Goes between two instructions, so that LLVM's output shows which it refused.
const MARKER: &str = "s_sleep 0x7777";

/// The machine code of each line, if LLVM accepts it.
pub fn assemble_each<'a>(
    processor: &str,
    wave64: bool,
    lines: impl Iterator<Item = &'a str>,
) -> Vec<Option<Vec<u32>>> {
    let source: String = lines.flat_map(|line| [line, "\n", MARKER, "\n"]).collect();
    let output = llvm_mc(processor, wave64, &["-show-encoding"], &source);
    let words = |part: &str| Some(part.lines().skip(1).find_map(parse)?.words);
    String::from_utf8_lossy(&output.stdout).split(MARKER).map(words).collect()
}

/// The instructions that the candidates start with. Those that LLVM refuses are left out.
pub fn disassemble(processor: &str, wave64: bool, candidates: &[Vec<u32>]) -> Vec<Listed> {
    // The brackets keep a refused candidate from running into the next.
    let mut input = String::new();
    for words in candidates {
        input.push('[');
        for byte in words.iter().flat_map(|word| word.to_le_bytes()) {
            write!(input, "{byte} ").expect("a string has room");
        }
        input.push_str("]\n0x77 0x77 0x8e 0xbf\n");
    }
    let output = llvm_mc(processor, wave64, &["-disassemble", "-show-encoding"], &input);
    let output = String::from_utf8_lossy(&output.stdout);
    let parts: Vec<_> = output.split(MARKER).collect();
    assert_eq!(parts.len(), candidates.len() + 1, "llvm-mc-19 stopped early");
    let first_lines = parts.iter().map(|part| part.lines().nth(1).and_then(parse));
    first_lines
        .zip(candidates)
        .filter_map(|(listed, words)| listed.filter(|it| words.starts_with(&it.words)))
        .collect()
}

fn parse(line: &str) -> Option<Listed> {
    let (text, encoding) = line.split_once("; encoding: [")?;
    let bytes =
        encoding.trim_end_matches(']').split(',').map(|byte| u8::from_str_radix(byte.get(2..)?, 16).ok());
    let words = crate::dwords(&bytes.collect::<Option<Vec<_>>>()?);
    // LLVM prints some fields that it does not accept, with a remark.
    (!text.contains("/*")).then(|| Listed { words, text: text.trim().replace("  ", " ") })
}

/// For each encoding: the lowest bit and the width of its opcode field, and dwords to try it in.
/// They differ in which operand fields are zero, since LLVM wants that of the unused ones.
const ENCODINGS: &[(u32, u32, &[[u32; 2]])] = &[
    (23, 7, &[[0x8004_0c08, 0x1234_5678], [0x8000_0c08, 0x1234_5678]]),
    (8, 8, &[[0xbe84_0008, 0], [0xbe80_0008, 0], [0xbe84_0000, 0]]),
    (16, 8, &[[0xbf00_0408, 0], [0xbf00_0000, 0]]),
    (18, 8, &[[0xf400_0402, 0xfa00_0004], [0xf400_0002, 0xfa00_0004], [0xf400_0400, 0], [0xf400_0000, 0]]),
    (25, 6, &[[0x0002_0908, 0x1234]]),
    (9, 8, &[[0x7e02_0108, 0], [0x7e00_0000, 0]]),
    (17, 8, &[[0x7c00_0908, 0]]),
    (16, 10, &[[0xd400_0004, 0x0462_2108], [0xd400_0004, 0x0062_2108], [0xd400_0004, 0x0060_2108]]),
    (
        16,
        10,
        &[[0xd400_0004, 0x0002_2108], [0xd400_0004, 0x2108], [0xd400_0004, 0x2008], [0xd400_0004, 0x108]],
    ),
    (16, 10, &[[0xd400_007e, 0x0002_2108], [0xd400_0004, 0x0002_2008], [0xd400_0004, 0x0462_2008]]),
    (16, 10, &[[0xd400_0000, 0]]),
    (16, 7, &[[0xcc00_4004, 0x1c62_2108], [0xcc00_4004, 0x1802_2108]]),
    (16, 2, &[[0xc810_0001, 0]]),
    (18, 8, &[[0xd800_0000, 0], [0xd802_0000, 0]]),
    (18, 7, &[[0xdc00_0000, 0x007d_0000], [0xdc00_4000, 0x007d_0000], [0xdc00_8000, 0x007d_0000]]),
    (18, 7, &[[0xdc01_0000, 0x007d_0000], [0xdc01_8000, 0x007d_0000]]),
    (18, 8, &[[0xe000_0000, 0], [0xe000_4000, 0]]),
    (16, 3, &[[0xe8b0_0000, 0x0801_0400], [0xe8b0_0000, 0x0821_0400]]),
    (18, 7, &[[0xf000_0108, 0x0002_0410], [0xf000_0308, 0x0002_0410], [0xf000_0109, 0x0002_0410]]),
    (18, 7, &[[0xf000_9f01, 0x0002_0410], [0xf000_0131, 0x0002_0410]]),
    (0, 0, &[[0xf800_000f, 0x0403_0201]]),
];

/// One example of every encoding of every instruction that LLVM has for a processor, in wave64.
pub fn instruction_set(processor: &str) -> Vec<Listed> {
    let candidates: Vec<_> = ENCODINGS
        .iter()
        .flat_map(|&(lowest, bits, fillers)| {
            fillers.iter().flat_map(move |[first, second]| {
                (0..1 << bits).map(move |opcode: u32| vec![first | opcode << lowest, *second])
            })
        })
        .collect();
    let mut examples = BTreeMap::new();
    for listed in disassemble(processor, true, &candidates) {
        examples.entry((listed.mnemonic().to_owned(), listed.words[0] >> 26)).or_insert(listed);
    }
    examples.into_values().collect()
}
