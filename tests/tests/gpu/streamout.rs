//! Legacy streamout and the legacy geometry stage: what the front end tells the shaders, and what it counts.

use puck_command_processor::Opcode;
use puck_gpu::{Config, Guest};
use puck_hardware::registers::*;
use puck_tests::{Buffer, Machine, Topology, config};

/// The events that sample the counts of each stream.
const SAMPLE_STREAM: [u32; 4] = [0x320, 0x301, 0x302, 0x303];
pub const VALID: u64 = 1 << 63;

/// What buffers hold where nothing has been written.
const UNTOUCHED: u32 = 9;

/// After eight dwords of user data, leaves a lane on for each vertex that is streamed, with its place in v4.
pub const WRITE_PLACE: &str = "
    s_bfe_u32 s20, s8, 0x70010
    v_mbcnt_lo_u32_b32 v4, -1, 0
    v_mbcnt_hi_u32_b32 v4, -1, v4
    v_cmpx_gt_u32 s20, v4
    v_add_nc_u32 v4, s9, v4";

/// One of the four streamout buffers.
pub struct Outlet {
    index: u32,
    pub memory: Buffer,
}

impl Outlet {
    /// Binds an empty buffer with room for `vertices` of `stride` dwords.
    pub fn new(machine: &mut Machine, index: u32, stride: u32, vertices: u32) -> Self {
        let memory = machine.buffer(&vec![UNTOUCHED; (stride * vertices) as usize]);
        machine.set_at(index as usize, VgtStrmoutBufferSize(stride * vertices));
        machine.set_at(index as usize, VgtStrmoutVtxStride(stride));
        machine.packet(Opcode::StrmoutBufferUpdate, &[index << 8, 0, 0, 0, 0]);
        Self { index, memory }
    }

    /// Stores the filled size in bytes, and then forgets it.
    pub fn pause(&self, machine: &mut Machine) -> Buffer {
        let filled = machine.buffer(&[0u32]);
        let [low, high] = filled.pointer();
        machine.packet(Opcode::StrmoutBufferUpdate, &[self.index << 8 | 0x81, low, high, 0, 0]);
        filled
    }

    pub fn resume(&self, machine: &mut Machine, filled: Buffer) {
        let [low, high] = filled.pointer();
        machine.packet(Opcode::StrmoutBufferUpdate, &[self.index << 8 | 0x84, 0, 0, low, high]);
    }
}

/// Sets a legacy vertex shader that streams, with the rasteriser off.
pub fn vertex_stage(
    machine: &mut Machine,
    (stages, inputs): (VgtShaderStagesEn, SpiShaderPgmRsrc2Vs),
    user_data: &[u32],
    source: &str,
) {
    let (program, stages) = (machine.program(source), stages.with_vs_w32_en(machine.wave_size == 32));
    machine
        .set_base::<SpiShaderPgmLoVs, SpiShaderPgmHiVs>(0, program)
        .set(stages)
        .set(SpiShaderPgmRsrc1Vs(0).with_vgprs(3).with_vgpr_comp_cnt(3))
        .set(inputs.with_user_sgpr(user_data.len() as u32).with_so_en(true))
        .user_data(UserData::Vs, user_data)
        .set(PaClClipCntl(0).with_dx_rasterization_kill(true));
}

/// Has the primitives that a stream needed and has written so far stored.
pub fn sample(machine: &mut Machine, stream: usize) -> Buffer {
    let counts = machine.buffer(&[0u64; 2]);
    let [low, high] = counts.pointer();
    machine.packet(Opcode::EventWrite, &[SAMPLE_STREAM[stream], low, high]);
    counts
}

/// Streams 100 times the instance plus the vertex id to the first dword of each two in buffer 2.
pub fn stream_ids(machine: &mut Machine, vertices: u32) -> Outlet {
    let source = format!(
        "{WRITE_PLACE}
        v_lshl_add_u32 v4, v4, 1, s10
        v_lshlrev_b32 v4, 2, v4
        v_mad_u32_u24 v0, v3, 100, v0
        buffer_store_dword v0, v4, s[0:3], 0 offen"
    );
    let (outlet, inputs) =
        (Outlet::new(machine, 2, 2, vertices), SpiShaderPgmRsrc2Vs(0).with_so_base2_en(true));
    vertex_stage(machine, (VgtShaderStagesEn(0), inputs), &[outlet.memory.raw(); 2].concat(), &source);
    machine.set(VgtStrmoutConfig(0).with_streamout_0_en(true)).set(VgtStrmoutBufferConfig(1 << 2));
    outlet
}

