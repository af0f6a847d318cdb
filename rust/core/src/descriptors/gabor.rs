//! A bank of zero-mean Gabor filters, and the texture descriptor of Manjunath and Ma (1996).
//!
//! The envelope is a round Gaussian one octave wide, so each filter is a pass down the columns
//! and a pass along the rows. A response's magnitude is as smooth as the envelope, so it is
//! computed only on a lattice about as fine as the envelope's deviation. That makes wide filters
//! cheaper than narrow ones.

use std::f64::consts::{PI, TAU};
use std::ops::Range;
use std::sync::LazyLock;

use super::lanes::Lanes;
use super::plane::Plane;
use super::planes::Planes;
use super::rows::Rows;
use crate::simd::{Level, Simd, with_simd};

const HIGHEST_FREQUENCY: f64 = 0.4;
const LOWEST_FREQUENCY: f64 = 0.05;
/// The envelope's deviation in wavelengths, for a bandwidth of one octave.
const DEVIATION: f64 = 0.562;

pub(super) const LENGTH: usize = 60;

/// For five scales by six orientations, the mean and the deviation of the response's magnitude.
pub(super) fn describe(planes: &Planes) -> Vec<f32> {
    static BANK: LazyLock<GaborBank> = LazyLock::new(|| GaborBank::new(5, 6));
    BANK.apply(planes).iter().flat_map(|it| it.mean_and_deviation(planes.level())).collect()
}

/// Filters from 0.05 to 0.4 cycles per pixel in equal ratios, at evenly spaced orientations.
#[derive(Debug, Clone)]
pub struct GaborBank {
    scales: Vec<Scale>,
}

#[derive(Debug, Clone)]
struct Scale {
    /// Pixels between the points of the lattice.
    step: usize,
    orientations: usize,
    /// The waves down and across, for orientations up to a right angle. The rest mirror these.
    filters: Vec<[Wave; 2]>,
}

/// The envelope times a cosine and a sine, from the centre outwards along one axis.
#[derive(Debug, Clone)]
struct Wave(Vec<[f32; 2]>);

/// The magnitude of one filter's response, to grey values from 0 to 1.
pub struct Magnitudes {
    step: usize,
    /// A row for each column of the lattice.
    transposed: Rows,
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

    /// Each filter's response to the photo's luma: every orientation of the coarsest scale first.
    /// Edge pixels are repeated outwards.
    pub fn apply(&self, planes: &Planes) -> Vec<Magnitudes> {
        with_simd!(planes.level(), |simd| {
            let grey = Rows::from_bytes(simd, &planes.ycbcr()[0]);
            let mut responses = Vec::new();
            for scale in &self.scales {
                responses.extend(scale.apply(simd, &grey));
            }
            responses
        })
    }
}

impl Scale {
    fn new(frequency: f64, orientations: usize) -> Self {
        let deviation = DEVIATION / frequency;
        let filter = |index| {
            let (sine, cosine) = (PI * index as f64 / orientations as f64).sin_cos();
            [sine, cosine].map(|share| Wave::new(frequency * share, deviation))
        };
        let filters = (0..=orientations / 2).map(filter).collect();
        Self { step: 1 << (deviation.round() as usize).ilog2(), orientations, filters }
    }

    #[inline(always)]
    fn apply<S: Simd>(&self, simd: S, grey: &Rows) -> Vec<Magnitudes> {
        // At orientation 0 the wave down is flat, so that its cosine is the bare envelope.
        let envelope = &self.filters[0][0];
        let [smoothed, _] = envelope.filter_down(simd, grey, self.step);
        let [local_mean, _] = envelope.filter_down(simd, &smoothed.transposed(simd), self.step);

        let (mut responses, mut mirrored) = (Vec::new(), Vec::new());
        for (index, [down, across]) in self.filters.iter().enumerate() {
            let [cosine, sine] = down.filter_down(simd, grey, self.step);
            let of_cosine = across.filter_down(simd, &cosine.transposed(simd), self.step);
            let of_sine = across.filter_down(simd, &sine.transposed(simd), self.step);
            let offset = (&local_mean, down.gain_on_flat() * across.gain_on_flat());
            responses.push(self.magnitudes(simd, [&of_cosine, &of_sine], offset, 1.0));
            if index > 0 && 2 * index < self.orientations {
                mirrored.push(self.magnitudes(simd, [&of_cosine, &of_sine], offset, -1.0));
            }
        }
        responses.extend(mirrored.into_iter().rev());
        responses
    }

