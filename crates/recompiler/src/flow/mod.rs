//! The guest's control flow: which instructions can run, and how they nest.

mod components;
mod graph;
mod parts;
mod places;
mod statements;
mod structure;
mod votes;

pub(crate) use graph::{Exit, Graph, Jumps, Located};
pub(crate) use statements::{Statement, Statements};
pub(crate) use structure::structure;
pub(crate) use votes::{Vote, votes_only_skip};
