//! The control dwords of packet bodies, and the codes that they hold.

// Each field comes with a getter and a builder, and most need only one of the two.
#![allow(dead_code)]

puck_hardware::bit_fields! {
    pub struct RegisterSelect { offset: 0..=15, pairs: 31 }
    pub struct LoadAddress { mode: 0..=1 }
    pub struct LoadCount { dwords: 0..=13 }
    pub struct ContextControl { context: 1, uconfig: 15, graphics_sh: 16, compute_sh: 24, update: 31 }
    pub struct ClearState { command: 0..=3 }
    pub struct RegRmw { register: 0..=17, or_from_register: 30, and_from_register: 31 }
    pub struct RegisterAddress { register: 0..=17 }
    pub struct SetBase { index: 0..=3 }
    pub struct VertexLocations { base_vertex: 0..=15, first_index: 16..=31 }
    pub struct InstanceLocation { first_instance: 0..=15, first_index_enable: 28 }
    pub struct MultiDraw {
        draw_index: 0..=15, first_index_enable: 28, count_indirect: 30, draw_index_enable: 31,
    }
    pub struct MeshLocations { dimensions: 0..=15, draw_index: 16..=31 }
    pub struct TaskLocations { first: 0..=15, second: 16..=31 }
    pub struct TaskControl { count_indirect: 1, draw_index_enable: 2, size_enable: 3, draw_index: 16..=31 }
    pub struct StrmoutUpdate { store: 0, source: 1..=2, in_bytes: 7, buffer: 8..=9 }
    pub struct BufferControl { dwords: 0..=19, chain: 20 }
    pub struct BranchControl { mode: 0..=1, function: 8..=10 }
    pub struct ExecCount { dwords: 0..=13 }
    pub struct Predication { draw_if_visible: 8, operation: 16..=18, accumulate: 31 }
    pub struct Rewind { valid: 31 }
    pub struct WaitControl { function: 0..=2, memory: 4, operation: 6..=7 }
    pub struct CondWrite { function: 0..=2, poll_memory: 4, write_memory: 8 }
    pub struct Semaphore { write_one: 20, select: 29..=31 }
    pub struct WriteControl { target: 8..=11, one_address: 16 }
    pub struct CopyControl { source: 0..=3, target: 8..=11, wide: 16 }
    pub struct DmaControl { target: 20..=21, source: 29..=30 }
    pub struct DmaCommand {
        bytes: 0..=25, source_is_register: 26, target_is_register: 27, source_fixed: 28, target_fixed: 29,
    }
    pub struct AtomicControl { operation: 0..=4, wide: 5, command: 8..=11 }
    pub struct EventControl { kind: 0..=5, index: 8..=11 }
    pub struct ReleaseControl { interrupt: 24..=26, data: 29..=31 }
    pub struct GdsRange { dword_offset: 0..=15, dwords: 16..=31 }
    pub struct InterruptContext { id: 0..=27 }
    pub struct CacheControl { instructions: 0..=1 }
    pub struct FlipMarker { buffer: 3..=7, kind: 24..=31 }
}

/// The sources and targets of WRITE_DATA and COPY_DATA.
pub mod select {
    pub const REGISTER: u32 = 0;
    pub const MEMORY_SYNC: u32 = 1;
    pub const L2: u32 = 2;
    pub const GDS: u32 = 3;
    pub const PERFORMANCE_COUNTER: u32 = 4;
    pub const SOURCE_IMMEDIATE: u32 = 5;
    pub const TARGET_MEMORY: u32 = 5;
    pub const ATOMIC_RESULT: u32 = 6;
    pub const GPU_CLOCK: u32 = 9;
    pub const SYSTEM_CLOCK: u32 = 10;
}

/// The sources and targets of DMA_DATA. The other two codes are memory.
pub mod dma {
    pub const GDS: u32 = 1;
    pub const SOURCE_DATA: u32 = 2;
    pub const TARGET_NOWHERE: u32 = 2;
}

/// What RELEASE_MEM writes.
pub mod release {
    pub const NOTHING: u32 = 0;
    pub const DWORD: u32 = 1;
    pub const QWORD: u32 = 2;
    pub const GPU_CLOCK: u32 = 3;
    pub const SYSTEM_CLOCK: u32 = 4;
    pub const GDS: u32 = 5;
}

/// VGT_EVENT_TYPE: the events that have an effect here.
pub mod event {
    pub const SAMPLE_STREAMOUTSTATS1: u32 = 1;
    pub const SAMPLE_STREAMOUTSTATS3: u32 = 3;
    pub const CACHE_FLUSH: u32 = 6;
    pub const CS_PARTIAL_FLUSH: u32 = 7;
    pub const VS_PARTIAL_FLUSH: u32 = 15;
    pub const PS_PARTIAL_FLUSH: u32 = 16;
    pub const CACHE_FLUSH_AND_INV_TS: u32 = 20;
    pub const ZPASS_DONE: u32 = 21;
    pub const CACHE_FLUSH_AND_INV: u32 = 22;
    pub const PIPELINESTAT_START: u32 = 25;
    pub const PIPELINESTAT_STOP: u32 = 26;
    pub const SAMPLE_PIPELINESTAT: u32 = 30;
    pub const SO_VGTSTREAMOUT_FLUSH: u32 = 31;
    pub const SAMPLE_STREAMOUTSTATS: u32 = 32;
    pub const DB_CACHE_FLUSH_AND_INV: u32 = 42;
    pub const FLUSH_AND_INV_CB_META: u32 = 46;
    pub const FLUSH_AND_INV_CB_PIXEL_DATA: u32 = 49;
    pub const PIXEL_PIPE_STAT_DUMP: u32 = 57;
}
