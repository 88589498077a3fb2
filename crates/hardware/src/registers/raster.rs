//! The clipper, set-up unit and scan converter (PA).

use super::table::registers;

registers! {
    dirty SCISSOR {
        PA_SC_SCREEN_SCISSOR_TL = Context 0x00c { tl_x: 0..=15 as i32, tl_y: 16..=31 as i32 }
        PA_SC_SCREEN_SCISSOR_BR = Context 0x00d reset 0x4000_4000 {
            br_x: 0..=15 as i32, br_y: 16..=31 as i32,
        }
        PA_SC_WINDOW_SCISSOR_TL = Context 0x081 reset 0x8000_0000 {
            tl_x: 0..=14, tl_y: 16..=30, window_offset_disable: 31,
        }
        PA_SC_WINDOW_SCISSOR_BR = Context 0x082 reset 0x4000_4000 { br_x: 0..=14, br_y: 16..=30 }
        PA_SC_CLIPRECT_RULE = Context 0x083 reset 0x0000_ffff { clip_rule: 0..=15 }
        PA_SC_CLIPRECT_TL = Context 0x084 [4 by 2] { tl_x: 0..=14, tl_y: 16..=30 }
        PA_SC_CLIPRECT_BR = Context 0x085 [4 by 2] reset 0x4000_4000 { br_x: 0..=14, br_y: 16..=30 }
        PA_SC_GENERIC_SCISSOR_TL = Context 0x090 reset 0x8000_0000 {
            tl_x: 0..=14, tl_y: 16..=30, window_offset_disable: 31,
        }
        PA_SC_GENERIC_SCISSOR_BR = Context 0x091 reset 0x4000_4000 { br_x: 0..=14, br_y: 16..=30 }
        PA_SC_VPORT_SCISSOR_TL = Context 0x094 [16 by 2] reset 0x8000_0000 {
            tl_x: 0..=14, tl_y: 16..=30, window_offset_disable: 31,
        }
        PA_SC_VPORT_SCISSOR_BR = Context 0x095 [16 by 2] reset 0x4000_4000 { br_x: 0..=14, br_y: 16..=30 }
    }

    dirty SCISSOR | VIEWPORT {
        PA_SC_WINDOW_OFFSET = Context 0x080 {
            window_x_offset: 0..=15 as i32, window_y_offset: 16..=31 as i32,
        }
    }

    dirty SCISSOR | RASTER | MULTISAMPLE {
        PA_SC_MODE_CNTL_0 = Context 0x292 {
            msaa_enable: 0, vport_scissor_enable: 1, line_stipple_enable: 2, send_unlit_stiles_to_pkr: 3,
            scale_line_width_pad: 4, alternate_rbs_per_tile: 5, coarse_tile_starts_on_even_rb: 6,
        }
    }

    dirty VIEWPORT {
        PA_SC_VPORT_ZMIN = Context 0x0b4 [16 by 2] { value: 0..=31 as f32 }
        PA_SC_VPORT_ZMAX = Context 0x0b5 [16 by 2] reset 0x3f80_0000 { value: 0..=31 as f32 }
        PA_CL_VPORT_XSCALE = Context 0x10f [16 by 6] { value: 0..=31 as f32 }
        PA_CL_VPORT_XOFFSET = Context 0x110 [16 by 6] { value: 0..=31 as f32 }
        PA_CL_VPORT_YSCALE = Context 0x111 [16 by 6] { value: 0..=31 as f32 }
        PA_CL_VPORT_YOFFSET = Context 0x112 [16 by 6] { value: 0..=31 as f32 }
        PA_CL_VPORT_ZSCALE = Context 0x113 [16 by 6] { value: 0..=31 as f32 }
        PA_CL_VPORT_ZOFFSET = Context 0x114 [16 by 6] { value: 0..=31 as f32 }
        PA_CL_GB_VERT_CLIP_ADJ = Context 0x2fa reset 0x3f80_0000 { value: 0..=31 as f32 }
        PA_CL_GB_VERT_DISC_ADJ = Context 0x2fb reset 0x3f80_0000 { value: 0..=31 as f32 }
        PA_CL_GB_HORZ_CLIP_ADJ = Context 0x2fc reset 0x3f80_0000 { value: 0..=31 as f32 }
        PA_CL_GB_HORZ_DISC_ADJ = Context 0x2fd reset 0x3f80_0000 { value: 0..=31 as f32 }
    }

    dirty VIEWPORT | VERTEX_SHADER {
        PA_CL_VTE_CNTL = Context 0x206 {
            vport_x_scale_ena: 0, vport_x_offset_ena: 1, vport_y_scale_ena: 2, vport_y_offset_ena: 3,
            vport_z_scale_ena: 4, vport_z_offset_ena: 5, vtx_xy_fmt: 8, vtx_z_fmt: 9, vtx_w0_fmt: 10,
            perfcounter_ref: 11,
        }
        PA_CL_VS_OUT_CNTL = Context 0x207 {
            clip_dist_ena_0: 0, clip_dist_ena_1: 1, clip_dist_ena_2: 2, clip_dist_ena_3: 3,
            clip_dist_ena_4: 4, clip_dist_ena_5: 5, clip_dist_ena_6: 6, clip_dist_ena_7: 7,
            cull_dist_ena_0: 8, cull_dist_ena_1: 9, cull_dist_ena_2: 10, cull_dist_ena_3: 11,
            cull_dist_ena_4: 12, cull_dist_ena_5: 13, cull_dist_ena_6: 14, cull_dist_ena_7: 15,
            use_vtx_point_size: 16, use_vtx_edge_flag: 17, use_vtx_render_target_indx: 18,
            use_vtx_viewport_indx: 19, use_vtx_kill_flag: 20, vs_out_misc_vec_ena: 21,
            vs_out_ccdist0_vec_ena: 22, vs_out_ccdist1_vec_ena: 23, vs_out_misc_side_bus_ena: 24,
            use_vtx_gs_cut_flag: 25, use_vtx_shd_objprim_id: 26, use_vtx_line_width: 27, use_vtx_vrs_rate: 28,
            bypass_vtx_rate_combiner: 29, bypass_prim_rate_combiner: 30,
        }
    }

    dirty VIEWPORT | RASTER | VERTEX_SHADER {
        PA_CL_CLIP_CNTL = Context 0x204 reset 0x0009_0000 {
            ucp_ena_0: 0, ucp_ena_1: 1, ucp_ena_2: 2, ucp_ena_3: 3, ucp_ena_4: 4, ucp_ena_5: 5,
            ps_ucp_y_scale_neg: 13, ps_ucp_mode: 14..=15, clip_disable: 16, ucp_cull_only_ena: 17,
            boundary_edge_flag_ena: 18, dx_clip_space_def: 19, dis_clip_err_detect: 20, vtx_kill_or: 21,
            dx_rasterization_kill: 22, dx_linear_attr_clip_ena: 24, vte_vport_provoke_disable: 25,
            zclip_near_disable: 26, zclip_far_disable: 27, zclip_prog_near_ena: 28,
        }
    }

    dirty VIEWPORT | RASTER {
        PA_SU_VTX_CNTL = Context 0x2f9 reset 0x0000_0005 {
            pix_center: 0, round_mode: 1..=2, quant_mode: 3..=5,
        }
    }

    dirty CLIP_PLANES {
        PA_CL_UCP_X = Context 0x16f [6 by 4] { value: 0..=31 as f32 }
        PA_CL_UCP_Y = Context 0x170 [6 by 4] { value: 0..=31 as f32 }
        PA_CL_UCP_Z = Context 0x171 [6 by 4] { value: 0..=31 as f32 }
        PA_CL_UCP_W = Context 0x172 [6 by 4] { value: 0..=31 as f32 }
    }

    dirty RASTER | VERTEX_SHADER {
        PA_CL_NGG_CNTL = Context 0x20e {
            vertex_reuse_off: 0, index_buf_edge_flag_ena: 1, vertex_reuse_depth: 2..=9,
        }
        PA_SU_SC_MODE_CNTL = Context 0x205 reset 0x0000_0004 {
            cull_front: 0, cull_back: 1, face: 2, poly_mode: 3..=4, polymode_front_ptype: 5..=7,
            polymode_back_ptype: 8..=10, poly_offset_front_enable: 11, poly_offset_back_enable: 12,
            poly_offset_para_enable: 13, vtx_window_offset_enable: 16, provoking_vtx_last: 19,
            persp_corr_dis: 20, multi_prim_ib_ena: 21, right_triangle_alternate_gradient_ref: 22,
            new_quad_decomposition: 23, keep_together_enable: 24,
        }
    }

    dirty RASTER {
        PA_SC_EDGERULE = Context 0x08c reset 0xaa99_aaaa {
            er_tri: 0..=3, er_point: 4..=7, er_rect: 8..=11, er_line_lr: 12..=17, er_line_rl: 18..=23,
            er_line_tb: 24..=27, er_line_bt: 28..=31,
        }
        PA_CL_NANINF_CNTL = Context 0x208 {
            vte_xy_inf_discard: 0, vte_z_inf_discard: 1, vte_w_inf_discard: 2, vte_0xnaninf_is_0: 3,
            vte_xy_nan_retain: 4, vte_z_nan_retain: 5, vte_w_nan_retain: 6, vte_w_recip_nan_is_0: 7,
            vs_xy_nan_to_inf: 8, vs_xy_inf_retain: 9, vs_z_nan_to_inf: 10, vs_z_inf_retain: 11,
            vs_w_nan_to_inf: 12, vs_w_inf_retain: 13, vs_clip_dist_inf_discard: 14, vte_no_output_neg_0: 20,
        }
        PA_CL_VRS_CNTL = Context 0x212 {
            vertex_rate_combiner_mode: 0..=2, primitive_rate_combiner_mode: 3..=5,
            htile_rate_combiner_mode: 6..=8, sample_iter_combiner_mode: 9..=11, expose_vrs_pixels_mask: 13,
            cmask_rate_hint_force_zero: 14,
        }
        PA_SU_POINT_SIZE = Context 0x280 { height: 0..=15, width: 16..=31 }
        PA_SU_POINT_MINMAX = Context 0x281 { min_size: 0..=15, max_size: 16..=31 }
        PA_SU_LINE_CNTL = Context 0x282 { width: 0..=15 }
        PA_SC_LINE_CNTL = Context 0x2f7 reset 0x0000_1000 {
            expand_line_width: 9, last_pixel: 10, perpendicular_endcap_ena: 11, dx10_diamond_test_ena: 12,
            extra_dx_dy_precision: 13,
        }
        PA_SC_LINE_STIPPLE = Context 0x283 {
            line_pattern: 0..=15, repeat_count: 16..=23, pattern_bit_order: 28, auto_reset_cntl: 29..=30,
        }
        PA_SU_LINE_STIPPLE_CNTL = Context 0x209 {
            line_stipple_reset: 0..=1, expand_full_length: 2, fractional_accum: 3, diamond_adjust: 4,
        }
        PA_SU_LINE_STIPPLE_SCALE = Context 0x20a { value: 0..=31 as f32 }
        PA_SU_POLY_OFFSET_DB_FMT_CNTL = Context 0x2de {
            poly_offset_neg_num_db_bits: 0..=7 as i32, poly_offset_db_is_float_fmt: 8,
        }
        PA_SU_POLY_OFFSET_CLAMP = Context 0x2df { value: 0..=31 as f32 }
        PA_SU_POLY_OFFSET_FRONT_SCALE = Context 0x2e0 { value: 0..=31 as f32 }
        PA_SU_POLY_OFFSET_FRONT_OFFSET = Context 0x2e1 { value: 0..=31 as f32 }
        PA_SU_POLY_OFFSET_BACK_SCALE = Context 0x2e2 { value: 0..=31 as f32 }
        PA_SU_POLY_OFFSET_BACK_OFFSET = Context 0x2e3 { value: 0..=31 as f32 }
        PA_SC_FSR_ENABLE = Context 0x0f0 {}
        GE_STEREO_CNTL = Uconfig 0x25f { rt_slice: 0..=2, viewport: 3..=6, en_stereo: 8 }
        PA_SC_CONSERVATIVE_RASTERIZATION_CNTL = Context 0x313 reset 0x0010_0000 {
            over_rast_enable: 0, over_rast_sample_select: 1..=4, under_rast_enable: 5,
            under_rast_sample_select: 6..=9, pbb_uncertainty_region_enable: 10, zmm_tri_extent: 11,
            zmm_tri_offset: 12, override_over_rast_inner_to_normal: 13,
            override_under_rast_inner_to_normal: 14, degenerate_override_inner_to_normal_disable: 15,
            uncertainty_region_mode: 16..=17, outer_uncertainty_edgerule_override: 18,
            inner_uncertainty_edgerule_override: 19, null_squad_aa_mask_enable: 20,
            coverage_aa_mask_enable: 21, prez_aa_mask_enable: 22, postz_aa_mask_enable: 23,
            centroid_sample_override: 24, uncertainty_region_mult: 25..=26,
            uncertainty_region_pbb_mult: 27..=28,
        }
    }

    dirty MULTISAMPLE {
        PA_SC_MODE_CNTL_1 = Context 0x293 {
            walk_size: 0, walk_alignment: 1, walk_align8_prim_fits_st: 2, walk_fence_enable: 3,
            walk_fence_size: 4..=6, supertile_walk_order_enable: 7, tile_walk_order_enable: 8,
            tile_cover_disable: 9, tile_cover_no_scissor: 10, zmm_line_extent: 11, zmm_line_offset: 12,
            zmm_rect_extent: 13, kill_pix_post_hi_z: 14, kill_pix_post_detail_mask: 15, ps_iter_sample: 16,
            multi_shader_engine_prim_discard_enable: 17, multi_gpu_supertile_enable: 18,
            gpu_id_override_enable: 19, gpu_id_override: 20..=23, multi_gpu_prim_discard_enable: 24,
            force_eov_cntdwn_enable: 25, force_eov_rez_enable: 26, out_of_order_primitive_enable: 27,
            out_of_order_water_mark: 28..=30,
        }
        PA_SC_AA_CONFIG = Context 0x2f8 {
            msaa_num_samples: 0..=2, aa_mask_centroid_dtmn: 4, max_sample_dist: 13..=16,
            msaa_exposed_samples: 20..=22, detail_to_exposed_mode: 24..=25,
            coverage_to_shader_select: 26..=27, sample_coverage_encoding: 28, covered_centroid_is_center: 29,
        }
        PA_SC_CENTROID_PRIORITY = Context 0x2f5 [2 by 1] {
            distance_0: 0..=3, distance_1: 4..=7, distance_2: 8..=11, distance_3: 12..=15,
            distance_4: 16..=19, distance_5: 20..=23, distance_6: 24..=27, distance_7: 28..=31,
        }
        PA_SC_AA_SAMPLE_LOCS_PIXEL_X0Y0 = Context 0x2fe [4 by 1] {
            s0_x: 0..=3 as i32, s0_y: 4..=7 as i32, s1_x: 8..=11 as i32, s1_y: 12..=15 as i32,
            s2_x: 16..=19 as i32, s2_y: 20..=23 as i32, s3_x: 24..=27 as i32, s3_y: 28..=31 as i32,
        }
        PA_SC_AA_SAMPLE_LOCS_PIXEL_X1Y0 = Context 0x302 [4 by 1] {
            s0_x: 0..=3 as i32, s0_y: 4..=7 as i32, s1_x: 8..=11 as i32, s1_y: 12..=15 as i32,
            s2_x: 16..=19 as i32, s2_y: 20..=23 as i32, s3_x: 24..=27 as i32, s3_y: 28..=31 as i32,
        }
        PA_SC_AA_SAMPLE_LOCS_PIXEL_X0Y1 = Context 0x306 [4 by 1] {
            s0_x: 0..=3 as i32, s0_y: 4..=7 as i32, s1_x: 8..=11 as i32, s1_y: 12..=15 as i32,
            s2_x: 16..=19 as i32, s2_y: 20..=23 as i32, s3_x: 24..=27 as i32, s3_y: 28..=31 as i32,
        }
        PA_SC_AA_SAMPLE_LOCS_PIXEL_X1Y1 = Context 0x30a [4 by 1] {
            s0_x: 0..=3 as i32, s0_y: 4..=7 as i32, s1_x: 8..=11 as i32, s1_y: 12..=15 as i32,
            s2_x: 16..=19 as i32, s2_y: 20..=23 as i32, s3_x: 24..=27 as i32, s3_y: 28..=31 as i32,
        }
        PA_SC_AA_MASK_X0Y0_X1Y0 = Context 0x30e reset 0xffff_ffff {
            aa_mask_x0y0: 0..=15, aa_mask_x1y0: 16..=31,
        }
        PA_SC_AA_MASK_X0Y1_X1Y1 = Context 0x30f reset 0xffff_ffff {
            aa_mask_x0y1: 0..=15, aa_mask_x1y1: 16..=31,
        }
    }

    dirty NONE {
        PA_SU_HARDWARE_SCREEN_OFFSET = Context 0x08d {
            hw_screen_offset_x: 0..=8, hw_screen_offset_y: 16..=24,
        }
        PA_SU_PRIM_FILTER_CNTL = Context 0x20b {}
        PA_SU_SMALL_PRIM_FILTER_CNTL = Context 0x20c {}
        PA_SC_SHADER_CONTROL = Context 0x310 {}
        PA_SC_BINNER_CNTL_0 = Context 0x311 reset 0x0000_0003 {}
        PA_SC_BINNER_CNTL_1 = Context 0x312 {}
    }
}
