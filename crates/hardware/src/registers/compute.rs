//! The compute stage.

use super::table::registers;

registers! {
    dirty COMPUTE_SHADER {
        COMPUTE_PGM_LO = Sh 0x20c {}
        COMPUTE_PGM_HI = Sh 0x20d { data: 0..=7 }
        COMPUTE_PGM_RSRC1 = Sh 0x212 {
            vgprs: 0..=5, sgprs: 6..=9, priority: 10..=11, float_mode: 12..=19, privileged: 20,
            dx10_clamp: 21, ieee_mode: 23, bulky: 24, fp16_ovfl: 26, wgp_mode: 29, mem_ordered: 30,
            fwd_progress: 31,
        }
        COMPUTE_PGM_RSRC2 = Sh 0x213 {
            scratch_en: 0, user_sgpr: 1..=5, trap_present: 6, tgid_x_en: 7, tgid_y_en: 8, tgid_z_en: 9,
            tg_size_en: 10, tidig_comp_cnt: 11..=12, excp_en_msb: 13..=14, lds_size: 15..=23,
            excp_en: 24..=30,
        }
        COMPUTE_PGM_RSRC3 = Sh 0x228 { shared_vgpr_cnt: 0..=3 }
        COMPUTE_NUM_THREAD_X = Sh 0x207 { num_thread_full: 0..=15, num_thread_partial: 16..=31 }
        COMPUTE_NUM_THREAD_Y = Sh 0x208 { num_thread_full: 0..=15, num_thread_partial: 16..=31 }
        COMPUTE_NUM_THREAD_Z = Sh 0x209 { num_thread_full: 0..=15, num_thread_partial: 16..=31 }
        COMPUTE_TMPRING_SIZE = Sh 0x218 { waves: 0..=11, wavesize: 12..=24 }
        COMPUTE_DISPATCH_INITIATOR = Sh 0x200 {
            compute_shader_en: 0, partial_tg_en: 1, force_start_at_000: 2, ordered_append_enbl: 3,
            ordered_append_mode: 4, use_thread_dimensions: 5, order_mode: 6, scalar_l1_inv_vol: 10,
            vector_l1_inv_vol: 11, tunnel_enable: 13, restore: 14, cs_w32_en: 15,
        }
    }

    dirty USER_DATA_COMPUTE {
        COMPUTE_USER_DATA = Sh 0x240 [16 by 1] {}
    }

    dirty NONE {
        COMPUTE_DIM_X = Sh 0x201 {}
        COMPUTE_DIM_Y = Sh 0x202 {}
        COMPUTE_DIM_Z = Sh 0x203 {}
        COMPUTE_START_X = Sh 0x204 {}
        COMPUTE_START_Y = Sh 0x205 {}
        COMPUTE_START_Z = Sh 0x206 {}
        COMPUTE_PIPELINESTAT_ENABLE = Sh 0x20a reset 0x0000_0001 { pipelinestat_enable: 0 }
        COMPUTE_RESOURCE_LIMITS = Sh 0x215 {}
    }
}
