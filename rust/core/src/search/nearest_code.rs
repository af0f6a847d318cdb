//! Search with k = 1 among a few short codes: the inner loop of vector quantisation.

use rayon::prelude::*;

use crate::matrix::Matrix;
use crate::metric::squared_l2;
use crate::pool::Job;
use crate::simd::{Level, vectorized};
use crate::{Error, Result};

const POINTS_PER_TASK: usize = 4096;

/// A codebook, ready to give each point its nearest code by [`squared_l2`]. Ties go to the first.
#[derive(Debug, Clone)]
pub struct NearestCode {
    level: Level,
    codes: Vec<f32>,
    columns: usize,
}

impl NearestCode {
    /// Copies the codes, one to a row.
    pub fn new(level: Level, codes: Matrix) -> Result<Self> {
        if codes.rows() == 0 {
            return Err(Error::Empty("codes"));
        }
        Ok(Self { level, codes: codes.values().to_vec(), columns: codes.columns() })
    }

    /// Writes each point's code to `nearest`, on this thread.
    pub fn assign(&self, points: Matrix, nearest: &mut [u32]) -> Result<()> {
        Error::check_size("columns", self.columns, points.columns())?;
        Error::check_size("points", nearest.len(), points.rows())?;
        vectorized(
            self.level,
            #[inline(always)]
            || {
                for (point, nearest) in nearest.iter_mut().enumerate() {
                    let mut least = f64::INFINITY;
                    *nearest = 0;
                    for (number, code) in self.codes.chunks_exact(self.columns).enumerate() {
                        let distance = squared_l2(points.row(point), code);
                        if distance < least {
                            (least, *nearest) = (distance, number as u32);
                        }
                    }
                }
            },
        );
        Ok(())
    }

    /// Each point's code, on all of the job's threads.
    pub fn assign_all(&self, job: &Job, points: Matrix) -> Result<Vec<u32>> {
        let mut nearest = vec![0; points.rows()];
        let batches = points.values().par_chunks(POINTS_PER_TASK * points.columns());
        batches.zip(nearest.par_chunks_mut(POINTS_PER_TASK)).try_for_each(|(batch, nearest)| {
            job.check()?;
            self.assign(Matrix::new(batch, points.columns())?, nearest)
        })?;
        Ok(nearest)
    }
}
