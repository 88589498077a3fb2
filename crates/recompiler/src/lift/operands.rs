//! Reads and writes of guest registers.

use puck_isa::{Operand, Special, Type as GuestType};

use super::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use super::variables::Variable;
use super::{Lifter, Role};
use crate::flow::Vote;
use crate::ir::{Known, Node, Op, Type};

/// The operand that follows `operand` by `count` registers.
pub(super) fn after(operand: Operand, count: usize) -> Operand {
    match operand {
        Operand::NULL => operand,
        Operand::Sgpr(first) => Operand::Sgpr(first.wrapping_add(count as u8) % 128),
        Operand::Vgpr(first) => Operand::Vgpr(first.wrapping_add(count as u8)),
        _ => operand,
    }
}

/// A lane mask in both views. In wave32 there is no high half, and a [sparse](super::sparse) one has neither.
#[derive(Clone, Copy)]
pub(super) struct Mask<'b> {
    pub halves: [Node<'b>; 2],
    pub lane: Node<'b>,
}

impl<'b> Mask<'b> {
    /// Whether asking if the mask is zero is better put as a vote than as arithmetic.
    fn is_from_lanes(self) -> bool {
        self.halves.iter().any(|half| half.is_from_lanes()) || !self.has_bits() || self.lane.is_uniform()
    }

    fn has_bits(self) -> bool {
        self.halves[0].value.is_some()
    }

    /// Applies a bitwise operation to both views.
    pub fn combine(self, other: Self, operation: impl Fn(Node<'b>, Node<'b>) -> Node<'b>) -> Self {
        let half = |a: Node<'b>, b| if a.value.is_some() { operation(a, b) } else { a };
        let halves = match other.has_bits() {
            true => [half(self.halves[0], other.halves[0]), half(self.halves[1], other.halves[1])],
            false => other.halves,
        };
        Self { halves, lane: operation(self.lane, other.lane) }
    }
}

