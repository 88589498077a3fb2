//! Image instructions: their operands and results, and size queries.

mod address;
mod gather;
mod level;
mod origin;
mod place;
mod request;
mod resource;
mod sample;
mod sampler;
mod texel;

use puck_hardware::descriptor::{ImageDescriptor as Descriptor, ImageKind, select};
use puck_hardware::format::{Format, Number};
use puck_isa::{self as isa, Class, D16, Instruction, Op, Operand};

use self::resource::{Bound, Resource};
use super::memory::{Element, field, is_shared_access};
use super::operands::after;
use super::{Lifter, Result};
use crate::ir::{self, ImageOp, Node, Type};
use crate::plan::{Needs, Sort};
use crate::{ImageAccess, ImagePurpose};

/// Four channels, and the status that TFE and LWE ask for.
type Outcome<'b> = [Node<'b>; 5];

/// The bits of the status.
const NOT_RESIDENT: u32 = 1;
const LEVEL_WARNING: u32 = 2;

/// An image, with what the translation is specialised on.
#[derive(Clone, Copy)]
struct View<'b> {
    resource: Resource<'b>,
    /// How the host sees it.
    kind: ImageKind,
    /// Only its number type counts, unless the instruction [`Needs`] more.
    format: Format,
}

/// The operands of an IR image instruction. Absent ones are [`ir::Builder::none`].
#[derive(Clone, Copy)]
struct Operands<'b> {
    /// Which of the active lanes take part.
    lanes: Node<'b>,
    coordinates: Node<'b>,
    level: Node<'b>,
    gradients: [Node<'b>; 2],
    lowest_level: Node<'b>,
    reference: Node<'b>,
    offset: Node<'b>,
    sample: Node<'b>,
    data: Node<'b>,
}

impl<'b> Operands<'b> {
    fn at(coordinates: Node<'b>) -> Self {
        let [lanes, level, lowest_level, reference, offset, sample, data] = [coordinates.builder.none(); 7];
        Self {
            lanes,
            coordinates,
            level,
            gradients: [level; 2],
            lowest_level,
            reference,
            offset,
            sample,
            data,
        }
    }
}

impl<'b> View<'b> {
    /// What its class says.
    fn class(&self) -> Descriptor {
        Descriptor(self.resource.class)
    }

    /// What the host reads a channel as.
    fn number(&self, access: ImageAccess, purpose: ImagePurpose) -> Number {
        match access {
            ImageAccess::Storage { .. } => Number::Uint,
            _ if purpose != ImagePurpose::Residency && self.format.number.is_integer() => self.format.number,
            _ => Number::Float,
        }
    }

    fn texel_type(&self, purpose: ImagePurpose) -> Type {
        match self.number(ImageAccess::Sampled { compare: false }, purpose) {
            Number::Float => Type::Floats(4),
            _ => Type::Words(4),
        }
    }

    /// The same memory read as `Unorm` or as `Srgb`, if it is either. The instruction [`Needs`] the format.
    fn with_curve(self, number: Number) -> Self {
        let format = Format { number, ..self.format };
        match format.code().filter(|_| matches!(self.format.number, Number::Unorm | Number::Srgb)) {
            Some(code) => {
                Self { resource: self.resource.with(&[(Descriptor::FORMAT, code)]), format, ..self }
            }
            None => self,
        }
    }

    /// The same memory read so that packing its channels gives its bits back.
    fn as_stored(self) -> Self {
        const IN_ORDER: u32 = select::X | select::Y << 3 | select::Z << 6 | select::W << 9;
        Self { resource: self.resource.with(&[(Descriptor::SELECTORS, IN_ORDER)]), ..self }
            .with_curve(Number::Unorm)
    }

    /// The same memory, with the faces of a cube as layers.
    fn by_layers(self) -> Self {
        Self { kind: if self.kind == ImageKind::Cube { ImageKind::D2Array } else { self.kind }, ..self }
    }
}

/// Whether the instruction writes an image.
pub(super) fn writes_image(instruction: &Instruction) -> bool {
    matches!(instruction.detail, isa::Detail::Image(_))
        && matches!(instruction.op.class(), Class::ImageStore(_) | Class::Atomic { .. })
}

/// The channel that a gather reads.
fn gathered(fields: &isa::Image) -> usize {
    fields.dmask.trailing_zeros().min(3) as usize
}

/// What an image without a format reads as: zero, but for the channels that are selected as one. Some
/// instructions return `only` one channel, four times.
fn nothing<'b>(words: &[Node<'b>; 8], fields: &isa::Image, only: Option<usize>) -> Outcome<'b> {
    let b = words[0].builder;
    let one = b.word(if fields.d16 { 0x3c00 } else { 1f32.to_bits() });
    std::array::from_fn(|at| {
        let channel = only.unwrap_or(at);
        let is_one = field(words, Descriptor::SELECTORS).field(3 * channel as u32, 3).equals(select::ONE);
        (is_one & !field(words, Descriptor::KIND).less(8) & b.truth(at < 4)).select(one, 0)
    })
}

