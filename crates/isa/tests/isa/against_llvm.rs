//! Whatever LLVM disassembles, Puck decodes to the same length and the same instruction.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use puck_assembler::{Listed, PROCESSORS, assemble_each, disassemble, instruction_set};
use puck_isa::{LONGEST, Op, decode};

fn our_text(processor: &str, wave64: bool, words: &[u32]) -> String {
    match decode(words) {
        Ok(instruction) if usize::from(instruction.dwords) != words.len() => "another length".into(),
        Ok(mut instruction) => {
            if processor == "gfx1030" {
                instruction.op = instruction.op.on_gfx1030();
            }
            instruction.display(wave64).to_string()
        }
        Err(error) => error.to_string(),
    }
}

/// Texts may differ only where both assemble alike, or where LLVM's own does not assemble back.
fn assert_same(processor: &str, wave64: bool, listed: &[Listed]) {
    let texts = listed.iter().map(|it| (it, our_text(processor, wave64, &it.words)));
    let differing: Vec<_> = texts.filter(|(theirs, ours)| theirs.text != *ours).collect();
    let theirs = assemble_each(processor, wave64, differing.iter().map(|(theirs, _)| theirs.text.as_str()));
    let ours = assemble_each(processor, wave64, differing.iter().map(|(_, ours)| ours.as_str()));
    let (mut wrong, mut respelled) = (BTreeMap::new(), 0);
    for ((listed, text), (theirs, ours)) in differing.iter().zip(theirs.iter().zip(&ours)) {
        if theirs.as_ref() != Some(&listed.words) {
            continue;
        }
        respelled += 1;
        if theirs != ours {
            wrong.insert(
                listed.mnemonic(),
                format!("{:08x?}\n  LLVM {}\n  Puck {text}", listed.words, listed.text),
            );
        }
    }
    assert!(wrong.is_empty(), "{processor}:\n{}", wrong.into_values().collect::<Vec<_>>().join("\n"));
    assert!(respelled * 100 < listed.len(), "{respelled} of {} are spelled differently", listed.len());
}

#[test]
fn the_table_is_llvms_list() {
    let mut theirs = BTreeSet::new();
    for processor in PROCESSORS {
        let listed = instruction_set(processor);
        assert_same(processor, true, &listed);
        theirs.extend(listed.iter().map(|it| it.mnemonic().to_owned()));
    }
    // AMD's description of the instruction set has these, and LLVM does not.
    let is_in_llvm = |op: &&Op| !matches!(op, Op::image_gather4h_pck | Op::image_gather8h_pck);
    let ours: BTreeSet<_> = Op::ALL.iter().filter(is_in_llvm).map(|op| op.name().to_owned()).collect();
    assert_eq!(theirs.symmetric_difference(&ours).collect::<Vec<_>>(), [""; 0]);
}

/// An example with some runs of bits scrambled, and perhaps an SDWA, DPP or literal dword.
fn mutate(example: &Listed, rng: &mut Rng) -> Vec<u32> {
    let mut words = example.words.clone();
    if words[0] >> 31 == 0 && words.len() == 1 && rng.u8(..3) != 0 {
        let (code, mask) =
            [(233, !0), (234, !0), (249, 0x0606_06ff), (250, 0xff0c_7fff), (255, !0)][rng.usize(..5)];
        words[0] = words[0] & !0x1ff | code;
        words.push(rng.u32(..) & mask);
    }
    for _ in 0..rng.u8(1..6) {
        let (index, run) = (rng.usize(..words.len()), rng.u32(..256) >> rng.u8(..8));
        words[index] ^= run << rng.u8(..if index == 0 { 16 } else { 32 });
    }
    words.resize_with(LONGEST, || rng.u32(..) >> (16 * rng.u8(..2)));
    if words[0] & 0x8000_01ff == 249 {
        // LLVM's printer gives up at the reserved SDWA selections.
        for (lowest, reserved) in [(8, 7), (11, 3), (16, 7), (24, 7)] {
            words[1] ^= u32::from(words[1] >> lowest & reserved == reserved) << lowest;
        }
    }
    words
}

fn check_random_operands(processor: &str, wave64: bool) {
    let mut rng = Rng::with_seed(1);
    let examples = instruction_set(processor);
    let candidates: Vec<_> = examples.iter().cycle().take(45_000).map(|it| mutate(it, &mut rng)).collect();
    let mut listed = disassemble(processor, wave64, &candidates);
    // LLVM lets a result go to what can only be read.
    listed.retain(|it| {
        !it.text.split(' ').nth(1).is_some_and(|first| it.text.starts_with("v_") && first.starts_with("src_"))
    });
    assert!(listed.len() > 12_000, "only {} candidates are instructions", listed.len());
    assert_same(processor, wave64, &listed);
}

#[test]
fn random_operands_in_wave64_on_gfx1013() {
    check_random_operands("gfx1013", true);
}

#[test]
fn random_operands_in_wave32_on_gfx1030() {
    check_random_operands("gfx1030", false);
}
