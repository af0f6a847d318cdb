//! Where training starts: ridge regression on the labels, by conjugate gradients.

use super::gram::Gram;
use super::table::Table;
use crate::Result;
use crate::pool::Job;

/// Steps end when two in a row add less than this share to all that has been gained.
const TOLERANCE: f64 = 3e-4;
const MOST_STEPS: usize = 100;

/// Weights, as a coefficient for each row and class, with the scores that they give those rows.
#[derive(Debug, Clone)]
pub struct DualWeights {
    pub coefficients: Table,
    pub scores: Table,
}

impl DualWeights {
    /// Becomes `own * self + theirs * other`.
    pub fn scale_and_add(&mut self, own: f64, other: &Self, theirs: f64) {
        self.coefficients.scale_and_add(own, &other.coefficients, theirs);
        self.scores.scale_and_add(own, &other.scores, theirs);
    }

    /// The sum of the squares of the weights.
    pub fn squared_length(&self) -> f64 {
        self.coefficients.dot(&self.scores)
    }
}

/// Minimises the squared error of the scores plus `penalty` times the squared weights.
pub fn ridge(job: &Job, gram: &mut Gram, targets: Table, penalty: f64) -> Result<DualWeights> {
    let zeros = Table { blocks: vec![Default::default(); targets.blocks.len()], ..targets };
    let mut solution = DualWeights { coefficients: zeros.clone(), scores: zeros };
    let mut direction = solution.clone();
    let mut residual = DualWeights { scores: targets.clone(), coefficients: targets };
    let means = residual.coefficients.means();
    residual.coefficients.shift(&means, -1.0);

    let (mut previous, mut gained, mut last_gain) = (f64::INFINITY, 0.0, 0.0);
    for _ in 0..MOST_STEPS {
        gram.apply(job, &residual.coefficients, &mut residual.scores)?;
        let remaining = residual.squared_length();
        if remaining <= 0.0 {
            break;
        }
        direction.scale_and_add(remaining / previous, &residual, 1.0);
        previous = remaining;
        let curvature =
            direction.scores.dot(&direction.scores) + penalty * direction.squared_length();
        let step = remaining / curvature;
        solution.scale_and_add(1.0, &direction, step);
        let gain = step * remaining;
        if gain + last_gain < TOLERANCE * gained {
            break;
        }
        (gained, last_gain) = (gained + gain, gain);
        residual.coefficients.scale_and_add(1.0, &direction.scores, -step);
        residual.coefficients.scale_and_add(1.0, &direction.coefficients, -step * penalty);
    }
    solution.scores.shift(&means, 1.0);
    Ok(solution)
}
