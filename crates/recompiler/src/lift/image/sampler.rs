//! An image with a sampler, and the sampler state that Vulkan lacks or keeps elsewhere.
//!
//! The missing clamp modes are applied to coordinates, ahead of a plain clamp to the border.

use puck_hardware::descriptor::{Field, ImageDescriptor, ImageKind, SamplerDescriptor as Descriptor};
use puck_hardware::format::Number;

use super::resource::Resource;
use super::{View, sizes};
use crate::ImagePurpose;
use crate::ir::{Alu, Node, Type};
use crate::plan::{BORDER, Needs};

/// Of the clamp modes that reach the border, the bit of those that go past the edge of the image.
const PAST_THE_EDGE: u32 = 2;
/// And the bit of those that mirror once.
const MIRRORED: u32 = 1;

/// Just inside the image, so that point sampling takes the last texel and filtering half of the border.
const FAR_EDGE: f64 = 1.0 - 1.0 / (1 << 20) as f64;

/// Makes a sampler read the level that it is given, as it is given.
pub(super) const ONE_LEVEL: [(Field, u32); 5] = [
    (Descriptor::MIP_FILTER, 1),
    (Descriptor::MIN_LOD, 0),
    (Descriptor::MAX_LOD, 0xfff),
    (Descriptor::LOD_BIAS, 0),
    (Descriptor::MAX_ANISO_RATIO, 0),
];

/// Makes it read single texels of a level.
pub(super) const ONE_TEXEL: [(Field, u32); 2] =
    [(Descriptor::XY_MAG_FILTER, 0), (Descriptor::XY_MIN_FILTER, 0)];

/// What the module does to one coordinate.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Wrap {
    pub mirrored: bool,
    /// It stops at the edge, where half of what is filtered is the border.
    pub stops: bool,
    /// It goes to the centre of its texel, since the host would filter along it and the guest does not.
    pub centred: bool,
    /// It is rounded to 1/256 of a texel before its texel is chosen, where Vulkan only drops the fraction.
    pub rounds: bool,
}

impl Wrap {
    /// What a sampler of this class needs for each axis.
    pub fn of(class: &Descriptor) -> [Self; 3] {
        std::array::from_fn(|axis| {
            let mode = class.clamps()[axis];
            let reaches_border = mode & BORDER != 0;
            Self {
                mirrored: reaches_border && mode & MIRRORED != 0,
                stops: reaches_border && mode & PAST_THE_EDGE == 0,
                centred: class.z_filter() == if axis == 2 { 1 } else { 2 },
                rounds: !class.trunc_coord() && (axis < 2 || class.z_filter() != 2),
            }
        })
    }

    /// Whether the size of a texel matters.
    pub fn needs_size(self) -> bool {
        self.mirrored || self.centred || self.rounds
    }

    /// The coordinate for a level of `size` texels.
    pub fn apply<'b>(self, mut place: Node<'b>, size: Node<'b>) -> Node<'b> {
        if self.rounds {
            place = place + size.like(1.0 / 512.0) / size;
        }
        if self.mirrored {
            // Beside the first texel lies its own reflection, and not the border.
            place = place.unary(Alu::Abs).max(size.like(0.5) / size);
        }
        if self.stops {
            place = place.max(0.0).min(FAR_EDGE);
        }
        if self.centred { ((place * size).unary(Alu::Floor) + 0.5) / size } else { place }
    }
}

/// What an instruction needs of its image because of a sampler of this class.
pub(super) fn needs(class: &Descriptor, needs: Needs) -> Needs {
    Needs {
        format: needs.format || class.force_degamma() || class.skip_degamma(),
        border: has_border(class),
        mipped: needs.mipped
            || class.aniso_override()
            || Wrap::of(class).iter().any(|wrap| wrap.needs_size()),
        ..needs
    }
}

fn has_border(class: &Descriptor) -> bool {
    class.clamps() != [0; 3]
}

