//! What each stage's registers start with, and what becomes of its exports.

mod compute;
mod expand;
mod feed;
mod launch;
mod lines;
mod mesh;
mod pixel;
mod raster;
mod upstream;
mod vertex;
mod workgroup;

use puck_hardware::registers::{Register, RegisterOffset, UserData};
use puck_isa::{Detail, Operand};

pub(crate) use workgroup::{pull_through, record_bytes};

use super::{Lifter, Result};
use crate::Emissions;
use crate::ir::{Builder, Node, Op, Output, Type};
use crate::state::{Compute, Emitter, Front, Geometry, Hull, Pixel};

/// How a guest stage runs on the host.
#[derive(Clone, Copy)]
pub(crate) enum Role<'a> {
    Compute(&'a Compute),
    Pixel(&'a Pixel),
    /// As a vertex shader, each vertex in a wave of its own.
    Vertex(&'a Geometry),
    /// As a compute shader that stores its exports.
    Workgroup(&'a Geometry),
    Hull(&'a Hull),
    Emitter(&'a Emitter),
}

impl Role<'_> {
    pub fn lds_bytes(self) -> u32 {
        match self {
            Self::Compute(compute) => compute.lds_bytes,
            Self::Workgroup(Geometry { group, .. }) | Self::Emitter(Emitter { group, .. }) => group.lds_bytes,
            Self::Hull(hull) => hull.lds_bytes,
            _ => 0,
        }
    }

    /// The threads of a workgroup along each axis, if the stage has workgroups. The front end starts whole
    /// waves.
    pub fn threads(self) -> Option<[u32; 3]> {
        let threads = match self {
            Self::Compute(compute) => return Some(compute.threads),
            Self::Workgroup(geometry) => geometry.threads(),
            Self::Hull(hull) => hull.threads().next_multiple_of(hull.wave_size),
            Self::Emitter(_) => Emissions::THREADS,
            _ => return None,
        };
        Some([threads, 1, 1])
    }

    /// Whether a wave of a workgroup may be started without any work.
    pub fn has_empty_waves(self, wave_size: u32) -> bool {
        !matches!(self, Self::Compute(_)) && self.threads().is_some_and(|threads| threads[0] > wave_size)
    }

    /// Whether an invocation may start outside EXEC.
    pub fn has_sleepers(self) -> bool {
        match self {
            Self::Compute(compute) => compute.partial,
            Self::Workgroup(geometry) => matches!(geometry.front, Front::Legacy(_)),
            Self::Pixel(_) => true,
            _ => false,
        }
    }
}

fn register_at(builder: &Builder, offset: RegisterOffset) -> Node<'_> {
    builder.leaf(Op::Register(offset.absolute()), Type::U32)
}

fn late_register(builder: &Builder, offset: RegisterOffset) -> Node<'_> {
    let address = builder.supplied(crate::Supplied::LateRegister(offset.absolute() as u16));
    builder.word(4).apply_with(Op::Load(raster::DWORD), Type::U32, address)
}

/// Element `index` of a register, as it is at each draw.
pub(super) fn register<R: Register>(builder: &Builder, index: usize) -> Node<'_> {
    register_at(builder, R::ROW.element(index))
}

/// The field of a register that is all ones in `mask`.
fn register_field<R: Register>(builder: &Builder, mask: R) -> Node<'_> {
    register_field_at(builder, 0, mask)
}

/// The same of element `index`.
pub(super) fn register_field_at<R: Register>(builder: &Builder, index: usize, mask: R) -> Node<'_> {
    (register::<R>(builder, index) & mask.raw()) >> mask.raw().trailing_zeros()
}

/// What `each` gives for the viewport that a vertex has chosen, or for the first if it cannot choose.
fn of_viewport<'b>(viewport: Option<Node<'b>>, each: impl Fn(usize) -> Node<'b>) -> Node<'b> {
    viewport
        .map_or_else(|| each(0), |viewport| super::pick(viewport, &std::array::from_fn::<_, 16, _>(&each)))
}

fn output(which: Output, value: Node<'_>) {
    value.apply(Op::Output(which), Type::Void);
}

impl<'b> Lifter<'b, '_> {
    pub(super) fn stage(&mut self) -> Result<()> {
        match self.program.role {
            Role::Compute(compute) => self.compute_stage(compute),
            Role::Pixel(pixel) => self.pixel_stage(pixel),
            Role::Vertex(geometry) => self.vertex_stage(geometry),
            Role::Workgroup(geometry) => self.workgroup_stage(geometry),
            Role::Hull(hull) => self.hull_stage(hull),
            Role::Emitter(emitter) => self.emitter_stage(emitter),
        }
    }

    /// Whether the program has an instruction that writes to a buffer.
    fn has_stores(&self) -> bool {
        self.program.graph.instructions.iter().any(|at| {
            matches!(at.instruction.detail, Detail::Buffer(_) | Detail::Flat(_) | Detail::ScalarMemory(_))
                && at.instruction.src[3] != Operand::None
        })
    }

    fn started(&self) -> Node<'b> {
        self.b.leaf(Op::Started, Type::Bool)
    }

    /// Puts the user data in scalar registers from `first`, and `system` after it.
    fn start_scalars(&mut self, first: u8, bank: UserData, system: impl IntoIterator<Item = Node<'b>>) {
        let (builder, state) = (self.b, self.program.state);
        let user = (0..state.user_sgprs.into()).map(|at: usize| {
            let read = if state.late_sgprs >> at & 1 != 0 { late_register } else { register_at };
            read(builder, bank.row().element(at))
        });
        for (register, value) in (first..).zip(user.chain(system)) {
            self.write(Operand::Sgpr(register), value);
        }
    }

    fn start_vector(&mut self, register: u8, value: Node<'b>) {
        self.write_where(self.b.truth(true), Operand::Vgpr(register), value);
    }

    /// Runs the guest's code with `lanes` active.
    fn run(&mut self, lanes: Node<'b>) -> Result<()> {
        self.write_mask(Operand::EXEC, self.ballot(lanes));
        self.statements(self.program.statements)?;
        self.current = 0;
        Ok(())
    }

    pub(super) fn wave_index(&self) -> Node<'b> {
        let waves = self.waves();
        if waves == 1 {
            self.b.word(0)
        } else {
            self.b.leaf(Op::WaveIndex, Type::U32).knowing(crate::ir::Known::at_most(waves - 1))
        }
    }

    /// How many waves a full workgroup has.
    pub(super) fn waves(&self) -> u32 {
        let threads = self.program.role.threads().map_or(1, |threads| threads.iter().product());
        u32::div_ceil(threads, self.program.state.wave_size())
    }

    /// The lane's place in its workgroup.
    fn thread_index(&self) -> Node<'b> {
        self.wave_index() * self.program.state.wave_size() + self.lane_index()
    }
}
