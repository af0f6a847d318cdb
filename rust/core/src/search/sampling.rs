//! Guessing from a sample how far away each query's k-th neighbour is.
//!
//! A scan that starts with no limit must shortlist about k ln(rows / k) rows before its limit is
//! tight. One that starts from a good guess shortlists a few times k. A guess can be too low, which
//! the scan notices and repairs, so nothing here bears on the result.

use std::ops::Range;

use super::queries::Queries;
use super::rescoring::Rescoring;
use super::shortlist::Shortlists;
use super::tiled::Tiled;
use crate::Result;
use crate::pool::Job;
use crate::simd::{Block, Square, Stripe, WIDTH, prefetch, vectorized};

/// Fewer rows than this are scanned faster than they are sampled.
const FEWEST_ROWS: usize = 1024;

/// The sample is cut into this many groups for each row that is kept, and only the nearest of a
/// group competes. Two near rows in one group make a guess a little higher.
const GROUPS_PER_KEPT: usize = 6;

/// Gives each query a limit that at least `k` of `rows` are within, at least 999 times in 1,000.
///
/// Does nothing where a sample would tell too little.
pub(super) fn estimate_limits(
    job: &Job,
    queries: &Queries,
    tiled: &mut Tiled,
    rows: Range<usize>,
    k: usize,
    lists: &mut Shortlists,
) -> Result<()> {
    let stride = stride(rows.len());
    // How many of the k nearest the sample holds is binomial. It hardly ever reaches this rank.
    let expected = k as f32 / stride as f32;
    let rank = (expected + 3.2 * expected.sqrt() + 2.5) as usize;
    if rows.len() < FEWEST_ROWS.max(4 * rank * stride) {
        return Ok(());
    }
    // An outlier's lower bound is 0, however far away it is, so a few more rows are kept.
    let (kept, sample) = (rank + 2, sample(rows));
    let mut panels = vec![TopK::new(kept, sample.len()); lists.limits.len()];
    for (block, rows) in sample.chunks(WIDTH).enumerate() {
        job.check()?;
        for &row in sample.iter().skip((block + 1) * WIDTH).take(WIDTH) {
            prefetch(queries.store.codes(row));
        }
        tiled.bound(rows, |panel, lower| {
            vectorized(
                queries.store.level,
                #[inline(always)]
                || panels[panel].update(block * WIDTH, lower),
            );
        });
    }
    let mut rescoring = Rescoring::new(queries);
    for query in 0..queries.len() {
        let places = panels[query / WIDTH].places(query % WIDTH);
        rescoring.ask(query, places.map(|place| sample[place] as u32));
    }
    rescoring.answer(job, |query, found| {
        lists.tighten(query, found.select_nth_unstable(rank - 1).1.limit());
    })
}

/// The sampled rows with the least bounds so far, for all of a panel's queries at once.
#[derive(Clone)]
struct TopK {
    /// Bounds, ascending in each lane, whose lowest bits give way to a place in the sample.
    keys: Vec<Stripe>,
    place_bits: u32,
    group: usize,
}

impl TopK {
    fn new(kept: usize, sampled: usize) -> Self {
        Self {
            keys: vec![Block([u32::MAX; WIDTH]); kept],
            place_bits: sampled.next_power_of_two() as u32 - 1,
            group: 1 << (sampled / (GROUPS_PER_KEPT * kept)).clamp(1, WIDTH).ilog2(),
        }
    }

    /// Takes the bounds of the rows that start at place `first`.
    #[inline(always)]
    fn update(&mut self, first: usize, lower: &Square) {
        let mut place = first as u32;
        for group in lower.chunks(self.group) {
            let mut passed = [u32::MAX; WIDTH];
            for lower in group {
                for (passed, lower) in passed.iter_mut().zip(lower.0) {
                    *passed = (*passed).min(lower & !self.place_bits | place);
                }
                place += 1;
            }
            for keys in &mut self.keys {
                for (kept, passed) in keys.0.iter_mut().zip(&mut passed) {
                    (*kept, *passed) = ((*kept).min(*passed), (*kept).max(*passed));
                }
            }
        }
    }

    fn places(&self, lane: usize) -> impl Iterator<Item = usize> {
        self.keys.iter().map(move |keys| (keys.0[lane] & self.place_bits) as usize)
    }
}

/// One row of each few, picked at random so that no pattern in their order biases the sample.
///
/// They are shuffled, so that like rows which lie together do not share a group, and fill whole blocks.
pub(super) fn sample(rows: Range<usize>) -> Vec<usize> {
    let (stride, mut random) = (stride(rows.len()), fastrand::Rng::with_seed(0));
    let firsts = (rows.start..=rows.end - stride).step_by(stride);
    let mut sample: Vec<_> = firsts.map(|first| first + random.usize(..stride)).collect();
    random.shuffle(&mut sample);
    sample.truncate(sample.len() / WIDTH * WIDTH);
    sample
}

/// This balances the time that the sample takes against the time that it saves.
fn stride(rows: usize) -> usize {
    (rows.isqrt() / 8).max(8)
}
