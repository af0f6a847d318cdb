//! Segments searched as one.

use std::ops::Range;

use rayon::prelude::*;

use super::layout::PartLayout;
use super::segment::{Segment, check_rows};
use crate::matrix::Matrix;
use crate::pool::Job;
use crate::simd::Level;
use crate::{Error, Result};

/// The rows of some segments, counted from 0 through all of them.
#[derive(Debug, Clone)]
pub struct Store<'a> {
    pub(super) level: Level,
    pub(super) layout: PartLayout,
    segments: Vec<Segment<'a>>,
}

impl<'a> Store<'a> {
    /// Joins segments that were encoded for the metrics and columns of `layout`.
    pub fn new(level: Level, layout: PartLayout, mut segments: Vec<Segment<'a>>) -> Result<Self> {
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

    pub(super) fn check_rows(&self, sets: Matrix<i64>) -> Result<()> {
        check_rows(sets.values(), self.rows())
    }
}
