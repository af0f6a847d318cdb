//! Vector quantisation by the algorithm of Linde, Buzo and Gray (1980).
//!
//! The codebook starts as the mean and grows by splitting codes (`lbg`). After each round of
//! splits, Lloyd steps move every code to the mean of its cell (`cells`). Points find their cells
//! through [`NearestCode`](crate::search::NearestCode).
//!
//! Each round splits the half of the cells that has most distortion. Splitting them all, as
//! published, wastes codes on tight cells, and leaves more distortion.

mod cells;
mod lbg;

pub use cells::distortion;
pub use lbg::{LbgSettings, lbg};
