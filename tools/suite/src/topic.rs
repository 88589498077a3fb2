//! Sets of tests that have a figure of their own. A test can be in several, or in none.

use memchr::memmem;

use crate::catalog::{Profile, Test};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Topic {
    /// Shader tests with only vertex, fragment and compute stages, and no textures or images
    Instructions,
    /// Textures, framebuffers, multisampling, images, depth, stencil and blending
    Surfaces,
    /// Geometry and tessellation shaders, transform feedback, queries, indirect work and primitives
    Geometry,
}

/// What a shader test's file holds if it uses a surface, or a stage between the vertex and the pixel one.
const SURFACE_TEXT: [&str; 8] =
    ["sampler", "image1D", "image2D", "image3D", "imageCube", "imageBuffer", "\ntexture ", "\nimage "];
const STAGE_TEXT: [&str; 2] = ["\n[geometry ", "\n[tessellation "];

/// Parts of the names of other tests.
const SURFACE_NAMES: [&str; 11] =
    ["tex", "fbo", "framebuffer", "sample", "msaa", "image", "depth", "stencil", "blend", "hiz", "clear"];
const GEOMETRY_NAMES: [&str; 13] = [
    "geometry",
    "tessellation",
    "feedback",
    "xfb",
    "_query/",
    "_query2/",
    "query_b",
    "conditional_render",
    "indirect",
    "primitive",
    "provoking",
    "edgeflag",
    "draw_",
];

impl Topic {
    pub const ALL: [Self; 3] = [Self::Instructions, Self::Surfaces, Self::Geometry];

    /// The topics of a test. A shader test whose file cannot be read has none.
    pub fn of(test: &Test) -> Vec<Self> {
        match (test.profile, test.arguments.first()) {
            (Profile::Shader, Some(file)) => std::fs::read(file).map_or(Vec::new(), |text| by_text(&text)),
            (Profile::QuickGl, _) => by_name(&test.name),
            _ => Vec::new(),
        }
    }
}

fn by_text(text: &[u8]) -> Vec<Topic> {
    let holds = |words: &[&str]| words.iter().any(|word| memmem::find(text, word.as_bytes()).is_some());
    let (surfaces, geometry) = (holds(&SURFACE_TEXT), holds(&STAGE_TEXT));
    chosen([!surfaces && !geometry, surfaces, geometry])
}

fn by_name(name: &str) -> Vec<Topic> {
    let name = name.replace("vertex", "").replace("context", "").replace("internalformat_query", "");
    let holds = |words: &[&str]| words.iter().any(|word| name.contains(word));
    chosen([false, holds(&SURFACE_NAMES), holds(&GEOMETRY_NAMES)])
}

fn chosen(flags: [bool; 3]) -> Vec<Topic> {
    Topic::ALL.into_iter().zip(flags).filter_map(|(topic, flag)| flag.then_some(topic)).collect()
}

#[cfg(test)]
mod tests {
    use super::Topic::*;
    use super::*;

    #[test]
    fn a_shader_test_is_sorted_by_what_its_file_uses() {
        assert_eq!(by_text(b"[require]\n[vertex shader]\n[fragment shader]\n"), [Instructions]);
        assert_eq!(by_text(b"[require]\n[fragment shader]\nuniform sampler2D s;"), [Surfaces]);
        assert_eq!(by_text(b"[require]\n[geometry shader]\nuniform uimage2D i;"), [Surfaces, Geometry]);
    }

    #[test]
    fn another_test_is_sorted_by_its_name() {
        assert_eq!(by_name("quick_gl/spec/arb_vertex_array_object/vao"), []);
        assert_eq!(by_name("quick_gl/spec/arb_internalformat_query2/api"), []);
        assert_eq!(by_name("quick_gl/spec/arb_texture_rg/fbo-rg"), [Surfaces]);
        assert_eq!(by_name("quick_gl/spec/arb_occlusion_query/occlusion_query"), [Geometry]);
    }
}
