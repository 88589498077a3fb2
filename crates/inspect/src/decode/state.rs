//! The guest's fixed-function state, beside what the host was told.
//!
//! The guest's side is read from the registers here, apart from the back end, so a fault there shows as a
//! disagreement.

use puck_hardware::format::Format;
use puck_hardware::registers::*;

use super::registers::field_text;
use crate::frame::{Group, Row};

/// The MODE of CB_COLOR_CONTROL from which on the colour block works on its own surfaces.
const FIRST_SPECIAL_MODE: u32 = 2;

struct Builder<'a> {
    registers: &'a Registers,
    /// What the host was told, and no row has yet.
    host: Vec<(String, String)>,
    groups: Vec<Group>,
}

/// The state of a draw. `host` is empty if it was refused.
pub(crate) fn of_draw(registers: &Registers, mut host: Vec<(String, String)>) -> Vec<Group> {
    let depth = registers.get::<DbRenderControl>();
    if registers.get::<CbColorControl>().mode() >= FIRST_SPECIAL_MODE
        || depth.depth_copy()
        || depth.stencil_copy()
    {
        host.clear();
    }
    let mut builder = Builder { registers, host, groups: Vec::new() };
    let is_bound = |&index: &usize| {
        registers.at::<CbColorInfo>(index).format() != 0 && registers.get::<CbTargetMask>().target(index) != 0
    };
    (0..8).filter(is_bound).for_each(|index| builder.color(index));
    builder.depth();
    builder.raster();
    builder.viewport();
    builder.finish()
}

pub(crate) fn of_dispatch(registers: &Registers) -> Vec<Group> {
    let mut builder = Builder { registers, host: Vec::new(), groups: Vec::new() };
    builder.begin("workgroup");
    builder.field::<ComputeNumThreadX>("width", 0, "num_thread_full", false);
    builder.field::<ComputeNumThreadY>("height", 0, "num_thread_full", false);
    builder.field::<ComputeNumThreadZ>("depth", 0, "num_thread_full", false);
    builder.field::<ComputeDispatchInitiator>("wave32", 0, "cs_w32_en", false);
    builder.field::<ComputePgmRsrc2>("LDS blocks", 0, "lds_size", false);
    builder.field::<ComputePgmRsrc2>("user SGPRs", 0, "user_sgpr", false);
    builder.finish()
}

