//! The tables in `docs/instructions.md`: what becomes of each instruction that LLVM knows.

use std::collections::{BTreeMap, BTreeSet};

use puck_assembler::{Listed, PROCESSORS, assemble, instruction_set};
use puck_features::Enabled;
use puck_hardware::registers::*;
use puck_hardware::{Guest, GuestAddress};
use puck_isa::{Encoding, Op};
use puck_recompiler::{Cause, Options, Primitive, Shader, translate};

use crate::{cases, control};

const DOCUMENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/instructions.md");
const MARKER: &str = "<!-- What follows is written by the test coverage::the_document_is_current. -->\n";

/// Gives LLVM's examples a sampler in `s[0:3]`, and a 2D image of one float channel in `s[8:15]`.
const PROLOGUE: &str =
    "s_mov_b32 s8, 0x2000\ns_mov_b32 s9, 0xc1600000\ns_mov_b32 s10, 0x800fc00f\ns_mov_b32 s11, 0x91b00fac";

/// Those whose example from LLVM has an operand that means nothing.
const EXAMPLES: [&str; 8] = [
    "s_setpc_b64 s[20:21]",
    "s_swappc_b64 s[4:5], s[20:21]",
    "s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)",
    "s_getreg_b32 s4, hwreg(HW_REG_MODE)",
    "s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s4",
    "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), 3",
    "ds_ordered_count v0, v0 gds",
    "exp mrt0 v0, v1, v2, v3 done vm",
];

/// Memory that holds a program at address 0, and ends of programs everywhere else.
struct Program(Vec<u32>, u32);

impl puck_recompiler::Guest for Program {
    fn read(&mut self, address: GuestAddress, words: &mut [u32]) -> usize {
        let code = self.0.iter().skip(address.get() as usize / 4).chain(std::iter::repeat(&self.1));
        words.iter_mut().zip(code).map(|(word, value)| *word = *value).count()
    }

    fn contiguous(&mut self, _: GuestAddress, _: u64) -> bool {
        true
    }
}

/// Why a program is translated neither as a compute shader nor as a pixel shader, if that is so.
fn refusal(mut program: Program, guest: Guest) -> Option<Cause> {
    let mut registers = Registers::new(guest);
    registers.set(ComputeNumThreadX(64));
    registers.set(ComputeNumThreadY(1));
    registers.set(ComputeNumThreadZ(1));
    registers.set(SpiPsInputEna(0).with_persp_center_ena(true));
    registers.set(SpiPsInputAddr(registers.get::<SpiPsInputEna>().0));
    let options = Options::new(Enabled::typical());
    let shaders = [Shader::pixel(&registers, Primitive::Triangle), Shader::compute(&registers).unwrap()];
    let [pixel, compute] = shaders.map(|shader| translate(&shader, &registers, &mut program, &options).err());
    pixel.and(compute).map(|refusal| refusal.cause)
}

fn tables() -> String {
    let [prologue, end] =
        [&format!("{PROLOGUE}\ns_mov_b64 s[20:21], 0x1000"), "s_endpgm"].map(|text| assemble(text, true));
    let mut outcomes = BTreeMap::new();
    for (processor, guest) in PROCESSORS.into_iter().zip([Guest::Ps5, Guest::Navi21, Guest::Navi10]) {
        for listed in instruction_set(processor) {
            let op = *Op::ALL.iter().find(|op| op.name() == listed.mnemonic()).expect("a row of the table");
            let Listed { words, .. } = listed;
            outcomes.entry(op).or_insert_with(|| {
                let better = EXAMPLES.iter().find(|text| text.split(' ').next() == Some(op.name()));
                let words = better.map_or(words, |text| assemble(text, true));
                refusal(Program([&prologue[..], &words].concat(), end[0]), guest)
            });
        }
    }
    let column = |op: Op| {
        if outcomes[&op].is_some() { 2 } else { usize::from(!cases::covers(op) && !control::covers(op)) }
    };
    let row = |name: &str, chosen: &dyn Fn(Op) -> bool| {
        let ops = || outcomes.keys().copied().filter(|&op| chosen(op));
        let [compared, translated, refused] =
            [0, 1, 2].map(|at| ops().filter(|&op| column(op) == at).count());
        format!("| {name} | {} | {compared} | {translated} | {refused} |\n", ops().count())
    };
    let encodings: BTreeSet<Encoding> = outcomes.keys().map(|op| op.encoding()).collect();
    let mut text = String::from(
        "\n| Encoding | In LLVM | Compared | Only translated | Refused |\n| --- | ---: | ---: | ---: | ---: |\n",
    );
    text.extend(
        encodings.iter().map(|&it| row(&format!("{it:?}").to_uppercase(), &|op| op.encoding() == it)),
    );
    text += &row("All", &|_| true);
    let refused =
        outcomes.iter().filter_map(|(op, cause)| Some(format!("| `{op}` | {} |\n", cause.as_ref()?)));
    text + "\n| Refused | Message |\n| --- | --- |\n" + &refused.collect::<String>()
}

/// With `PUCK_TEST_WRITE` set, this writes the tables instead.
#[test]
fn the_document_is_current() {
    let document = std::fs::read_to_string(DOCUMENT).unwrap();
    let (prose, written) = document.split_once(MARKER).expect("the marker");
    if std::env::var_os("PUCK_TEST_WRITE").is_some() {
        std::fs::write(DOCUMENT, [prose, MARKER, &tables()].concat()).unwrap();
    } else {
        assert_eq!(written, tables(), "run this test with PUCK_TEST_WRITE=1");
    }
}
