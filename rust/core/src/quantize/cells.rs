//! The cells of a codebook: what the points nearest to each code add up to.

use std::ops::Range;

use rayon::prelude::*;

use crate::matrix::Matrix;
use crate::pool::Job;
use crate::search::NearestCode;
use crate::simd::{Level, vectorized};
use crate::{Error, Result};

/// Points in one task. Sums are taken task by task, so this fixes their order.
const TASK_POINTS: usize = 1024;
/// The most tasks whose sums are held at once.
const MOST_TASKS: usize = 64;
/// Points searched at once. They stay in the first-level cache until they are added up.
const BATCH_POINTS: usize = 256;
const LANES: usize = 8;

/// Points drawn at random, or all of them.
#[derive(Clone, Copy)]
pub(super) struct Sample<'a> {
    points: Matrix<'a>,
    size: usize,
    seed: u64,
}

impl<'a> Sample<'a> {
    /// All the points, if there are no more than `size`.
    pub fn of(points: Matrix<'a>, size: usize, seed: u64) -> Self {
        Self { points, size: size.min(points.rows()), seed }
    }

    /// A part of the sample, which is the same whoever asks for it.
    fn batch<'b>(&'b self, part: Range<usize>, buffer: &'b mut Vec<f32>) -> Result<Matrix<'b>> {
        let (rows, columns) = (self.points.rows(), self.points.columns());
        if self.size == rows {
            return Matrix::new(
                &self.points.values()[part.start * columns..part.end * columns],
                columns,
            );
        }
        let mut random = fastrand::Rng::with_seed(self.seed ^ part.start as u64);
        let drawn: Vec<_> =
            part.map(|_| self.points.row(random.u64(..rows as u64) as usize)).collect();
        // Touching the rows in a tight loop overlaps their cache misses, which copying would not.
        let ends = drawn.iter().map(|row| row[0].to_bits() ^ row[columns - 1].to_bits());
        std::hint::black_box(ends.fold(0, |all, bits| all ^ bits));
        buffer.clear();
        drawn.iter().for_each(|row| buffer.extend_from_slice(row));
        Matrix::new(buffer, columns)
    }
}

/// One column of one cell.
pub(super) struct Column {
    /// The way from the code to the points' mean.
    pub shift: f64,
    /// The sum of the points' squared distances from their mean.
    pub scatter: f64,
}

/// Sums over each cell. They are of offsets from the code, which stay accurate far from the origin.
pub(super) struct Cells {
    columns: usize,
    pub sizes: Vec<usize>,
    /// Codes by columns.
    offsets: Vec<f64>,
    /// Codes by columns.
    squares: Vec<f64>,
}

impl Cells {
    /// Gives each point to its nearest code.
    pub fn of(job: &Job, sample: Sample, codes: Matrix) -> Result<Self> {
        let level = Level::chosen()?;
        let search = NearestCode::new(level, codes)?;
        let task_points = sample.size.div_ceil(MOST_TASKS).max(TASK_POINTS).max(8 * codes.rows());
        let tasks = (0..sample.size).into_par_iter().step_by(task_points).map(|first| {
            let (mut cells, mut buffer) = (Self::empty(codes), Vec::new());
            let (mut nearest, end) = ([0; BATCH_POINTS], sample.size.min(first + task_points));
            for start in (first..end).step_by(BATCH_POINTS) {
                job.check()?;
                let batch = sample.batch(start..end.min(start + BATCH_POINTS), &mut buffer)?;
                let nearest = &mut nearest[..batch.rows()];
                search.assign(batch, nearest)?;
                vectorized(
                    level,
                    #[inline(always)]
                    || cells.take(batch, nearest, codes),
                );
            }
            Ok(cells)
        });
        tasks
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .reduce(Self::merged)
            .ok_or(Error::Empty("points"))
    }

    fn empty(codes: Matrix) -> Self {
        let zeros = vec![0.0; codes.values().len()];
        let sizes = vec![0; codes.rows()];
        Self { columns: codes.columns(), sizes, offsets: zeros.clone(), squares: zeros }
    }

    #[inline(always)]
    fn take(&mut self, points: Matrix, nearest: &[u32], codes: Matrix) {
        for (point, &cell) in points.values().chunks_exact(self.columns).zip(nearest) {
            let cell = cell as usize;
            self.sizes[cell] += 1;
            let span = cell * self.columns..(cell + 1) * self.columns;
            let (offsets, squares) = (&mut self.offsets[span.clone()], &mut self.squares[span]);
            let code = codes.row(cell);
            let mut done = 0;
            while done + LANES <= point.len() {
                add::<LANES>(done, point, code, offsets, squares);
                done += LANES;
            }
            if done + 4 <= point.len() {
                add::<4>(done, point, code, offsets, squares);
                done += 4;
            }
            (done..point.len()).for_each(|at| add::<1>(at, point, code, offsets, squares));
        }
    }

    fn merged(mut self, other: Self) -> Self {
        self.sizes.iter_mut().zip(other.sizes).for_each(|(own, theirs)| *own += theirs);
        self.offsets.iter_mut().zip(other.offsets).for_each(|(own, theirs)| *own += theirs);
        self.squares.iter_mut().zip(other.squares).for_each(|(own, theirs)| *own += theirs);
        self
    }

    pub fn columns(&self, cell: usize) -> impl Iterator<Item = Column> {
        let span = cell * self.columns..(cell + 1) * self.columns;
        let per_point = 1.0 / self.sizes[cell].max(1) as f64;
        self.offsets[span.clone()].iter().zip(&self.squares[span]).map(move |(offset, square)| {
            let scatter = square - offset * offset * per_point;
            // Equal points leave only rounding, which must not pass for a cell worth splitting.
            let scatter = if scatter > 1e-10 * square { scatter } else { 0.0 };
            Column { shift: offset * per_point, scatter }
        })
    }

    /// A cell's distortion once its code is at its mean.
    pub fn scatter(&self, cell: usize) -> f64 {
        self.columns(cell).map(|column| column.scatter).sum()
    }

    /// Whether moving the codes to their means lowers distortion by at most this share.
    pub fn is_settled(&self, tolerance: f64) -> bool {
        let after: f64 = (0..self.sizes.len()).map(|cell| self.scatter(cell)).sum();
        after >= (1.0 - tolerance) * self.squares.iter().sum::<f64>()
    }
}

/// Adds `N` columns of a point to its cell. A fixed `N` makes this one vector operation.
#[inline(always)]
fn add<const N: usize>(
    at: usize,
    point: &[f32],
    code: &[f32],
    sums: &mut [f64],
    squares: &mut [f64],
) {
    let (point, code) = (&point[at..at + N], &code[at..at + N]);
    let offsets: [f64; N] = std::array::from_fn(|i| f64::from(point[i]) - f64::from(code[i]));
    sums[at..at + N].iter_mut().zip(offsets).for_each(|(sum, offset)| *sum += offset);
    squares[at..at + N].iter_mut().zip(offsets).for_each(|(sum, offset)| *sum += offset * offset);
}

/// The mean squared distance from each point to its nearest code.
pub fn distortion(job: &Job, points: Matrix, codes: Matrix) -> Result<f64> {
    let cells = Cells::of(job, Sample::of(points, points.rows(), 0), codes)?;
    Ok(cells.squares.iter().sum::<f64>() / points.rows() as f64)
}
