//! Matrix products, summed in one order whatever the batch and the number of threads.

use rayon::prelude::*;

use crate::matrix::Matrix;
use crate::pool::Job;
use crate::simd::{FloatProducts, Level, Simd, Stripe, WIDTH, pack, tile, with_simd};
use crate::{Error, Result};

/// Rows that meet a panel together.
pub(crate) const LINES: usize = 4;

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
        let lines: Vec<&[u32]> = lines.iter().map(|line| bytemuck::cast_slice(line)).collect();
        for first in (0..self.vectors).step_by(WIDTH) {
            let panel = &self.stripes[first / WIDTH * self.length..][..self.length];
            let count = WIDTH.min(self.vectors - first);
            let groups = lines.chunks(LINES).zip(results.chunks_mut(LINES * self.vectors));
            with_simd!(self.level, |simd| {
                for (lines, results) in groups {
                    let sums = against_panel(simd, panel, lines);
                    for (sums, row) in sums.iter().zip(results.chunks_mut(self.vectors)) {
                        row[first..][..count]
                            .copy_from_slice(bytemuck::cast_slice(&sums.0[..count]));
                    }
                }
            });
        }
    }
}

#[inline(always)]
fn against_panel<S: Simd>(simd: S, panel: &[Stripe], lines: &[&[u32]]) -> [Stripe; LINES] {
    let lines = std::array::from_fn(|at| lines[at.min(lines.len() - 1)]);
    let mut results = [Stripe::default(); LINES];
    for first in (0..WIDTH).step_by(2 * S::LANES) {
        let zeros = [[simd.splat(0); 2]; LINES];
        let sums = tile::<S, FloatProducts, 1, LINES>(simd, zeros, panel, first, lines);
        for (result, [low, high]) in results.iter_mut().zip(sums) {
            result.store(simd, first, low);
            result.store(simd, first + S::LANES, high);
        }
    }
    results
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
