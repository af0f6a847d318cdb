//! Zero-mean Gabor filters, and the texture descriptor of Manjunath and Ma (1996).
//!
//! The envelope is a round Gaussian one octave wide, so each filter is a pass down the columns
//! and a pass along the rows. A response's magnitude is as smooth as the envelope, so it is
//! computed only on a lattice about as fine as the envelope's deviation. That makes wide filters
//! cheaper than narrow ones.
//!
//! Responses are made and summed in bands of 16 rows, which stay in the cache. Held
//! whole they fill megabytes, and their page faults cost more than the arithmetic.

mod bank;
mod block_means;
mod strips;
mod sweep;
#[cfg(test)]
mod tests;
mod wave;

use std::sync::LazyLock;

pub use bank::GaborBank;
use sweep::{Band, Summary};

use super::planes::Planes;
use crate::simd::{Lanes, Simd};

pub(super) const LENGTH: usize = 60;

/// For five scales by six orientations, the mean and the deviation of the response's magnitude.
pub(super) fn describe(planes: &Planes) -> Vec<f32> {
    static BANK: LazyLock<GaborBank> = LazyLock::new(|| GaborBank::new(5, 6));
    let spreads = BANK.summarise(planes, |_| MagnitudeSums::default());
    spreads.iter().flat_map(MagnitudeSums::mean_and_deviation).collect()
}

#[derive(Default)]
struct MagnitudeSums {
    count: usize,
    sum: f64,
    squares: f64,
}

impl Summary for MagnitudeSums {
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, band: Band) {
        let [mut sums, mut squares] = [Lanes::splat(simd, 0.0); 2];
        for column in band.columns {
            sums += column.on(simd);
            squares += column.on(simd).squared();
        }
        for row in 0..band.rows.len() {
            self.sum += f64::from(sums.block.get(row));
            self.squares += f64::from(squares.block.get(row));
        }
        self.count += band.rows.len() * band.columns.len();
    }
}

impl MagnitudeSums {
    fn mean_and_deviation(&self) -> [f32; 2] {
        let [mean, square] = [self.sum, self.squares].map(|sum| sum / self.count as f64);
        [mean as f32, (square - mean * mean).max(0.0).sqrt() as f32]
    }
}
