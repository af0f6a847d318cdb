//! Keeping each query's candidates, and rescoring those that could still be among the nearest.

use std::collections::BinaryHeap;

use super::codes::is_whole;
use super::kernels::compare_bytes;
use super::panel::{Lanes, WIDTH};
use super::store::Store;
use crate::Result;
use crate::matrix::Matrix;
use crate::metric::Metric;
use crate::pool::Job;
use crate::simd::{Simd, prefetch, with_simd};

/// A shortlist longer than 2k and this many is rescored at once, which bounds its memory.
const CROWD: usize = 256;

/// How many candidates ahead their rows are fetched.
const LOOKAHEAD: usize = 2;

/// A row at its true distance. These order by distance, and then by row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Neighbour {
    /// Distances are never negative, so their bits order as they do.
    distance_bits: u64,
    pub row: u32,
}

impl Neighbour {
    pub fn distance(self) -> f64 {
        f64::from_bits(self.distance_bits)
    }
}

#[derive(Debug, Clone, Copy)]
struct Candidate {
    lower: f32,
    upper: f32,
    row: u32,
}

#[derive(Debug, Default)]
struct Shortlist {
    candidates: Vec<Candidate>,
    /// The number of candidates at which they are next pruned.
    due: usize,
    /// The nearest of the rows rescored so far, the furthest on top.
    nearest: BinaryHeap<Neighbour>,
}

/// The search for the `k` nearest rows to each of a few queries.
pub(super) struct Selection<'a> {
    job: &'a Job,
    store: &'a Store<'a>,
    k: usize,
    pub queries: Matrix<'a>,
    /// The queries' codes, on the grids of the segment being scanned.
    pub codes: Vec<u32>,
    /// For each query, a distance that its k-th neighbour is known not to exceed.
    pub limits: Vec<Lanes>,
    /// The number of true distances computed.
    pub rescored: usize,
    shortlists: Vec<Shortlist>,
}

impl<'a> Selection<'a> {
    pub fn new(job: &'a Job, store: &'a Store<'a>, queries: Matrix<'a>, k: usize) -> Self {
        let count = queries.rows();
        let shortlist = |_| Shortlist { due: 2 * k, ..Shortlist::default() };
        Self {
            job,
            store,
            k,
            queries,
            codes: vec![0; count * store.layout.words()],
            limits: vec![Lanes([f32::INFINITY.to_bits(); WIDTH]); count.div_ceil(WIDTH)],
            rescored: 0,
            shortlists: (0..count).map(shortlist).collect(),
        }
    }

    #[inline(always)]
    pub fn codes(&self, query: usize) -> &[u32] {
        let words = self.store.layout.words();
        &self.codes[query * words..][..words]
    }

    #[inline(always)]
    pub fn limit(&self, query: usize) -> f32 {
        self.limits[query / WIDTH].float(query % WIDTH)
    }

    /// Takes a row whose lower bound does not exceed the query's limit.
    #[inline(always)]
    pub fn offer(&mut self, query: usize, row: usize, lower: f32, upper: f32) {
        let shortlist = &mut self.shortlists[query];
        shortlist.candidates.push(Candidate { lower, upper, row: row as u32 });
        if shortlist.candidates.len() >= shortlist.due {
            self.shorten(query);
        }
    }

    /// Each query's neighbours, nearest first.
    pub fn finish(mut self) -> Result<Vec<Vec<Neighbour>>> {
        let found = (0..self.shortlists.len()).map(|query| {
            self.job.check()?;
            self.prune(query);
            self.rescore(query);
            let mut nearest = std::mem::take(&mut self.shortlists[query].nearest).into_vec();
            nearest.sort_unstable();
            Ok(nearest)
        });
        found.collect()
    }

    #[inline(never)]
    fn shorten(&mut self, query: usize) {
        self.prune(query);
        // An interrupted scan ends with this block, and must not spend long on it.
        if self.shortlists[query].candidates.len() > 2 * self.k + CROWD && self.job.check().is_ok()
        {
            self.rescore(query);
        }
        let shortlist = &mut self.shortlists[query];
        shortlist.due = 2 * shortlist.candidates.len().max(self.k);
    }

