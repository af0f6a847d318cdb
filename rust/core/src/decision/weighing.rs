//! From a word's score to its strength and its chance.

use super::{CandidateWord, Sparse, check_shape};
use crate::matrix::Pattern;
use crate::{Error, Result};

/// What tuning chose. A slice with a value for each word may be empty, and then changes nothing.
#[derive(Debug, Clone, Copy)]
pub struct Weighing<'a> {
    /// The strength that a word must exceed to be kept.
    pub threshold: f64,
    /// The scores at which the calibration curve bends, ascending.
    pub knots: &'a [f64],
    /// The chance at each knot. Between them it is interpolated.
    pub rates: &'a [f64],
    /// What each word adds to the log-odds of that chance.
    pub shifts: &'a [f64],
    /// Each word's change of slope: its log-odds are `shift + (1 + tilt) * common log-odds`.
    pub tilts: &'a [f64],
    /// For each word, how far its score takes the place of its calibrated chance.
    pub raw_shares: &'a [f64],
    /// Each word's factor from score to strength.
    pub factors: &'a [f64],
    /// Each word's power on strengths below the threshold, as shares of the threshold.
    pub fillings: &'a [f64],
    /// For each word, whether its score is ignored.
    pub ignored: &'a [bool],
    /// The words that the photos' time and place give or rule out.
    pub context: Option<Context<'a>>,
}

/// Words that time or place gives or rules out.
#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    /// The chances of the words that they give.
    pub given: Sparse<'a>,
    /// The words that a photo cannot have, whatever their scores.
    pub barred: Pattern<'a>,
    /// The chance above which a given word passes the threshold.
    pub least_chance: f64,
}

impl Weighing<'_> {
    pub(super) fn check(&self, photos: usize, words: usize) -> Result<()> {
        if self.knots.is_empty() {
            return Err(Error::Empty("knots"));
        }
        Error::check_size("rates", self.knots.len(), self.rates.len())?;
        Error::check_size("tilts", self.shifts.len(), self.tilts.len())?;
        let lengths = [self.raw_shares, self.shifts, self.factors, self.fillings].map(<[f64]>::len);
        for length in lengths.into_iter().chain([self.ignored.len()]).filter(|&len| len > 0) {
            Error::check_size("words", words, length)?;
        }
        if let Some(context) = self.context {
            context.given.check(photos, words)?;
            check_shape(context.barred, photos, words)?;
        }
        Ok(())
    }

    /// Appends one photo's candidates, by word. Scores with a strength below `bar` are left out.
    pub(super) fn weigh(
        &self,
        photo: usize,
        scored: &[(i32, f64)],
        bar: f64,
        found: &mut Vec<CandidateWord>,
    ) {
        let first = found.len();
        let barred = self.context.map_or(&[][..], |context| context.barred.row(photo));
        for &(word, score) in scored {
            let at = word as usize;
            let strength = score * self.factors.get(at).unwrap_or(&1.0);
            let is_ignored = self.ignored.get(at) == Some(&true);
            if strength >= bar && !is_ignored && barred.binary_search(&word).is_err() {
                let (strength, chance) = (self.filled(at, strength), self.chance(at, score));
                found.push(CandidateWord { word, strength, chance });
            }
        }
        if let Some(context) = self.context {
            for (word, chance) in context.given.row(photo) {
                let strength = self.threshold + chance - context.least_chance;
                found.push(CandidateWord { word, strength, chance });
            }
            found[first..].sort_by_key(|candidate| candidate.word);
        }
    }

    fn filled(&self, word: usize, strength: f64) -> f64 {
        match self.fillings.get(word) {
            Some(&power) if 0.0 < strength && strength < self.threshold => {
                self.threshold * (strength / self.threshold).powf(power)
            }
            _ => strength,
        }
    }

    fn chance(&self, word: usize, score: f64) -> f64 {
        let raw_share = self.raw_shares.get(word).unwrap_or(&0.0);
        (1.0 - raw_share) * self.calibrated(word, score) + raw_share * score.clamp(0.0, 1.0)
    }

    fn calibrated(&self, word: usize, score: f64) -> f64 {
        let common = self.interpolated(score);
        let (Some(shift), Some(tilt)) = (self.shifts.get(word), self.tilts.get(word)) else {
            return common;
        };
        let inside = common.clamp(1e-12, 1.0 - 1e-12);
        let log_odds = shift + (1.0 + tilt) * (inside / (1.0 - inside)).ln();
        1.0 / (1.0 + (-log_odds).exp())
    }

    fn interpolated(&self, score: f64) -> f64 {
        let above = self.knots.partition_point(|&knot| knot <= score);
        if above == 0 || above == self.knots.len() {
            return self.rates[above.saturating_sub(1)];
        }
        let below = above - 1;
        let slope =
            (self.rates[above] - self.rates[below]) / (self.knots[above] - self.knots[below]);
        slope * (score - self.knots[below]) + self.rates[below]
    }
}
