//! Byte sketches: a part rounded to a grid of 256 levels in each column.
//!
//! All columns share one step, so the L1 or L2 distance between two rows' bytes is that between
//! their grid points, in steps. A sketch's header holds the distance from the row to its grid
//! point. By the triangle inequality, two such errors bound the error of a comparison, however
//! badly the grid fits: an outlier is clamped, gets a large error, and is always rescored.

use super::floats::{rounding_error, write_point};
use super::header::{ERROR, HEADER};
use super::layout::Part;
use crate::matrix::Matrix;
use crate::metric::{Metric, sum};
use crate::simd::{Level, vectorized};

const TOP: f32 = 255.0;

/// The most rows that a grid is fitted to.
const SAMPLE: usize = 1024;

/// One sampled value in this many, at each end of a column, may be an outlier.
const TRIM: usize = 128;

/// Room for values that the sample missed.
const HEADROOM: f32 = 1.05;

/// Bounds what float32 loses in placing one value, in steps: three roundings of up to 255.
const PLACING_ERROR: f64 = 1.0 / 16384.0;

/// A step, and each column's lowest level.
#[derive(Debug, Clone, Copy)]
pub(super) struct CodeGrid<'a> {
    pub step: f32,
    offsets: &'a [f32],
}

impl<'a> CodeGrid<'a> {
    /// The grid of `part` among a segment's `grids`.
    pub fn of(part: &Part, grids: &'a [f32]) -> Self {
        let values = &grids[part.grid.clone()];
        Self { step: values[0], offsets: &values[1..] }
    }

    /// Writes the part's sketch of each of `rows` into its row of `codes`.
    pub fn encode(self, level: Level, part: &Part, rows: Matrix, codes: &mut [u32]) {
        let words = codes.len() / rows.rows();
        let in_units = self.step == 1.0 && self.offsets.iter().all(|&offset| offset == 0.0);
        let can_be_whole = in_units && !part.metric.is_angular();
        let is_l1 = part.metric == Metric::L1;
        let mut point = vec![0.0; self.offsets.len()];
        vectorized(
            level,
            #[inline(always)]
            || {
                for (row, codes) in codes.chunks_exact_mut(words).enumerate() {
                    let (header, bytes) = codes[part.words.clone()].split_at_mut(HEADER);
                    let bytes: &mut [u8] = bytemuck::cast_slice_mut(bytes);
                    self.place(part, part.of(rows.row(row)), &mut point);
                    round(&mut point, bytes);
                    let is_whole =
                        can_be_whole && point.iter().fold(true, |all, &miss| all & (miss == 0.0));
                    let error = if is_whole { 0.0 } else { self.error(part, &point) };
                    let mut constant = 0;
                    for x in bytes.iter().map(|&byte| i32::from(byte)) {
                        constant += if is_l1 { x } else { x * (x - 256) };
                    }
                    header.copy_from_slice(&[error.to_bits(), constant as u32]);
                }
            },
        );
    }

    /// Writes where the part's `values` lie, in steps from each column's lowest level.
    #[inline(always)]
    pub fn place(self, part: &Part, values: &[f32], point: &mut [f32]) {
        write_point(part, values, point);
        let per_step = 1.0 / self.step;
        for (value, &offset) in point.iter_mut().zip(self.offsets) {
            *value = (*value - offset) * per_step;
        }
    }

    /// The error, in steps, of a sketch whose levels missed their places by `misses`.
    #[inline(always)]
    pub fn error(self, part: &Part, misses: &[f32]) -> f32 {
        let columns = misses.len() as f64;
        let (missed, placings) = if part.metric == Metric::L1 {
            (sum(misses, misses, |miss, _| miss.abs()), columns)
        } else {
            (sum(misses, misses, |miss, _| miss * miss).sqrt(), columns.sqrt())
        };
        let slack =
            PLACING_ERROR * placings + f64::from(rounding_error(part)) / f64::from(self.step);
        (missed + slack) as f32 * (1.0 + 8.0 * f32::EPSILON)
    }
}

