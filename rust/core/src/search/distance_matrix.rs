//! The distances within a small set of rows, straight from the kernels.
//!
//! Whole bytes are compared as integers and other values as float32. Only what float32 cannot
//! hold, or no kernel computes, goes pair by pair through float64.

use rayon::prelude::*;

use super::bounds::ResultKind;
use super::codes::is_whole;
use super::floats::{FloatSketches, Side};
use super::kernels::SketchKernel;
use super::layout::Part;
use super::store::Store;
use crate::matrix::Matrix;
use crate::metric::Metric;
use crate::pool::Job;
use crate::simd::{Level, Simd, Square, Stripe, WIDTH, pack, prefetch, vectorized, with_simd};
use crate::{Error, Result};

/// Weights and largest values within which float32 neither overflows nor loses squares.
const ORDINARY: std::ops::Range<f64> = 1e-12..1e12;

impl Store<'_> {
    /// Writes the k by k distances within each set of k rows, to float32 accuracy.
    ///
    /// Each matrix is symmetric, with a zero diagonal. A metric that depends on the direction
    /// gives the mean of both. Under `js` the error is absolute, and grows with the columns.
    pub fn pairwise_distances(
        &self,
        job: &Job,
        sets: Matrix<i64>,
        distances: &mut [f32],
    ) -> Result<()> {
        self.check_rows(sets)?;
        let k = sets.columns();
        Error::check_size("distances", sets.values().len() * k, distances.len())?;
        // If the sets hold more pairs than the store, they repeat pairs. Each is measured once.
        if self.rows().saturating_mul(self.rows()) <= distances.len() / 2 {
            return self.look_up_pairwise_distances(job, sets, distances);
        }
        distances.par_chunks_mut(k * k).enumerate().try_for_each_init(
            || DistanceMatrix::new(self),
            |matrix, (set, distances)| matrix.measure(job, sets.row(set), distances),
        )
    }

    fn look_up_pairwise_distances(
        &self,
        job: &Job,
        sets: Matrix<i64>,
        distances: &mut [f32],
    ) -> Result<()> {
        let (rows, k) = (self.rows(), sets.columns());
        let all_rows: Vec<i64> = (0..rows as i64).collect();
        let mut all_pairs = vec![0.0; rows * rows];
        DistanceMatrix::new(self).measure(job, &all_rows, &mut all_pairs)?;

        distances.par_chunks_mut(k * k).enumerate().try_for_each(|(set, distances)| {
            let set = sets.row(set);
            for (&row, line) in set.iter().zip(distances.chunks_exact_mut(k)) {
                let from_row = &all_pairs[row as usize * rows..][..rows];
                for (distance, &other) in line.iter_mut().zip(set) {
                    *distance = from_row[other as usize];
                }
            }
            job.check()
        })
    }
}

/// One thread's working space.
struct DistanceMatrix<'a> {
    store: &'a Store<'a>,
    floats: FloatSketches,
    panel: Vec<Stripe>,
    results: Square,
    /// The blocks on and below the diagonal, column by column.
    totals: Vec<Square>,
}

impl<'a> DistanceMatrix<'a> {
    fn new(store: &'a Store<'a>) -> Self {
        let (floats, results) = Default::default();
        Self { store, floats, panel: Vec::new(), results, totals: Vec::new() }
    }

    /// Writes the square matrix of distances among the rows of `set`.
    fn measure(&mut self, job: &Job, set: &[i64], distances: &mut [f32]) -> Result<()> {
        let (store, level) = (self.store, self.store.level);
        let (vectors, codes): (Vec<_>, Vec<_>) =
            set.iter().map(|&row| (store.vector(row as usize), store.codes(row as usize))).unzip();
        self.totals.clear();
        self.totals.resize(blocks(set.len()).count(), Square::default());
        let mut floats = std::mem::take(&mut self.floats);
        for part in store.layout.weighted() {
            let bytes: Vec<_> = codes.iter().map(|codes| part.sketch_in(codes)).collect();
            let suits_float32 = ORDINARY.contains(&part.weight);
            match (part.byte_kernel(), part.float_kernel()) {
                (Some(kernel), _) if suits_float32 && bytes.iter().all(|at| is_whole(at)) => {
                    bytes.iter().for_each(|sketch| prefetch(sketch));
                    self.add_sketches(job, part, kernel, &bytes)?;
                }
                (_, Some(kernel)) if suits_float32 && is_ordinary(level, part, &vectors) => {
                    let kernel =
                        if kernel == SketchKernel::Kl { SketchKernel::KlBothWays } else { kernel };
                    floats.fill(level, part, Side::Both, &vectors);
                    self.add_sketches(job, part, kernel, &floats.iter().collect::<Vec<_>>())?;
                }
                _ => self.add_pairs(job, part, &vectors)?,
            }
        }
        self.floats = floats;
        self.write(set.len(), bytemuck::cast_slice_mut(distances));
        Ok(())
    }

