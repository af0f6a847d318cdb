//! Exact nearest-neighbour search.

mod nearest_code;
mod store;

pub use nearest_code::NearestCode;
pub use store::{Layout, Neighbours, Segment, Store};
