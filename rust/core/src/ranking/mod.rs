//! Figures of ranking: how high the scores put the items that are truly relevant.
//!
//! A *list* is one photo's words, or one word's photos. Every figure depends only on how many items
//! score at least as much as each relevant item. So no list is sorted: its few relevant scores
//! become `Thresholds`, and each of its items is counted into the bin between two of them.

mod average_precision;
mod label_ranking;
mod thresholds;

use crate::matrix::Pattern;
use crate::{Error, Result};
pub use average_precision::average_precision;
pub use label_ranking::{LabelRanking, label_ranking};

/// Lists of the same items, with each item's score and whether it is relevant.
#[derive(Debug, Clone)]
pub struct Lists<'a> {
    relevant: Pattern<'a>,
    scored: Scored<'a>,
    scores: &'a [f64],
    missing: f64,
}

/// Which items have a score.
#[derive(Debug, Clone)]
enum Scored<'a> {
    /// In every list these, which are all the items.
    All(Vec<i32>),
    Some(Pattern<'a>),
}

impl<'a> Lists<'a> {
    /// `scores` has a value, not NaN, for each entry of `scored`, or without that for every item of
    /// every list. An item with no entry scores `missing`. Items ascend within each list.
    pub fn new(
        relevant: Pattern<'a>,
        scored: Option<Pattern<'a>>,
        scores: &'a [f64],
        missing: f64,
    ) -> Result<Self> {
        let scored = match scored {
            Some(pattern) => {
                Error::check_size("rows of scores", relevant.rows(), pattern.rows())?;
                Error::check_size("columns of scores", relevant.columns(), pattern.columns())?;
                Error::check_size("scores", pattern.entries(), scores.len())?;
                Scored::Some(pattern)
            }
            None => {
                Error::check_size("scores", relevant.rows() * relevant.columns(), scores.len())?;
                Scored::All((0..).take(relevant.columns()).collect())
            }
        };
        Ok(Self { relevant, scored, scores, missing })
    }

    /// The number of lists.
    pub fn count(&self) -> usize {
        self.relevant.rows()
    }

    /// The number of items in each list.
    fn length(&self) -> usize {
        self.relevant.columns()
    }

    fn get(&self, list: usize) -> List<'_> {
        let (scored, scores) = match &self.scored {
            Scored::All(items) => (&items[..], &self.scores[list * items.len()..][..items.len()]),
            Scored::Some(pattern) => (pattern.row(list), &self.scores[pattern.span(list)]),
        };
        List { relevant: self.relevant.row(list), scored, scores, missing: self.missing }
    }
}

#[derive(Clone, Copy)]
struct List<'a> {
    relevant: &'a [i32],
    /// The items that have `scores`.
    scored: &'a [i32],
    scores: &'a [f64],
    missing: f64,
}

impl List<'_> {
    fn score_of(&self, item: i32) -> f64 {
        match self.scored.binary_search(&item) {
            Ok(entry) => self.scores[entry],
            Err(_) => self.missing,
        }
    }

    fn relevant_scores(&self) -> impl Iterator<Item = f64> {
        self.relevant.iter().map(|&item| self.score_of(item))
    }
}
