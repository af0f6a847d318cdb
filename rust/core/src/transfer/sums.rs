//! t-values: weights summed word by word over sparse labels.

use rayon::prelude::*;

use crate::matrix::Matrix;
use crate::pool::Job;
use crate::{Error, Result};

/// Enough queries to pay for a [`WordSums`] as long as a large vocabulary.
const QUERIES_PER_TASK: usize = 128;

/// The words of every known photo, in compressed rows.
///
/// Unlike a [`Pattern`](crate::matrix::Pattern) it is checked as it is read, so one query
/// touches a few rows of a memory-mapped model and not all of them.
#[derive(Debug, Clone, Copy)]
pub struct Labels<'a> {
    /// Where each photo's words start, and where the last one's end.
    pub starts: &'a [i64],
    /// Word numbers, photo after photo.
    pub indices: &'a [i32],
    /// The size of the vocabulary.
    pub words: usize,
}

impl<'a> Labels<'a> {
    #[inline]
    fn of(self, photo: i64) -> Result<&'a [i32]> {
        let count = self.starts.len().saturating_sub(1);
        let Some(row) = usize::try_from(photo).ok().filter(|&row| row < count) else {
            return Err(Error::OutOfRange { what: "photo", index: photo, count });
        };
        match self.indices.get(self.starts[row] as usize..self.starts[row + 1] as usize) {
            Some(words) => Ok(words),
            None => Err(Error::Row { row, fault: "has damaged labels" }),
        }
    }
}

/// Each query's neighbours, nearest first, and the words that they carry.
#[derive(Debug, Clone, Copy)]
pub struct Neighbours<'a> {
    /// Queries by neighbours: rows of `labels`.
    pub rows: Matrix<'a, i64>,
    /// The words of every photo that could be a neighbour.
    pub labels: Labels<'a>,
}

impl Neighbours<'_> {
    pub(crate) fn queries(&self) -> usize {
        self.rows.rows()
    }

    pub(crate) fn words(&self) -> usize {
        self.labels.words
    }

    /// Views `values` as one for each neighbour of each query.
    pub(crate) fn beside<'v>(
        &self,
        what: &'static str,
        values: &'v [f64],
    ) -> Result<Matrix<'v, f64>> {
        Error::check_size(what, self.rows.values().len(), values.len())?;
        Matrix::new(values, self.rows.columns())
    }
}

/// One query's sums. Emptying it costs as much as the words reached, whatever the vocabulary.
#[derive(Debug)]
pub(crate) struct WordSums {
    sums: Vec<Option<f64>>,
    reached: Vec<i32>,
}

impl WordSums {
    pub fn new(words: usize) -> Self {
        Self { sums: vec![None; words], reached: Vec::new() }
    }

    /// Adds the nearest neighbours of `query`, one for each weight, in order of rank.
    pub fn add(
        &mut self,
        neighbours: Neighbours,
        query: usize,
        weights: impl Iterator<Item = f64>,
    ) -> Result<()> {
        let count = self.sums.len();
        for (&photo, weight) in neighbours.rows.row(query).iter().zip(weights) {
            for &word in neighbours.labels.of(photo)? {
                match self.sums.get_mut(word as usize) {
                    Some(Some(sum)) => *sum += weight,
                    Some(unreached) => {
                        *unreached = Some(weight);
                        self.reached.push(word);
                    }
                    None => {
                        return Err(Error::OutOfRange { what: "word", index: word.into(), count });
                    }
                }
            }
        }
        Ok(())
    }

    /// Takes out every word reached, with its sum.
    pub fn drain(&mut self) -> impl Iterator<Item = (i32, f64)> {
        self.reached.drain(..).filter_map(|word| Some((word, self.sums[word as usize].take()?)))
    }
}

/// Sparse t-values: for each query, the words that its neighbours carry, ascending.
#[derive(Debug, Default, PartialEq)]
pub struct TValues {
    /// The number of words that each query reached.
    pub lengths: Vec<i64>,
    /// Those words, query after query.
    pub words: Vec<i32>,
    /// Their t-values.
    pub values: Vec<f64>,
}

/// Sums `weights`, one for each neighbour of each query, into t-values.
pub fn t_values(job: &Job, neighbours: Neighbours, weights: &[f64]) -> Result<TValues> {
    let weights = neighbours.beside("weights", weights)?;
    let sum_from = |first: usize| {
        job.check()?;
        let mut sums = WordSums::new(neighbours.words());
        let mut part = TValues::default();
        for query in (first..neighbours.queries()).take(QUERIES_PER_TASK) {
            sums.add(neighbours, query, weights.row(query).iter().copied())?;
            sums.reached.sort_unstable();
            part.lengths.push(sums.reached.len() as i64);
            for (word, value) in sums.drain() {
                part.words.push(word);
                part.values.push(value);
            }
        }
        Ok(part)
    };
    let firsts = (0..neighbours.queries()).into_par_iter().step_by(QUERIES_PER_TASK);
    let mut whole = TValues::default();
    for part in firsts.map(sum_from).collect::<Result<Vec<_>>>()? {
        whole.lengths.extend(part.lengths);
        whole.words.extend(part.words);
        whole.values.extend(part.values);
    }
    Ok(whole)
}
