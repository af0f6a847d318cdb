//! Keyword transfer: each neighbour gets a weight, and a word's *t-value* is the sum of the
//! weights of the neighbours that have it.

mod cholesky;
mod kernel;
mod kriging;
mod published;
mod sums;

pub use kernel::Kernel;
pub use kriging::{kriging_slopes, kriging_weights};
pub use published::Transfer;
pub(crate) use sums::WordSums;
pub use sums::{Labels, Neighbours, TValues, t_values};
