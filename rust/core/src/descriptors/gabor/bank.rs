//! The scales and orientations of the filters.

use std::f64::consts::PI;

use super::wave::GaborKernel;

const HIGHEST_FREQUENCY: f64 = 0.4;
const LOWEST_FREQUENCY: f64 = 0.05;
/// The envelope's deviation in wavelengths, for a bandwidth of one octave.
const DEVIATION: f64 = 0.562;

/// Filters from 0.05 to 0.4 cycles per pixel in equal ratios, at evenly spaced orientations.
///
/// They see a photo's luma from 0 to 1, with its edge pixels repeated outwards. Results list every
/// orientation of the coarsest scale first.
#[derive(Debug, Clone)]
pub struct GaborBank {
    pub(super) scales: Vec<Scale>,
}

#[derive(Debug, Clone)]
pub(super) struct Scale {
    /// Pixels between the points of the lattice. Each point is in the middle of its square.
    pub step: usize,
    pub orientations: usize,
    /// The waves down and across, for orientations up to a right angle. The rest mirror these.
    pub filters: Vec<[GaborKernel; 2]>,
}

impl GaborBank {
    /// A bank of `scales` x `orientations` filters. Build it once and share it among photos.
    pub fn new(scales: usize, orientations: usize) -> Self {
        let scale = |index| {
            let height = index as f64 / (scales - 1).max(1) as f64;
            let frequency = LOWEST_FREQUENCY * (HIGHEST_FREQUENCY / LOWEST_FREQUENCY).powf(height);
            Scale::new(frequency, orientations)
        };
        Self { scales: (0..scales).map(scale).collect() }
    }

    /// This bank less its coarsest scale.
    pub fn without_coarsest(self) -> Self {
        Self { scales: self.scales.into_iter().skip(1).collect() }
    }
}

impl Scale {
    fn new(frequency: f64, orientations: usize) -> Self {
        let deviation = DEVIATION / frequency;
        let filter = |index| {
            let (sine, cosine) = (PI * index as f64 / orientations as f64).sin_cos();
            [sine, cosine].map(|share| GaborKernel::new(frequency * share, deviation))
        };
        let filters = (0..=orientations / 2).map(filter).collect();
        Self { step: 1 << (deviation.round() as usize).ilog2(), orientations, filters }
    }

    /// At orientation 0 the wave down is flat, so that its cosine is the bare envelope.
    #[inline(always)]
    pub fn envelope(&self) -> &GaborKernel {
        &self.filters[0][0]
    }
}
