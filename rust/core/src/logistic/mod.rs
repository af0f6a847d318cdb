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

use std::iter::from_fn;
use std::sync::Mutex;

use rayon::prelude::*;

use crate::matrix::Matrix;
use crate::pool::Job;
use crate::products::{LINES, Panels};
use crate::simd::{Level, vectorized};
use crate::{Error, Result};
use descent::Descent;

/// Enough regressions to pay for reading the shared inputs from memory.
const MOST_TOGETHER: usize = 32;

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
    let (regressions, threads) = (problem.targets.rows(), rayon::current_num_threads());
    let together =
        regressions.div_ceil(threads).next_multiple_of(LINES).clamp(LINES, MOST_TOGETHER);
    let mut coefficients = vec![0.0; regressions * problem.coefficients()];
    let waiting = Mutex::new(coefficients.chunks_mut(problem.coefficients()).enumerate());
    let take_next = || waiting.lock().expect("taking one cannot panic").next();
    (0..threads.min(regressions.div_ceil(together)))
        .into_par_iter()
        .try_for_each(|_| fit_together(job, problem, shared.as_ref(), together, take_next))?;
    Ok(coefficients)
}

/// Fits up to `together` regressions at a time. `take_next` gives the number of one that waits, and
/// the place for its coefficients. It replaces each that ends, so that the products stay large.
fn fit_together<'a>(
    job: &Job,
    problem: Problem,
    shared: Option<&SharedInputs>,
    together: usize,
    take_next: impl Fn() -> Option<(usize, &'a mut [f32])>,
) -> Result<()> {
    let (level, photos, columns) = (Level::chosen()?, problem.photos(), problem.shared_columns());
    let mut running: Vec<(Descent, &mut [f32])> = Vec::new();
    let mut slopes = vec![0.0; together * columns];
    let mut changes = vec![0.0; together * photos];
    loop {
        job.check()?;
        for (descent, result) in running.extract_if(.., |(descent, _)| descent.is_done()) {
            result.iter_mut().zip(descent.coefficients()).for_each(|(out, value)| *out = value);
        }
        for (regression, result) in from_fn(&take_next).take(together - running.len()) {
            running.push((Descent::new(problem, regression), result));
        }
        if running.is_empty() {
            return Ok(());
        }
        let mut active: Vec<&mut Descent> =
            running.iter_mut().map(|(descent, _)| descent).collect();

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