/// An image and a sampler, as the host is to have them.
#[derive(Clone, Copy)]
pub(super) struct Texture<'b> {
    pub view: View<'b>,
    pub sampler: Resource<'b>,
    pub purpose: ImagePurpose,
    pub wraps: [Wrap; 3],
    /// The image's own clamp on the level, if the sampler does not have it.
    pub lowest_level: Option<Node<'b>>,
}

impl<'b> Texture<'b> {
    pub fn new(view: View<'b>, sampler: Resource<'b>) -> Self {
        let class = Descriptor::of(sampler.class);
        let view = if class.disable_cube_wrap() { view.by_layers() } else { view };
        let has_edges = |axis| axis < view.kind.axes() && view.kind != ImageKind::Cube;
        let wraps =
            std::array::from_fn(
                |axis| if has_edges(axis) { Wrap::of(&class)[axis] } else { Wrap::default() },
            );
        let mut texture = Self { view, sampler, purpose: ImagePurpose::Filter, wraps, lowest_level: None };
        if view.class().min_lod() != 0 {
            texture.hold_back_levels();
        }
        if class.force_degamma() || class.skip_degamma() {
            // In Vulkan, that is a view of another format.
            texture.view =
                texture.view.with_curve(if class.skip_degamma() { Number::Unorm } else { Number::Srgb });
        }
        if class.aniso_override() && !texture.is_mipped() {
            texture = texture.with(&[(Descriptor::MAX_ANISO_RATIO, 0)]);
        }
        if class.z_filter() == 2 && view.kind == ImageKind::D3 {
            texture = texture.with(&ONE_TEXEL.map(|(place, _)| (place, 1)));
        }
        texture
    }

    /// An image's own clamp counts from level 0 of the surface. A planned one moves into the sampler.
    fn hold_back_levels(&mut self) {
        let image = self.view.resource;
        let base = image.field(ImageDescriptor::BASE_LEVEL) << 8;
        let lowest = image.field(ImageDescriptor::MIN_LOD).max(base) - base;
        if !(image.is_planned() && self.sampler.is_planned()) {
            self.lowest_level = Some(in_levels(lowest));
            return;
        }
        for place in [Descriptor::MIN_LOD, Descriptor::MAX_LOD] {
            self.sampler.replace(place, self.sampler.field(place).max(lowest));
        }
    }

    /// The same with other values in some fields of the sampler.
    pub fn with(self, fields: &[(Field, u32)]) -> Self {
        Self { sampler: self.sampler.with(fields), ..self }
    }

    /// The same for a gather, which takes its texels as a linear filter would.
    pub fn gathered(self) -> Self {
        Self { wraps: self.wraps.map(|wrap| Wrap { rounds: false, ..wrap }), ..self }
    }

    /// The image that says which texels are not resident, with a sampler that reads as many of them.
    pub fn residency(self) -> Self {
        let texture = Self { purpose: ImagePurpose::Residency, ..self }.with(&[(Descriptor::FILTER_MODE, 0)]);
        if self.view.format.number.is_integer() { texture.with(&ONE_TEXEL) } else { texture }
    }

    /// Whether there are several levels, if the instruction [`Needs`] to know.
    pub fn is_mipped(&self) -> bool {
        self.view.class().last_level() != 0
    }

    pub fn has_border(&self) -> bool {
        has_border(&Descriptor::of(self.sampler.class)) && self.purpose != ImagePurpose::Residency
    }

    pub fn moves_coordinates(&self) -> bool {
        self.wraps != [Wrap::default(); 3]
    }

    /// The texels of a level along each axis, as floats.
    pub fn extent(&self, level: Node<'b>) -> Vec<Node<'b>> {
        let sizes = sizes(&self.view.resource.words, level);
        sizes[..self.view.kind.axes()].iter().map(|size| size.convert(Alu::FromUnsigned, Type::F32)).collect()
    }
}

/// A fixed-point level of detail as a float.
pub(super) fn in_levels(fixed: Node<'_>) -> Node<'_> {
    fixed.convert(Alu::FromSigned, Type::F32) * (1.0 / 256.0)
}
