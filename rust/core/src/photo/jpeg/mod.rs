//! The JPEG files that cameras write, at the two sizes that matter most: small photos whole, and
//! large ones at an eighth.
//!
//! Both readers give None for any other kind of JPEG and for any irregularity. The caller then
//! turns to a general decoder, and to [`whole_length`] for whether any file is cut short.

mod band;
mod block_means;
mod coded;
mod colour;
mod cosines;
mod full_size;
mod header;
mod huffman;
mod passes;
mod scan;
pub mod segments;
mod tables;
mod whole;

pub use block_means::block_means;
pub use full_size::full_size;
pub use header::Jpeg;
pub use whole::whole_length;
