//! The steps of a translation, in order.

use puck_features::{Feature, Stage as HostStage, mesh};
use puck_hardware::GuestAddress;
use puck_hardware::registers::{DbShaderControl, Register, Registers, SpiPsInputEna};

use crate::flow::{Graph, Jumps, structure, votes_only_skip};
use crate::ir::{Builder, Function, Inst, Op, Output, Type, Value};
use crate::lift::{Findings, Program, Role, lift, pull_through, record_bytes};
use crate::passes::{Link, Live, Lowered, Lowering, Shared, Waves, lower, tidy, unnest_barriers};
use crate::plan::{Planner, Sources};
use crate::spirv::{self, Mesh, Target};
use crate::state::{Emitter, Geometry};
use crate::{Cause, Guest, ImageAccess, Kind, Options, Refusal, Shader, Stage, Translation, Workgroups};

/// How often a shader is lifted again to follow indirect jumps.
const MAX_JUMP_ROUNDS: u32 = 64;

/// From this subgroup size on, a wave has at most two slots.
pub(crate) const WIDE_SUBGROUP: u32 = 32;

/// What [`Shader::NO_PROGRAM`] holds.
struct NoProgram;

impl Guest for NoProgram {
    fn read(&mut self, _: GuestAddress, words: &mut [u32]) -> usize {
        const S_ENDPGM: u32 = 0xbf81_0000;
        words.fill(S_ENDPGM);
        words.len()
    }

    fn contiguous(&mut self, _: GuestAddress, _: u64) -> bool {
        false
    }
}

pub(crate) struct Translator<'a> {
    pub shader: &'a Shader,
    pub registers: &'a Registers,
    pub options: &'a Options,
    /// Receives the IR before and after lowering.
    pub listings: Option<&'a mut String>,
}

impl<'a> Translator<'a> {
    pub fn run(&mut self, guest: &mut dyn Guest) -> Result<Translation, Refusal> {
        match &self.shader.state.stage {
            Stage::Compute(compute) => self.module(Role::Compute(compute), guest),
            Stage::Pixel(pixel) if self.shader.address == Shader::NO_PROGRAM => {
                let translation = self.module(Role::Pixel(pixel), &mut NoProgram)?;
                Ok(Translation { code: Vec::new(), ..translation })
            }
            Stage::Pixel(pixel) => {
                self.module(Role::Pixel(pixel), guest).map_err(|refusal| self.blame_register(refusal))
            }
            Stage::Hull(hull) => self.module(Role::Hull(hull), guest),
            Stage::Emitter(emitter) => self.module(Role::Emitter(emitter), guest),
            Stage::Geometry(geometry) => {
                let plain = self.options.fast_paths && geometry.may_be_plain();
                match plain.then(|| self.module(Role::Vertex(geometry), guest)) {
                    Some(Ok(translation)) => Ok(translation),
                    _ => self.workgroups(geometry, guest),
                }
            }
        }
    }

    fn list(&mut self, title: &str, function: &Function) {
        if let Some(listings) = &mut self.listings {
            listings
                .push_str(&format!("; {title}\n{}", function.listing(&Live::of(function, |_| false).values)));
        }
    }

    /// Names the register that made a pixel shader need a feature.
    fn blame_register(&self, mut refusal: Refusal) -> Refusal {
        fn named<R: Register>(registers: &Registers) -> Option<(u32, u32)> {
            Some((R::ROW.offset.index(), registers.get::<R>().raw()))
        }
        if let Cause::NeedsFeature { feature, register, .. } = &mut refusal.cause {
            *register = match feature {
                Feature::SampleRateShading | Feature::GeometryShader => {
                    named::<SpiPsInputEna>(self.registers)
                }
                Feature::ShaderStencilExport => named::<DbShaderControl>(self.registers),
                _ => None,
            };
        }
        refusal
    }

