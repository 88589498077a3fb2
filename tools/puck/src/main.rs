//! The puck command.
fn main() {}
