//! Guessing from a sample how far away each query's k-th neighbour is.
//!
//! A scan that starts with no limit must shortlist about k ln(rows / k) rows before its limit is
//! tight. One that starts from a good guess shortlists a few times k. A guess can be too low, which
//! the scan notices and repairs, so nothing here bears on the result.

use std::ops::Range;

use super::panel::WIDTH;
use super::queries::Queries;
use super::scan::Filter;
use super::shortlist::{Shortlists, quantile};
use crate::Result;
use crate::pool::Job;

/// Fewer rows than this are scanned faster than they are sampled.
const FEWEST_ROWS: usize = 1024;

/// A limit for each query, which at least `k` of `rows` are within at least 999 times in 1,000.
///
/// Returns none where a sample would tell too little.
pub(super) fn guess_limits(
    job: &Job,
    queries: &Queries,
    filter: &mut dyn Filter,
    rows: Range<usize>,
    k: usize,
) -> Result<Vec<f32>> {
    let stride = stride(rows.len());
    // How many of the k nearest the sample holds is binomial. It hardly ever reaches this rank.
    let expected = k as f32 / stride as f32;
    let rank = (expected + 3.2 * expected.sqrt() + 2.5) as usize;
    if rows.len() < FEWEST_ROWS.max(4 * rank * stride) {
        return Ok(Vec::new());
    }
    // An outlier's lower bound is 0, however far away it is, so a few more rows are kept.
    let kept = rank + 3;
    let (mut lists, mut keys) = (Shortlists::new(queries.len(), 2 * kept + WIDTH), Vec::new());
    let mut thin_out = |lists: &mut Shortlists, query: usize| {
        lists.tighten(
            query,
            quantile(queries.store.level, &lists.candidates[query], kept, &mut keys),
        );
        lists.candidates[query].truncate(2 * kept);
    };
    for block in sample(rows).chunks(WIDTH) {
        job.check()?;
        filter.sift(block, &mut lists);
        while let Some(query) = lists.full.pop() {
            thin_out(&mut lists, query);
        }
    }
    let mut neighbours = Vec::new();
    let limit = |query| {
        thin_out(&mut lists, query);
        neighbours.clear();
        queries.rescore(query, &lists.candidates[query], &mut neighbours);
        neighbours.sort_unstable();
        neighbours.get(rank - 1).map_or(f32::INFINITY, |neighbour| neighbour.limit())
    };
    Ok((0..queries.len()).map(limit).collect())
}

/// One of each few rows, picked at random so that no pattern in their order biases the sample.
pub(super) fn sample(rows: Range<usize>) -> Vec<usize> {
    let (stride, mut random) = (stride(rows.len()), fastrand::Rng::with_seed(0));
    let firsts = (rows.start..=rows.end - stride).step_by(stride);
    firsts.map(|first| first + random.usize(..stride)).collect()
}

/// This balances the time that the sample takes against the time that it saves.
fn stride(rows: usize) -> usize {
    (rows.isqrt() / 8).max(8)
}
