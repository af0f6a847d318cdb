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
//! | Term | Meaning |
//! |---|---|
//! | limit | An upper bound on a query's k-th distance. Rows whose lower bound exceeds it are skipped |
//! | shortlist | A query's candidates: rows within its limit whose true distance is not yet known |
//! | word | 32 bits: a float, or four byte codes |
//! | panel, lane | 32 queries, transposed so that each lane of a register follows one of them |
//! | line | A stored row that is compared with a panel |
//! | whole | Of a sketch: its values are whole numbers from 0 to 255, so that it has no error |
//!
//! A module imports only those that follow it in this table, and a test holds it so.
//!
//! | Job | Modules |
//! |---|---|
//! | Other uses of the kernels | `nearest_code`, `distance_matrix` |
//! | Sharing queries and rows among threads | `batches` |
//! | Walking the rows, and giving up on codes that do not pay | `scan`, `sampling` |
//! | Rescoring candidates, the likeliest first | `selection`, `partial_sort`, `rescoring` |
//! | Listing candidates, for 32 queries at once or for one | `filter`, `tiled`, `sieve`, `packed`, `rowwise`, `shortlist`, `bits` |
//! | The rows and the queries | `queries`, `store`, `segment` |
//! | Sketches, and the bounds that they give | `bounds`, `coarse`, `codes`, `floats`, `layout` |
//! | The arithmetic of a comparison | `one_to_many`, `kernels`, `short_sums`, `summands`, `header` |

mod batches;
mod bits;
mod bounds;
mod coarse;
mod codes;
mod distance_matrix;
mod filter;
mod floats;
mod header;
mod kernels;
mod layout;
mod nearest_code;
mod one_to_many;
mod packed;
mod partial_sort;
mod queries;
mod rescoring;
mod rowwise;
mod sampling;
mod scan;
mod segment;
mod selection;
mod short_sums;
mod shortlist;
mod sieve;
mod store;
mod summands;
#[cfg(test)]
mod tests;
mod tiled;

pub use layout::{PartLayout, Sketches};
pub use nearest_code::NearestCode;
pub use segment::{Segment, encode};
pub use store::Store;
