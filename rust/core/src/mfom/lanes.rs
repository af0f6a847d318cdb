//! Sixteen classes at once, as plain loops that the compiler turns into vector instructions.
//!
//! The descriptors' lanes carry an instruction set and have only its operations. These take any
//! closure, so that a formula such as [`exp`] is written once for single classes and for lanes.

use std::ops::{Add, AddAssign, Mul, Sub};

pub const LANES: usize = 16;

/// One value for each of sixteen classes. It fills a cache line.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    #[inline(always)]
    pub fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn map(mut self, change: impl Fn(f32) -> f32) -> Self {
        for value in &mut self.0 {
            *value = change(*value);
        }
        self
    }

    #[inline(always)]
    pub fn zip(mut self, other: Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        for lane in 0..LANES {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }

    /// Combines the lanes by halves, which is a few shuffles.
    #[inline(always)]
    pub fn reduce(mut self, combine: impl Fn(f32, f32) -> f32) -> f32 {
        for half in [8, 4, 2, 1] {
            for lane in 0..half {
                self.0[lane] = combine(self.0[lane], self.0[lane + half]);
            }
        }
        self.0[0]
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.reduce(|a, b| a + b)
    }

    #[inline(always)]
    pub fn exp(mut self) -> Self {
        for value in &mut self.0 {
            *value = exp(*value);
        }
        self
    }
}

impl Add for Lanes {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, |a, b| a + b)
    }
}

impl AddAssign for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Lanes {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a - b)
    }
}

impl Mul for Lanes {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.zip(other, |a, b| a * b)
    }
}

impl Mul<f32> for Lanes {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: f32) -> Self {
        self.map(|value| value * factor)
    }
}

/// Marks a loop whose items are whole vectors already.
///
/// Left alone, the compiler vectorises across the items as well, with gathers that are ten times
/// slower. It cannot do that past `black_box`, which costs nothing itself.
#[inline(always)]
pub fn in_turn<I: IntoIterator>(items: I) -> impl Iterator<Item = I::Item> {
    items.into_iter().inspect(|_| std::hint::black_box(()))
}

#[inline(always)]
pub fn total<'a>(items: impl IntoIterator<Item = &'a Lanes>) -> Lanes {
    let mut sum = Lanes::default();
    for &lanes in in_turn(items) {
        sum += lanes;
    }
    sum
}

/// One class's value in a row of lanes.
#[inline(always)]
pub fn at(row: &[Lanes], class: usize) -> f32 {
    row[class / LANES].0[class % LANES]
}

#[inline(always)]
pub fn at_mut(row: &mut [Lanes], class: usize) -> &mut f32 {
    &mut row[class / LANES].0[class % LANES]
}

/// `e^x` for `x` up to 80, without a branch or a call. Below -30 it is 0, which keeps slow
/// subnormal numbers out of later products.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding this leaves a whole number in the low bits of the mantissa.
    const ROUNDER: f32 = 12_582_912.0;
    let power = x * std::f32::consts::LOG2_E;
    let rounded = power + ROUNDER;
    let rest = (power - (rounded - ROUNDER)) * std::f32::consts::LN_2;
    let mut series = 1.0 / 720.0;
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series * rest + coefficient;
    }
    let whole = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    if x < -30.0 { 0.0 } else { series * whole }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_is_close_to_the_standard_one() {
        for step in -3000..=3000 {
            let x = step as f32 / 100.0;
            assert!((f64::from(exp(x)) / f64::from(x).exp() - 1.0).abs() < 3e-6, "{x}");
        }
        assert_eq!(exp(f32::NEG_INFINITY), 0.0);
    }
}
