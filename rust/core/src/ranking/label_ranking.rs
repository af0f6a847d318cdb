//! The figures of each photo's words, ranked by score.

use rayon::prelude::*;

use super::thresholds::Thresholds;
use super::{List, Lists};
use crate::Result;
use crate::pool::Job;
use crate::simd::{Level, Simd, with_simd};

/// The k of each precision at k.
const CUTOFFS: [usize; 3] = [1, 3, 5];

/// The figures of one list. An item's *rank* is the number of items that score at least as much.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct LabelRanking {
    /// The share of the pairs of a relevant and another item in which the relevant one is not ahead.
    pub ranking_loss: f64,
    /// The greatest rank of a relevant item.
    pub coverage_error: f64,
    /// The mean precision at the relevant items' ranks, or 1 if there are none.
    pub average_precision: f64,
    /// At 1, 3 and 5. Items that tie for the last places share them.
    pub precision_at: [f64; CUTOFFS.len()],
}

/// The figures of each list.
pub fn label_ranking(job: &Job, lists: &Lists) -> Result<Vec<LabelRanking>> {
    let level = Level::chosen()?;
    let mut results = vec![LabelRanking::default(); lists.count()];
    let by_list = results.par_iter_mut().enumerate();
    by_list.try_for_each_init(Histogram::default, |histogram, (list, result)| {
        with_simd!(level, |simd| histogram.fill(simd, lists.get(list), lists.length()));
        *result = histogram.figures(lists.length());
        job.check()
    })?;
    Ok(results)
}

/// The items that score from one threshold up to the one before it.
#[derive(Clone, Copy, Default)]
struct Bin {
    all: usize,
    /// Those that score exactly the threshold.
    tied: usize,
    relevant: usize,
}

#[derive(Default)]
struct Histogram {
    bins: Vec<Bin>,
    // Working space.
    thresholds: Thresholds,
    bin_of_score: Vec<usize>,
}

impl Histogram {
    #[inline(always)]
    fn fill(&mut self, simd: impl Simd, list: List, length: usize) {
        self.thresholds.set(list.relevant_scores());
        let thresholds = self.thresholds.values();
        self.bins.clear();
        self.bins.resize(thresholds.len() + 1, Bin::default());
        for score in list.relevant_scores() {
            self.bins[self.thresholds.bin(simd, score)].relevant += 1;
        }
        let Some(last) = thresholds.len().checked_sub(1) else { return };

        let mut count = |bin: usize, score: f64, items: usize| {
            self.bins[bin].all += items;
            self.bins[bin].tied += items * usize::from(score == thresholds[bin.min(last)]);
        };
        self.thresholds.bins(simd, list.scores, &mut self.bin_of_score);
        for (&bin, &score) in self.bin_of_score.iter().zip(list.scores) {
            count(bin, score, 1);
        }
        let unscored = length.saturating_sub(list.scores.len());
        count(self.thresholds.bin(simd, list.missing), list.missing, unscored);
    }

    fn figures(&self, length: usize) -> LabelRanking {
        let mut figures = LabelRanking::default();
        let (mut rank, mut relevant) = (0.0, 0.0);
        for bin in self.bins.iter().filter(|bin| bin.relevant > 0) {
            let (hits, tied) = (bin.relevant as f64, bin.tied as f64);
            rank += bin.all as f64;
            relevant += hits;
            figures.ranking_loss += hits * (rank - relevant);
            figures.average_precision += hits * relevant / rank;
            for (precision, k) in figures.precision_at.iter_mut().zip(CUTOFFS) {
                let places_left = k as f64 - (rank - tied);
                *precision += hits * (places_left / tied).clamp(0.0, 1.0);
            }
        }
        for (precision, k) in figures.precision_at.iter_mut().zip(CUTOFFS) {
            *precision /= k as f64;
        }
        figures.coverage_error = rank;
        figures.ranking_loss /= (relevant * (length as f64 - relevant)).max(1.0);
        if relevant > 0.0 {
            figures.average_precision /= relevant;
        } else {
            figures.average_precision = 1.0;
        }
        figures
    }
}
