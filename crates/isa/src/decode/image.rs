//! MIMG, with sequential addresses or not.

use super::memory::delivers;
use super::{Decoder, Result, instruction, only_if};
use crate::{Class, Detail, Dim, Encoding, Image, Instruction, Op, Operand};

const DIMS: [Dim; 8] =
    [Dim::D1, Dim::D2, Dim::D3, Dim::Cube, Dim::D1Array, Dim::D2Array, Dim::D2Msaa, Dim::D2MsaaArray];

impl Decoder<'_> {
    pub(super) fn image(&mut self) -> Result<Instruction> {
        let word = self.first;
        let op = self.op(Encoding::Mimg, word.field(18, 7) | word.field(0, 1) << 7)?;
        let second = self.word(1)?;
        let (dim, a16) = (DIMS[word.field(3, 3) as usize], second.bit(30));
        let address_count = address_dwords(op, dim, a16);
        let fields = Image {
            dmask: word.small(8, 4),
            dim,
            unrm: word.bit(12),
            glc: word.bit(13),
            slc: word.bit(25),
            dlc: word.bit(7),
            a16,
            d16: second.bit(31),
            r128: word.bit(15),
            tfe: word.bit(16),
            lwe: word.bit(17),
            addresses: self.addresses(second.small(0, 8), address_count)?,
            address_count,
        };
        let [resource, sampler] = [16, 21].map(|lowest| Operand::Sgpr(second.small(lowest, 5) * 4));
        let src = [second.vgpr(0), resource, sampler, second.vgpr(8)];
        Ok(instruction(op, only_if(delivers(op, fields.glc), second.vgpr(8)), src, Detail::Image(fields)))
    }

    /// Each extra dword names four more addresses. Any beyond those follow the last one named.
    fn addresses(&mut self, first: u8, count: u8) -> Result<[u8; 13]> {
        let extra = self.first.small(1, 2);
        self.word(1 + extra)?;
        let mut addresses = [0; 13];
        addresses[0] = first;
        for index in 1..count {
            addresses[usize::from(index)] = if index <= 4 * extra {
                self.word(2 + (index - 1) / 4)?.small(8 * u32::from((index - 1) % 4), 8)
            } else {
                let next = addresses[usize::from(index) - 1].checked_add(1);
                next.ok_or_else(|| self.invalid("first register", first.into()))?
            };
        }
        Ok(addresses)
    }
}

fn address_dwords(op: Op, dim: Dim, a16: bool) -> u8 {
    let packed = |count: u8, halves: bool| if halves { count.div_ceil(2) } else { count };
    let coordinates = |extra: bool| packed(dim.coordinates() + u8::from(extra), a16);
    match (op, op.class()) {
        (Op::image_get_resinfo, _) => 1,
        // The node, the extent and the origin; then the direction and its inverse.
        (Op::image_bvh_intersect_ray, _) => 5 + packed(6, a16),
        (Op::image_bvh64_intersect_ray, _) => 6 + packed(6, a16),
        (_, Class::ImageLoad(texel) | Class::ImageStore(texel)) => coordinates(texel.mip),
        (_, Class::Sample(sample)) => {
            let gradients = if sample.gradients { 2 * packed(dim.gradients(), sample.g16) } else { 0 };
            let leading = u8::from(sample.offset) + u8::from(sample.bias) + u8::from(sample.compare);
            leading + gradients + coordinates(sample.lod || sample.clamp)
        }
        _ => coordinates(false),
    }
}
