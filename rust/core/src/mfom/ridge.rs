//! Where training starts: ridge regression on the labels, by conjugate gradients.

use super::gram::Gram;
use super::table::Table;
use crate::Result;
use crate::pool::Job;

/// Steps end when the gradient has shrunk by this factor. It is only a start.
const TOLERANCE: f64 = 1e-3;
const MOST_STEPS: usize = 100;

/// Weights, as a coefficient for each row and class, with the scores that they give those rows.
#[derive(Debug, Clone)]
pub struct Weights {
    pub coefficients: Table,
    pub scores: Table,
}

impl Weights {
    /// Becomes `own * self + theirs * other`.
    pub fn blend(&mut self, own: f64, other: &Self, theirs: f64) {
        self.coefficients.blend(own, &other.coefficients, theirs);
        self.scores.blend(own, &other.scores, theirs);
    }

    /// The sum of the squares of the weights.
    pub fn squared_length(&self) -> f64 {
        self.coefficients.dot(&self.scores)
    }
}

/// Minimises the squared error of the scores plus `penalty` times the squared weights.
pub fn ridge(job: &Job, gram: &Gram, targets: Table, penalty: f64) -> Result<Weights> {
    let zeros = Table { lanes: vec![Default::default(); targets.lanes.len()], ..targets };
    let mut solution = Weights { coefficients: zeros.clone(), scores: zeros };
    let mut direction = solution.clone();
    let mut residual = Weights { scores: targets.clone(), coefficients: targets };
    let means = residual.coefficients.means();
    residual.coefficients.shift(&means, -1.0);

    let (mut previous, mut enough) = (f64::INFINITY, None);
    for _ in 0..MOST_STEPS {
        gram.apply(job, &residual.coefficients, &mut residual.scores)?;
        let remaining = residual.squared_length();
        if remaining <= *enough.get_or_insert(remaining.max(0.0) * TOLERANCE * TOLERANCE) {
            break;
        }
        direction.blend(remaining / previous, &residual, 1.0);
        previous = remaining;
        let curvature =
            direction.scores.dot(&direction.scores) + penalty * direction.squared_length();
        let step = remaining / curvature;
        solution.blend(1.0, &direction, step);
        residual.coefficients.blend(1.0, &direction.scores, -step);
        residual.coefficients.blend(1.0, &direction.coefficients, -step * penalty);
    }
    solution.scores.shift(&means, 1.0);
    Ok(solution)
}
