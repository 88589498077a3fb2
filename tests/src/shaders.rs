//! Guest programs, and the registers that start them.
//!
//! So that one program serves both wave sizes, `EXEC` and `VCC` stand for as much of those registers as the
//! wave has lanes, and `_MASK` for `_b32` or `_b64`. Each program gets its `s_endpgm` appended.

use std::collections::BTreeMap;
use std::sync::Mutex;

use puck_hardware::GuestAddress;
use puck_hardware::registers::*;

use crate::Machine;

/// Starts a pass-through NGG program: claims space, exports the primitives, and leaves a lane on for each
/// vertex. It uses s0, s1 and v9.
pub const NGG_PROLOGUE: &str = "
    s_bfe_u32 s0, s3, 0x40018
    s_cmp_eq_u32 s0, 0
    s_cbranch_scc0 allocated
    s_bfe_u32 s0, s2, 0x9000c
    s_bfe_u32 s1, s2, 0x90016
    s_lshl_b32 s1, s1, 12
    s_or_b32 m0, s0, s1
    s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
allocated:
    s_mov_MASK EXEC, -1
    v_mbcnt_lo_u32_b32 v9, -1, 0
    v_mbcnt_hi_u32_b32 v9, -1, v9
    s_bfe_u32 s0, s3, 0x80008
    v_cmpx_gt_u32 s0, v9
    exp prim v0, off, off, off done
    s_waitcnt expcnt(0)
    s_mov_MASK EXEC, -1
    s_and_b32 s0, s3, 0xff
    v_cmpx_gt_u32 s0, v9
";

/// A pixel shader that exports the first vertex's colour.
pub const FLAT_COLOR: &str = "
    v_interp_mov_f32 v4, p0, attr0.x
    v_interp_mov_f32 v5, p0, attr0.y
    v_interp_mov_f32 v6, p0, attr0.z
    v_interp_mov_f32 v7, p0, attr0.w
    exp mrt0 v4, v5, v6, v7 done vm
";

/// Round to nearest even; flush 32-bit denormals and keep the others.
const FLOAT_MODE: u32 = 0xc0;
/// The greatest value of a VGPRS field that is valid for both wave sizes.
const VGPR_BLOCKS: u32 = 31;
/// 4 KiB, in blocks of 128 dwords.
const LDS_BLOCKS: u32 = 8;

/// The first programs of the process. Starting the assembler costs more than most tests do.
static ASSEMBLED: Mutex<BTreeMap<(String, bool), Vec<u32>>> = Mutex::new(BTreeMap::new());
const MOST_ASSEMBLED: usize = 4096;

/// Assembles `source` for a wave size.
pub fn assemble(source: &str, wave_size: u32) -> Vec<u32> {
    let (half, width) = if wave_size == 64 { ("", "_b64") } else { ("_lo", "_b32") };
    let source = source.replace("EXEC", &format!("exec{half}")).replace("VCC", &format!("vcc{half}"));
    let key = (source.replace("_MASK", width), wave_size == 64);
    if let Some(words) = ASSEMBLED.lock().unwrap().get(&key) {
        return words.clone();
    }
    let words = puck_assembler::assemble(&key.0, key.1);
    let mut assembled = ASSEMBLED.lock().unwrap();
    if assembled.len() < MOST_ASSEMBLED {
        assembled.insert(key, words.clone());
    }
    words
}

impl Machine {
    /// Assembles a program into memory of its own.
    pub fn program(&mut self, source: &str) -> GuestAddress {
        self.buffer(&assemble(&format!("{source}\ns_endpgm"), self.wave_size)).address
    }

    /// Sets the compute shader, with 4 KiB of LDS. The user data starts at s0, and the workgroup's three ids
    /// follow it. The thread's ids are v0 to v2.
    pub fn compute_shader(&mut self, threads: [u32; 3], user_data: &[u32], source: &str) -> &mut Self {
        let address = self.program(source);
        let ids = ComputePgmRsrc2(0).with_tgid_x_en(true).with_tgid_y_en(true).with_tgid_z_en(true);
        self.set_base::<ComputePgmLo, ComputePgmHi>(0, address)
            .set(ComputePgmRsrc1(0).with_vgprs(VGPR_BLOCKS).with_float_mode(FLOAT_MODE).with_dx10_clamp(true))
            .set(ids.with_tidig_comp_cnt(2).with_user_sgpr(user_data.len() as u32).with_lds_size(LDS_BLOCKS))
            .set(ComputeNumThreadX(threads[0]))
            .set(ComputeNumThreadY(threads[1]))
            .set(ComputeNumThreadZ(threads[2]));
        self.user_sgprs(UserData::Compute, user_data)
    }

    /// Sets a vertex shader, which runs after [`NGG_PROLOGUE`]. The user data starts at s8. The vertex's id is
    /// v5, and the instance's is v8.
    pub fn vertex_shader(&mut self, user_data: &[u32], source: &str) -> &mut Self {
        let address = self.program(&format!("{NGG_PROLOGUE}{source}"));
        let stages = VgtShaderStagesEn(0).with_primgen_en(true).with_primgen_passthru_en(true);
        let stages = stages.with_gs_w32_en(self.wave_size == 32);
        self.set_base::<SpiShaderPgmLoEs, SpiShaderPgmHiEs>(0, address)
            .set(stages)
            .set(
                SpiShaderPgmRsrc1Gs(0)
                    .with_vgprs(VGPR_BLOCKS)
                    .with_float_mode(FLOAT_MODE)
                    .with_dx10_clamp(true),
            )
            .set(SpiShaderPgmRsrc2Gs(0).with_user_sgpr(user_data.len() as u32).with_es_vgpr_comp_cnt(3));
        self.user_sgprs(UserData::Gs, user_data)
    }

    /// Sets a pixel shader whose one attribute is parameter 0. The user data starts at s0. The barycentrics
    /// are v0 and v1, and `inputs` follow them.
    pub fn pixel_shader(&mut self, inputs: SpiPsInputEna, user_data: &[u32], source: &str) -> &mut Self {
        let address = self.program(&format!("s_mov_b32 m0, s{}\n{source}", user_data.len()));
        let inputs = inputs.with_persp_center_ena(true);
        let control = SpiPsInControl(0).with_num_interp(1).with_ps_w32_en(self.wave_size == 32);
        self.set_base::<SpiShaderPgmLoPs, SpiShaderPgmHiPs>(0, address)
            .set(
                SpiShaderPgmRsrc1Ps(0)
                    .with_vgprs(VGPR_BLOCKS)
                    .with_float_mode(FLOAT_MODE)
                    .with_dx10_clamp(true),
            )
            .set(SpiShaderPgmRsrc2Ps(0).with_user_sgpr(user_data.len() as u32))
            .set(inputs)
            .set(SpiPsInputAddr(inputs.0))
            .set(control)
            .set(SpiPsInputCntl(0));
        self.user_sgprs(UserData::Ps, user_data)
    }

    /// Sets the pixel shader [`FLAT_COLOR`].
    pub fn flat_pixel_shader(&mut self) -> &mut Self {
        self.pixel_shader(SpiPsInputEna(0), &[], FLAT_COLOR).set(SpiPsInputCntl(0).with_flat_shade(true));
        self
    }

    fn user_sgprs(&mut self, bank: UserData, values: &[u32]) -> &mut Self {
        if !values.is_empty() {
            self.user_data(bank, values);
        }
        self
    }
}
