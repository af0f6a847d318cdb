//! The exact threshold sweep.
//!
//! Words are kept when their score exceeds a threshold, so an objective is a step function of
//! that threshold. Lowering it past one score changes the counts of one word, and one pass over
//! the sorted scores visits every step.

mod objective;
mod strongest;

use rayon::prelude::*;

use objective::ObjectiveCounts;
pub use objective::ThresholdObjective;
pub use strongest::strongest;

use crate::matrix::Pattern;
use crate::pool::Job;
use crate::simd::{Level, vectorized};
use crate::transfer::{Neighbours, Transfer, WordSums};
use crate::{Error, Result};

/// A threshold, and the objective when the scores above it are kept.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub struct Cut {
    pub threshold: f64,
    pub score: f64,
}

/// A word's score for some photo, and whether that photo has the word.
#[derive(Debug, Clone, Copy)]
struct ScoredWord {
    value: f64,
    word: u32,
    right: bool,
}

impl ScoredWord {
    fn new(value: f64, word: i32, true_words: &[i32]) -> Self {
        Self { value, word: word as u32, right: true_words.binary_search(&word).is_ok() }
    }
}

/// The best threshold for sparse scores. A word without a score is never kept.
pub fn best_cut(
    scored: Pattern,
    values: &[f64],
    truth: Pattern,
    objective: ThresholdObjective,
) -> Result<Cut> {
    Ok(sweep_down(&mut entries(scored, values, truth)?, ObjectiveCounts::new(truth, objective)))
}

/// The objective at each of the given thresholds, to the bit as [`best_cut`] would report it.
pub fn scores_at(
    job: &Job,
    scored: Pattern,
    values: &[f64],
    truth: Pattern,
    objective: ThresholdObjective,
    thresholds: &[f64],
) -> Result<Vec<f64>> {
    check_scores(scored, values, truth)?;
    let level = Level::chosen()?;
    let mut right_scores = Vec::new();
    for row in 0..scored.rows() {
        for word in truth.row(row) {
            if let Ok(entry) = scored.row(row).binary_search(word) {
                right_scores.push((*word as usize, values[scored.span(row)][entry]));
            }
        }
    }

    let empty = ObjectiveCounts::new(truth, objective);
    let score_at = |&threshold: &f64| {
        job.check()?;
        let kept = vectorized(
            level,
            #[inline(always)]
            || count_above(scored, values, threshold),
        );
        let mut right = vec![0; scored.columns()];
        for &(word, value) in &right_scores {
            right[word] += u32::from(value > threshold);
        }
        let mut counts = empty.clone();
        for word in (0..scored.columns()).filter(|&word| kept[word] > 0) {
            counts.keep(word as u32, kept[word], right[word]);
        }
        Ok(counts.score())
    };
    thresholds.par_iter().map(score_at).collect()
}

/// For each word, how many of its scores exceed `threshold`.
#[inline(always)]
fn count_above(scored: Pattern, values: &[f64], threshold: f64) -> Vec<u32> {
    let mut counts = vec![0; scored.columns()];
    for row in 0..scored.rows() {
        let values = &values[scored.span(row)];
        // A full row has its words in order, and this loop vectorises.
        if values.len() == counts.len() {
            for (count, &value) in counts.iter_mut().zip(values) {
                *count += u32::from(value > threshold);
            }
        } else {
            for (&word, &value) in scored.row(row).iter().zip(values) {
                counts[word as usize] += u32::from(value > threshold);
            }
        }
    }
    counts
}

