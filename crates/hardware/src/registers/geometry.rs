//! The geometry engine (GE and VGT): assembly, tessellation, geometry shaders and streamout.

use super::table::registers;

registers! {
    dirty ASSEMBLY {
        VGT_PRIMITIVE_TYPE = Uconfig 0x242 { prim_type: 0..=5 }
        GE_MULTI_PRIM_IB_RESET_EN = Uconfig 0x24b { reset_en: 0, match_all_bits: 1 }
        VGT_MULTI_PRIM_IB_RESET_INDX = Context 0x103 {}
    }

    dirty NONE {
        VGT_INDEX_TYPE = Uconfig 0x243 { index_type: 0..=1, disable_instance_packing: 14 }
        VGT_NUM_INSTANCES = Uconfig 0x24d reset 0x0000_0001 {}
        VGT_INSTANCE_BASE_ID = Uconfig 0x25a {}
        GE_INDX_OFFSET = Uconfig 0x24a {}
        GE_MIN_VTX_INDX = Uconfig 0x249 {}
        GE_MAX_VTX_INDX = Uconfig 0x259 reset 0xffff_ffff {}
        VGT_DRAW_INITIATOR = Context 0x1fc {
            source_select: 0..=1, major_mode: 2..=3, not_eop: 5, use_opaque: 6, unrolled_inst: 7,
            grbm_skew_no_dec: 8, reg_rt_index: 29..=31,
        }
        VGT_PRIMITIVEID_RESET = Context 0x2a3 {}
        GE_USER_VGPR1 = Uconfig 0x25c {}
        GE_USER_VGPR2 = Uconfig 0x25d {}
        GE_USER_VGPR3 = Uconfig 0x25e {}
    }

    dirty VERTEX_SHADER {
        VGT_SHADER_STAGES_EN = Context 0x2d5 {
            ls_en: 0..=1, hs_en: 2, es_en: 3..=4, gs_en: 5, vs_en: 6..=7, dynamic_hs: 8, dispatch_draw_en: 9,
            dis_dealloc_accum_0: 10, dis_dealloc_accum_1: 11, vs_wave_id_en: 12, primgen_en: 13,
            ordered_id_mode: 14, max_primgrp_in_wave: 15..=18, gs_fast_launch: 19..=20, hs_w32_en: 21,
            gs_w32_en: 22, vs_w32_en: 23, ngg_wave_id_en: 24, primgen_passthru_en: 25,
            primgen_passthru_no_msg: 26,
        }
        GE_CNTL = Uconfig 0x25b {
            prim_grp_size: 0..=8, vert_grp_size: 9..=17, break_wave_at_eoi: 18, packet_to_one_pa: 19,
        }
        GE_USER_VGPR_EN = Uconfig 0x262 { en_user_vgpr1: 0, en_user_vgpr2: 1, en_user_vgpr3: 2 }
        GE_MAX_OUTPUT_PER_SUBGROUP = Context 0x1ff { max_verts_per_subgroup: 0..=9 }
        GE_NGG_SUBGRP_CNTL = Context 0x2d3 { prim_amp_factor: 0..=8, thds_per_subgrp: 9..=17 }
        VGT_PRIMITIVEID_EN = Context 0x2a1 {
            primitiveid_en: 0, disable_reset_on_eoi: 1, ngg_disable_provok_reuse: 2,
        }
        VGT_DRAW_PAYLOAD_CNTL = Context 0x2a6 {
            objprim_id_en: 0, en_reg_rt_index: 1, object_id_inst_en: 2, en_prim_payload: 3, en_draw_vp: 4,
            en_vrs_rate: 6,
        }
        VGT_INSTANCE_STEP_RATE = Context 0x2a8 [2 by 1] {}
        VGT_GS_MODE = Context 0x290 {
            mode: 0..=2, cut_mode: 4..=5, gs_c_pack_en: 11, es_passthru: 13, compute_mode: 14,
            fast_compute_mode: 15, element_info_en: 16, partial_thd_at_eoi: 17, suppress_cuts: 18,
            es_write_optimize: 19, gs_write_optimize: 20, onchip: 21..=22,
        }
        VGT_GS_ONCHIP_CNTL = Context 0x291 {
            es_verts_per_subgrp: 0..=10, gs_prims_per_subgrp: 11..=21, gs_inst_prims_in_subgrp: 22..=31,
        }
        VGT_GS_OUT_PRIM_TYPE = Context 0x29b {
            outprim_type: 0..=5, outprim_type_1: 8..=13, outprim_type_2: 16..=21, outprim_type_3: 22..=27,
            unique_type_per_stream: 31,
        }
        VGT_GS_MAX_VERT_OUT = Context 0x2ce { max_vert_out: 0..=10 }
        VGT_GS_INSTANCE_CNT = Context 0x2e4 { enable: 0, cnt: 2..=8, en_max_vert_out_per_gs_instance: 31 }
        VGT_GS_VERT_ITEMSIZE = Context 0x2d7 [4 by 1] { itemsize: 0..=14 }
        VGT_ESGS_RING_ITEMSIZE = Context 0x2ab { itemsize: 0..=14 }
        VGT_GSVS_RING_ITEMSIZE = Context 0x2ac { itemsize: 0..=14 }
        VGT_GSVS_RING_OFFSET_1 = Context 0x298 { offset: 0..=14 }
        VGT_GSVS_RING_OFFSET_2 = Context 0x299 { offset: 0..=14 }
        VGT_GSVS_RING_OFFSET_3 = Context 0x29a { offset: 0..=14 }
        VGT_ESGS_RING_SIZE = Uconfig 0x240 {}
        VGT_GSVS_RING_SIZE = Uconfig 0x241 {}
        VGT_LS_HS_CONFIG = Context 0x2d6 {
            num_patches: 0..=7, hs_num_input_cp: 8..=13, hs_num_output_cp: 14..=19,
        }
        VGT_TF_PARAM = Context 0x2db {
            kind: 0..=1, partitioning: 2..=4, topology: 5..=7, num_ds_waves_per_simd: 10..=13,
            disable_donuts: 14, rdreq_policy: 15..=16, distribution_mode: 17..=18, detect_one: 19,
            detect_zero: 20, mtype: 23..=25,
        }
        VGT_HOS_MAX_TESS_LEVEL = Context 0x286 { value: 0..=31 as f32 }
        VGT_HOS_MIN_TESS_LEVEL = Context 0x287 { value: 0..=31 as f32 }
        VGT_TF_RING_SIZE = Uconfig 0x24e { size: 0..=15 }
        VGT_TF_MEMORY_BASE = Uconfig 0x250 {}
        VGT_TF_MEMORY_BASE_HI = Uconfig 0x261 { base_hi: 0..=7 }
        VGT_HS_OFFCHIP_PARAM = Uconfig 0x24f { offchip_buffering: 0..=9, offchip_granularity: 10..=11 }
    }

    dirty STREAMOUT | VERTEX_SHADER {
        VGT_STRMOUT_CONFIG = Context 0x2e5 {
            streamout_0_en: 0, streamout_1_en: 1, streamout_2_en: 2, streamout_3_en: 3, rast_stream: 4..=6,
            en_prims_needed_cnt: 7, rast_stream_mask: 8..=11, use_rast_stream_mask: 31,
        }
        VGT_STRMOUT_BUFFER_CONFIG = Context 0x2e6 {
            stream_0_buffer_en: 0..=3, stream_1_buffer_en: 4..=7, stream_2_buffer_en: 8..=11,
            stream_3_buffer_en: 12..=15,
        }
    }

    dirty STREAMOUT {
        VGT_STRMOUT_BUFFER_SIZE = Context 0x2b4 [4 by 4] {}
        VGT_STRMOUT_VTX_STRIDE = Context 0x2b5 [4 by 4] { stride: 0..=9 }
        VGT_STRMOUT_BUFFER_OFFSET = Context 0x2b7 [4 by 4] {}
        VGT_STRMOUT_BUFFER_FILLED_SIZE = Uconfig 0x244 [4 by 1] {}
    }

    dirty NONE {
        VGT_STRMOUT_DRAW_OPAQUE_OFFSET = Context 0x2ca {}
        VGT_STRMOUT_DRAW_OPAQUE_BUFFER_FILLED_SIZE = Context 0x2cb {}
        VGT_STRMOUT_DRAW_OPAQUE_VERTEX_STRIDE = Context 0x2cc { vertex_stride: 0..=8 }
        CP_STRMOUT_CNTL = Uconfig 0x03f { offset_update_done: 0 }
        CP_PRED_NOT_VISIBLE = Uconfig 0x0ee { not_visible: 0 }
        VGT_REUSE_OFF = Context 0x2ad { reuse_off: 0 }
        VGT_GS_PER_VS = Context 0x297 reset 0x0000_0002 { gs_per_vs: 0..=3 }
        VGT_TESS_DISTRIBUTION = Context 0x2d4 {}
        VGT_VERTEX_REUSE_BLOCK_CNTL = Context 0x316 reset 0x0000_001e {}
        VGT_OUT_DEALLOC_CNTL = Context 0x317 reset 0x0000_0020 {}
        GE_PC_ALLOC = Uconfig 0x260 {}
        GRBM_GFX_INDEX = Uconfig 0x200 {}
        SQ_THREAD_TRACE_USERDATA = Uconfig 0x340 [8 by 1] {}
    }
}
