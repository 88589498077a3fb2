//! Work whose arguments, predicates and commands are written by shaders.
//!
//! With fast paths the CPU must not wait for them. Without, it does, and the results are the same.

use puck_command_processor::{Commands, Comparison, Header, IndexType, Opcode, Queue};
use puck_features::Feature;
use puck_gpu::Config;
use puck_hardware::Guest;
use puck_hardware::registers::*;
use puck_tests::{Buffer, Image, Machine, Shape, TexelFormat, Topology, Vertex, config, rectangle};

const AUTO_INDEX: u32 = 2;
const OPAQUE: u32 = 0x42;
const COUNT_IN_MEMORY: u32 = 1 << 30;
const WITH_DRAW_INDEX: u32 = 1 << 31;
const START_COMPUTE: u32 = 0x5;
const IF_DWORD: u32 = 0x4_0100;
const UNLESS_DWORD: u32 = 0x4_0000;
const IF_SAMPLES: u32 = 0x1_0100;
const UNLESS_OVERFLOW: u32 = 0x2_0100;
const ACCUMULATE: u32 = 1 << 31;
const MEMORY_TO_REGISTER: u32 = 1;
const REGISTER_TO_MEMORY: u32 = 5 << 8;

/// Runs `test` with fast paths, which must wait `waits` times, also through mirrors, and then without them.
fn on_both_paths(waits: u64, test: impl Fn(&mut Machine)) {
    for (fast_paths, promote) in [(true, false), (true, true), (false, false)] {
        println!("fast paths: {fast_paths}, mirrors: {promote}");
        let mut machine =
            Machine::with(Config { fast_paths, promote: Some(promote), ..config(Guest::Navi21) });
        test(&mut machine);
        let made = machine.gpu.report().waits;
        assert!(if fast_paths { made == waits } else { made > 0 }, "{made} waits");
    }
}

/// Has a shader write `words` to a new buffer, before the packets that follow.
pub fn by_shader(machine: &mut Machine, words: &[u32]) -> Buffer {
    let target = machine.buffer(&vec![0; words.len()]);
    write_by_shader(machine, target, words);
    target
}

fn write_by_shader(machine: &mut Machine, target: Buffer, words: &[u32]) {
    let source = machine.buffer(words);
    let copy = "v_lshlrev_b32 v0, 2, v0
                buffer_load_dword v1, v0, s[0:3], 0 offen
                s_waitcnt vmcnt(0)
                buffer_store_dword v1, v0, s[4:7], 0 offen";
    machine
        .compute_shader([64, 1, 1], &[source.raw(), target.raw()].concat(), copy)
        .dispatch([1; 3])
        .barrier();
}

/// Rectangle `n` is six vertices over pixel `n` of the first row. The shader adds s12 to a vertex's id, moves
/// down by its instance and s13, and has the value of entry s14 of a table.
fn columns(machine: &mut Machine) -> Image {
    columns_through(machine, "")
}

/// The same, with `more` run on each vertex before it is exported.
pub fn columns_through(machine: &mut Machine, more: &str) -> Image {
    let target = machine.color_target(Shape::COLOR);
    let vertices: Vec<_> = (0..8).flat_map(|x| rectangle(x..x + 1, 0..1)).collect();
    let vertices = machine.buffer(&vertices).records(size_of::<Vertex>() as u32, TexelFormat::RGBA32_FLOAT);
    let values = machine.buffer(&[1.0f32, 2.0, 3.0, 4.0]).raw();
    let fetch = "v_add_nc_u32 v5, s12, v5
                  buffer_load_dwordx4 v[10:13], v5, s[8:11], 0 idxen
                  s_lshl_b32 s0, s14, 2
                  s_buffer_load_dword s0, s[16:19], s0
                  v_add_nc_u32 v8, s13, v8
                  v_cvt_f32_u32 v8, v8
                  s_waitcnt vmcnt(0) lgkmcnt(0)
                  v_fmac_f32 v11, 0x3e800000, v8
                  v_mov_b32 v14, s0";
    let source = format!("{fetch}\n{more}\nexp pos0 v10, v11, v12, v13 done\nexp param0 v14, v14, v14, v14");
    machine.flat_pixel_shader().vertex_shader(&[vertices, [0; 4], values].concat(), &source);
    target
}

