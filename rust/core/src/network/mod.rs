//! Pretrained transformers, run in eight bits: DINOv2, and both towers of SigLIP.
//!
//! Nearly all of the work is one product of byte matrices, which serves the weights and both
//! halves of attention. Rounding to bytes would drown the many small channels under a few large
//! ones, so each group of 64 is first turned by a Hadamard matrix, which spreads them evenly. The
//! weights are turned likewise, which leaves the product as it was, and no calibration is needed.
//!
//! Byte products are exact, and floats are never fused or reordered. So a vector is the same to the
//! bit at every [`Level`](crate::simd::Level) and on any number of threads.
//!
//! [`pack`] rounds a checkpoint's weights once, and a [`Network`] runs on them where they lie.

mod attention;
mod forward;
pub(crate) mod functions;
mod packing;
pub(crate) mod product;
pub(crate) mod rounding;
pub(crate) mod rows;
mod shape;
#[cfg(test)]
mod tests;
mod weights;
mod windows;

pub use forward::PhotoVectors;
pub use packing::pack;
pub use shape::{Kind, Shape};
pub use weights::{FORMAT, Network};
