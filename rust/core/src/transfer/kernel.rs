//! The kriging kernel: the covariance of two photos' labels, in operations that vectorise.

use crate::elementary::{exp, ln};
use crate::simd::LANES;
use crate::{Error, Result};

/// The kernel `exp(-rate * (distance / reach) ^ power)`, and the noise in labels.
#[derive(Debug, Clone, Copy)]
pub struct Kernel {
    /// The length scale, which is the unit of distance.
    pub reach: f32,
    /// How far the kernel's logarithm falls over that unit.
    pub rate: f32,
    /// Lower for a rough fall, and higher for a smooth one.
    pub power: f32,
    /// What is added to the diagonal.
    pub nugget: f32,
}

impl Kernel {
    pub(super) fn check(self) -> Result<()> {
        let settings = [("rate", self.rate), ("power", self.power), ("nugget", self.nugget)];
        match settings.into_iter().find(|&(_, value)| !(value > 0.0 && value.is_finite())) {
            Some((name, value)) => {
                Err(Error::Parameter { name, expected: "positive", value: value.into() })
            }
            None => Ok(()),
        }
    }

    #[inline(always)]
    pub(super) fn at(self, distance: f32) -> f32 {
        exp(-self.rate * exp(self.log_powered(distance)))
    }

    /// Replaces each distance with [`Self::at`] it, in three passes, since one long chain of
    /// operations would leave the processor waiting.
    #[inline(always)]
    pub(super) fn apply(self, distances: &mut [[f32; LANES]]) {
        for chunk in distances.iter_mut() {
            for value in chunk {
                *value = self.log_powered(*value);
            }
        }
        for chunk in distances.iter_mut() {
            for value in chunk {
                *value = -self.rate * exp(*value);
            }
        }
        for chunk in distances.iter_mut() {
            for value in chunk {
                *value = exp(*value);
            }
        }
    }

    /// Minus the kernel's derivatives by the distance, and by the logarithms of rate and power.
    #[inline(always)]
    pub(super) fn negative_slopes_at(self, distance: f32) -> (f32, f32, f32) {
        let log_powered = self.log_powered(distance);
        let exponent = self.rate * exp(log_powered);
        let fall = exponent * exp(-exponent);
        let by_distance = if distance > 0.0 { fall * self.power / distance } else { 0.0 };
        (by_distance, fall, fall * log_powered)
    }

    #[inline(always)]
    fn log_powered(self, distance: f32) -> f32 {
        self.power * ln(distance * self.reach.recip())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_falls_from_one_to_nearly_nothing() {
        for power in [0.25, 1.0, 2.0] {
            let kernel = Kernel { reach: 3.0, rate: 0.5, power, nugget: 0.1 };
            assert!((kernel.at(0.0) - 1.0).abs() < 1e-6);
            assert!((0.0..1e-6).contains(&kernel.at(f32::INFINITY)));
        }
    }
}
