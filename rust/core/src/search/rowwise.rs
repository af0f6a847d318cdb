//! The filter for a few queries: one at a time, as fast as memory delivers the rows.

use std::ops::Range;

use super::bits::SetBits;
use super::bounds::{Bounds, Margin};
use super::codes::CodeGrid;
use super::header::ERROR;
use super::layout::{Part, Sketches};
use super::one_to_many::{QuerySketch, RawSums};
use super::queries::Queries;
use super::segment::Segment;
use super::shortlist::{CandidateRow, Shortlists};
use crate::simd::{Block, Simd, Strided, Stripe, Trickle, WIDTH, with_byte_products};

/// How many words ahead codes are fetched, beyond the rows that are being read side by side.
const AHEAD: usize = 2048;

/// Each step is done for this many blocks of [`WIDTH`] rows before the next step starts. Block by
/// block, the processor would wait for each result instead of loading the next rows.
const BLOCKS: usize = 16;

/// The most rows that [`Rowwise::filter_rows`] takes.
pub(super) const STRETCH: usize = BLOCKS * WIDTH;

/// How the distance in one part is bounded.
struct PartFilter<'a> {
    part: &'a Part,
    /// One for each query. With none, the true distance is computed, since a float sketch pays
    /// only for more queries.
    query_sketches: Vec<QuerySketch<'a>>,
    margin: Margin,
}

pub(super) struct Rowwise<'a> {
    queries: &'a Queries<'a>,
    segment: Segment<'a>,
    parts: Vec<PartFilter<'a>>,
    /// For one query and each block, with a row in each lane.
    raw_sums: [RawSums; BLOCKS],
    bounds: [Bounds<1>; BLOCKS],
    hits: SetBits,
}

impl<'a> Rowwise<'a> {
    pub fn new(queries: &'a Queries, segment: Segment<'a>, sketches: Sketches) -> Self {
        let (level, layout) = (queries.store.level, &queries.store.layout);
        let part_filter = |part: &'a Part| {
            let Some(kernel) = sketches.byte_kernel(part) else {
                let margin = Margin::of_distances(layout, part);
                return PartFilter { part, query_sketches: Vec::new(), margin };
            };
            let query_sketch = |query| {
                let sketch = queries.sketch(query, part);
                with_byte_products!(level, |simd| QuerySketch::new(simd, kernel, sketch))
            };
            let margin = Margin::of_bytes(layout, part, CodeGrid::of(part, segment.grids));
            PartFilter {
                part,
                query_sketches: (0..queries.len()).map(query_sketch).collect(),
                margin,
            }
        };
        Self {
            queries,
            segment,
            parts: layout.weighted().map(part_filter).collect(),
            raw_sums: Default::default(),
            bounds: std::array::from_fn(|_| Bounds::new()),
            hits: SetBits::default(),
        }
    }

    /// Offers each of 1 to [`STRETCH`] rows to the queries whose limits it may be within.
    pub fn filter_rows(&mut self, rows: Range<usize>, lists: &mut Shortlists) {
        with_byte_products!(self.queries.store.level, |simd| {
            for query in 0..self.queries.len() {
                self.bounds.iter_mut().for_each(Bounds::restart);
                for part in 0..self.parts.len() {
                    self.add_bounds(simd, query, part, &rows);
                }

                let limit = Stripe::splat(lists.limit(query));
                let mut within = [0; BLOCKS];
                for (at, block) in blocks(&rows).enumerate() {
                    let in_use = u32::MAX >> (WIDTH - block.len());
                    within[at] = !self.bounds[at].lower[0].exceeding(simd, &limit) & in_use;
                }
                let candidates = self.hits.list::<4>(&within).iter().map(|&place| {
                    let (block, lane) = (place as usize / WIDTH % BLOCKS, place as usize % WIDTH);
                    let lower = self.bounds[block].lower[0].get(lane);
                    CandidateRow { lower, row: rows.start as u32 + place }
                });
                lists.offer_all(query, candidates);
            }
        });
    }

    /// Adds one part's share to one query's lower bounds.
    #[inline(always)]
    fn add_bounds<S: Simd>(&mut self, simd: S, query: usize, part: usize, rows: &Range<usize>) {
        let PartFilter { part, ref query_sketches, margin } = self.parts[part];
        let Some(&query_sketch) = query_sketches.get(query) else {
            let errors = Stripe::splat(f32::MIN_POSITIVE);
            for (at, block) in blocks(rows).enumerate() {
                let distances = self.distances(part, query, block);
                self.bounds[at].add(simd, margin, &[distances], &errors, &[0]);
            }
            return;
        };

        let words = self.queries.store.layout.words();
        for (block, raw) in blocks(rows).zip(&mut self.raw_sums) {
            let codes = self.segment.codes_from(block.start);
            // Each part fetches its share of a later block, from end to end.
            let ahead = AHEAD + S::LANES * words + WIDTH * part.words.start;
            let mut later = Trickle::past(codes, ahead, 4 * S::LANES);
            let codes = &codes[part.words.start..];
            match Strided::<WIDTH>::new(codes, words, query_sketch.sketch.len()) {
                Some(whole) => {
                    query_sketch.read(simd, WIDTH, |at| whole.row(at), || later.step(), raw)
                }
                None => {
                    let row = |at: usize| &codes[at.min(block.len() - 1) * words..];
                    query_sketch.read(simd, block.len(), row, || (), raw);
                }
            }
        }

        let in_use = &self.raw_sums[..rows.len().div_ceil(WIDTH)];
        for (raw, bounds) in in_use.iter().zip(&mut self.bounds) {
            let found = query_sketch.finish(raw);
            let mut results = Stripe::default();
            for lane in Stripe::registers(simd) {
                results.store(simd, lane, simd.ints_to_floats(found.sums.load(simd, lane)));
            }
            bounds.add(simd, margin, &[results], &found.errors, &[query_sketch.sketch[ERROR]]);
        }
    }

    fn distances(&self, part: &Part, query: usize, rows: Range<usize>) -> Stripe {
        let theirs: Vec<_> = rows.map(|row| part.of(self.segment.vector(row))).collect();
        let (ours, mut distances) = (part.of(self.queries.vectors.row(query)), [0.0; WIDTH]);
        part.metric.distances(
            self.queries.store.level,
            ours,
            &theirs,
            &mut distances[..theirs.len()],
        );
        Block(distances.map(|distance| (distance as f32).to_bits()))
    }
}

/// `rows`, cut into blocks of [`WIDTH`]. The last may be shorter.
#[inline(always)]
fn blocks(rows: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = rows.end;
    rows.clone().step_by(WIDTH).map(move |first| first..end.min(first + WIDTH))
}
