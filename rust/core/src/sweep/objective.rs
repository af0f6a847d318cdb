//! What tuning aims at, kept up to date as words are added one at a time.

use crate::Result;
use crate::error::look_up;
use crate::matrix::Pattern;

/// A figure of merit for a set of annotations. Means run over the words that some photo has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ThresholdObjective {
    /// The harmonic mean of mean precision and mean recall.
    WordF1,
    /// F1 over all pairs of photo and word.
    MicroF1,
    /// The mean of those two.
    Balanced,
    /// The mean of the false-positive and false-negative rates. Lower is better.
    DetError,
}

impl ThresholdObjective {
    const NAMED: [(&'static str, Self); 4] = [
        ("word_f1", Self::WordF1),
        ("micro_f1", Self::MicroF1),
        ("balanced", Self::Balanced),
        ("det_error", Self::DetError),
    ];

    /// The objective with this name.
    pub fn named(name: &str) -> Result<Self> {
        look_up("objective", name, &Self::NAMED)
    }

    pub(super) fn prefers(self, score: f64, other: f64) -> bool {
        if self == Self::DetError { score < other } else { score > other }
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct WordCounts {
    positives: u32,
    kept: u32,
    right: u32,
    /// This word's part of [`ObjectiveCounts::precision`].
    precision: i64,
    /// What one true positive adds to the mean recall, and one false positive to their mean rate.
    recall_step: i64,
    false_positive_step: i64,
}

/// The counts behind an objective.
///
/// Means are summed in fixed point. They neither drift nor depend on the order of the entries,
/// so a sweep and a direct evaluation of the same threshold agree exactly.
#[derive(Debug, Clone)]
pub(super) struct ObjectiveCounts {
    objective: ThresholdObjective,
    words: Vec<WordCounts>,
    /// What a rate of one for a single word adds to a mean.
    word_share: f64,
    precision: i64,
    recall: i64,
    false_positive_rate: i64,
    true_pairs: usize,
    kept: usize,
    right: usize,
}

const ONE: f64 = (1_u64 << 62) as f64;

impl ObjectiveCounts {
    /// The counts of keeping nothing.
    pub fn new(truth: Pattern, objective: ThresholdObjective) -> Self {
        let mut words = vec![WordCounts::default(); truth.columns()];
        for &word in (0..truth.rows()).flat_map(|row| truth.row(row)) {
            words[word as usize].positives += 1;
        }
        let word_share = ONE / words.iter().filter(|word| word.positives > 0).count().max(1) as f64;
        for word in words.iter_mut().filter(|word| word.positives > 0) {
            let others = truth.rows().saturating_sub(word.positives as usize).max(1);
            word.recall_step = (word_share / f64::from(word.positives)) as i64;
            word.false_positive_step = (word_share / others as f64) as i64;
        }
        Self {
            objective,
            words,
            word_share,
            precision: 0,
            recall: 0,
            false_positive_rate: 0,
            true_pairs: truth.entries(),
            kept: 0,
            right: 0,
        }
    }

    pub fn objective(&self) -> ThresholdObjective {
        self.objective
    }

    /// Gives `word` to one or more further `photos`, of which `right` truly have it.
    #[inline]
    pub fn keep(&mut self, word: u32, photos: u32, right: u32) {
        let word = &mut self.words[word as usize];
        word.kept += photos;
        word.right += right;
        let precision = (f64::from(word.right) / f64::from(word.kept) * self.word_share) as i64;
        self.precision += precision - word.precision;
        word.precision = precision;
        self.recall += i64::from(right) * word.recall_step;
        self.false_positive_rate +=
            i64::from(photos.saturating_sub(right)) * word.false_positive_step;
        self.kept += photos as usize;
        self.right += right as usize;
    }

    #[inline]
    pub fn score(&self) -> f64 {
        let (precision, recall) = (self.precision as f64 / ONE, self.recall as f64 / ONE);
        let word_f1 = || share(2.0 * precision * recall, precision + recall);
        let micro_f1 = || share(2.0 * self.right as f64, (self.kept + self.true_pairs) as f64);
        match self.objective {
            ThresholdObjective::WordF1 => word_f1(),
            ThresholdObjective::MicroF1 => micro_f1(),
            ThresholdObjective::Balanced => word_f1().midpoint(micro_f1()),
            ThresholdObjective::DetError => {
                (self.false_positive_rate as f64 / ONE).midpoint(1.0 - recall)
            }
        }
    }
}

fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}
