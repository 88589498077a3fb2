//! A stage's inputs and outputs, and how two stages fit together.

use std::fmt;

use puck_features::{Enabled, Stage};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration, StorageClass};

use crate::built_ins::Declared;
use crate::module::{Module, Target};
use crate::types::{Type, Vector};
use crate::{Limit, Refusal};

/// No device has nearly this many locations; unrolling stops here.
const MAX_SLOTS: usize = 1024;

/// Whether a stage reads or writes a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// The stage reads it.
    Input,
    /// The stage writes it.
    Output,
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Input => "input",
            Self::Output => "output",
        })
    }
}

/// A scalar or vector at a location. Arrays, matrices and structures are unrolled into these.
#[derive(Clone, Copy, Debug)]
struct Slot {
    location: u32,
    component: u32,
    /// 1 for the second source of blending.
    index: u32,
    vector: Vector,
}

impl Slot {
    /// The 32-bit components that it takes, counted from location 0.
    fn span(&self) -> std::ops::Range<u64> {
        let start = u64::from(self.location) * 4 + u64::from(self.component);
        start..start + u64::from(self.vector.count) * u64::from(self.vector.scalar.bits().div_ceil(32))
    }
}

/// The inputs or the outputs of a stage.
#[derive(Clone, Debug)]
pub(crate) struct Interface {
    direction: Direction,
    /// Each with its length if it is an array, or else 1.
    built_ins: Vec<(BuiltIn, u32)>,
    slots: Vec<Slot>,
}

impl Interface {
    /// Reads and checks one side of `module`.
    pub fn read(module: &Module<'_>, direction: Direction, enabled: &Enabled) -> Result<Self, Refusal> {
        let class = if direction == Direction::Input { StorageClass::Input } else { StorageClass::Output };
        let mut interface = Self { direction, built_ins: Vec::new(), slots: Vec::new() };
        for variable in module.variables.iter().filter(|variable| variable.class == class) {
            let target = (variable.id, None);
            let of_type = match variable.pointee.as_ref() {
                // The outer array of a per-vertex input runs over vertices, not over locations.
                Type::Array(element, _) if module.is_decorated(target, Decoration::PerVertexKHR) => element,
                Type::Array(element, _) if (module.stage, direction) == (Stage::Mesh, Direction::Output) => {
                    element
                }
                of_type => of_type,
            };
            interface.add(module, target, of_type, &mut None, enabled)?;
        }
        interface.check_overlaps(module.stage)?;
        interface.check_limits(module.stage, enabled)?;
        Ok(interface)
    }

    pub fn has(&self, built_in: BuiltIn) -> bool {
        self.length(built_in) != 0
    }

    /// Checks that `outputs` provides each of these inputs.
    pub fn check_fed_by(&self, outputs: &Self) -> Result<(), Refusal> {
        self.slots.iter().try_for_each(|&Slot { location, component, vector: input, .. }| {
            let output =
                outputs.slots.iter().find(|slot| (slot.location, slot.component) == (location, component));
            match output.map(|slot| slot.vector) {
                // With maintenance4, an output vector may be the longer one.
                Some(output) if output.scalar == input.scalar && output.count >= input.count => Ok(()),
                Some(output) => {
                    Err(Refusal::Mismatch { location, input: input.to_string(), output: output.to_string() })
                }
                None => Err(Refusal::Unwritten { location, input: input.to_string() }),
            }
        })
    }

    fn length(&self, built_in: BuiltIn) -> u32 {
        self.built_ins.iter().find(|entry| entry.0 == built_in).map_or(0, |entry| entry.1)
    }

    /// Adds a variable or a member. `next` is the location that follows whatever was added before it.
    fn add(
        &mut self,
        module: &Module<'_>,
        target: Target,
        of_type: &Type,
        next: &mut Option<u32>,
        enabled: &Enabled,
    ) -> Result<(), Refusal> {
        if let Some(&Operand::BuiltIn(built_in)) = module.decoration(target, Decoration::BuiltIn) {
            let declared =
                Declared { built_in, direction: self.direction, of_type, is_member: target.1.is_some() };
            if declared.check(module, enabled)? {
                self.built_ins
                    .push((built_in, if let Type::Array(_, Some(length)) = of_type { *length } else { 1 }));
            }
            return Ok(());
        }
        *next = module.number(target, Decoration::Location).or(*next);
        self.unroll(module, target, of_type, next, enabled)
    }

    fn unroll(
        &mut self,
        module: &Module<'_>,
        target: Target,
        of_type: &Type,
        next: &mut Option<u32>,
        enabled: &Enabled,
    ) -> Result<(), Refusal> {
        match (of_type, *next) {
            (Type::Struct(id, members, _), _) if !members.is_empty() => (0..)
                .zip(members)
                .try_for_each(|(index, member)| self.add(module, (*id, Some(index)), member, next, enabled)),
            (Type::Array(element, Some(length @ 1..)), Some(_)) => {
                (0..*length).try_for_each(|_| self.unroll(module, target, element, next, enabled))
            }
            (&Type::Vector(vector), Some(location)) if self.slots.len() < MAX_SLOTS => {
                let number = |decoration| module.number(target, decoration).unwrap_or(0);
                let slot = Slot {
                    location,
                    component: number(Decoration::Component),
                    index: number(Decoration::Index),
                    vector,
                };
                *next = u32::try_from(slot.span().end.div_ceil(4)).ok();
                self.slots.push(slot);
                Ok(())
            }
            _ => Err(Refusal::malformed(format_args!(
                "{} %{} has no usable location",
                self.direction, target.0
            ))),
        }
    }

    fn check_overlaps(&mut self, stage: Stage) -> Result<(), Refusal> {
        self.slots.sort_by_key(|slot| (slot.index, slot.span().start));
        let overlaps =
            |pair: &&[Slot]| pair[0].index == pair[1].index && pair[0].span().end > pair[1].span().start;
        match self.slots.windows(2).find(overlaps) {
            Some(&[_, Slot { location, component, .. }]) => {
                Err(Refusal::Overlap { stage, direction: self.direction, location, component })
            }
            _ => Ok(()),
        }
    }

    fn check_limits(&self, stage: Stage, enabled: &Enabled) -> Result<(), Refusal> {
        let (clip, cull) = (self.length(BuiltIn::ClipDistance), self.length(BuiltIn::CullDistance));
        let limits = [Limit::ClipDistances, Limit::CullDistances, Limit::Distances];
        Limit::check_each(limits, [clip, cull, clip.saturating_add(cull)], enabled)?;
        let locations = self.slots.iter().map(|slot| slot.span().end.div_ceil(4)).max().unwrap_or(0);
        match (stage, self.direction) {
            (Stage::Vertex, Direction::Output) => Limit::VertexOutputs.check(locations * 4, enabled),
            (Stage::Mesh, Direction::Output) => Limit::MeshComponents.check(locations * 4, enabled),
            (Stage::Fragment, Direction::Input) => Limit::FragmentInputs.check(locations * 4, enabled),
            (Stage::Fragment, Direction::Output) => Limit::ColorTargets.check(locations, enabled),
            _ => Ok(()),
        }
    }
}
