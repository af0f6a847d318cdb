//! The true distances from queries to the rows that survive.
//!
//! Those rows lie all over memory. The requests of many queries are answered together, so that
//! fetching runs ahead of the arithmetic without a pause between one query and the next.

use std::ops::Range;

use super::codes::is_whole;
use super::layout::Part;
use super::one_to_many::{QuerySketch, RawSums};
use super::queries::Queries;
use crate::Result;
use crate::metric::{Metric, fetch_first};
use crate::pool::Job;
use crate::simd::{Simd, WIDTH, with_byte_products};

/// A row at its true distance. These order by distance, and then by row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RescoredRow(u128);

impl RescoredRow {
    /// Distances are never negative, so their bits order as they do.
    pub fn new(distance: f64, row: u32) -> Self {
        Self(u128::from(distance.to_bits()) << 64 | u128::from(row))
    }

    pub fn distance(self) -> f64 {
        f64::from_bits((self.0 >> 64) as u64)
    }

    pub fn row(self) -> u32 {
        self.0 as u32
    }

    /// A value that the lower bound of no row as near as this one exceeds, even after underflow.
    pub fn limit(self) -> f32 {
        (self.distance() as f32).next_up() + f32::MIN_POSITIVE
    }
}

pub(super) struct Rescoring<'a> {
    pub queries: &'a Queries<'a>,
    /// Each query that has asked, and where its rows are among `rows`.
    requests: Vec<(usize, Range<usize>)>,
    rows: Vec<u32>,
    /// One part of each of `rows`, and its distance.
    values: Vec<&'a [f32]>,
    /// The codes of each of `rows`, once a query has had a use for them.
    codes: Vec<&'a [u32]>,
    distances: Vec<f64>,
    totals: Vec<f64>,
    found: Vec<RescoredRow>,
}

impl<'a> Rescoring<'a> {
    pub fn new(queries: &'a Queries<'a>) -> Self {
        let (requests, rows, values, codes, distances, totals, found) = Default::default();
        Self { queries, requests, rows, values, codes, distances, totals, found }
    }

    pub fn ask(&mut self, query: usize, rows: impl Iterator<Item = u32>) {
        let start = self.rows.len();
        self.rows.extend(rows);
        self.requests.push((query, start..self.rows.len()));
    }

    /// Hands each query that has asked its rows, at their true distances.
    pub fn answer(
        &mut self,
        job: &Job,
        mut take: impl FnMut(usize, &mut [RescoredRow]),
    ) -> Result<()> {
        self.distances.resize(self.rows.len(), 0.0);
        self.totals.clear();
        self.totals.resize(self.rows.len(), 0.0);
        for part in self.queries.store.layout.weighted() {
            self.measure(job, part)?;
            for (total, distance) in self.totals.iter_mut().zip(&self.distances) {
                *total += part.weight * distance;
            }
        }
        for (query, span) in self.requests.drain(..) {
            let pairs = self.totals[span.clone()].iter().zip(&self.rows[span]);
            self.found.clear();
            self.found.extend(pairs.map(|(&total, &row)| RescoredRow::new(total, row)));
            take(query, &mut self.found);
        }
        self.rows.clear();
        self.codes.clear();
        Ok(())
    }

    /// Writes one part's `distances`.
    fn measure(&mut self, job: &Job, part: &Part) -> Result<()> {
        let (queries, store) = (self.queries, self.queries.store);
        self.values.clear();
        for (query, span) in &self.requests {
            job.check()?;
            let (ours, distances) =
                (queries.sketch(*query, part), &mut self.distances[span.clone()]);
            if let Some(kernel) = part.byte_kernel().filter(|_| is_whole(ours)) {
                if self.codes.is_empty() {
                    self.codes.extend(self.rows.iter().map(|&row| store.codes(row as usize)));
                }
                let theirs = &self.codes[span.clone()];
                if with_byte_products!(store.level, |simd| {
                    between_whole_bytes(
                        simd,
                        QuerySketch::new(simd, kernel, ours),
                        part,
                        theirs,
                        distances,
                    )
                }) {
                    continue;
                }
            }
            if self.values.is_empty() {
                self.values
                    .extend(self.rows.iter().map(|&row| part.of(store.vector(row as usize))));
                fetch_first(&self.values[span.start..]);
            }
            let ours = part.of(queries.vectors.row(*query));
            part.metric.distances(store.level, ours, &self.values[span.start..], distances);
        }
        Ok(())
    }
}

/// Float64 adds up whole bytes without rounding, so for those, integers give the same bits.
///
/// The query is whole. Returns false, with the work unfinished, unless all the rows are too.
#[inline(always)]
fn between_whole_bytes(
    simd: impl Simd,
    query_sketch: QuerySketch,
    part: &Part,
    codes: &[&[u32]],
    distances: &mut [f64],
) -> bool {
    for (codes, distances) in codes.chunks(WIDTH).zip(distances.chunks_mut(WIDTH)) {
        let theirs = |at: usize| part.sketch_in(codes[at.min(codes.len() - 1)]);
        let mut raw = RawSums::default();
        query_sketch.read(simd, codes.len(), theirs, || (), &mut raw);
        let found = query_sketch.finish(&raw);
        if found.errors.0 != [0; WIDTH] {
            return false;
        }
        for (distance, sum) in distances.iter_mut().zip(found.sums.0) {
            let sum = f64::from(sum as i32);
            *distance = if part.metric == Metric::L1 { sum } else { sum.sqrt() };
        }
    }
    true
}
