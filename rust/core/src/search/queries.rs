//! A batch of queries, and their true distances from the rows that survive.

use super::codes::is_whole;
use super::layout::Part;
use super::lone::compare_one;
use super::panel::WIDTH;
use super::segment::{Segment, encode_on};
use super::shortlist::Candidate;
use super::store::Store;
use crate::matrix::Matrix;
use crate::metric::Metric;

/// A row at its true distance. These order by distance, and then by row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Neighbour(u128);

impl Neighbour {
    /// Distances are never negative, so their bits order as they do.
    fn new(distance: f64, row: u32) -> Self {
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

pub(super) struct Queries<'a> {
    pub store: &'a Store<'a>,
    pub vectors: Matrix<'a>,
    codes: Vec<u32>,
}

impl<'a> Queries<'a> {
    pub fn new(store: &'a Store<'a>, vectors: Matrix<'a>) -> Self {
        Self { store, vectors, codes: vec![0; vectors.rows() * store.layout.words()] }
    }

    pub fn len(&self) -> usize {
        self.vectors.rows()
    }

    /// Puts the queries on the grids of `segment`, which is scanned next.
    pub fn encode_for(&mut self, segment: Segment) {
        encode_on(
            self.store.level,
            &self.store.layout,
            segment.grids,
            self.vectors,
            &mut self.codes,
        );
    }

    #[inline(always)]
    pub fn sketch(&self, query: usize, part: &Part) -> &[u32] {
        part.sketch_in(&self.codes[query * self.store.layout.words()..])
    }

    /// Appends each candidate, at its true distance from the query, to `neighbours`.
    pub fn rescore(&self, query: usize, candidates: &[Candidate], neighbours: &mut Vec<Neighbour>) {
        for batch in candidates.chunks(WIDTH) {
            let (mut vectors, mut codes) = ([&[][..]; WIDTH], [&[][..]; WIDTH]);
            for (at, candidate) in batch.iter().enumerate() {
                (vectors[at], codes[at]) = self.store.row(candidate.row as usize);
            }
            let mut totals = [0.0; WIDTH];
            for part in self.store.layout.weighted() {
                let distances = (self.between_whole_bytes(query, part, &codes[..batch.len()]))
                    .unwrap_or_else(|| self.between_values(query, part, &vectors[..batch.len()]));
                totals
                    .iter_mut()
                    .zip(distances)
                    .for_each(|(total, more)| *total += part.weight * more);
            }
            neighbours
                .extend(batch.iter().zip(totals).map(|(at, total)| Neighbour::new(total, at.row)));
        }
    }

    /// Float64 adds up whole bytes without rounding, so for those, integers give the same bits.
    fn between_whole_bytes(
        &self,
        query: usize,
        part: &Part,
        codes: &[&[u32]],
    ) -> Option<[f64; WIDTH]> {
        let ours = self.sketch(query, part);
        let kernel = part.byte_kernel().filter(|_| is_whole(ours))?;
        let mut theirs = [ours; WIDTH];
        for (sketch, codes) in theirs.iter_mut().zip(codes) {
            *sketch = part.sketch_in(codes);
        }
        let theirs = &theirs[..codes.len()];
        let sums =
            compare_one(self.store.level, kernel, ours, theirs).0.map(|sum| f64::from(sum as i32));
        let distances = if part.metric == Metric::L1 { sums } else { sums.map(f64::sqrt) };
        theirs.iter().all(|sketch| is_whole(sketch)).then_some(distances)
    }

    pub fn between_values(&self, query: usize, part: &Part, vectors: &[&[f32]]) -> [f64; WIDTH] {
        let mut theirs = [&[][..]; WIDTH];
        for (values, vector) in theirs.iter_mut().zip(vectors) {
            *values = part.of(vector);
        }
        let (ours, mut distances) = (part.of(self.vectors.row(query)), [0.0; WIDTH]);
        part.metric.distances(self.store.level, ours, &theirs[..vectors.len()], &mut distances);
        distances
    }
}
