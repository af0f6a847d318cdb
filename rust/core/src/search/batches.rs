//! Sharing a search's queries and rows among threads.

use rayon::prelude::*;

use super::layout::Sketches;
use super::rescoring::RescoredRow;
use super::scan::ScanRequest;
use super::store::Store;
use crate::matrix::Matrix;
use crate::pool::Job;
use crate::simd::WIDTH;
use crate::{Error, Result};

/// The most panels of queries that share one pass over the rows. More would crowd the cache.
const MOST_PANELS: usize = 8;

/// The most neighbours, and the most query values, that one task holds.
const MOST_HELD: usize = 1 << 17;
const MOST_VALUES: usize = 1 << 20;

/// A scan of fewer values than this ends before another thread could have woken to help.
const LEAST_SHARED: usize = 1 << 20;

/// The work of a brief search, about a tenth of a millisecond, in bytes of codes scanned.
const MOST_BRIEF: usize = 1 << 23;

/// In the same unit, a value that has no code, and a row apart from its values.
const UNCODED_COST: usize = 64;
const ROW_COST: usize = 64;

impl Store<'_> {
    /// Writes each query's `k` nearest rows and their distances, ascending, with ties by row.
    pub fn search(
        &self,
        job: &Job,
        queries: Matrix,
        k: usize,
        sketches: Sketches,
        distances: &mut [f64],
        rows: &mut [i64],
    ) -> Result<()> {
        self.check_search(queries, k, distances, rows)?;
        let (batch, slices) = self.plan(queries.rows(), k);
        let outputs = distances.par_chunks_mut(batch * k).zip(rows.par_chunks_mut(batch * k));
        let batches = queries.values().par_chunks(batch * queries.columns()).zip(outputs);
        batches.with_max_len(1).try_for_each(|(batch, (distances, rows))| {
            let batch = Matrix::new(batch, queries.columns())?;
            write(&self.search_slices(job, batch, k, sketches, slices)?, k, distances, rows)
        })
    }

    /// Whether a search would be over before a pool's threads had made up for being woken.
    pub fn is_brief(&self, queries: usize, k: usize) -> bool {
        let scanned = self.layout.weighted().map(|part| match part.words.len() {
            0 => part.columns.len() * UNCODED_COST,
            words => 4 * words,
        });
        let scanning = self.rows() * (ROW_COST + scanned.sum::<usize>());
        let rescoring = k.saturating_mul(8 * (ROW_COST + self.layout.columns()));
        (1..=MOST_BRIEF).contains(&queries.saturating_mul(rescoring.saturating_add(scanning)))
    }

    /// A [`Self::search`] that [is brief](Self::is_brief), on the calling thread.
    pub fn search_on_this_thread(
        &self,
        queries: Matrix,
        k: usize,
        sketches: Sketches,
        distances: &mut [f64],
        rows: &mut [i64],
    ) -> Result<()> {
        self.check_search(queries, k, distances, rows)?;
        let scan =
            ScanRequest { job: &Job::brief(), store: self, rows: 0..self.rows(), k, sketches };
        write(&scan.nearest(queries)?, k, distances, rows)
    }

    fn check_search(
        &self,
        queries: Matrix,
        k: usize,
        distances: &[f64],
        rows: &[i64],
    ) -> Result<()> {
        if !(1..=self.rows()).contains(&k) {
            let expected = "from 1 to the number of rows";
            return Err(Error::Parameter { name: "k", expected, value: k as f64 });
        }
        self.layout.check(queries)?;
        Error::check_size("distances", queries.rows() * k, distances.len())?;
        Error::check_size("rows", queries.rows() * k, rows.len())
    }

    /// The queries in a batch, and the slices into which each batch cuts the rows.
    fn plan(&self, queries: usize, k: usize) -> (usize, usize) {
        let threads = rayon::current_num_threads();
        let rounds = |batch: usize| queries.div_ceil(batch).div_ceil(threads);
        let sizes = (1..=MOST_PANELS).rev().map(|panels| panels * WIDTH);
        // A pass over the rows costs about half as much as a panel's arithmetic.
        let quickest = sizes.min_by_key(|&batch| rounds(batch) * (batch + WIDTH / 2));
        let held = (MOST_HELD / k).min(MOST_VALUES / self.layout.columns());
        let batch = quickest.unwrap_or(WIDTH).min(held).max(1);
        // Rows are cut only for threads that would otherwise idle, since each slice rescores its own.
        let spare = threads / queries.div_ceil(batch).max(1);
        (batch, spare.min(self.rows() * self.layout.columns() / LEAST_SHARED).max(1))
    }

    fn search_slices(
        &self,
        job: &Job,
        queries: Matrix,
        k: usize,
        sketches: Sketches,
        slices: usize,
    ) -> Result<Vec<Vec<RescoredRow>>> {
        let search = |slice: usize| {
            let rows = slice * self.rows() / slices..(slice + 1) * self.rows() / slices;
            ScanRequest { job, store: self, rows, k, sketches }.nearest(queries)
        };
        let merge = |mut found: Vec<Vec<RescoredRow>>, more: Vec<Vec<RescoredRow>>| {
            for (nearest, more) in found.iter_mut().zip(more) {
                nearest.extend(more);
                nearest.sort();
                nearest.truncate(k);
            }
            Ok(found)
        };
        (0..slices).into_par_iter().map(search).try_reduce_with(merge).unwrap_or(Ok(Vec::new()))
    }
}

fn write(
    found: &[Vec<RescoredRow>],
    k: usize,
    distances: &mut [f64],
    rows: &mut [i64],
) -> Result<()> {
    let is_sound = |found: &Vec<RescoredRow>| {
        found.len() == k && found.iter().all(|found| !found.distance().is_nan())
    };
    if !found.iter().all(is_sound) {
        return Err(Error::Damaged("codes"));
    }
    for (found, (distance, row)) in found.iter().flatten().zip(distances.iter_mut().zip(rows)) {
        (*distance, *row) = (found.distance(), found.row().into());
    }
    Ok(())
}