/// The best threshold on t-values for each neighbourhood size in `sizes`.
pub fn best_cuts(
    job: &Job,
    neighbours: Neighbours,
    distances: &[f64],
    transfer: Transfer,
    sizes: &[usize],
    truth: Pattern,
    objective: ThresholdObjective,
) -> Result<Vec<Cut>> {
    Error::check_size("photos with true words", neighbours.queries(), truth.rows())?;
    Error::check_size("words", neighbours.words(), truth.columns())?;
    let distances = neighbours.beside("distances", distances)?;
    let empty = ObjectiveCounts::new(truth, objective);
    let cut_for = |(sums, entries): &mut (WordSums, Vec<ScoredWord>), &k: &usize| {
        job.check()?;
        if !(1..=distances.columns()).contains(&k) {
            return Err(Error::OutOfRange {
                what: "k",
                index: k as i64,
                count: distances.columns(),
            });
        }
        entries.clear();
        for query in 0..truth.rows() {
            let weights = transfer.weights(&distances.row(query)[..k]);
            sums.add(neighbours, query, weights)?;
            // Thresholds are positive, and a weight that underflowed to zero passes none.
            let reached = sums.drain().filter(|&(_, value)| value > 0.0);
            entries.extend(
                reached.map(|(word, value)| ScoredWord::new(value, word, truth.row(query))),
            );
        }
        Ok(sweep_down(entries, empty.clone()))
    };
    sizes.par_iter().map_init(|| (WordSums::new(truth.columns()), Vec::new()), cut_for).collect()
}

fn check_scores(scored: Pattern, values: &[f64], truth: Pattern) -> Result<()> {
    Error::check_size("scores", scored.entries(), values.len())?;
    Error::check_size("scored photos", truth.rows(), scored.rows())?;
    Error::check_size("scored words", truth.columns(), scored.columns())?;
    for row in 0..scored.rows() {
        if !values[scored.span(row)].iter().fold(true, |all, value| all & value.is_finite()) {
            return Err(Error::Row { row, fault: "has a score that is not finite" });
        }
    }
    Ok(())
}

fn entries(scored: Pattern, values: &[f64], truth: Pattern) -> Result<Vec<ScoredWord>> {
    check_scores(scored, values, truth)?;
    let mut entries = Vec::with_capacity(values.len());
    for row in 0..scored.rows() {
        for (&word, &value) in scored.row(row).iter().zip(&values[scored.span(row)]) {
            entries.push(ScoredWord::new(value, word, truth.row(row)));
        }
    }
    Ok(entries)
}

/// Lowers the threshold through every step. Of equal steps, the highest wins.
fn sweep_down(entries: &mut [ScoredWord], mut counts: ObjectiveCounts) -> Cut {
    entries.sort_unstable_by(|a, b| b.value.total_cmp(&a.value));
    let highest = entries.first().map_or(0.0, |entry| entry.value);
    let mut best = Cut { threshold: highest, score: counts.score() };
    let mut gained = false;
    for (at, entry) in entries.iter().enumerate() {
        counts.keep(entry.word, 1, entry.right.into());
        // No objective improves on a step that adds only wrong words.
        gained |= entry.right;
        let next = entries.get(at + 1).map(|next| next.value);
        if gained && next != Some(entry.value) {
            gained = false;
            let score = counts.score();
            if counts.objective().prefers(score, best.score) {
                best = Cut { threshold: threshold_between(entry.value, next), score };
            }
        }
    }
    best
}

/// Midway between the lowest score kept and the highest left out, as far as floats allow.
fn threshold_between(kept: f64, left_out: Option<f64>) -> f64 {
    let below = left_out.unwrap_or(if kept > 0.0 { 0.0 } else { 2.0 * kept - 1.0 });
    let midway = kept.midpoint(below);
    if midway < kept { midway } else { below }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threshold_parts_adjacent_floats() {
        for kept in [1.0_f64, 1.0_f64.next_up(), 0.0, -3.0, f64::MIN_POSITIVE, f64::MAX] {
            assert_eq!(threshold_between(kept, Some(kept.next_down())), kept.next_down());
            assert!(threshold_between(kept, None) < kept);
        }
    }

    #[test]
    fn tied_scores_are_kept_together() {
        let scored = Pattern::new(&[0, 3], &[0, 1, 2], 3).unwrap();
        let truth = Pattern::new(&[0, 1], &[0], 3).unwrap();
        let cut = best_cut(scored, &[2.0, 2.0, 1.0], truth, ThresholdObjective::MicroF1).unwrap();
        assert_eq!(cut, Cut { threshold: 1.5, score: 2.0 / 3.0 });
    }
}
