//! Writes a lowered function as a SPIR-V module.
//!
//! Whatever needs a device feature asks for it here, so a module is valid for the features that it
//! was written for, or is not written.

mod alu;
mod bounds;
mod breaks;
mod code;
mod control;
mod declare;
mod faults;
mod floats;
mod gathered;
mod host;
mod image;
mod inputs;
mod memory;
mod mesh;
mod outputs;
mod types;
mod watchdog;

use puck_features::{Enabled, Feature, Stage};
use rspirv::spirv::{self, Capability, ExecutionMode, StorageClass, Word};
use rustc_hash::FxHashMap;

use code::Section;
use control::Construct;
pub(crate) use mesh::Mesh;
use types::{SMALL_WORDS, Shape};
use watchdog::Watchdog;

use crate::ir::{Function, Host, Inst, Interpolation, Op, Type, Value};
use crate::passes::Live;
use crate::plan::Planner;
use crate::{Cause, ImageUse, SamplerUse, Supplied};

type Result<T> = std::result::Result<T, Cause>;

/// SPIR-V 1.5, as a module's header has it.
const VERSION: u32 = 0x0001_0500;

/// What a module is written for.
pub(crate) struct Target<'a> {
    pub stage: Stage,
    pub enabled: &'a Enabled,
    pub local_size: [u32; 3],
    pub mesh: Option<Mesh>,
    /// One dispatch holds many draws, each with a parameter block of its own.
    pub is_gathered: bool,
    /// DB_SHADER_CONTROL, for a pixel shader.
    pub depth_control: u32,
    /// The host's primitives are not the guest's, so what it says of them is of no use.
    pub is_expanded: bool,
    /// The shader has a use for denormal singles.
    pub keeps_denormals: bool,
    /// A pixel shader makes colours and nothing else, so no result depends on when it is tested.
    pub only_colors: bool,
    pub loop_limit: u32,
    /// The bytes of shared memory, and of each slot's private memory.
    pub shared_bytes: u32,
    pub private_bytes: u32,
    pub images: &'a [ImageUse],
    pub samplers: &'a [SamplerUse],
}

/// A module, and what it turned out to use.
#[derive(Default)]
pub(crate) struct Module {
    pub words: Vec<u32>,
    pub supplied: Vec<(Supplied, u32)>,
    /// The parameter at each input location, and how it is interpolated.
    pub varyings: Vec<(crate::Varying, Interpolation)>,
    pub color_outputs: u8,
}

/// A global variable, by what it is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Global {
    Parameters,
    BuiltIn(spirv::BuiltIn, StorageClass),
    Varying(usize),
    Shared,
    Private(u8),
    TurnsLeft,
    Fault,
    Image(u16),
    Sampler(u16),
}

struct Writer<'a> {
    function: &'a Function,
    /// The live instructions.
    order: &'a [Value],
    target: &'a Target<'a>,
    extensions: Section,
    modes: Section,
    decorations: Section,
    /// Types, constants and variables.
    declarations: Section,
    code: Section,
    last_id: Word,
    module: Module,
    /// The id of each value, or 0 until it has one.
    ids: Vec<Word>,
    scalars: [Word; 6],
    types: Vec<(Shape, Word)>,
    small_words: [Word; SMALL_WORDS],
    words: FxHashMap<u32, Word>,
    globals: FxHashMap<Global, Word>,
    interface: Vec<Word>,
    capabilities: Vec<Capability>,
    glsl: Word,
    main: Word,
    void: Word,
    parameter_words: u32,
    /// The parameters, four at a time, if they are not those of the uniform block.
    gathered_rows: Vec<Word>,
    /// The shader orders its accesses for other waves, so all of them are coherent.
    fenced: bool,
    /// The block that is being written.
    block: Word,
    constructs: Vec<Construct>,
    /// Empty unless values must leave loops through phis.
    last_uses: Vec<Value>,
    /// For an `If` or a `Loop` its first phi, and for a phi the next.
    phis: Vec<Value>,
    watchdog: Watchdog,
    /// Where a fault is reported, if one can be noted.
    fault_cell: Value,
}

