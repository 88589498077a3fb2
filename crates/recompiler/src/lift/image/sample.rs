//! Image instructions that take a sampler.

use puck_hardware::descriptor::{ImageDescriptor, ImageKind, SamplerDescriptor};
use puck_hardware::format::Format;
use puck_isa::{self as isa, Instruction, Sample};

use super::address::{Addresses, shape};
use super::sampler::Wrap;
use super::{Operands, View, sizes};
use crate::ir::{self, Alu, ImageOp, Node, Type};
use crate::lift::alu::to_integer;
use crate::lift::memory::{field, select_channels};
use crate::lift::{Lifter, Result, Role, pick};
use crate::{Cause, ImageAccess, SamplerUse};

/// The direction that has coordinates `s` and `t`, and `major` along its axis, on a cube's face.
fn direction<'b>(face: Node<'b>, s: Node<'b>, t: Node<'b>, major: f64) -> [Node<'b>; 3] {
    let (up, down) = (s.like(major), s.like(-major));
    [[up, down, s, s, s, -s], [-t, -t, up, down, -t, -t], [-s, s, t, -t, up, down]]
        .map(|axis| pick(face, &axis))
}

/// The depth to compare with. Only a plain float image can hold one outside 0 to 1.
fn clamp_reference<'b>(view: View<'b>, reference: Node<'b>) -> Node<'b> {
    let code = field(&view.words, ImageDescriptor::FORMAT);
    code.equals(Format::FLOAT_CODE).select(reference, reference.max(0.0).min(1.0))
}