    fn planner<'g>(&self, guest: &'g mut dyn Guest) -> Planner<'g>
    where
        'a: 'g,
    {
        Planner::new(Sources { registers: self.registers, address: self.shader.address, guest })
    }

    fn workgroups(&mut self, geometry: &Geometry, guest: &mut dyn Guest) -> Result<Translation, Refusal> {
        // On a narrow host, work for one slot of a wave lets most of the other slots' code fold away.
        let width = self.options.enabled.subgroups(HostStage::Compute).unwrap_or(1);
        let geometry = &if width < WIDE_SUBGROUP { geometry.narrowed(width) } else { geometry.clone() };
        let enabled = &self.options.enabled;
        let has_meshes = enabled.has(Feature::MeshShader)
            && enabled.subgroups(HostStage::Mesh) == enabled.subgroups(HostStage::Compute);
        let mesh = geometry.as_mesh().filter(|_| has_meshes);
        match mesh.map(|mesh| self.module(Role::Workgroup(&mesh), guest)) {
            Some(Ok(translation)) => Ok(translation),
            _ => self.stored(&geometry.without_mesh(), guest),
        }
    }

    /// The compute module that stores a stage's exports, with the vertex module that draws them.
    fn stored(&mut self, geometry: &Geometry, guest: &mut dyn Guest) -> Result<Translation, Refusal> {
        let translation = self.module(Role::Workgroup(geometry), guest)?;
        let builder = Builder::new(256);
        pull_through(&builder, geometry);
        let pull = self.finish(
            Role::Vertex(geometry),
            self.with_live(builder),
            &Findings::default(),
            self.planner(guest),
            || true,
        );
        let (output, parts) = (geometry.outputs.primitive, geometry.group.parts);
        let workgroups = Workgroups {
            primitives: geometry.group.primitives,
            parts,
            shared_vertices: geometry.group.shared_vertices,
            record_bytes: parts * record_bytes(geometry),
            indices: parts * geometry.exports[1] * output.vertices(),
            names: (parts * geometry.records()) << if geometry.per_primitive.is_used() { 8 } else { 0 },
            output,
            pull: Box::new(pull.map_err(|cause| cause.at(self.shader.address))?),
        };
        Ok(Translation { kind: Kind::Workgroups(workgroups), ..translation })
    }

    fn module(&mut self, role: Role<'_>, guest: &mut dyn Guest) -> Result<Translation, Refusal> {
        let Shader { address, ref state } = *self.shader;
        let (mut jumps, mut in_full) = (Jumps::default(), !self.options.fast_paths);
        for _ in 0..MAX_JUMP_ROUNDS {
            let mut graph = Graph::read(address, guest, &mut jumps)?;
            if self.registers.guest() == puck_hardware::Guest::Navi21 {
                graph
                    .instructions
                    .iter_mut()
                    .for_each(|at| at.instruction.op = at.instruction.op.on_gfx1030());
            }
            let structure = structure(&graph);
            let statements = structure.statements();
            let program = Program { address, state, role, graph: &graph, statements, options: self.options };
            let (builder, mut planner) =
                (Builder::new(5 * graph.instructions.len() + 200), self.planner(guest));
            let findings = lift(program, &builder, &mut planner, &mut jumps, in_full)?;
            if findings.new_code {
                continue;
            }
            let (function, live) = self.with_live(builder);
            if findings.sparse.falls_short(&live) {
                in_full = true;
                continue;
            }
            let proof =
                || votes_only_skip(&graph, statements, state.wave64, &findings.votes, role.has_sleepers());
            let translation = self
                .finish(role, (function, live), &findings, planner, proof)
                .map_err(|cause| cause.at(address))?;
            return Ok(Translation {
                instructions: graph.instructions.len() as u32,
                code: graph.code,
                ..translation
            });
        }
        Err(Cause::Limit { what: "indirect jumps in a row", limit: MAX_JUMP_ROUNDS }.at(address))
    }

    /// A lifted function, and what the host must compute of it.
    fn with_live(&self, builder: Builder) -> (Function, Live) {
        let function = builder.finish();
        let live = Live::of(&function, |value| is_hoisted(&function, value, self.options));
        (function, live)
    }

    /// Takes a lifted function the rest of the way.
    fn finish(
        &mut self,
        role: Role<'_>,
        (mut function, marks): (Function, Live),
        findings: &Findings,
        mut planner: Planner<'_>,
        votes_only_skip: impl FnOnce() -> bool,
    ) -> Result<Translation, Cause> {
        let (state, options) = (&self.shader.state, self.options);
        let (kind, stage, stores) = match role {
            Role::Pixel(_) => (Kind::Pixel, HostStage::Fragment, Some(Feature::FragmentStoresAndAtomics)),
            Role::Vertex(_) => {
                (Kind::Vertex, HostStage::Vertex, Some(Feature::VertexPipelineStoresAndAtomics))
            }
            Role::Workgroup(&Geometry { mesh: true, group, .. }) => (
                Kind::Mesh { primitives: group.primitives, parts: group.parts },
                HostStage::Mesh,
                Some(Feature::VertexPipelineStoresAndAtomics),
            ),
            Role::Hull(hull) => (Kind::Hull { patches: hull.patches }, HostStage::Compute, None),
            Role::Emitter(&Emitter { group, emissions }) => {
                (Kind::Emitter { primitives: group.primitives, emissions }, HostStage::Compute, None)
            }
            _ => (Kind::Compute, HostStage::Compute, None),
        };
        self.list("lifted", &function);

        let mut waves = Waves::choose(&function, &marks, role, state.wave_size(), options, votes_only_skip);
        waves.agreed.clone_from(&findings.agreed);
        waves.mark_own_votes(&mut function, &marks);
        let function = &function;
        let room = options.enabled.limits.max_compute_shared_memory_size;
        let shared = Shared::place(function, &marks, role.lds_bytes(), room, findings.ordered);
        let is_color = |&effect: &Value| matches!(function[effect].op, Op::Output(Output::Color { .. }));
        let only_colors = matches!(role, Role::Pixel(pixel) if !pixel.alpha_covers)
            && function.effects.iter().all(is_color);
        let lowering = Lowering {
            shared,
            function,
            live: &marks,
            hoisted: &|value| is_hoisted(function, value, options),
            waves: &waves,
            options,
            threads: role.threads(),
            pixels: stage == HostStage::Fragment,
            reports_faults: stores.is_none_or(|feature| options.enabled.has(feature)),
        };
        let Lowered { function, reads_anywhere, writes_anywhere } = lower(&lowering, &mut planner)?;
        let tidied = tidy(function)?;
        let (function, marks) =
            if role.has_empty_waves(state.wave_size()) { unnest_barriers(tidied)? } else { tidied };
        self.list("lowered", &function);

        let target = Target {
            stage,
            enabled: &options.enabled,
            local_size: waves.local_size(role.threads().unwrap_or([1; 3])),
            mesh: mesh_of(role, &shared, &waves)?,
            is_gathered: matches!(role, Role::Workgroup(geometry) if geometry.group.is_gathered()),
            depth_control: if let Role::Pixel(pixel) = role { pixel.control } else { 0 },
            is_expanded: matches!(role, Role::Pixel(pixel) if pixel.is_expanded),
            only_colors,
            loop_limit: options.loop_limit,
            keeps_denormals: findings.keeps_denormals,
            shared_bytes: shared.bytes,
            private_bytes: state.private_bytes(),
            images: &findings.images,
            samplers: &findings.samplers,
        };
        check_limits(&target, findings)?;
        let module = spirv::write(&function, &marks, &target, &mut planner)?;
        Ok(Translation {
            spirv: module.words,
            kind,
            full_subgroups: if let Link::Subgroup(width) = waves.link { Some(width) } else { None },
            batches: shared.batches,
            plan: planner.finish(),
            supplied: module.supplied,
            images: findings.images.clone(),
            samplers: findings.samplers.clone(),
            reads_anywhere,
            writes_anywhere,
            varyings: module.varyings.into_iter().map(|(varying, _)| varying).collect(),
            fetches_indices: matches!(role, Role::Vertex(geometry) if geometry.outputs.needs_primitives()),
            host_vertices: if let Role::Vertex(geometry) = role {
                geometry.outputs.host_vertices()
            } else {
                0
            },
            color_outputs: module.color_outputs,
            code: Vec::new(),
            instructions: 0,
        })
    }
}