/// Where s12, s13 and s14 of that shader come from.
fn locations() -> [u32; 3] {
    [4, 5, 6].map(|at| SpiShaderUserDataGs::ROW.element(at).index())
}

pub fn multi_draw(
    machine: &mut Machine,
    opcode: Opcode,
    table: Buffer,
    [draws, stride]: [u32; 2],
    count: Option<Buffer>,
) {
    let ([vertex, instance, draw], [low, high]) = (locations(), table.pointer());
    let control = draw | WITH_DRAW_INDEX | count.map_or(0, |_| COUNT_IN_MEMORY);
    machine.packet(Opcode::SetBase, &[1, low, high]);
    let [low, high] = count.map_or([0; 2], Buffer::pointer);
    machine.packet(opcode, &[0, vertex, instance, control, draws, low, high, stride, 0]);
}

pub fn index_buffer(machine: &mut Machine, indices: Buffer, kind: IndexType, capacity: u32) {
    machine.packet(Opcode::IndexType, &[kind as u32]).packet(Opcode::IndexBase, &indices.pointer());
    machine.packet(Opcode::IndexBufferSize, &[capacity]);
}

fn predicate(machine: &mut Machine, control: u32, on: Buffer) {
    machine.packet(Opcode::SetPredication, &[&[control], &on.pointer()[..]].concat());
}

fn predicated(machine: &mut Machine, opcode: Opcode, body: &[u32]) {
    let header = Header(Commands::default().packet(opcode, body).words()[0]);
    machine.raw(&[header.with_predicate(true).0]).raw(body);
}

#[test]
fn a_multi_draw_takes_its_count_and_arguments_from_a_shader() {
    on_both_paths(0, |machine| {
        let target = columns(machine);
        let table = by_shader(machine, &[12, 1, 0, 0, 9, 6, 2, 18, 1, 9, 6, 0, 0, 0, 9, 48, 8, 0, 0, 9]);
        let count = by_shader(machine, &[3]);
        multi_draw(machine, Opcode::DrawIndirectMulti, table, [4, 20], Some(count));
        machine.expect_rows(&target, &["11......", "...2....", "...2...."]);
    });
}

#[test]
fn a_later_draw_sees_the_user_data_of_the_last_indirect_one() {
    on_both_paths(0, |machine| {
        let target = columns(machine);
        let (table, none) = (by_shader(machine, &[6, 1, 0, 0, 6, 1, 12, 1]), by_shader(machine, &[0]));
        multi_draw(machine, Opcode::DrawIndirectMulti, table, [2, 16], None);
        multi_draw(machine, Opcode::DrawIndirectMulti, table, [1, 16], Some(none));
        machine.instances(2).draw(12);
        machine.expect_rows(&target, &["1.......", "..22....", "..22...."]);
    });
}

#[test]
fn registers_that_an_indirect_draw_wrote_are_waited_for_when_a_packet_reads_them() {
    on_both_paths(1, |machine| {
        let (target, seen) = (columns(machine), machine.buffer(&[0u32]));
        let (table, [vertex, instance, _]) = (by_shader(machine, &[6, 2, 30, 1]), locations());
        let ([low, high], register) = (seen.pointer(), Space::Sh.base() + vertex);
        machine.packet(Opcode::SetBase, &[&[1], &table.pointer()[..]].concat());
        machine.packet(Opcode::DrawIndirect, &[0, vertex, instance, AUTO_INDEX]);
        machine.packet(Opcode::CopyData, &[REGISTER_TO_MEMORY, register, 0, low, high]).draw(12);
        machine.expect_rows(&target, &["........", ".....11.", ".....11."]);
        assert_eq!(machine.read::<u32>(seen), [30]);
    });
}

