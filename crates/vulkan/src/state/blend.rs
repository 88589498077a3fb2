//! Blending, logic operations and write masks.

use ash::vk;
use puck_hardware::format::{Format, Number};
use puck_hardware::registers::*;
use puck_recompiler::STENCIL_AS_COLOR;

use super::{Targets, convert, refuse};
use crate::Result;

/// How one half of a pixel, its colour or its alpha, is blended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
struct Equation {
    #[serde(with = "super::raw")]
    factors: [vk::BlendFactor; 2],
    #[serde(with = "super::raw")]
    operation: vk::BlendOp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
struct Target {
    #[serde(with = "super::raw")]
    mask: vk::ColorComponentFlags,
    equations: Option<[Equation; 2]>,
}

/// What the colour block does with a pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Blend {
    targets: [Target; 8],
    #[serde(with = "super::raw")]
    pub logic: Option<vk::LogicOp>,
}

/// The channels of a target that a draw may write.
pub(crate) fn write_mask(registers: &Registers, index: usize) -> u32 {
    let is_on = registers.get::<CbColorControl>().mode() == convert::COLOR_MODE_NORMAL
        && registers.at::<CbColorInfo>(index).format() != 0;
    let mask = registers.get::<CbTargetMask>().target(index) & registers.get::<CbShaderMask>().output(index);
    if is_on { mask } else { 0 }
}

impl Blend {
    /// `outputs` has a bit for each target that the pixel shader writes.
    pub fn new(registers: &Registers, targets: &Targets, outputs: u8) -> Result<Self> {
        let mut blend = Self::default();
        let mut takes_logic = None;
        let logic = convert::logic_operation(registers.get::<CbColorControl>().rop3());
        for (index, attachment) in targets.colors.iter().enumerate() {
            let Some(attachment) = attachment.filter(|_| outputs >> index & 1 != 0) else { continue };
            let control = registers.at::<CbBlendControl>(index);
            let target = &mut blend.targets[index];
            if targets.stencil_as_color && index == usize::from(STENCIL_AS_COLOR) {
                target.mask = vk::ColorComponentFlags::R;
                if takes_logic == Some(true) {
                    return refuse("a logic operation beside an exported stencil value");
                }
                continue;
            }
            target.mask = vk::ColorComponentFlags::from_raw(
                write_mask(registers, index) & u32::from(attachment.channels),
            );
            target.equations = target_equations(registers, index)?;
            // Vulkan applies no logic operation to floats or sRGB, so a target of those that is not blended agrees
            // with any choice.
            let info = registers.at::<CbColorInfo>(index);
            let number = Format::from_color(info.format(), info.number_type()).map(|format| format.number);
            if matches!(number, Some(Number::Float | Number::Srgb)) && target.equations.is_none() {
                continue;
            }
            let takes =
                !control.disable_rop3() && target.equations.is_none() && logic != Some(vk::LogicOp::COPY);
            if takes_logic.replace(takes).is_some_and(|others| others != takes) {
                return refuse("a logic operation on only some of the color targets");
            }
        }
        if targets.padded {
            blend.targets[1] = blend.targets[0];
        }
        if takes_logic == Some(true) {
            blend.logic = Some(logic.map_or_else(|| refuse("a ROP3 that uses a pattern"), Ok)?);
        }
        Ok(blend)
    }

    pub fn is_dual_source(&self) -> bool {
        let second = vk::BlendFactor::SRC1_COLOR..=vk::BlendFactor::ONE_MINUS_SRC1_ALPHA;
        let equations = self.targets.iter().filter_map(|target| target.equations).flatten();
        equations.flat_map(|equation| equation.factors).any(|factor| second.contains(&factor))
    }

    /// Whether the first `count` targets differ.
    pub fn is_independent(&self, count: usize) -> bool {
        self.targets[..count].iter().any(|target| *target != self.targets[0])
    }

