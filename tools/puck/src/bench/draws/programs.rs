//! The guest shaders of the timed draws. Each row is one instruction.

/// Scales and moves a vertex of the buffer in s[8:11] by s[12:19], and gives it the colour in s[20:23].
pub const VERTEX: &[&[u32]] = &[
    &[0x9380_ff03, 0x0004_0018], // s_bfe_u32 s0, s3, 0x40018
    &[0xbf06_8000],              // s_cmp_eq_u32 s0, 0
    &[0xbf84_0007],              // s_cbranch_scc0 7
    &[0x9380_ff02, 0x0009_000c], // s_bfe_u32 s0, s2, 0x9000c
    &[0x9381_ff02, 0x0009_0016], // s_bfe_u32 s1, s2, 0x90016
    &[0x8f01_8c01],              // s_lshl_b32 s1, s1, 12
    &[0x887c_0100],              // s_or_b32 m0, s0, s1
    &[0xbf90_0009],              // s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
    &[0xbefe_04c1],              // s_mov_b64 exec, -1
    &[0xd765_0009, 0x0001_00c1], // v_mbcnt_lo_u32_b32 v9, -1, 0
    &[0xd766_0009, 0x0002_12c1], // v_mbcnt_hi_u32_b32 v9, -1, v9
    &[0x9380_ff03, 0x0008_0008], // s_bfe_u32 s0, s3, 0x80008
    &[0x7da8_1200],              // v_cmpx_gt_u32_e32 s0, v9
    &[0xf800_0941, 0x0000_0000], // exp prim v0, off, off, off done
    &[0xbefe_04c1],              // s_mov_b64 exec, -1
    &[0x8700_ff03, 0x0000_00ff], // s_and_b32 s0, s3, 0xff
    &[0x7da8_1200],              // v_cmpx_gt_u32_e32 s0, v9
    &[0x3412_0a84],              // v_lshlrev_b32_e32 v9, 4, v5
    &[0xe038_1000, 0x8002_0a09], // buffer_load_dwordx4 v[10:13], v9, s[8:11], 0 offen
    &[0xbf8c_3f70],              // s_waitcnt vmcnt(0)
    &[0x1014_140c],              // v_mul_f32_e32 v10, s12, v10
    &[0x1016_160d],              // v_mul_f32_e32 v11, s13, v11
    &[0x1018_180e],              // v_mul_f32_e32 v12, s14, v12
    &[0x101a_1a0f],              // v_mul_f32_e32 v13, s15, v13
    &[0x0614_1410],              // v_add_f32_e32 v10, s16, v10
    &[0x0616_1611],              // v_add_f32_e32 v11, s17, v11
    &[0x0618_1812],              // v_add_f32_e32 v12, s18, v12
    &[0x061a_1a13],              // v_add_f32_e32 v13, s19, v13
    &[0xf800_08cf, 0x0d0c_0b0a], // exp pos0 v10, v11, v12, v13 done
    &[0x7e14_0214],              // v_mov_b32_e32 v10, s20
    &[0x7e16_0215],              // v_mov_b32_e32 v11, s21
    &[0x7e18_0216],              // v_mov_b32_e32 v12, s22
    &[0x7e1a_0217],              // v_mov_b32_e32 v13, s23
    &[0xf800_020f, 0x0d0c_0b0a], // exp param0 v10, v11, v12, v13
    &[0xbf81_0000],              // s_endpgm
];

/// Exports the colour's red plus what `middle` leaves in v3.
fn pixel(middle: &[&[u32]]) -> Vec<u32> {
    const START: &[&[u32]] = &[
        &[0xbefc_0302], // s_mov_b32 m0, s2
        &[0xc808_0000], // v_interp_p1_f32_e32 v2, v0, attr0.x
        &[0xc809_0001], // v_interp_p2_f32_e32 v2, v1, attr0.x
    ];
    const END: &[&[u32]] = &[
        &[0x0604_0702],              // v_add_f32_e32 v2, v2, v3
        &[0xf800_180f, 0x0202_0202], // exp mrt0 v2, v2, v2, v2 done vm
        &[0xbf81_0000],              // s_endpgm
    ];
    [START, middle, END].concat().concat()
}

/// Adds a constant.
pub fn adding(value: f32) -> Vec<u32> {
    pixel(&[&[0x7e06_02ff, value.to_bits()]]) // v_mov_b32_e32 v3, value
}

/// Adds a sample by the image and sampler descriptors that s[0:1] points to.
pub fn sampling() -> Vec<u32> {
    pixel(&[
        &[0xf40c_0100, 0xfa00_0000], // s_load_dwordx8 s[4:11], s[0:1], 0x0
        &[0xf408_0300, 0xfa00_0020], // s_load_dwordx4 s[12:15], s[0:1], 0x20
        &[0xbf8c_c07f],              // s_waitcnt lgkmcnt(0)
        &[0x7e00_02f0],              // v_mov_b32_e32 v0, 0.5
        &[0x7e02_02f0],              // v_mov_b32_e32 v1, 0.5
        &[0xf09c_0108, 0x0061_0300], // image_sample_lz v3, v[0:1], s[4:11], s[12:15] dmask:0x1 dim:SQ_RSRC_IMG_2D
        &[0xbf8c_3f70],              // s_waitcnt vmcnt(0)
    ])
}
