//! Access to the files of a scene's folder, and to no others.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::Cause;

/// A scene's folder, with its links resolved.
pub(super) struct Folder(PathBuf);

/// A range of a file that lies inside the folder.
pub(super) struct Slice {
    name: PathBuf,
    path: PathBuf,
    offset: u64,
    pub size: u64,
}

impl Folder {
    pub fn new(path: &Path) -> io::Result<Self> {
        path.canonicalize().map(Self)
    }

    /// Finds a range of the file `name`; `size` defaults to the rest of the file.
    pub fn slice(&self, name: &Path, offset: u64, size: Option<u64>) -> Result<Slice, Cause> {
        let name = name.to_owned();
        let unreadable = |error| Cause::DataFile { name: name.clone(), error };
        let path = self.0.join(&name).canonicalize().map_err(unreadable)?;
        if !path.starts_with(&self.0) {
            return Err(Cause::OutsideFolder(name));
        }
        let metadata = path.metadata().map_err(unreadable)?;
        // Opening a pipe or a device could block for ever.
        if !metadata.is_file() {
            return Err(Cause::NotAFile(name));
        }
        let length = metadata.len();
        let size = size.unwrap_or(length.saturating_sub(offset));
        if offset.checked_add(size).is_none_or(|end| end > length) {
            return Err(Cause::PastEndOfFile { name, offset, size, length });
        }
        Ok(Slice { name, path, offset, size })
    }
}

impl Slice {
    /// Reads `size` bytes from `start` in the slice. The caller bounds `size`.
    pub fn read(&self, start: u64, size: u64) -> Result<Vec<u8>, Cause> {
        let read = || {
            let mut file = File::open(&self.path)?;
            file.seek(SeekFrom::Start(self.offset + start))?;
            let mut bytes = vec![0; size as usize];
            file.read_exact(&mut bytes)?;
            Ok(bytes)
        };
        read().map_err(|error| Cause::DataFile { name: self.name.clone(), error })
    }
}