impl<'b> Lifter<'b, '_> {
    pub(super) fn image(&mut self, instruction: &Instruction, fields: &isa::Image) -> Result<()> {
        self.shares_memory |= is_shared_access(instruction);
        if matches!(instruction.op, Op::image_bvh_intersect_ray | Op::image_bvh64_intersect_ray) {
            self.intersect_ray(instruction, fields);
            return Ok(());
        }
        let mut words: [Node<'b>; 8] = self.words(instruction.src[1]);
        if fields.r128 {
            words[4..].fill(self.b.word(0));
        }
        let (outcome, mask) = match (instruction.op, instruction.op.class()) {
            (Op::image_get_resinfo, _) => {
                let [x, y, z, w] = sizes(&words, self.addresses(fields).integer());
                ([x, y, z, w, self.b.word(0)], fields.dmask)
            }
            (Op::image_msaa_load, _) => (self.load_samples(fields, words)?, fields.dmask),
            (_, Class::ImageLoad(texel)) => (self.load_texel(fields, words, texel)?, fields.dmask),
            (_, Class::ImageStore(texel)) => return self.store_texel(instruction, fields, words, texel),
            (_, Class::Atomic { operation, .. }) => {
                self.image_atomic(instruction, fields, words, operation)?
            }
            _ => self.with_sampler(instruction, fields, words)?,
        };
        self.write_outcome(instruction.dst, fields, outcome, mask);
        Ok(())
    }

    /// Lifts `body` for each class of image that a descriptor may be.
    fn with_view(
        &mut self,
        words: [Node<'b>; 8],
        needs: Needs,
        absent: &dyn Fn(&[Node<'b>; 8]) -> Outcome<'b>,
        mut body: impl FnMut(&mut Self, View<'b>) -> Result<Outcome<'b>>,
    ) -> Result<Outcome<'b>> {
        self.by_class(words, Sort::Image(needs), absent, &mut |this, resource| {
            let class = Descriptor(resource.class);
            match class.image_kind().zip(Format::from_code(class.format())) {
                Some((kind, format)) => body(this, View { resource, kind, format }),
                None => Ok(absent(&resource.words)),
            }
        })
    }

    fn selectors(&mut self, view: View<'b>) -> Node<'b> {
        let selectors = view.resource.field(Descriptor::SELECTORS);
        if selectors.is_planned() {
            self.b.word(self.planner.fix(selectors, u64::MAX) as u32)
        } else {
            selectors
        }
    }

    fn image_operation(
        &self,
        op: (ImageOp, Type),
        resources: (Bound<'b>, Option<Bound<'b>>),
        operands: Operands<'b>,
    ) -> Result<Node<'b>> {
        let bundle =
            |parts: [Node<'b>; 4]| self.b.add(ir::Op::Bundle, Type::Void, &parts.map(|part| part.value));
        let Operands { lanes, gradients: [across, down], .. } = operands;
        let lanes = if lanes.value.is_some() { self.exec() & lanes } else { self.exec() };
        let bundles = [
            bundle([operands.level, across, down, operands.lowest_level]),
            bundle([operands.reference, operands.offset, operands.sample, operands.data]),
        ];
        self.on_elements(op, resources, [lanes, operands.coordinates], bundles)
    }

    /// The channels as wide as the instruction wants them, and the status.
    fn outcome(
        &self,
        fields: &isa::Image,
        view: View<'b>,
        channels: [Node<'b>; 4],
        status: Node<'b>,
    ) -> Outcome<'b> {
        let element = fields.d16.then(|| Element::of_format(self.b, view.format));
        let [x, y, z, w] = channels.map(|channel| element.map_or(channel, |element| element.narrow(channel)));
        [x, y, z, w, status]
    }

    /// Writes the channels that `mask` names to consecutive registers, and then the status.
    fn write_outcome(&mut self, first: Operand, fields: &isa::Image, outcome: Outcome<'b>, mask: u8) {
        if first == Operand::None {
            return;
        }
        let values: Vec<_> = (0..4).filter(|at| mask.max(1) >> at & 1 != 0).map(|at| outcome[at]).collect();
        self.write_data(first, &values, if fields.d16 { D16::Low } else { D16::No });
        if fields.tfe || fields.lwe {
            let taken = if fields.d16 { values.len().div_ceil(2) } else { values.len() };
            self.write(after(first, taken), outcome[4]);
        }
    }
}

/// The width, height, depth or layers, and levels of an image at `level`, from its descriptor.
fn sizes<'b>(words: &[Node<'b>; 8], level: Node<'b>) -> [Node<'b>; 4] {
    let get = |which| field(words, which);
    let is = |kind: ImageKind| get(Descriptor::KIND).equals(8 + kind as u32);
    let multisampled = is(ImageKind::D2Msaa) | is(ImageKind::D2MsaaArray);
    let level = multisampled.select(level.like(0), level + get(Descriptor::BASE_LEVEL));
    let shrunk = |last: Node<'b>| ((last + 1) >> level.min(31)).max(1);
    let layers = get(Descriptor::DEPTH) - get(Descriptor::BASE_ARRAY) + 1;
    let levels = get(Descriptor::LAST_LEVEL) - get(Descriptor::BASE_LEVEL) + 1;
    let sizes = [
        shrunk(get(Descriptor::WIDTH_HI) << Descriptor::WIDTH_LO.width | get(Descriptor::WIDTH_LO)),
        is(ImageKind::D1Array).select(layers, shrunk(get(Descriptor::LAST_ROW))),
        (is(ImageKind::D3) & !is_sliced(words)).select(shrunk(get(Descriptor::DEPTH)), layers),
        multisampled.select(level.like(1), levels),
    ];
    sizes.map(|size| get(Descriptor::KIND).less(8).select(size.like(0), size))
}

/// Whether a volume's descriptor selects slices of one level, as an array's selects layers.
fn is_sliced<'b>(words: &[Node<'b>; 8]) -> Node<'b> {
    field(words, Descriptor::ARRAY_PITCH).equals(1)
}
