//! Segments searched as one, with the work shared among threads.

use std::ops::Range;

use rayon::prelude::*;

use super::among::Among;
use super::kernels::Kernel;
use super::layout::{Layout, Part};
use super::panel::WIDTH;
use super::rescoring::Neighbour;
use super::scan::Scan;
use super::segment::Segment;
use crate::matrix::Matrix;
use crate::pool::Job;
use crate::simd::Level;
use crate::{Error, Result};

/// The most panels of queries that share one pass over the rows. More would crowd the cache.
const MOST_PANELS: usize = 8;

/// The most neighbours, and the most query values, that one task holds.
const MOST_HELD: usize = 1 << 17;
const MOST_VALUES: usize = 1 << 20;

/// A scan of fewer values than this ends before another thread could have woken to help.
const LEAST_SHARED: usize = 1 << 20;

/// What a scan filters with. The results are the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sketches {
    /// Byte codes wherever a part has them and they pay, and floats elsewhere.
    Bytes,
    /// Floats alone.
    Floats,
}

impl Sketches {
    /// The kernel for a part's byte codes, if it has any and they are to be used.
    pub(super) fn byte_kernel(self, part: &Part) -> Option<Kernel> {
        part.byte_kernel().filter(|_| self == Self::Bytes)
    }
}

/// The rows of some segments, counted from 0 through all of them.
#[derive(Debug, Clone)]
pub struct Store<'a> {
    pub(super) level: Level,
    pub(super) layout: Layout,
    segments: Vec<Segment<'a>>,
}

impl<'a> Store<'a> {
    /// Joins segments that were encoded for the metrics and columns of `layout`.
    pub fn new(level: Level, layout: Layout, mut segments: Vec<Segment<'a>>) -> Result<Self> {
        let mut start = 0;
        for segment in &mut segments {
            segment.check(&layout)?;
            *segment = segment.starting_at(start);
            start = segment.rows().end;
        }
        let store = Self { level, layout, segments };
        if u32::try_from(store.rows()).is_err() {
            let (name, expected) = ("the number of rows", "below 2³²");
            return Err(Error::Parameter { name, expected, value: store.rows() as f64 });
        }
        Ok(store)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.segments.last().map_or(0, |last| last.rows().end)
    }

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
        if !(1..=self.rows()).contains(&k) {
            let expected = "from 1 to the number of rows";
            return Err(Error::Parameter { name: "k", expected, value: k as f64 });
        }
        self.layout.check(queries)?;
        Error::check_size("distances", queries.rows() * k, distances.len())?;
        Error::check_size("rows", queries.rows() * k, rows.len())?;
        let (batch, slices) = self.plan(queries.rows(), k);
        let outputs = distances.par_chunks_mut(batch * k).zip(rows.par_chunks_mut(batch * k));
        let batches = queries.values().par_chunks(batch * queries.columns()).zip(outputs);
        batches.with_max_len(1).try_for_each(|(batch, (distances, rows))| {
            let batch = Matrix::new(batch, queries.columns())?;
            let found = self.search_slices(job, batch, k, sketches, slices)?;
            let is_sound = |found: &Vec<Neighbour>| {
                found.len() == k && found.iter().all(|found| !found.distance().is_nan())
            };
            if !found.iter().all(is_sound) {
                return Err(Error::Damaged("codes"));
            }
            for (found, (distance, row)) in
                found.iter().flatten().zip(distances.iter_mut().zip(rows))
            {
                (*distance, *row) = (found.distance(), found.row().into());
            }
            Ok(())
        })
    }

    /// Writes the k by k distances within each set of k rows, to float32 accuracy.
    ///
    /// Each matrix is symmetric, with a zero diagonal. A metric that depends on the direction
    /// gives the mean of both. Under `js` the error is absolute, and grows with the columns.
    pub fn among(&self, job: &Job, sets: Matrix<i64>, distances: &mut [f32]) -> Result<()> {
        self.check_rows(sets)?;
        let k = sets.columns();
        Error::check_size("distances", sets.values().len() * k, distances.len())?;
        distances.par_chunks_mut(k * k).enumerate().try_for_each_init(
            || Among::new(self),
            |among, (set, distances)| among.measure(job, sets.row(set), distances),
        )
    }

    /// Writes each part's true, unweighted distance from each query to each row of its set.
    pub fn part_distances(
        &self,
        job: &Job,
        queries: Matrix,
        sets: Matrix<i64>,
        distances: &mut [f64],
    ) -> Result<()> {
        self.layout.check(queries)?;
        self.check_rows(sets)?;
        let parts = &self.layout.parts;
        Error::check_size("sets of rows", queries.rows(), sets.rows())?;
        Error::check_size("distances", sets.values().len() * parts.len(), distances.len())?;
        let per_query = distances.par_chunks_mut(sets.columns() * parts.len()).enumerate();
        per_query.try_for_each(|(query, distances)| {
            let mut found = vec![0.0; sets.columns()];
            for (at, part) in parts.iter().enumerate() {
                job.check()?;
                let rows: Vec<_> =
                    sets.row(query).iter().map(|&row| part.of(self.vector(row as usize))).collect();
                part.metric.distances(self.level, part.of(queries.row(query)), &rows, &mut found);
                let places = distances[at..].iter_mut().step_by(parts.len());
                places.zip(&found).for_each(|(place, &distance)| *place = distance);
            }
            Ok(())
        })
    }

    #[inline(always)]
    pub(super) fn vector(&self, row: usize) -> &'a [f32] {
        self.segment_of(row).vector(row)
    }

    #[inline(always)]
    pub(super) fn codes(&self, row: usize) -> &'a [u32] {
        self.segment_of(row).codes(row)
    }

    #[inline(always)]
    fn segment_of(&self, row: usize) -> &Segment<'a> {
        &self.segments[self.segments.partition_point(|at| at.rows().end <= row)]
    }

    /// The segments that hold any of `rows`, each with those that it holds.
    pub(super) fn segments_within(
        &self,
        rows: Range<usize>,
    ) -> impl Iterator<Item = (Segment<'a>, Range<usize>)> {
        self.segments.iter().filter_map(move |&segment| {
            let shared = rows.start.max(segment.rows().start)..rows.end.min(segment.rows().end);
            (!shared.is_empty()).then_some((segment, shared))
        })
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
    ) -> Result<Vec<Vec<Neighbour>>> {
        let search = |slice: usize| {
            let rows = slice * self.rows() / slices..(slice + 1) * self.rows() / slices;
            Scan { job, store: self, rows, k, sketches }.nearest(queries)
        };
        let merge = |mut found: Vec<Vec<Neighbour>>, more: Vec<Vec<Neighbour>>| {
            for (nearest, more) in found.iter_mut().zip(more) {
                nearest.extend(more);
                nearest.sort();
                nearest.truncate(k);
            }
            Ok(found)
        };
        (0..slices).into_par_iter().map(search).try_reduce_with(merge).unwrap_or(Ok(Vec::new()))
    }

    fn check_rows(&self, sets: Matrix<i64>) -> Result<()> {
        let count = self.rows();
        match sets.values().iter().find(|&&row| row < 0 || row as usize >= count) {
            Some(&index) => Err(Error::OutOfRange { what: "row", index, count }),
            None => Ok(()),
        }
    }
}
