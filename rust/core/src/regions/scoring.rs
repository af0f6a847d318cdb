//! Computing regions' margins for words, and reducing them to each word's best region.
//!
//! The *rivals* are the words that compete in a softmax over each region's margins.

use std::f32::consts::LN_2;

use rayon::prelude::*;

use super::REGIONS;
use super::record::{PANELS, RecordLayout, VECTORS};
use super::rotation::rotated;
use crate::elementary::{exp, ln};
use crate::matrix::Matrix;
use crate::network::functions::round;
use crate::network::product::{Affine, Finish, HEADER};
use crate::network::rounding::{Group, Lines, groups, load};
use crate::network::rows::PaddedRows;
use crate::pool::Job;
use crate::simd::{
    Block, LANES, Lanes, Level, Simd, Stripe, WIDTH, floats, floats_mut, prefetch, with_simd,
};
use crate::{Error, Result};

/// The number of words that are scored together against a photo. They must fit in the L2 cache.
const WORDS_AT_ONCE: usize = 192;

/// A value for each region. The last region's fills the spare lanes, where it changes no maximum.
type ByRegion = [Block; 4];

/// Words' directions, rotated and rounded to bytes.
pub struct Directions {
    level: Level,
    layout: RecordLayout,
    words: usize,
    runs: Vec<Lines>,
}

/// Where [`Directions::best`] gets the log-sum-exp of each region's competing words.
#[derive(Clone, Copy)]
pub enum Rivals<'a> {
    /// Computed from the words that compete, plus one extra term with this margin in every region.
    AboveFloor(f32),
    /// From an earlier call, with [`REGIONS`] values for each photo.
    Known(&'a [f32]),
}

/// What [`Directions::best`] finds. Each has a row for each photo.
pub struct Best {
    /// For each word, its greatest margin in any region.
    pub margins: Vec<f32>,
    /// For each word, the maximum over the regions of its log-softmax among the rivals.
    pub shares: Vec<f32>,
    /// For each region, the log-sum-exp of the rivals.
    pub rivals: Vec<f32>,
}

/// One thread's buffers.
#[derive(Default)]
struct ScoringBuffers {
    panels: Vec<Stripe>,
    margins: PaddedRows,
}

impl Directions {
    /// Rotates and quantises a matrix with a row for each word.
    pub fn new(level: Level, directions: Matrix) -> Result<Self> {
        let columns = directions.columns();
        let layout = RecordLayout::new(columns)?;
        if let Some(at) = directions.values().iter().position(|value| !value.is_finite()) {
            return Err(Error::Row { row: at / columns, fault: "of the directions is not finite" });
        }
        let rounded = |values| {
            let mut lines = Lines::default();
            round(level, &rotated(level, values, columns), &mut lines);
            lines
        };
        let runs = directions.values().chunks(WORDS_AT_ONCE * columns).map(rounded).collect();
        Ok(Self { level, layout, words: directions.rows(), runs })
    }

    /// The number of words.
    pub fn words(&self) -> usize {
        self.words
    }

    /// Every margin, of shape (photos, regions, words).
    pub fn margins(&self, job: &Job, records: Matrix<u8>) -> Result<Vec<f32>> {
        let mut out = vec![0.0; records.rows() * REGIONS * self.words];
        let photos = rows_of(&mut out, records.rows());
        self.for_each_photo(job, records, photos, |out, margins| {
            for (word, margins) in margins.iter().enumerate() {
                for (region, &margin) in floats(margins)[..REGIONS].iter().enumerate() {
                    out[region * self.words + word] = margin;
                }
            }
        })?;
        Ok(out)
    }

    /// For each photo, the best region of each word. `competes` says which words are rivals.
    pub fn best(
        &self,
        job: &Job,
        records: Matrix<u8>,
        competes: &[bool],
        source: Rivals,
    ) -> Result<Best> {
        Error::check_size("flags of competing words", self.words, competes.len())?;
        let photos = records.rows();
        let (mut margins, mut shares) =
            (vec![0.0; photos * self.words], vec![0.0; photos * self.words]);
        let mut rivals = match source {
            Rivals::AboveFloor(floor) => vec![checked_floor(floor)?; photos * REGIONS],
            Rivals::Known(rivals) => rivals.to_vec(),
        };
        Error::check_size("rivals", photos * REGIONS, rivals.len())?;
        let outputs = rows_of(&mut margins, photos)
            .zip(rows_of(&mut shares, photos))
            .zip(rows_of(&mut rivals, photos));
        self.for_each_photo(job, records, outputs, |((best, shares), rivals), margins| {
            with_simd!(self.level, |simd| {
                if let Rivals::AboveFloor(floor) = source {
                    log_sum_exp(simd, margins, |word| competes[word], floor, rivals);
                }
                find_best(simd, margins, rivals, best, shares);
                for (share, &competes) in shares.iter_mut().zip(competes) {
                    // A word that does not compete is added to the denominator. That keeps the
                    // order of its regions.
                    *share = if competes { *share } else { log_sigmoid(*share) };
                }
            });
        })?;
        Ok(Best { margins, shares, rivals })
    }

