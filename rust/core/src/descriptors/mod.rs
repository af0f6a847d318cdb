//! Image descriptors: each turns a photo into a vector of fixed length.
//!
//! A descriptor is one file and one line in `table.rs`. It reads [`Planes`], which converts a
//! photo's colours when first asked and shares the result. Its loops are plain Rust over whole
//! rows, which [`vectorized`](crate::simd::vectorized) compiles for each instruction set, and so
//! every instruction set gives the same bits.

/// Evaluates an expression with its inlined loops compiled for an instruction set.
macro_rules! compiled_for {
    ($level:expr, $work:expr) => {
        $crate::simd::vectorized(
            $level,
            #[inline(always)]
            || $work,
        )
    };
}

mod cedd;
mod cells;
mod color;
mod color_layout;
mod cooccurrence;
mod correlogram;
mod dct;
mod fcth;
mod fuzzy_color;
mod fuzzy_palette;
mod gabor;
mod gaussian;
mod general_layout;
mod grid;
mod integral;
mod jpeg_histogram;
mod lanes;
mod moments;
mod plane;
mod planes;
mod rows;
mod square;
mod table;
mod tamura;

pub use gabor::{GaborBank, Magnitudes};
pub use plane::Plane;
pub use planes::Planes;
pub use table::{DEFAULT_DESCRIPTORS, DESCRIPTORS, Descriptor};

use crate::Result;
use crate::pixels::Pixels;
use crate::simd::Level;

/// The named descriptors of one photo, end to end.
pub fn describe(pixels: Pixels, names: &[impl AsRef<str>], level: Level) -> Result<Vec<f32>> {
    let planes = Planes::new(pixels, level);
    let mut row = Vec::new();
    for name in names {
        row.extend(Descriptor::named(name.as_ref())?.of(&planes));
    }
    Ok(row)
}
