//! Any sequence of instructions is either refused or becomes a module that the validator accepts.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use puck_hardware::registers::*;
use puck_isa::{Class, LONGEST};
use puck_recompiler::{Linkage, Primitive, Shader, translate};

use crate::case::{CODE, Case};

const END: u32 = 0xbf81_0000;

/// The first bits of each encoding, and how many they are.
const ENCODINGS: [(u32, u32); 16] = [
    (0b0, 1),
    (0b011_1110, 7),
    (0b011_1111, 7),
    (0b10, 2),
    (0b1_0111_1101, 9),
    (0b1_0111_1110, 9),
    (0b11_0010, 6),
    (0b11_0011, 6),
    (0b11_0101, 6),
    (0b11_0110, 6),
    (0b11_0111, 6),
    (0b11_1000, 6),
    (0b11_1010, 6),
    (0b11_1100, 6),
    (0b11_1101, 6),
    (0b11_1110, 6),
];

/// Random bits that decode. Most are zero, so that instructions often share registers.
fn instruction(random: &mut impl FnMut() -> u32) -> Vec<u32> {
    let (prefix, bits) = ENCODINGS[random() as usize % ENCODINGS.len()];
    loop {
        let mut words: [u32; LONGEST] = std::array::from_fn(|_| random() & random() & random());
        words[0] = prefix << (32 - bits) | (words[0] | random() & 0x03ff_0000) & u32::MAX >> bits;
        match puck_isa::decode(&words) {
            Ok(found) if matches!(found.op.class(), Class::Branch(_) | Class::Call | Class::Jump) => {}
            Ok(found) => return words[..found.dwords.into()].to_vec(),
            Err(_) => {}
        }
    }
}

/// Instructions with conditional branches among them, and an end that stores and exports.
fn program(random: &mut impl FnMut() -> u32, ending: &[u32]) -> Vec<u32> {
    let mut parts: Vec<_> =
        (0..8).map(|_| if random().is_multiple_of(5) { vec![0] } else { instruction(random) }).collect();
    let starts: Vec<usize> = (0..=parts.len()).map(|at| parts[..at].iter().map(Vec::len).sum()).collect();
    for (at, part) in parts.iter_mut().enumerate().filter(|(_, part)| part[..] == [0]) {
        let distance = starts[random() as usize % starts.len()].wrapping_sub(starts[at + 1]);
        part[0] = 0xbf84_0000 + ((random() % 6) << 16) + u32::from(distance as u16);
    }
    [&parts.concat(), ending, &[END]].concat()
}

#[test]
fn random_instructions_never_panic() {
    let assemble = |source| puck_assembler::assemble(source, true);
    let endings = [
        assemble("global_store_dwordx2 v[2:3], v[0:1], off"),
        assemble("exp mrt0 v0, v1, v2, v3 done vm"),
        assemble("exp pos0 v0, v1, v2, v3 done"),
    ];
    let cases = std::env::var("PROPTEST_CASES").map_or(600, |cases| cases.parse().unwrap());
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 0, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let accepted = std::cell::Cell::new(0);
    let inputs = (0..3usize, any::<[u8; 32]>());
    let outcome = runner.run(&inputs, |(stage, seed)| {
        let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed);
        let mut random = || rng.next_u32();
        let code = program(&mut random, &endings[stage]);
        let mut case = Case::of_words(code.clone());
        case.options.fast_paths = random() % 8 != 0;
        let (registers, base) = (&mut case.registers, (CODE.get() >> 8) as u32);
        registers.set(ComputeDispatchInitiator(0).with_cs_w32_en(random() % 2 == 0));
        registers.set(SpiShaderPgmLoPs(base));
        registers.set(SpiShaderPgmLoVs(base));
        registers.set(SpiShaderPgmRsrc2Ps(0).with_user_sgpr(16));
        registers.set(SpiShaderColFormat(random() % 10));
        registers.set(SpiPsInputAddr(random()));
        for at in 0..16 {
            let word = random();
            registers.set_at(at, ComputeUserData(word));
            registers.set_at(at, SpiShaderUserDataPs(word));
        }
        let linkage = Linkage { primitive: Primitive::Triangle, varyings: &[], assist: Default::default() };
        let shader = match stage {
            0 => Shader::compute(registers).unwrap(),
            1 => Shader::pixel(registers, Primitive::Triangle),
            _ => Shader::geometry(registers, &linkage).unwrap(),
        };
        if let Ok(translation) = translate(&shader, registers, &mut case.memory, &case.options) {
            let verdict = puck_validator::Shader::validate(&translation.spirv, &case.options.enabled);
            prop_assert!(verdict.is_ok(), "{:?} for {code:#x?}", verdict.err());
            accepted.set(accepted.get() + 1);
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(accepted.get() > cases / 10, "only {} programs were translated", accepted.get());
}

#[test]
fn a_vote_behind_a_long_chain_of_first_lanes_takes_little_stack() {
    let link = "v_readfirstlane_b32 s8, v0\nv_cmpx_eq_u32 s8, v0\n";
    let vote = "s_cbranch_execz end\nglobal_store_dword v0, v0, s[4:5]\nend:";
    let mut case = Case::new(&format!("{}{vote}", link.repeat(5000)));
    let thread = std::thread::Builder::new().stack_size(512 << 10);
    let translated =
        thread.spawn(move || case.translate().map(|it| it.instructions)).unwrap().join().unwrap();
    assert_eq!(translated, Ok(10_003));
}
