//! The colour block (CB) and the export unit in front of it (SX).

use super::table::registers;

registers! {
    dirty COLOR_TARGETS {
        CB_COLOR_BASE = Context 0x318 [8 by 15] {}
        CB_COLOR_VIEW = Context 0x31b [8 by 15] {
            slice_start: 0..=12, slice_max: 13..=25, mip_level: 26..=29,
        }
        CB_COLOR_INFO = Context 0x31c [8 by 15] {
            endian: 0..=1, format: 2..=6, linear_general: 7, number_type: 8..=10, comp_swap: 11..=12,
            fast_clear: 13, compression: 14, blend_clamp: 15, blend_bypass: 16, simple_float: 17,
            round_mode: 18, cmask_is_linear: 19, blend_opt_dont_rd_dst: 20..=22,
            blend_opt_discard_pixel: 23..=25, fmask_compression_disable: 26, fmask_compress_1frag_only: 27,
            dcc_enable: 28, cmask_addr_type: 29..=30, alt_tile_mode: 31, nbc_tiling: 31,
        }
        CB_COLOR_ATTRIB = Context 0x31d [8 by 15] {
            tile_mode_index: 0..=4, fmask_tile_mode_index: 5..=9, fmask_bank_height: 10..=11,
            num_samples: 12..=14, num_fragments: 15..=16, force_dst_alpha_1: 17,
            disable_fmask_nofetch_opt: 18, limit_color_fetch_to_256b_max: 19,
        }
        CB_COLOR_DCC_CONTROL = Context 0x31e [8 by 15] {
            overwrite_combiner_disable: 0, key_clear_enable: 1, max_uncompressed_block_size: 2..=3,
            min_compressed_block_size: 4, max_compressed_block_size: 5..=6, color_transform: 7..=8,
            independent_64b_blocks: 9, lossy_rgb_precision: 10..=13, lossy_alpha_precision: 14..=17,
            disable_constant_encode_reg: 18, enable_constant_encode_reg_write: 19,
            independent_128b_blocks: 20, skip_low_comp_ratio: 21, dcc_compress_disable: 22,
        }
        CB_COLOR_CMASK = Context 0x31f [8 by 15] {}
        CB_COLOR_FMASK = Context 0x321 [8 by 15] {}
        CB_COLOR_CLEAR_WORD0 = Context 0x323 [8 by 15] {}
        CB_COLOR_CLEAR_WORD1 = Context 0x324 [8 by 15] {}
        CB_COLOR_DCC_BASE = Context 0x325 [8 by 15] {}
        CB_COLOR_BASE_EXT = Context 0x390 [8 by 1] { base_256b: 0..=7 }
        CB_COLOR_CMASK_BASE_EXT = Context 0x398 [8 by 1] { base_256b: 0..=7 }
        CB_COLOR_FMASK_BASE_EXT = Context 0x3a0 [8 by 1] { base_256b: 0..=7 }
        CB_COLOR_DCC_BASE_EXT = Context 0x3a8 [8 by 1] { base_256b: 0..=7 }
        CB_COLOR_ATTRIB2 = Context 0x3b0 [8 by 1] {
            mip0_height: 0..=13, mip0_width: 14..=27, max_mip: 28..=31,
        }
        CB_COLOR_ATTRIB3 = Context 0x3b8 [8 by 1] {
            mip0_depth: 0..=12, meta_linear: 13, color_sw_mode: 14..=18, fmask_sw_mode: 19..=23,
            resource_type: 24..=25, cmask_pipe_aligned: 26, resource_level: 27..=29, dcc_pipe_aligned: 30,
            vrs_rate_hint_enable: 31,
        }
    }

    dirty COLOR_TARGETS | BLEND {
        CB_TARGET_MASK = Context 0x08e reset 0xffff_ffff {
            target0_enable: 0..=3, target1_enable: 4..=7, target2_enable: 8..=11, target3_enable: 12..=15,
            target4_enable: 16..=19, target5_enable: 20..=23, target6_enable: 24..=27,
            target7_enable: 28..=31,
        }
        CB_COLOR_CONTROL = Context 0x202 {
            disable_dual_quad: 0, enable_1frag_ps_invoke: 1, degamma_enable: 3, mode: 4..=6, rop3: 16..=23,
        }
    }

    dirty COLOR_TARGETS | BLEND | PIXEL_SHADER {
        CB_SHADER_MASK = Context 0x08f reset 0xffff_ffff {
            output0_enable: 0..=3, output1_enable: 4..=7, output2_enable: 8..=11, output3_enable: 12..=15,
            output4_enable: 16..=19, output5_enable: 20..=23, output6_enable: 24..=27,
            output7_enable: 28..=31,
        }
    }

    dirty BLEND {
        CB_BLEND_CONTROL = Context 0x1e0 [8 by 1] {
            color_srcblend: 0..=4, color_comb_fcn: 5..=7, color_destblend: 8..=12, alpha_srcblend: 16..=20,
            alpha_comb_fcn: 21..=23, alpha_destblend: 24..=28, separate_alpha_blend: 29, enable: 30,
            disable_rop3: 31,
        }
    }

    dirty BLEND_CONSTANTS {
        CB_BLEND_RED = Context 0x105 { value: 0..=31 as f32 }
        CB_BLEND_GREEN = Context 0x106 { value: 0..=31 as f32 }
        CB_BLEND_BLUE = Context 0x107 { value: 0..=31 as f32 }
        CB_BLEND_ALPHA = Context 0x108 { value: 0..=31 as f32 }
    }

    dirty NONE {
        CB_DCC_CONTROL = Context 0x109 {}
        CB_COVERAGE_OUT_CONTROL = Context 0x10a {
            coverage_out_enable: 0, coverage_out_mrt: 1..=3, coverage_out_channel: 4..=5,
            coverage_out_samples: 8..=11,
        }
        SX_PS_DOWNCONVERT_CONTROL = Context 0x1d4 {}
        SX_PS_DOWNCONVERT = Context 0x1d5 {
            mrt0: 0..=3, mrt1: 4..=7, mrt2: 8..=11, mrt3: 12..=15, mrt4: 16..=19, mrt5: 20..=23,
            mrt6: 24..=27, mrt7: 28..=31,
        }
        SX_BLEND_OPT_EPSILON = Context 0x1d6 {}
        SX_BLEND_OPT_CONTROL = Context 0x1d7 {}
        SX_MRT_BLEND_OPT = Context 0x1d8 [8 by 1] {
            color_src_opt: 0..=2, color_dst_opt: 4..=6, color_comb_fcn: 8..=10, alpha_src_opt: 16..=18,
            alpha_dst_opt: 20..=22, alpha_comb_fcn: 24..=26,
        }
    }
}

impl CbBlendControl {
    /// Whether blending reads the pixel shader's second colour, which factors 15 to 18 name.
    pub fn is_dual_source(self) -> bool {
        let second = |factor| (15..=18).contains(&factor);
        let alpha = second(self.alpha_srcblend()) || second(self.alpha_destblend());
        let color = second(self.color_srcblend()) || second(self.color_destblend());
        self.enable() && (color || alpha && self.separate_alpha_blend())
    }
}