pub fn with_gaps(
    values: impl IntoIterator<Item = u32>,
    (offset, stride): (u32, u32),
    vertices: u32,
) -> Vec<u32> {
    let record = |value| (0..stride).map(move |at| if at == offset { value } else { UNTOUCHED });
    values.into_iter().chain(std::iter::repeat(UNTOUCHED)).take(vertices as usize).flat_map(record).collect()
}

#[test]
fn strips_are_streamed_in_order_until_the_buffer_is_full() {
    for mut machine in Machine::variants() {
        let outlet = stream_ids(&mut machine, 3 * 201 + 2);
        machine.topology(Topology::TriangleStrip).draw(3).instances(3).draw(92);
        let counts = sample(&mut machine, 0);
        machine.run();

        let triangle =
            |instance: u32, i: u32| [i, i + 1 + i % 2, i + 2 - i % 2].map(|id| 100 * instance + id);
        let long_draw = (0..3).flat_map(|instance| (0..90).map(move |i| triangle(instance, i)));
        let ids = [triangle(0, 0)].into_iter().chain(long_draw).take(201).flatten();
        assert_eq!(machine.read::<u32>(outlet.memory), with_gaps(ids, (0, 2), 3 * 201 + 2));
        assert_eq!(machine.read::<u64>(counts), [271 | VALID, 201 | VALID]);
    }
}

#[test]
fn draws_whose_sizes_and_offsets_are_known_stream_within_one_pass() {
    let mut machine = Machine::new();
    let outlet = stream_ids(&mut machine, 8);
    machine.topology(Topology::Points);
    (0..4).for_each(|_| _ = machine.draw(3));
    let (filled, counts) = (outlet.pause(&mut machine), sample(&mut machine, 0));
    assert_eq!(machine.run().passes, 1);
    assert_eq!(machine.read::<u32>(outlet.memory), with_gaps([0, 1, 2, 0, 1, 2, 0, 1], (0, 2), 8));
    assert_eq!(machine.read::<u32>(filled), [64]);
    assert_eq!(machine.read::<u64>(counts), [12 | VALID, 8 | VALID]);
}

#[test]
fn a_paused_buffer_resumes_and_is_drawn_from_its_filled_size() {
    let mut machine = Machine::new();
    let outlet = stream_ids(&mut machine, 20);
    machine.topology(Topology::Points).draw(3);
    let paused = outlet.pause(&mut machine);
    machine.set(VgtStrmoutConfig(0)).draw(7).set(VgtStrmoutConfig(1));
    outlet.resume(&mut machine, paused);
    machine.draw(2);
    let filled = outlet.pause(&mut machine);
    outlet.resume(&mut machine, filled);

    const MEMORY_TO_REGISTER: u32 = 1;
    let ([low, high], register) = (filled.pointer(), VgtStrmoutDrawOpaqueBufferFilledSize::ROW.offset);
    machine.packet(Opcode::CopyData, &[MEMORY_TO_REGISTER, low, high, register.absolute(), 0]);
    machine.set(VgtStrmoutDrawOpaqueOffset(8)).set(VgtStrmoutDrawOpaqueVertexStride(8));
    machine.packet(Opcode::DrawIndexAuto, &[0, VgtDrawInitiator(2).with_use_opaque(true).0]);
    machine.run();
    assert_eq!([paused, filled].map(|size| machine.read::<u32>(size)[0]), [24, 40]);
    assert_eq!(machine.read::<u32>(outlet.memory), with_gaps([0, 1, 2, 0, 1, 0, 1, 2, 3], (0, 2), 20));
}