/// What the module makes if it is a mesh shader, which must then fit in any device's.
fn mesh_of(role: Role<'_>, shared: &Shared, waves: &Waves) -> Result<Option<Mesh>, Cause> {
    let Role::Workgroup(geometry @ Geometry { mesh: true, .. }) = role else { return Ok(None) };
    if shared.batches.is_some() {
        return Err(Cause::Unsupported("a mesh shader whose workgroups take turns"));
    }
    Cause::limit("bytes of LDS in a mesh shader", shared.bytes as usize, mesh::SHARED_BYTES)?;
    let [invocations, ..] = waves.local_size([geometry.threads(), 1, 1]);
    Cause::limit("threads in a mesh shader", invocations as usize, mesh::INVOCATIONS)?;
    let [vertices, primitives] = geometry.exports;
    Ok(Some(Mesh { vertices, primitives, corners: geometry.outputs.primitive.vertices() }))
}

/// Whether the CPU computes a value, and hands it over in the parameter block.
fn is_hoisted(function: &Function, value: Value, options: &Options) -> bool {
    let Inst { op, kind, .. } = &function[value];
    function.info(value).planned
        && match op {
            Op::Register(_) | Op::ProgramAddress => true,
            Op::Constant(_) => false,
            _ => options.fast_paths && matches!(kind, Type::U32 | Type::U64),
        }
}

fn check_limits(target: &Target<'_>, findings: &Findings) -> Result<(), Cause> {
    let limits = &target.enabled.limits;
    let sampled =
        findings.images.iter().filter(|usage| matches!(usage.access, ImageAccess::Sampled { .. })).count();
    Cause::limit("sampled images", sampled, limits.max_per_stage_descriptor_sampled_images)?;
    Cause::limit(
        "storage images",
        findings.images.len() - sampled,
        limits.max_per_stage_descriptor_storage_images,
    )?;
    Cause::limit("samplers", findings.samplers.len(), limits.max_per_stage_descriptor_samplers)?;

    let invocations = target.local_size.iter().product::<u32>();
    Cause::limit("threads in a workgroup", invocations as usize, limits.max_compute_work_group_invocations)
}
