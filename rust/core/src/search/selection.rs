//! Rescoring candidates, the likeliest first, until no other could be among the nearest.

use super::partial_sort::PartialSort;
use super::queries::Queries;
use super::rescoring::{RescoredRow, Rescoring};
use super::shortlist::Shortlists;
use crate::Result;
use crate::pool::Job;
use crate::simd::{WIDTH, prefetch};

/// A shortlist may grow this far past 4k. Its rows are then rescored, which tightens its limit.
const SPARE_CAPACITY: usize = 1024;

/// The search for the `k` nearest rows to each of a few queries.
pub(super) struct KNearest {
    k: usize,
    pub lists: Shortlists,
    /// For each query, the `k` nearest of the rows rescored so far, in order.
    pub nearest: Vec<Vec<RescoredRow>>,
    /// The number of true distances computed, less ties with the k-th, which no sketch could spare.
    pub rescored: usize,
    partial_sort: PartialSort,
    keys: Vec<u64>,
}

impl KNearest {
    pub fn new(queries: usize, k: usize) -> Self {
        Self {
            k,
            lists: Shortlists::new(queries, 4 * k + SPARE_CAPACITY),
            nearest: (0..queries).map(|_| Vec::with_capacity(k + WIDTH)).collect(),
            rescored: 0,
            partial_sort: PartialSort::default(),
            keys: Vec::new(),
        }
    }

    /// Empties the shortlists of `which` queries.
    pub fn rescore(&mut self, job: &Job, queries: &Queries, which: &[usize]) -> Result<()> {
        let mut rescoring = Rescoring::new(queries);
        which.chunks(WIDTH).try_for_each(|which| self.rescore_together(job, &mut rescoring, which))
    }

    /// Works in rounds. The first `k` rows usually bring a limit close to its last value.
    fn rescore_together(
        &mut self,
        job: &Job,
        rescoring: &mut Rescoring,
        which: &[usize],
    ) -> Result<()> {
        let Self { k, lists, nearest, rescored, partial_sort, keys } = self;
        let level = rescoring.queries.store.level;
        let mut cuts: Vec<_> = which.iter().map(|&query| (query, f32::NEG_INFINITY)).collect();
        let mut count = *k;
        while !cuts.is_empty() {
            for at in 0..cuts.len() {
                if let Some(&(next, _)) = cuts.get(at + 1) {
                    prefetch(&lists.candidates[next]);
                }
                let (query, cut) = &mut cuts[at];
                let (candidates, limit) = (&lists.candidates[*query], lists.limit(*query));
                let (next_cut, rows) = partial_sort.pick(level, candidates, count, [*cut, limit]);
                rescoring.ask(*query, rows);
                *cut = next_cut;
            }
            rescoring.answer(job, |query, found| {
                keep_nearest(&mut nearest[query], found, *k, keys);
                *rescored += found.len();
                if let Some(furthest) = nearest[query].get(*k - 1) {
                    lists.tighten(query, furthest.limit());
                    *rescored -=
                        found.iter().filter(|at| at.distance() == furthest.distance()).count();
                }
            })?;
            cuts.retain(|&(query, cut)| cut < lists.limit(query));
            count = count.saturating_mul(8);
        }
        which.iter().for_each(|&query| lists.candidates[query].clear());
        Ok(())
    }

    /// Whether every row that was passed over is further than the `k` that a rescored query has.
    pub fn is_proven(&self, query: usize) -> bool {
        let furthest = self.nearest[query].get(self.k - 1);
        furthest.map_or(f32::INFINITY, |furthest| furthest.limit()) <= self.lists.limit(query)
    }
}

/// Keeps in `nearest`, in order, the `k` nearest of it and `found`. `keys` is working space.
fn keep_nearest(
    nearest: &mut Vec<RescoredRow>,
    found: &[RescoredRow],
    k: usize,
    keys: &mut Vec<u64>,
) {
    // Single words sort several times as fast. They leave only near ties for the true sort to mend.
    let (known, furthest) = (nearest.len(), nearest.get(k - 1));
    let place_bits = found.len().next_power_of_two() as u64 - 1;
    let is_nearer = |&(found, _): &(&RescoredRow, u64)| furthest.is_none_or(|last| found < last);
    let nearer = found.iter().zip(0..).filter(is_nearer);
    keys.clear();
    keys.extend(nearer.map(|(found, place)| found.distance().to_bits() & !place_bits | place));
    keys.sort_unstable();
    nearest.extend(keys.iter().map(|key| found[(key & place_bits) as usize]));
    if nearest.len() > known {
        nearest.sort();
        nearest.truncate(k);
    }
}
