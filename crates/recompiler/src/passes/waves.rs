//! Chooses how the lanes of a guest wave are spread over host invocations.

use puck_features::{Feature, Stage};

use super::Live;
use super::gather::votes_to_pass;
use super::idle::stay_idle;
use super::lockstep::{meeting_points, meets_most};
use super::quads::{differences, may_part};
use super::touches::Keys;
use crate::Options;
use crate::ir::{Function, Op, Value};
use crate::lift::Role;

/// The host invocations that make up one wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    /// Just one, which needs nothing of any other.
    Alone,
    /// A quad of pixels, which exchange values by quad operations or else by derivatives.
    Quad { operations: bool },
    /// A full subgroup of this size.
    Subgroup(u32),
}

/// Lane `slot * width + n` of a wave is slot `slot` of its invocation `n`.
#[derive(Clone, Debug)]
pub(crate) struct Waves {
    pub size: u32,
    pub link: Link,
    /// How many lanes each invocation carries. Lanes beyond them take no part in any result.
    pub slots: u32,
    /// Each compute invocation is one guest thread, which keeps its place in its wave.
    pub per_lane: bool,
    /// Each pixel of a quad takes every vote as its own condition.
    own_votes: bool,
    /// Some lane reads another.
    pub shuffles: bool,
    /// The conditions that all invocations of a wave are known to agree on, in order.
    pub agreed: Vec<Value>,
    /// See [`differences`]. It is empty unless a wave is one quad.
    differs: Vec<bool>,
    /// See [`meeting_points`].
    meeting_points: Vec<(Value, bool)>,
    /// See [`votes_to_pass`].
    passed_votes: Vec<Value>,
}

impl Waves {
    /// Waves of one vertex each.
    pub fn single(size: u32) -> Self {
        Self {
            size,
            link: Link::Alone,
            slots: 1,
            per_lane: false,
            own_votes: false,
            shuffles: false,
            agreed: Vec::new(),
            differs: Vec::new(),
            meeting_points: Vec::new(),
            passed_votes: Vec::new(),
        }
    }

    /// The cheapest exact way to run `function`. `votes_only_skip` says whether each lane may take
    /// every vote as its own condition.
    pub fn choose(
        function: &Function,
        live: &Live,
        role: Role<'_>,
        size: u32,
        options: &Options,
        votes_only_skip: impl FnOnce() -> bool,
    ) -> Self {
        let (mut votes, mut ballots, mut shuffles, mut swizzles, mut implicit) =
            (false, false, false, false, false);
        let mut reads_first = false;
        for value in live.iter() {
            match function[value].op {
                Op::Any => votes = true,
                Op::ReadFirst => (ballots, reads_first) = (true, true),
                Op::Ballot(_) | Op::QuadAny => ballots = true,
                Op::Shuffle => shuffles = true,
                Op::QuadSwizzle(_) => swizzles = true,
                Op::Image(image) => implicit |= image.kind.needs_quad(),
                _ => {}
            }
        }
        let mut waves = Self { shuffles: shuffles || swizzles, ..Self::single(size) };
        let Some(threads) = role.threads() else {
            // The hardware packs these waves as it likes, so one pixel, quad or vertex will do.
            if matches!(role, Role::Pixel(_)) && (swizzles || implicit || shuffles) {
                waves.link = Link::Quad { operations: options.enabled.quad_operations(Stage::Fragment) };
            }
            let reads_idle_lanes = shuffles || swizzles && waves.link == Link::Alone;
            if reads_idle_lanes || !stay_idle(function, live, Some(waves.width())) {
                waves.slots = size / waves.width();
            } else if options.fast_paths && waves.link != Link::Alone && (votes || reads_first) {
                let loads_alike = !options.enabled.limits.helpers_load_zero;
                waves.differs = differences(function, live, loads_alike).unwrap_or_default();
                waves.own_votes = may_part(function, live, &waves.differs, loads_alike) && votes_only_skip();
            }
            return waves;
        };
        let is_one_row = threads[0].is_multiple_of(size) || threads[1..] == [1; 2];
        let is_key = |op| options.fast_paths && (op == Op::LaneIndex || op == Op::ThreadId(0) && is_one_row);
        let points = meeting_points(function, live, Keys { is_key: &is_key, lanes: size });
        let whole_waves = threads.iter().product::<u32>().is_multiple_of(size);
        let fits = threads
            .iter()
            .zip(options.enabled.limits.max_compute_work_group_size)
            .all(|(&used, most)| used <= most);
        let controlled =
            [Feature::ComputeFullSubgroups, Feature::SubgroupSizeControl].map(|one| options.enabled.has(one));
        let width = options
            .enabled
            .subgroups(Stage::Compute)
            .filter(|width| (4..=size).contains(width) && controlled == [true; 2]);
        // A wave that is one subgroup meets more cheaply than a workgroup does.
        let meets_as_subgroup = || {
            let has_two_slots = matches!(role, Role::Compute(_)) && width == Some(size / 2);
            !points.is_empty() && width == Some(size) || has_two_slots && meets_most(function, live, &points)
        };
        let apart = options.fast_paths && fits && !(ballots || shuffles || swizzles) && !meets_as_subgroup();
        if let Some(passed_votes) = apart.then(|| votes_to_pass(function, live, &points)).flatten()
            && (whole_waves || stay_idle(function, live, None))
            && (!votes || votes_only_skip())
        {
            return Self { per_lane: true, meeting_points: points, passed_votes, ..waves };
        }
        if let Some(width) = width {
            (waves.link, waves.meeting_points) = (Link::Subgroup(width), points);
        }
        Self { slots: size / waves.width(), ..waves }
    }

    /// Whether the lanes must wait for each other before an access, and if so whether it is to shared memory.
    pub fn meets_before(&self, access: Value) -> Option<bool> {
        let at = self.meeting_points.binary_search_by_key(&access, |&(point, _)| point).ok()?;
        Some(self.meeting_points[at].1)
    }

    /// Whether every lane of a wave is known to hold the same `value`, although the IR does not say so.
    pub fn is_alike(&self, value: Value) -> bool {
        self.width() * self.slots == 1 || self.differs.get(value.index()) == Some(&false)
    }

    /// Whether a vote on `condition` needs no other invocation.
    pub fn votes_alone(&self, condition: Value) -> bool {
        self.own_votes || self.is_alike(condition)
    }

    /// Whether a vote is made to pass.
    pub fn passes(&self, vote: Value) -> bool {
        self.passed_votes.binary_search(&vote).is_ok()
    }

    /// Notes the votes that lowering turns into their own conditions, so that it can tell at once which
    /// of a loop's masks never change.
    pub fn mark_own_votes(&self, function: &mut Function, live: &Live) {
        for value in live.iter().filter(|_| self.slots == 1) {
            if matches!(function[value].op, Op::Any)
                && self.votes_alone(function[value].args[0])
                && !self.passes(value)
            {
                function.take_as_own(value);
            }
        }
    }

    /// How many host invocations a wave has.
    pub fn width(&self) -> u32 {
        match self.link {
            Link::Alone => 1,
            Link::Quad { .. } => 4,
            Link::Subgroup(width) => width,
        }
    }

    /// The host's workgroup size for a guest workgroup.
    pub fn local_size(&self, threads: [u32; 3]) -> [u32; 3] {
        let waves = threads.iter().product::<u32>().div_ceil(self.size);
        if self.per_lane { threads } else { [waves * self.width(), 1, 1] }
    }
}
