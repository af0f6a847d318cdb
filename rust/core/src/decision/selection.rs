//! Which of a photo's candidates become its keywords.

use std::collections::HashSet;

use super::{Candidate, check_shape};
use crate::matrix::Pattern;
use crate::{Error, Result};

/// The caller's say. With neither `top` nor `least_chances`, the threshold decides.
#[derive(Debug, Clone, Copy)]
pub struct Selection<'a> {
    /// Keep this many of the strongest,
    pub top: Option<usize>,
    /// or of the likeliest.
    pub by_chance: bool,
    /// For each word, the chance that it needs.
    pub least_chances: Option<&'a [f64]>,
    /// For each word, whether it may be given.
    pub permitted: &'a [bool],
    /// For each word, the one that is given in its place.
    pub shown_as: &'a [i32],
    /// The words that make up `top` where candidates run out, in order.
    pub spare: &'a [i32],
    /// The words that each photo has already.
    pub known: Option<Pattern<'a>>,
}

impl Selection<'_> {
    pub(super) fn check(&self, photos: usize, words: usize) -> Result<()> {
        Error::check_size("words", words, self.permitted.len())?;
        Error::check_size("words", words, self.shown_as.len())?;
        Error::check_size("words", words, self.least_chances.map_or(words, <[f64]>::len))?;
        if let Some(&word) = self.spare.iter().find(|&&word| word as usize >= words) {
            return Err(Error::OutOfRange { what: "word", index: word.into(), count: words });
        }
        self.known.map_or(Ok(()), |known| check_shape(known, photos, words))
    }

    pub(super) fn goes_by_threshold(&self) -> bool {
        self.top.is_none() && self.least_chances.is_none()
    }

    /// One photo's keywords, the likeliest first.
    pub(super) fn choose(
        &self,
        photo: usize,
        mut found: Vec<Candidate>,
        threshold: f64,
    ) -> Vec<Candidate> {
        if let Some(least) = self.least_chances {
            found.retain(|candidate| candidate.chance >= least[candidate.word as usize]);
        } else if self.top.is_none() {
            found.retain(|candidate| candidate.strength > threshold);
        }
        found.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        if self.by_chance {
            found.sort_by(|a, b| b.chance.total_cmp(&a.chance));
        }

        let fills = self.top.is_some() && self.least_chances.is_none();
        let spare = if fills { self.spare } else { &[] };
        let fillers =
            spare.iter().map(|&word| Candidate { word, strength: f64::NEG_INFINITY, chance: 0.0 });
        let known = self.known.map_or(&[][..], |known| known.row(photo));
        let mut taken: HashSet<i32> = known.iter().map(|&it| self.shown_as[it as usize]).collect();
        let mut chosen: Vec<Candidate> = (found.into_iter().chain(fillers))
            .filter(|candidate| self.permitted[candidate.word as usize])
            .map(|candidate| Candidate {
                word: self.shown_as[candidate.word as usize],
                ..candidate
            })
            .filter(|candidate| taken.insert(candidate.word))
            .take(self.top.unwrap_or(usize::MAX))
            .collect();
        chosen.sort_by(|a, b| b.chance.total_cmp(&a.chance));
        chosen
    }
}
