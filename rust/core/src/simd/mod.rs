//! Instruction sets, chosen at run time. All of the crate's unsafe code lives under this module.
//!
//! Plain loops run through [`vectorized`]. Kernels that must keep a tile in registers are written
//! once against the `Simd` trait, which each instruction set implements in a file of its own.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod backend;
mod level;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
mod prefetch;
mod vector;

pub(crate) use backend::{Backend, with_byte_products, with_simd};
pub use level::{Level, vectorized};
pub(crate) use portable::Portable;
pub(crate) use prefetch::{prefetch, prefetch_past};
pub(crate) use vector::{MOST_LANES, Simd};
