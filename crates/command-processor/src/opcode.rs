//! The packet table: one row per opcode, with its name and what executes it.

use std::fmt;

use crate::execute::{Body, Execution, Outcome};
use crate::{Backend, Cause};

macro_rules! packets {
    ($($variant:ident $name:literal = $code:literal => $handler:ident,)*) => {
        /// The opcode of a type-3 packet.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Opcode {
            $(#[doc = $name] $variant = $code,)*
        }

        impl Opcode {
            /// The opcode with this number, if the table has it.
            #[inline]
            pub fn from_code(code: u32) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// AMD's name.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        impl<B: Backend> Execution<'_, B> {
            #[inline]
            pub(crate) fn execute(&mut self, body: &[u32]) -> Outcome<B> {
                match self.origin.packet {
                    $(Opcode::$variant => self.$handler(Body::split(body)?),)*
                }
            }
        }
    };
}

packets! {
    Nop "NOP" = 0x10 => nop,
    SetBase "SET_BASE" = 0x11 => set_base,
    ClearState "CLEAR_STATE" = 0x12 => clear_state,
    IndexBufferSize "INDEX_BUFFER_SIZE" = 0x13 => index_buffer_size,
    DispatchDirect "DISPATCH_DIRECT" = 0x15 => dispatch_direct,
    DispatchIndirect "DISPATCH_INDIRECT" = 0x16 => dispatch_indirect,
    AtomicGds "ATOMIC_GDS" = 0x1d => refuse,
    AtomicMem "ATOMIC_MEM" = 0x1e => atomic_mem,
    OcclusionQuery "OCCLUSION_QUERY" = 0x1f => occlusion_query,
    SetPredication "SET_PREDICATION" = 0x20 => set_predication,
    RegRmw "REG_RMW" = 0x21 => reg_rmw,
    CondExec "COND_EXEC" = 0x22 => cond_exec,
    DrawIndirect "DRAW_INDIRECT" = 0x24 => draw_indirect,
    DrawIndexIndirect "DRAW_INDEX_INDIRECT" = 0x25 => draw_indirect,
    IndexBase "INDEX_BASE" = 0x26 => index_base,
    DrawIndex2 "DRAW_INDEX_2" = 0x27 => draw_index_2,
    ContextControl "CONTEXT_CONTROL" = 0x28 => context_control,
    IndexType "INDEX_TYPE" = 0x2a => index_type,
    DrawIndirectMulti "DRAW_INDIRECT_MULTI" = 0x2c => draw_indirect_multi,
    DrawIndexAuto "DRAW_INDEX_AUTO" = 0x2d => draw_index_auto,
    NumInstances "NUM_INSTANCES" = 0x2f => num_instances,
    DrawIndexMultiAuto "DRAW_INDEX_MULTI_AUTO" = 0x30 => refuse,
    IndirectBufferConst "INDIRECT_BUFFER_CNST" = 0x33 => refuse,
    StrmoutBufferUpdate "STRMOUT_BUFFER_UPDATE" = 0x34 => strmout_buffer_update,
    DrawIndexOffset2 "DRAW_INDEX_OFFSET_2" = 0x35 => draw_index_offset_2,
    WriteData "WRITE_DATA" = 0x37 => write_data,
    DrawIndexIndirectMulti "DRAW_INDEX_INDIRECT_MULTI" = 0x38 => draw_indirect_multi,
    MemSemaphore "MEM_SEMAPHORE" = 0x39 => mem_semaphore,
    DrawIndexMultiInst "DRAW_INDEX_MULTI_INST" = 0x3a => refuse,
    WaitRegMem "WAIT_REG_MEM" = 0x3c => wait_reg_mem,
    IndirectBuffer "INDIRECT_BUFFER" = 0x3f => indirect_buffer,
    CopyData "COPY_DATA" = 0x40 => copy_data,
    PfpSyncMe "PFP_SYNC_ME" = 0x42 => pfp_sync_me,
    CondWrite "COND_WRITE" = 0x45 => cond_write,
    EventWrite "EVENT_WRITE" = 0x46 => event_write,
    ReleaseMem "RELEASE_MEM" = 0x49 => release_mem,
    PreambleCntl "PREAMBLE_CNTL" = 0x4a => ignore,
    DispatchMeshIndirectMulti "DISPATCH_MESH_INDIRECT_MULTI" = 0x4c => dispatch_mesh_indirect_multi,
    DispatchTaskmeshGfx "DISPATCH_TASKMESH_GFX" = 0x4d => dispatch_taskmesh_gfx,
    DmaData "DMA_DATA" = 0x50 => dma_data,
    ContextRegRmw "CONTEXT_REG_RMW" = 0x51 => context_reg_rmw,
    AcquireMem "ACQUIRE_MEM" = 0x58 => acquire_mem,
    Rewind "REWIND" = 0x59 => rewind,
    PrimeUtcl2 "PRIME_UTCL2" = 0x5d => ignore,
    LoadUconfigReg "LOAD_UCONFIG_REG" = 0x5e => load_reg,
    LoadShReg "LOAD_SH_REG" = 0x5f => load_reg,
    LoadContextReg "LOAD_CONTEXT_REG" = 0x61 => load_reg,
    LoadShRegIndex "LOAD_SH_REG_INDEX" = 0x63 => load_reg_index,
    LoadUconfigRegIndex "LOAD_UCONFIG_REG_INDEX" = 0x64 => load_reg_index,
    SetConfigReg "SET_CONFIG_REG" = 0x68 => ignore,
    SetContextReg "SET_CONTEXT_REG" = 0x69 => set_reg,
    SetContextRegIndex "SET_CONTEXT_REG_INDEX" = 0x6a => set_reg,
    SetShReg "SET_SH_REG" = 0x76 => set_reg,
    SetShRegOffset "SET_SH_REG_OFFSET" = 0x77 => refuse,
    SetUconfigReg "SET_UCONFIG_REG" = 0x79 => set_reg,
    SetUconfigRegIndex "SET_UCONFIG_REG_INDEX" = 0x7a => set_reg,
    LoadConstRam "LOAD_CONST_RAM" = 0x80 => refuse,
    WriteConstRam "WRITE_CONST_RAM" = 0x81 => refuse,
    DumpConstRam "DUMP_CONST_RAM" = 0x83 => refuse,
    IncrementDeCounter "INCREMENT_DE_COUNTER" = 0x85 => ignore,
    SwitchBuffer "SWITCH_BUFFER" = 0x8b => ignore,
    GetLodStats "GET_LOD_STATS" = 0x8e => refuse,
    FrameControl "FRAME_CONTROL" = 0x90 => ignore,
    IndexAttributesIndirect "INDEX_ATTRIBUTES_INDIRECT" = 0x91 => refuse,
    WaitRegMem64 "WAIT_REG_MEM64" = 0x93 => wait_reg_mem_64,
    SetShRegIndex "SET_SH_REG_INDEX" = 0x9b => set_reg,
    LoadContextRegIndex "LOAD_CONTEXT_REG_INDEX" = 0x9f => load_reg_index,
    DispatchTaskStateInit "DISPATCH_TASK_STATE_INIT" = 0xa9 => dispatch_task_state_init,
    DispatchTaskmeshDirectAce "DISPATCH_TASKMESH_DIRECT_ACE" = 0xaa => dispatch_taskmesh_direct_ace,
    DispatchTaskmeshIndirectMultiAce "DISPATCH_TASKMESH_INDIRECT_MULTI_ACE" = 0xad => dispatch_taskmesh_indirect_multi_ace,
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

puck_hardware::bit_fields! {
    /// The first dword of a packet.
    pub struct Header { predicate: 0, compute: 1, code: 2..=7, opcode: 8..=15, count: 16..=29, kind: 30..=31 }
}

impl Header {
    /// The length of the packet, with this header.
    #[inline]
    pub fn dwords(self) -> Result<u32, Cause> {
        match self.kind() {
            2 => Ok(1),
            // The largest count stands for a NOP with no body.
            3 if self.count() == 0x3fff && self.opcode() == Opcode::Nop as u32 => Ok(1),
            3 => Ok(self.count() + 2),
            _ => Err(Cause::UnknownType(self.0)),
        }
    }
}
