//! Pretrained transformers, run in int8: DINOv2, and both towers of SigLIP.
//!
//! Nearly all of the work is one int8 matrix product, which serves the linear layers and both
//! products of attention. A few channels are far larger than the rest, so plain quantisation would
//! round the rest to nothing. Each group of 64 channels is therefore first rotated by a Hadamard
//! matrix, which spreads the outliers evenly. The weights get the same rotation, so the product is
//! unchanged, and no calibration data are needed. `docs/methods/networks.md` has the formulas.
//!
//! Integer products are exact, and floats are never fused or reordered. So a vector is the same to
//! the bit at every [`Level`](crate::simd::Level) and on any number of threads.
//!
//! [`pack`] quantises a checkpoint's weights once, and a [`Network`] runs on them without a copy.
//!
//! | Term | Meaning |
//! |---|---|
//! | Rounding, step | Quantisation, and its scale: a value is about `step * (byte - zero)` |
//! | Word | 32 bits: one float, or four quantised values |
//! | Line | One quantised row of a product's input, such as a token |
//! | Panel | The weights of 32 outputs, transposed so that each SIMD lane has one output |
//! | Stripe | One word for each output of a panel |
//! | Affine map | A linear layer with its bias |
//! | Mixing, perceptron | Attention's output projection, and a layer's MLP |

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
pub use shape::{NetworkKind, Shape};
pub use weights::{FORMAT, Network};
