//! Rescoring candidates, the likeliest first, until no other could be among the nearest.

use super::panel::Lanes;
use super::queries::{Neighbour, Queries};
use super::shortlist::{Candidate, Shortlists, keep, quantile};
use crate::Result;
use crate::pool::Job;

/// A shortlist may grow this far past 4k. One that starts from a guess seldom does.
const SPARE_CAPACITY: usize = 1024;

/// The search for the `k` nearest rows to each of a few queries.
pub(super) struct Selection {
    k: usize,
    pub lists: Shortlists,
    /// For each query, the `k` nearest of the rows rescored so far, in order.
    pub nearest: Vec<Vec<Neighbour>>,
    /// The number of true distances computed.
    pub rescored: usize,
    keys: Vec<Lanes>,
    likeliest: Vec<Candidate>,
}

impl Selection {
    pub fn new(queries: usize, k: usize) -> Self {
        Self {
            k,
            lists: Shortlists::new(queries, 4 * k + SPARE_CAPACITY),
            nearest: vec![Vec::new(); queries],
            rescored: 0,
            keys: Vec::new(),
            likeliest: Vec::new(),
        }
    }

    /// Empties a query's shortlist. The first `k` usually bring the limit close to its last value.
    pub fn settle(&mut self, job: &Job, queries: &Queries, query: usize) -> Result<()> {
        let Self { k, lists, nearest, rescored, keys, likeliest } = self;
        let nearest = &mut nearest[query];
        let mut round = *k;
        while !lists.candidates[query].is_empty() {
            job.check()?;
            let candidates = &mut lists.candidates[query];
            let cut = quantile(queries.store.level, candidates, round, keys);
            round = round.saturating_mul(8);
            likeliest.clone_from(candidates);
            keep(likeliest, |lower| lower <= cut);
            keep(candidates, |lower| lower > cut);
            if likeliest.is_empty() {
                break; // Only the bounds of damaged codes defy the quantile.
            }
            *rescored += likeliest.len();
            let known = nearest.len();
            queries.rescore(query, likeliest, nearest);
            keep_nearest(nearest, known, *k);
            if let Some(furthest) = nearest.get(*k - 1) {
                lists.tighten(query, furthest.limit());
            }
        }
        Ok(())
    }

    /// Whether every row that was passed over is further than the `k` that a settled query has.
    pub fn is_proven(&self, query: usize) -> bool {
        let furthest = self.nearest[query].get(self.k - 1);
        furthest.map_or(f32::INFINITY, |furthest| furthest.limit()) <= self.lists.limit(query)
    }
}

/// Keeps the `k` nearest, in order. The first `known` are in order already.
fn keep_nearest(neighbours: &mut Vec<Neighbour>, known: usize, k: usize) {
    if known == k {
        let furthest = neighbours[k - 1];
        neighbours.retain(|&neighbour| neighbour <= furthest);
    }
    if neighbours.len() > known {
        neighbours.sort();
        neighbours.truncate(k);
    }
}
