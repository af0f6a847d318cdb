//! One thread's walk over a range of rows for a few queries.

use std::ops::Range;

use super::pairwise::Pairwise;
use super::panel::WIDTH;
use super::segment::{Segment, encode_on};
use super::selection::Selection;
use super::store::{Sketches, Store};
use super::tiled::Tiled;
use crate::Result;
use crate::pool::Job;

/// Fewer queries than this leave so many of a panel's lanes idle that pairs are quicker.
const FEWEST_FOR_A_PANEL: usize = 6;

/// Bounds the distances from the queries to one segment's rows.
pub(super) trait Filter {
    /// Offers to `selection` those of up to [`WIDTH`] rows that may be among the nearest.
    ///
    /// `rows` count within the segment, whose first row is row `start` of the store.
    fn sift(&mut self, start: usize, rows: Range<usize>, selection: &mut Selection);

    /// About how many pairs can be filtered by bytes, not floats, to pay for rescoring one.
    fn break_even(&self) -> usize;
}

/// Offers to `selection` every one of `rows` that may be among the nearest.
pub(super) fn scan(
    job: &Job,
    store: &Store,
    sketches: Sketches,
    rows: Range<usize>,
    selection: &mut Selection,
) -> Result<()> {
    let queries = selection.queries;
    for (start, segment, rows) in store.segments_within(rows) {
        encode_on(store.level, &store.layout, segment.grids, queries, &mut selection.codes);
        let (mut sketches, rescored_before) = (sketches, selection.rescored);
        let mut filter = filter_for(store, segment, sketches, selection);
        for first in rows.clone().step_by(WIDTH) {
            job.check()?;
            let end = rows.end.min(first + WIDTH);
            filter.sift(start, first..end, selection);

            // Codes are given up once they have cost more than they saved, and a quarter of all
            // that they could save in this segment. Rescoring comes in bursts, and one is no trend.
            let cost = (selection.rescored - rescored_before) * filter.break_even();
            let saving = (end - rows.start).max(rows.len() / 4) * queries.rows();
            if sketches == Sketches::Bytes && cost > saving {
                sketches = Sketches::Floats;
                filter = filter_for(store, segment, sketches, selection);
            }
        }
    }
    Ok(())
}

fn filter_for<'a>(
    store: &'a Store,
    segment: Segment<'a>,
    sketches: Sketches,
    selection: &Selection,
) -> Box<dyn Filter + 'a> {
    let fills_a_panel = selection.queries.rows() >= FEWEST_FOR_A_PANEL;
    match fills_a_panel.then(|| Tiled::new(store, segment, sketches, selection)).flatten() {
        Some(tiled) => Box::new(tiled),
        None => Box::new(Pairwise::new(store, segment, sketches)),
    }
}
