//! Writes a lowered function as a SPIR-V module.
//!
//! Whatever needs a device feature asks for it here, so a module is valid for the features that it
//! was written for, or is not written.

mod alu;
mod code;
mod control;
mod declare;
mod faults;
mod floats;
mod host;
mod image;
mod inputs;
mod memory;
mod mesh;
mod outputs;
mod types;
mod watchdog;

use puck_features::{Enabled, Feature, Stage};
use rspirv::binary::Assemble;
use rspirv::dr;
use rspirv::spirv::{self, Capability, ExecutionMode, StorageClass, Word};
use rustc_hash::FxHashMap;

use control::Construct;
pub(crate) use mesh::Mesh;
use types::Shape;
use watchdog::Watchdog;

use crate::ir::{Function, Host, Interpolation, Op, Type, Value};
use crate::passes::Live;
use crate::plan::Planner;
use crate::{Cause, ImageUse, SamplerUse, Supplied};

type Result<T> = std::result::Result<T, Cause>;

/// What a module is written for.
pub(crate) struct Target<'a> {
    pub stage: Stage,
    pub enabled: &'a Enabled,
    pub local_size: [u32; 3],
    pub mesh: Option<Mesh>,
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
    /// Holds the declarations.
    builder: dr::Builder,
    /// The words of the function. Keeping it as objects first would double a translation's cost.
    code: Vec<u32>,
    /// The words of the decorations on its results.
    result_decorations: Vec<u32>,
    /// The words of the 32-bit constants that only the function uses.
    constants: Vec<u32>,
    module: Module,
    /// The id of each value, or 0 until it has one.
    ids: Vec<Word>,
    scalars: [Word; 6],
    types: FxHashMap<Shape, Word>,
    words: FxHashMap<u32, Word>,
    globals: FxHashMap<Global, Word>,
    interface: Vec<Word>,
    capabilities: Vec<Capability>,
    glsl: Word,
    main: Word,
    parameter_words: u32,
    /// The shader orders its accesses for other waves, so all of them are coherent.
    fenced: bool,
    /// The block that is being written.
    block: Word,
    constructs: Vec<Construct>,
    /// Empty unless values must leave loops through phis.
    last_uses: Vec<Value>,
    /// The phis of each `If` and `Loop`.
    phis: FxHashMap<Value, Vec<Value>>,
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
    let mut phis: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    let mut fault_cell = Value::NONE;
    for &value in order {
        match function[value].op {
            Op::Supplied(which) => module.supplied.push((which, planner.reserve(which.words()))),
            Op::Host(Host::NoteFault) => fault_cell = function[value].args[0],
            Op::Phi => phis.entry(function[value].args[3]).or_default().push(value),
            Op::LoopPhi(_) => phis.entry(function.info(value).parent).or_default().push(value),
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
    let mut builder = dr::Builder::new();
    builder.set_version(1, 5);
    let (glsl, main) = (builder.ext_inst_import("GLSL.std.450"), builder.id());
    let mut writer = Writer {
        function,
        order,
        target,
        builder,
        code: Vec::with_capacity(6 * order.len() + 64),
        result_decorations: Vec::new(),
        constants: Vec::with_capacity(256),
        module,
        ids: vec![0; function.len()],
        scalars: [0; 6],
        types: FxHashMap::with_capacity_and_hasher(28, Default::default()),
        words: FxHashMap::with_capacity_and_hasher(56, Default::default()),
        globals: FxHashMap::default(),
        interface: Vec::new(),
        capabilities: Vec::new(),
        glsl,
        main,
        parameter_words,
        fenced: order.iter().any(|&value| function[value].op == Op::Fence),
        block: 0,
        constructs: Vec::new(),
        last_uses: if target.enabled.limits.loops_lose_values {
            control::last_uses(function, order)
        } else {
            Vec::new()
        },
        phis,
        watchdog,
        fault_cell,
    };
    writer.body()?;
    Ok(writer.finish())
}

impl Writer<'_> {
    fn body(&mut self) -> Result<()> {
        self.capability(Capability::Shader);
        let void = self.builder.type_void();
        let signature = self.builder.type_function(void, []);
        self.instruct(
            spirv::Op::Function,
            &[void, self.main, spirv::FunctionControl::NONE.bits(), signature],
            &[],
        );
        let entry = self.builder.id();
        self.begin_block(entry);
        self.start_mesh()?;
        self.start_watchdog();
        self.start_faults();
        let (function, order) = (self.function, self.order);
        for &value in order.iter().filter(|&&value| function[value].op.is_leaf()) {
            self.ids[value.index()] = self.leaf(value)?;
        }
        for &value in order.iter().filter(|&&value| !function[value].op.is_leaf()) {
            self.instruction(value)?;
        }
        self.report();
        self.statement(spirv::Op::Return, vec![]);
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

    fn instruction(&mut self, value: Value) -> Result<()> {
        let inst = self.function[value];
        let result = match inst.op {
            Op::Alu(op) => self.alu(op, &inst),
            Op::Vector => {
                let parts: smallvec::SmallVec<[Word; 4]> =
                    inst.args.iter().filter(|arg| arg.is_some()).map(|&arg| self.id(arg)).collect();
                self.compute(spirv::Op::CompositeConstruct, inst.kind, &parts)
            }
            Op::Component(at) => self.extract(inst.kind, self.id(inst.args[0]), at.into()),
            Op::Host(host) if inst.kind != Type::Void => self.host(host, &inst),
            Op::Clock { device } => self.clock(device)?,
            Op::Load(access) => self.load_at(access, inst.kind, self.id(inst.args[1])),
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
                self.builder.execution_mode(self.main, ExecutionMode::LocalSize, self.target.local_size);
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
        self.builder.memory_model(addressing, spirv::MemoryModel::GLSL450);
        self.builder.entry_point(model, self.main, "main", &self.interface);
        let mut declarations = self.builder.module();
        let globals = std::mem::take(&mut declarations.types_global_values);
        let assembled = self.code.len() + self.result_decorations.len() + self.constants.len();
        let mut words = Vec::with_capacity(assembled + 8 * globals.len() + 128);
        declarations.assemble_into(&mut words);
        words.extend(self.result_decorations);
        globals.iter().for_each(|global| global.assemble_into(&mut words));
        words.extend(self.constants);
        words.extend(self.code);
        Module { words, ..self.module }
    }

    fn id(&self, value: Value) -> Word {
        self.ids[value.index()]
    }
}