#[test]
fn a_descriptor_without_bounds_needs_no_page_table_unless_its_stores_leave_their_vertices() {
    // As a vertex shader, as compute work, and with a stride that is half of the shader's.
    for (points, stride) in [(30, 2), (20_000, 2), (30, 1)] {
        let mut machine = Machine::with(Config { promote: Some(false), ..config(Guest::Navi21) });
        let (outlet, label) = (stream_ids(&mut machine, points), machine.buffer(&[0u32]));
        machine.set_at(2, SpiShaderUserDataVs(u32::MAX)).set_at(2, VgtStrmoutVtxStride(stride));
        machine.topology(Topology::Points).set_at(2, VgtStrmoutBufferSize(stride * points));
        // A module that may reach anywhere has to wait for a label that follows other work.
        machine.draw(1);
        outlet.pause(&mut machine);
        machine.write(label.address, &[1]).draw(points);
        assert_eq!(machine.run().waits == 0, stride == 2, "{points} points");
        assert_eq!(machine.read::<u32>(outlet.memory), with_gaps(0..points, (0, 2), points));
    }
}

/// The vertices that a thread may emit to each stream.
const MOST_EMITTED: u32 = 6;
const INVOCATIONS: u32 = 2;

/// What invocation `i` for point `p` emits to a stream: how many vertices, and the value of each. It starts a
/// new strip after the third.
fn emitted(stream: u32, p: u32, i: u32) -> impl Iterator<Item = u32> {
    (0..((p + i + stream) & 7).min(MOST_EMITTED)).map(move |vertex| p << 12 | i << 8 | stream << 4 | vertex)
}

/// Sets a legacy geometry shader that does as [`emitted`] says, and returns its ring.
fn geometry_stage(machine: &mut Machine) -> Buffer {
    const WAVES: u32 = 2;
    const WAVE_DWORDS: u32 = 64 * 4 * MOST_EMITTED;
    let ring = machine.buffer(&[0u32; (WAVES * WAVE_DWORDS) as usize]);
    let stream = |stream: u32| {
        format!(
            "s_mov_b64 exec, s[22:23]
            v_add3_u32 v10, v2, v3, {stream}
            v_and_b32 v10, 7, v10
            v_or_b32 v11, {stream} << 4, v9
            s_add_u32 s24, s2, {stream} * 256 * {MOST_EMITTED}
            .set vertex, 0
            .rept {MOST_EMITTED}
            v_cmpx_lt_u32 vertex, v10
            v_or_b32 v12, vertex, v11
            buffer_store_dword v12, off, s[8:11], s24 offset:4*vertex
            s_sendmsg 0x22 + ({stream} << 8) + 0x10 * (vertex / 2 % 3 % 2) * (1 - vertex % 2)
            .set vertex, vertex + 1
            .endr\n"
        )
    };
    let start = "
        v_mbcnt_lo_u32_b32 v9, -1, 0
        v_mbcnt_hi_u32_b32 v9, -1, v9
        s_bfe_u32 s0, s3, 0x80008
        v_cmpx_gt_u32 s0, v9
        s_mov_b64 s[22:23], exec
        v_lshlrev_b32 v9, 12, v2
        v_lshl_or_b32 v9, v3, 8, v9\n";
    let wave_size = std::mem::replace(&mut machine.wave_size, 64);
    let program = machine.program(&(0..4).map(stream).fold(start.to_owned(), |all, part| all + &part));
    machine.wave_size = wave_size;
    // As drivers have it: swizzled by 16 threads, indexed by the thread, and without bounds.
    let [low, high, _, access] = ring.raw();
    let swizzled =
        [low, high | (4 * MOST_EMITTED) << 16 | 1 << 31, 64, access & !(1 << 28) | 1 << 21 | 1 << 23];
    machine
        .set_base::<SpiShaderPgmLoEs, SpiShaderPgmHiEs>(0, program)
        .set(SpiShaderPgmRsrc1Gs(0).with_vgprs(3))
        .set(SpiShaderPgmRsrc2Gs(0).with_user_sgpr(4))
        .user_data(UserData::Gs, &swizzled)
        .set(VgtGsInstanceCnt(0).with_enable(true).with_cnt(INVOCATIONS))
        .set(VgtGsMaxVertOut(MOST_EMITTED))
        .set(VgtGsvsRingSize(WAVES * WAVE_DWORDS / 64))
        .set(VgtGsvsRingItemsize(4 * MOST_EMITTED))
        .set(VgtGsvsRingOffset1(MOST_EMITTED))
        .set(VgtGsvsRingOffset2(2 * MOST_EMITTED))
        .set(VgtGsvsRingOffset3(3 * MOST_EMITTED));
    (0..4).for_each(|stream| _ = machine.set_at(stream, VgtGsVertItemsize(1)));
    ring
}

