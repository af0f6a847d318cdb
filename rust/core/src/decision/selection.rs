//! Which of a photo's candidates become its keywords.

use std::collections::HashSet;

use super::{CandidateWord, check_shape};
use crate::matrix::Pattern;
use crate::{Error, Result};

/// The caller's options. With neither `top` nor `least_chances`, the threshold decides.
#[derive(Debug, Clone, Copy)]
pub struct Selection<'a> {
    /// Keep this many of the strongest.
    pub top: Option<usize>,
    /// Whether `top` ranks words by chance, and not by strength.
    pub by_chance: bool,
    /// For each word, the chance that it needs.
    pub least_chances: Option<&'a [f64]>,
    /// For each word, whether it may be given.
    pub permitted: &'a [bool],
    /// For each word, the one that is given in its place.
    pub shown_as: &'a [i32],
    /// For each word, the one above it in the keyword tree, or -1. None is given beside a child.
    pub parents: &'a [i32],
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
        Error::check_size("words", words, self.parents.len())?;
        if let Some(&word) = self.parents.iter().find(|&&word| word >= words as i32) {
            return Err(Error::OutOfRange { what: "parent", index: word.into(), count: words });
        }
        if let Some(&word) = self.spare.iter().find(|&&word| word as usize >= words) {
            return Err(Error::OutOfRange { what: "word", index: word.into(), count: words });
        }
        self.known.map_or(Ok(()), |known| check_shape(known, photos, words))
    }

    pub(super) fn goes_by_threshold(&self) -> bool {
        self.top.is_none() && self.least_chances.is_none()
    }

    /// A word's parents as they are shown, from the nearest up. It ends even on a cycle.
    fn above(&self, word: i32) -> impl Iterator<Item = i32> {
        let parent_of = |&word: &i32| Some(self.parents[word as usize]).filter(|&up| up >= 0);
        std::iter::successors(parent_of(&word), parent_of)
            .take(self.parents.len())
            .map(|parent| self.shown_as[parent as usize])
    }

    /// One photo's keywords, the likeliest first.
    pub(super) fn choose(
        &self,
        photo: usize,
        mut found: Vec<CandidateWord>,
        threshold: f64,
    ) -> Vec<CandidateWord> {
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
        let fillers = spare.iter().map(|&word| CandidateWord {
            word,
            strength: f64::NEG_INFINITY,
            chance: 0.0,
        });
        let known = self.known.map_or(&[][..], |known| known.row(photo));
        let mut taken: HashSet<i32> =
            known.iter().map(|&word| self.shown_as[word as usize]).collect();
        taken.extend(known.iter().flat_map(|&word| self.above(word)));

        let mut chosen: Vec<CandidateWord> = Vec::new();
        for candidate in found.into_iter().chain(fillers) {
            if Some(chosen.len()) == self.top {
                break;
            }
            let word = self.shown_as[candidate.word as usize];
            if !self.permitted[candidate.word as usize] || !taken.insert(word) {
                continue;
            }
            for parent in self.above(candidate.word) {
                taken.insert(parent);
                chosen.retain(|earlier| earlier.word != parent || parent == word);
            }
            chosen.push(CandidateWord { word, ..candidate });
        }
        chosen.sort_by(|a, b| b.chance.total_cmp(&a.chance));
        chosen
    }
}
