//! Elements in plain rows: the form in which they pass between guest memory and images.

use crate::{Error, Result, Span};

/// The width and height of a workgroup of every surface shader.
pub const GROUP: u32 = 8;

/// How many elements there are. Each sample of each slice is a plane.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub extent: [u32; 2],
    pub slices: u32,
    pub samples: u32,
}

/// Planes of rows in a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub span: Span,
    pub size: Size,
    pub element_bytes: u32,
    pub row_bytes: u32,
    pub plane_bytes: u32,
}

impl Rows {
    /// Rows that are each a multiple of 16 bytes, where `place` finds room for so many bytes.
    pub fn packed(size: Size, element_bytes: u32, place: impl FnOnce(u64) -> Result<Span>) -> Result<Self> {
        let row_bytes = (size.extent[0] * element_bytes).next_multiple_of(16);
        let plane_bytes = u64::from(row_bytes) * u64::from(size.extent[1]);
        let span = place(narrow(plane_bytes * u64::from(size.slices * size.samples))?.into())?;
        Ok(Self { span, size, element_bytes, row_bytes, plane_bytes: plane_bytes as u32 })
    }

    /// The planes of one slice.
    pub fn slice(&self, slice: u32) -> Self {
        let span = self.span.at(u64::from(self.plane_bytes) * u64::from(slice * self.size.samples));
        Self { span, size: Size { slices: 1, ..self.size }, ..*self }
    }

    /// The workgroups of a shader whose invocations take an element, or a dword of smaller ones.
    pub fn groups_of_dwords(&self) -> [u32; 3] {
        let Size { extent: [width, height], slices, samples } = self.size;
        let together = (4 / self.element_bytes).max(1);
        [width.div_ceil(together * GROUP), height.div_ceil(GROUP), slices * samples]
    }
}

/// The shaders count bytes in 32 bits.
pub fn narrow(bytes: u64) -> Result<u32> {
    u32::try_from(bytes).map_err(|_| Error::unsupported("one slice of a surface is 4 GiB or more"))
}
