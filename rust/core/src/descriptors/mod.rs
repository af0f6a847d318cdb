//! Image descriptors: each turns a photo into a vector of fixed length.
//!
//! A descriptor is one file and one line in `table.rs`. It reads [`Planes`], which converts a
//! photo's colours when first asked and shares the result. Its loops are either plain Rust over
//! whole rows, compiled for each instruction set, or formulas on `simd::Lanes` where the compiler
//! cannot find the vector form. Either way every instruction set gives the same bits.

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

mod block_grid;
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
mod jpeg_histogram;
mod moments;
mod plane;
mod planes;
mod square_matrix;
mod table;
mod tamura;

pub use gabor::GaborBank;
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Ramps under noise, so that both smooth and busy cells occur.
    pub fn image(width: usize, height: usize) -> Vec<u8> {
        let mut rng = fastrand::Rng::with_seed(7);
        let byte =
            |at: usize| (at / 3 % width + at % 3 * at / 500) as u8 / 2 + rng.u8(..=(at % 97) as u8);
        (0..3 * width * height).map(byte).collect()
    }

    #[test]
    fn every_instruction_set_gives_the_same_bits() {
        for (width, height) in [(1, 1), (5, 7), (61, 2), (96, 83)] {
            let rgb = image(width, height);
            let pixels = Pixels::new(&rgb, width, height).unwrap();
            let all: Vec<_> =
                Level::available().into_iter().map(|at| Planes::new(pixels, at)).collect();
            for descriptor in DESCRIPTORS.iter() {
                let bits = |planes| {
                    descriptor.of(planes).into_iter().map(f32::to_bits).collect::<Vec<_>>()
                };
                let scalar = bits(&all[0]);
                for planes in &all[1..] {
                    assert_eq!(
                        bits(planes),
                        scalar,
                        "{} on {}",
                        descriptor.name,
                        planes.level().name()
                    );
                }
            }
        }
    }

    #[test]
    fn lab_has_the_known_values_of_the_primaries() {
        let rgb = [[0, 0, 0], [255, 255, 255], [255, 0, 0], [0, 255, 0], [0, 0, 255]];
        let planes =
            Planes::new(Pixels::new(rgb.as_flattened(), 5, 1).unwrap(), Level::available()[0]);
        let [l, a, b] = planes.lab().each_ref().map(Plane::values);
        assert_eq!(l, [0, 255, 136, 224, 82]);
        assert_eq!(a, [128, 128, 208, 42, 207]);
        assert_eq!(b, [128, 128, 195, 211, 20]);
    }
}
