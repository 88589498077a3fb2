//! Image instructions without a sampler: loads, stores and atomics.
//!
//! Storage images hold raw bits, converted here as buffer formats are. So every format can be stored to,
//! whatever formats the host has.

use puck_hardware::descriptor::{ImageDescriptor as Descriptor, ImageKind};
use puck_isa::{self as isa, D16, Instruction, Texel};

use super::address::address_kind;
use super::{NOT_RESIDENT, Operands, Outcome, View, nothing};
use crate::ir::{Atomic, ImageOp, Node, Type};
use crate::lift::alu::to_integer;
use crate::lift::memory::{Element, select_channels, unselect_channels};
use crate::lift::{Lifter, Result};
use crate::plan::{Needs, has_plain_texels, is_storable};
use crate::{Cause, ImageAccess, ImagePurpose};

const FETCH: ImageOp = ImageOp::Read { coherent: false };

/// Three floats as mantissas of nine bits, and five bits of exponent with a bias of 15.
fn pack_shared_exponent(channels: [Node<'_>; 4]) -> [Node<'_>; 4] {
    let [r, g, b] = [0, 1, 2].map(|at| channels[at].float().max(0.0).min(65408.0));
    // Adding half of a mantissa's lowest bit allows for a carry when it is rounded.
    let exponent = ((r.max(g).max(b).bits() + (1 << 14)) >> 23).max(111) - 111;
    let scale = ((exponent.like(127 + 24) - exponent) << 23).float();
    let [r, g, b] = [r, g, b].map(|value| to_integer(value.fma(scale, 0.5), false));
    [r | g << 9 | b << 18 | exponent << 27; 4]
}

impl<'b> View<'b> {
    /// A storage image has one level. This is a view of each that `level` may name, with the lanes that do.
    fn levels(self, level: Node<'b>) -> Vec<(Self, Node<'b>)> {
        if !level.value.is_some() {
            return vec![(self, level)];
        }
        let (first, last) = (self.class().base_level(), self.class().last_level());
        let each = (first..=last.max(first)).map(|own| {
            let resource = self.resource.with(&[(Descriptor::BASE_LEVEL, own)]);
            (Self { resource, ..self }, level.equals(own - first))
        });
        each.filter(|(_, lanes)| lanes.truth() != Some(false)).collect()
    }
}

impl<'b> Lifter<'b, '_> {
    /// One instruction on a storage image.
    fn on_storage(
        &mut self,
        view: View<'b>,
        op: (ImageOp, Type),
        operands: Operands<'b>,
    ) -> Result<Node<'b>> {
        if !is_storable(view.format) {
            return Err(Cause::Unsupported("a store to an image of compressed or 12-byte texels"));
        }
        let purpose = match op {
            (ImageOp::Atomic(_), Type::U64) => ImagePurpose::WideAtomics,
            (kind, _) if kind.writes() => ImagePurpose::Write,
            _ => ImagePurpose::Read,
        };
        let (address, stored) = (view.resource.words[0].value, &mut self.findings.stored_images);
        if op.0.writes() && !stored.contains(&address) {
            stored.push(address);
        }
        let image = self.bind(view, ImageAccess::Storage { bytes: view.format.bytes() as u8 }, purpose);
        self.image_operation(op, (image, None), Operands { level: self.b.none(), ..operands })
    }

    /// Whether a load must see what shaders have written since they started, as only a storage image does.
    fn may_change(&mut self, fields: &isa::Image, address: Node<'b>) -> bool {
        let mut stored = self.findings.stored_images.iter().map(|&other| self.b.node(other).equals(address));
        fields.glc
            || self.findings.stores_in_loop
            || stored.any(|same| !same.is_planned() || self.planner.fix(same, 1) != 0)
    }

    pub(super) fn load_texel(
        &mut self,
        fields: &isa::Image,
        words: [Node<'b>; 8],
        texel: Texel,
    ) -> Result<Outcome<'b>> {
        self.loading(fields, words, texel, false, |read| read(0))
    }

    /// The first channel of four samples, which the mask chooses from.
    pub(super) fn load_samples(&mut self, fields: &isa::Image, words: [Node<'b>; 8]) -> Result<Outcome<'b>> {
        self.loading(fields, words, Texel::default(), true, |read| {
            Ok([read(0)?[0], read(1)?[0], read(2)?[0], read(3)?[0]])
        })
    }

    /// A load whose channels `choose` makes. It is given a way to read the texel, some samples further on.
    fn loading(
        &mut self,
        fields: &isa::Image,
        words: [Node<'b>; 8],
        texel: Texel,
        gathers: bool,
        choose: impl Fn(&mut dyn FnMut(u32) -> Result<[Node<'b>; 4]>) -> Result<[Node<'b>; 4]>,
    ) -> Result<Outcome<'b>> {
        let coherent = self.may_change(fields, words[0]);
        let needs = Needs {
            format: coherent || texel.packed,
            levels: coherent && texel.mip,
            ..Needs::of(address_kind(fields.dim))
        };
        self.with_view(words, needs, &|words| nothing(words, fields, gathers.then_some(0)), |this, view| {
            let view = if texel.packed { view.as_stored() } else { view }.by_layers();
            let operands = this.texel_address(fields, view, texel.mip);
            let channels = choose(&mut |further| {
                let sample =
                    if operands.sample.value.is_some() { operands.sample + further } else { operands.sample };
                this.read_texel(view, Operands { sample, ..operands }, coherent)
            })?;
            let status = if fields.tfe { this.residency(view, operands)? } else { this.b.word(0) };
            if !texel.packed {
                return Ok(this.outcome(fields, view, channels, status));
            }
            let [mut x, y, z, w] = this.packed(view, channels);
            if texel.signed && view.format.bytes() < 4 {
                x = x.signed_field(0, 8 * view.format.bytes().max(1));
            }
            Ok([x, y, z, w, status])
        })
    }

    /// The bits of the texel that reads as `channels`.
    pub(super) fn packed(&mut self, view: View<'b>, channels: [Node<'b>; 4]) -> [Node<'b>; 4] {
        let stored = unselect_channels(channels.map(Node::bits), self.selectors(view));
        match is_storable(view.format) && !has_plain_texels(view.format) {
            true => pack_shared_exponent(stored),
            false => Element::of_format(self.b, view.format).pack(stored),
        }
    }

    fn read_texel(
        &mut self,
        view: View<'b>,
        operands: Operands<'b>,
        coherent: bool,
    ) -> Result<[Node<'b>; 4]> {
        if !(coherent && has_plain_texels(view.format)) {
            let loaded = self.fetch_texel(view, operands, ImagePurpose::Read)?;
            return Ok([0, 1, 2, 3].map(|at| loaded.component(at)));
        }
        let mut bits = [self.b.word(0); 4];
        for (view, lanes) in view.levels(operands.level) {
            let own = self.on_storage(
                view,
                (ImageOp::Read { coherent }, Type::Words(4)),
                Operands { lanes, ..operands },
            )?;
            let choose = |at| {
                if lanes.value.is_some() {
                    lanes.select(own.component(at), bits[at])
                } else {
                    own.component(at)
                }
            };
            bits = std::array::from_fn(choose);
        }
        let element = Element::of_format(self.b, view.format);
        let stored = element.unpack(bits);
        let stored = std::array::from_fn(|channel| stored[view.format.sampled_channel(channel)]);
        Ok(select_channels(stored, self.selectors(view), element.one()))
    }

    fn fetch_texel(
        &mut self,
        view: View<'b>,
        mut operands: Operands<'b>,
        purpose: ImagePurpose,
    ) -> Result<Node<'b>> {
        if !view.kind.is_multisampled() && !operands.level.value.is_some() {
            operands.level = self.b.word(0);
        }
        let image = self.bind(view, ImageAccess::Sampled { compare: false }, purpose);
        self.image_operation((FETCH, view.texel_type(purpose)), (image, None), operands)
    }

    /// The status of a load.
    fn residency(&mut self, view: View<'b>, operands: Operands<'b>) -> Result<Node<'b>> {
        let kind = match view.kind {
            ImageKind::D2Msaa => ImageKind::D2,
            ImageKind::D2MsaaArray => ImageKind::D2Array,
            kind => kind,
        };
        let operands = Operands { sample: self.b.none(), ..operands };
        let mark = self.fetch_texel(View { kind, ..view }, operands, ImagePurpose::Residency)?.component(0);
        Ok(mark.greater(0.0).select(self.b.word(NOT_RESIDENT), 0))
    }

    pub(super) fn store_texel(
        &mut self,
        instruction: &Instruction,
        fields: &isa::Image,
        words: [Node<'b>; 8],
        texel: Texel,
    ) -> Result<()> {
        let needs =
            Needs { stores: true, format: true, levels: texel.mip, ..Needs::of(address_kind(fields.dim)) };
        let none = [self.b.word(0); 5];
        self.with_view(words, needs, &|_| none, |this, view| {
            let view = view.by_layers();
            let data = this.b.vector(&this.stored_bits(instruction, fields, view, texel));
            let operands = Operands { data, ..this.texel_address(fields, view, texel.mip) };
            for (view, lanes) in view.levels(operands.level) {
                this.on_storage(view, (ImageOp::Write, Type::Void), Operands { lanes, ..operands })?;
            }
            Ok(none)
        })?;
        Ok(())
    }

    fn stored_bits(
        &mut self,
        instruction: &Instruction,
        fields: &isa::Image,
        view: View<'b>,
        texel: Texel,
    ) -> [Node<'b>; 4] {
        let (count, d16) = (fields.dmask.count_ones() as usize, if fields.d16 { D16::Low } else { D16::No });
        let mut given = self.read_data(instruction.src[3], count, d16).into_iter();
        let values =
            [0, 1, 2, 3].map(|at| match (fields.dmask >> at & 1 != 0).then(|| given.next()).flatten() {
                Some(value) if fields.d16 => Element::of_format(self.b, view.format).widen(value),
                value => value.unwrap_or(self.b.word(0)),
            });
        match texel.packed {
            true if view.format.bytes() < 4 => values.map(|value| value.field(0, 8 * view.format.bytes())),
            true => values,
            false => self.packed(view, values),
        }
    }

    /// The old value, and the mask of its dwords.
    pub(super) fn image_atomic(
        &mut self,
        instruction: &Instruction,
        fields: &isa::Image,
        words: [Node<'b>; 8],
        operation: Atomic,
    ) -> Result<(Outcome<'b>, u8)> {
        let wide = fields.dmask.count_ones() > 1 + u32::from(operation.takes_two());
        let (first, zero) = (instruction.src[3], self.b.word(0));
        let [data, second] = [0, 1].map(|at| match wide {
            true => self.word(first, 2 * at).pair(self.word(first, 2 * at + 1)),
            false => self.word(first, at),
        });
        let reference = if operation.takes_two() { second } else { self.b.none() };
        let needs = Needs { stores: true, format: true, ..Needs::of(address_kind(fields.dim)) };
        let outcome = self.with_view(words, needs, &|_| [zero; 5], |this, view| {
            if 8 * view.format.bytes() != data.kind().bits() {
                if view.resource.is_planned() {
                    return Err(Cause::Unsupported("an atomic on texels of another size than its data"));
                }
                this.report_missing(this.b.truth(true))?;
                return Ok([zero; 5]);
            }
            let view = view.by_layers();
            let operands = Operands { data, reference, ..this.texel_address(fields, view, false) };
            let status = if fields.tfe { this.residency(view, operands)? } else { zero };
            let old = this.on_storage(view, (ImageOp::Atomic(operation), data.kind()), operands)?;
            Ok(if wide {
                [old.low(), old.high(), zero, zero, status]
            } else {
                [old, zero, zero, zero, status]
            })
        })?;
        Ok((outcome, if wide { 3 } else { 1 }))
    }
}
