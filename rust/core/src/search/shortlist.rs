//! Each query's candidates: rows known so far only by a lower bound on their distance.

use super::panel::{Lanes, WIDTH};

#[derive(Debug, Clone, Copy)]
pub(super) struct Candidate {
    pub lower: f32,
    pub row: u32,
}

/// What filters fill.
pub(super) struct Shortlists {
    /// For each query, the distance above which rows are of no interest. A panel to an entry.
    pub limits: Vec<Lanes>,
    pub candidates: Vec<Vec<Candidate>>,
    /// The queries whose candidates have grown to `capacity`, for the owner to settle.
    pub full: Vec<usize>,
    capacity: usize,
}

impl Shortlists {
    pub fn new(queries: usize, capacity: usize) -> Self {
        Self {
            limits: vec![Lanes::splat(f32::INFINITY); queries.div_ceil(WIDTH)],
            candidates: (0..queries).map(|_| Vec::with_capacity(capacity + WIDTH)).collect(),
            full: Vec::new(),
            capacity,
        }
    }

    #[inline(always)]
    pub fn limit(&self, query: usize) -> f32 {
        self.limits[query / WIDTH].float(query % WIDTH)
    }

    /// Lowers a query's limit, unless it is lower already.
    pub fn tighten(&mut self, query: usize, limit: f32) {
        self.limits[query / WIDTH].0[query % WIDTH] = self.limit(query).min(limit).to_bits();
    }

    /// Adds each candidate to the list of the query in the panel's lane that it comes with.
    #[inline(always)]
    pub fn offer(&mut self, panel: usize, offers: impl Iterator<Item = (usize, Candidate)>) {
        let (lists, capacity) = (&mut self.candidates[panel * WIDTH..], self.capacity);
        for (lane, candidate) in offers {
            let list = &mut lists[lane];
            list.push(candidate);
            if list.len() == capacity {
                self.full.push(panel * WIDTH + lane);
            }
        }
    }
}
