//! The state of the stages that hand their results to a later stage through memory.

use puck_hardware::registers::*;
use serde::{Deserialize, Serialize};

use super::group::THREAD_LIMIT;
use super::{Group, Primitive, Shader, Stage, lds_bytes, stage_state, wave_size};
use crate::{Cause, Emissions, Refusal};

/// The merged local and hull stage.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hull {
    /// The patches of a workgroup.
    pub(crate) patches: u32,
    /// The control points of an input patch, and of an output patch.
    pub(crate) points: [u32; 2],
    pub(crate) lds_bytes: u32,
    pub(crate) wave_size: u32,
}

impl Hull {
    pub(crate) fn threads(&self) -> u32 {
        self.patches * self.points[0].max(self.points[1])
    }
}

/// A legacy geometry shader, which writes its vertices to a ring for the vertex stage to copy.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Emitter {
    /// One wave.
    pub(crate) group: Group,
    pub(crate) emissions: Emissions,
}

impl Shader {
    /// The hull shader of a draw, if it has one.
    pub fn hull(registers: &Registers) -> Result<Option<Self>, Refusal> {
        let stages = registers.get::<VgtShaderStagesEn>();
        if !stages.hs_en() {
            return Ok(None);
        }
        let address = registers.base::<SpiShaderPgmLoLs, SpiShaderPgmHiLs>(0);
        let config = registers.get::<VgtLsHsConfig>();
        let hull = Hull {
            patches: config.num_patches().max(1),
            points: [config.hs_num_input_cp(), config.hs_num_output_cp()].map(|points| points.max(1)),
            lds_bytes: lds_bytes(registers.get::<SpiShaderPgmRsrc2Hs>().lds_size()),
            wave_size: wave_size(stages.hs_w32_en()),
        };
        Cause::limit("threads in a hull workgroup", hull.threads() as usize, THREAD_LIMIT)
            .map_err(|cause| cause.at(address))?;
        let state = stage_state!(
            registers,
            SpiShaderPgmRsrc1Hs,
            SpiShaderPgmRsrc2Hs,
            stages.hs_w32_en(),
            Stage::Hull(hull)
        );
        Ok(Some(Self { address, state }))
    }

    /// The legacy geometry shader of a draw that supplies `input`, if it has one.
    pub fn emitter(registers: &Registers, input: Primitive) -> Result<Option<Self>, Refusal> {
        let stages = registers.get::<VgtShaderStagesEn>();
        if !stages.gs_en() || stages.primgen_en() {
            return Ok(None);
        }
        let address = registers.base::<SpiShaderPgmLoEs, SpiShaderPgmHiEs>(0);
        let group = Group::merged(registers, input, Emissions::THREADS);
        Cause::limit("invocations of a legacy geometry shader", group.threads() as usize, Emissions::THREADS)
            .map_err(|cause| cause.at(address))?;
        let emissions = Emissions { most: registers.get::<VgtGsMaxVertOut>().max_vert_out() };
        let stage = Stage::Emitter(Emitter { group, emissions });
        Ok(Some(Self {
            address,
            state: stage_state!(registers, SpiShaderPgmRsrc1Gs, SpiShaderPgmRsrc2Gs, false, stage),
        }))
    }
}
