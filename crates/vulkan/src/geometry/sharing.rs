//! Deals a list of primitives to workgroups so that they share vertices, as the hardware's front end does.

use bytemuck::{Pod, Zeroable, bytes_of};
use puck_recompiler::{Supplied, Workgroups};

use super::input::Part;
use super::passes::GROUP_BYTES;
use super::reused::Reused;
use crate::shader::Stage;
use crate::{Context, Helper, Location, Result, Span};

static SHARE_VERTICES: Helper = Helper { spirv: spirv!("share_vertices.comp") };

/// The threads in a workgroup of deal.glsl, which has one for each primitive of a run.
pub(super) const LONGEST_RUN: u32 = 128;

/// The push constants of share_vertices.comp.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Sharing {
    indices: u64,
    dispatch: u64,
    groups: u64,
    vertices: u64,
    corners: u64,
    index_bytes: u32,
    index_offset: u32,
    instance_primitives: u32,
    run: u32,
    each: u32,
    most_vertices: u32,
}

/// The most workgroups that take `primitives` of `each` vertices, if none may have more than `shared_vertices`.
pub(super) fn spread(primitives: u32, each: u32, shared_vertices: Option<u32>) -> u32 {
    shared_vertices.map_or(1, |most| primitives.div_ceil(most / each))
}

/// Deals `part`, whose indices were `placed`, to the workgroups of `stage`. Returns their indirect dispatch.
pub(super) fn deal(
    context: &mut Context,
    buffer: &mut Reused,
    (stage, shape): (&mut Stage, &Workgroups),
    (part, placed): (Part<'_>, Option<Span>),
) -> Result<Span> {
    let (list, each, primitives) = (part.list(placed), shape.output.vertices(), u64::from(part.primitives()));
    let table_bytes =
        GROUP_BYTES * u64::from(1 + part.groups() * spread(shape.primitives, each, shape.shared_vertices));
    let size = table_bytes + 4 * primitives * u64::from(1 + each);
    let dispatch = buffer.reserve(context, size, Location::Device)?.span();
    let (indices, index_bytes) =
        list.indices.map_or((0, 0), |(span, kind)| (span.address, kind.bytes() as u32));
    let sharing = Sharing {
        indices,
        dispatch: dispatch.address,
        groups: dispatch.address + GROUP_BYTES,
        vertices: dispatch.address + table_bytes + 4 * primitives,
        corners: dispatch.address + table_bytes,
        index_bytes,
        index_offset: list.offset,
        instance_primitives: part.count,
        run: shape.primitives,
        each,
        most_vertices: shape.shared_vertices.unwrap_or(0),
    };
    stage.supply(|wanted| match wanted {
        Supplied::Groups => Some(sharing.groups),
        Supplied::Vertices => Some(sharing.vertices),
        Supplied::Corners => Some(sharing.corners),
        _ => None,
    });
    context.recorder.write(dispatch, bytes_of(&[0u32, 1, 1]))?;
    context.run(&SHARE_VERTICES, &[], bytes_of(&sharing), [part.size[0], part.size[1], 1]).map(|()| dispatch)
}
