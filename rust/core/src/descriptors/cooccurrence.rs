//! Statistics of co-occurrence matrices (Haralick, Shanmugam and Dinstein 1973), cell by cell.

use std::ops::Range;
use std::sync::LazyLock;

use super::cells;
use super::planes::Planes;
use crate::pixels::Pixels;

const LEVELS: usize = 8;
/// Seven statistics for each of red, green and blue.
pub const VALUES_PER_CELL: usize = 21;

/// How often each level has each other one to its right or in the row below.
type Counts = [[u32; LEVELS]; LEVELS];

/// n ln n for the counts of small cells, where logarithms would take most of the time.
static ENTROPY_TERMS: LazyLock<Vec<f64>> = LazyLock::new(|| (0..1024).map(entropy_term).collect());

fn entropy_term(count: u32) -> f64 {
    f64::from(count) * f64::from(count.max(1)).ln()
}

/// For each of `side` x `side` cells and each channel: contrast, dissimilarity, homogeneity,
/// energy, correlation, entropy and variance, each scaled to lie from 0 to 1.
pub fn describe(planes: &Planes, side: usize) -> Vec<f32> {
    let pixels = planes.pixels();
    let mut vector = Vec::with_capacity(side * side * VALUES_PER_CELL);
    compiled_for!(planes.level(), {
        for cell in 0..side * side {
            let columns = cells::span(pixels.width(), side, cell % side);
            let rows = cells::span(pixels.height(), side, cell / side);
            for counts in &count(pixels, columns, rows) {
                vector.extend(statistics(counts));
            }
        }
    });
    vector
}

#[inline(always)]
fn count(pixels: Pixels, columns: Range<usize>, rows: Range<usize>) -> [Counts; 3] {
    // A level is a 1 in one byte of eight. Four neighbours then add up to a row of counts.
    let level = |value: u8| usize::from(value) * LEVELS / 256;
    let tally = |pixel: Option<&[u8; 3]>, channel: usize| {
        pixel.map_or(0u64, |pixel| 1 << (8 * level(pixel[channel])))
    };
    let row = |y: usize| &pixels.rgb()[y * pixels.width()..][columns.clone()];
    let mut counts = [Counts::default(); 3];
    for y in rows.clone() {
        let (here, below) = (row(y), if y + 1 < rows.end { row(y + 1) } else { &[] });
        for (x, pixel) in here.iter().enumerate() {
            let neighbours =
                [here.get(x + 1), below.get(x.wrapping_sub(1)), below.get(x), below.get(x + 1)];
            for (channel, counts) in counts.iter_mut().enumerate() {
                let tallies: u64 = neighbours.iter().map(|&it| tally(it, channel)).sum();
                for (count, new) in
                    counts[level(pixel[channel])].iter_mut().zip(tallies.to_le_bytes())
                {
                    *count += u32::from(new);
                }
            }
        }
    }
    counts
}

/// The statistics of the matrix plus its transpose. A lone pixel has those of a flat cell.
#[inline(always)]
fn statistics(counts: &Counts) -> [f32; 7] {
    let terms = &*ENTROPY_TERMS;
    let (mut by_gap, mut by_level) = ([0; LEVELS], [0; LEVELS]);
    let (mut squares, mut entropy_terms) = (0, 0.0);
    for i in 0..LEVELS {
        for j in 0..=i {
            let count = counts[i][j] + counts[j][i];
            let copies = if i == j { 1 } else { 2 };
            by_gap[i - j] += copies * count;
            by_level[i] += count;
            by_level[j] += (copies - 1) * count;
            squares += u64::from(copies) * u64::from(count).pow(2);
            let term = terms.get(count as usize).copied().unwrap_or_else(|| entropy_term(count));
            entropy_terms += f64::from(copies) * term;
        }
    }
    let total: u32 = by_gap.iter().sum();
    if total == by_level.into_iter().fold(0, u32::max) {
        return [0.0, 0.0, 1.0, 1.0, 1.0, 0.0, 0.0];
    }

    let per_pair = 1.0 / f64::from(total);
    let mean = |counts: [u32; LEVELS], term: fn(f64) -> f64| {
        (0..).zip(counts).map(|(at, n)| f64::from(n) * term(f64::from(at))).sum::<f64>() * per_pair
    };
    let contrast = mean(by_gap, |gap| gap * gap);
    let variance = mean(by_level, |level| level * level) - mean(by_level, |level| level).powi(2);
    let correlation = 1.0 - contrast / (2.0 * variance);
    let widest = (LEVELS - 1) as f64;
    [
        contrast / (widest * widest),
        mean(by_gap, |gap| gap) / widest,
        mean(by_gap, |gap| 1.0 / (1.0 + gap * gap)),
        (squares as f64).sqrt() * per_pair,
        (correlation + 1.0) / 2.0,
        (f64::from(total).ln() - entropy_terms * per_pair) / ((LEVELS * LEVELS) as f64).ln(),
        variance / (widest * widest / 4.0),
    ]
    .map(|statistic| statistic as f32)
}
