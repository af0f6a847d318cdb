//! Growing a codebook by splitting, and settling it by Lloyd steps.

use rayon::prelude::*;

use super::cells::{Cells, Sample};
use crate::matrix::Matrix;
use crate::pool::Job;
use crate::simd::{Level, vectorized};
use crate::{Error, Result};

/// While the codebook grows, a rough fit to this many points for each code is enough.
const GROWING_SAMPLE: usize = 32;
const GROWING_TOLERANCE: f64 = 0.04;

/// Steps on fresh samples: how many, the points for each code, and the share of the way to its
/// cell's mean that a code goes. The first steps are cheap, and their noise shakes codes out of
/// the pattern that splitting left. The later ones average that noise away. This reaches the
/// distortion of Lloyd steps on one fixed sample with less work.
const SETTLING: [(usize, usize, f64); 3] = [(16, 32, 1.0), (4, 64, 0.6), (2, 128, 0.5)];

/// Samples are sized as for a codebook of at least this many codes, as they then cost little.
const LEAST_CODES_GROWING: usize = 32;
const LEAST_CODES_SETTLING: usize = 128;

const FINAL_TOLERANCE: f64 = 1e-5;
const MOST_STEPS: usize = 200;

/// Each half of a normal distribution has its mean this many deviations from the middle.
const SPLIT_OFFSET: f64 = 0.8;

/// What the caller chooses.
#[derive(Debug, Clone, Copy)]
pub struct LbgSettings {
    /// The size of the codebook.
    pub codes: usize,
    /// Whether to end with steps on all the points, however many there are.
    pub exhaustive: bool,
    /// Chooses the samples.
    pub seed: u64,
}

/// Learns a codebook, codes by columns. With fewer distinct points than codes, some codes repeat.
pub fn lbg(job: &Job, points: Matrix, settings: LbgSettings) -> Result<Vec<f32>> {
    if points.rows() == 0 || settings.codes == 0 {
        return Err(Error::Empty(if points.rows() == 0 { "points" } else { "codes" }));
    }
    check_finite(job, points)?;
    let mut random = fastrand::Rng::with_seed(settings.seed);
    let mut sample = |size| Sample::of(points, size, random.u64(..));
    let mut codebook =
        Codebook { codes: points.row(0).to_vec(), columns: points.columns(), idle: vec![] };

    loop {
        let size = GROWING_SAMPLE * codebook.len().max(LEAST_CODES_GROWING);
        let cells = codebook.refine(job, sample(size), GROWING_TOLERANCE)?;
        if codebook.len() == settings.codes {
            break;
        }
        codebook.grow(&cells, codebook.len().div_ceil(2).min(settings.codes - codebook.len()));
    }

    let (codes, largest) = (settings.codes.max(LEAST_CODES_SETTLING), SETTLING[2].1);
    let few_points = points.rows() <= largest * codes;
    if !few_points {
        for (steps, points_per_code, share) in SETTLING {
            for _ in 0..steps {
                let cells = codebook.step(job, sample(points_per_code * codes), share)?;
                // A code that has had points stays, though a small sample may miss them.
                codebook.idle.retain(|&code| cells.sizes[code] == 0);
                codebook.split(&cells);
            }
        }
    }
    if few_points || settings.exhaustive {
        codebook.refine(job, sample(points.rows()), FINAL_TOLERANCE)?;
    }
    Ok(codebook.codes)
}

struct Codebook {
    codes: Vec<f32>,
    columns: usize,
    /// Codes without points, which wait for a cell to split.
    idle: Vec<usize>,
}

impl Codebook {
    fn len(&self) -> usize {
        self.codes.len() / self.columns
    }

    /// A Lloyd step: each code goes `share` of the way to the mean of its cell.
    fn step(&mut self, job: &Job, sample: Sample, share: f64) -> Result<Cells> {
        let cells = Cells::of(job, sample, Matrix::new(&self.codes, self.columns)?)?;
        for (cell, code) in self.codes.chunks_mut(self.columns).enumerate() {
            for (value, column) in code.iter_mut().zip(cells.columns(cell)) {
                *value = (f64::from(*value) + share * column.shift) as f32;
            }
        }
        Ok(cells)
    }

    /// Steps until no empty cell can be filled and distortion falls by less than `tolerance`.
    fn refine(&mut self, job: &Job, sample: Sample, tolerance: f64) -> Result<Cells> {
        let mut steps = 0;
        loop {
            let cells = self.step(job, sample, 1.0)?;
            steps += 1;
            self.idle = (0..self.len()).filter(|&code| cells.sizes[code] == 0).collect();
            if steps == MOST_STEPS || (self.split(&cells) == 0 && cells.is_settled(tolerance)) {
                return Ok(cells);
            }
        }
    }

    fn grow(&mut self, cells: &Cells, more: usize) {
        self.idle.extend(self.len()..self.len() + more);
        self.codes.extend_from_within(..more * self.columns);
        self.split(cells);
    }

    /// Gives the idle codes half each of the cells with most distortion, cut across the column
    /// that varies most. Returns the number of cells split.
    fn split(&mut self, cells: &Cells) -> usize {
        if self.idle.is_empty() {
            return 0;
        }
        let scatters = (0..cells.sizes.len()).map(|cell| (cell, cells.scatter(cell)));
        let mut worst: Vec<_> = scatters.filter(|&(_, scatter)| scatter > 0.0).collect();
        worst.sort_by(|a, b| b.1.total_cmp(&a.1));
        worst.truncate(self.idle.len());
        for (&(cell, _), new) in worst.iter().zip(self.idle.drain(..worst.len())) {
            let scatters = cells.columns(cell).map(|column| column.scatter).enumerate();
            let (axis, scatter) = scatters.fold((0, 0.0), |a, b| if b.1 > a.1 { b } else { a });
            let offset = (SPLIT_OFFSET * (scatter / cells.sizes[cell] as f64).sqrt()) as f32;
            let (old, new) = (cell * self.columns, new * self.columns);
            self.codes.copy_within(old..old + self.columns, new);
            self.codes[old + axis] = (self.codes[old + axis] - offset).max(f32::MIN);
            self.codes[new + axis] = (self.codes[new + axis] + offset).min(f32::MAX);
        }
        worst.len()
    }
}

/// This is the only pass over all the points, so it is worth the threads.
fn check_finite(job: &Job, points: Matrix) -> Result<()> {
    const TASK_VALUES: usize = 1 << 16;
    let level = Level::chosen()?;
    let is_faulty = |values: &[f32]| {
        vectorized(
            level,
            #[inline(always)]
            || values.iter().fold(0, |most, value| value.abs().to_bits().max(most)),
        ) >= f32::INFINITY.to_bits()
    };
    let faulty = points.values().par_chunks(TASK_VALUES).any(is_faulty);
    match faulty.then(|| points.values().iter().position(|value| !value.is_finite())).flatten() {
        Some(at) => Err(Error::Row { row: at / points.columns(), fault: "holds NaN or infinity" }),
        None => job.check(),
    }
}
