//! Each query's candidates: rows known so far only by a lower bound on their distance.

use std::hint::select_unpredictable;

use super::panel::{Lanes, WIDTH};
use crate::simd::{Level, Simd, with_simd};

#[derive(Debug, Clone, Copy)]
pub(super) struct Candidate {
    pub lower: f32,
    pub row: u32,
}

/// What filters fill.
pub(super) struct Shortlists {
    /// For each query, the lower bound above which rows are of no interest. A panel to an entry.
    pub limits: Vec<Lanes>,
    pub candidates: Vec<Vec<Candidate>>,
    /// The queries whose candidates have grown to `capacity`, for the owner to thin out.
    pub full: Vec<usize>,
    capacity: usize,
}

impl Shortlists {
    pub fn new(queries: usize, capacity: usize) -> Self {
        Self {
            limits: vec![Lanes([f32::INFINITY.to_bits(); WIDTH]); queries.div_ceil(WIDTH)],
            candidates: (0..queries).map(|_| Vec::with_capacity(capacity + WIDTH)).collect(),
            full: Vec::new(),
            capacity,
        }
    }

    #[inline(always)]
    pub fn limit(&self, query: usize) -> f32 {
        self.limits[query / WIDTH].float(query % WIDTH)
    }

    /// Lowers a query's limit, unless it is lower already, and drops the candidates above it.
    pub fn tighten(&mut self, query: usize, limit: f32) {
        let limit = self.limit(query).min(limit);
        self.limits[query / WIDTH].0[query % WIDTH] = limit.to_bits();
        keep(&mut self.candidates[query], |lower| lower <= limit);
    }

    /// Adds each candidate to the list of the query that it comes with.
    #[inline(never)]
    pub fn offer(&mut self, offers: impl Iterator<Item = (usize, Candidate)>) {
        let (lists, capacity) = (self.candidates.as_mut_slice(), self.capacity);
        for (query, candidate) in offers {
            lists[query].push(candidate);
            if lists[query].len() == capacity {
                self.full.push(query);
            }
        }
    }
}

/// A value that at least `count` of the lower bounds do not exceed, and hardly more but for ties.
///
/// It bisects, since counting vectorises and has no branch to guess, unlike partitioning.
/// `keys` is working space.
pub(super) fn quantile(
    level: Level,
    candidates: &[Candidate],
    count: usize,
    keys: &mut Vec<Lanes>,
) -> f32 {
    const INFINITY: u32 = f32::INFINITY.to_bits();
    if candidates.len() <= count {
        return f32::INFINITY;
    }
    keys.clear();
    keys.resize(candidates.len().div_ceil(WIDTH), Lanes([INFINITY; WIDTH]));
    with_simd!(level, |simd| {
        // Bounds are never negative, so their bits order as they do.
        let (mut low, mut high) = (INFINITY, 0);
        for (keys, candidates) in keys.iter_mut().zip(candidates.chunks(WIDTH)) {
            for (key, candidate) in keys.0.iter_mut().zip(candidates) {
                *key = candidate.lower.to_bits();
                (low, high) = (low.min(*key), high.max(*key));
            }
        }
        while low < high {
            let middle = low + (high - low) / 2;
            let mut within = keys.len() * WIDTH;
            for keys in &*keys {
                within -= keys.exceeding(simd, &Lanes([middle; WIDTH])).count_ones() as usize;
            }
            if within.wrapping_sub(count) <= 1 + count / 32 {
                return f32::from_bits(middle);
            }
            low = select_unpredictable(within < count, middle + 1, low);
            high = select_unpredictable(within < count, high, middle);
        }
        f32::from_bits(high)
    })
}

/// [`Vec::retain`] by lower bound, without a branch that would often be guessed wrong.
#[inline(always)]
pub(super) fn keep(candidates: &mut Vec<Candidate>, is_kept: impl Fn(f32) -> bool) {
    let (all, mut kept) = (candidates.as_mut_slice(), 0);
    for at in 0..all.len() {
        let candidate = all[at];
        all[kept] = candidate;
        kept += usize::from(is_kept(candidate.lower));
    }
    candidates.truncate(kept);
}
