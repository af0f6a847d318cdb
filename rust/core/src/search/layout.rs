//! The parts of a row, and where each lies in the row, in its codes and in its grids.

use std::ops::Range;

use super::header::HEADER;
use super::kernels::SketchKernel;
use crate::matrix::Matrix;
use crate::metric::Metric;
use crate::{Error, Result};

/// Wider parts have no sketch, since their sums of squared bytes could overflow.
const WIDEST_SKETCH: usize = 1 << 15;

#[derive(Debug, Clone)]
pub(super) struct Part {
    pub metric: Metric,
    pub weight: f64,
    pub columns: Range<usize>,
    /// The part's byte sketch within a row of codes. Empty if it has none.
    pub words: Range<usize>,
    /// The part's grid among a segment's grids. Empty if it has no byte sketch.
    pub grid: Range<usize>,
}

impl Part {
    /// This part of a row.
    #[inline(always)]
    pub fn of<'a>(&self, row: &'a [f32]) -> &'a [f32] {
        &row[self.columns.clone()]
    }

    /// This part of a row of codes.
    #[inline(always)]
    pub fn sketch_in<'a>(&self, codes: &'a [u32]) -> &'a [u32] {
        &codes[self.words.clone()]
    }

    /// The number of values in a sketch. Angular parts have one more, which marks a zero row.
    pub fn coordinates(&self) -> usize {
        self.columns.len() + usize::from(self.metric.is_angular())
    }

    pub fn float_kernel(&self) -> Option<SketchKernel> {
        match self.metric {
            _ if self.columns.len() > WIDEST_SKETCH => None,
            Metric::L1 => Some(SketchKernel::L1),
            Metric::L2 | Metric::Cosine | Metric::Correlation => Some(SketchKernel::SquaredL2),
            Metric::Chi2 => Some(SketchKernel::Chi2),
            Metric::Tanimoto => Some(SketchKernel::Tanimoto),
            Metric::Kl => Some(SketchKernel::Kl),
            Metric::Js => Some(SketchKernel::Js),
            Metric::GaussKl | Metric::GaussJs => None,
        }
    }

    pub fn byte_kernel(&self) -> Option<SketchKernel> {
        match self.float_kernel()? {
            SketchKernel::L1 => Some(SketchKernel::ByteL1),
            SketchKernel::SquaredL2 => Some(SketchKernel::ByteSquaredL2),
            _ => None,
        }
    }
}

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
    pub(super) fn byte_kernel(self, part: &Part) -> Option<SketchKernel> {
        part.byte_kernel().filter(|_| self == Self::Bytes)
    }
}

/// Parts that lie side by side in a row. A distance is the weighted sum of theirs.
#[derive(Debug, Clone, Default)]
pub struct PartLayout {
    pub(super) parts: Vec<Part>,
    columns: usize,
    words: usize,
    grid_values: usize,
}

impl PartLayout {
    /// Takes each part's metric, number of columns and weight.
    pub fn new(parts: &[(Metric, usize, f64)]) -> Result<Self> {
        let mut layout = Self::default();
        for &(metric, columns, weight) in parts {
            metric.check_columns(columns)?;
            if !(0.0..f64::INFINITY).contains(&weight) {
                let expected = "finite and at least 0";
                return Err(Error::Parameter { name: "a weight", expected, value: weight });
            }
            let columns = take(&mut layout.columns, columns);
            let mut part = Part { metric, weight, columns, words: 0..0, grid: 0..0 };
            if part.byte_kernel().is_some() {
                // Kernels take eight bytes at a time.
                part.words = take(&mut layout.words, HEADER + 2 * part.coordinates().div_ceil(8));
                part.grid = take(&mut layout.grid_values, 1 + part.coordinates());
            }
            layout.parts.push(part);
        }
        if layout.weighted().next().is_none() {
            return Err(Error::Empty("parts with a weight above 0"));
        }
        Ok(layout)
    }

    /// The length of a row.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The length of a row of codes, which is 0 if no part has any.
    pub fn words(&self) -> usize {
        self.words
    }

    /// The length of a segment's grids.
    pub fn grid_values(&self) -> usize {
        self.grid_values
    }

    /// Passes if these finite rows have the right length, and every metric is defined for them.
    pub fn check(&self, rows: Matrix) -> Result<()> {
        Error::check_size("columns", self.columns, rows.columns())?;
        (0..rows.rows()).try_for_each(|row| {
            self.parts.iter().try_for_each(|at| at.metric.check_values(row, at.of(rows.row(row))))
        })
    }

    /// The parts that count towards a distance.
    #[inline(always)]
    pub(super) fn weighted(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.weight > 0.0)
    }

    /// The parts that have byte sketches.
    pub(super) fn coded(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| !part.words.is_empty())
    }
}

/// The next `length` places after those `taken`.
fn take(taken: &mut usize, length: usize) -> Range<usize> {
    let start = *taken;
    *taken = start.saturating_add(length);
    start..*taken
}
