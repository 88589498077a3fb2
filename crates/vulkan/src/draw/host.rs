//! A draw as Vulkan takes it.

use ash::{ext, vk};
use puck_command_processor::IndexType;

use crate::Span;
use crate::assembly::Vertices;

/// An index buffer as it is bound: with an offset, and the type of its indices.
pub(super) type IndexBuffer = (vk::Buffer, u64, vk::IndexType);

/// Instances count from zero. A mesh shader has only a count of workgroups.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HostDraw {
    /// Of the same class as the primitives that the state was prepared for.
    pub topology: vk::PrimitiveTopology,
    /// Whether an index of all ones starts a new strip.
    pub restart: bool,
    pub indices: Option<(Span, vk::IndexType)>,
    pub count: u32,
    pub instances: u32,
    /// The first vertex, or what is added to each index.
    pub first: u32,
    /// Vulkan's indirect command, which stands for the three numbers above.
    pub arguments: Option<Span>,
}

/// The host's type for indices that it can read.
#[inline]
pub(crate) fn index_type(kind: IndexType) -> vk::IndexType {
    if kind == IndexType::U16 { vk::IndexType::UINT16 } else { vk::IndexType::UINT32 }
}

impl HostDraw {
    /// The draw of vertices that were assembled for the host, given where their range was placed.
    #[inline]
    pub(super) fn of(vertices: &Vertices, placed: Option<Span>, instances: u32) -> Self {
        let Vertices { host: (topology, restart), count, offset, .. } = *vertices;
        let indices = vertices.indices(placed).map(|(span, kind)| (span, index_type(kind)));
        Self { topology, restart, indices, count, instances, first: offset, arguments: None }
    }

    /// # Safety
    /// A mesh pipeline and all that it uses are bound.
    pub(super) unsafe fn record_meshes(
        &self,
        device: &ext::mesh_shader::Device,
        commands: vk::CommandBuffer,
    ) {
        // SAFETY: the caller vouches for it.
        unsafe {
            match self.arguments {
                None => device.cmd_draw_mesh_tasks(commands, self.count, 1, 1),
                Some(at) => device.cmd_draw_mesh_tasks_indirect(commands, at.buffer, at.offset, 1, 0),
            }
        }
    }

    /// How to bind the indices, and the first index from there. Direct draws from one buffer share a binding.
    #[inline]
    fn index_buffer(&self) -> Option<(IndexBuffer, u32)> {
        let (span, kind) = self.indices?;
        let first = span.offset / if kind == vk::IndexType::UINT16 { 2 } else { 4 };
        Some(match self.arguments {
            None if span.offset <= i32::MAX as u64 => ((span.buffer, 0, kind), first as u32),
            _ => ((span.buffer, span.offset, kind), 0),
        })
    }

    /// # Safety
    /// All that the pipeline uses is bound, and the indices lie within their buffer.
    #[inline(always)]
    pub(super) unsafe fn record(
        &self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        bound: &mut Option<IndexBuffer>,
    ) {
        let (Self { count, instances, first, .. }, indices) = (*self, self.index_buffer());
        // SAFETY: the caller vouches for it.
        unsafe {
            if let Some((wanted @ (buffer, offset, kind), _)) = indices
                && bound.replace(wanted) != Some(wanted)
            {
                device.cmd_bind_index_buffer(commands, buffer, offset, kind);
            }
            match (indices, self.arguments) {
                (None, None) => device.cmd_draw(commands, count, instances, first, 0),
                (Some((_, start)), None) => {
                    device.cmd_draw_indexed(commands, count, instances, start, first.cast_signed(), 0)
                }
                (None, Some(at)) => device.cmd_draw_indirect(commands, at.buffer, at.offset, 1, 0),
                (Some(_), Some(at)) => device.cmd_draw_indexed_indirect(commands, at.buffer, at.offset, 1, 0),
            }
        }
    }
}
