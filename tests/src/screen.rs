//! A virtual X display, for tests of programs with a window.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// An X server of its own, whose pixels lie in a file. Dropping it ends the server, and so its programs.
pub struct Screen {
    server: Child,
    display: String,
    folder: TempDir,
}

/// Tries `look` until it succeeds. The limit is only there to end a hung test.
#[track_caller]
fn eventually<T>(mut look: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match look() {
            Ok(found) => return found,
            Err(seen) if start.elapsed() > Duration::from_secs(120) => panic!("{seen}"),
            Err(_) => std::thread::sleep(Duration::from_millis(50)),
        }
    }
}

impl Screen {
    /// Starts Xvfb. With no window manager, keys go to the window in the middle.
    pub fn start(width: u32, height: u32) -> Self {
        let folder = TempDir::new().unwrap();
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-noreset", "-nocursor", "-nolisten", "tcp", "-screen", "0"]);
        command.arg(format!("{width}x{height}x24")).arg("-fbdir").arg(folder.path());
        let mut server =
            command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb is missing");
        let number = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { server, display: format!(":{number}"), folder }
    }

    /// Starts a program on this display, with its output kept.
    pub fn spawn(&self, command: &mut Command) -> Child {
        command.env("DISPLAY", &self.display).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Runs xdotool, and returns what it prints.
    pub fn xdotool(&self, arguments: &[&str]) -> String {
        let output = self.spawn(Command::new("xdotool").args(arguments)).wait_with_output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Presses a key, by its X name, and lets go of it.
    pub fn press(&self, key: &str) {
        self.xdotool(&["key", key]);
    }

    /// Waits for a window whose title has `part`, and returns the title.
    #[track_caller]
    pub fn wait_for_title(&self, part: &str) -> String {
        eventually(|| {
            let title = self.xdotool(&["search", "--name", "frame", "getwindowname"]);
            if title.contains(part) {
                Ok(title)
            } else {
                Err(format!("the title is {title:?}, without {part:?}"))
            }
        })
    }

    /// Waits until the pixel at each (x, y) has its red, green and blue.
    #[track_caller]
    pub fn wait_for_pixels(&self, expected: &[((u32, u32), [u8; 3])]) {
        eventually(|| {
            // An XWD file: big-endian header fields, 12 bytes for each colour of the map, then the rows.
            let file = std::fs::read(self.folder.path().join("Xvfb_screen0")).unwrap();
            let field = |index: usize| u32::from_be_bytes(file[4 * index..][..4].try_into().unwrap());
            let (first, row) = (field(0) + 12 * field(19), field(12));
            let pixel =
                |(x, y): (u32, u32)| [2, 1, 0].map(|byte| file[(first + y * row + 4 * x + byte) as usize]);
            let found: Vec<_> = expected.iter().map(|&(place, _)| (place, pixel(place))).collect();
            if found == expected { Ok(()) } else { Err(format!("found {found:?}, not {expected:?}")) }
        });
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // Unlike `kill`'s signal, this one lets the server remove its socket.
        let _ = Command::new("kill").arg(self.server.id().to_string()).status();
        let _ = self.server.wait();
    }
}
