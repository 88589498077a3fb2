//! What it costs to keep images and guest memory alike, and how that grows.

mod frontend;
mod growth;
mod transfers;

pub use self::growth::{MEBIBYTE, measure as growth};
pub use self::transfers::measure as transfers;
