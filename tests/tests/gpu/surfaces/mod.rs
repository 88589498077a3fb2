//! Images as views of guest memory.

mod aliasing;
mod depth_block;
mod fast_clears;
mod formats;
mod instructions;
mod multisampling;
mod targets;

use puck_hardware::{Guest, GuestAddress};
use puck_tests::{Buffer, Image, Machine, Shape, config};

/// A machine of each pipe configuration.
fn guests() -> impl Iterator<Item = Machine> {
    [Guest::Navi21, Guest::Ps5].into_iter().map(|guest| Machine::with(config(guest)))
}

/// Runs `source` for each of `width` by `height` texels, with x and y in v0 and v1 and the user data from s0.
/// Returns what it leaves in v4 to v7, row by row. Nothing runs before [`Machine::run`].
fn for_each_texel(
    machine: &mut Machine,
    [width, height]: [u32; 2],
    user_data: &[u32],
    source: &str,
) -> Buffer {
    let result = machine.buffer(&vec![[0u32; 4]; (width * height) as usize]);
    let (first, ids) = (user_data.len(), user_data.len() + 4);
    let source = format!(
        "v_mov_b32 v0, s{ids}
        v_mov_b32 v1, s{}
        v_mad_u32_u24 v20, v1, {width}, v0
        v_lshlrev_b32 v20, 4, v20
        {source}
        s_waitcnt vmcnt(0)
        buffer_store_dwordx4 v[4:7], v20, s[{first}:{}], 0 offen",
        ids + 1,
        first + 3
    );
    machine.barrier();
    machine
        .compute_shader([1, 1, 1], &[user_data, &result.raw()].concat(), &source)
        .dispatch([width, height, 1])
        .barrier();
    result
}

/// What a shader loads through a descriptor of a plain 2D image.
fn load(machine: &mut Machine, descriptor: [u32; 8], size: [u32; 2]) -> Buffer {
    for_each_texel(
        machine,
        size,
        &descriptor,
        "image_load v[4:7], v[0:1], s[0:7] dmask:0xf dim:SQ_RSRC_IMG_2D",
    )
}

/// Another image, `offset` bytes into the memory of `image`.
fn alias(machine: &Machine, image: &Image, offset: u64, shape: Shape) -> Image {
    machine.image_at(image.memory.address + offset, shape)
}

/// `descriptor`, reading through the DCC or HTILE at `keys`.
fn compressed(mut descriptor: [u32; 8], keys: GuestAddress) -> [u32; 8] {
    const PIPE_ALIGNED_AND_ENABLED_WITH_ALPHA_ON_TOP: u32 = 1 << 19 | 1 << 21 | 1 << 22;
    descriptor[6] = PIPE_ALIGNED_AND_ENABLED_WITH_ALPHA_ON_TOP | ((keys.get() >> 8) as u32) << 24;
    descriptor[7] = (keys.get() >> 16) as u32;
    descriptor
}
