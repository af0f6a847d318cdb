//! One thread's walk over a range of rows for a few queries.

use std::ops::Range;

use super::filter::Filter;
use super::layout::Sketches;
use super::queries::Queries;
use super::rescoring::RescoredRow;
use super::sampling::estimate_limits;
use super::segment::Segment;
use super::selection::KNearest;
use super::store::Store;
use crate::Result;
use crate::matrix::Matrix;
use crate::pool::Job;

/// What to search for, and where.
#[derive(Clone)]
pub(super) struct ScanRequest<'a> {
    pub job: &'a Job,
    pub store: &'a Store<'a>,
    pub rows: Range<usize>,
    pub k: usize,
    pub sketches: Sketches,
}

impl ScanRequest<'_> {
    /// Each query's nearest rows, in order.
    pub fn nearest(&self, queries: Matrix) -> Result<Vec<Vec<RescoredRow>>> {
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

    pub fn select(&self, queries: Matrix) -> Result<KNearest> {
        let mut queries = Queries::new(self.store, queries);
        let mut selection = KNearest::new(queries.len(), self.k);
        for (segment, rows) in self.store.segments_within(self.rows.clone()) {
            queries.encode_for(segment);
            self.walk(&queries, segment, rows, &mut selection)?;
        }
        selection.rescore(self.job, &queries, &Vec::from_iter(0..queries.len()))?;
        Ok(selection)
    }

    fn walk(
        &self,
        queries: &Queries,
        segment: Segment,
        rows: Range<usize>,
        selection: &mut KNearest,
    ) -> Result<()> {
        let (mut sketches, rescored_before) = (self.sketches, selection.rescored);
        let mut filter = Filter::new(queries, segment, sketches);
        let is_mostly_ahead = rows.len() > rows.start - self.rows.start;
        if let (Filter::Tiled(tiled), true) = (&mut filter, is_mostly_ahead) {
            estimate_limits(self.job, queries, tiled, rows.clone(), self.k, &mut selection.lists)?;
        }
        let mut end = rows.start;
        while end < rows.end {
            self.job.check()?;
            let first = end;
            end = rows.end.min(first + filter.block());
            filter.filter_rows(first..end, &mut selection.lists);
            if !selection.lists.full.is_empty() {
                let full = std::mem::take(&mut selection.lists.full);
                selection.rescore(self.job, queries, &full)?;
            }

            // Codes are given up once they have cost more than they saved, and a quarter of all
            // that they could save in this segment. Rescoring comes in bursts, and one is no trend.
            let cost = (selection.rescored - rescored_before) * filter.break_even();
            let saving = (end - rows.start).max(rows.len() / 4) * queries.len();
            if sketches == Sketches::Bytes && cost > saving {
                sketches = Sketches::Floats;
                filter = Filter::new(queries, segment, sketches);
            }
        }
        Ok(())
    }
}
