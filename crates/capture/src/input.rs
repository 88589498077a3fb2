//! A scene or a capture behind one face.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use puck_hardware::Guest;

use crate::file::{CAPTURE, Capture};
use crate::scene::Scene;
use crate::{InputError, Place, Position, Step};

/// A scene or a capture, opened for reading.
pub struct Input {
    source: Source,
    watcher: Option<Box<dyn Fn(u64, u64) + Send + Sync>>,
}

enum Source {
    Scene(Scene),
    Capture(Capture),
}

/// One pass over the steps. The watcher hears of its end, even if that comes early.
struct Pass<'a> {
    watcher: &'a dyn Fn(u64, u64),
    done: u64,
    length: u64,
}

impl Pass<'_> {
    fn step(&mut self) {
        (self.watcher)(self.done.min(self.length), self.length);
        self.done += 1;
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        (self.watcher)(self.length, self.length);
    }
}

fn names_a_scene(path: &Path) -> bool {
    path.is_dir() || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

impl Input {
    /// Opens a scene (a folder or a `.toml` file) or a capture (any other file).
    ///
    /// Either is checked whole: a scene with its files, a capture with its checksums.
    pub fn open(path: &Path) -> Result<Self, InputError> {
        if names_a_scene(path) {
            Scene::open(path).map(Source::Scene)
        } else {
            Capture::open(path).map(Source::Capture)
        }
        .map(|source| Self { source, watcher: None })
    }

    /// Has `watcher` told, during each pass over the steps, how many are done and how many there are.
    #[must_use]
    pub fn watched(self, watcher: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { watcher: Some(Box::new(watcher)), ..self }
    }

    /// Whether `path` is meant as a scene or a capture, be it valid or not.
    pub fn recognises(path: &Path) -> bool {
        let mut start = [0; CAPTURE.magic.len()];
        names_a_scene(path)
            || (path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok())
                && start == CAPTURE.magic
    }

    /// Whether this is a capture rather than a scene.
    pub fn is_capture(&self) -> bool {
        matches!(self.source, Source::Capture(_))
    }

    /// The GPU that the steps are for.
    pub fn guest(&self) -> Guest {
        match &self.source {
            Source::Scene(scene) => scene.guest,
            Source::Capture(capture) => capture.guest,
        }
    }

    /// The scene file or the capture.
    pub fn file(&self) -> &Path {
        match &self.source {
            Source::Scene(scene) => &scene.file,
            Source::Capture(capture) => &capture.file,
        }
    }

    /// For a capture that was cut short, the byte up to which it replays.
    pub fn cut(&self) -> Option<u64> {
        match &self.source {
            Source::Scene(_) => None,
            Source::Capture(capture) => capture.cut,
        }
    }

    /// The steps in order, each read when it is asked for.
    pub fn steps(&self) -> Box<dyn Iterator<Item = Result<(Position, Step), InputError>> + '_> {
        let (steps, length): (Box<dyn Iterator<Item = _>>, _) = match &self.source {
            Source::Scene(scene) => (Box::new(scene.steps()), scene.length()),
            Source::Capture(capture) => (Box::new(capture.steps()), capture.length),
        };
        let Some(watcher) = &self.watcher else { return steps };
        let mut pass = Pass { watcher, done: 0, length };
        Box::new(steps.inspect(move |_| pass.step()))
    }

    /// A position in this input, for a message.
    pub fn place(&self, position: Position) -> Place {
        Place { file: self.file().to_owned(), position }
    }
}