impl Builder<'_> {
    fn begin(&mut self, name: &str) {
        self.groups.push(Group { name: name.to_owned(), rows: Vec::new() });
    }

    /// Adds to the last group. `should_agree` says that the host has the same words for it.
    fn row(&mut self, name: &str, source: String, guest: String, should_agree: bool) {
        let Some(group) = self.groups.last_mut() else { return };
        let key = format!("{}.{name}", group.name);
        let host = self.host.iter().position(|(other, _)| *other == key).map(|at| self.host.remove(at).1);
        let disagrees = should_agree && host.as_ref().is_some_and(|host| *host != guest);
        group.rows.push(Row {
            name: name.to_owned(),
            source,
            guest,
            host: host.unwrap_or_default(),
            disagrees,
        });
    }

    fn field<R: Register>(&mut self, name: &str, index: usize, field: &str, should_agree: bool) {
        let element = Element { row: &R::ROW, index };
        let Some(field) = element.row.fields.iter().find(|it| it.name == field) else { return };
        let value = self.registers.at::<R>(index).raw();
        let guest = match field_text(&element, field, value) {
            bit if field.low == field.high && bit.len() == 1 => (bit == "1").to_string(),
            text => text,
        };
        self.row(name, format!("{element}.{}", field.name), guest, should_agree);
    }

    fn color(&mut self, index: usize) {
        let registers = self.registers;
        let (control, info) = (registers.at::<CbBlendControl>(index), registers.at::<CbColorInfo>(index));
        self.begin(&format!("color {index}"));
        self.field::<CbColorInfo>("format", index, "format", false);
        self.field::<CbColorInfo>("number type", index, "number_type", false);
        self.field::<CbColorInfo>("channel order", index, "comp_swap", false);
        self.field::<SpiShaderColFormat>("export", 0, &format!("col{index}_export_format"), false);
        let mask =
            registers.get::<CbTargetMask>().target(index) & registers.get::<CbShaderMask>().output(index);
        self.row("write mask", "CB_TARGET_MASK & CB_SHADER_MASK".to_owned(), format!("{mask:#x}"), false);
        self.blend(index, control, info);
        let operation = format!("{:#04x}", registers.get::<CbColorControl>().rop3());
        self.row("logic", "CB_COLOR_CONTROL.rop3".to_owned(), operation, false);
        self.field::<CbColorControl>("mode", 0, "mode", false);
    }

    fn blend(&mut self, index: usize, control: CbBlendControl, info: CbColorInfo) {
        let registers = self.registers;
        // The host is told not to blend where that only stores the source, or stores nothing.
        let stores = (control.color_srcblend(), control.color_destblend()) == (1, 0);
        let is_masked =
            self.groups.iter().flat_map(|group| &group.rows).last().is_some_and(|mask| mask.host == "0x0");
        let number = Format::from_color(info.format(), info.number_type()).map(|format| format.number);
        let can_blend = !info.blend_bypass() && number.is_some_and(|number| !number.is_integer());
        let is_opaque = registers.at::<CbColorAttrib>(index).force_dst_alpha_1();
        // Two source factors set the destination's too.
        let sets_both =
            [control.color_srcblend(), control.alpha_srcblend()].iter().any(|it| (11..=12).contains(it));
        self.field::<CbBlendControl>(
            "blend",
            index,
            "enable",
            can_blend && !stores && !is_masked && !is_opaque,
        );
        if control.enable() {
            let alpha = if control.separate_alpha_blend() { "alpha" } else { "color" };
            for (half, prefix) in [("color", "color"), ("alpha", alpha)] {
                for (name, field) in
                    [("source", "srcblend"), ("destination", "destblend"), ("operation", "comb_fcn")]
                {
                    let (name, field) = (format!("{half} {name}"), format!("{prefix}_{field}"));
                    self.field::<CbBlendControl>(&name, index, &field, !is_opaque && !sets_both);
                }
            }
            let constant = [
                registers.get::<CbBlendRed>().value(),
                registers.get::<CbBlendGreen>().value(),
                registers.get::<CbBlendBlue>().value(),
                registers.get::<CbBlendAlpha>().value(),
            ];
            let is_unclamped = constant.iter().all(|value| value.abs() <= 1.0);
            self.row(
                "constant",
                "CB_BLEND_RED to CB_BLEND_ALPHA".to_owned(),
                format!("{constant:?}"),
                is_unclamped,
            );
        }
    }

    fn depth(&mut self) {
        let control = self.registers.get::<DbDepthControl>();
        self.begin("depth");
        self.field::<DbDepthControl>("test", 0, "z_enable", self.registers.get::<DbZInfo>().format() != 0);
        if control.z_enable() {
            self.field::<DbZInfo>("format", 0, "format", false);
            self.field::<DbDepthControl>("compare", 0, "zfunc", true);
            self.field::<DbDepthControl>(
                "write",
                0,
                "z_write_enable",
                !self.registers.get::<DbDepthView>().z_read_only(),
            );
            self.field::<DbShaderControl>("order", 0, "z_order", false);
        }
        if control.depth_bounds_enable() {
            let bounds = [
                self.registers.get::<DbDepthBoundsMin>().value(),
                self.registers.get::<DbDepthBoundsMax>().value(),
            ];
            self.row(
                "bounds",
                "DB_DEPTH_BOUNDS_MIN and _MAX".to_owned(),
                format!("{bounds:?}"),
                bounds.iter().all(|it| (0.0..=1.0).contains(it)),
            );
        }
        if control.stencil_enable() {
            self.stencil::<DbStencilrefmask>("stencil front", "");
            match control.backface_enable() {
                true => self.stencil::<DbStencilrefmaskBf>("stencil back", "_bf"),
                false => self.stencil::<DbStencilrefmask>("stencil back", ""),
            }
        }
    }

    fn stencil<Values: Register>(&mut self, group: &str, suffix: &str) {
        self.begin(group);
        self.field::<DbDepthControl>("compare", 0, &format!("stencilfunc{suffix}"), false);
        for (name, field) in [("fail", "fail"), ("pass", "zpass"), ("depth fail", "zfail")] {
            self.field::<DbStencilControl>(name, 0, &format!("stencil{field}{suffix}"), false);
        }
        let values = [
            ("reference", "testval"),
            ("operand", "opval"),
            ("compare mask", "mask"),
            ("write mask", "writemask"),
        ];
        for (name, field) in values {
            self.field::<Values>(name, 0, &format!("stencil{field}{suffix}"), false);
        }
    }

    fn raster(&mut self) {
        let registers = self.registers;
        let (control, stages) = (registers.get::<PaSuScModeCntl>(), registers.get::<VgtShaderStagesEn>());
        let has_triangles = (4..=6).contains(&registers.get::<VgtPrimitiveType>().prim_type());
        let is_plain = has_triangles && !stages.gs_en() && control.poly_mode() == 0;
        self.begin("raster");
        self.field::<VgtPrimitiveType>("topology", 0, "prim_type", false);
        self.field::<PaClClipCntl>("discard", 0, "dx_rasterization_kill", true);
        self.field::<PaSuScModeCntl>("cull front", 0, "cull_front", is_plain);
        self.field::<PaSuScModeCntl>("cull back", 0, "cull_back", is_plain);
        self.field::<PaSuScModeCntl>("front face", 0, "face", true);
        if control.poly_mode() != 0 {
            self.field::<PaSuScModeCntl>("polygon mode", 0, "polymode_front_ptype", false);
        }
        self.field::<PaSuScModeCntl>("last vertex provokes", 0, "provoking_vtx_last", false);
        if control.poly_offset_front_enable() {
            let (slope, offset) = (
                registers.get::<PaSuPolyOffsetFrontScale>().value(),
                registers.get::<PaSuPolyOffsetFrontOffset>().value(),
            );
            let bias = format!("offset {offset}, slope {}", slope / 16.0);
            self.row("depth bias", "PA_SU_POLY_OFFSET_FRONT_*".to_owned(), bias, false);
        }
        let width = registers.get::<PaSuLineCntl>().width() as f32 / 8.0;
        self.row("line width", "PA_SU_LINE_CNTL.width".to_owned(), format!("{width:?}"), false);
        let samples = 1 << registers.get::<PaScAaConfig>().msaa_num_samples();
        self.row("samples", "PA_SC_AA_CONFIG.msaa_num_samples".to_owned(), samples.to_string(), false);
        self.field::<DbAlphaToMask>("alpha to coverage", 0, "alpha_to_mask_enable", false);
    }

    fn viewport(&mut self) {
        let registers = self.registers;
        let (x, width) =
            (registers.get::<PaClVportXoffset>().value(), registers.get::<PaClVportXscale>().value());
        let (y, height) =
            (registers.get::<PaClVportYoffset>().value(), registers.get::<PaClVportYscale>().value());
        let depths = [registers.get::<PaScVportZmin>().value(), registers.get::<PaScVportZmax>().value()];
        let (start, end) = (registers.get::<PaScVportScissorTl>(), registers.get::<PaScVportScissorBr>());
        let size = [end.br_x().saturating_sub(start.tl_x()), end.br_y().saturating_sub(start.tl_y())];
        self.begin("viewport");
        let rectangle = [x - width, y - height, 2.0 * width, 2.0 * height];
        self.row("rectangle", "PA_CL_VPORT_*[0]".to_owned(), format!("{rectangle:?}"), false);
        self.row("depth range", "PA_SC_VPORT_ZMIN and _ZMAX".to_owned(), format!("{depths:?}"), false);
        let scissor = [start.tl_x(), start.tl_y(), size[0], size[1]];
        self.row("scissor", "PA_SC_VPORT_SCISSOR_*[0]".to_owned(), format!("{scissor:?}"), false);
        self.field::<PaClClipCntl>("depth from 0 to 1", 0, "dx_clip_space_def", false);
    }

    /// Adds what only the host has.
    fn finish(mut self) -> Vec<Group> {
        for (key, host) in std::mem::take(&mut self.host) {
            let (group, name) = key.split_once('.').unwrap_or(("host", &key));
            let known = self.groups.iter().position(|other| other.name == group);
            let at = known.unwrap_or_else(|| {
                self.begin(group);
                self.groups.len() - 1
            });
            self.groups[at].rows.push(Row { name: name.to_owned(), host, ..Row::default() });
        }
        self.groups
    }
}

#[cfg(test)]
mod tests {
    use puck_hardware::Guest;

    use super::*;

    #[test]
    fn a_host_factor_that_is_not_the_guests_is_marked() {
        let mut registers = Registers::new(Guest::Ps5);
        registers.set(CbColorInfo(0).with_format(10));
        registers.set(CbBlendControl(0).with_enable(true).with_color_srcblend(4).with_color_destblend(5));
        let host = [("blend", "true"), ("color source", "SRC_ALPHA"), ("color destination", "ONE")];
        let host = host.map(|(name, value)| (format!("color 0.{name}"), value.to_owned()));
        let rows = of_draw(&registers, host.to_vec()).into_iter().flat_map(|group| group.rows);
        let marked: Vec<_> =
            rows.filter(|row| row.disagrees).map(|row| [row.source, row.guest, row.host]).collect();
        assert_eq!(marked, [["CB_BLEND_CONTROL[0].color_destblend", "ONE_MINUS_SRC_ALPHA", "ONE"]]);
    }
}