/// Sets the copy shader. Stream `s` goes to buffer `3 - s`, as dword `s` of records of `s + 2`.
fn copy_stage(machine: &mut Machine, ring: Buffer, room: [u32; 4]) -> [Outlet; 4] {
    let outlets =
        [0, 1, 2, 3].map(|stream| Outlet::new(machine, 3 - stream, stream + 2, room[stream as usize]));
    let table = machine.buffer(&outlets.each_ref().map(|outlet| outlet.memory.raw()));
    let source = format!(
        "v_lshlrev_b32 v0, 2, v0
        buffer_load_dword v0, v0, s[4:7], 0 offen
        s_bfe_u32 s21, s8, 0x20018
        s_sub_u32 m0, 3, s21
        s_nop 0
        s_movrels_b32 s22, s10
        s_add_u32 s22, s22, s21
        s_add_u32 s21, s21, 2
        {WRITE_PLACE}
        v_mad_u32_u24 v4, v4, s21, s22
        v_lshlrev_b32 v4, 2, v4
        s_mov_MASK VCC, EXEC
        .irp stream, 0, 1, 2, 3
        s_buffer_load_dwordx4 s[16:19], s[0:3], 16 * \\stream
        s_cmp_eq_u32 s21, 2 + \\stream
        s_cselect_MASK EXEC, VCC, 0
        s_waitcnt vmcnt(0) lgkmcnt(0)
        buffer_store_dword v0, v4, s[16:19], 0 offen
        .endr"
    );
    let inputs = SpiShaderPgmRsrc2Vs(0).with_so_base0_en(true).with_so_base1_en(true);
    let stage = (VgtShaderStagesEn(0).with_gs_en(true), inputs.with_so_base2_en(true).with_so_base3_en(true));
    vertex_stage(machine, stage, &[table.raw(), ring.raw()].concat(), &source);
    machine.set(VgtStrmoutConfig(0xf)).set(VgtStrmoutBufferConfig(0x1248));
    outlets
}

/// The vertices of the primitives of `each` vertices that a thread's strips make, with the first provoking.
fn listed(vertices: &[u32], each: usize) -> Vec<u32> {
    let primitives = vertices.chunks(3).flat_map(|strip| strip.windows(each));
    primitives.flatten().copied().collect()
}

#[test]
fn an_instanced_geometry_shader_fills_four_buffers_from_four_streams() {
    const POINTS: u32 = 150;
    const ROOM: [u32; 4] = [1400, 1400, 100, 1400];
    // Moving a buffer that is being written to device memory is a wait of its own.
    let mut machine = Machine::with(Config { promote: Some(false), ..config(Guest::Navi21) });
    let ring = geometry_stage(&mut machine);
    let mut before = [[VALID; 2]; 4];
    for each in 1..=3 {
        let outlets = copy_stage(&mut machine, ring, ROOM);
        machine.topology(Topology::Points).set(VgtGsOutPrimType(each - 1)).draw(POINTS);
        let results = [0, 1, 2, 3].map(|at| (sample(&mut machine, at), outlets[at].pause(&mut machine)));
        assert_eq!(machine.run().waits, 0);
        for (stream, (counts, filled)) in (0..).zip(results) {
            let (at, threads) = (stream as usize, 0..POINTS * INVOCATIONS);
            let made =
                |thread| emitted(stream, thread / INVOCATIONS, thread % INVOCATIONS).collect::<Vec<_>>();
            let all: Vec<_> = threads.flat_map(|thread| listed(&made(thread), each as usize)).collect();
            let written = (all.len() as u32).min(ROOM[at]) / each;
            let fitting = all[..(written * each) as usize].iter().copied();
            assert_eq!(
                machine.read::<u32>(outlets[at].memory),
                with_gaps(fitting, (stream, stream + 2), ROOM[at])
            );
            assert_eq!(machine.read::<u32>(filled), [4 * written * each * (stream + 2)]);
            before[at] =
                [before[at][0] + all.len() as u64 / u64::from(each), before[at][1] + u64::from(written)];
            assert_eq!(machine.read::<u64>(counts), before[at]);
        }
    }
}
