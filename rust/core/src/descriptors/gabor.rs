//! A bank of zero-mean Gabor filters, and the texture descriptor of Manjunath and Ma (1996).
//!
//! The envelope is a round Gaussian one octave wide, so each filter is a pass down the columns
//! and a pass along the rows. A response's magnitude is as smooth as the envelope, so it is
//! computed only on a lattice no coarser than the envelope's deviation. That makes wide filters
//! as cheap as narrow ones.

use std::f64::consts::{PI, TAU};
use std::ops::Range;
use std::sync::LazyLock;

use super::plane::Plane;
use super::planes::Planes;
use crate::simd::{Level, vectorized};

const HIGHEST_FREQUENCY: f64 = 0.4;
const LOWEST_FREQUENCY: f64 = 0.05;
/// The envelope's deviation in wavelengths, for a bandwidth of one octave.
const DEVIATION: f64 = 0.562;

pub(super) const LENGTH: usize = 60;

/// For five scales by six orientations, the mean and the deviation of the response's magnitude.
pub(super) fn describe(planes: &Planes) -> Vec<f32> {
    static BANK: LazyLock<GaborBank> = LazyLock::new(|| GaborBank::new(5, 6));
    BANK.apply(planes).iter().flat_map(Magnitudes::mean_and_deviation).collect()
}

/// Filters from 0.05 to 0.4 cycles per pixel in equal ratios, at evenly spaced orientations.
#[derive(Debug, Clone)]
pub struct GaborBank {
    scales: Vec<Scale>,
}

#[derive(Debug, Clone)]
struct Scale {
    step: usize,
    envelope: Vec<f32>,
    filters: Vec<Filter>,
}

#[derive(Debug, Clone)]
struct Filter {
    down: Wave,
    across: Wave,
}

/// The envelope times a complex wave, along one axis.
#[derive(Debug, Clone)]
struct Wave {
    cosine: Vec<f32>,
    sine: Vec<f32>,
}

/// The magnitude of one filter's response, to grey values from 0 to 1.
#[derive(Debug, Clone)]
pub struct Magnitudes {
    step: usize,
    /// A row for each column of the lattice.
    transposed: Plane<f32>,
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
        let grey = planes.ycbcr()[0].map(|luma| f32::from(luma) * (1.0 / 255.0));
        self.scales.iter().flat_map(|scale| scale.apply(&grey, planes.level())).collect()
    }
}

impl Scale {
    fn new(frequency: f64, orientations: usize) -> Self {
        let deviation = DEVIATION / frequency;
        let reach = (3.0 * deviation).ceil() as i32;
        let offsets = || (-reach..=reach).map(f64::from);
        let bell = |offset: f64| (-0.5 * (offset / deviation).powi(2)).exp();
        let total: f64 = offsets().map(bell).sum();
        let taps = |carrier: &dyn Fn(f64) -> f64| -> Vec<f32> {
            offsets().map(|offset| (bell(offset) / total * carrier(offset)) as f32).collect()
        };
        let wave = |cycles: f64| Wave {
            cosine: taps(&|offset| (TAU * cycles * offset).cos()),
            sine: taps(&|offset| (TAU * cycles * offset).sin()),
        };
        let filter = |index| {
            let (sine, cosine) = (PI * index as f64 / orientations as f64).sin_cos();
            Filter { down: wave(frequency * sine), across: wave(frequency * cosine) }
        };
        Self {
            step: 1 << (deviation as usize).ilog2(),
            envelope: taps(&|_| 1.0),
            filters: (0..orientations).map(filter).collect(),
        }
    }

    fn apply(&self, grey: &Plane<f32>, level: Level) -> Vec<Magnitudes> {
        let pass = |plane: &Plane<f32>, taps: &[f32]| filter_down(plane, taps, self.step, level);
        let local_mean = pass(&pass(grey, &self.envelope).transposed(), &self.envelope);
        let respond = |Filter { down, across }: &Filter| {
            let real = pass(grey, &down.cosine).transposed();
            let imaginary = pass(grey, &down.sine).transposed();
            let products = [
                pass(&real, &across.cosine),
                pass(&imaginary, &across.sine),
                pass(&real, &across.sine),
                pass(&imaginary, &across.cosine),
            ];
            let gain_on_flat = down.cosine.iter().sum::<f32>() * across.cosine.iter().sum::<f32>();
            let [rc, is, rs, ic] = products.each_ref().map(Plane::values);
            let terms = rc.iter().zip(is).zip(rs).zip(ic).zip(local_mean.values());
            let magnitudes = terms.map(|((((rc, is), rs), ic), mean)| {
                let (real, imaginary) = (rc - is - gain_on_flat * mean, rs + ic);
                (real * real + imaginary * imaginary).sqrt()
            });
            let transposed = Plane::new(magnitudes.collect(), local_mean.width());
            Magnitudes { step: self.step, transposed }
        };
        self.filters.iter().map(respond).collect()
    }
}

/// Filters each column with `taps`, keeping the middle row of every `step`.
fn filter_down(plane: &Plane<f32>, taps: &[f32], step: usize, level: Level) -> Plane<f32> {
    let mut filtered = Plane::zeros(plane.width(), plane.height().div_ceil(step));
    let first_offset = (step / 2) as isize - (taps.len() / 2) as isize;
    vectorized(
        level,
        #[inline(always)]
        || {
            for index in 0..filtered.height() {
                let sums = filtered.row_mut(index);
                for (offset, &tap) in (first_offset..).zip(taps) {
                    for (sum, value) in sums.iter_mut().zip(plane.row_near(index * step, offset)) {
                        *sum += tap * value;
                    }
                }
            }
        },
    );
    filtered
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
        let sums = columns.map(|x| self.transposed.row(x)[rows.clone()].iter().sum::<f32>());
        sums.sum::<f32>() / count as f32
    }

    fn mean_and_deviation(&self) -> [f32; 2] {
        let values = self.transposed.values();
        let (sum, squares) = values
            .iter()
            .map(|&value| f64::from(value))
            .fold((0.0, 0.0), |(sum, squares), value| (sum + value, squares + value * value));
        let mean = sum / values.len() as f64;
        [mean as f32, (squares / values.len() as f64 - mean * mean).max(0.0).sqrt() as f32]
    }
}
