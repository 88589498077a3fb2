//! The guest's control flow: which instructions can run, and how they nest.

mod components;
mod graph;
mod structure;
mod votes;

pub(crate) use graph::{Exit, Graph, Jumps, Located};
pub(crate) use structure::{Statement, structure};
pub(crate) use votes::{Vote, votes_only_skip};
