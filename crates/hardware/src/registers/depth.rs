//! The depth block (DB).

use super::table::registers;

registers! {
    dirty DEPTH_TARGET | DEPTH_STENCIL {
        DB_RENDER_CONTROL = Context 0x000 {
            depth_clear_enable: 0, stencil_clear_enable: 1, depth_copy: 2, stencil_copy: 3,
            resummarize_enable: 4, stencil_compress_disable: 5, depth_compress_disable: 6, copy_centroid: 7,
            copy_sample: 8..=11, decompress_enable: 12, ps_invoke_disable: 13,
        }
        DB_DEPTH_VIEW = Context 0x002 {
            slice_start: 0..=10, slice_start_hi: 11..=12, slice_max: 13..=23, z_read_only: 24,
            stencil_read_only: 25, mipid: 26..=29, slice_max_hi: 30..=31,
        }
        DB_Z_INFO = Context 0x010 {
            format: 0..=1, num_samples: 2..=3, sw_mode: 4..=8, fault_behavior: 9..=10, iterate_flush: 11,
            partially_resident: 12, maxmip: 16..=19, iterate_256: 20, decompress_on_n_zplanes: 23..=26,
            allow_expclear: 27, read_size: 28, tile_surface_enable: 29, zrange_precision: 31,
        }
        DB_STENCIL_INFO = Context 0x011 {
            format: 0, sw_mode: 4..=8, fault_behavior: 9..=10, iterate_flush: 11, partially_resident: 12,
            iterate_256: 20, allow_expclear: 27, tile_stencil_disable: 29,
        }
    }

    dirty DEPTH_TARGET {
        DB_HTILE_DATA_BASE = Context 0x005 {}
        DB_DEPTH_SIZE_XY = Context 0x007 { x_max: 0..=13, y_max: 16..=29 }
        DB_STENCIL_CLEAR = Context 0x00a { clear: 0..=7 }
        DB_DEPTH_CLEAR = Context 0x00b { value: 0..=31 as f32 }
        DB_Z_READ_BASE = Context 0x012 {}
        DB_STENCIL_READ_BASE = Context 0x013 {}
        DB_Z_WRITE_BASE = Context 0x014 {}
        DB_STENCIL_WRITE_BASE = Context 0x015 {}
        DB_Z_READ_BASE_HI = Context 0x01a { base_hi: 0..=7 }
        DB_STENCIL_READ_BASE_HI = Context 0x01b { base_hi: 0..=7 }
        DB_Z_WRITE_BASE_HI = Context 0x01c { base_hi: 0..=7 }
        DB_STENCIL_WRITE_BASE_HI = Context 0x01d { base_hi: 0..=7 }
        DB_HTILE_DATA_BASE_HI = Context 0x01e { base_hi: 0..=7 }
        DB_HTILE_SURFACE = Context 0x2af {
            full_cache: 1, dst_outside_zero_to_one: 16, pipe_aligned: 18, vrs_htile_encoding: 19..=20,
        }
    }

    dirty DEPTH_STENCIL {
        DB_DEPTH_BOUNDS_MIN = Context 0x008 { value: 0..=31 as f32 }
        DB_DEPTH_BOUNDS_MAX = Context 0x009 { value: 0..=31 as f32 }
        DB_STENCIL_CONTROL = Context 0x10b {
            stencilfail: 0..=3, stencilzpass: 4..=7, stencilzfail: 8..=11, stencilfail_bf: 12..=15,
            stencilzpass_bf: 16..=19, stencilzfail_bf: 20..=23,
        }
        DB_STENCILREFMASK = Context 0x10c reset 0x0100_0000 {
            stenciltestval: 0..=7, stencilmask: 8..=15, stencilwritemask: 16..=23, stencilopval: 24..=31,
        }
        DB_STENCILREFMASK_BF = Context 0x10d reset 0x0100_0000 {
            stenciltestval_bf: 0..=7, stencilmask_bf: 8..=15, stencilwritemask_bf: 16..=23,
            stencilopval_bf: 24..=31,
        }
    }

    dirty DEPTH_STENCIL | RASTER {
        DB_RENDER_OVERRIDE = Context 0x003 {
            force_hiz_enable: 0..=1, force_his_enable0: 2..=3, force_his_enable1: 4..=5,
            force_shader_z_order: 6, fast_z_disable: 7, fast_stencil_disable: 8, noop_cull_disable: 9,
            force_color_kill: 10, force_z_read: 11, force_stencil_read: 12, force_full_z_range: 13..=14,
            force_qc_smask_conflict: 15, disable_viewport_clamp: 16, ignore_sc_zrange: 17,
            disable_fully_covered: 18, force_z_limit_summ: 19..=20, max_tiles_in_dtt: 21..=25,
            disable_tile_rate_tiles: 26, force_z_dirty: 27, force_stencil_dirty: 28, force_z_valid: 29,
            force_stencil_valid: 30, preserve_compression: 31,
        }
    }

    dirty DEPTH_STENCIL | PIXEL_SHADER {
        DB_DEPTH_CONTROL = Context 0x200 {
            stencil_enable: 0, z_enable: 1, z_write_enable: 2, depth_bounds_enable: 3, zfunc: 4..=6,
            backface_enable: 7, stencilfunc: 8..=10, stencilfunc_bf: 20..=22,
            enable_color_writes_on_depth_fail: 30, disable_color_writes_on_depth_pass: 31,
        }
        DB_SHADER_CONTROL = Context 0x203 {
            z_export_enable: 0, stencil_test_val_export_enable: 1, stencil_op_val_export_enable: 2,
            z_order: 4..=5, kill_enable: 6, coverage_to_mask_enable: 7, mask_export_enable: 8,
            exec_on_hier_fail: 9, exec_on_noop: 10, alpha_to_mask_disable: 11, depth_before_shader: 12,
            conservative_z_export: 13..=14, dual_quad_disable: 15, primitive_ordered_pixel_shader: 16,
            exec_if_overlapped: 17, pops_overlap_num_samples: 20..=22, pre_shader_depth_coverage_enable: 23,
        }
    }

    dirty MULTISAMPLE {
        DB_EQAA = Context 0x201 {
            max_anchor_samples: 0..=2, ps_iter_samples: 4..=6, mask_export_num_samples: 8..=10,
            alpha_to_mask_num_samples: 12..=14, high_quality_intersections: 16, incoherent_eqaa_reads: 17,
            interpolate_comp_z: 18, interpolate_src_z: 19, static_anchor_associations: 20,
            alpha_to_mask_eqaa_disable: 21, overrasterization_amount: 24..=26,
            enable_postz_overrasterization: 27,
        }
        DB_ALPHA_TO_MASK = Context 0x2dc {
            alpha_to_mask_enable: 0, alpha_to_mask_offset0: 8..=9, alpha_to_mask_offset1: 10..=11,
            alpha_to_mask_offset2: 12..=13, alpha_to_mask_offset3: 14..=15, offset_round: 16,
        }
        DB_VRS_OVERRIDE_CNTL = Context 0x019 {
            vrs_override_rate_combiner_mode: 0..=2, vrs_override_rate_x: 4..=5, vrs_override_rate_y: 6..=7,
        }
    }

    dirty QUERY {
        DB_COUNT_CONTROL = Context 0x001 {
            zpass_increment_disable: 0, perfect_zpass_counts: 1, disable_conservative_zpass_counts: 2,
            enhanced_conservative_zpass_counts: 3, sample_rate: 4..=6, zpass_enable: 8..=11,
            zfail_enable: 12..=15, sfail_enable: 16..=19, dbfail_enable: 20..=23, slice_even_enable: 24..=27,
            slice_odd_enable: 28..=31,
        }
    }

    dirty NONE {
        DB_RENDER_OVERRIDE2 = Context 0x004 {}
        DB_DFSM_CONTROL = Context 0x00e {}
        DB_RMI_L2_CACHE_CONTROL = Context 0x01f {}
    }
}
