//! The address registers of an image instruction.

use puck_hardware::descriptor::{ImageDescriptor, ImageKind};
use puck_isa::{self as isa, Dim, Operand};

use super::{Operands, View, is_sliced};
use crate::ir::Node;
use crate::lift::Lifter;
use crate::lift::alu::unpack_half;

/// Hands out the values of an address in order. Those past its end are zero.
pub(super) struct Addresses<'b> {
    dwords: Vec<Node<'b>>,
    /// How many halves of dwords are taken.
    taken: usize,
    /// Values are 16 bits each.
    pub short: bool,
}

impl<'b> Addresses<'b> {
    /// Skips to the start of a dword.
    pub fn align(&mut self) {
        self.taken = self.taken.next_multiple_of(2);
    }

    pub fn dword(&mut self) -> Node<'b> {
        self.align();
        self.taken += 2;
        self.dwords[(self.taken / 2 - 1).min(self.dwords.len() - 1)]
    }

    fn half(&mut self) -> Node<'b> {
        let dword = self.dwords[(self.taken / 2).min(self.dwords.len() - 1)];
        self.taken += 1;
        dword.bits().field(if self.taken % 2 == 1 { 0 } else { 16 }, 16)
    }

    pub fn integer(&mut self) -> Node<'b> {
        if self.short { self.half() } else { self.dword().bits() }
    }

    pub fn float(&mut self) -> Node<'b> {
        if self.short { unpack_half(self.half()) } else { self.dword().float() }
    }
}

/// The kind of image that an instruction's address is for.
pub(super) fn address_kind(dim: Dim) -> ImageKind {
    ImageKind::ALL[dim as usize]
}

impl<'b> Lifter<'b, '_> {
    pub(super) fn addresses(&self, fields: &isa::Image) -> Addresses<'b> {
        self.addresses_by(fields, Self::dword)
    }

    pub(super) fn addresses_by(
        &self,
        fields: &isa::Image,
        read: fn(&Self, Operand) -> Node<'b>,
    ) -> Addresses<'b> {
        let registers = fields.addresses[..fields.address_count.into()].iter();
        let dwords = registers.map(|&register| read(self, Operand::Vgpr(register))).chain([self.b.word(0)]);
        Addresses { dwords: dwords.collect(), taken: 0, short: fields.a16 }
    }

    /// The address of an instruction without a sampler, as `view` takes it.
    pub(super) fn texel_address(&self, fields: &isa::Image, view: View<'b>, mip: bool) -> Operands<'b> {
        let (mut addresses, zero) = (self.addresses(fields), self.b.word(0));
        let has_sample = matches!(fields.dim, Dim::D2Msaa | Dim::D2MsaaArray);
        let given = usize::from(fields.dim.coordinates()) - usize::from(has_sample);
        let mut coordinates = [0, 1, 2].map(|at| if at < given { addresses.integer() } else { zero });
        if view.kind == ImageKind::D3 {
            // The host's view is of the whole volume.
            let first = view.resource.field(ImageDescriptor::BASE_ARRAY);
            coordinates[2] = coordinates[2] + is_sliced(&view.resource.words).select(first, 0);
        }
        let count = view.kind.axes() + usize::from(view.kind.has_layers());
        let mut operands = Operands::at(self.b.vector(&coordinates[..count]));
        let sample = if has_sample { addresses.integer() } else { zero };
        if view.kind.is_multisampled() {
            operands.sample = sample;
        } else if mip {
            operands.level = addresses.integer();
        }
        operands
    }
}
