//! Instruction sets, chosen at run time. All of the crate's unsafe code lives under this module.
//!
//! Each instruction set implements one trait, `Simd`, in a file of its own. There are three ways
//! to use them, and each is written once for all:
//!
//! - plain loops, which the compiler vectorises inside [`vectorized`];
//! - formulas on `Lanes`, where it cannot find the vector form;
//! - the `tile`, which compares a panel of rows with a few others, all in registers.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod backend;
mod block;
mod lanes;
mod level;
#[cfg(target_arch = "aarch64")]
mod neon;
mod panel;
mod portable;
mod prefetch;
mod strided;
mod tile;
mod vector;

pub(crate) use backend::{SimdBackend, with_byte_products, with_simd};
pub(crate) use block::{Block, floats, floats_mut};
pub(crate) use lanes::{Lanes, ROUNDER, transpose};
pub use level::{Level, vectorized};
pub(crate) use panel::{Square, Stripe, WIDTH, pack};
pub(crate) use portable::Portable;
pub(crate) use prefetch::{Trickle, prefetch, prefetch_past};
pub(crate) use strided::Strided;
pub(crate) use tile::{
    BoundedProducts, ByteProducts, FloatProducts, Summand, has_many_registers, tile, tile_and,
};
pub(crate) use vector::{LANES, Simd};
