//! The filter for a few queries: one at a time, as fast as memory delivers the rows.

use super::bounds::{Bounds, Margin};
use super::codes::Grid;
use super::kernels::{ERROR, Kernel};
use super::layout::Part;
use super::lone::compare_one;
use super::panel::{Lanes, WIDTH};
use super::queries::Queries;
use super::scan::Filter;
use super::segment::Segment;
use super::shortlist::{Candidate, Shortlists};
use super::store::Sketches;
use crate::simd::{Simd, with_simd};

pub(super) struct Pairwise<'a> {
    queries: &'a Queries<'a>,
    segment: Segment<'a>,
    /// A part with no byte kernel gets its true distance, which costs as little as a float sketch.
    parts: Vec<(&'a Part, Option<Kernel>, Margin)>,
    /// For one query, with a row in each lane.
    bounds: Bounds<1>,
}

impl<'a> Pairwise<'a> {
    pub fn new(queries: &'a Queries, segment: Segment<'a>, sketches: Sketches) -> Self {
        let layout = &queries.store.layout;
        let plan = |part: &'a Part| {
            let kernel = part.byte_kernel().filter(|_| sketches == Sketches::Bytes);
            let margin = match kernel {
                Some(_) => Margin::of_bytes(layout, part, Grid::of(part, segment.grids)),
                None => Margin::of_distances(layout, part),
            };
            (part, kernel, margin)
        };
        Self {
            queries,
            segment,
            parts: layout.weighted().map(plan).collect(),
            bounds: Bounds::new(),
        }
    }

    fn bound(&mut self, query: usize, rows: &[usize]) {
        let Self { queries, segment, .. } = *self;
        let level = queries.store.level;
        self.bounds.restart();
        for &(part, kernel, margin) in &self.parts {
            let (mut results, mut errors) = (Lanes::default(), Lanes::default());
            let query_error = if let Some(kernel) = kernel {
                let (ours, theirs) = (queries.sketch(query, part), segment.sketches(part, rows));
                let theirs = &theirs[..rows.len()];
                let sums = compare_one(level, kernel, ours, theirs);
                results.0 = sums.0.map(|sum| (sum as i32 as f32).to_bits());
                errors.0.iter_mut().zip(theirs).for_each(|(error, sketch)| *error = sketch[ERROR]);
                ours[ERROR]
            } else {
                let vectors: Vec<_> = rows.iter().map(|&row| segment.vector(row)).collect();
                let distances = queries.between_values(query, part, &vectors);
                results.0 = distances.map(|distance| (distance as f32).to_bits());
                f32::MIN_POSITIVE.to_bits()
            };
            self.bounds.add(level, margin, &[results], &errors, &[query_error]);
        }
    }
}

impl Filter for Pairwise<'_> {
    fn sift(&mut self, rows: &[usize], lists: &mut Shortlists) {
        for query in 0..self.queries.len() {
            self.bound(query, rows);
            let (lower, limits) =
                (&self.bounds.lower[0], Lanes([lists.limit(query).to_bits(); WIDTH]));
            let beaten =
                with_simd!(self.queries.store.level, |simd| lower.exceeding(simd, &limits));
            if beaten != u32::MAX {
                let hits = rows.iter().enumerate().filter(|(lane, _)| beaten >> lane & 1 == 0);
                lists.offer(hits.map(|(lane, &row)| {
                    (query, Candidate { lower: lower.float(lane), row: row as u32 })
                }));
            }
        }
    }

    fn break_even(&self) -> usize {
        2
    }
}
