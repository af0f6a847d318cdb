//! A run of stored rows, with the byte codes that were fitted to them.

use std::ops::Range;

use rayon::prelude::*;

use super::codes::{CodeGrid, fit_grid};
use super::layout::PartLayout;
use crate::matrix::Matrix;
use crate::pool::Job;
use crate::simd::Level;
use crate::{Error, Result};

const VALUES_PER_TASK: usize = 1 << 16;

/// Rows, and what [`encode`] made of them.
#[derive(Debug, Clone, Copy)]
pub struct Segment<'a> {
    pub(super) grids: &'a [f32],
    vectors: Matrix<'a>,
    /// If the segment is a subset: for each of its rows, the row of `vectors` that it stands for.
    members: Option<&'a [i64]>,
    codes: &'a [u32],
    words: usize,
    /// The store's number for the first row. The methods below count rows as the store does.
    start: usize,
    end: usize,
}

impl<'a> Segment<'a> {
    /// Reads nothing, so the slices may be memory maps.
    pub fn new(vectors: Matrix<'a>, grids: &'a [f32], codes: &'a [u32]) -> Self {
        let rows = vectors.rows();
        let words = codes.len() / rows.max(1);
        Self { vectors, members: None, grids, codes, words, start: 0, end: rows }
    }

    /// Only the rows of `vectors` that `members` lists. `codes` has those rows' codes alone.
    ///
    /// The scan needs its codes side by side. It reads few of the vectors, so they are not copied.
    pub fn subset(
        vectors: Matrix<'a>,
        members: &'a [i64],
        grids: &'a [f32],
        codes: &'a [u32],
    ) -> Result<Self> {
        check_rows(members, vectors.rows())?;
        let rows = members.len();
        let words = codes.len() / rows.max(1);
        Ok(Self { vectors, members: Some(members), grids, codes, words, start: 0, end: rows })
    }

    pub(super) fn check(&self, layout: &PartLayout) -> Result<()> {
        Error::check_size("columns", layout.columns(), self.vectors.columns())?;
        Error::check_size("grid values", layout.grid_values(), self.grids.len())?;
        Error::check_size("words of codes", self.rows().len() * layout.words(), self.codes.len())
    }

    pub(super) fn starting_at(self, start: usize) -> Self {
        Self { start, end: start + self.rows().len(), ..self }
    }

    #[inline(always)]
    pub(super) fn rows(&self) -> Range<usize> {
        self.start..self.end
    }

    #[inline(always)]
    pub(super) fn vector(&self, row: usize) -> &'a [f32] {
        match self.members {
            Some(members) => self.vectors.row(members[row - self.start] as usize),
            None => self.vectors.row(row - self.start),
        }
    }

    /// One row's byte sketches, end to end.
    #[inline(always)]
    pub(super) fn codes(&self, row: usize) -> &'a [u32] {
        &self.codes_from(row)[..self.words]
    }

    /// The codes of this row and of all that follow it.
    #[inline(always)]
    pub(super) fn codes_from(&self, row: usize) -> &'a [u32] {
        &self.codes[(row - self.start) * self.words..]
    }

    /// The codes of those of `rows` that come before the segment's end.
    pub(super) fn codes_within(&self, rows: Range<usize>) -> &'a [u32] {
        let place = |row: usize| self.codes.len().min((row - self.start) * self.words);
        &self.codes[place(rows.start)..place(rows.end)]
    }
}

/// Passes if each of `rows` is from 0 to below `count`.
pub(super) fn check_rows(rows: &[i64], count: usize) -> Result<()> {
    match rows.iter().find(|&&row| row < 0 || row as usize >= count) {
        Some(&index) => Err(Error::OutOfRange { what: "row", index, count }),
        None => Ok(()),
    }
}

/// Fits grids to `vectors`, which have passed [`PartLayout::check`], and returns them.
///
/// `codes` gets [`PartLayout::words`] words for each row.
pub fn encode(
    job: &Job,
    level: Level,
    layout: &PartLayout,
    vectors: Matrix,
    codes: &mut [u32],
) -> Result<Vec<f32>> {
    let mut grids = vec![0.0; layout.grid_values()];
    Segment::new(vectors, &grids, codes).check(layout)?;
    if codes.is_empty() {
        return Ok(grids);
    }
    for part in layout.coded() {
        fit_grid(level, part, vectors, &mut grids[part.grid.clone()]);
    }
    let rows_per_task = VALUES_PER_TASK.div_ceil(layout.columns());
    let batches = vectors.values().par_chunks(rows_per_task * layout.columns());
    batches.zip(codes.par_chunks_mut(rows_per_task * layout.words())).try_for_each(
        |(batch, codes)| {
            encode_on(level, layout, &grids, Matrix::new(batch, layout.columns())?, codes);
            job.check()
        },
    )?;
    Ok(grids)
}

/// Writes the codes of `rows`, of which there is at least one, on a segment's `grids`.
pub(super) fn encode_on(
    level: Level,
    layout: &PartLayout,
    grids: &[f32],
    rows: Matrix,
    codes: &mut [u32],
) {
    for part in layout.coded() {
        CodeGrid::of(part, grids).encode(level, part, rows, codes);
    }
}