    pub fn attachments(&self) -> [vk::PipelineColorBlendAttachmentState; 8] {
        self.targets.map(|target| {
            let [color, alpha] = target.equations.unwrap_or_default();
            vk::PipelineColorBlendAttachmentState {
                blend_enable: target.equations.is_some().into(),
                src_color_blend_factor: color.factors[0],
                dst_color_blend_factor: color.factors[1],
                color_blend_op: color.operation,
                src_alpha_blend_factor: alpha.factors[0],
                dst_alpha_blend_factor: alpha.factors[1],
                alpha_blend_op: alpha.operation,
                color_write_mask: target.mask,
            }
        })
    }
}

/// Whether a draw's colours are combined with those that a target holds.
pub(super) fn blends(registers: &Registers, index: usize) -> bool {
    matches!(target_equations(registers, index), Ok(Some(_)))
}

fn target_equations(registers: &Registers, index: usize) -> Result<Option<[Equation; 2]>> {
    let (control, info) = (registers.at::<CbBlendControl>(index), registers.at::<CbColorInfo>(index));
    let of_integers =
        || Format::from_color(info.format(), info.number_type()).is_some_and(|it| it.number.is_integer());
    if !control.enable() || info.blend_bypass() || of_integers() {
        return Ok(None);
    }
    equations(control, registers.at::<CbColorAttrib>(index).force_dst_alpha_1())
}

/// The equations of colour and alpha, unless both just store the source.
fn equations(control: CbBlendControl, opaque_target: bool) -> Result<Option<[Equation; 2]>> {
    let mut color =
        Equation::new(control.color_srcblend(), control.color_destblend(), control.color_comb_fcn())?;
    let mut alpha = color;
    if control.separate_alpha_blend() {
        alpha = Equation::new(control.alpha_srcblend(), control.alpha_destblend(), control.alpha_comb_fcn())?;
    }
    if opaque_target {
        color.factors = color.factors.map(|factor| against_opaque(factor, false));
        alpha.factors = alpha.factors.map(|factor| against_opaque(factor, true));
    }
    let store =
        Equation { factors: [vk::BlendFactor::ONE, vk::BlendFactor::ZERO], operation: vk::BlendOp::ADD };
    Ok(([color, alpha] != [store; 2]).then_some([color, alpha]))
}

impl Equation {
    fn new(source: u32, destination: u32, function: u32) -> Result<Self> {
        let (Some(factors), Some(operation)) =
            (convert::blend_factors(source, destination), convert::blend_operation(function))
        else {
            return refuse("a reserved blend factor or function");
        };
        // The hardware weighs both sides before it compares them, and Vulkan never does.
        if matches!(operation, vk::BlendOp::MIN | vk::BlendOp::MAX) && factors != [vk::BlendFactor::ONE; 2] {
            return refuse("a minimum or maximum blend with a factor other than one");
        }
        Ok(Self { factors, operation })
    }
}

/// What a factor comes to when the target's alpha counts as one.
fn against_opaque(factor: vk::BlendFactor, is_alpha: bool) -> vk::BlendFactor {
    use vk::BlendFactor as Factor;
    match (factor, is_alpha) {
        (Factor::DST_ALPHA, _) | (Factor::DST_COLOR, true) => Factor::ONE,
        (Factor::ONE_MINUS_DST_ALPHA, _) | (Factor::ONE_MINUS_DST_COLOR, true) => Factor::ZERO,
        (Factor::SRC_ALPHA_SATURATE, false) => Factor::ZERO,
        _ => factor,
    }
}

pub(super) fn constants(registers: &Registers, targets: &Targets) -> [f32; 4] {
    let clamps = targets.colors.iter().flatten().any(|target| target.signed_as_float);
    [
        registers.get::<CbBlendRed>().value(),
        registers.get::<CbBlendGreen>().value(),
        registers.get::<CbBlendBlue>().value(),
        registers.get::<CbBlendAlpha>().value(),
    ]
    .map(|value| if clamps { value.clamp(-1.0, 1.0) } else { value })
}