pub(crate) fn write(
    function: &Function,
    live: &Live,
    target: &Target<'_>,
    planner: &mut Planner<'_>,
) -> Result<Module> {
    let order = &live.values[..];
    let mut module = Module::default();
    let (mut phis, mut fault_cell, mut fenced) = (vec![Value::NONE; function.len()], Value::NONE, false);
    let mut link =
        |owner: Value, phi: Value| phis[phi.index()] = std::mem::replace(&mut phis[owner.index()], phi);
    let mut leaves = Vec::with_capacity(order.len());
    for &value in order.iter().rev() {
        if function[value].op.is_leaf() {
            leaves.push(value);
        }
        match function[value].op {
            Op::Supplied(which) => module.supplied.push((which, planner.reserve(which.words()))),
            Op::Host(Host::NoteFault) => fault_cell = function[value].args[0],
            Op::Phi => link(function[value].args[3], value),
            Op::LoopPhi(_) => link(function.info(value).parent, value),
            Op::Fence => fenced = true,
            _ => {}
        }
    }
    let watchdog = Watchdog::new(function, live, target.loop_limit, planner);
    module.supplied.extend(watchdog.supplied());
    let parameter_words = planner.reserve(0);
    Cause::limit(
        "bytes of parameters",
        4 * parameter_words as usize,
        target.enabled.limits.max_uniform_buffer_range,
    )?;
    let [glsl, main, void] = [1, 2, 3];
    let mut writer = Writer {
        function,
        order,
        target,
        extensions: Section::default(),
        modes: Section::with_capacity(32),
        decorations: Section::with_capacity(128),
        declarations: Section::with_capacity(256 + order.len()),
        code: Section::with_capacity(6 * order.len() + 64),
        last_id: void,
        module,
        ids: vec![0; function.len()],
        scalars: [0; 6],
        types: Vec::with_capacity(32),
        small_words: [0; SMALL_WORDS],
        words: FxHashMap::with_capacity_and_hasher(28, Default::default()),
        globals: FxHashMap::with_capacity_and_hasher(14, Default::default()),
        interface: Vec::with_capacity(16),
        capabilities: Vec::with_capacity(16),
        glsl,
        main,
        void,
        parameter_words,
        gathered_rows: Vec::new(),
        fenced,
        block: 0,
        constructs: Vec::with_capacity(8),
        last_uses: if target.enabled.limits.loops_lose_values {
            control::last_uses(function, order)
        } else {
            Vec::new()
        },
        phis,
        watchdog,
        fault_cell,
    };
    writer.body(leaves.into_iter().rev())?;
    Ok(writer.finish())
}

