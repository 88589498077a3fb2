//! Translation time per instruction, from 100 to 50,000 instructions, for several shapes of program.
//!
//! With `--once`, each is translated once, for counting under callgrind.

use std::time::Instant;

#[path = "../tests/recompiler/case.rs"]
mod case;

use case::Case;

const SIZES: [usize; 4] = [100, 1_000, 10_000, 50_000];

/// Each shape is a piece of five instructions that is repeated; `#` is the piece's number, `@` the next
/// one's and `<` the last one's.
const SHAPES: [(&str, &str); 9] = [
    (
        "arithmetic",
        "v_fma_f32 v1, v1, v2, v0\nv_add_nc_u32 v2, #, v1\nv_xor_b32 v1, v2, v1\ns_add_u32 s4, s4, #\nv_mul_f32 v1, s4, v1",
    ),
    (
        "memory",
        "v_lshlrev_b32 v2, 2, v1\nbuffer_load_dword v3, v2, s[0:3], 0 offen\ns_waitcnt vmcnt(0)\nv_add_nc_u32 v1, v3, v1\nbuffer_store_dword v1, v2, s[0:3], 0 offen",
    ),
    (
        "branches",
        "v_cmp_lt_u32 vcc, #, v1\ns_and_saveexec_b64 s[20:21], vcc\ns_cbranch_execz top#\nv_add_nc_u32 v1, v0, v1\ntop#: s_mov_b64 exec, s[20:21]",
    ),
    (
        "loops",
        "s_mov_b64 s[20:21], exec\ntop#: v_add_nc_u32 v1, v0, v1\nv_cmpx_gt_u32 #, v1\ns_cbranch_execnz top#\ns_mov_b64 exec, s[20:21]",
    ),
    (
        "crossing jumps",
        "top#: s_bitcmp1_b32 s4, #\ns_cbranch_scc1 mid@\nv_add_nc_u32 v1, v0, v1\nmid#: s_cmp_lt_u32 s5, #\ns_cbranch_scc1 top@",
    ),
    (
        "irreducible",
        "s_cbranch_scc1 mid#\ntop#: v_add_nc_u32 v1, v0, v1\nmid#: s_add_u32 s4, s4, s5\ns_cbranch_scc1 top#\ns_cmp_lt_u32 s4, #",
    ),
    (
        "two-way chain",
        "top#: s_add_u32 s4, s4, s5\ns_cbranch_scc1 mid@\nmid#: v_add_nc_u32 v1, v0, v1\ns_cbranch_vccz top@\ns_cbranch_execz top<",
    ),
    (
        "early exits",
        "s_bitcmp1_b32 s4, #\ns_cbranch_scc0 top#\ns_endpgm\ntop#: v_add_nc_u32 v1, v0, v1\nbuffer_store_dword v1, off, s[0:3], 0",
    ),
    (
        "exchanges",
        "v_cmp_lt_u32 vcc, #, v1\nds_write_b32 v9, v1\nv_cndmask_b32 v2, 0, 4, vcc\nds_read_b32 v1, v2\nv_mov_b32_dpp v1, v1 row_shr:1",
    ),
];

fn program(piece: &str, size: usize) -> Case {
    let pieces = size / 5;
    let numbered = |at: usize| {
        let numbers = [("#", at), ("@", at + 1), ("<", at.saturating_sub(1))];
        numbers
            .iter()
            .fold(format!("{piece}\n"), |text, (sign, number)| text.replace(sign, &number.to_string()))
    };
    let body = (0..pieces).map(numbered);
    let end = format!("top{pieces}: mid{pieces}: buffer_store_dword v1, off, s[0:3], 0");
    let mut case = Case::new(&body.chain([end]).collect::<String>());
    case.user_data(&[0x20_0000, 0, 4096, 0x3101_6fac]).memory.0.push((0x20_0000, vec![0; 1024]));
    case
}

/// Callgrind finds this by its name.
#[inline(never)]
fn seconds(case: &mut Case) -> f64 {
    let start = Instant::now();
    case.translate().expect("the program is translated");
    start.elapsed().as_secs_f64()
}

fn main() {
    let once = std::env::args().any(|argument| argument == "--once");
    println!("{:16}{}  last/first", "µs each", SIZES.map(|size| format!("{size:>8}")).concat());
    for (name, piece) in SHAPES {
        let times = SIZES.map(|size| {
            let (mut case, repeats) = (program(piece, size), if once { 1 } else { (100_000 / size).max(5) });
            (0..repeats).map(|_| seconds(&mut case)).fold(f64::INFINITY, f64::min) * 1e6 / size as f64
        });
        println!("{name:16}{}{:12.2}", times.map(|time| format!("{time:8.2}")).concat(), times[3] / times[0]);
    }
}
