//! Numbers that name the objects of one open device.

use std::collections::HashMap;

use puck_amdgpu_protocol::Handle;
use rustix::io::{Errno, Result};

/// The most objects of one kind that an open device may hold.
const LIMIT: usize = 1 << 20;

/// Freed handles are used again, as in the kernel: libdrm keeps an array that they index.
pub struct Handles<T> {
    objects: HashMap<Handle, T>,
    free: Vec<Handle>,
}

impl<T> Default for Handles<T> {
    fn default() -> Self {
        Self { objects: HashMap::new(), free: Vec::new() }
    }
}

impl<T> Handles<T> {
    pub fn insert(&mut self, object: T) -> Result<Handle> {
        if self.objects.len() == LIMIT {
            return Err(Errno::NOMEM);
        }
        let handle = self.free.pop().unwrap_or(self.objects.len() as Handle + 1);
        self.objects.insert(handle, object);
        Ok(handle)
    }

    pub fn get(&self, handle: Handle) -> Result<&T> {
        self.objects.get(&handle).ok_or(Errno::NOENT)
    }

    pub fn remove(&mut self, handle: Handle) -> Result<T> {
        let object = self.objects.remove(&handle).ok_or(Errno::INVAL)?;
        self.free.push(handle);
        Ok(object)
    }
}
