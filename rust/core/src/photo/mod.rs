//! Bringing a large photo down to the size that features are computed at.

mod block_means;
mod huffman;
mod jpeg;
mod shrink;

pub use block_means::block_means;
pub use jpeg::Jpeg;
pub use shrink::shrink;
