//! The graphics shader stages (SPI) and the border colour table (TA).

use super::table::registers;

registers! {
    dirty PIXEL_SHADER {
        SPI_SHADER_PGM_LO_PS = Sh 0x008 {}
        SPI_SHADER_PGM_HI_PS = Sh 0x009 { mem_base: 0..=7 }
        SPI_SHADER_PGM_RSRC1_PS = Sh 0x00a {
            vgprs: 0..=5, sgprs: 6..=9, priority: 10..=11, float_mode: 12..=19, privileged: 20,
            dx10_clamp: 21, ieee_mode: 23, cu_group_disable: 24, mem_ordered: 25, fwd_progress: 26,
            load_provoking_vtx: 27, fp16_ovfl: 29,
        }
        SPI_SHADER_PGM_RSRC2_PS = Sh 0x00b {
            scratch_en: 0, user_sgpr: 1..=5, trap_present: 6, wave_cnt_en: 7, extra_lds_size: 8..=15,
            excp_en: 16..=24, load_collision_waveid: 25, load_intrawave_collision: 26, user_sgpr_msb: 27,
            shared_vgpr_cnt: 28..=31,
        }
        SPI_PS_INPUT_CNTL = Context 0x191 [32 by 1] {
            offset: 0..=5, default_val: 8..=9, flat_shade: 10, rotate_pc_ptr: 11, cyl_wrap: 13..=16,
            pt_sprite_tex: 17, dup: 18, fp16_interp_mode: 19, use_default_attr1: 20,
            default_val_attr1: 21..=22, pt_sprite_tex_attr1: 23, attr0_valid: 24, attr1_valid: 25,
        }
        SPI_PS_INPUT_ENA = Context 0x1b3 {
            persp_sample_ena: 0, persp_center_ena: 1, persp_centroid_ena: 2, persp_pull_model_ena: 3,
            linear_sample_ena: 4, linear_center_ena: 5, linear_centroid_ena: 6, line_stipple_tex_ena: 7,
            pos_x_float_ena: 8, pos_y_float_ena: 9, pos_z_float_ena: 10, pos_w_float_ena: 11,
            front_face_ena: 12, ancillary_ena: 13, sample_coverage_ena: 14, pos_fixed_pt_ena: 15,
        }
        SPI_PS_INPUT_ADDR = Context 0x1b4 {
            persp_sample_ena: 0, persp_center_ena: 1, persp_centroid_ena: 2, persp_pull_model_ena: 3,
            linear_sample_ena: 4, linear_center_ena: 5, linear_centroid_ena: 6, line_stipple_tex_ena: 7,
            pos_x_float_ena: 8, pos_y_float_ena: 9, pos_z_float_ena: 10, pos_w_float_ena: 11,
            front_face_ena: 12, ancillary_ena: 13, sample_coverage_ena: 14, pos_fixed_pt_ena: 15,
        }
        SPI_INTERP_CONTROL_0 = Context 0x1b5 {
            flat_shade_ena: 0, pnt_sprite_ena: 1, pnt_sprite_ovrd_x: 2..=4, pnt_sprite_ovrd_y: 5..=7,
            pnt_sprite_ovrd_z: 8..=10, pnt_sprite_ovrd_w: 11..=13, pnt_sprite_top_1: 14,
        }
        SPI_PS_IN_CONTROL = Context 0x1b6 reset 0x0000_0002 {
            num_interp: 0..=5, param_gen: 6, offchip_param_en: 7, late_pc_dealloc: 8, num_prim_interp: 9..=13,
            bc_optimize_disable: 14, ps_w32_en: 15,
        }
        SPI_BARYC_CNTL = Context 0x1b8 {
            persp_center_cntl: 0, persp_centroid_cntl: 4, linear_center_cntl: 8, linear_centroid_cntl: 12,
            pos_float_location: 16..=17, pos_float_ulc: 20, front_face_all_bits: 24,
        }
        SPI_SHADER_Z_FORMAT = Context 0x1c4 { z_export_format: 0..=3 }
        SPI_SHADER_COL_FORMAT = Context 0x1c5 {
            col0_export_format: 0..=3, col1_export_format: 4..=7, col2_export_format: 8..=11,
            col3_export_format: 12..=15, col4_export_format: 16..=19, col5_export_format: 20..=23,
            col6_export_format: 24..=27, col7_export_format: 28..=31,
        }
    }

    dirty VERTEX_SHADER {
        SPI_SHADER_PGM_LO_VS = Sh 0x048 {}
        SPI_SHADER_PGM_HI_VS = Sh 0x049 { mem_base: 0..=7 }
        SPI_SHADER_PGM_LO_GS = Sh 0x088 {}
        SPI_SHADER_PGM_HI_GS = Sh 0x089 { mem_base: 0..=7 }
        SPI_SHADER_PGM_LO_ES = Sh 0x0c8 {}
        SPI_SHADER_PGM_HI_ES = Sh 0x0c9 { mem_base: 0..=7 }
        SPI_SHADER_PGM_LO_HS = Sh 0x108 {}
        SPI_SHADER_PGM_HI_HS = Sh 0x109 { mem_base: 0..=7 }
        SPI_SHADER_PGM_LO_LS = Sh 0x148 {}
        SPI_SHADER_PGM_HI_LS = Sh 0x149 { mem_base: 0..=7 }
        SPI_SHADER_PGM_RSRC1_VS = Sh 0x04a {
            vgprs: 0..=5, sgprs: 6..=9, priority: 10..=11, float_mode: 12..=19, privileged: 20,
            dx10_clamp: 21, ieee_mode: 23, vgpr_comp_cnt: 24..=25, cu_group_enable: 26, mem_ordered: 27,
            fwd_progress: 28, fp16_ovfl: 31,
        }
        SPI_SHADER_PGM_RSRC2_VS = Sh 0x04b {
            scratch_en: 0, user_sgpr: 1..=5, trap_present: 6, oc_lds_en: 7, so_base0_en: 8, so_base1_en: 9,
            so_base2_en: 10, so_base3_en: 11, so_en: 12, excp_en: 13..=21, pc_base_en: 22,
            dispatch_draw_en: 24, user_sgpr_msb: 27, shared_vgpr_cnt: 28..=31,
        }
        SPI_SHADER_PGM_RSRC1_GS = Sh 0x08a {
            vgprs: 0..=5, sgprs: 6..=9, priority: 10..=11, float_mode: 12..=19, privileged: 20,
            dx10_clamp: 21, ieee_mode: 23, cu_group_enable: 24, mem_ordered: 25, fwd_progress: 26,
            wgp_mode: 27, gs_vgpr_comp_cnt: 29..=30, fp16_ovfl: 31,
        }
        SPI_SHADER_PGM_RSRC2_GS = Sh 0x08b {
            scratch_en: 0, user_sgpr: 1..=5, trap_present: 6, excp_en: 7..=15, es_vgpr_comp_cnt: 16..=17,
            oc_lds_en: 18, lds_size: 19..=26, user_sgpr_msb: 27, shared_vgpr_cnt: 28..=31,
        }
        SPI_SHADER_PGM_RSRC1_HS = Sh 0x10a {
            vgprs: 0..=5, sgprs: 6..=9, priority: 10..=11, float_mode: 12..=19, privileged: 20,
            dx10_clamp: 21, ieee_mode: 23, mem_ordered: 24, fwd_progress: 25, wgp_mode: 26,
            ls_vgpr_comp_cnt: 28..=29, fp16_ovfl: 30,
        }
        SPI_SHADER_PGM_RSRC2_HS = Sh 0x10b {
            scratch_en: 0, user_sgpr: 1..=5, trap_present: 6, oc_lds_en: 7, tg_size_en: 8, excp_en: 9..=17,
            lds_size: 18..=26, user_sgpr_msb: 27, shared_vgpr_cnt: 28..=31,
        }
        SPI_VS_OUT_CONFIG = Context 0x1b1 {
            vs_export_count: 1..=5, vs_half_pack: 6, no_pc_export: 7, prim_export_count: 8..=12,
        }
        SPI_SHADER_IDX_FORMAT = Context 0x1c2 { idx0_export_format: 0..=3 }
        SPI_SHADER_POS_FORMAT = Context 0x1c3 {
            pos0_export_format: 0..=3, pos1_export_format: 4..=7, pos2_export_format: 8..=11,
            pos3_export_format: 12..=15, pos4_export_format: 16..=19,
        }
    }

    dirty VERTEX_SHADER | PIXEL_SHADER {
        SPI_TMPRING_SIZE = Context 0x1ba { waves: 0..=11, wavesize: 12..=24 }
    }

    dirty USER_DATA_PS {
        SPI_SHADER_USER_DATA_PS = Sh 0x00c [32 by 1] {}
    }

    dirty USER_DATA_VS {
        SPI_SHADER_USER_DATA_VS = Sh 0x04c [32 by 1] {}
    }

    dirty USER_DATA_GS {
        SPI_SHADER_USER_DATA_GS = Sh 0x08c [32 by 1] {}
        SPI_SHADER_USER_DATA_ADDR_LO_GS = Sh 0x082 {}
        SPI_SHADER_USER_DATA_ADDR_HI_GS = Sh 0x083 {}
    }

    dirty USER_DATA_HS {
        SPI_SHADER_USER_DATA_HS = Sh 0x10c [32 by 1] {}
        SPI_SHADER_USER_DATA_ADDR_LO_HS = Sh 0x102 {}
        SPI_SHADER_USER_DATA_ADDR_HI_HS = Sh 0x103 {}
    }

    dirty BORDER_COLOR {
        TA_BC_BASE_ADDR = Context 0x020 {}
        TA_BC_BASE_ADDR_HI = Context 0x021 { address: 0..=7 }
        TA_CS_BC_BASE_ADDR = Uconfig 0x380 {}
        TA_CS_BC_BASE_ADDR_HI = Uconfig 0x381 { address: 0..=7 }
    }

    dirty NONE {
        SPI_SHADER_PGM_RSRC3_PS = Sh 0x007 {}
        SPI_SHADER_PGM_RSRC4_PS = Sh 0x001 {}
        SPI_SHADER_PGM_RSRC3_VS = Sh 0x046 {}
        SPI_SHADER_PGM_RSRC4_VS = Sh 0x041 {}
        SPI_SHADER_PGM_RSRC3_GS = Sh 0x087 {}
        SPI_SHADER_PGM_RSRC4_GS = Sh 0x081 {}
        SPI_SHADER_PGM_RSRC3_HS = Sh 0x107 {}
        SPI_SHADER_PGM_RSRC4_HS = Sh 0x101 {}
        SPI_SHADER_LATE_ALLOC_VS = Sh 0x047 {}
    }
}