    /// Puts first the `k` candidates with the least upper bounds, and drops those that they beat.
    fn prune(&mut self, query: usize) {
        let (k, candidates) = (self.k, &mut self.shortlists[query].candidates);
        if candidates.len() < k {
            return;
        }
        // By their bits, NaNs of either sign come after all distances, as unknown bounds should.
        let kth = candidates.select_nth_unstable_by_key(k - 1, |at| at.upper.to_bits()).1.upper;
        let limit = self.tighten(query, kth);
        let candidates = &mut self.shortlists[query].candidates;
        let mut kept = k;
        for at in k..candidates.len() {
            candidates[kept] = candidates[at];
            kept += usize::from(!is_beaten(candidates[kept], limit));
        }
        candidates.truncate(kept);
    }

    /// Moves the candidates that deserve it among the nearest, and forgets the rest.
    fn rescore(&mut self, query: usize) {
        let Shortlist { mut candidates, due, mut nearest } =
            std::mem::take(&mut self.shortlists[query]);
        for (at, &candidate) in candidates.iter().enumerate() {
            if let Some(&next) = candidates.get(at + LOOKAHEAD) {
                self.fetch(query, next);
            }
            if nearest.len() == self.k && is_beaten(candidate, self.limit(query)) {
                continue;
            }
            self.rescored += 1;
            let distance_bits = self.distance(query, candidate.row as usize).to_bits();
            let neighbour = Neighbour { distance_bits, row: candidate.row };
            if nearest.len() < self.k {
                nearest.push(neighbour);
            } else if let Some(mut furthest) = nearest.peek_mut().filter(|at| neighbour < **at) {
                *furthest = neighbour;
            }
            if let Some(furthest) = nearest.peek().filter(|_| nearest.len() == self.k) {
                self.tighten(query, (furthest.distance() as f32).next_up());
            }
        }
        candidates.clear();
        self.shortlists[query] = Shortlist { candidates, due, nearest };
    }

    /// Lowers the query's limit to `distance`, unless that is higher or NaN, and returns the limit.
    fn tighten(&mut self, query: usize, distance: f32) -> f32 {
        // Bounds that underflowed are off by less than the least normal number.
        let limit = self.limit(query).min(distance + f32::MIN_POSITIVE);
        self.limits[query / WIDTH].0[query % WIDTH] = limit.to_bits();
        limit
    }

    /// Starts to fetch what [`Self::distance`] is likely to read.
    fn fetch(&self, query: usize, candidate: Candidate) {
        if is_beaten(candidate, self.limit(query)) {
            return;
        }
        let (vector, codes) = self.store.row(candidate.row as usize);
        for part in self.store.layout.weighted() {
            if !part.words.is_empty() && is_whole(part.sketch_in(self.codes(query))) {
                prefetch(part.sketch_in(codes));
            } else {
                prefetch(part.of(vector));
            }
        }
    }

    /// The true distance. Float64 adds whole bytes without rounding, so integers give its bits.
    fn distance(&self, query: usize, row: usize) -> f64 {
        let (level, (vector, codes)) = (self.store.level, self.store.row(row));
        let mut total = 0.0;
        with_simd!(level, |simd| {
            for part in self.store.layout.weighted() {
                let (ours, theirs) = (part.sketch_in(self.codes(query)), part.sketch_in(codes));
                let distance = if ours.is_empty() || !is_whole(ours) || !is_whole(theirs) {
                    part.metric.distance(level, part.of(self.queries.row(query)), part.of(vector))
                } else if part.metric == Metric::L1 {
                    compare_bytes(simd, true, ours, theirs).into()
                } else {
                    f64::from(compare_bytes(simd, false, ours, theirs)).sqrt()
                };
                total += part.weight * distance;
            }
        });
        total
    }
}

#[inline(always)]
fn is_beaten(candidate: Candidate, limit: f32) -> bool {
    candidate.lower > limit
}

#[cfg(test)]
impl Selection<'_> {
    /// The row, lower bound and upper bound of each of a query's candidates.
    pub fn candidates(&self, query: usize) -> Vec<(usize, f32, f32)> {
        let candidates = self.shortlists[query].candidates.iter();
        candidates.map(|at| (at.row as usize, at.lower, at.upper)).collect()
    }
}
