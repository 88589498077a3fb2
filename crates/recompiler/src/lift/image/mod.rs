//! Image instructions: their descriptors and bindings, their results, and size queries.

mod address;
mod sample;
mod sampler;
mod texel;

use puck_hardware::descriptor::{Field, ImageDescriptor as Descriptor, ImageKind};
use puck_hardware::format::{Format, Number};
use puck_isa::{self as isa, Class, D16, Instruction, Op};

use super::memory::{Element, field, field_mask, is_shared_access};
use super::operands::after;
use super::{Lifter, Result, unsupported};
use crate::ir::{self, Node, Type};
use crate::{Cause, ImageAccess, ImageUse};

/// A planned image descriptor, with what the translation is specialised on.
#[derive(Clone, Copy)]
struct View<'b> {
    words: [Node<'b>; 8],
    kind: ImageKind,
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
        let none = coordinates.builder.none();
        let (level, lowest_level, reference, offset, sample, data) = (none, none, none, none, none, none);
        Self {
            lanes: none,
            coordinates,
            level,
            gradients: [none; 2],
            lowest_level,
            reference,
            offset,
            sample,
            data,
        }
    }
}

/// Replaces a field of a descriptor.
fn set_field<'b>(words: &mut [Node<'b>], place: Field, value: Node<'b>) {
    words[place.word] = words[place.word] & !field_mask(place) | value << place.low;
}

impl View<'_> {
    /// What the host reads a channel as.
    fn number(&self) -> Number {
        if self.format.number.is_integer() { self.format.number } else { Number::Float }
    }

    fn texel_type(&self) -> Type {
        if self.number() == Number::Float { Type::Floats(4) } else { Type::Words(4) }
    }

    /// The same memory as instructions without a sampler see it.
    fn by_texel(self) -> Self {
        Self { kind: if self.kind == ImageKind::Cube { ImageKind::D2Array } else { self.kind }, ..self }
    }
}

impl<'b> Lifter<'b, '_> {
    pub(super) fn image(&mut self, instruction: &Instruction, fields: &isa::Image) -> Result<()> {
        self.shares_memory |= is_shared_access(instruction);
        let class = instruction.op.class();
        if matches!(instruction.op, Op::image_bvh_intersect_ray | Op::image_bvh64_intersect_ray) {
            self.intersect_ray(instruction, fields);
            return Ok(());
        }
        if instruction.op == Op::image_gather4h {
            return Err(unsupported(instruction));
        }
        let mut words: [Node<'b>; 8] = self.words(instruction.src[1]);
        if fields.r128 {
            words[4..].fill(self.b.word(0));
        }
        if instruction.op == Op::image_get_resinfo {
            let sizes = sizes(&words, self.addresses(fields).integer());
            self.write_channels(instruction, fields, sizes, fields.dmask, None);
            return Ok(());
        }
        let gathers =
            matches!(class, Class::Sample(sample) if sample.gather) || instruction.op == Op::image_msaa_load;
        let mask = if gathers { 15 } else { fields.dmask };
        let Some(view) = self.view(words)? else {
            // A null descriptor reads as zero and drops writes.
            let mask = if matches!(class, Class::Atomic { operation, .. } if operation.takes_two()) {
                mask >> (mask.count_ones() / 2)
            } else {
                mask
            };
            self.write_channels(instruction, fields, [self.b.word(0); 4], mask, None);
            return Ok(());
        };
        let channels = match (instruction.op, class) {
            (_, Class::Sample(sample)) => self.sample(instruction, fields, view, sample)?,
            (Op::image_get_lod, _) => self.level_of_detail(instruction, fields, view)?,
            (Op::image_msaa_load, _) => self.load_samples(fields, view.by_texel())?,
            (_, Class::ImageLoad(texel)) => self.load_texel(fields, view.by_texel(), texel, 0)?,
            (_, Class::ImageStore(texel)) => {
                return self.store_texel(instruction, fields, view.by_texel(), texel);
            }
            (_, Class::Atomic { operation, .. }) => {
                return self.image_atomic(instruction, fields, view.by_texel(), operation);
            }
            _ => return Err(unsupported(instruction)),
        };
        self.write_channels(instruction, fields, channels, mask, Some(view));
        Ok(())
    }

    /// `None` for a null descriptor.
    fn view(&mut self, words: [Node<'b>; 8]) -> Result<Option<View<'b>>> {
        if !words.iter().all(|word| word.is_planned()) {
            return Err(Cause::RunTime("an image descriptor"));
        }
        let mut now = Descriptor::default();
        now.0[Descriptor::KIND.word] =
            self.planner.fix(words[Descriptor::KIND.word], field_mask(Descriptor::KIND).into()) as u32;
        let Some(kind) = now.image_kind() else { return Ok(None) };
        // Only the number type is fixed, so that most formats share a translation.
        let code = field(&words, Descriptor::FORMAT);
        self.planner.fix_number(code);
        Ok(Format::from_code(self.planner.peek(code) as u32).map(|format| View { words, kind, format }))
    }

    /// The layout of a texel, for instructions that depend on more than its number type.
    fn element(&mut self, view: View<'b>) -> Element<'b> {
        self.planner.fix(field(&view.words, Descriptor::FORMAT), u64::MAX);
        Element::of_format(self.b, view.format)
    }

    fn selectors(&mut self, view: View<'b>) -> Node<'b> {
        self.b.word(self.planner.fix(field(&view.words, Descriptor::SELECTORS), u64::MAX) as u32)
    }

    fn bind(&mut self, view: View<'b>, access: ImageAccess) -> u16 {
        let number = if matches!(access, ImageAccess::Storage { .. }) { Number::Uint } else { view.number() };
        let (usage, bound) = (ImageUse { kind: view.kind, number, access }, &mut self.findings.images);
        let binding = self.planner.image(view.words, |at| bound[at] == usage);
        bound.extend((binding == bound.len()).then_some(usage));
        binding as u16
    }

    fn image_operation(&self, image: ir::Image, kind: Type, operands: Operands<'b>) -> Node<'b> {
        let bundle = |parts: [Node<'b>; 4]| {
            self.b.add(ir::Op::Bundle, Type::Void, &parts.map(|part| part.value)).value
        };
        let Operands {
            lanes,
            coordinates,
            level,
            gradients: [across, down],
            lowest_level,
            reference,
            offset,
            sample,
            data,
        } = operands;
        let lanes = if lanes.value.is_some() { self.exec() & lanes } else { self.exec() };
        let bundles =
            [bundle([level, across, down, lowest_level]), bundle([reference, offset, sample, data])];
        self.b.add(ir::Op::Image(image), kind, &[lanes.value, coordinates.value, bundles[0], bundles[1]])
    }

    /// Writes the channels that `mask` names to consecutive registers, and then the status.
    fn write_channels(
        &mut self,
        instruction: &Instruction,
        fields: &isa::Image,
        channels: [Node<'b>; 4],
        mask: u8,
        view: Option<View<'b>>,
    ) {
        let element = view.map(|view| Element::of_format(self.b, view.format)).filter(|_| fields.d16);
        let chosen = channels.into_iter().enumerate().filter(|&(at, _)| mask.max(1) >> at & 1 != 0);
        let values: Vec<_> =
            chosen.map(|(_, channel)| element.map_or(channel, |element| element.narrow(channel))).collect();
        self.write_data(instruction.dst, &values, if fields.d16 { D16::Low } else { D16::No });
        if fields.tfe || fields.lwe {
            // Everything is resident.
            let taken = if fields.d16 { values.len().div_ceil(2) } else { values.len() };
            self.write(after(instruction.dst, taken), self.b.word(0));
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
