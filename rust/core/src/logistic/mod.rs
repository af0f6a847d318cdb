//! Logistic regression with a Gaussian prior and an offset: the one solver that kintag has.
//!
//! It fits many regressions over the same photos, usually one for each word. In each of them
//!
//! ```text
//! log-odds = offset + shared inputs . coefficients + bias + own inputs . coefficients
//! loss     = sum of weight * cross-entropy(target, log-odds) + sum of (coefficient / deviation)² / 2
//! ```
//!
//! Each is minimised by L-BFGS. Several take their steps together, so that a step costs two matrix
//! products for all of them, but no result depends on which others were fitted beside it.

mod descent;
mod lbfgs;

use rayon::prelude::*;

use crate::matrix::Matrix;
use crate::pool::Job;
use crate::products::{LINES, Panels};
use crate::simd::{Level, vectorized};
use crate::{Error, Result};
use descent::Descent;

/// Enough regressions to pay for reading the shared inputs from memory.
const MOST_PER_TASK: usize = 32;

/// Regressions over the same photos. Matrices are regressions by photos, unless said otherwise.
#[derive(Debug, Clone, Copy)]
pub struct Problem<'a> {
    /// Photos by columns: the inputs that all regressions share.
    pub shared: Option<Matrix<'a>>,
    /// The inputs whose values differ from one regression to the next.
    pub own: &'a [Matrix<'a>],
    /// The log-odds while every coefficient is zero.
    pub offsets: Matrix<'a>,
    /// 1 for yes, 0 for no, or any chance between them.
    pub targets: Matrix<'a>,
    /// How much each photo counts. At 0 it plays no part.
    pub weights: Matrix<'a>,
    /// For each regression, the prior's deviations: of the shared inputs' coefficients, of the
    /// bias, and of each own input's coefficient.
    pub deviations: Matrix<'a>,
    /// A regression is done once two steps in a row have each lowered its loss by less than this.
    pub tolerance: f32,
}

impl Problem<'_> {
    /// The number of coefficients in a regression: the shared inputs', the bias, and its own inputs'.
    pub fn coefficients(&self) -> usize {
        self.shared_columns() + 1 + self.own.len()
    }

    fn shared_columns(&self) -> usize {
        self.shared.map_or(0, |shared| shared.columns())
    }

    fn photos(&self) -> usize {
        self.targets.columns()
    }

    fn check(&self) -> Result<()> {
        for matrix in self.own.iter().chain([&self.offsets, &self.weights]) {
            Error::check_size("regressions", self.targets.rows(), matrix.rows())?;
            Error::check_size("photos", self.photos(), matrix.columns())?;
        }
        let shared_rows = self.shared.map_or(self.photos(), |shared| shared.rows());
        Error::check_size("rows of shared inputs", self.photos(), shared_rows)?;
        Error::check_size("rows of deviations", self.targets.rows(), self.deviations.rows())?;
        Error::check_size("deviations", 2 + self.own.len(), self.deviations.columns())
    }
}

/// The shared inputs, packed for both of a step's products.
struct SharedInputs {
    by_photo: Panels,
    by_column: Panels,
}

/// The most probable coefficients, as regressions by [`Problem::coefficients`].
pub fn fit(job: &Job, problem: Problem) -> Result<Vec<f32>> {
    problem.check()?;
    let shared = match problem.shared {
        Some(matrix) => Some(SharedInputs {
            by_photo: Panels::of_rows(matrix)?,
            by_column: Panels::of_columns(matrix)?,
        }),
        None => None,
    };
    let regressions: Vec<usize> = (0..problem.targets.rows()).collect();
    let per_thread = regressions.len().div_ceil(rayon::current_num_threads());
    let per_task = per_thread.next_multiple_of(LINES).clamp(LINES, MOST_PER_TASK);
    let tasks = regressions.par_chunks(per_task);
    let fitted = tasks.map(|some| fit_together(job, problem, shared.as_ref(), some));
    Ok(fitted.collect::<Result<Vec<_>>>()?.concat())
}

fn fit_together(
    job: &Job,
    problem: Problem,
    shared: Option<&SharedInputs>,
    regressions: &[usize],
) -> Result<Vec<f32>> {
    let (level, photos, columns) = (Level::chosen()?, problem.photos(), problem.shared_columns());
    let mut descents: Vec<Descent> =
        regressions.iter().map(|&regression| Descent::new(problem, regression)).collect();
    let mut slopes = vec![0.0; descents.len() * columns];
    let mut changes = vec![0.0; descents.len() * photos];
    loop {
        job.check()?;
        let mut active: Vec<&mut Descent> =
            descents.iter_mut().filter(|it| !it.is_done()).collect();
        if active.is_empty() {
            return Ok(descents.iter().flat_map(Descent::coefficients).collect());
        }

        if let Some(shared) = shared {
            let errors: Vec<&[f32]> = active.iter().map(|it| it.errors()).collect();
            shared.by_column.multiply(&errors, &mut slopes[..active.len() * columns]);
        }
        for (at, descent) in active.iter_mut().enumerate() {
            vectorized(
                level,
                #[inline(always)]
                || descent.choose_direction(&slopes[at * columns..][..columns]),
            );
        }

        if let Some(shared) = shared {
            let directions: Vec<&[f32]> = active.iter().map(|it| it.shared_direction()).collect();
            shared.by_photo.multiply(&directions, &mut changes[..active.len() * photos]);
        }
        for (descent, changes) in active.iter_mut().zip(changes.chunks(photos)) {
            vectorized(
                level,
                #[inline(always)]
                || descent.step(changes),
            );
        }
    }
}
