//! Image and sampler variables, and the instructions on them.

use puck_features::{Feature, Stage};
use puck_hardware::descriptor::ImageKind;
use puck_hardware::format::Number;
use rspirv::spirv::{
    self, Capability, Decoration, Dim, ImageFormat, ImageOperands, Scope, StorageClass, Word,
};

use super::types::Shape;
use super::{Global, Result, Writer};
use crate::ir::{Image, ImageOp, Inst, Op, Type, Value};
use crate::{ImageAccess, ImagePurpose, ImageUse};

type Operands = smallvec::SmallVec<[Word; 10]>;

impl Writer<'_> {
    pub(super) fn image(&mut self, image: Image, inst: &Inst) -> Result<Word> {
        let usage = self.target.images[usize::from(image.image)];
        let (kind, element) = (self.image_type(usage)?, self.function[inst.args[1]].args[1]);
        let variable = self.resource(Global::Image(image.image), (kind, usage.length), image.image.into());
        let variable = self.descriptor_at(variable, kind, element, usage.access);
        if image.kind.writes() {
            self.may_write()?;
        }
        let names_texel = image.kind.writes() || matches!(image.kind, ImageOp::Read { .. });
        if !names_texel || self.target.enabled.has(Feature::RobustImageAccess) {
            return self.access_image(image, (variable, kind), inst);
        }
        let subject = self.emit(spirv::Op::Load, kind, &[variable]);
        self.varying_with(subject, &[element]);
        self.within_bounds((subject, usage), inst, |this| this.access_image(image, (variable, kind), inst))
    }

    /// `variable` points to an image of type `kind`.
    fn access_image(&mut self, image: Image, (variable, kind): (Word, Word), inst: &Inst) -> Result<Word> {
        let usage = self.target.images[usize::from(image.image)];
        let [reference, _, sample, data] = self.function[inst.args[3]].args;
        let [coordinates, element, sampler_element, _] = self.function[inst.args[1]].args;
        let coordinates = self.id(coordinates);
        if let ImageOp::Atomic(operation) = image.kind {
            let word = self.type_of(inst.kind);
            let (pointer, sample) = (
                self.shape(Shape::Pointer(StorageClass::Image, word)),
                if sample.is_some() { self.id(sample) } else { self.word(0) },
            );
            let texel = self.emit(spirv::Op::ImageTexelPointer, pointer, &[variable, coordinates, sample]);
            self.varying_with(texel, &[element]);
            return Ok(self.atomic_at(
                texel,
                Scope::Device,
                operation,
                word,
                [self.id(data), self.id(reference)],
            ));
        }
        let mut subject = self.emit(spirv::Op::Load, kind, &[variable]);
        self.varying_with(subject, &[element]);
        if !matches!(image.kind, ImageOp::Read { .. } | ImageOp::Write) {
            subject = self.with_sampler(subject, kind, image.sampler, sampler_element);
            self.varying_with(subject, &[element, sampler_element]);
        }
        let signed = usage.number == Number::Sint && image.kind != ImageOp::Level;
        let (op, third) = self.image_instruction(image.kind, reference, data);
        let mut operands = Operands::from_slice(&[subject, coordinates]);
        operands.extend(third);
        self.image_operands(image.kind, inst, &mut operands)?;
        if image.kind == ImageOp::Write {
            self.instruct(op, &operands, &[]);
            return Ok(0);
        }
        let result = if signed { self.signed(inst.kind) } else { self.type_of(inst.kind) };
        let result = self.emit(op, result, &operands);
        Ok(if signed { self.compute(spirv::Op::Bitcast, inst.kind, &[result]) } else { result })
    }

    /// The instruction, and the operand that follows its coordinates.
    fn image_instruction(
        &mut self,
        kind: ImageOp,
        reference: Value,
        data: Value,
    ) -> (spirv::Op, Option<Word>) {
        use spirv::Op::{ImageDrefGather, ImageFetch, ImageGather, ImageQueryLod, ImageRead, ImageWrite};
        use spirv::Op::{
            ImageSampleDrefExplicitLod, ImageSampleDrefImplicitLod, ImageSampleExplicitLod,
            ImageSampleImplicitLod,
        };
        let reference = reference.is_some().then(|| self.id(reference));
        let compared = |plain, compared| (if reference.is_some() { compared } else { plain }, reference);
        match kind {
            ImageOp::SampleImplicit => compared(ImageSampleImplicitLod, ImageSampleDrefImplicitLod),
            ImageOp::SampleExplicit => compared(ImageSampleExplicitLod, ImageSampleDrefExplicitLod),
            ImageOp::Gather(_) if reference.is_some() => (ImageDrefGather, reference),
            ImageOp::Gather(channel) => (ImageGather, Some(self.word(channel.into()))),
            ImageOp::Level => {
                self.capability(Capability::ImageQuery);
                (ImageQueryLod, None)
            }
            ImageOp::Read { coherent: true } => (ImageRead, None),
            ImageOp::Read { coherent: false } => (ImageFetch, None),
            ImageOp::Write | ImageOp::Atomic(_) => (ImageWrite, Some(self.id(data))),
        }
    }

    fn image_operands(&mut self, kind: ImageOp, inst: &Inst, operands: &mut Operands) -> Result<()> {
        let [level, across, down, lowest] = self.function[inst.args[2]].args;
        let [_, offset, sample, _] = self.function[inst.args[3]].args;
        if lowest.is_some() {
            self.require("a clamped level of detail", Feature::ShaderResourceMinLod, Capability::MinLod)?;
        }
        // In the order of their bits.
        let given = [
            (if kind == ImageOp::SampleImplicit { ImageOperands::BIAS } else { ImageOperands::LOD }, level),
            (ImageOperands::GRAD, across),
            (ImageOperands::GRAD, down),
            (ImageOperands::CONST_OFFSET, offset),
            (ImageOperands::SAMPLE, sample),
            (ImageOperands::MIN_LOD, lowest),
        ];
        let given = given.into_iter().filter(|(_, value)| value.is_some());
        let mask = given.clone().fold(ImageOperands::NONE, |mask, (bit, _)| mask | bit);
        operands.extend((!mask.is_empty()).then_some(mask.bits()));
        for (bit, value) in given {
            operands.push(if bit == ImageOperands::CONST_OFFSET {
                self.texel_offset(value)
            } else {
                self.id(value)
            });
        }
        Ok(())
    }

    /// A constant, or a vector of constants, as a signed constant.
    fn texel_offset(&mut self, value: Value) -> Word {
        let (Inst { op, kind, args }, scalar) = (self.function[value], self.signed(Type::U32));
        if let Op::Constant(bits) = op {
            return self.declare(spirv::Op::Constant, scalar, &[bits as u32]);
        }
        let parts: Vec<_> =
            args.into_iter().filter(|part| part.is_some()).map(|part| self.texel_offset(part)).collect();
        let vector = self.signed(kind);
        self.declare(spirv::Op::ConstantComposite, vector, &parts)
    }

    fn with_sampler(&mut self, image: Word, image_type: Word, index: u16, element: Value) -> Word {
        let (kind, length) = (self.shape(Shape::Sampler), self.target.samplers[usize::from(index)].length);
        let binding = self.target.images.len() as u32 + u32::from(index);
        let variable = self.resource(Global::Sampler(index), (kind, length), binding);
        let variable = self.descriptor_at(variable, kind, element, ImageAccess::Sampled { compare: false });
        let sampler = self.emit(spirv::Op::Load, kind, &[variable]);
        self.varying_with(sampler, &[element]);
        let combined = self.shape(Shape::SampledImage(image_type));
        self.emit(spirv::Op::SampledImage, combined, &[image, sampler])
    }

    fn is_computed(&self, element: Value) -> bool {
        element.is_some() && self.function.constant(element).is_none()
    }

    /// A pointer to an element of an array of descriptors, or else the variable itself.
    fn descriptor_at(&mut self, variable: Word, kind: Word, element: Value, access: ImageAccess) -> Word {
        if !element.is_some() {
            return variable;
        }
        if self.is_computed(element) {
            let needed = match access {
                ImageAccess::Sampled { .. } => [
                    Capability::SampledImageArrayDynamicIndexing,
                    Capability::SampledImageArrayNonUniformIndexing,
                ],
                ImageAccess::Storage { .. } => [
                    Capability::StorageImageArrayDynamicIndexing,
                    Capability::StorageImageArrayNonUniformIndexing,
                ],
            };
            needed.into_iter().chain([Capability::ShaderNonUniform]).for_each(|one| self.capability(one));
        }
        let pointer = self.chain(StorageClass::UniformConstant, kind, variable, &[self.id(element)]);
        self.varying_with(pointer, &[element]);
        pointer
    }

    /// A host subgroup may hold several guest waves, and each may have chosen another descriptor.
    fn varying_with(&mut self, result: Word, elements: &[Value]) {
        if elements.iter().any(|&element| self.is_computed(element)) {
            self.decorate(result, Decoration::NonUniform, None);
        }
    }

    fn resource(&mut self, key: Global, (kind, length): (Word, u32), binding: u32) -> Word {
        self.global(key, |this| {
            let kind = if length == 1 { kind } else { this.shape(Shape::Array(kind, length)) };
            let variable = this.variable(StorageClass::UniformConstant, kind);
            this.bind(variable, 1 + u32::from(this.target.stage == Stage::Fragment), binding);
            let usage = this.target.images.get(binding as usize);
            if usage.is_some_and(|usage| matches!(usage.access, ImageAccess::Storage { .. })) {
                this.decorate_storage(variable, binding);
            }
            variable
        })
    }

    /// Two descriptors may name the same texels, and a coherent load must see other waves' stores.
    fn decorate_storage(&mut self, variable: Word, binding: u32) {
        let reads = |op| matches!(op, Op::Image(Image { kind, image, .. }) if u32::from(image) == binding && kind != ImageOp::Write);
        let is_read = self.order.iter().any(|&value| reads(self.function[value].op));
        self.decorate(variable, Decoration::Aliased, None);
        if is_read || self.fenced {
            self.decorate(variable, Decoration::Coherent, None);
        }
    }

    fn image_format(&mut self, usage: ImageUse) -> Result<ImageFormat> {
        let ImageAccess::Storage { bytes } = usage.access else { return Ok(ImageFormat::Unknown) };
        if usage.purpose == ImagePurpose::WideAtomics {
            self.capability(Capability::Int64Atomics);
            self.require(
                "a 64-bit atomic on an image",
                Feature::ShaderImageInt64Atomics,
                Capability::Int64ImageEXT,
            )?;
            return Ok(ImageFormat::R64ui);
        }
        let extended = match bytes {
            1 => ImageFormat::R8ui,
            2 => ImageFormat::R16ui,
            4 => return Ok(ImageFormat::R32ui),
            8 => ImageFormat::Rg32ui,
            _ => return Ok(ImageFormat::Rgba32ui),
        };
        let (feature, what) =
            (Feature::ShaderStorageImageExtendedFormats, "a store to texels of 1, 2 or 8 bytes");
        self.require(what, feature, Capability::StorageImageExtendedFormats)?;
        Ok(extended)
    }

    fn image_type(&mut self, usage: ImageUse) -> Result<Word> {
        use ImageKind::*;
        let storage = !matches!(usage.access, ImageAccess::Sampled { .. });
        let dimension = match usage.kind {
            D1 | D1Array => {
                self.capability(if storage { Capability::Image1D } else { Capability::Sampled1D });
                Dim::Dim1D
            }
            D3 => Dim::Dim3D,
            Cube => {
                self.require("a cube map", Feature::ImageCubeArray, Capability::SampledCubeArray)?;
                Dim::DimCube
            }
            D2 | D2Array | D2Msaa | D2MsaaArray => Dim::Dim2D,
        };
        if storage && usage.kind.is_multisampled() {
            let feature = Feature::ShaderStorageImageMultisample;
            self.require("a store to a multisampled image", feature, Capability::StorageImageMultisample)?;
            self.capability(Capability::ImageMSArray);
        }
        let channel = match usage.number {
            _ if usage.purpose == ImagePurpose::WideAtomics => self.type_of(Type::U64),
            Number::Uint => self.type_of(Type::U32),
            Number::Sint => self.signed(Type::U32),
            _ => self.type_of(Type::F32),
        };
        let depth = usage.access == ImageAccess::Sampled { compare: true };
        let arrayed = usage.kind.has_layers();
        let format = self.image_format(usage)?;
        let (multisampled, sampled) = (usage.kind.is_multisampled().into(), 1 + u8::from(storage));
        let operands = [dimension as u8, depth.into(), arrayed.into(), multisampled, sampled, format as u8];
        Ok(self.shape(Shape::Image(channel, operands)))
    }
}
