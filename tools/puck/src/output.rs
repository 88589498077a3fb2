//! Messages, reports and pictures.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use puck_gpu::Frame;
use puck_inspect::Escaped;

/// Prints a line on standard error. It may quote the input, so control characters are escaped.
pub fn note(message: impl Display) {
    let lines: Vec<String> = message.to_string().split('\n').map(|line| Escaped(line).to_string()).collect();
    // With standard error closed there is nowhere left to complain.
    let _ = crate::progress::Stderr.write_all(format!("puck: {}\n", lines.join("\n")).as_bytes());
}

/// `count` with its noun: "1 draw", "2 draws".
pub fn counted(count: u64, singular: &str, plural: &str) -> String {
    format!("{count} {}", if count == 1 { singular } else { plural })
}

/// Writes a file; an error names it.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

/// Creates a folder for results, with its parents.
pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create the folder {}", path.display()))
}

/// Writes a report as JSON.
pub fn write_report(path: &Path, report: &impl serde::Serialize) -> Result<()> {
    write_file(path, (serde_json::to_string_pretty(report)? + "\n").as_bytes())
}

/// A folder that frames are written to, as `frame-0000.png` and so on.
pub struct FrameFolder {
    path: PathBuf,
    next: u64,
}

impl FrameFolder {
    /// Creates the folder if it is missing.
    pub fn create(path: &Path) -> Result<Self> {
        create_folder(path).map(|()| Self { path: path.to_owned(), next: 0 })
    }

    /// Writes the next frame.
    pub fn write(&mut self, frame: &Frame) -> Result<()> {
        let path = self.path.join(format!("frame-{:04}.png", self.next));
        self.next += 1;
        write_png(&path, frame)
    }
}

/// Writes a picture, opaque; an error names the file.
pub fn write_png(path: &Path, frame: &Frame) -> Result<()> {
    encode_png(path, frame).with_context(|| format!("cannot write {}", path.display()))
}

fn encode_png(path: &Path, frame: &Frame) -> Result<()> {
    let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), frame.width, frame.height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    // A display ignores alpha, and guests leave anything there.
    let mut opaque = frame.rgba.clone();
    opaque.chunks_exact_mut(4).for_each(|pixel| pixel[3] = u8::MAX);
    writer.write_image_data(&opaque)?;
    Ok(writer.finish()?)
}
