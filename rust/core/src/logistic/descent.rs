//! The state of one regression while L-BFGS minimises its loss.
//!
//! Coefficients are kept in units of their prior deviations, so the prior's gradient is the point.

use super::Problem;
use super::lbfgs::{History, add_scaled};
use crate::elementary::{dot, sigmoid};

const MOST_STEPS: usize = 300;
const MOST_TRIALS_ON_A_LINE: usize = 30;
/// A line search ends when this share of the slope is left.
const SLOPE_LEFT: f32 = 0.02;

pub(super) struct Descent<'a> {
    own: Vec<&'a [f32]>,
    targets: &'a [f32],
    weights: &'a [f32],
    tolerance: f32,

    /// The index of the bias, which follows the shared inputs' coefficients.
    bias: usize,
    // For each coefficient.
    deviations: Vec<f32>,
    point: Vec<f32>,
    gradient: Vec<f32>,
    direction: Vec<f32>,

    // For each photo.
    log_odds: Vec<f32>,
    /// How the log-odds change along the direction.
    changes: Vec<f32>,
    /// The first and second derivatives of the loss by the log-odds.
    errors: Vec<f32>,
    curvatures: Vec<f32>,

    history: History,
    last_length: f32,
    steps: usize,
    small_gains: usize,
}

impl<'a> Descent<'a> {
    pub fn new(problem: Problem<'a>, regression: usize) -> Self {
        let given = problem.deviations.row(regression);
        let mut deviations = vec![given[0]; problem.shared_columns()];
        deviations.extend(&given[1..]);
        let mut descent = Self {
            own: problem.own.iter().map(|input| input.row(regression)).collect(),
            targets: problem.targets.row(regression),
            weights: problem.weights.row(regression),
            tolerance: problem.tolerance,
            bias: problem.shared_columns(),
            point: vec![0.0; deviations.len()],
            gradient: Vec::new(),
            direction: Vec::new(),
            deviations,
            log_odds: problem.offsets.row(regression).to_vec(),
            changes: vec![0.0; problem.photos()],
            errors: vec![0.0; problem.photos()],
            curvatures: vec![0.0; problem.photos()],
            history: History::default(),
            last_length: 0.0,
            steps: 0,
            small_gains: 0,
        };
        descent.measure_errors(0.0);
        descent
    }

    pub fn is_done(&self) -> bool {
        self.small_gains == 2 || self.steps == MOST_STEPS
    }

    pub fn errors(&self) -> &[f32] {
        &self.errors
    }

    pub fn shared_direction(&self) -> &[f32] {
        &self.direction[..self.bias]
    }

    pub fn coefficients(&self) -> impl Iterator<Item = f32> {
        self.point.iter().zip(&self.deviations).map(|(value, deviation)| value * deviation)
    }

    /// `shared_slopes` has the dot product of each shared input with the errors.
    #[inline(always)]
    pub fn choose_direction(&mut self, shared_slopes: &[f32]) {
        let mut gradient = shared_slopes.to_vec();
        gradient.push(self.errors.iter().sum());
        for input in &self.own {
            gradient.push(dot(input, &self.errors));
        }
        for ((slope, deviation), value) in
            gradient.iter_mut().zip(&self.deviations).zip(&self.point)
        {
            *slope = *slope * deviation + value;
        }
        if self.steps > 0 {
            let movement = self.direction.iter().map(|value| value * self.last_length).collect();
            let change = gradient.iter().zip(&self.gradient).map(|(new, old)| new - old).collect();
            self.history.remember(movement, change);
        }
        self.direction = self.history.direction(&gradient);
        self.gradient = gradient;
    }

    /// `shared_changes` has the dot product of each photo's shared inputs with the direction.
    #[inline(always)]
    pub fn step(&mut self, shared_changes: &[f32]) {
        self.changes.fill(self.direction[self.bias] * self.deviations[self.bias]);
        if self.bias > 0 {
            add_scaled(&mut self.changes, self.deviations[0], shared_changes);
        }
        for (at, input) in (self.bias + 1..).zip(&self.own) {
            add_scaled(&mut self.changes, self.direction[at] * self.deviations[at], input);
        }

        let slope = dot(&self.gradient, &self.direction);
        let length = if slope < 0.0 { self.best_length(slope) } else { 0.0 };
        add_scaled(&mut self.point, length, &self.direction);
        add_scaled(&mut self.log_odds, length, &self.changes);

        let gain = -slope * length / 2.0; // Exact if the loss is a parabola along the line.
        self.small_gains = if gain < self.tolerance { self.small_gains + 1 } else { 0 };
        self.last_length = length;
        self.steps += 1;
    }

    /// Newton's method along the direction, with bisection where it overshoots. It needs no matrix
    /// product, so it is cheap. It leaves the errors as they are at the length that it returns.
    #[inline(always)]
    fn best_length(&mut self, first_slope: f32) -> f32 {
        let square = dot(&self.direction, &self.direction);
        let prior_slope = dot(&self.point, &self.direction);
        // The prior alone brings the slope up to zero by this length.
        let (mut too_short, mut too_long) = (0.0, -first_slope / square);
        let (mut length, mut slope) = (0.0, first_slope);
        for _ in 0..MOST_TRIALS_ON_A_LINE {
            self.curvatures
                .iter_mut()
                .zip(&self.changes)
                .for_each(|(curvature, change)| *curvature *= change);
            length -= slope / (dot(&self.curvatures, &self.changes) + square);
            if !(too_short < length && length <= too_long) {
                length = (too_short + too_long) / 2.0;
            }
            self.measure_errors(length);
            slope = dot(&self.errors, &self.changes) + prior_slope + length * square;
            if slope.abs() <= SLOPE_LEFT * -first_slope {
                break;
            }
            if slope < 0.0 {
                too_short = length;
            } else {
                too_long = length;
            }
        }
        length
    }

    #[inline(always)]
    fn measure_errors(&mut self, length: f32) {
        let photos = self.errors.len();
        let (log_odds, changes) = (&self.log_odds[..photos], &self.changes[..photos]);
        let (targets, weights) = (&self.targets[..photos], &self.weights[..photos]);
        let (errors, curvatures) = (&mut self.errors[..photos], &mut self.curvatures[..photos]);
        for photo in 0..photos {
            let chance = sigmoid(log_odds[photo] + length * changes[photo]);
            errors[photo] = weights[photo] * (chance - targets[photo]);
            curvatures[photo] = weights[photo] * chance * (1.0 - chance);
        }
    }
}
