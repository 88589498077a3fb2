//! The state of the compute stage.

use puck_hardware::registers::*;
use serde::{Deserialize, Serialize};

use super::{Shader, Stage, State, lds_bytes, scratch};
use crate::{Cause, Refusal};

/// The most threads that the hardware puts in a workgroup.
const MAX_THREADS: u64 = 1024;

/// The shape of a compute workgroup.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Compute {
    /// The threads of a full workgroup along each axis.
    pub threads: [u32; 3],
    /// The last workgroup along an axis may be smaller.
    pub(crate) partial: bool,
    /// Which workgroup ids follow the user data.
    pub(crate) group_ids: [bool; 3],
    /// The wave's place in the workgroup follows those.
    pub(crate) wave_info: bool,
    pub(crate) thread_ids: u8,
    pub(crate) lds_bytes: u32,
}

impl Shader {
    /// The compute shader that a dispatch runs.
    pub fn compute(registers: &Registers) -> Result<Self, Refusal> {
        let address = registers.base::<ComputePgmLo, ComputePgmHi>(0);
        let first = registers.get::<ComputePgmRsrc1>();
        let second = registers.get::<ComputePgmRsrc2>();
        let initiator = registers.get::<ComputeDispatchInitiator>();
        let threads = [
            registers.get::<ComputeNumThreadX>().num_thread_full(),
            registers.get::<ComputeNumThreadY>().num_thread_full(),
            registers.get::<ComputeNumThreadZ>().num_thread_full(),
        ];
        if !(1..=MAX_THREADS).contains(&threads.iter().map(|&count| u64::from(count)).product()) {
            return Err(Cause::Workgroup(threads).at(address));
        }
        let compute = Compute {
            threads,
            partial: initiator.partial_tg_en() || initiator.use_thread_dimensions(),
            group_ids: [second.tgid_x_en(), second.tgid_y_en(), second.tgid_z_en()],
            wave_info: second.tg_size_en(),
            thread_ids: second.tidig_comp_cnt().min(2) as u8 + 1,
            lds_bytes: lds_bytes(second.lds_size()),
        };
        let state = State {
            wave64: !initiator.cs_w32_en(),
            user_sgprs: second.user_sgpr().min(16) as u8,
            late_sgprs: 0,
            vgpr_blocks: first.vgprs() as u8,
            shares_vgprs: registers.get::<ComputePgmRsrc3>().shared_vgpr_cnt() != 0,
            mode: super::first_mode!(first),
            scratch: scratch(second.scratch_en(), registers.get::<ComputeTmpringSize>().wavesize()),
            stage: Stage::Compute(compute),
        };
        Ok(Self { address, state })
    }
}
