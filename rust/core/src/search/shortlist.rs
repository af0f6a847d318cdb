//! Each query's candidates: rows known so far only by a lower bound on their distance.

use std::ops::Range;

use super::bits::SetBits;
use crate::simd::{Stripe, WIDTH};

#[derive(Debug, Clone, Copy)]
pub(super) struct CandidateRow {
    pub lower: f32,
    pub row: u32,
}

/// What filters fill.
pub(super) struct Shortlists {
    /// For each query, the distance above which rows are of no interest. A panel to an entry.
    pub limits: Vec<Stripe>,
    pub candidates: Vec<Vec<CandidateRow>>,
    /// The queries whose candidates have grown to `capacity`, for the owner to rescore.
    pub full: Vec<usize>,
    /// How often a limit has been set.
    pub tightenings: usize,
    capacity: usize,
    hits: SetBits,
}

impl Shortlists {
    pub fn new(queries: usize, capacity: usize) -> Self {
        Self {
            limits: vec![Stripe::splat(f32::INFINITY); queries.div_ceil(WIDTH)],
            candidates: (0..queries).map(|_| Vec::with_capacity(capacity + WIDTH)).collect(),
            full: Vec::new(),
            tightenings: 0,
            capacity,
            hits: SetBits::default(),
        }
    }

    #[inline(always)]
    pub fn limit(&self, query: usize) -> f32 {
        self.limits[query / WIDTH].get(query % WIDTH)
    }

    /// Lowers a query's limit, unless it is lower already.
    pub fn tighten(&mut self, query: usize, limit: f32) {
        self.limits[query / WIDTH].0[query % WIDTH] = self.limit(query).min(limit).to_bits();
        self.tightenings += 1;
    }

    #[inline(always)]
    pub fn offer(&mut self, query: usize, candidate: CandidateRow) {
        let list = &mut self.candidates[query];
        list.push(candidate);
        if list.len() == self.capacity {
            self.full.push(query);
        }
    }

    /// [`Self::offer`] for each of `candidates`.
    #[inline(always)]
    pub fn offer_all(&mut self, query: usize, candidates: impl Iterator<Item = CandidateRow>) {
        let list = &mut self.candidates[query];
        let had_room = list.len() < self.capacity;
        list.extend(candidates);
        if had_room && list.len() >= self.capacity {
            self.full.push(query);
        }
    }

    /// Offers each row to a panel's queries, except to those whose bits its line has in `beyond`.
    ///
    /// `lower` gives the bound of a line and a lane.
    #[inline(always)]
    pub fn offer_block(
        &mut self,
        panel: usize,
        rows: &Range<usize>,
        beyond: [u32; WIDTH],
        lower: impl Fn(usize, usize) -> f32,
    ) {
        let (first_query, first_row) = (panel * WIDTH, rows.start as u32);
        let lanes_in_use = u32::MAX >> (first_query + WIDTH).saturating_sub(self.candidates.len());
        let mut within = beyond;
        within.iter_mut().for_each(|bits| *bits = !*bits & lanes_in_use);
        if rows.len() < WIDTH {
            within[rows.len()..].fill(0);
        }
        let mut hits = std::mem::take(&mut self.hits);
        for &place in hits.list::<3>(&within) {
            let (line, lane) = (place as usize / WIDTH % WIDTH, place as usize % WIDTH);
            let candidate = CandidateRow { lower: lower(line, lane), row: first_row + line as u32 };
            self.offer(first_query + lane, candidate);
        }
        self.hits = hits;
    }
}
