//! Exact nearest-neighbour search: filter with cheap bounds, then rescore what survives.
//!
//! A distance is what [`crate::metric`] computes in float64. Computing it for every pair would be
//! slow, so a scan first bounds it from below, and scores only those rows whose bound does not
//! exceed the true distance of the k-th nearest so far. The bounds are proven, so they decide how
//! long a search takes and never what it finds.
//!
//! Bounds come from a *sketch* of each part of a row: a byte for each column (`codes`), or
//! float32 values (`floats`), with a header that says how far the sketch may be from the part.
//! Byte sketches are stored beside the rows. Float sketches are made as the scan goes.
//!
//! | Job | Module |
//! |---|---|
//! | Sharing queries and rows among threads | `store` |
//! | Walking the rows, and giving up on codes that do not pay | `scan`, `guess` |
//! | Comparing sketches, 32 queries at once or one by one | `filter`: `tiled` or `pairwise` |
//! | The arithmetic of a comparison | `kernels`, `lone`, `summands`, `packed`, `panel` |
//! | Turning comparisons into bounds | `bounds` |
//! | Keeping candidates and rescoring them | `shortlist`, `selection`, `likeliest`, `rescoring` |
//!
//! `among` and `nearest_code` put the same kernels to other uses.

mod among;
mod bits;
mod bounds;
mod codes;
mod filter;
mod floats;
mod guess;
mod kernels;
mod layout;
mod likeliest;
mod lone;
mod nearest_code;
mod packed;
mod pairwise;
mod panel;
mod queries;
mod rescoring;
mod scan;
mod segment;
mod selection;
mod shortlist;
mod store;
mod summands;
#[cfg(test)]
mod tests;
mod tiled;

pub use layout::Layout;
pub use nearest_code::NearestCode;
pub use segment::{Segment, encode};
pub use store::{Sketches, Store};
