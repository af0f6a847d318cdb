//! Matrix products, summed in one order whatever the batch and the number of threads.

use rayon::prelude::*;

use crate::matrix::Matrix;
use crate::metric::squared_length;
use crate::pool::Job;
use crate::simd::{
    FloatProducts, Level, Simd, Stripe, Trickle, WIDTH, has_many_registers, pack, tile_and,
    with_simd,
};
use crate::{Error, Result};

/// The fewest rows that meet a panel together.
pub(crate) const LINES: usize = 4;

/// This much of a panel, 16 KB, stays in the first cache while every line passes over it.
const STRIPES_AT_ONCE: usize = 128;

/// Few enough rows to stay in the cache while every panel passes over them.
const ROWS_PER_TASK: usize = 128;

/// Vectors of one length, laid out so that a register follows several of them at once.
#[derive(Debug)]
pub(crate) struct Panels {
    level: Level,
    vectors: usize,
    length: usize,
    /// A panel of `length` stripes for each [`WIDTH`] vectors.
    stripes: Vec<Stripe>,
}

impl Panels {
    /// The rows of a matrix.
    pub fn of_rows(matrix: Matrix<f32>) -> Result<Self> {
        let mut panels = Self::zeros(matrix.rows(), matrix.columns())?;
        let rows: Vec<&[u32]> =
            bytemuck::cast_slice(matrix.values()).chunks(matrix.columns()).collect();
        for (panel, rows) in panels.stripes.chunks_mut(matrix.columns()).zip(rows.chunks(WIDTH)) {
            with_simd!(panels.level, |simd| pack(simd, rows, panel));
        }
        Ok(panels)
    }

    /// The columns of a matrix.
    pub fn of_columns(matrix: Matrix<f32>) -> Result<Self> {
        let mut panels = Self::zeros(matrix.columns(), matrix.rows())?;
        for row in 0..matrix.rows() {
            for (panel, values) in matrix.row(row).chunks(WIDTH).enumerate() {
                let stripe = &mut panels.stripes[panel * matrix.rows() + row];
                stripe.0[..values.len()].copy_from_slice(bytemuck::cast_slice(values));
            }
        }
        Ok(panels)
    }

    fn zeros(vectors: usize, length: usize) -> Result<Self> {
        let stripes = vec![Stripe::default(); vectors.div_ceil(WIDTH) * length];
        Ok(Self { level: Level::chosen()?, vectors, length, stripes })
    }

    /// The dot product of each line with each vector, as lines by vectors.
    pub fn multiply(&self, lines: &[&[f32]], results: &mut [f32]) {
        let mut lines: Vec<&[u32]> = lines.iter().map(|line| bytemuck::cast_slice(line)).collect();
        // A tile needs all of its lines, so the last is repeated to fill it.
        let Some(&last) = lines.last() else { return };
        lines.resize(lines.len().next_multiple_of(LINES), last);

        let mut sums = vec![Stripe::default(); lines.len()];
        for first in (0..self.vectors).step_by(WIDTH) {
            let panel = &self.stripes[first / WIDTH * self.length..][..self.length];
            sums.fill(Stripe::default());
            with_simd!(self.level, |simd| add_panel(simd, panel, &lines, &mut sums));
            let count = WIDTH.min(self.vectors - first);
            for (sums, row) in sums.iter().zip(results.chunks_mut(self.vectors)) {
                row[first..][..count].copy_from_slice(bytemuck::cast_slice(&sums.0[..count]));
            }
        }
    }
}

/// Adds to `sums` the products of a panel with each line. There is a multiple of [`LINES`] of them.
#[inline(always)]
fn add_panel<S: Simd>(simd: S, panel: &[Stripe], lines: &[&[u32]], sums: &mut [Stripe]) {
    const MORE_LINES: usize = 2 * LINES;
    let mut in_large_tiles = 0;
    if has_many_registers(simd) {
        in_large_tiles = lines.len() / MORE_LINES * MORE_LINES;
    }
    let (large_lines, small_lines) = lines.split_at(in_large_tiles);
    let (large_sums, small_sums) = sums.split_at_mut(in_large_tiles);
    let tiles = large_lines.len() / MORE_LINES + small_lines.len() / LINES;
    let steps = tiles * STRIPES_AT_ONCE * WIDTH / (2 * S::LANES);

    for (at, stripes) in panel.chunks(STRIPES_AT_ONCE).enumerate() {
        let start = at * STRIPES_AT_ONCE;
        let mut next = Trickle::after(stripes, STRIPES_AT_ONCE * size_of::<Stripe>(), steps);
        add_tiles::<S, MORE_LINES>(simd, stripes, start, large_lines, large_sums, &mut next);
        add_tiles::<S, LINES>(simd, stripes, start, small_lines, small_sums, &mut next);
    }
}

/// Adds the products of `stripes` with the lines' values from `start` on, `COUNT` lines at a time.
#[inline(always)]
fn add_tiles<S: Simd, const COUNT: usize>(
    simd: S,
    stripes: &[Stripe],
    start: usize,
    lines: &[&[u32]],
    sums: &mut [Stripe],
    next: &mut Trickle,
) {
    for (lines, sums) in lines.as_chunks::<COUNT>().0.iter().zip(sums.as_chunks_mut::<COUNT>().0) {
        for first in (0..WIDTH).step_by(2 * S::LANES) {
            let second = first + S::LANES;
            let mut values = *lines;
            let mut before = [[simd.splat(0); 2]; COUNT];
            for at in 0..COUNT {
                values[at] = &lines[at][start..];
                before[at] = [sums[at].load(simd, first), sums[at].load(simd, second)];
            }
            let fetch = || next.step();
            let after =
                tile_and::<S, FloatProducts, 1, COUNT>(simd, before, stripes, first, values, fetch);
            for (sum, [low, high]) in sums.iter_mut().zip(after) {
                sum.store(simd, first, low);
                sum.store(simd, second, high);
            }
        }
    }
}

/// The dot product of each row of `left` with each of `right`, as rows of `left` by rows of `right`.
pub fn products(job: &Job, left: Matrix<f32>, right: Matrix<f32>) -> Result<Vec<f32>> {
    Error::check_size("columns", left.columns(), right.columns())?;
    let panels = Panels::of_rows(right)?;
    let lines: Vec<&[f32]> = left.values().chunks(left.columns()).collect();
    let mut results = vec![0.0; left.rows() * right.rows()];
    let per_task = ROWS_PER_TASK * right.rows().max(1);
    let tasks = results.par_chunks_mut(per_task).zip(lines.par_chunks(ROWS_PER_TASK));
    tasks.try_for_each(|(results, lines)| {
        job.check()?;
        panels.multiply(lines, results);
        Ok(())
    })?;
    Ok(results)
}

/// Each row scaled to length 1, so that its products are cosines. A row of zeros stays as it is.
pub fn unit_rows(matrix: Matrix<f32>) -> Result<Vec<f32>> {
    let mut scaled = matrix.values().to_vec();
    with_simd!(Level::chosen()?, |_simd| {
        for row in scaled.chunks_mut(matrix.columns()) {
            let length = squared_length(row, 0.0).sqrt() as f32;
            if length > 0.0 {
                for value in row {
                    *value /= length;
                }
            }
        }
    });
    Ok(scaled)
}