#[test]
fn indexed_indirect_draws_read_zeroes_past_their_buffer() {
    // The second draw's last index is past the end. With vertex 0 in its place, its second triangle is the
    // upper left half of the pixels 4 to 7; with the 23 that lies there, it would be a sliver.
    let indices = [23u8, 23, 0, 1, 2, 3, 4, 5, 0, 0, 0, 19, 2, 23];
    on_both_paths(0, |machine| {
        for (kind, buffer) in [
            (IndexType::U8, machine.buffer(&indices)),
            (IndexType::U16, machine.buffer(&indices.map(u16::from))),
            (IndexType::U32, machine.buffer(&indices.map(u32::from))),
        ] {
            let target = columns(machine);
            let table = by_shader(machine, &[6, 1, 1, 6, 0, 600, 1, 7, 24, 1]);
            index_buffer(machine, Buffer { address: buffer.address + kind.bytes(), ..buffer }, kind, 12);
            multi_draw(machine, Opcode::DrawIndexIndirectMulti, table, [2, 20], None);
            machine.expect_rows(&target, &[".1......", "....22.."]);
        }
    });
}

#[test]
fn indices_that_a_shader_wrote_restart_an_indirect_strip() {
    on_both_paths(0, |machine| {
        for restart in [0xffff, 77] {
            let target = columns(machine);
            let indices = [0u16, 1, 2, 4, restart, 12, 13, 14, 16, 0];
            let indices = by_shader(machine, &bytemuck::pod_collect_to_vec(&indices));
            let table = by_shader(machine, &[9, 1, 0, 0, 0]);
            machine.topology(Topology::TriangleStrip).set(GeMultiPrimIbResetEn(0).with_reset_en(true));
            machine.set(VgtMultiPrimIbResetIndx(restart.into()));
            index_buffer(machine, indices, IndexType::U16, 10);
            multi_draw(machine, Opcode::DrawIndexIndirectMulti, table, [1, 20], None);
            machine.expect_rows(&target, &["1.1....."]);
        }
    });
}

#[test]
fn quads_that_the_cpu_must_list_wait_for_their_arguments() {
    on_both_paths(1, |machine| {
        let (target, indices) = (columns(machine), machine.buffer(&[0u16, 7, 10, 2]));
        let table = by_shader(machine, &[4, 1, 0, 6, 0]);
        index_buffer(machine.topology(Topology::Quads), indices, IndexType::U16, 4);
        multi_draw(machine, Opcode::DrawIndexIndirectMulti, table, [1, 20], None);
        machine.expect_rows(&target, &[".11....."]);
    });
}

#[test]
fn a_draw_takes_its_count_from_a_filled_size() {
    on_both_paths(0, |machine| {
        let target = columns(machine);
        let [low, high] = by_shader(machine, &[8 + 18 * 12 + 11]).pointer();
        let filled = VgtStrmoutDrawOpaqueBufferFilledSize::ROW.offset.absolute();
        machine.packet(Opcode::CopyData, &[MEMORY_TO_REGISTER, low, high, filled, 0]);
        machine.set(VgtStrmoutDrawOpaqueOffset(8)).set(VgtStrmoutDrawOpaqueVertexStride(12));
        machine.instances(2).packet(Opcode::DrawIndexAuto, &[0, OPAQUE]);
        machine.expect_rows(&target, &["111.....", "111....."]);
    });
}

/// Sets a shader whose every workgroup adds s4 to the dword that is returned.
fn counter(machine: &mut Machine, step: u32) -> Buffer {
    let total = machine.buffer(&[0u32]);
    let add = "v_mov_b32 v1, s4\nbuffer_atomic_add v1, off, s[0:3], 0";
    machine.compute_shader([1; 3], &[&total.raw()[..], &[step]].concat(), add);
    total
}

#[test]
fn a_dispatch_takes_its_size_and_user_data_from_a_shader() {
    on_both_paths(0, |machine| {
        let [low, high] = by_shader(machine, &[5, 2, 3, 1000]).pointer();
        let total = counter(machine, 1);
        machine.packet(Opcode::LoadShRegIndex, &[low + 12, high, ComputeUserData::ROW.element(4).index(), 1]);
        machine.packet(Opcode::DispatchIndirect, &[low, high, START_COMPUTE]);
        machine.dispatch([1; 3]).run();
        assert_eq!(machine.read::<u32>(total), [31_000]);
    });
}

