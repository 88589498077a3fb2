//! Surfaces and descriptors in words.

use puck_hardware::descriptor::{ImageDescriptor, SamplerDescriptor};
use puck_hardware::surface::View;

use super::names::{COMPARISONS, Names, SWIZZLES, name};
use crate::frame::{Group, Row};
use crate::texel;

const CLAMPS: Names = "WRAP MIRROR CLAMP_LAST_TEXEL MIRROR_ONCE_LAST_TEXEL CLAMP_HALF_BORDER \
    MIRROR_ONCE_HALF_BORDER CLAMP_BORDER MIRROR_ONCE_BORDER";
const FILTERS: Names = "POINT BILINEAR ANISO_POINT ANISO_BILINEAR";

/// The size of a level in texels.
pub(crate) fn level_extent(view: &View, level: u32) -> [u32; 2] {
    view.extent.map(|size| (size >> level).max(1))
}

/// One line on a bound surface.
pub(crate) fn surface(view: &View) -> String {
    let (surface, [width, height]) = (&view.surface, level_extent(view, view.levels.start));
    let part = |what, range: &std::ops::Range<u32>| match (range.start, range.len()) {
        (0, 1) => String::new(),
        (only, 1) => format!(", {what} {only}"),
        (first, _) => format!(", {what}s {first} to {}", range.end - 1),
    };
    let samples = if surface.samples > 1 { format!(", {} samples", surface.samples) } else { String::new() };
    let (levels, slices) = (part("level", &view.levels), part("slice", &view.slices));
    format!("{width}x{height} {} at {}{samples}{levels}{slices}", texel::name(&view.format), surface.address)
}

fn group(name: &str, words: &[u32], values: impl IntoIterator<Item = (&'static str, String)>) -> Group {
    let words: Vec<String> = words.iter().map(|word| format!("{word:08x}")).collect();
    let values = values.into_iter().chain([("dwords", words.join(" "))]);
    let rows = values.map(|(name, guest)| Row { name: name.to_owned(), guest, ..Row::default() });
    Group { name: name.to_owned(), rows: rows.collect() }
}

pub(crate) fn image(image: &ImageDescriptor) -> Group {
    let kind = name("1D 2D 3D CUBE 1D_ARRAY 2D_ARRAY 2D_MSAA 2D_MSAA_ARRAY", image.kind().wrapping_sub(8));
    let values = [
        ("type", if image.image_kind().is_some() { kind } else { "null".to_owned() }),
        ("selectors", image.dst_sel().map(|selector| name("0 1 - - X Y Z W", selector)).concat()),
        ("swizzle mode", name(SWIZZLES, image.sw_mode())),
        ("least LOD", (image.min_lod() as f32 / 256.0).to_string()),
        (
            "metadata",
            if image.compression_en() { image.meta_data_address().to_string() } else { "none".to_owned() },
        ),
    ];
    group("image descriptor", &image.0, values)
}

/// One line on a sampler, and its fields.
pub(crate) fn sampler(sampler: &SamplerDescriptor) -> (String, Group) {
    let [least, greatest] = [sampler.min_lod(), sampler.max_lod()].map(|lod| lod as f32 / 256.0);
    let clamps = sampler.clamps().map(|clamp| name(CLAMPS, clamp));
    let line = format!("{}, {}", name(FILTERS, sampler.xy_min_filter()), clamps[0]);
    let values = [
        ("clamps", clamps.join(" ")),
        ("magnify", name(FILTERS, sampler.xy_mag_filter())),
        ("minify", name(FILTERS, sampler.xy_min_filter())),
        ("mip filter", name("NONE POINT LINEAR", sampler.mip_filter())),
        ("anisotropy", (1 << sampler.max_aniso_ratio()).to_string()),
        ("LOD", format!("{least} to {greatest}, bias {}", sampler.lod_bias_levels())),
        ("compare", name(COMPARISONS, sampler.depth_compare_func())),
        ("border", name("TRANSPARENT_BLACK OPAQUE_BLACK OPAQUE_WHITE TABLE", sampler.border_color_type())),
    ];
    (line, group("sampler descriptor", &sampler.0, values))
}
