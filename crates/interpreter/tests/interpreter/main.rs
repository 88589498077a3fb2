//! The interpreter, held against the CPU and against values worked out from the ISA guide.

mod against_cpu;
mod by_hand;

use puck_interpreter::{Dispatch, Error, Memory};

const CODE: u64 = 0x10_0000;
const INPUT: u64 = 0x1_0000_0000;
const OUTPUT: u64 = 0x2_0000_0000;
const SCRATCH: u64 = 0x3_0000_0000;

/// The output, which is as long as the input and starts as zeros.
fn run(dispatch: Dispatch, code: &[u32], input: &[u32]) -> Result<Vec<u32>, Error> {
    let mut memory = Memory::default();
    memory.map(CODE, bytemuck::cast_slice(code));
    memory.map(INPUT, bytemuck::cast_slice(input));
    memory.map(OUTPUT, &vec![0; 4 * input.len()]);
    memory.map(SCRATCH, &vec![0; 4 * dispatch.scratch_bytes as usize]);
    Dispatch { code: CODE, ..dispatch }.run(&mut memory)?;
    Ok(memory.tail(OUTPUT).unwrap().as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}
