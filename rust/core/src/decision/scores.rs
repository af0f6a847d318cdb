//! A photo's score for each word.

use super::Sparse;
use crate::elementary::sigmoid;
use crate::{Error, Result};

/// The log-odds below which the logistic curve is too flat to order photos.
pub const UNLIKELY: f32 = -2.0;

/// What a scorer found in some photos.
#[derive(Debug, Clone, Copy)]
pub struct Scores<'a> {
    /// The scores themselves or, with a `blend`, the neighbours' votes.
    pub sparse: Sparse<'a>,
    /// The rest of what the method `auto` finds.
    pub blend: Option<Blend<'a>>,
}

/// Discriminants' chances, which neighbours and copies correct.
///
/// With `z` the log-odds, `s` the word's `vote_shares` and `t` the photo's `total_weights`:
///
/// ```text
/// score = (1 - s t) sigmoid(z) + s (votes - t discount max(UNLIKELY - z, 0))
/// ```
///
/// The last term keeps stray votes from outranking all that a discriminant knows of unlikely words.
#[derive(Debug, Clone, Copy)]
pub struct Blend<'a> {
    /// The words that have a discriminant, ascending. Any other has a chance of zero.
    pub words: &'a [i32],
    /// Photos by those words.
    pub log_odds: &'a [f32],
    /// For each photo, from 1 down to 0 for one that is unlike any known photo.
    pub familiarity: &'a [f64],
    /// For each of `words`, the share of its chance that is lost at a familiarity of 0.
    pub fading: &'a [f64],
    /// For each photo, the sum of its neighbours' weights.
    pub total_weights: &'a [f64],
    /// For every word, the neighbours' share in its score.
    pub vote_shares: &'a [f64],
    /// What the votes lose for each unit by which the log-odds are below [`UNLIKELY`].
    pub discount: f64,
    /// The labels of the photos that these nearly copy.
    pub copies: Copies<'a>,
}

/// The labels that photos inherit from the judged photos of which they are near-copies.
///
/// A score moves by a copy's closeness, which is 1 for the same photo and 0 for no copy.
#[derive(Debug, Clone, Copy)]
pub struct Copies<'a> {
    /// Photos by words: the closeness of a copy that has the word, or minus that of one on which
    /// it was rejected.
    pub verdicts: Sparse<'a>,
    /// For each photo, the closeness of its nearest copy that was keyworded as a whole.
    pub absences: &'a [f64],
    /// For every word, whether its absence from such a copy counts against it.
    pub in_use: &'a [bool],
}

impl Scores<'_> {
    pub(super) fn photos(&self) -> usize {
        self.sparse.pattern.rows()
    }

    pub(super) fn words(&self) -> usize {
        self.sparse.pattern.columns()
    }

    pub(super) fn check(&self) -> Result<()> {
        let (photos, words) = (self.photos(), self.words());
        self.sparse.check(photos, words)?;
        let Some(blend) = self.blend else { return Ok(()) };
        let copies = blend.copies;
        if let Some(&word) = blend.words.iter().find(|&&word| word as usize >= words) {
            return Err(Error::OutOfRange { what: "word", index: word.into(), count: words });
        }
        Error::check_size("log-odds", photos * blend.words.len(), blend.log_odds.len())?;
        Error::check_size("fading words", blend.words.len(), blend.fading.len())?;
        for values in [blend.familiarity, blend.total_weights, copies.absences] {
            Error::check_size("photos", photos, values.len())?;
        }
        Error::check_size("words", words, blend.vote_shares.len())?;
        Error::check_size("words", words, copies.in_use.len())?;
        copies.verdicts.check(photos, words)
    }

    /// Fills `scored` with one photo's words and scores, by word. `chances` is room to work in.
    #[inline(always)]
    pub(super) fn of(&self, photo: usize, chances: &mut Vec<f32>, scored: &mut Vec<(i32, f64)>) {
        scored.clear();
        match self.blend {
            Some(blend) => {
                blend.with_votes(photo, self.sparse.row(photo), chances, scored);
                blend.copies.correct(photo, scored);
            }
            None => scored.extend(self.sparse.row(photo)),
        }
    }
}

impl Blend<'_> {
    #[inline(always)]
    fn with_votes(
        &self,
        photo: usize,
        votes: impl Iterator<Item = (i32, f64)>,
        chances: &mut Vec<f32>,
        scored: &mut Vec<(i32, f64)>,
    ) {
        let log_odds = &self.log_odds[photo * self.words.len()..][..self.words.len()];
        chances.clear();
        chances.extend(log_odds);
        for chance in chances.iter_mut() {
            *chance = sigmoid(*chance);
        }

        let (total, strangeness) = (self.total_weights[photo], 1.0 - self.familiarity[photo]);
        let score = |at: usize, vote: f64| {
            let vote_share = (self.vote_shares[self.words[at] as usize] * total).clamp(0.0, 1.0);
            let chance = (1.0 - self.fading[at] * strangeness) * f64::from(chances[at]);
            let penalty = self.discount * f64::from((UNLIKELY - log_odds[at]).max(0.0));
            (1.0 - vote_share) * chance + vote - vote_share * penalty
        };

        // Few words have a vote, so all are first scored without one.
        scored.extend(self.words.iter().enumerate().map(|(at, &word)| (word, score(at, 0.0))));
        for (word, vote) in votes {
            let vote = self.vote_shares[word as usize] * vote;
            match self.words.binary_search(&word) {
                Ok(at) => scored[at].1 = score(at, vote),
                Err(_) => scored.push((word, vote)),
            }
        }
        if scored.len() > self.words.len() {
            scored.sort_by_key(|&(word, _)| word);
        }
    }
}

impl Copies<'_> {
    fn correct(&self, photo: usize, scored: &mut Vec<(i32, f64)>) {
        let absence = self.absences[photo];
        if absence > 0.0 {
            let mut judged = self.verdicts.row(photo).map(|(word, _)| word).peekable();
            for (word, score) in scored.iter_mut() {
                while judged.next_if(|earlier| *earlier < *word).is_some() {}
                if judged.peek() != Some(word) && self.in_use[*word as usize] {
                    *score -= absence * *score;
                }
            }
        }
        for (word, closeness) in self.verdicts.row(photo) {
            let is_yes = closeness > 0.0;
            match scored.binary_search_by_key(&word, |entry| entry.0) {
                Ok(place) => {
                    let score = &mut scored[place].1;
                    *score += closeness.abs() * (f64::from(is_yes) - *score);
                }
                Err(place) if is_yes => scored.insert(place, (word, closeness)),
                Err(_) => {}
            }
        }
    }
}
