//! Distances between vectors, computed directly in float64.
//!
//! These functions define every distance that the crate reports. They use only operations that
//! IEEE 754 rounds exactly, in one fixed order, so all processors and levels give the same bits.

mod distributions;
mod gaussians;
mod geometry;
mod sum;

pub(crate) use distributions::{KL_FLOOR, Shares, log_ratio};
pub(crate) use geometry::mean;
pub(crate) use sum::sum;

use crate::error::look_up;
use crate::simd::{Level, prefetch, vectorized};
use crate::{Error, Result};

/// How many values ahead rows are fetched.
const LOOKAHEAD: usize = 1024;

/// A way to measure how far a stored row is from a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Metric {
    /// The sum of absolute differences.
    L1,
    /// The Euclidean distance, not squared.
    L2,
    /// One less the cosine. A zero row is at 0 from another, and at 1 from all else.
    Cosine,
    /// [`Metric::Cosine`] between the rows less their means.
    Correlation,
    /// Half the sum of (q - x)² / (q + x), between rows scaled to sum 1.
    Chi2,
    /// One less the Tanimoto coefficient of rows scaled to sum 1.
    Tanimoto,
    /// The Kullback-Leibler divergence of the stored row from the query, each scaled to sum 1.
    Kl,
    /// The Jensen-Shannon divergence in nats, between rows scaled to sum 1.
    Js,
    /// The Kullback-Leibler divergence between Gaussians.
    ///
    /// A row holds the mean, the covariance, its inverse and its log-determinant.
    GaussKl,
    /// The mean of [`Metric::GaussKl`] in both directions.
    GaussJs,
}

impl Metric {
    /// Every metric, under its name.
    pub const NAMED: [(&str, Self); 10] = [
        ("l1", Self::L1),
        ("l2", Self::L2),
        ("cosine", Self::Cosine),
        ("correlation", Self::Correlation),
        ("chi2", Self::Chi2),
        ("tanimoto", Self::Tanimoto),
        ("kl", Self::Kl),
        ("js", Self::Js),
        ("gauss-kl", Self::GaussKl),
        ("gauss-js", Self::GaussJs),
    ];

    /// The metric of this name.
    pub fn named(name: &str) -> Result<Self> {
        look_up("metric", name, &Self::NAMED)
    }

    /// Passes if rows of this length can be compared.
    pub fn check_columns(self, columns: usize) -> Result<()> {
        let (fits, expected) = match self {
            Self::GaussKl | Self::GaussJs => {
                (gaussians::fits(columns), "2d² + d + 1 for a Gaussian in d dimensions")
            }
            _ => (columns > 0, "at least 1"),
        };
        let name = "the number of columns";
        if fits { Ok(()) } else { Err(Error::Parameter { name, expected, value: columns as f64 }) }
    }

    /// Passes if the metric is defined for these values, which come from the given row.
    pub fn check_values(self, row: usize, values: &[f32]) -> Result<()> {
        let takes_shares = matches!(self, Self::Chi2 | Self::Tanimoto | Self::Kl | Self::Js);
        if takes_shares && values.iter().fold(false, |found, &value| found | (value < 0.0)) {
            let fault = "has a negative entry, which chi2, tanimoto, kl and js cannot compare";
            return Err(Error::Row { row, fault });
        }
        Ok(())
    }

    /// The distance from `query` to `stored`, which are finite and have passed the checks above.
    pub fn distance(self, level: Level, query: &[f32], stored: &[f32]) -> f64 {
        let mut distance = [0.0];
        self.distances(level, query, &[stored], &mut distance);
        distance[0]
    }

    /// Writes [`Self::distance`] for each of `rows`, which may lie anywhere in memory.
    pub fn distances(self, level: Level, query: &[f32], rows: &[&[f32]], distances: &mut [f64]) {
        let distances = &mut distances[..rows.len()];
        let ahead = LOOKAHEAD.div_ceil(query.len().max(1));
        rows.iter().take(ahead).skip(1).for_each(|row| prefetch(row));
        vectorized(
            level,
            #[inline(always)]
            || {
                for (at, (&stored, distance)) in rows.iter().zip(&mut *distances).enumerate() {
                    if let Some(upcoming) = rows.get(at + ahead) {
                        prefetch(upcoming);
                    }
                    *distance = match self {
                        Self::L1 => geometry::l1(query, stored),
                        Self::L2 => geometry::squared_l2(query, stored),
                        Self::Cosine => geometry::cosine(query, stored),
                        Self::Correlation => geometry::correlation(query, stored),
                        Self::Chi2 => distributions::chi2(query, stored),
                        Self::Tanimoto => distributions::tanimoto(query, stored),
                        Self::Kl => distributions::kl(query, stored),
                        Self::Js => distributions::js(query, stored),
                        Self::GaussKl => gaussians::kl(query, stored),
                        Self::GaussJs => gaussians::symmetrised_kl(query, stored),
                    };
                }
                for distance in distances {
                    // Rounding can leave a hair below zero.
                    let positive = if *distance > 0.0 { *distance } else { 0.0 };
                    *distance = if self == Self::L2 { positive.sqrt() } else { positive };
                }
            },
        );
    }
}
