//! Block-compressed textures, decoded on the CPU.

use puck_command_processor::Backend;
use puck_hardware::GuestAddress;
use puck_hardware::format::{Format, Number};
use puck_hardware::surface::Layout;
use puck_vulkan::{Result, Vulkan};

use crate::frame::Shape;

/// The format of the texels that come out of blocks of BC `kind`.
pub(super) fn decoded_format(kind: u8, number: Number) -> Format {
    match kind {
        4 => Format::plain([8, 0, 0, 0], number),
        5 => Format::plain([8, 8, 0, 0], number),
        6 => Format::plain([16, 16, 16, 0], Number::Float),
        _ => Format::plain([8; 4], number),
    }
}

/// Decodes four rows of four texels.
fn decode(kind: u8, number: Number, block: &[u8], texels: &mut [u16; 48]) {
    let is_signed = matches!(number, Number::Snorm | Number::Sscaled);
    let bytes = bytemuck::cast_slice_mut(texels);
    match kind {
        1 => bcdec_rs::bc1(block, bytes, 16),
        2 => bcdec_rs::bc2(block, bytes, 16),
        3 => bcdec_rs::bc3(block, bytes, 16),
        4 => bcdec_rs::bc4(block, bytes, 4, is_signed),
        5 => bcdec_rs::bc5(block, bytes, 8, is_signed),
        6 => bcdec_rs::bc6h_half(block, texels, 12, is_signed),
        _ => bcdec_rs::bc7(block, bytes, 16),
    }
}

/// Appends the texels of one slice of a texture of BC `kind`.
pub(super) fn read(
    vulkan: &mut Vulkan,
    (layout, shape): (&Layout, &Shape),
    (kind, format): (u8, Format),
    (level, slice): (u32, u32),
    out: &mut Vec<u8>,
) -> Result<()> {
    let range = layout.range(level, slice..slice + 1);
    vulkan.memory().check(GuestAddress::new(range.start), range.end - range.start)?;
    let mut blocks = vec![0; (range.end - range.start) as usize];
    vulkan.read(GuestAddress::new(range.start), &mut blocks)?;
    let (size, start) = (shape.element_bytes, out.len());
    out.resize(start + shape.width * shape.height * size, 0);
    for (x, y) in (0..shape.height).step_by(4).flat_map(|y| (0..shape.width).step_by(4).map(move |x| (x, y)))
    {
        let offset = (layout.address(level, [x as u32 / 4, y as u32 / 4, slice, 0]) - range.start) as usize;
        let Some(block) = blocks.get(offset..offset + format.bytes() as usize) else { continue };
        let mut texels = [0; 48];
        decode(kind, format.number, block, &mut texels);
        let (texels, used): (&[u8], _) = (bytemuck::cast_slice(&texels), (shape.width - x).min(4) * size);
        for (row, y) in texels.chunks_exact(4 * size).zip(y..shape.height.min(y + 4)) {
            out[start + (y * shape.width + x) * size..][..used].copy_from_slice(&row[..used]);
        }
    }
    Ok(())
}
