//! From a photo's file to pixels at the size that features are computed at.

pub mod jpeg;
mod shrink;

pub use shrink::shrink;
