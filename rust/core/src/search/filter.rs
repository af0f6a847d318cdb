//! The choice of how to bound the distances from some queries to one segment's rows.

use std::ops::Range;

use super::layout::Sketches;
use super::queries::Queries;
use super::rowwise::{Rowwise, STRETCH};
use super::segment::Segment;
use super::shortlist::Shortlists;
use super::tiled::Tiled;
use crate::simd::WIDTH;

/// Fewer queries than this leave so many of a panel's lanes idle that pairs are quicker.
const FEWEST_FOR_A_PANEL: usize = 6;

/// The same where some part has no codes to compare, and pairs would take its true distances.
const FEWEST_FOR_A_FLOAT_PANEL: usize = 3;

pub(super) enum Filter<'a> {
    Tiled(Box<Tiled<'a>>),
    Rowwise(Box<Rowwise<'a>>),
}

impl<'a> Filter<'a> {
    pub fn new(queries: &'a Queries, segment: Segment<'a>, sketches: Sketches) -> Self {
        let is_all_bytes =
            queries.store.layout.weighted().all(|part| sketches.byte_kernel(part).is_some());
        let fewest = if is_all_bytes { FEWEST_FOR_A_PANEL } else { FEWEST_FOR_A_FLOAT_PANEL };
        let fills_a_panel = queries.len() >= fewest;
        match fills_a_panel.then(|| Tiled::new(queries, segment, sketches)).flatten() {
            Some(tiled) => Self::Tiled(Box::new(tiled)),
            None => Self::Rowwise(Box::new(Rowwise::new(queries, segment, sketches))),
        }
    }

    /// The most rows in a block.
    pub fn block(&self) -> usize {
        match self {
            Self::Tiled(_) => WIDTH,
            Self::Rowwise(_) => STRETCH,
        }
    }

    /// Offers each of a block of rows to the queries whose limits it may be within.
    pub fn filter_rows(&mut self, rows: Range<usize>, lists: &mut Shortlists) {
        match self {
            Self::Tiled(tiled) => tiled.filter_rows(rows, lists),
            Self::Rowwise(pairwise) => pairwise.filter_rows(rows, lists),
        }
    }

    /// About how many pairs must be filtered by bytes, not floats, to pay for rescoring one.
    pub fn break_even(&self) -> usize {
        match self {
            Self::Tiled(_) => 32,
            Self::Rowwise(_) => 2,
        }
    }
}