impl Writer<'_> {
    fn body(&mut self, leaves: impl Iterator<Item = Value>) -> Result<()> {
        self.capability(Capability::Shader);
        self.declarations.add(spirv::Op::TypeVoid, &[self.void], &[]);
        let signature = self.declare_type(spirv::Op::TypeFunction, &[self.void]);
        self.instruct(
            spirv::Op::Function,
            &[self.void, self.main, spirv::FunctionControl::NONE.bits(), signature],
            &[],
        );
        let entry = self.new_id();
        self.begin_block(entry);
        self.start_gathered()?;
        self.start_mesh()?;
        self.start_watchdog();
        self.start_faults();
        let (function, order) = (self.function, self.order);
        for value in leaves {
            self.ids[value.index()] = self.leaf(value)?;
        }
        for &value in order {
            match &function[value] {
                inst @ &Inst { op: Op::Alu(op), .. } => self.ids[value.index()] = self.alu(op, inst),
                inst if inst.op.is_leaf() => {}
                _ => self.instruction(value)?,
            }
        }
        self.report();
        self.instruct(spirv::Op::Return, &[], &[]);
        self.instruct(spirv::Op::FunctionEnd, &[], &[]);
        if self.scalars[types::index(Type::F64)] != 0 {
            self.require("64-bit floating point", Feature::ShaderFloat64, Capability::Float64)?;
        }
        Ok(())
    }

    fn leaf(&mut self, value: Value) -> Result<Word> {
        let kind = self.function[value].kind;
        Ok(match self.function[value].op {
            Op::Constant(bits) => self.constant(kind, bits),
            Op::Parameter(word) => self.parameter(word),
            Op::Supplied(which) => {
                let word = self
                    .module
                    .supplied
                    .iter()
                    .find(|&&(other, _)| other == which)
                    .map_or(0, |&(_, word)| word);
                if kind == Type::U32 { self.parameter(word) } else { self.wide_parameter(word) }
            }
            Op::Input(input) => self.input(input, kind)?,
            op => unreachable!("{op:?} is lowered"),
        })
    }

    /// Neither a leaf nor arithmetic.
    #[inline(never)]
    fn instruction(&mut self, value: Value) -> Result<()> {
        let inst = self.function[value];
        let result = match inst.op {
            Op::Vector => {
                let parts: smallvec::SmallVec<[Word; 4]> =
                    inst.args.iter().filter(|arg| arg.is_some()).map(|&arg| self.id(arg)).collect();
                self.compute(spirv::Op::CompositeConstruct, inst.kind, &parts)
            }
            Op::Component(at) => self.extract(inst.kind, self.id(inst.args[0]), at.into()),
            Op::Host(host) if inst.kind != Type::Void => self.host(host, &inst),
            Op::Clock { device } => self.clock(device)?,
            Op::Load(access) => {
                let place = self.place(access.space, inst.args[1]);
                self.load_at(access, inst.kind, place)
            }
            Op::Atomic(space, operation) => self.atomic(space, operation, &inst)?,
            Op::Image(image) => self.image(image, &inst)?,
            Op::Store(access) => return self.store(access, &inst),
            Op::Output(output) => return self.output(output, inst.args[0]),
            Op::Mesh(which) => return self.mesh_output(which, &inst),
            Op::Require => {
                return Err(Cause::Unsupported(
                    "a primitive shader that changes its primitives, as a vertex shader,",
                ));
            }
            Op::Host(Host::NoteFault) => {
                self.note_fault(self.id(inst.args[1]));
                return Ok(());
            }
            Op::Barrier | Op::Fence | Op::Host(Host::Sync { .. }) => {
                self.barrier(inst.op);
                return Ok(());
            }
            _ => {
                self.control(value);
                return Ok(());
            }
        };
        self.ids[value.index()] = result;
        Ok(())
    }

    fn finish(mut self) -> Module {
        let model = match self.target.stage {
            Stage::Compute => {
                self.execution_mode(ExecutionMode::LocalSize, &self.target.local_size);
                spirv::ExecutionModel::GLCompute
            }
            Stage::Fragment => {
                self.fragment_modes();
                spirv::ExecutionModel::Fragment
            }
            Stage::Mesh => spirv::ExecutionModel::MeshEXT,
            Stage::Vertex => spirv::ExecutionModel::Vertex,
        };
        self.float_controls();
        let addressing = match self.capabilities.contains(&Capability::PhysicalStorageBufferAddresses) {
            true => spirv::AddressingModel::PhysicalStorageBuffer64,
            false => spirv::AddressingModel::Logical,
        };
        let sections = [&self.modes, &self.decorations, &self.declarations, &self.code];
        let length = sections.iter().map(|section| section.0.len()).sum::<usize>() + self.extensions.0.len();
        let mut head =
            Section::with_capacity(length + 2 * self.capabilities.len() + self.interface.len() + 28);
        head.0.extend([spirv::MAGIC_NUMBER, VERSION, 0, self.last_id + 1, 0]);
        self.capabilities.iter().for_each(|&one| head.add(spirv::Op::Capability, &[one as u32], &[]));
        head.0.extend_from_slice(&self.extensions.0);
        head.add_named(spirv::Op::ExtInstImport, &[self.glsl], "GLSL.std.450", &[]);
        head.add(spirv::Op::MemoryModel, &[addressing as u32, spirv::MemoryModel::GLSL450 as u32], &[]);
        head.add_named(spirv::Op::EntryPoint, &[model as u32, self.main], "main", &self.interface);
        let mut words = head.0;
        sections.iter().for_each(|section| words.extend_from_slice(&section.0));
        Module { words, ..self.module }
    }

    fn id(&self, value: Value) -> Word {
        self.ids[value.index()]
    }
}
