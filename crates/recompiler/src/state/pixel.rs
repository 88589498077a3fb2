//! The state of the pixel stage.

use puck_hardware::GuestAddress;
use puck_hardware::format::{Format, Number};
use puck_hardware::registers::*;
use puck_hardware::samples::SampleOrder;
use serde::{Deserialize, Serialize};

use super::{Primitive, Shader, Stage, State, lds_bytes, scratch, user_sgprs};

/// What a pixel shader is given, and where its exports go.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pixel {
    /// SPI_PS_INPUT_ENA: the inputs that hold a value.
    pub(crate) inputs: u32,
    /// SPI_PS_INPUT_ADDR: the inputs that take up registers.
    pub(crate) input_layout: u32,
    pub(crate) attributes: [Attribute; 32],
    /// SPI_INTERP_CONTROL_0 if points are drawn as sprites, else 0.
    pub(crate) sprite: u32,
    /// See [`Assist::expands`](crate::Assist::expands).
    pub(crate) is_expanded: bool,
    /// The shader leaves out the pixels that the line stipple does.
    pub(crate) stipples: bool,
    /// It works out which samples a line covers.
    pub(crate) smooths: bool,
    /// Positions count from the pixel's corner, not its centre.
    pub(crate) corner_position: bool,
    /// The facing input is an integer, not a signed float.
    pub(crate) integer_facing: bool,
    /// Where each colour export goes.
    pub(crate) targets: [Option<Target>; 8],
    /// The LDS that a wave has besides its parameters.
    pub(crate) lds_bytes: u32,
    /// SPI_SHADER_Z_FORMAT.
    pub(crate) depth_format: u8,
    /// The number of samples and their order, if the shader sees their numbers and the order is not the standard.
    pub(crate) sample_order: Option<(u32, SampleOrder)>,
    /// DB_SHADER_CONTROL.
    pub(crate) control: u32,
    /// The first colour's alpha may decide which samples are covered.
    pub(crate) alpha_covers: bool,
    /// Set if pixels that fail the depth or stencil test still run the shader, to whether they have several samples.
    pub(crate) runs_when_hidden: Option<bool>,
}

/// The source of an interpolated input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Attribute {
    /// The vertex parameter, or `None` for the default value.
    pub parameter: Option<u8>,
    /// Bit 1 sets x, y and z of the default value to one, and bit 0 sets w.
    pub default: u8,
    pub flat: bool,
    /// The shader reads the three vertices' values themselves, rather than one value and two differences.
    pub passed_through: bool,
    pub sprite: bool,
    /// The hardware makes it: the position in x and y and, for a `sprite`, the place in the point in z and w.
    pub generated: bool,
}

/// The destination of a colour export.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Target {
    pub location: u8,
    /// This is the second source of dual-source blending.
    pub second: bool,
    /// The export's field of SPI_SHADER_COL_FORMAT.
    pub format: u8,
    /// `Uint`, `Sint`, `Float`, `Snorm`, or `Unorm` for every other fixed-point format.
    pub number: Number,
    /// The colour is stored as it is, in 8 bits a channel.
    pub stored_in_bytes: bool,
}

impl Shader {
    /// The address of a program that ends at once. It is in Puck's own part of the address space, and not mapped.
    pub(crate) const NO_PROGRAM: GuestAddress = GuestAddress::new(GuestAddress::ON_CHIP.get() - 0x100);

    /// A pixel shader that does nothing, for a draw that has none but whose lines a module must shape.
    pub fn empty_pixel(registers: &Registers, primitive: Primitive) -> Self {
        let state = Self::pixel(registers, primitive).state;
        let stage = Stage::Pixel(Pixel::default());
        Self { address: Self::NO_PROGRAM, state: State { user_sgprs: 0, scratch: 0, stage, ..state } }
    }

    /// The same pixel shader for primitives that are [expanded](crate::Assist::expands), and perhaps stippled or smooth.
    #[must_use]
    pub fn expanded(mut self, stipples: bool, smooths: bool) -> Self {
        if let Stage::Pixel(pixel) = &mut self.state.stage {
            (pixel.is_expanded, pixel.stipples, pixel.smooths) = (true, stipples, smooths);
        }
        self
    }