/// Writes the level of each place in `point` to `bytes`, and leaves in `point` what it missed by.
#[inline(always)]
fn round(point: &mut [f32], bytes: &mut [u8]) {
    // Adding 2²³ rounds to a whole number, and leaves that number in the lowest bits.
    const ROUNDER: f32 = 8_388_608.0;
    let (bytes, padding) = bytes.split_at_mut(point.len());
    for (place, byte) in point.iter_mut().zip(bytes) {
        let rounded = place.clamp(0.0, TOP) + ROUNDER;
        (*place, *byte) = (*place - (rounded - ROUNDER), rounded.to_bits() as u8);
    }
    padding.fill(0);
}

/// Whether a sketch's bytes are the part's very values, whichever segment's grid it came from.
#[inline(always)]
pub(super) fn is_whole(sketch: &[u32]) -> bool {
    sketch[ERROR] == 0
}

/// Writes a grid that suits the part of these rows, of which there is at least one.
pub(super) fn fit_grid(level: Level, part: &Part, rows: Matrix, grid: &mut [f32]) {
    let sampled = rows.rows().min(SAMPLE);
    let mut point = vec![0.0; part.coordinates()];
    let mut extremes = Extremes::new(point.len(), 1 + sampled / TRIM);
    let mut whole = !part.metric.is_angular();
    vectorized(
        level,
        #[inline(always)]
        || {
            for row in (0..sampled).map(|at| at * rows.rows() / sampled) {
                write_point(part, part.of(rows.row(row)), &mut point);
                whole &= point.iter().fold(true, |all, &x| all & (x.clamp(0.0, TOP).floor() == x));
                extremes.update(&point);
            }
        },
    );
    if whole {
        grid.fill(0.0);
        grid[0] = 1.0;
        return;
    }
    let ranges = extremes.fenced_ranges();
    let widest = ranges.iter().map(|(low, high)| high - low).fold(0.0, f32::max);
    let step = (HEADROOM * widest / TOP).clamp(1e-30, 1e30);
    grid[0] = step;
    for (offset, (low, high)) in grid[1..].iter_mut().zip(ranges) {
        // Centred, but with the lowest value on a level: in a histogram it is the commonest.
        let spare = ((TOP - (high - low) / step) / 2.0).floor().max(0.0);
        *offset = (low - spare * step).max(f32::MIN);
    }
}

/// Each column's few lowest and highest values so far, the most extreme first.
struct Extremes {
    lowest: Vec<Vec<f32>>,
    highest: Vec<Vec<f32>>,
}

impl Extremes {
    fn new(columns: usize, kept: usize) -> Self {
        Self {
            lowest: vec![vec![f32::INFINITY; columns]; kept],
            highest: vec![vec![f32::NEG_INFINITY; columns]; kept],
        }
    }

    #[inline(always)]
    fn update(&mut self, point: &[f32]) {
        let mut passed = point.to_vec();
        for lowest in &mut self.lowest {
            for (kept, passed) in lowest.iter_mut().zip(&mut passed) {
                (*kept, *passed) = (kept.min(*passed), kept.max(*passed));
            }
        }
        passed.copy_from_slice(point);
        for highest in &mut self.highest {
            for (kept, passed) in highest.iter_mut().zip(&mut passed) {
                (*kept, *passed) = (kept.max(*passed), kept.min(*passed));
            }
        }
    }

    /// Each column's range without its far outliers: the trimmed range, widened at each end by at
    /// most the widest trimmed range of any column.
    fn fenced_ranges(&self) -> Vec<(f32, f32)> {
        let inner = self.lowest.len() - 1;
        let trimmed = || self.lowest[inner].iter().zip(&self.highest[inner]);
        let widest = trimmed().map(|(low, high)| high - low).fold(0.0, f32::max);
        let fence = if widest > 0.0 { widest } else { f32::INFINITY };
        let ends = self.lowest[0].iter().zip(&self.highest[0]);
        ends.zip(trimmed())
            .map(|((least, most), (low, high))| (least.max(low - fence), most.min(high + fence)))
            .collect()
    }
}
