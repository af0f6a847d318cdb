//! From a photo's file to its metadata, and to pixels at the size that features are computed at.

pub mod capture;
pub mod jpeg;
pub mod metadata;
pub mod png;
mod reduce;
mod shrink;

pub use reduce::{Reduction, reduce};
pub use shrink::shrink;
