//! Setups: all that follows from the state registers, worked out once and found again by their fingerprint.

use puck_hardware::registers::{Fingerprints, Registers, VgtShaderStagesEn};
use puck_recompiler::{Linkage, Shader, Varying};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::assembly::primitive;
use crate::executor::Executor;
use crate::geometry::is_rasterised;
use crate::late::has_streams;
use crate::recorder::Pass;
use crate::shader::{Program, Stage};
use crate::state::{self, Fixed, Setting, Targets};
use crate::surface::{Surfaces, TargetList};
use crate::{Error, Result};

/// Past this many, all are forgotten. It is as many as there are pipelines by default.
const MOST_SETUPS: usize = 1 << 15;

#[derive(Default)]
pub(super) struct Setup {
    pub vertex: Option<Program>,
    pub pixel: Option<Program>,
    /// The last pixel module that it was found to suit, and what it takes of one.
    module: u64,
    outputs: u8,
    varyings: SmallVec<[Varying; 32]>,
    /// Nothing comes before the vertex stage, and nothing but the rasteriser after it.
    pub is_plain: bool,
    /// It blends into a target that is not clamped between its primitives.
    pub is_drawn_apart: bool,
    pub targets: TargetList,
    pub pass: Pass,
    pub fixed: Fixed,
    fingerprints: Fingerprints,
    /// The number of the baked state, and the submission for which that holds.
    pub state: usize,
    submission: u64,
}

impl Setup {
    /// Binds the targets and selects the pixel stage, which the rest follows from.
    pub fn new(executor: &mut Executor, registers: &Registers, stage: &mut Option<Stage>) -> Result<Self> {
        let supplied = primitive(registers)?;
        let Executor { context, surfaces, shaders, .. } = executor;
        let (targets, list) =
            surfaces.listing_targets(|surfaces| Targets::new(context, surfaces, registers))?;
        let primitive = supplied.rasterised(registers);
        let expands = state::expands(registers, primitive, &context.device.enabled);
        let pixel = state::pixel_shader(registers, primitive, expands).map(|shader| shaders.program(shader));
        executor.select_any(registers, pixel, stage)?;
        let translation = stage.as_ref().map(Stage::translation);
        let outputs = translation.map_or(0, |translation| translation.color_outputs);
        let varyings = translation.map_or(&[][..], |translation| &translation.varyings);
        let setting = Setting { targets, primitive, expands, outputs };
        let fixed = Fixed::new(registers, &setting, &executor.context.device.enabled)?;
        let linkage = Linkage { primitive: supplied, varyings, assist: fixed.assist() };
        let vertex = Shader::geometry(registers, &linkage).map_err(Error::unsupported)?;
        let stages = registers.get::<VgtShaderStagesEn>();
        let is_drawn_apart = targets.blends_unclamped(registers);
        let is_alone = !is_drawn_apart && !stages.hs_en() && !stages.gs_en() && !has_streams(registers);
        Ok(Self {
            vertex: Some(executor.shaders.program(vertex)),
            pixel,
            module: stage.as_ref().map_or(0, |stage| stage.module.id),
            outputs,
            varyings: varyings.into(),
            is_plain: is_alone && is_rasterised(registers, 0) && !Surfaces::decompresses_depth(registers),
            is_drawn_apart,
            targets: list,
            pass: targets.pass(),
            state: executor.pipelines.number(&fixed.baked),
            fixed,
            fingerprints: registers.fingerprints(),
            submission: 0,
        })
    }

    /// Whether it holds for this variant of its pixel shader.
    #[inline]
    pub fn suits(&mut self, pixel: Option<&Stage>) -> bool {
        let Some(module) = pixel.map(|stage| &stage.module).filter(|it| it.id != self.module) else {
            return true;
        };
        let translation = &module.translation;
        let suits =
            translation.color_outputs == self.outputs && translation.varyings[..] == self.varyings[..];
        if suits {
            self.module = module.id;
        }
        suits
    }
}

/// The setups that have been used.
pub(super) struct Setups {
    /// The first is for draws that are not remembered.
    all: Vec<Setup>,
    places: FxHashMap<u128, usize>,
    current: usize,
    /// The registers' fingerprints at which the current setup was found.
    found_at: Option<Fingerprints>,
    /// Counts the times that the current setup became another.
    pub changes: u64,
    submission: u64,
    /// See [`Shaders::generation`](crate::shader::Shaders::generation).
    generation: usize,
}

impl Default for Setups {
    fn default() -> Self {
        let (all, places) = (vec![Setup::default()], FxHashMap::default());
        Self { all, places, current: 0, found_at: None, changes: 0, submission: 0, generation: 0 }
    }
}

impl Setups {
    #[inline]
    pub fn current(&self) -> &Setup {
        &self.all[self.current]
    }

    #[inline]
    pub fn current_mut(&mut self) -> &mut Setup {
        &mut self.all[self.current]
    }

    pub fn begin_submission(&mut self, generation: usize) {
        (self.found_at, self.submission) = (None, self.submission + 1);
        if std::mem::replace(&mut self.generation, generation) != generation {
            self.clear();
        }
    }

    fn clear(&mut self) {
        self.all.truncate(1);
        self.places.clear();
        self.current = 0;
    }

    /// Makes the setup of `registers` the current one, and returns whether there is one.
    #[inline]
    pub fn find(&mut self, executor: &mut Executor, registers: &Registers) -> bool {
        self.found_at == Some(registers.fingerprints()) || self.change(executor, registers)
    }

    fn change(&mut self, executor: &mut Executor, registers: &Registers) -> bool {
        let wanted = registers.fingerprints();
        self.found_at = None;
        let Some(&place) = self.places.get(&wanted.pipeline) else { return false };
        let setup = &mut self.all[place];
        if setup.fingerprints != wanted
            && !setup.fixed.move_window(registers, &executor.context.device.enabled)
        {
            return false;
        }
        if std::mem::replace(&mut setup.submission, self.submission) != self.submission {
            setup.state = executor.pipelines.number(&setup.fixed.baked);
        }
        setup.fingerprints = wanted;
        (self.current, self.found_at, self.changes) = (place, Some(wanted), self.changes + 1);
        true
    }

    /// Makes a new setup the current one.
    pub fn add(&mut self, executor: &Executor, registers: &Registers, setup: Setup) {
        if self.all.len() > MOST_SETUPS {
            self.clear();
        }
        // The target of a resolve or a copy is not the registers' to choose.
        let is_kept = executor.context.fast_paths && !Surfaces::is_special(registers);
        self.found_at = is_kept.then_some(setup.fingerprints);
        self.current =
            self.found_at.map_or(0, |it| *self.places.entry(it.pipeline).or_insert(self.all.len()));
        self.changes += 1;
        let setup = Setup { submission: self.submission, ..setup };
        match self.all.get_mut(self.current) {
            Some(old) => *old = setup,
            None => self.all.push(setup),
        }
    }
}
