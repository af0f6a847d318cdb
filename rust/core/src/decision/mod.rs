//! From what a scorer found to keywords, in one pass over each photo.
//!
//! [`Scores`] gives each word a score. [`Weighing`] turns that into a strength, which meets the
//! threshold, and a chance, which users see. [`Selection`] then keeps some of the words.

mod scores;
mod selection;
mod weighing;

use rayon::prelude::*;

use crate::Result;
use crate::matrix::Pattern;
use crate::pool::Job;
use crate::simd::{Level, vectorized};
pub use scores::{Blend, Copies, Scores, UNLIKELY};
pub use selection::Selection;
pub use weighing::{Context, Weighing};

const PHOTOS_PER_TASK: usize = 128;

/// Photos by words, with a value for each entry. A photo's words ascend.
#[derive(Debug, Clone, Copy)]
pub struct Sparse<'a> {
    /// Which entries exist.
    pub pattern: Pattern<'a>,
    /// Their values.
    pub values: &'a [f64],
}

impl Sparse<'_> {
    fn row(&self, photo: usize) -> impl Iterator<Item = (i32, f64)> {
        let values = &self.values[self.pattern.span(photo)];
        self.pattern.row(photo).iter().copied().zip(values.iter().copied())
    }

    fn check(&self, photos: usize, words: usize) -> Result<()> {
        check_shape(self.pattern, photos, words)?;
        crate::Error::check_size("values", self.pattern.entries(), self.values.len())
    }
}

fn check_shape(pattern: Pattern, photos: usize, words: usize) -> Result<()> {
    crate::Error::check_size("photos", photos, pattern.rows())?;
    crate::Error::check_size("words", words, pattern.columns())
}

/// A word that there is evidence for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CandidateWord {
    /// Its number.
    pub word: i32,
    /// Its score, weighted by how rare and how hard the word is.
    pub strength: f64,
    /// The calibrated probability that it is right.
    pub chance: f64,
}

/// Some entries for each photo.
#[derive(Debug, PartialEq)]
pub struct PhotoEntries<T> {
    /// How many each photo has.
    pub lengths: Vec<i64>,
    /// All of them, photo after photo.
    pub entries: Vec<T>,
}

/// Returns each photo's words with their scores, in the order of the words.
pub fn scores(job: &Job, scores: Scores) -> Result<PhotoEntries<(i32, f64)>> {
    for_each_photo(job, scores, |_, scored, entries| entries.extend(scored))
}

/// Returns each photo's candidates, in the order of the words.
pub fn candidates(
    job: &Job,
    scores: Scores,
    weighing: Weighing,
) -> Result<PhotoEntries<CandidateWord>> {
    weighing.check(scores.photos(), scores.words())?;
    for_each_photo(job, scores, |photo, scored, entries| {
        weighing.weigh(photo, scored, f64::NEG_INFINITY, entries);
    })
}

/// Returns each photo's keywords, the likeliest first.
pub fn keywords(
    job: &Job,
    scores: Scores,
    weighing: Weighing,
    selection: Selection,
) -> Result<PhotoEntries<CandidateWord>> {
    weighing.check(scores.photos(), scores.words())?;
    selection.check(scores.photos(), scores.words())?;
    // Chances cost more than strengths, so they are not worked out for words that cannot be kept.
    let bar = if selection.goes_by_threshold() { weighing.threshold } else { f64::NEG_INFINITY };
    for_each_photo(job, scores, |photo, scored, entries| {
        let mut found = Vec::new();
        weighing.weigh(photo, scored, bar, &mut found);
        entries.extend(selection.choose(photo, found, weighing.threshold));
    })
}

fn for_each_photo<T: Send>(
    job: &Job,
    scores: Scores,
    conclude: impl Fn(usize, &[(i32, f64)], &mut Vec<T>) + Sync,
) -> Result<PhotoEntries<T>> {
    scores.check()?;
    let level = Level::chosen()?;
    let task = |first: usize| {
        job.check()?;
        let mut part = PhotoEntries { lengths: Vec::new(), entries: Vec::new() };
        let (mut chances, mut scored) = (Vec::new(), Vec::new());
        for photo in (first..scores.photos()).take(PHOTOS_PER_TASK) {
            vectorized(
                level,
                #[inline(always)]
                || scores.of(photo, &mut chances, &mut scored),
            );
            let before = part.entries.len();
            conclude(photo, &scored, &mut part.entries);
            part.lengths.push((part.entries.len() - before) as i64);
        }
        Ok(part)
    };
    let firsts = (0..scores.photos()).into_par_iter().step_by(PHOTOS_PER_TASK);
    let mut whole = PhotoEntries { lengths: Vec::new(), entries: Vec::new() };
    for part in firsts.map(task).collect::<Result<Vec<_>>>()? {
        whole.lengths.extend(part.lengths);
        whole.entries.extend(part.entries);
    }
    Ok(whole)
}
