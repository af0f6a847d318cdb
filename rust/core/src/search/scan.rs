//! One thread's walk over a range of rows for a few queries.

use std::ops::Range;

use super::guess::guess_limits;
use super::pairwise::Pairwise;
use super::panel::WIDTH;
use super::queries::{Neighbour, Queries};
use super::segment::Segment;
use super::selection::Selection;
use super::shortlist::Shortlists;
use super::store::{Sketches, Store};
use super::tiled::Tiled;
use crate::Result;
use crate::matrix::Matrix;
use crate::pool::Job;

/// Fewer queries than this leave so many of a panel's lanes idle that pairs are quicker.
const FEWEST_FOR_A_PANEL: usize = 6;

/// Bounds the distances from some queries to one segment's rows.
pub(super) trait Filter {
    /// Offers each of 1 to [`WIDTH`] rows to the queries whose limits its lower bounds are within.
    fn sift(&mut self, rows: &[usize], lists: &mut Shortlists);

    /// About how many pairs must be filtered by bytes, not floats, to pay for rescoring one.
    fn break_even(&self) -> usize;
}

/// What to search for, and where.
#[derive(Clone)]
pub(super) struct Scan<'a> {
    pub job: &'a Job,
    pub store: &'a Store<'a>,
    pub rows: Range<usize>,
    pub k: usize,
    pub sketches: Sketches,
}

impl Scan<'_> {
    /// Each query's nearest rows, in order.
    pub fn nearest(&self, queries: Matrix) -> Result<Vec<Vec<Neighbour>>> {
        let mut selection = self.select(queries)?;
        for query in 0..queries.rows() {
            // Its guess was too low. A query that is alone gets none.
            if !selection.is_proven(query) {
                let alone = Matrix::new(queries.row(query), queries.columns())?;
                selection.nearest[query] = self.select(alone)?.nearest.remove(0);
            }
        }
        Ok(selection.nearest)
    }

    pub fn select(&self, queries: Matrix) -> Result<Selection> {
        let mut queries = Queries::new(self.store, queries);
        let mut selection = Selection::new(queries.len(), self.k);
        for (segment, rows) in self.store.segments_within(self.rows.clone()) {
            queries.encode_for(segment);
            self.walk(&queries, segment, rows, &mut selection)?;
        }
        (0..queries.len()).try_for_each(|query| selection.settle(self.job, &queries, query))?;
        Ok(selection)
    }

    fn walk(
        &self,
        queries: &Queries,
        segment: Segment,
        rows: Range<usize>,
        selection: &mut Selection,
    ) -> Result<()> {
        let (mut sketches, rescored_before) = (self.sketches, selection.rescored);
        let mut filter = filter_for(queries, segment, sketches);
        let is_mostly_ahead = rows.len() > rows.start - self.rows.start;
        if is_mostly_ahead && queries.len() >= FEWEST_FOR_A_PANEL {
            let limits = guess_limits(self.job, queries, &mut *filter, rows.clone(), self.k)?;
            for (query, limit) in limits.into_iter().enumerate() {
                selection.lists.tighten(query, limit);
            }
        }
        for first in rows.clone().step_by(WIDTH) {
            self.job.check()?;
            let (block, end) =
                (std::array::from_fn::<_, WIDTH, _>(|at| first + at), rows.end.min(first + WIDTH));
            if sketches == Sketches::Bytes {
                segment.fetch_codes(end..end + WIDTH);
            }
            filter.sift(&block[..end - first], &mut selection.lists);
            while let Some(query) = selection.lists.full.pop() {
                selection.settle(self.job, queries, query)?;
            }

            // Codes are given up once they have cost more than they saved, and a quarter of all
            // that they could save in this segment. Rescoring comes in bursts, and one is no trend.
            let cost = (selection.rescored - rescored_before) * filter.break_even();
            let saving = (end - rows.start).max(rows.len() / 4) * queries.len();
            if sketches == Sketches::Bytes && cost > saving {
                sketches = Sketches::Floats;
                filter = filter_for(queries, segment, sketches);
            }
        }
        Ok(())
    }
}

pub(super) fn filter_for<'a>(
    queries: &'a Queries,
    segment: Segment<'a>,
    sketches: Sketches,
) -> Box<dyn Filter + 'a> {
    let fills_a_panel = queries.len() >= FEWEST_FOR_A_PANEL;
    match fills_a_panel.then(|| Tiled::new(queries, segment, sketches)).flatten() {
        Some(tiled) => Box::new(tiled),
        None => Box::new(Pairwise::new(queries, segment, sketches)),
    }
}
