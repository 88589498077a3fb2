//! Scenes: a TOML file with binary files beside it.

mod folder;
mod read;
mod syntax;
mod write;

pub(crate) use read::Scene;
pub use write::SceneWriter;

/// The scene file of a scene that is named by its folder.
const SCENE_FILE: &str = "scene.toml";
