//! Statistics of co-occurrence matrices (Haralick, Shanmugam and Dinstein 1973), cell by cell.

use std::ops::Range;

use super::cells;
use super::lanes::{Block, LANES, Lanes};
use super::plane::Plane;
use super::planes::Planes;
use crate::simd::{Simd, with_simd};

const LEVELS: usize = 8;
const STATISTICS: usize = 7;
pub const VALUES_PER_CELL: usize = 3 * STATISTICS;

/// How often each level has each other one to its right or in the row below.
type Counts = [[u32; LEVELS]; LEVELS];

/// For each of `side` x `side` cells and each of red, green and blue: contrast, dissimilarity,
/// homogeneity, energy, correlation, entropy and variance, each scaled to lie from 0 to 1.
pub fn describe(planes: &Planes, side: usize) -> Vec<f32> {
    let rgb = planes.rgb();
    let columns: Vec<_> = (0..side).map(|at| cells::span(rgb[0].width(), side, at)).collect();
    let mut vector = Vec::with_capacity(side * side * VALUES_PER_CELL);
    with_simd!(planes.level(), |simd| {
        for down in 0..side {
            let band = count(rgb, &columns, cells::span(rgb[0].height(), side, down));
            for matrices in band.as_flattened().chunks(LANES) {
                let statistics = statistics(&shares(simd, matrices));
                for lane in 0..matrices.len() {
                    vector.extend(statistics.iter().map(|statistic| statistic.block.get(lane)));
                }
            }
        }
    });
    vector
}

#[inline(always)]
fn level(value: u8) -> usize {
    usize::from(value) * LEVELS / 256
}

/// The counts of each cell in one band of rows.
#[inline(always)]
fn count(rgb: &[Plane<u8>; 3], columns: &[Range<usize>], rows: Range<usize>) -> Vec<[Counts; 3]> {
    let mut counts = vec![[Counts::default(); 3]; columns.len()];
    let mut tallier = Tallier::new(rgb[0].width(), columns);
    let mut tallies = [(); 3].map(|()| vec![0; rgb[0].width()]);
    for y in rows.clone() {
        for (channel, tallies) in rgb.iter().zip(&mut tallies) {
            let below = if y + 1 < rows.end { channel.row(y + 1) } else { &[] };
            tallier.tally(channel.row(y), below, tallies);
        }
        for (counts, span) in counts.iter_mut().zip(columns) {
            let pixels =
                |at: usize| rgb[at].row(y)[span.clone()].iter().zip(&tallies[at][span.clone()]);
            // Channels take turns, so that a run of one level does not wait on its own sums.
            for ((red, green), blue) in pixels(0).zip(pixels(1)).zip(pixels(2)) {
                for (counts, (&value, tally)) in counts.iter_mut().zip([red, green, blue]) {
                    for (count, new) in counts[level(value)].iter_mut().zip(tally.to_le_bytes()) {
                        *count += u32::from(new);
                    }
                }
            }
        }
    }
    counts
}

/// Counts the levels of each pixel's four neighbours, in one byte for each level.
struct Tallier {
    /// All ones at `x` if columns `x - 1` and `x` share a cell.
    joined: Vec<u64>,
    /// A 1 in the byte of each pixel's level, with a margin at each end: this row, and the next.
    marks: [Vec<u64>; 2],
}

impl Tallier {
    fn new(width: usize, columns: &[Range<usize>]) -> Self {
        let mut joined = vec![0; width + 1];
        for span in columns {
            joined[span.start + 1..span.end].fill(u64::MAX);
        }
        Self { joined, marks: [vec![0; width + 2], vec![0; width + 2]] }
    }

    #[inline(always)]
    fn tally(&mut self, row: &[u8], below: &[u8], tallies: &mut [u64]) {
        for (marks, values) in self.marks.iter_mut().zip([row, below]) {
            marks[1 + values.len()..].fill(0);
            for (mark, &value) in marks[1..].iter_mut().zip(values) {
                *mark = 1 << (8 * level(value));
            }
        }
        let width = tallies.len();
        let (to_left, to_right) = (&self.joined[..width], &self.joined[1..][..width]);
        let right = &self.marks[0][2..][..width];
        let below =
            [&self.marks[1][..width], &self.marks[1][1..][..width], &self.marks[1][2..][..width]];
        for x in 0..width {
            tallies[x] =
                (below[0][x] & to_left[x]) + below[1][x] + ((below[2][x] + right[x]) & to_right[x]);
        }
    }
}

/// The share of pairs that have levels `i` and `j` in either order, for `j` up to `i`.
type Shares<S> = [[Lanes<S>; LEVELS]; LEVELS];

/// Puts each matrix in a lane. One without pairs counts as flat.
#[inline(always)]
fn shares<S: Simd>(simd: S, matrices: &[Counts]) -> Shares<S> {
    let mut shares = [[Lanes::splat(simd, 0.0); LEVELS]; LEVELS];
    let mut total = Lanes::splat(simd, 0.0);
    for i in 0..LEVELS {
        for j in 0..=i {
            let mut pairs = Block::default();
            for (pairs, counts) in pairs.0.iter_mut().zip(matrices) {
                *pairs = counts[i][j] + if i == j { 0 } else { counts[j][i] };
            }
            shares[i][j] = pairs.on(simd).integers();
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
fn statistics<S: Simd>(shares: &Shares<S>) -> [Lanes<S>; STATISTICS] {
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