    fn add_sketches(
        &mut self,
        job: &Job,
        part: &Part,
        kernel: SketchKernel,
        sketches: &[&[u32]],
    ) -> Result<()> {
        let (level, kind) = (self.store.level, ResultKind::of(part));
        let weight = part.weight as f32 * if kind == ResultKind::Chord { 0.5 } else { 1.0 };
        for ((lines, lanes), totals) in blocks(sketches.len()).zip(&mut self.totals) {
            if lines == lanes {
                job.check()?;
                kernel.pack(level, &sketches[lanes], &mut self.panel);
            }
            kernel.compare(level, &self.panel, &sketches[lines.clone()], &mut self.results);
            let lines = self.results[..lines.len()].iter().zip(totals);
            with_simd!(level, |simd| {
                for (results, totals) in lines {
                    for lane in Stripe::registers(simd) {
                        let result = simd.max(results.load(simd, lane), simd.splat(0));
                        let distance =
                            if kind == ResultKind::Squared { simd.sqrt(result) } else { result };
                        let before = totals.load(simd, lane);
                        totals.store(
                            simd,
                            lane,
                            simd.mul_add(distance, simd.splat_float(weight), before),
                        );
                    }
                }
            });
        }
        Ok(())
    }

    fn add_pairs(&mut self, job: &Job, part: &Part, vectors: &[&[f32]]) -> Result<()> {
        let level = self.store.level;
        // Both directions of the Gaussian divergence are quicker together than apart.
        let metric = if part.metric == Metric::GaussKl { Metric::GaussJs } else { part.metric };
        let rows: Vec<_> = vectors.iter().map(|vector| part.of(vector)).collect();
        let mut distances = [0.0; WIDTH];
        for ((lines, lanes), totals) in blocks(rows.len()).zip(&mut self.totals) {
            job.check()?;
            for (&line, totals) in rows[lines].iter().zip(totals) {
                metric.distances(level, line, &rows[lanes.clone()], &mut distances[..lanes.len()]);
                for ((total, there), lane) in
                    totals.0.iter_mut().zip(distances).zip(&rows[lanes.clone()])
                {
                    let back = if metric == Metric::Kl {
                        metric.distance(level, lane, line)
                    } else {
                        there
                    };
                    let weighted = (part.weight * (there + back) / 2.0) as f32;
                    *total = (f32::from_bits(*total) + weighted).to_bits();
                }
            }
        }
        Ok(())
    }

    /// Copies each block into a matrix of `k` columns, and its mirror image above the diagonal.
    fn write(&mut self, k: usize, matrix: &mut [u32]) {
        for ((lines, lanes), totals) in blocks(k).zip(&self.totals) {
            for (line, totals) in lines.clone().zip(totals) {
                matrix[line * k..][lanes.clone()].copy_from_slice(&totals.0[..lanes.len()]);
            }
            // A block on the diagonal is its own mirror image, as every kernel is commutative.
            if lines != lanes {
                let rows = totals.each_ref().map(|line| &line.0[..]);
                with_simd!(self.store.level, |simd| pack(simd, &rows, &mut self.results));
                for (lane, mirrored) in lanes.zip(&self.results) {
                    matrix[lane * k..][lines.clone()].copy_from_slice(&mirrored.0[..lines.len()]);
                }
            }
        }
        matrix.iter_mut().step_by(k + 1).for_each(|diagonal| *diagonal = 0);
    }
}

type Span = std::ops::Range<usize>;

/// The lines and lanes of each block on and below the diagonal, column by column.
fn blocks(k: usize) -> impl Iterator<Item = (Span, Span)> {
    let span = move |start: usize| start..k.min(start + WIDTH);
    let column = move |lane| (lane..k).step_by(WIDTH).map(move |line| (span(line), span(lane)));
    (0..k).step_by(WIDTH).flat_map(column)
}

/// Whether float32 can square the part's values. Other metrics than L1 and L2 scale them first.
fn is_ordinary(level: Level, part: &Part, vectors: &[&[f32]]) -> bool {
    if !matches!(part.metric, Metric::L1 | Metric::L2) {
        return true;
    }
    let mut largest = 0;
    vectorized(
        level,
        #[inline(always)]
        || {
            for vector in vectors {
                largest =
                    part.of(vector).iter().fold(largest, |most, x| most.max(x.abs().to_bits()));
            }
        },
    );
    largest == 0 || ORDINARY.contains(&f32::from_bits(largest).into())
}