    /// For each photo and region, the log-sum-exp of `floor` and all the words' margins.
    pub fn rivals(&self, job: &Job, records: Matrix<u8>, floor: f32) -> Result<Vec<f32>> {
        let mut out = vec![checked_floor(floor)?; records.rows() * REGIONS];
        let photos = rows_of(&mut out, records.rows());
        self.for_each_photo(job, records, photos, |out, margins| {
            with_simd!(self.level, |simd| log_sum_exp(simd, margins, |_| true, floor, out));
        })?;
        Ok(out)
    }

    /// Calls `reduce` with each photo's item of `outputs`, and its margins for each word.
    fn for_each_photo<T>(
        &self,
        job: &Job,
        records: Matrix<u8>,
        outputs: impl IndexedParallelIterator<Item = T>,
        reduce: impl Fn(T, &[ByRegion]) + Sync,
    ) -> Result<()> {
        Error::check_size("bytes in a photo's regions", self.layout.bytes(), records.columns())?;
        outputs.enumerate().try_for_each_init(
            ScoringBuffers::default,
            |scratch, (photo, output)| {
                self.score(records.row(photo), scratch);
                if photo + 1 < records.rows() {
                    prefetch(records.row(photo + 1));
                }
                reduce(output, groups(scratch.margins.all()));
                job.check()
            },
        )
    }

    fn score(&self, record: &[u8], ScoringBuffers { panels, margins }: &mut ScoringBuffers) {
        let words = self.layout.words();
        panels.resize(PANELS * (HEADER + words), Stripe::default());
        margins.reshape(self.words, PANELS * WIDTH);
        with_simd!(self.level, |_simd| self.layout.unpack(record, panels));
        let map = Affine { stripes: panels, words };
        for (run, lines) in self.runs.iter().enumerate() {
            map.apply(self.level, lines, Finish::Store, margins.window_at(run * WORDS_AT_ONCE, 0));
        }
        with_simd!(self.level, |simd| {
            for row in margins.iter_mut() {
                let mean: f32 = floats(row)[REGIONS..VECTORS].iter().sum();
                row[REGIONS / LANES] = Block::splat(floats(row)[REGIONS - 1]);
                for block in row {
                    *block = (block.on(simd) + mean).block;
                }
            }
        });
    }
}

/// Equal rows, which may be empty.
fn rows_of(values: &mut [f32], count: usize) -> impl IndexedParallelIterator<Item = &mut [f32]> {
    let mut rows: Vec<_> = values.chunks_mut((values.len() / count.max(1)).max(1)).collect();
    rows.resize_with(count, Default::default);
    rows.into_par_iter()
}

fn checked_floor(floor: f32) -> Result<f32> {
    if floor.is_finite() {
        Ok(floor)
    } else {
        Err(Error::Parameter { name: "the floor", expected: "finite", value: floor.into() })
    }
}

#[inline(always)]
fn log_sum_exp<S: Simd>(
    simd: S,
    margins: &[ByRegion],
    competes: impl Fn(usize) -> bool,
    floor: f32,
    out: &mut [f32],
) {
    let floor = Lanes::splat(simd, floor);
    let mut sums = ByRegion::default();
    for (block, sum) in sums.iter_mut().enumerate() {
        let mut highest = floor;
        for (word, margins) in margins.iter().enumerate() {
            if competes(word) {
                highest = highest.max(margins[block].on(simd));
            }
        }
        let mut total = (floor - highest).exp();
        for (word, margins) in margins.iter().enumerate() {
            if competes(word) {
                total += (margins[block].on(simd) - highest).exp();
            }
        }
        *sum = (highest + total.log2() * LN_2).block;
    }
    out.copy_from_slice(&floats(&sums)[..REGIONS]);
}

/// For each word, the maximum over the regions of its margin, and of its margin less the rivals.
#[inline(always)]
fn find_best<S: Simd>(
    simd: S,
    margins: &[ByRegion],
    rivals: &[f32],
    best: &mut [f32],
    leads: &mut [f32],
) {
    let mut padded = [Block::splat(rivals[REGIONS - 1]); 4];
    floats_mut(&mut padded)[..REGIONS].copy_from_slice(rivals);
    let rivals = load(simd, &padded);
    for ((margins, best), lead) in margins.iter().zip(best).zip(leads) {
        let [a, b, c, d] = load(simd, margins);
        *best = greatest([a, b, c, d]);
        *lead = greatest([a - rivals[0], b - rivals[1], c - rivals[2], d - rivals[3]]);
    }
}

#[inline(always)]
fn greatest<S: Simd>([a, b, c, d]: Group<S>) -> f32 {
    a.max(b).max(c.max(d)).greatest()
}

/// `x - ln(1 + e^x)`.
#[inline(always)]
fn log_sigmoid(x: f32) -> f32 {
    x.min(0.0) - ln(1.0 + exp(-x.abs()))
}
