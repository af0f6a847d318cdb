//! One axis of a Gabor filter: a kernel in one dimension.

use std::f64::consts::TAU;

use crate::simd::{Block, Lanes, Simd};

/// The envelope times a cosine and a sine, from the centre outwards.
#[derive(Debug, Clone)]
pub struct GaborKernel {
    pub taps: Vec<[f32; 2]>,
}

impl GaborKernel {
    pub fn new(frequency: f64, deviation: f64) -> Self {
        let radius = (3.0 * deviation).ceil() as i32;
        let bell = |offset: i32| (-0.5 * (f64::from(offset) / deviation).powi(2)).exp();
        let total: f64 = (-radius..=radius).map(bell).sum();
        let taps = |offset: i32| {
            // Taps work on the pair of pixels at their offset, and the centre pairs with itself.
            let weight = bell(offset) / total / if offset == 0 { 2.0 } else { 1.0 };
            let (sine, cosine) = (TAU * frequency * f64::from(offset)).sin_cos();
            [(weight * cosine) as f32, (weight * sine) as f32]
        };
        Self { taps: (0..=radius).map(taps).collect() }
    }

    /// The pixels that it covers on each side of its centre.
    #[inline(always)]
    pub fn radius(&self) -> usize {
        self.taps.len() - 1
    }

    pub fn gain_on_flat(&self) -> f32 {
        2.0 * self.taps.iter().map(|[cosine, _]| cosine).sum::<f32>()
    }

    /// The responses to the cosine and the sine of each line, whose pixel [`Self::radius`] is at
    /// the centre. Lines share the loads of the taps, and their sums do not wait on each other.
    #[inline(always)]
    pub fn responses<S: Simd, const N: usize>(
        &self,
        simd: S,
        lines: [&[Block]; N],
    ) -> [[Lanes<S>; 2]; N] {
        let radius = self.radius();
        let mut sums = [[Lanes::splat(simd, 0.0); 2]; N];
        let mut sides = [(&[][..], &[][..]); N];
        for at in 0..N {
            sides[at] = (&lines[at][..radius], &lines[at][radius + 1..][..radius]);
            sums[at][0] = lines[at][radius].on(simd) * (2.0 * self.taps[0][0]);
        }
        let taps = &self.taps[1..][..radius];
        for offset in 0..radius {
            let [cosine, sine] = taps[offset];
            for ([even, odd], (before, after)) in sums.iter_mut().zip(sides) {
                let (before, after) =
                    (before[radius - 1 - offset].on(simd), after[offset].on(simd));
                *even += (after + before) * cosine;
                *odd += (after - before) * sine;
            }
        }
        sums
    }
}
