//! Statistics of co-occurrence matrices (Haralick, Shanmugam and Dinstein 1973), cell by cell.

mod counts;

use counts::{Counts, LEVELS, PairCounter};

use super::cells;
use super::planes::Planes;
use crate::simd::{Block, LANES, Lanes, Simd, transpose, with_simd};

const STATISTICS: usize = 7;
pub const VALUES_PER_CELL: usize = 3 * STATISTICS;

/// For each of `side` x `side` cells and each of red, green and blue: contrast, dissimilarity,
/// homogeneity, energy, correlation, entropy and variance, each scaled to lie from 0 to 1.
pub fn describe(planes: &Planes, side: usize) -> Vec<f32> {
    let rgb = planes.rgb();
    let columns: Vec<_> = (0..side).map(|at| cells::span(rgb[0].width(), side, at)).collect();
    let mut counter = PairCounter::new(rgb[0].width(), &columns);
    let mut band = vec![[Counts::default(); 3]; side];
    let mut vector = vec![[0.0; STATISTICS]; side * side * 3];
    with_simd!(planes.level(), |simd| {
        for (down, values) in vector.chunks_mut(side * 3).enumerate() {
            counter.count(rgb, cells::span(rgb[0].height(), side, down), &mut band);
            let groups = band.as_flattened().chunks(LANES);
            for (matrices, values) in groups.zip(values.chunks_mut(LANES)) {
                let statistics = statistics(&shares(simd, matrices));
                for (lane, values) in values.iter_mut().enumerate() {
                    for (value, statistic) in values.iter_mut().zip(&statistics) {
                        *value = statistic.block.get(lane);
                    }
                }
            }
        }
    });
    vector.into_flattened()
}

/// The share of pairs that have levels `i` and `j` in either order, for `j` up to `i`.
type PairShares<S> = [[Lanes<S>; LEVELS]; LEVELS];

/// Puts each matrix in a lane. One without pairs counts as flat.
#[inline(always)]
fn shares<S: Simd>(simd: S, matrices: &[Counts]) -> PairShares<S> {
    let mut entries = [Block::default(); LEVELS * LEVELS];
    let mut square = [Block::default(); LANES];
    for (part, entries) in entries.chunks_mut(LANES).enumerate() {
        for (block, counts) in square.iter_mut().zip(matrices) {
            *block = counts[part];
        }
        transpose(simd, &square, entries);
    }
    let mut shares = [[Lanes::splat(simd, 0.0); LEVELS]; LEVELS];
    let mut total = Lanes::splat(simd, 0.0);
    for i in 0..LEVELS {
        for j in 0..=i {
            let mut pairs = entries[i * LEVELS + j].on(simd);
            if i != j {
                pairs = pairs.plus_integers(entries[j * LEVELS + i].on(simd));
            }
            shares[i][j] = pairs.integers();
            total += shares[i][j];
        }
    }
    let without_pairs = (total.constant(1.0) - total).positive_part();
    shares[0][0] += without_pairs;
    for (i, row) in shares.iter_mut().enumerate() {
        for share in &mut row[..=i] {
            *share = *share / (total + without_pairs);
        }
    }
    shares
}

#[inline(always)]
fn statistics<S: Simd>(shares: &PairShares<S>) -> [Lanes<S>; STATISTICS] {
    let zero = shares[0][0].constant(0.0);
    let [mut contrast, mut dissimilarity, mut homogeneity] = [zero; 3];
    let [mut squares, mut entropy, mut mean, mut variance] = [zero; 4];
    for (i, row) in shares.iter().enumerate() {
        for (j, &share) in row[..=i].iter().enumerate() {
            let gap = (i - j) as f32;
            contrast += share * (gap * gap);
            dissimilarity += share * gap;
            homogeneity += share * (1.0 / (1.0 + gap * gap));
            // Off the diagonal, a share is split between two entries of the symmetric matrix.
            let entry = share * if i == j { 1.0 } else { 0.5 };
            squares += share * entry;
            entropy += share * (zero - (entry + f32::MIN_POSITIVE).log2());
            mean += share * ((i + j) as f32 / 2.0);
        }
    }
    for (i, row) in shares.iter().enumerate() {
        for (j, &share) in row[..=i].iter().enumerate() {
            variance += share * ((mean - i as f32).squared() + (mean - j as f32).squared()) * 0.5;
        }
    }
    let widest = (LEVELS - 1) as f32;
    [
        contrast / (widest * widest),
        dissimilarity / widest,
        homogeneity,
        squares.sqrt(),
        // (1 + correlation) / 2, which is 1 for a flat cell.
        (zero + 1.0 - contrast / (variance * 4.0 + f32::MIN_POSITIVE)).positive_part(),
        entropy / (LEVELS * LEVELS).ilog2() as f32,
        variance / (widest * widest / 4.0),
    ]
}