#[test]
fn an_indirect_dispatch_that_is_too_large_for_the_host_is_refused() {
    let mut machine = Machine::new();
    let [low, high] = by_shader(&mut machine, &[1, 1 << 30, 1]).pointer();
    let total = counter(&mut machine, 1);
    machine.packet(Opcode::DispatchIndirect, &[low, high, START_COMPUTE]);
    let report = machine.run_unchecked();
    assert!(
        matches!(&report.skipped[..], [it] if it.reason.contains("workgroups") && it.count == 1),
        "{report:?}"
    );
    assert_eq!(machine.read::<u32>(total), [0]);
}

/// Draws rectangle `n` under each of eight predicates, of which every other one passes.
fn draw_under_predicates(machine: &mut Machine) {
    const VALID: u32 = 1 << 31;
    let target = columns(machine);
    let [zero, seven] = [0, 7].map(|value| by_shader(machine, &[value]));
    let [hidden, visible] = [5, 6].map(|end| {
        let query = [&[0, VALID, 0, VALID, 5, VALID, end, VALID, 0, 0, 9, VALID][..], &[0; 52]].concat();
        by_shader(machine, &query)
    });
    let [fitted, overflowed] =
        [4, 3].map(|written| by_shader(machine, &[1, VALID, 1, VALID, 4, VALID, written, VALID]));
    let tests = [
        (IF_DWORD, seven),
        (IF_DWORD, zero),
        (UNLESS_DWORD, zero),
        (IF_SAMPLES, hidden),
        (IF_SAMPLES | ACCUMULATE, visible),
        (UNLESS_OVERFLOW, overflowed),
        (UNLESS_OVERFLOW, fitted),
        (UNLESS_DWORD, seven),
    ];
    for (column, (control, source)) in (0..).zip(tests) {
        predicate(machine, control, source);
        if source.address == visible.address {
            predicate(machine, control, hidden);
        }
        machine.set_at(4, SpiShaderUserDataGs(6 * column));
        predicated(machine, Opcode::DrawIndexAuto, &[6, AUTO_INDEX]);
    }
    machine.set_at(5, SpiShaderUserDataGs(1)).draw(6);
    machine.expect_rows(&target, &["1.1.1.1.", ".......1"]);
}

#[test]
fn draws_follow_each_kind_of_predicate() {
    on_both_paths(0, draw_under_predicates);
    draw_under_predicates(&mut Machine::without(&[Feature::ConditionalRendering]));
}

#[test]
fn dispatches_and_indirect_work_follow_a_predicate() {
    on_both_paths(0, |machine| {
        let (target, [vertex, instance, _]) = (columns(machine), locations());
        let [flag, table] =
            [&[1][..], &[6, 1, 0, 0, 6, 1, 6, 0, 3, 1, 1]].map(|words| by_shader(machine, words));
        let (total, [low, high]) = (counter(machine, 1), table.pointer());
        machine.packet(Opcode::SetBase, &[1, low, high]);
        for (control, offset, groups) in [(IF_DWORD, 0, 10), (UNLESS_DWORD, 16, 100)] {
            predicate(machine, control, flag);
            predicated(machine, Opcode::DrawIndirect, &[offset, vertex, instance, AUTO_INDEX]);
            predicated(machine, Opcode::DispatchDirect, &[groups, 1, 1, START_COMPUTE]);
            predicated(machine, Opcode::DispatchIndirect, &[low + 32, high, START_COMPUTE]);
        }
        machine.expect_rows(&target, &["1......."]);
        assert_eq!(machine.read::<u32>(total), [13]);
    });
}

#[test]
fn other_packets_wait_for_a_predicate_and_for_cond_exec() {
    const TO_MEMORY: u32 = 5 << 8;
    let mut machine = Machine::new();
    let marks = machine.buffer(&[0u32; 4]);
    let [low, high] = marks.pointer();
    for flag in [0, 1] {
        let source = by_shader(&mut machine, &[flag]);
        predicate(&mut machine, IF_DWORD, source);
        predicated(&mut machine, Opcode::WriteData, &[TO_MEMORY, low + 4 * flag, high, 7]);
        let [low, high] = by_shader(&mut machine, &[flag]).pointer();
        machine
            .packet(Opcode::CondExec, &[low, high, 0, 5])
            .write(marks.address + u64::from(8 + 4 * flag), &[9]);
    }
    machine.run();
    assert_eq!(machine.read::<u32>(marks), [0, 7, 0, 9]);
}

