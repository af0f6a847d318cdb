//! Counting the pairs of neighbouring levels in each cell of a band of rows.

use std::ops::Range;

use crate::descriptors::Plane;
use crate::simd::{Block, LANES};

pub const LEVELS: usize = 8;
/// A pixel has up to four pairs, so that a byte can count those of this many rows in one column.
const ROWS_AT_ONCE: usize = u8::MAX as usize / 4;

/// How often each level has each other one to its right or in the row below, level by level.
pub type Counts = [Block; LEVELS * LEVELS / LANES];

/// Counts for one photo's cells. A pixel's neighbours are tallied in a word, a byte to a level,
/// so that one addition counts all its pairs.
pub struct PairCounter<'a> {
    spans: &'a [Range<usize>],
    /// All ones at `x` if columns `x - 1` and `x` share a cell.
    joined: Vec<u64>,
    /// A 1 in the byte of each pixel's level, with a margin at each end: this row, and the next.
    marks: [Vec<u64>; 2],
    tallies: Vec<u64>,
    /// Each column has its own counts, so that a run of one level does not wait on its own sums.
    columns: Vec<[[u8; LEVELS]; LEVELS]>,
}

impl<'a> PairCounter<'a> {
    /// For cells that take these `spans` of `width` columns.
    pub fn new(width: usize, spans: &'a [Range<usize>]) -> Self {
        let mut joined = vec![0; width + 1];
        for span in spans {
            joined[span.start + 1..span.end].fill(u64::MAX);
        }
        Self {
            spans,
            joined,
            marks: [vec![0; width + 2], vec![0; width + 2]],
            tallies: vec![0; width],
            columns: vec![Default::default(); width],
        }
    }

    /// Writes the counts over `rows` of each cell and channel.
    #[inline(always)]
    pub fn count(&mut self, rgb: &[Plane<u8>; 3], rows: Range<usize>, cells: &mut [[Counts; 3]]) {
        cells.fill(Default::default());
        for (channel, plane) in rgb.iter().enumerate() {
            self.mark(plane.row(rows.start));
            for top in rows.clone().step_by(ROWS_AT_ONCE) {
                self.columns.fill(Default::default());
                for y in top..rows.end.min(top + ROWS_AT_ONCE) {
                    self.mark(if y + 1 < rows.end { plane.row(y + 1) } else { &[] });
                    self.tally();
                    self.add_tallies(plane.row(y));
                }
                for (cell, span) in cells.iter_mut().zip(self.spans) {
                    add_columns(&self.columns[span.clone()], &mut cell[channel]);
                }
            }
        }
    }

    /// Moves down a row, to have `below` as the next.
    #[inline(always)]
    fn mark(&mut self, below: &[u8]) {
        self.marks.swap(0, 1);
        let marks = &mut self.marks[1][1..];
        if below.is_empty() {
            marks.fill(0);
        }
        for (mark, &value) in marks.iter_mut().zip(below) {
            *mark = 1 << (8 * level(value));
        }
    }

    #[inline(always)]
    fn tally(&mut self) {
        let (width, [row, below]) = (self.tallies.len(), &self.marks);
        let (to_left, to_right) = (&self.joined[..width], &self.joined[1..][..width]);
        let right = &row[2..][..width];
        let below = [&below[..width], &below[1..][..width], &below[2..][..width]];
        let tallies = &mut self.tallies[..width];
        for x in 0..width {
            tallies[x] =
                (below[0][x] & to_left[x]) + below[1][x] + ((below[2][x] + right[x]) & to_right[x]);
        }
    }

    #[inline(always)]
    fn add_tallies(&mut self, row: &[u8]) {
        for ((column, &value), tally) in self.columns.iter_mut().zip(row).zip(&self.tallies) {
            let counts = &mut column[level(value)];
            *counts = (u64::from_le_bytes(*counts) + tally).to_le_bytes();
        }
    }
}

#[inline(always)]
fn level(value: u8) -> usize {
    usize::from(value) * LEVELS / 256
}

#[inline(always)]
fn add_columns(columns: &[[[u8; LEVELS]; LEVELS]], counts: &mut Counts) {
    let mut sums = *counts;
    for column in columns {
        // Keeps the compiler from vectorising across the columns, which takes gathers.
        std::hint::black_box(());
        for (sums, bytes) in sums.iter_mut().zip(column.as_flattened().as_chunks::<LANES>().0) {
            for (sum, &byte) in sums.0.iter_mut().zip(bytes) {
                *sum += u32::from(byte);
            }
        }
    }
    *counts = sums;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::descriptors::tests::image;
    use crate::descriptors::{Planes, cells};
    use crate::pixels::Pixels;
    use crate::simd::Level;

    fn plain_counts(plane: &Plane<u8>, columns: &Range<usize>, rows: &Range<usize>) -> Vec<u32> {
        let mut counts = vec![0; LEVELS * LEVELS];
        for (x, y) in rows.clone().flat_map(|y| columns.clone().map(move |x| (x, y))) {
            for (u, v) in [(x + 1, y), (x.wrapping_sub(1), y + 1), (x, y + 1), (x + 1, y + 1)] {
                if columns.contains(&u) && rows.contains(&v) {
                    counts[LEVELS * level(plane.row(y)[x]) + level(plane.row(v)[u])] += 1;
                }
            }
        }
        counts
    }

    #[test]
    fn counts_are_those_of_a_plain_loop() {
        // The flat photo's columns have more pairs of one kind than a byte holds.
        let flat = vec![255; 3 * 20 * 140];
        for (rgb, width) in [(image(1, 1), 1), (image(3, 7), 3), (image(61, 70), 61), (flat, 20)] {
            let rows = 0..rgb.len() / 3 / width;
            let spans: Vec<_> = (0..5).map(|at| cells::span(width, 5, at)).collect();
            for level in Level::available() {
                let planes = Planes::new(Pixels::new(&rgb, width, rows.end).unwrap(), level);
                let (mut counter, mut cells) =
                    (PairCounter::new(width, &spans), [Default::default(); 5]);
                compiled_for!(level, counter.count(planes.rgb(), rows.clone(), &mut cells));
                for (cell, span) in cells.iter().zip(&spans) {
                    for (counts, plane) in cell.iter().zip(planes.rgb()) {
                        let counts = counts.map(|block| block.0);
                        assert_eq!(counts.as_flattened(), plain_counts(plane, span, &rows));
                    }
                }
            }
        }
    }
}
