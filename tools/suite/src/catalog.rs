//! The tests of each profile.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

/// A list of tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Profile {
    /// piglit's shader tests
    Shader,
    /// piglit's other OpenGL tests
    QuickGl,
    /// The scenes of `glmark2 --validate`
    Glmark2,
}

impl Profile {
    pub fn name(self) -> &'static str {
        match self {
            Self::Shader => "shader",
            Self::QuickGl => "quick_gl",
            Self::Glmark2 => "glmark2",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Test {
    pub profile: Profile,
    /// The profile, then piglit's name for the test, with `/` between the parts.
    pub name: String,
    pub program: String,
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
}

/// The group of the test `name`: its specification if it has one, else its folder.
pub fn group(name: &str) -> &str {
    let parts = if name.split('/').nth(1) == Some("spec") { 3 } else { 2 };
    let end = name.match_indices('/').take(parts).last().map_or(name.len(), |(at, _)| at);
    &name[..end]
}

/// The tests of one of piglit's profiles that can run with no window system.
pub fn piglit(root: &Path, profile: Profile) -> Result<Vec<Test>> {
    let path = root.join(format!("tests/{}.xml.gz", profile.name()));
    let mut text = String::new();
    File::open(&path)
        .and_then(|file| flate2::read::GzDecoder::new(file).read_to_string(&mut text))
        .with_context(|| format!("cannot read {}; is piglit installed?", path.display()))?;
    parse_piglit(&text, root, profile).with_context(|| format!("cannot read {}", path.display()))
}

fn parse_piglit(text: &str, root: &Path, profile: Profile) -> Result<Vec<Test>> {
    let document = roxmltree::Document::parse(text)?;
    let tests = document.root_element().children().filter(|node| node.has_tag_name("Test"));
    let tests = tests.filter(|&test| option(test, "require_platforms").is_none());
    tests.map(|test| piglit_test(test, root, profile).context("a test has no name or no command")).collect()
}

fn option<'a>(test: roxmltree::Node<'a, '_>, name: &str) -> Option<&'a str> {
    test.children().find(|option| option.attribute("name") == Some(name))?.attribute("value")
}

fn piglit_test(test: roxmltree::Node, root: &Path, profile: Profile) -> Option<Test> {
    let in_root = |path: &str| root.join(path).to_string_lossy().into_owned();
    // The command is a Python list of strings.
    let mut words = option(test, "command")?.strip_prefix("['")?.strip_suffix("']")?.split("', '");
    let program = in_root(&format!("bin/{}", words.next()?));
    let mut arguments: Vec<String> = words.map(str::to_owned).collect();
    match test.attribute("type")? {
        "shader" => *arguments.first_mut()? = in_root(arguments.first()?),
        "gl_builtin" => *arguments.first_mut()? = in_root(&format!("tests/{}", arguments.first()?)),
        _ => {}
    }
    // With no window system, a test can only draw into a framebuffer object.
    arguments.extend(["-auto".into(), "-fbo".into()]);
    let variable =
        |node: roxmltree::Node| Some((node.attribute("name")?.into(), node.attribute("value")?.into()));
    let environment =
        test.descendants().filter(|node| node.has_tag_name("env")).filter_map(variable).collect();
    let name = format!("{}/{}", profile.name(), test.attribute("name")?.replace('@', "/"));
    Some(Test { profile, name, program, arguments, environment })
}

/// `glmark2 --validate`, for one scene or for all.
pub fn glmark2(scene: Option<&str>) -> Test {
    let mut arguments = vec!["--validate".to_owned()];
    arguments.extend(scene.into_iter().flat_map(|scene| ["--benchmark".to_owned(), scene.to_owned()]));
    let name = format!("glmark2/{}", scene.unwrap_or_default());
    Test { profile: Profile::Glmark2, name, program: "glmark2".into(), arguments, environment: Vec::new() }
}

/// The scene of a line such as `[build] use-vbo=false: Validation: Success`, as glmark2 takes it.
pub fn glmark2_scene(line: &str) -> Option<String> {
    let (scene, rest) = line.strip_prefix('[')?.split_once("] ")?;
    let options = rest.split_once(": Validation:")?.0;
    Some(if options == "<default>" { scene.to_owned() } else { format!("{scene}:{options}") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_gives_the_commands_that_piglit_runs() {
        let text = r#"<PiglitTestList>
            <Test type="shader" name="spec@glsl-1.10@execution@a">
              <option name="command" value="['shader_runner', 'tests/a.shader_test']"/></Test>
            <Test type="gl" name="glx@b"><option name="require_platforms" value="['glx']"/></Test>
            <Test type="gl" name="fast_color_clear@c d">
              <option name="command" value="['c', 'two words']"/>
              <environment><env name="vblank_mode" value="0"/></environment></Test>
            </PiglitTestList>"#;
        let [first, second] = &parse_piglit(text, Path::new("/p"), Profile::Shader).unwrap()[..] else {
            panic!("the test that needs GLX is left out")
        };
        assert_eq!(group(&first.name), "shader/spec/glsl-1.10");
        assert_eq!(first.program, "/p/bin/shader_runner");
        assert_eq!(first.arguments, ["/p/tests/a.shader_test", "-auto", "-fbo"]);
        assert_eq!(group(&second.name), "shader/fast_color_clear");
        assert_eq!(second.arguments, ["two words", "-auto", "-fbo"]);
        assert_eq!(second.environment, [("vblank_mode".into(), "0".into())]);
    }
}
