//! From the program of a wave to the program of a host invocation.
//!
//! There are few passes, because the builder folds, shares and simplifies whatever it is given:
//! building a function again is itself the optimiser.

mod barriers;
mod clusters;
mod counted;
mod cross_lane;
mod footprint;
mod gather;
mod helpers;
mod idle;
mod lane_tables;
mod live;
mod lockstep;
mod lower;
mod memory;
mod quads;
mod rebuild;
mod reductions;
mod routes;
mod shared;
mod skips;
mod tidy;
mod touches;
mod waves;

pub(crate) use barriers::unnest_barriers;
pub(crate) use counted::open_ended_loops;
pub(crate) use live::Live;
pub(crate) use lower::{Lowered, Lowering, lower};
pub(crate) use shared::Shared;
pub(crate) use tidy::tidy;
pub(crate) use waves::{Link, Waves};

/// The most IR instructions that a shader may grow to.
pub(crate) const MAX_VALUES: u32 = 4_000_000;