    /// Joins the four real responses into a complex one, less `gain` times the local mean.
    /// A `turn` of -1 gives that of the mirrored filter.
    #[inline(always)]
    fn magnitudes<S: Simd>(
        &self,
        simd: S,
        [[cos_cos, cos_sin], [sin_cos, sin_sin]]: [&[Rows; 2]; 2],
        (local_mean, gain): (&Rows, f32),
        turn: f32,
    ) -> Magnitudes {
        let mut blocks = Plane::zeros(local_mean.blocks.width(), local_mean.blocks.height());
        for (at, magnitude) in blocks.values_mut().iter_mut().enumerate() {
            let read = |rows: &Rows| rows.blocks.values()[at].on(simd);
            let real = read(cos_cos) - read(sin_sin) * turn - read(local_mean) * gain;
            let imaginary = read(cos_sin) * turn + read(sin_cos);
            *magnitude = (real.squared() + imaginary.squared()).sqrt().block;
        }
        Magnitudes { step: self.step, transposed: Rows { blocks, width: local_mean.width } }
    }
}

impl Wave {
    fn new(frequency: f64, deviation: f64) -> Self {
        let reach = (3.0 * deviation).ceil() as i32;
        let bell = |offset: i32| (-0.5 * (f64::from(offset) / deviation).powi(2)).exp();
        let total: f64 = (-reach..=reach).map(bell).sum();
        let taps = |offset: i32| {
            // Taps work on the pair of pixels at their offset, and the centre pairs with itself.
            let weight = bell(offset) / total / if offset == 0 { 2.0 } else { 1.0 };
            let (sine, cosine) = (TAU * frequency * f64::from(offset)).sin_cos();
            [(weight * cosine) as f32, (weight * sine) as f32]
        };
        Self((0..=reach).map(taps).collect())
    }

    fn gain_on_flat(&self) -> f32 {
        2.0 * self.0.iter().map(|[cosine, _]| cosine).sum::<f32>()
    }

    /// The responses of each column to the cosine and the sine, in the middle row of every `step`.
    #[inline(always)]
    fn filter_down<S: Simd>(&self, simd: S, image: &Rows, step: usize) -> [Rows; 2] {
        let (across, down) = (image.blocks.width(), image.blocks.height().div_ceil(step));
        let (mut cosines, mut sines) = (Plane::zeros(across, down), Plane::zeros(across, down));
        let mut pairs = Vec::with_capacity(self.0.len());
        for y in 0..down {
            let row = |offset: isize| image.blocks.row_near(y * step + step / 2, offset);
            pairs.clear();
            pairs.extend((0..self.0.len() as isize).map(|offset| (row(-offset), row(offset))));
            for (x, outputs) in cosines.row_mut(y).iter_mut().zip(sines.row_mut(y)).enumerate() {
                let [mut even, mut odd] = [Lanes::splat(simd, 0.0); 2];
                for (&[cosine, sine], (above, below)) in self.0.iter().zip(&pairs) {
                    let (above, below) = (above[x].on(simd), below[x].on(simd));
                    even += (below + above) * cosine;
                    odd += (below - above) * sine;
                }
                (*outputs.0, *outputs.1) = (even.block, odd.block);
            }
        }
        [cosines, sines].map(|blocks| Rows { blocks, width: image.width })
    }
}

impl Magnitudes {
    /// The mean over a rectangle of the photo's pixels, which must not be empty.
    ///
    /// Each value stands for a square of 1, 2, 4 or 8 pixels a side, and every square that the
    /// rectangle touches counts in full.
    pub fn mean_over(&self, columns: Range<usize>, rows: Range<usize>) -> f32 {
        let on_lattice =
            |pixels: Range<usize>| pixels.start / self.step..pixels.end.div_ceil(self.step);
        let (columns, rows) = (on_lattice(columns), on_lattice(rows));
        let count = columns.len() * rows.len();
        let sums = columns.map(|x| rows.clone().map(|y| self.transposed.get(y, x)).sum::<f32>());
        sums.sum::<f32>() / count as f32
    }

    fn mean_and_deviation(&self, level: Level) -> [f32; 2] {
        let count = (self.transposed.width * self.transposed.blocks.height()) as f64;
        let [mean, square] =
            with_simd!(level, |simd| self.transposed.sums(simd)).map(|sum| sum / count);
        [mean as f32, (square - mean * mean).max(0.0).sqrt() as f32]
    }
}
