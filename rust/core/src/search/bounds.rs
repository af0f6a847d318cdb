//! Turning a kernel's results into lower bounds on the true distances.
//!
//! A result, or its root for the squared kernels, is within `relative * value + errors` of the
//! truth, where the errors are those in the two sketches' headers. Overflow is harmless: it makes
//! that slack infinite or NaN, and so the bound 0. [`Margin::screen`] may pass over an infinite
//! result, but only for a limit that a finite one would have exceeded too.

use std::mem::take;

use super::codes::CodeGrid;
use super::floats::summing_error;
use super::layout::{Part, PartLayout};
use crate::metric::Metric;
use crate::simd::{Simd, Square, Stripe, WIDTH};

/// Covers [`Simd::rough_inverse_sqrt`].
const ROOT_ERROR: f32 = 1.0 / 2048.0;

/// Covers the few roundings between an exact result and a bound.
const ROUNDING_ERROR: f32 = 8.0 * f32::EPSILON;

/// How a kernel's result relates to a distance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ResultKind {
    /// It is the distance.
    Plain,
    /// It is the square of the distance.
    Squared,
    /// It is the squared distance between unit vectors, which is twice the part's distance.
    Chord,
}

impl ResultKind {
    pub fn of(part: &Part) -> Self {
        match part.metric {
            Metric::L2 => Self::Squared,
            Metric::Cosine | Metric::Correlation => Self::Chord,
            _ => Self::Plain,
        }
    }
}

/// What turns one part's results into its weighted share of the bounds.
#[derive(Debug, Clone, Copy)]
pub(super) struct Margin {
    kind: ResultKind,
    relative: f32,
    /// Rounded down.
    weight: f32,
    /// 1 / weight and 1 / (1 - relative), rounded up.
    per_weight: f32,
    stretch: f32,
}

impl Margin {
    pub fn of_bytes(layout: &PartLayout, part: &Part, grid: CodeGrid) -> Self {
        Self::new(layout, part, ResultKind::of(part), grid.step.into(), ROUNDING_ERROR)
    }

    pub fn of_floats(layout: &PartLayout, part: &Part) -> Self {
        Self::new(layout, part, ResultKind::of(part), 1.0, 2.0 * summing_error(part))
    }

    /// For a true distance that was rounded to float32.
    pub fn of_distances(layout: &PartLayout, part: &Part) -> Self {
        Self::new(layout, part, ResultKind::Plain, 1.0, ROUNDING_ERROR)
    }

    fn new(layout: &PartLayout, part: &Part, kind: ResultKind, unit: f64, relative: f32) -> Self {
        let (weight, relative) = match kind {
            ResultKind::Plain => (part.weight * unit, relative),
            ResultKind::Squared => (part.weight * unit, relative + ROOT_ERROR),
            ResultKind::Chord => (part.weight * unit * unit / 2.0, relative + ROOT_ERROR),
        };
        // Adding up the parts rounds once or twice for each.
        let leeway = (layout.parts.len() + 8) as f64 * f64::from(f32::EPSILON);
        let weight = ((weight * (1.0 - leeway)) as f32).next_down().max(0.0);
        let stretch = (1.0 + ROUNDING_ERROR) / (1.0 - relative);
        Self { kind, relative, weight, per_weight: weight.recip().next_up(), stretch }
    }

    /// The bound of a row's only part, for one result.
    #[inline(always)]
    pub fn lower(self, result: f32, errors: f32) -> f32 {
        let value = if self.kind == ResultKind::Plain { result } else { result.sqrt() };
        let bound = value - (value * self.relative + errors);
        let bound = if bound > 0.0 { bound } else { 0.0 };
        self.weight * if self.kind == ResultKind::Chord { bound * bound } else { bound }
    }

    /// The greatest result, or its root, that [`Self::lower`] may put within `limit`.
    #[inline(always)]
    pub fn radius(self, limit: f32, errors: f32) -> f32 {
        let radius = limit * self.per_weight;
        (if self.kind == ResultKind::Chord { radius.sqrt() } else { radius } + errors)
            * self.stretch
    }

    /// For each line, a bit for each lane whose result puts a row's only part beyond its limit.
    ///
    /// This undoes [`Self::lower`] once for each limit, which spares a root for each result.
    #[inline(always)]
    pub fn screen<S: Simd>(
        self,
        simd: S,
        results: &Square,
        lane_errors: &Stripe,
        line_errors: &[u32; WIDTH],
        limits: &Stripe,
    ) -> [u32; WIDTH] {
        let stretch = simd.splat_float(self.stretch);
        let mut radii = Stripe::default();
        for lane in 0..WIDTH {
            radii.set(lane, self.radius(limits.get(lane), lane_errors.get(lane)));
        }
        let mut beyond = [0; WIDTH];
        for ((beyond, results), &error) in beyond.iter_mut().zip(results).zip(line_errors) {
            let mut most = Stripe::default();
            for lane in Stripe::registers(simd) {
                let radius = simd.mul_add(simd.splat(error), stretch, radii.load(simd, lane));
                let is_squared = self.kind != ResultKind::Plain;
                most.store(simd, lane, if is_squared { simd.mul(radius, radius) } else { radius });
            }
            *beyond = results.exceeding(simd, &most);
        }
        beyond
    }
}

/// A lower bound for each of some lines and each lane, summed over parts.
#[derive(Debug, Clone)]
pub(super) struct Bounds<const LINES: usize> {
    pub lower: [Stripe; LINES],
    is_first_part: bool,
}

impl<const LINES: usize> Bounds<LINES> {
    pub fn new() -> Self {
        Self { lower: [Stripe::default(); LINES], is_first_part: true }
    }

    /// Makes the next part the first.
    pub fn restart(&mut self) {
        self.is_first_part = true;
    }

    /// Adds one part's `results`.
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        simd: S,
        margin: Margin,
        results: &[Stripe; LINES],
        lane_errors: &Stripe,
        line_errors: &[u32; LINES],
    ) {
        let (is_first, weight) = (take(&mut self.is_first_part), simd.splat_float(margin.weight));
        for ((total, results), &line_error) in self.lower.iter_mut().zip(results).zip(line_errors) {
            for lane in Stripe::registers(simd) {
                let errors = simd.add(lane_errors.load(simd, lane), simd.splat(line_error));
                let bound = bound(simd, margin, results.load(simd, lane), errors);
                let before = if is_first { simd.splat(0) } else { total.load(simd, lane) };
                total.store(simd, lane, simd.mul_add(bound, weight, before));
            }
        }
    }
}

#[inline(always)]
fn bound<S: Simd>(simd: S, margin: Margin, result: S::Vector, errors: S::Vector) -> S::Vector {
    let value = if margin.kind == ResultKind::Plain {
        result
    } else {
        let normal = simd.max(result, simd.splat_float(f32::MIN_POSITIVE));
        simd.mul(result, simd.rough_inverse_sqrt(normal))
    };
    let slack = simd.mul_add(value, simd.splat_float(margin.relative), errors);
    let bound = simd.max(simd.sub(value, slack), simd.splat(0));
    if margin.kind == ResultKind::Chord { simd.mul(bound, bound) } else { bound }
}
