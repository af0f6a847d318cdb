//! Counting the unigrams and bigrams of grids of codes.

use rayon::prelude::*;

use crate::error::look_up;
use crate::matrix::Matrix;
use crate::pool::Job;
use crate::{Error, Result};

/// Photos in one task, which share a counter.
const TASK_PHOTOS: usize = 128;

/// Which pairs of neighbouring codes are terms, over `M` codes. Code `a` itself is term `a`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pairs {
    /// Codes alone.
    None,
    /// As published: `(a, b)` is term `M + a M + b`.
    Ordered,
    /// `(a, b)` and `(b, a)`, whose counts are always equal, add up in term `M + b (b + 1) / 2 + a`
    /// for `a <= b`. The square roots of such counts have the same dot products as those of
    /// ordered pairs, so a classifier learns the same from half the entries.
    Merged,
}

impl Pairs {
    /// Finds a kind of pairs by name.
    pub fn named(name: &str) -> Result<Self> {
        look_up(
            "pairs",
            name,
            &[("none", Self::None), ("ordered", Self::Ordered), ("merged", Self::Merged)],
        )
    }
}

/// The terms over some codes.
#[derive(Debug, Clone, Copy)]
pub struct TermVocabulary {
    codes: usize,
    pairs: Pairs,
}

/// Photos by terms, with the terms of each photo ascending.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TermCounts {
    /// The number of different terms in each photo.
    pub lengths: Vec<i64>,
    /// Those terms, photo after photo.
    pub terms: Vec<i32>,
    /// How often each occurs.
    pub counts: Vec<f32>,
}

impl TermVocabulary {
    /// Checks that the terms are few enough to have a weight each: at most 2^24 bigrams.
    pub fn new(codes: usize, pairs: Pairs) -> Result<Self> {
        let (most, expected) = match pairs {
            Pairs::None => (1 << 24, "from 1 to 16777216"),
            _ => (1 << 12, "from 1 to 4096 with bigrams"),
        };
        if !(1..=most).contains(&codes) {
            return Err(Error::Parameter { name: "n_codes", expected, value: codes as f64 });
        }
        Ok(Self { codes, pairs })
    }

    /// The number of terms.
    pub fn size(&self) -> usize {
        self.codes
            + match self.pairs {
                Pairs::None => 0,
                Pairs::Ordered => self.codes * self.codes,
                Pairs::Merged => self.codes * (self.codes + 1) / 2,
            }
    }

    /// Counts the terms of each photo. `shapes` has the blocks down and across in each photo, and
    /// `codes` every photo's codes in reading order.
    pub fn count(&self, job: &Job, codes: &[u32], shapes: Matrix<u32>) -> Result<TermCounts> {
        if let Some(&code) = codes.iter().max().filter(|&&code| code as usize >= self.codes) {
            return Err(Error::OutOfRange { what: "code", index: code.into(), count: self.codes });
        }
        let tasks = grids(codes, shapes)?;
        let tasks = tasks.par_chunks(TASK_PHOTOS).map(|grids| {
            let (mut counter, mut counts) = (TermCounter::new(self.size()), TermCounts::default());
            for &grid in grids {
                job.check()?;
                self.count_grid(grid, &mut counter);
                counter.drain_into(&mut counts);
            }
            Ok(counts)
        });
        let parts: Vec<TermCounts> = tasks.collect::<Result<_>>()?;
        Ok(TermCounts {
            lengths: parts.iter().map(|part| &part.lengths[..]).collect::<Vec<_>>().concat(),
            terms: parts.iter().map(|part| &part.terms[..]).collect::<Vec<_>>().concat(),
            counts: parts.iter().map(|part| &part.counts[..]).collect::<Vec<_>>().concat(),
        })
    }

    fn count_grid(&self, grid: Matrix<u32>, counter: &mut TermCounter) {
        grid.values().iter().for_each(|&code| counter.add(code as usize, 1));
        match self.pairs {
            Pairs::None => {}
            Pairs::Ordered => each_touching_pair(grid, |a, b| {
                counter.add(self.codes + a * self.codes + b, 1);
                counter.add(self.codes + b * self.codes + a, 1);
            }),
            Pairs::Merged => each_touching_pair(grid, |a, b| {
                let (low, high) = (a.min(b), a.max(b));
                counter.add(self.codes + high * (high + 1) / 2 + low, 2);
            }),
        }
    }
}

/// Visits, once each, the pairs of codes that share a side or a corner.
fn each_touching_pair(grid: Matrix<u32>, mut visit: impl FnMut(usize, usize)) {
    let mut pair_up = |first: &[u32], second: &[u32]| {
        first.iter().zip(second).for_each(|(&a, &b)| visit(a as usize, b as usize));
    };
    for down in 0..grid.rows() {
        let row = grid.row(down);
        pair_up(row, &row[1..]);
        if down > 0 {
            let above = grid.row(down - 1);
            pair_up(row, above);
            pair_up(row, &above[1..]);
            pair_up(&row[1..], above);
        }
    }
}

fn grids<'a>(codes: &'a [u32], shapes: Matrix<u32>) -> Result<Vec<Matrix<'a, u32>>> {
    Error::check_size("sides of a grid", 2, shapes.columns())?;
    let shapes = shapes.values().as_chunks().0;
    let area = |&[down, across]: &[u32; 2]| down as usize * across as usize;
    Error::check_size(
        "codes",
        shapes.iter().map(area).fold(0, usize::saturating_add),
        codes.len(),
    )?;
    let mut rest = codes;
    let grid = |shape| {
        let own;
        (own, rest) = rest.split_at(area(shape));
        Matrix::new(own, shape[1] as usize)
    };
    shapes.iter().map(grid).collect()
}

/// A counter for each term, and a bit for each that is in use. Reading the bits gives a photo's
/// few hundred terms in order, with no sort and no pass over the counters.
struct TermCounter {
    counts: Vec<u32>,
    seen: Vec<u64>,
}

impl TermCounter {
    fn new(terms: usize) -> Self {
        Self { counts: vec![0; terms], seen: vec![0; terms.div_ceil(64)] }
    }

    #[inline]
    fn add(&mut self, term: usize, times: u32) {
        self.counts[term] += times;
        self.seen[term / 64] |= 1 << (term % 64);
    }

    fn drain_into(&mut self, out: &mut TermCounts) {
        let before = out.terms.len();
        for (word, seen) in self.seen.iter_mut().enumerate() {
            let mut bits = std::mem::take(seen);
            while bits != 0 {
                out.terms.push((64 * word) as i32 + bits.trailing_zeros() as i32);
                bits &= bits - 1;
            }
        }
        let terms = &out.terms[before..];
        let take = |&term: &i32| std::mem::take(&mut self.counts[term as usize]) as f32;
        out.counts.extend(terms.iter().map(take));
        out.lengths.push(terms.len() as i64);
    }
}
