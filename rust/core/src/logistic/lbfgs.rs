//! L-BFGS: a Newton direction, estimated from how the gradient changed over the last few steps.

use std::collections::VecDeque;

use crate::elementary::dot;

const STEPS_REMEMBERED: usize = 10;

struct PastStep {
    movement: Vec<f32>,
    gradient_change: Vec<f32>,
    /// The dot product of those two.
    curvature: f32,
}

/// The last steps, oldest first.
#[derive(Default)]
pub(super) struct History(VecDeque<PastStep>);

impl History {
    #[inline(always)]
    pub fn remember(&mut self, movement: Vec<f32>, gradient_change: Vec<f32>) {
        let curvature = dot(&movement, &gradient_change);
        // The loss is convex, so only rounding can fail this.
        if curvature > f32::MIN_POSITIVE {
            if self.0.len() == STEPS_REMEMBERED {
                self.0.pop_front();
            }
            self.0.push_back(PastStep { movement, gradient_change, curvature });
        }
    }

    /// Returns the descent direction, by the two-loop recursion.
    #[inline(always)]
    pub fn direction(&self, gradient: &[f32]) -> Vec<f32> {
        let mut direction: Vec<f32> = gradient.iter().map(|slope| -slope).collect();
        let mut shares = [0.0; STEPS_REMEMBERED];
        for (past, share) in self.0.iter().zip(&mut shares).rev() {
            *share = dot(&past.movement, &direction) / past.curvature;
            add_scaled(&mut direction, -*share, &past.gradient_change);
        }
        if let Some(last) = self.0.back() {
            let scale = last.curvature / dot(&last.gradient_change, &last.gradient_change);
            direction.iter_mut().for_each(|value| *value *= scale);
        }
        for (past, share) in self.0.iter().zip(shares) {
            let excess = dot(&past.gradient_change, &direction) / past.curvature;
            add_scaled(&mut direction, share - excess, &past.movement);
        }
        direction
    }
}

#[inline(always)]
pub(super) fn add_scaled(values: &mut [f32], factor: f32, addend: &[f32]) {
    for (value, added) in values.iter_mut().zip(addend) {
        *value += factor * added;
    }
}
