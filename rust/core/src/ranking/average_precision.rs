//! Each word's average precision, for several weightings of the photos at once.

use rayon::prelude::*;

use super::thresholds::Thresholds;
use super::{List, Lists};
use crate::matrix::Matrix;
use crate::pool::Job;
use crate::simd::{Level, Simd, with_simd};
use crate::{Error, Result};

/// Each list's average precision in each sample, as lists by samples. With no relevant item it is 0.
///
/// `weights`, items by samples, says how often each item counts. A bootstrap resample is one column.
pub fn average_precision(job: &Job, lists: &Lists, weights: Matrix<u8>) -> Result<Vec<f64>> {
    Error::check_size("rows of weights", lists.length(), weights.rows())?;
    let level = Level::chosen()?;
    let samples = weights.columns();
    let mut all_items = vec![0; samples];
    for item in 0..weights.rows() {
        add(&mut all_items, weights.row(item));
    }

    let mut results = vec![0.0; lists.count() * samples];
    let by_list = results.par_chunks_mut(samples).enumerate();
    by_list.try_for_each_init(Histograms::default, |histograms, (list, results)| {
        with_simd!(level, |simd| {
            histograms.fill(simd, lists.get(list), weights, &all_items);
            histograms.write_average_precisions(results);
        });
        job.check()
    })?;
    Ok(results)
}

/// The weight in each bin of one list's thresholds, as bins by samples.
#[derive(Default)]
struct Histograms {
    all: Vec<u32>,
    relevant: Vec<u32>,
    // Working space.
    thresholds: Thresholds,
    bins: Vec<usize>,
}

impl Histograms {
    /// `all_items` has each sample's total weight.
    #[inline(always)]
    fn fill(&mut self, simd: impl Simd, list: List, weights: Matrix<u8>, all_items: &[u32]) {
        let samples = weights.columns();
        self.thresholds.set(list.relevant_scores());
        for histogram in [&mut self.all, &mut self.relevant] {
            histogram.clear();
            histogram.resize((self.thresholds.values().len() + 1) * samples, 0);
        }

        for (&item, score) in list.relevant.iter().zip(list.relevant_scores()) {
            let bin = self.thresholds.bin(simd, score);
            add(&mut self.relevant[bin * samples..], weights.row(item as usize));
        }
        self.thresholds.bins(simd, list.scores, &mut self.bins);
        for (&item, &bin) in list.scored.iter().zip(&self.bins) {
            add(&mut self.all[bin * samples..], weights.row(item as usize));
        }

        // The weight that no bin holds yet is that of the items without a score.
        let mut unscored = all_items.to_vec();
        for bin in self.all.chunks_exact(samples) {
            for (unscored, weight) in unscored.iter_mut().zip(bin) {
                *unscored = unscored.saturating_sub(*weight);
            }
        }
        add(&mut self.all[self.thresholds.bin(simd, list.missing) * samples..], &unscored);
    }

    /// The mean, over the relevant items, of the precision among the items that score as much.
    #[inline(always)]
    fn write_average_precisions(&self, results: &mut [f64]) {
        let samples = results.len();
        let mut all_so_far = vec![0; samples];
        let mut relevant_so_far = vec![0; samples];
        let bins = self.all.chunks_exact(samples).zip(self.relevant.chunks_exact(samples));
        for (all, relevant) in bins {
            add(&mut all_so_far, all);
            add(&mut relevant_so_far, relevant);
            for sample in 0..samples {
                let precision =
                    f64::from(relevant_so_far[sample]) / f64::from(all_so_far[sample].max(1));
                results[sample] += f64::from(relevant[sample]) * precision;
            }
        }
        for (result, relevant) in results.iter_mut().zip(relevant_so_far) {
            *result /= f64::from(relevant.max(1));
        }
    }
}

/// Adds `weights` to the first of `sums`.
#[inline(always)]
fn add<T: Copy + Into<u32>>(sums: &mut [u32], weights: &[T]) {
    // Outside the bootstrap there is one sample, and entering a vector loop would double the time.
    if let [weight] = *weights {
        sums[0] += weight.into();
        return;
    }
    for (sum, &weight) in sums.iter_mut().zip(weights) {
        *sum += weight.into();
    }
}