impl<'b> Lifter<'b, '_> {
    pub(super) fn scc(&self) -> Node<'b> {
        self.needed(self.variables.get(Variable::SCC), Type::Bool)
    }

    pub(super) fn set_scc(&mut self, value: Node<'b>) {
        self.variables.set(Variable::SCC, value);
    }

    /// Whether this lane is active.
    pub(super) fn exec(&self) -> Node<'b> {
        self.variables.get(Variable::EXEC)
    }

    pub(super) fn lane_index(&self) -> Node<'b> {
        self.b.leaf(Op::LaneIndex, Type::U32).knowing(Known::at_most(self.program.state.wave_size() - 1))
    }

    /// One dword as the active lanes see it: a `U32` or an `F32`.
    pub(super) fn dword(&self, operand: Operand) -> Node<'b> {
        match operand {
            Operand::Vgpr(_) => self.dword_of_any_lane(operand).given(self.exec(), true),
            _ => self.dword_of_any_lane(operand),
        }
    }

    /// One dword that is right in inactive lanes too.
    #[inline]
    pub(super) fn dword_of_any_lane(&self, operand: Operand) -> Node<'b> {
        match operand {
            Operand::Sgpr(register) => self.needed(self.variables.get(Variable::scalar(register)), Type::U32),
            Operand::Vgpr(register) => self.variables.get(Variable::vector(register)),
            Operand::Special(special) => self.special(special).low(),
            _ => self.b.constant(Type::U32, operand.constant(GuestType::B32).unwrap_or(0)),
        }
    }

    /// Dword `at` of a run of registers, as a `U32`.
    pub(super) fn word(&self, first: Operand, at: usize) -> Node<'b> {
        self.dword(after(first, at)).bits()
    }

    pub(super) fn words<const COUNT: usize>(&self, first: Operand) -> [Node<'b>; COUNT] {
        std::array::from_fn(|at| self.word(first, at))
    }

    /// The bits of an operand of type `kind`: a `U64`, or else a `U32` or an `F32`.
    pub(super) fn read(&self, operand: Operand, kind: GuestType) -> Node<'b> {
        let wide = kind.bits() == 64;
        match (operand.constant(kind), operand) {
            (Some(bits), _) => self.b.constant(if wide { Type::U64 } else { Type::U32 }, bits),
            (_, Operand::Special(special)) if wide => self.special(special),
            _ if wide => self.word(operand, 0).pair(self.word(operand, 1)),
            _ => self.dword(operand),
        }
    }

    fn special(&self, special: Special) -> Node<'b> {
        let address = |high: u32, low: u32| self.b.word(low).pair(high);
        let flag = match special {
            Special::SharedBase => return address(SHARED_APERTURE, 0),
            Special::SharedLimit => return address(SHARED_APERTURE, u32::MAX),
            Special::PrivateBase => return address(PRIVATE_APERTURE, 0),
            Special::PrivateLimit => return address(PRIVATE_APERTURE, u32::MAX),
            Special::PopsExitingWaveId | Special::LdsDirect => return address(0, 0),
            Special::Vccz => !self.is_any_set(self.mask(Operand::VCC)),
            Special::Execz => !self.exec().any(),
            Special::Scc => self.scc(),
        };
        flag.as_bit().pair(0)
    }

    /// Writes a value of 32 or 64 bits. Of a vector register, only the active lanes.
    pub(super) fn write(&mut self, operand: Operand, value: Node<'b>) {
        self.write_where(self.exec(), operand, value);
    }

    pub(super) fn write_where(&mut self, lanes: Node<'b>, operand: Operand, value: Node<'b>) {
        match operand {
            _ if value.kind().bits() == 64 => {
                // The view of EXEC is made as each half is written.
                if operand == Operand::EXEC {
                    self.variables.set(Variable::EXEC_HIGH, value.bits().high());
                }
                self.write_where(lanes, operand, value.bits().low());
                self.write_where(lanes, after(operand, 1), value.bits().high());
            }
            Operand::NULL => {}
            Operand::Sgpr(register) => {
                self.variables.set(Variable::scalar(register), value.bits());
                let start = self.mask_start(register);
                let (variable, is_sparse) = (Variable::lane_view(start), self.findings.sparse.is_on);
                let view = match is_sparse && variable != Variable::EXEC {
                    true => self.b.none(),
                    false => self.mask_from_bits(Operand::Sgpr(start)).lane,
                };
                self.variables.set(variable, view);
            }
            Operand::Vgpr(register) if self.program.state.is_shared_vgpr(register) => {
                // The low half of the wave writes it first, and then the high half.
                for from in [self.lane_index() & 31, self.lane_index() | 32] {
                    let read = |value: Node<'b>| value.apply_with(Op::Shuffle, Type::U32, from);
                    self.assign_where(
                        read(lanes.as_bit()).is_nonzero(),
                        Variable::vector(register),
                        read(value.bits()),
                    );
                }
            }
            Operand::Vgpr(register) => self.assign_where(lanes, Variable::vector(register), value),
            _ => {}
        }
    }

    pub(super) fn assign_where(&mut self, lanes: Node<'b>, variable: Variable, value: Node<'b>) {
        let old = || self.variables.get(variable).given(lanes, false).cast(value.kind());
        let merged = if lanes.truth() == Some(true) { value } else { lanes.select(value, old()) };
        self.variables.set(variable, merged);
    }

    /// The register that starts the mask which `register` is a part of.
    pub(super) fn mask_start(&self, register: u8) -> u8 {
        if self.wave64() { register & !1 } else { register }
    }

    /// Whether an operand of type `kind` is as wide as a mask.
    pub(super) fn is_mask(&self, kind: GuestType) -> bool {
        kind.bits() == self.program.state.wave_size()
    }

    pub(super) fn mask(&self, operand: Operand) -> Mask<'b> {
        let (none, get) = (self.b.none(), |variable| self.variables.get(variable));
        match operand {
            Operand::Sgpr(first)
                if operand != Operand::NULL
                    && self.mask_start(first) == first
                    && get(Variable::lane_view(first)) != none =>
            {
                let low = get(Variable::scalar(first));
                let high = if self.wave64() { get(Variable::scalar(first + 1)) } else { none };
                let has_bits = low != none && (high != none || !self.wave64());
                Mask {
                    halves: if has_bits { [low, high] } else { [none; 2] },
                    lane: get(Variable::lane_view(first)),
                }
            }
            _ => self.mask_from_bits(operand),
        }
    }

    /// The bits of a mask. In wave32 there is no high half.
    pub(super) fn mask_halves(&self, operand: Operand) -> [Node<'b>; 2] {
        match operand {
            _ if !self.wave64() => [self.word(operand, 0), self.b.none()],
            Operand::Sgpr(_) => self.words(operand),
            _ => {
                let whole = self.read(operand, GuestType::B64);
                [whole.low(), whole.high()]
            }
        }
    }

    fn mask_from_bits(&self, operand: Operand) -> Mask<'b> {
        let halves = self.mask_halves(operand);
        Mask { halves, lane: halves[0].apply_with(Op::LaneBit, Type::Bool, halves[1]) }
    }

    /// Whether the first dword of an operand is a ballot, or made from one by bitwise operations.
    pub(super) fn holds_lanes(&self, operand: Operand) -> bool {
        let Operand::Sgpr(register) = operand else { return false };
        let bits = self.variables.get(Variable::scalar(register));
        !bits.value.is_some() || bits.is_from_lanes()
    }

    /// The mask of the lanes where `lane` holds.
    pub(super) fn ballot(&self, lane: Node<'b>) -> Mask<'b> {
        if self.findings.sparse.is_on {
            return Mask { halves: [self.b.none(); 2], lane };
        }
        let high = if self.wave64() { lane.apply(Op::Ballot(1), Type::U32) } else { self.b.none() };
        Mask { halves: [lane.apply(Op::Ballot(0), Type::U32), high], lane }
    }

    pub(super) fn write_mask(&mut self, operand: Operand, mask: Mask<'b>) {
        match operand {
            Operand::NULL => {}
            Operand::Sgpr(first) if operand != Operand::M0 && self.mask_start(first) == first => {
                self.variables.set(Variable::scalar(first), mask.halves[0]);
                if self.wave64() {
                    self.variables.set(Variable::scalar(first + 1), mask.halves[1]);
                }
                self.variables.set(Variable::lane_view(first), mask.lane);
            }
            _ => {
                for at in 0..1 + usize::from(self.wave64() && operand != Operand::M0) {
                    self.write(after(operand, at), self.needed(mask.halves[at], Type::U32));
                }
            }
        }
    }

    /// Whether a mask is not zero.
    pub(super) fn is_any_set(&self, mask: Mask<'b>) -> Node<'b> {
        let [low, high] = mask.halves;
        if mask.is_from_lanes() {
            mask.lane.any()
        } else if self.wave64() {
            (low | high).is_nonzero()
        } else {
            low.is_nonzero()
        }
    }

    /// The same, as the question of the current instruction.
    pub(super) fn test(&mut self, mask: Mask<'b>) -> Node<'b> {
        if mask.is_from_lanes() { self.vote(mask.lane) } else { self.is_any_set(mask) }
    }

    /// Whether `lane` holds in any lane, as the question of the current instruction.
    pub(super) fn vote(&mut self, lane: Node<'b>) -> Node<'b> {
        if !lane.is_uniform() && lane != self.exec() {
            self.doubt(lane);
        }
        if !lane.is_uniform() && !matches!(self.program.role, Role::Vertex(_)) {
            let unanimous =
                lane != self.exec() && self.b.function().is_unanimous(lane.value, self.exec().value);
            self.findings.votes.insert(self.current, if unanimous { Vote::Unanimous } else { Vote::Open });
        }
        lane.any()
    }
}
