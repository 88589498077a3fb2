//! Shaders are translated once, and again when their code changes.

use puck_hardware::registers::{ComputePgmHi, ComputePgmLo};
use puck_tests::{Buffer, Machine, assemble};

fn store(value: u32) -> String {
    format!("v_mov_b32 v1, {value}\nbuffer_store_dword v1, off, s[0:3], 0")
}

fn code(value: u32) -> Vec<u32> {
    assemble(&format!("{}\ns_endpgm", store(value)), 64)
}

#[test]
fn the_same_code_elsewhere_is_not_translated_again() {
    let mut machine = Machine::new();
    let results = [0, 1].map(|_| machine.buffer(&[0u32]));
    for result in results {
        machine.compute_shader([1, 1, 1], &result.raw(), &store(7)).dispatch([1, 1, 1]);
    }
    let report = machine.run();
    assert_eq!((report.shaders_compiled, report.pipelines_created), (1, 1));
    assert_eq!(results.map(|result| machine.read::<u32>(result)[0]), [7, 7]);
}

#[test]
fn rewritten_code_is_what_runs() {
    type Rewrite = fn(&mut Machine, Buffer, &[u32]);
    let by_cpu: Rewrite = |machine, shader, words| {
        machine.run();
        machine.gpu.write(shader.address, bytemuck::cast_slice(words)).unwrap();
    };
    let by_packet: Rewrite = |machine, shader, words| _ = machine.write(shader.address, words);
    let by_copy: Rewrite = |machine, shader, words| {
        let source = machine.buffer(words);
        machine.copy(shader.address, source.address, source.size);
    };
    let mut machine = Machine::new();
    let (result, shader) = (machine.buffer(&[0u32]), machine.buffer(&code(0)));
    machine
        .compute_shader([1, 1, 1], &result.raw(), "")
        .set_base::<ComputePgmLo, ComputePgmHi>(0, shader.address);
    for (rewrite, value) in [by_cpu, by_packet, by_copy].into_iter().zip(1..) {
        machine.dispatch([1, 1, 1]).barrier();
        rewrite(&mut machine, shader, &code(value));
        machine.barrier();
        machine.dispatch([1, 1, 1]).run();
        assert_eq!(machine.read::<u32>(result), [value]);
    }
}
