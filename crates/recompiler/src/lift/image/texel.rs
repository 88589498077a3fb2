//! Image instructions without a sampler: loads, stores and atomics.
//!
//! Storage images hold raw bits, converted here as buffer formats are. So every format can be stored to,
//! whatever formats the host has.

use puck_hardware::descriptor::ImageDescriptor as Descriptor;
use puck_hardware::format::Packing;
use puck_isa::{self as isa, D16, Instruction, Operand, Texel};

use super::{Operands, View, set_field};
use crate::ir::{self, Atomic, ImageOp, Node, Type};
use crate::lift::alu::to_integer;
use crate::lift::memory::{Element, field, select_channels, unselect_channels};
use crate::lift::{Lifter, Result};
use crate::{Cause, ImageAccess};

/// Three floats as mantissas of nine bits, and five bits of exponent with a bias of 15.
fn pack_shared_exponent(channels: [Node<'_>; 4]) -> [Node<'_>; 4] {
    let [r, g, b] = [0, 1, 2].map(|at| channels[at].float().max(0.0).min(65408.0));
    // Adding half of a mantissa's lowest bit allows for a carry when it is rounded.
    let exponent = ((r.max(g).max(b).bits() + (1 << 14)) >> 23).max(111) - 111;
    let scale = ((exponent.like(127 + 24) - exponent) << 23).float();
    let [r, g, b] = [r, g, b].map(|value| to_integer(value.fma(scale, 0.5), false));
    [r | g << 9 | b << 18 | exponent << 27; 4]
}

impl View<'_> {
    fn has_plain_texels(&self) -> bool {
        self.format.packing == Packing::Channels && self.format.bytes().is_power_of_two()
    }
}

impl<'b> Lifter<'b, '_> {
    /// Binds a storage image for an instruction, and gives the layout of its texels.
    fn storage(&mut self, view: View<'b>, kind: ImageOp) -> Result<(ir::Image, Element<'b>)> {
        let element = self.element(view);
        if !view.has_plain_texels() && view.format.packing != Packing::SharedExponent {
            return Err(Cause::Unsupported("a store to an image of compressed or 12-byte texels"));
        }
        if kind.writes() {
            self.findings.stored_images.push(view.words[0].value);
        }
        let image = self.bind(view, ImageAccess::Storage { bytes: view.format.bytes() as u8 });
        Ok((ir::Image { kind, image, sampler: 0 }, element))
    }

    pub(super) fn load_texel(
        &mut self,
        fields: &isa::Image,
        view: View<'b>,
        texel: Texel,
        next_sample: u32,
    ) -> Result<[Node<'b>; 4]> {
        let mut operands = self.texel_address(fields, view, texel.mip);
        if operands.sample.value.is_some() {
            operands.sample = operands.sample + next_sample;
        }
        // Only a storage image sees what shaders have written since they started.
        let may_change = fields.glc || self.findings.stored_images.contains(&view.words[0].value);
        let mut channels = if may_change && !texel.mip && view.has_plain_texels() {
            let (image, element) = self.storage(view, ImageOp::Read { coherent: true })?;
            let bits = self.image_operation(image, Type::Words(4), operands);
            let stored = element.unpack([0, 1, 2, 3].map(|at| bits.component(at)));
            select_channels(stored, self.selectors(view), element.one())
        } else {
            if !view.kind.is_multisampled() && !texel.mip {
                operands.level = self.b.word(0);
            }
            let image = self.bind(view, ImageAccess::Sampled { compare: false });
            let image = ir::Image { kind: ImageOp::Read { coherent: false }, image, sampler: 0 };
            let loaded = self.image_operation(image, view.texel_type(), operands);
            [0, 1, 2, 3].map(|at| loaded.component(at))
        };
        if texel.packed {
            let element = self.element(view);
            channels = element.pack(unselect_channels(channels.map(Node::bits), self.selectors(view)));
            if texel.signed && view.format.bytes() < 4 {
                channels[0] = channels[0].signed_field(0, 8 * view.format.bytes().max(1));
            }
        }
        Ok(channels)
    }

    /// One channel of four samples.
    pub(super) fn load_samples(&mut self, fields: &isa::Image, view: View<'b>) -> Result<[Node<'b>; 4]> {
        let channel = fields.dmask.trailing_zeros().min(3) as usize;
        let mut samples = [self.b.word(0); 4];
        for (index, sample) in (0..).zip(&mut samples) {
            *sample = self.load_texel(fields, view, Texel::default(), index)?[channel];
        }
        Ok(samples)
    }

    pub(super) fn store_texel(
        &mut self,
        instruction: &Instruction,
        fields: &isa::Image,
        view: View<'b>,
        texel: Texel,
    ) -> Result<()> {
        let element = self.element(view);
        let (count, d16) = (fields.dmask.count_ones() as usize, if fields.d16 { D16::Low } else { D16::No });
        let mut given = self.read_data(instruction.src[3], count, d16).into_iter();
        let values =
            [0, 1, 2, 3].map(|at| match (fields.dmask >> at & 1 != 0).then(|| given.next()).flatten() {
                Some(value) if fields.d16 => element.widen(value),
                value => value.unwrap_or(self.b.word(0)),
            });
        let bits = match texel.packed {
            true if view.format.bytes() < 4 => values.map(|value| value.field(0, 8 * view.format.bytes())),
            true => values,
            false if view.has_plain_texels() => element.pack(unselect_channels(values, self.selectors(view))),
            false => pack_shared_exponent(unselect_channels(values, self.selectors(view))),
        };
        let operands = Operands { data: self.b.vector(&bits), ..self.texel_address(fields, view, texel.mip) };
        for (view, lanes) in self.levels(view, operands.level) {
            let (image, _) = self.storage(view, ImageOp::Write)?;
            self.image_operation(image, Type::Void, Operands { lanes, level: self.b.none(), ..operands });
        }
        Ok(())
    }

    /// A storage image has one level. This is a view of each that `level` may name, with the lanes that do.
    fn levels(&mut self, view: View<'b>, level: Node<'b>) -> Vec<(View<'b>, Node<'b>)> {
        if !level.value.is_some() {
            return vec![(view, level)];
        }
        let (place, last) = (Descriptor::BASE_LEVEL, field(&view.words, Descriptor::LAST_LEVEL));
        let first = field(&view.words, place);
        let view_of = |step: Node<'b>| {
            let mut view = view;
            set_field(&mut view.words, place, (first + step).min(last));
            (view, level.equals(step) & !step.greater(last - first))
        };
        if level.is_planned() {
            return vec![view_of(level)];
        }
        let steps = self.planner.fix((last - first) & 15, 15) as u32;
        (0..=steps).map(|step| view_of(self.b.word(step))).collect()
    }

    pub(super) fn image_atomic(
        &mut self,
        instruction: &Instruction,
        fields: &isa::Image,
        view: View<'b>,
        operation: Atomic,
    ) -> Result<()> {
        if fields.dmask.count_ones() > 1 + u32::from(operation.takes_two()) || view.format.bytes() != 4 {
            return Err(Cause::Unsupported("an atomic on texels of other than 32 bits"));
        }
        let mut operands = self.texel_address(fields, view, false);
        operands.data = self.word(instruction.src[3], 0);
        if operation.takes_two() {
            operands.reference = self.word(instruction.src[3], 1);
        }
        let (image, _) = self.storage(view, ImageOp::Atomic(operation))?;
        let old = self.image_operation(image, Type::U32, operands);
        if instruction.dst != Operand::None {
            self.write(instruction.dst, old);
        }
        Ok(())
    }
}