/// What a sampling instruction's address holds, before it is fitted to the host's view.
struct Request<'b> {
    offsets: Option<[Node<'b>; 3]>,
    gradients: Option<[[Node<'b>; 3]; 2]>,
    coordinates: [Node<'b>; 3],
    operands: Operands<'b>,
}

impl<'b> Request<'b> {
    fn read(mut addresses: Addresses<'b>, fields: &isa::Image, sample: Sample, zero: Node<'b>) -> Self {
        let mut operands = Operands::at(zero);
        if sample.offset {
            addresses.dword();
        }
        if sample.bias {
            operands.level = addresses.float();
        }
        if sample.compare {
            operands.reference = addresses.dword().float();
        }
        let mut group = |count: u8, short: bool| {
            addresses.align();
            addresses.short = short;
            [0, 1, 2].map(|at| if at < count { addresses.float() } else { zero })
        };
        let gradients = sample.gradients.then(|| [(); 2].map(|()| group(fields.dim.gradients(), sample.g16)));
        let coordinates = group(fields.dim.coordinates(), fields.a16);
        match sample {
            Sample { lod: true, .. } => operands.level = addresses.float(),
            Sample { lod_zero: true, .. } => operands.level = zero,
            Sample { clamp: true, .. } => operands.lowest_level = addresses.float(),
            _ => {}
        }
        Self { offsets: None, gradients, coordinates, operands }
    }

    /// Puts the coordinates and gradients into the operands as a view of `kind` takes them.
    fn fit(self, kind: ImageKind) -> Operands<'b> {
        let Self { gradients, mut coordinates, mut operands, .. } = self;
        let (b, (axes, arrayed)) = (coordinates[0].builder, shape(kind));
        if kind == ImageKind::Cube {
            // The guest projects onto a face itself, to coordinates between 1 and 2, and counts
            // eight faces to a layer.
            let [s, t, slice] = coordinates;
            let slice = to_integer(slice, false);
            let [x, y, z] = direction(slice & 7, s.fma(2.0, -3.0), t.fma(2.0, -3.0), 1.0);
            operands.coordinates = b.vector(&[x, y, z, (slice >> 3).convert(Alu::FromUnsigned, Type::F32)]);
            let spatial = |[s, t, _]: [Node<'b>; 3]| b.vector(&direction(slice & 7, s * 2.0, t * 2.0, 0.0));
            operands.gradients = gradients.map_or(operands.gradients, |both| both.map(spatial));
            return operands;
        }
        if arrayed {
            // The hardware truncates a layer, where the host would round it.
            coordinates[axes] = coordinates[axes].unary(Alu::Floor);
        }
        operands.coordinates = b.vector(&coordinates[..axes + usize::from(arrayed)]);
        operands.gradients =
            gradients.map_or(operands.gradients, |both| both.map(|one| b.vector(&one[..axes])));
        operands
    }
}

impl<'b> Lifter<'b, '_> {
    pub(super) fn sample(
        &mut self,
        instruction: &Instruction,
        fields: &isa::Image,
        view: View<'b>,
        sample: Sample,
    ) -> Result<[Node<'b>; 4]> {
        let implicit = !(sample.lod || sample.lod_zero || sample.gradients);
        let (mut image, mut request, wrap) = self.request(instruction, fields, view, sample, implicit)?;
        let (axes, _) = shape(view.kind);
        // Clamped coordinates would imply another level.
        let host_finds_level = matches!(self.program.role, Role::Pixel(_)) && !wrap.moves_coordinates();
        image.kind =
            if implicit && host_finds_level { ImageOp::SampleImplicit } else { ImageOp::SampleExplicit };
        if sample.gather {
            if sample.lod || sample.bias || axes != 2 {
                return Err(Cause::Unsupported("a gather at a chosen level, or from a 1D or 3D image"));
            }
            (request.operands.level, request.operands.lowest_level) = (self.b.none(), self.b.none());
            image.kind = ImageOp::Gather(fields.dmask.trailing_zeros().min(3) as u8);
        } else if implicit && !host_finds_level {
            self.take_gradients(&mut request);
        }
        if let Some(offsets) = request.offsets.filter(|_| view.kind != ImageKind::Cube) {
            self.apply_offsets(&mut request, view, &offsets[..axes], sample, wrap);
        }
        wrap.apply(&mut request.coordinates);
        if sample.compare {
            request.operands.reference = clamp_reference(view, request.operands.reference);
        }
        let compared = sample.compare && !sample.gather;
        let kind = if compared { Type::F32 } else { view.texel_type() };
        let result = self.image_operation(image, kind, request.fit(view.kind));
        let channels = [0, 1, 2, 3].map(|at| result.component(at));
        Ok(match compared {
            true => select_channels(channels.map(Node::bits), self.selectors(view), self.b.float(1.0).bits()),
            false => channels,
        })
    }

    pub(super) fn level_of_detail(
        &mut self,
        instruction: &Instruction,
        fields: &isa::Image,
        view: View<'b>,
    ) -> Result<[Node<'b>; 4]> {
        if !matches!(self.program.role, Role::Pixel(_)) {
            return Err(crate::lift::wrong_stage(instruction));
        }
        let (image, request, _) = self.request(instruction, fields, view, Sample::default(), true)?;
        let levels = self.image_operation(image, Type::Floats(2), request.fit(view.kind));
        Ok([levels.component(0), levels.component(1), self.b.word(0), self.b.word(0)])
    }

    /// Binds the image and the sampler, and reads the address with normalised coordinates.
    fn request(
        &mut self,
        instruction: &Instruction,
        fields: &isa::Image,
        view: View<'b>,
        sample: Sample,
        implicit: bool,
    ) -> Result<(ir::Image, Request<'b>, Wrap)> {
        let mut words: [Node<'b>; 4] = self.words(instruction.src[2]);
        if !words.iter().all(|word| word.is_planned()) {
            return Err(Cause::RunTime("a sampler descriptor"));
        }
        if view.kind.is_multisampled()
            || sample.compare && (view.kind == ImageKind::D3 || view.format.number.is_integer())
        {
            return Err(Cause::Unsupported(
                "sampling a multisampled image, or comparing with a 3D or integer one",
            ));
        }
        self.raise_lowest_level(&mut words, view);
        let view = self.degamma(&words, view);
        let image = self.bind(view, ImageAccess::Sampled { compare: sample.compare });
        let (wrap, integer) = (self.wrap(&words, view.kind), view.format.number.is_integer());
        let usage = SamplerUse {
            compare: sample.compare,
            integer,
            cube: view.kind == ImageKind::Cube,
            bordered: wrap.has_border().then_some(image),
        };
        let bound = &mut self.findings.samplers;
        let sampler = self.planner.sampler(words, |at| bound[at] == usage);
        bound.extend((sampler == bound.len()).then_some(usage));

        // The level comes from the registers of the whole quad, active or not.
        let addresses =
            self.addresses_by(fields, if implicit { Self::dword_of_any_lane } else { Self::dword });
        let mut request = Request::read(addresses, fields, sample, self.b.float(0.0));
        // Offsets matter only in active lanes, where they are most often constants.
        let packed = sample.offset.then(|| self.addresses(fields).dword().bits());
        request.offsets = packed.map(|packed| [0, 8, 16].map(|at| packed.signed_field(at, 6)));
        if fields.unrm || self.planner.fix(field(&words, SamplerDescriptor::FORCE_UNNORMALIZED), 1) != 0 {
            let extent =
                sizes(&view.words, self.b.word(0)).map(|size| size.convert(Alu::FromUnsigned, Type::F32));
            let all = request.gradients.iter_mut().flatten().chain([&mut request.coordinates]);
            for values in all {
                (0..shape(view.kind).0).for_each(|axis| values[axis] = values[axis] / extent[axis]);
            }
        }
        Ok((ir::Image { kind: ImageOp::Level, image, sampler: sampler as u16 }, request, wrap))
    }

    /// The host takes small constant offsets. Others move the coordinates, by texels of the level
    /// that the instruction names or else of the first.
    fn apply_offsets(
        &self,
        request: &mut Request<'b>,
        view: View<'b>,
        offsets: &[Node<'b>],
        sample: Sample,
        wrap: Wrap,
    ) {
        let limits = &self.program.options.enabled.limits;
        let allowed = match sample.gather {
            true => limits.min_texel_gather_offset..=limits.max_texel_gather_offset as i32,
            false => limits.min_texel_offset..=limits.max_texel_offset as i32,
        };
        let is_allowed =
            |offset: &Node<'b>| offset.constant().is_some_and(|bits| allowed.contains(&(bits as i32)));
        if offsets.iter().all(is_allowed) && !wrap.moves_coordinates() {
            request.operands.offset = self.b.vector(offsets);
            return;
        }
        let level = if sample.lod { to_integer(request.operands.level + 0.5, false) } else { self.b.word(0) };
        let last = sizes(&view.words, self.b.word(0))[3] - 1;
        let extent = sizes(&view.words, level.min(last));
        for ((coordinate, offset), size) in request.coordinates.iter_mut().zip(offsets).zip(extent) {
            *coordinate = *coordinate
                + offset.convert(Alu::FromSigned, Type::F32) / size.convert(Alu::FromUnsigned, Type::F32);
        }
    }

    /// Takes the differences within each quad, which the host does only in pixel shaders.
    fn take_gradients(&self, request: &mut Request<'b>) {
        let bias = std::mem::replace(&mut request.operands.level, self.b.none());
        let from =
            |value: Node<'b>, lane: u8| value.bits().apply(ir::Op::QuadSwizzle([lane; 4]), Type::U32).float();
        let difference = |value, lane| match from(value, lane) - from(value, 0) {
            plain if bias.value.is_some() => plain * bias.unary(Alu::Exp2),
            plain => plain,
        };
        request.gradients = Some([1, 2].map(|lane| request.coordinates.map(|value| difference(value, lane))));
    }
}
