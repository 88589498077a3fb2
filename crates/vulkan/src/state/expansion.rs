//! When the host's rasteriser cannot draw the guest's points, lines or polygons, so that a module must make
//! triangles of them.

use puck_features::{Enabled, Feature};
use puck_hardware::registers::*;
use puck_recompiler::{Primitive, Shader};

use crate::assembly;

/// Values of a polygon mode's PTYPE.
const LINES: u32 = 1;
const FILLED: u32 = 2;

/// The FORMAT of DB_Z_INFO that holds floats.
const Z_FLOAT: u32 = 3;

/// The registers of points and lines count eighths of a pixel.
const PIXEL: u32 = 8;

/// The polygon mode of each side that is not culled.
fn shown_modes(registers: &Registers) -> impl Iterator<Item = u32> + Clone {
    let control = registers.get::<PaSuScModeCntl>();
    let sides = [
        (control.cull_front(), control.polymode_front_ptype()),
        (control.cull_back(), control.polymode_back_ptype()),
    ];
    let mode = move |kind: u32| if control.poly_mode() == 0 { FILLED } else { kind.min(FILLED) };
    sides.into_iter().filter(|&(is_culled, _)| !is_culled).map(move |(_, kind)| mode(kind))
}

pub(super) fn becomes_lines(registers: &Registers, primitive: Primitive) -> bool {
    primitive == Primitive::Line
        || primitive == Primitive::Triangle && shown_modes(registers).any(|mode| mode == LINES)
}

/// Whether `primitive` becomes lines with gaps.
fn is_stippled(registers: &Registers, primitive: Primitive) -> bool {
    registers.get::<PaScModeCntl0>().line_stipple_enable()
        && registers.get::<PaScLineStipple>().line_pattern() != 0xffff
        && becomes_lines(registers, primitive)
}

/// Whether `primitive` is a line whose pixel shader is told of more samples than the target has.
pub(super) fn is_smooth(registers: &Registers, primitive: Primitive) -> bool {
    primitive == Primitive::Line
        && registers.get::<DbEqaa>().overrasterization_amount() != 0
        && super::multisample::coverage_samples(registers) > 1
}

/// Whether the stipple pattern runs on from one line of a strip to the next.
pub(crate) fn stipple_continues(registers: &Registers) -> bool {
    const EACH_PRIMITIVE: u32 = 1;
    registers.get::<PaScLineStipple>().auto_reset_cntl() != EACH_PRIMITIVE
}

fn points_fit(registers: &Registers, enabled: &Enabled) -> bool {
    let size = registers.get::<PaSuPointSize>();
    let [width, height] = match registers.get::<PaClVsOutCntl>().use_vtx_point_size() {
        true => [registers.get::<PaSuPointMinmax>().max_size(); 2],
        false => [size.width(), size.height()],
    };
    let most = if enabled.has(Feature::LargePoints) { enabled.limits.max_point_size } else { 1 };
    width == height && height <= most * PIXEL
}

fn lines_fit(registers: &Registers, primitive: Primitive, enabled: &Enabled) -> bool {
    let width = registers.get::<PaSuLineCntl>().width();
    let is_drawn = enabled.has(Feature::WideLines) && width <= enabled.limits.max_line_width * PIXEL;
    // The host's pattern starts anew with each line of a list, which is what most strips become.
    (is_drawn || width == PIXEL) && !is_stippled(registers, primitive) && !is_smooth(registers, primitive)
}

/// Vulkan has one mode and one bias for both sides, and shows every edge and corner. Outlines never fit: one
/// must light the same pixels whether or not edges could have been hidden.
fn polygons_fit(registers: &Registers, enabled: &Enabled) -> bool {
    let (control, mut modes) = (registers.get::<PaSuScModeCntl>(), shown_modes(registers));
    let front =
        [registers.get::<PaSuPolyOffsetFrontScale>().0, registers.get::<PaSuPolyOffsetFrontOffset>().0];
    let back = [registers.get::<PaSuPolyOffsetBackScale>().0, registers.get::<PaSuPolyOffsetBackOffset>().0];
    let biases = [
        control.poly_offset_front_enable().then_some(front),
        control.poly_offset_back_enable().then_some(back),
    ];
    let Some(mode) = modes.next() else { return true };
    let stages = registers.get::<VgtShaderStagesEn>();
    let has_flags = registers.get::<PaClVsOutCntl>().use_vtx_edge_flag()
        || match stages.primgen_en() {
            true => registers.get::<PaClNggCntl>().index_buf_edge_flag_ena() && !stages.gs_en(),
            false => assembly::has_inner_edges(registers),
        };
    // Vulkan's steps of bias follow the target: fixed ones for fixed point, and the depth's exponent for floats.
    let format = registers.get::<DbZInfo>().format();
    let steps_fit = format == 0
        || (format == Z_FLOAT) == registers.get::<PaSuPolyOffsetDbFmtCntl>().poly_offset_db_is_float_fmt()
        || biases.iter().flatten().all(|&[_, offset]| f32::from_bits(offset) == 0.0);
    steps_fit
        && modes.all(|other| other == mode && biases[0] == biases[1])
        && (mode == FILLED || mode != LINES && !has_flags && enabled.has(Feature::FillModeNonSolid))
}

/// Whether a draw that rasterises `primitive` needs [`puck_recompiler::Assist::expands`].
pub(crate) fn expands(registers: &Registers, primitive: Primitive, enabled: &Enabled) -> bool {
    let fits = (primitive != Primitive::Triangle || polygons_fit(registers, enabled))
        && (!primitive.becomes_points(registers) || points_fit(registers, enabled))
        && (!becomes_lines(registers, primitive) || lines_fit(registers, primitive, enabled));
    !fits && !registers.get::<PaClClipCntl>().dx_rasterization_kill()
}

/// The pixel shader of a draw that rasterises `primitive`, if it has one.
pub fn pixel_shader(registers: &Registers, primitive: Primitive, expands: bool) -> Option<Shader> {
    let [stipples, smooths] = [is_stippled, is_smooth].map(|test| expands && test(registers, primitive));
    let shader = match super::runs_pixel_shader(registers) {
        true => Shader::pixel(registers, primitive),
        false => (stipples || smooths).then(|| Shader::empty_pixel(registers, primitive))?,
    };
    Some(if expands { shader.expanded(stipples, smooths) } else { shader })
}