#[test]
fn commands_that_a_shader_wrote_are_the_ones_run() {
    for mut machine in Machine::variants() {
        let target = columns(&mut machine);
        let mut written = Commands::default();
        written.set_at(4, SpiShaderUserDataGs(12)).instances(2).draw(12);
        let buffer = by_shader(&mut machine, written.words());
        machine.call(written.at(buffer.address));
        machine.expect_rows(&target, &["..11....", "..11...."]);
    }
}

#[test]
fn packet_atomics_and_shaders_see_each_others_sums() {
    const ADD: u32 = 0x0f;
    const RESULT_TO_MEMORY: u32 = 6 | 5 << 8;
    for mut machine in Machine::variants() {
        let (total, old) = (counter(&mut machine, 1), machine.buffer(&[0u32]));
        machine.dispatch([5, 1, 1]).barrier();
        machine.packet(Opcode::AtomicMem, &[&[ADD], &total.pointer()[..], &[100, 0, 0, 0, 0]].concat());
        machine.packet(Opcode::CopyData, &[&[RESULT_TO_MEMORY, 0, 0], &old.pointer()[..]].concat());
        machine.dispatch([2, 1, 1]).run();
        assert_eq!([total, old].map(|buffer| machine.read::<u32>(buffer)[0]), [107, 5]);
    }
}

#[test]
fn compute_queues_and_graphics_take_turns_on_a_label_that_shaders_write() {
    const ROUNDS: u32 = 3;
    let mut machine = Machine::new();
    let state = machine.buffer(&[0u32; 2]);
    // Counts the turn, and appends the queue's digit to a number.
    let source = "buffer_load_dwordx2 v[1:2], off, s[0:3], 0 glc
                  s_waitcnt vmcnt(0)
                  v_add_nc_u32 v1, 1, v1
                  v_mad_u32_u24 v2, v2, 4, s4
                  buffer_store_dwordx2 v[1:2], off, s[0:3], 0";
    // Graphics comes last in each round, and is submitted first.
    for (place, queue) in [(2, Queue::Graphics), (1, Queue::Compute(0)), (0, Queue::Compute(5))] {
        *machine = Commands::default();
        machine.compute_shader([1; 3], &[&state.raw()[..], &[place + 1]].concat(), source);
        for round in 0..ROUNDS {
            machine.wait(state.address, Comparison::Equal, 3 * round + place);
            machine.dispatch([1; 3]).barrier();
        }
        let commands = std::mem::take(&mut *machine);
        let placed = machine.buffer(commands.words());
        machine.gpu.submit(queue, &[commands.at(placed.address)]);
    }
    assert!(machine.gpu.wait_idle().unwrap().is_empty());
    assert_eq!(machine.read::<u32>(state), [9, u32::from_str_radix("123123123", 4).unwrap()]);
    assert!(machine.gpu.report().is_clean());
}

#[test]
fn arguments_that_were_waited_for_are_read_anew_in_each_round() {
    let mut machine = Machine::with(Config { promote: Some(true), ..config(Guest::Navi21) });
    let (target, indices) = (columns(&mut machine), machine.buffer(&[0u16, 7, 10, 2]));
    let table = machine.buffer(&[0u32; 5]);
    index_buffer(machine.topology(Topology::Quads), indices, IndexType::U16, 4);
    for round in 0..3 {
        write_by_shader(&mut machine, table, &[4, 1, 0, 6 * round, round]);
        multi_draw(&mut machine, Opcode::DrawIndexIndirectMulti, table, [1, 20], None);
        machine.barrier();
    }
    machine.expect_rows(&target, &["11......", ".11.....", "..11...."]);
    assert_eq!(machine.gpu.report().waits, 3);
}
