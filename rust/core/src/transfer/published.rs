//! The eight transfer functions of the PATSI paper.

use crate::Result;
use crate::error::look_up;

/// Stands in for a distance of zero under a division. Distinct float32 vectors are never this
/// close, so a duplicate outweighs every other neighbour and its weight is still finite.
const LEAST_DISTANCE: f64 = 1e-50;

/// A neighbour's weight from its distance, its rank (from 1) and the number of neighbours.
type Formula = fn(f64, f64, f64) -> f64;

const FORMULAS: [(&str, Formula); 8] = [
    ("t1", |distance, _, _| distance.max(LEAST_DISTANCE).recip()),
    ("t2", |distance, _, _| distance.max(LEAST_DISTANCE).powi(2).recip()),
    ("t3", |distance, _, _| (-distance).exp()),
    ("t4", |distance, _, _| (-distance * distance).exp()),
    ("r1", |_, rank, _| rank.recip()),
    ("r2", |_, rank, _| (rank * rank).recip()),
    ("r3", |_, rank, k| (k + 1.0 - rank) / k),
    ("r4", |_, rank, k| ((k + 1.0) * (k + 1.0) - rank) / (k * k)),
];

/// One of the published transfer functions.
#[derive(Debug, Clone, Copy)]
pub struct Transfer(Formula);

impl Transfer {
    /// The function with this name.
    pub fn named(name: &str) -> Result<Self> {
        look_up("transfer function", name, &FORMULAS).map(Self)
    }

    /// Every function's name.
    pub fn names() -> [&'static str; 8] {
        FORMULAS.map(|(name, _)| name)
    }

    /// The weights of one query's neighbours, given their distances in ascending order.
    pub fn weights(self, distances: &[f64]) -> impl Iterator<Item = f64> {
        let k = distances.len() as f64;
        (1_u32..).zip(distances).map(move |(rank, &distance)| self.0(distance, rank.into(), k))
    }
}