    /// The pixel shader of a draw that rasterises `primitive`.
    pub fn pixel(registers: &Registers, primitive: Primitive) -> Self {
        let first = registers.get::<SpiShaderPgmRsrc1Ps>();
        let second = registers.get::<SpiShaderPgmRsrc2Ps>();
        let interpolation = registers.get::<SpiInterpControl0>();
        let points = primitive.becomes_points(registers);
        let sprites = points && interpolation.pnt_sprite_ena();
        let barycentrics = registers.get::<SpiBarycCntl>();
        let pixel = Pixel {
            inputs: registers.get::<SpiPsInputEna>().0,
            input_layout: registers.get::<SpiPsInputAddr>().0,
            attributes: attributes(registers, points, sprites),
            sprite: if sprites { interpolation.0 } else { 0 },
            is_expanded: false,
            stipples: false,
            smooths: false,
            corner_position: barycentrics.pos_float_ulc(),
            integer_facing: barycentrics.front_face_all_bits(),
            targets: targets(registers),
            lds_bytes: lds_bytes(second.extra_lds_size()),
            depth_format: registers.get::<SpiShaderZFormat>().z_export_format() as u8,
            sample_order: sample_order(registers),
            control: registers.get::<DbShaderControl>().0,
            alpha_covers: registers.get::<DbAlphaToMask>().alpha_to_mask_enable(),
            runs_when_hidden: runs_when_hidden(registers),
        };
        let state = State {
            wave64: !registers.get::<SpiPsInControl>().ps_w32_en(),
            user_sgprs: user_sgprs(second.user_sgpr(), second.user_sgpr_msb()),
            late_sgprs: 0,
            vgpr_blocks: first.vgprs() as u8,
            shares_vgprs: second.shared_vgpr_cnt() != 0,
            mode: super::first_mode!(first),
            scratch: scratch(second.scratch_en(), registers.get::<SpiTmpringSize>().wavesize()),
            stage: Stage::Pixel(pixel),
        };
        Self { address: registers.base::<SpiShaderPgmLoPs, SpiShaderPgmHiPs>(0), state }
    }
}

fn sample_order(registers: &Registers) -> Option<(u32, SampleOrder)> {
    let inputs = registers.get::<SpiPsInputEna>();
    let sees_numbers = inputs.ancillary_ena()
        || inputs.sample_coverage_ena()
        || registers.get::<DbShaderControl>().mask_export_enable();
    let samples = 1 << registers.get::<PaScAaConfig>().msaa_num_samples();
    let order = sees_numbers.then(|| SampleOrder::new(registers, samples))?;
    (order != SampleOrder::default()).then_some((samples, order))
}

fn runs_when_hidden(registers: &Registers) -> Option<bool> {
    let (control, tests) = (registers.get::<DbShaderControl>(), registers.get::<DbDepthControl>());
    let runs = control.exec_on_hier_fail() && !control.depth_before_shader();
    (runs && (tests.z_enable() || tests.stencil_enable()))
        .then(|| registers.get::<PaScAaConfig>().msaa_num_samples() != 0)
}

fn attributes(registers: &Registers, points: bool, sprites: bool) -> [Attribute; 32] {
    // The attributes of the primitive follow those of its vertices.
    let inputs = registers.get::<SpiPsInControl>();
    let count = (inputs.num_interp() + inputs.num_prim_interp()) as usize;
    let mut attributes = [Attribute::default(); 32];
    for (index, attribute) in attributes.iter_mut().enumerate().take(count) {
        let control = registers.at::<SpiPsInputCntl>(index);
        // Bit 5 of the offset asks for the default value, unless the input is flat: that pair
        // passes the three vertices' values through.
        let fetched = control.offset() < 32 || control.flat_shade();
        *attribute = Attribute {
            parameter: fetched.then_some(control.offset() as u8 & 31),
            default: control.default_val() as u8,
            flat: (control.flat_shade() || index >= inputs.num_interp() as usize) && control.offset() < 32,
            passed_through: control.flat_shade() && control.offset() >= 32,
            sprite: sprites && control.pt_sprite_tex(),
            generated: false,
        };
    }
    if let Some(next) = attributes.get_mut(count).filter(|_| registers.get::<SpiPsInControl>().param_gen()) {
        *next = Attribute { generated: true, sprite: points, ..Attribute::default() };
    }
    attributes
}

/// Exports are compacted: the nth goes to the nth target that CB_SHADER_MASK has channels for.
fn targets(registers: &Registers) -> [Option<Target>; 8] {
    let formats = registers.get::<SpiShaderColFormat>();
    let fed = registers.get::<CbShaderMask>();
    let mut locations = (0..8).filter(|&index| fed.output(index) != 0);
    let dual = registers.at::<CbBlendControl>(0).is_dual_source();
    std::array::from_fn(|export| {
        let format = formats.format(export) as u8;
        let (location, second) = match (dual, export) {
            (true, 0 | 1) => (0, export == 1),
            (true, _) => return None,
            (false, _) => (locations.next()?, false),
        };
        let info = registers.at::<CbColorInfo>(location);
        let stored = Format::from_color(info.format(), info.number_type());
        let is_bytes = |format: Format| {
            format.number == Number::Unorm && format.bits.iter().all(|bits| matches!(bits, 0 | 8))
        };
        let stored_in_bytes = stored.is_some_and(is_bytes)
            && !registers.at::<CbBlendControl>(location).enable()
            && !registers.get::<DbAlphaToMask>().alpha_to_mask_enable();
        let number = match stored.map(|format| format.number) {
            Some(number @ (Number::Uint | Number::Sint | Number::Float | Number::Snorm)) => number,
            _ => Number::Unorm,
        };
        (format != 0).then_some(Target { location: location as u8, second, format, number, stored_in_bytes })
    })
}
