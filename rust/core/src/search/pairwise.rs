//! The filter for a few queries: one pair at a time, as fast as memory delivers the rows.

use std::ops::Range;

use super::bounds::{Bounds, Margin};
use super::codes::Grid;
use super::kernels::{Kernel, compare_bytes};
use super::layout::Part;
use super::panel::Lanes;
use super::scan::Filter;
use super::segment::Segment;
use super::selection::Selection;
use super::store::{Sketches, Store};
use crate::simd::{Level, Simd, prefetch, with_simd};

/// How many bytes ahead codes are fetched.
const LOOKAHEAD: usize = 4096;

/// One part's results for a query, with a row in each lane.
struct Compared<'a> {
    part: &'a Part,
    /// Without one the true distance is computed, which costs no more than making a float sketch.
    byte_kernel: Option<Kernel>,
    margin: Margin,
    results: [Lanes; 1],
    errors: Lanes,
}

pub(super) struct Pairwise<'a> {
    level: Level,
    segment: Segment<'a>,
    parts: Vec<Compared<'a>>,
    uses_codes: bool,
    bounds: Bounds<1>,
}

impl<'a> Pairwise<'a> {
    pub fn new(store: &'a Store, segment: Segment<'a>, sketches: Sketches) -> Self {
        let compared = |part: &'a Part| {
            let byte_kernel = part.byte_kernel().filter(|_| sketches == Sketches::Bytes);
            let margin = match byte_kernel {
                Some(_) => Margin::of_bytes(&store.layout, part, Grid::of(part, segment.grids)),
                None => Margin::of_distances(&store.layout, part),
            };
            Compared {
                part,
                byte_kernel,
                margin,
                results: Default::default(),
                errors: Lanes::default(),
            }
        };
        let parts: Vec<_> = store.layout.weighted().map(compared).collect();
        let uses_codes = parts.iter().any(|part| part.byte_kernel.is_some());
        Self { level: store.level, segment, parts, uses_codes, bounds: Bounds::new() }
    }

    fn compare(&mut self, query: &[f32], query_codes: &[u32], rows: Range<usize>) {
        let Self { level, segment, uses_codes, .. } = *self;
        let rows_ahead = LOOKAHEAD.div_ceil(size_of_val(query_codes).max(1));
        let last = segment.vectors.rows() - 1;
        with_simd!(level, |simd| {
            for (lane, row) in rows.enumerate() {
                if uses_codes {
                    prefetch(segment.codes(last.min(row + rows_ahead)));
                }
                for Compared { part, byte_kernel, results, errors, .. } in &mut self.parts {
                    let (result, error) = if let Some(kernel) = *byte_kernel {
                        let ours = part.sketch_in(query_codes);
                        let theirs = part.sketch_in(segment.codes(row));
                        let apart = compare_bytes(simd, kernel == Kernel::ByteL1, ours, theirs);
                        (apart as f32, theirs[0])
                    } else {
                        let theirs = part.of(segment.vectors.row(row));
                        let distance = part.metric.distance(level, part.of(query), theirs);
                        (distance as f32, f32::MIN_POSITIVE.to_bits())
                    };
                    (results[0].0[lane], errors.0[lane]) = (result.to_bits(), error);
                }
            }
        });
    }
}

impl Filter for Pairwise<'_> {
    fn sift(&mut self, start: usize, rows: Range<usize>, selection: &mut Selection) {
        for query in 0..selection.queries.rows() {
            let codes = selection.codes(query);
            self.compare(selection.queries.row(query), codes, rows.clone());
            self.bounds.restart();
            for Compared { part, byte_kernel, margin, results, errors } in &self.parts {
                let query_error = byte_kernel.map_or(0, |_| part.sketch_in(codes)[0]);
                self.bounds.add(self.level, *margin, results, errors, &[query_error]);
            }
            let Bounds { lower: [lower], upper: [upper], .. } = &self.bounds;
            for (lane, row) in rows.clone().enumerate() {
                if lower.float(lane) > selection.limit(query) {
                    continue;
                }
                selection.offer(query, start + row, lower.float(lane), upper.float(lane));
            }
        }
    }

    fn break_even(&self) -> usize {
        2
    }
}
