//! Borrowed dense and sparse matrices, checked once so that kernels can trust their shape.

use crate::{Error, Result};

/// A dense matrix in row-major order, with at least one column.
#[derive(Debug, Clone, Copy)]
pub struct Matrix<'a, T = f32> {
    values: &'a [T],
    columns: usize,
}

impl Matrix<'_> {
    /// The rows with only these columns, in this order. A negative column gives zeros.
    pub fn gather_columns(&self, columns: &[i64]) -> Result<Vec<f32>> {
        if let Some(&index) = columns.iter().find(|&&column| column >= self.columns as i64) {
            return Err(Error::OutOfRange { what: "column", index, count: self.columns });
        }
        // Consecutive columns are copied together. NumPy's `take` moves each value on its own.
        let runs: Vec<&[i64]> = columns.chunk_by(|&a, &b| a >= 0 && b == a + 1).collect();
        let mut gathered = Vec::with_capacity(self.rows() * columns.len());
        for row in self.values.chunks_exact(self.columns) {
            for run in &runs {
                match usize::try_from(run[0]) {
                    Ok(first) if run.len() == 1 => gathered.push(row[first]),
                    Ok(first) => gathered.extend_from_slice(&row[first..][..run.len()]),
                    Err(_) => gathered.push(0.0),
                }
            }
        }
        Ok(gathered)
    }
}

impl<'a, T> Matrix<'a, T> {
    /// Views `values` as whole rows of `columns` entries.
    pub fn new(values: &'a [T], columns: usize) -> Result<Self> {
        if columns == 0 {
            return Err(Error::Empty("columns"));
        }
        Error::check_size("values", values.len().next_multiple_of(columns), values.len())?;
        Ok(Self { values, columns })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One row.
    #[inline]
    pub fn row(&self, row: usize) -> &'a [T] {
        &self.values[row * self.columns..][..self.columns]
    }

    /// Every row, end to end.
    pub fn values(&self) -> &'a [T] {
        self.values
    }
}

/// Which entries of a sparse matrix exist, in compressed-row form.
///
/// Alone it is a 0/1 matrix, such as photos by words. Values, where there are any, lie in a
/// slice of their own that [`Pattern::span`] indexes.
#[derive(Debug, Clone, Copy)]
pub struct Pattern<'a> {
    starts: &'a [i64],
    indices: &'a [i32],
    columns: usize,
}

impl<'a> Pattern<'a> {
    /// Checks that `starts` rises from 0 to the number of entries, and that indices are columns.
    pub fn new(starts: &'a [i64], indices: &'a [i32], columns: usize) -> Result<Self> {
        if starts.first() != Some(&0) {
            return Err(Error::Row { row: 0, fault: "does not start at the first entry" });
        }
        if let Some(row) = starts.windows(2).position(|pair| pair[0] > pair[1]) {
            return Err(Error::Row { row, fault: "ends before it starts" });
        }
        Error::check_size("sparse entries", starts[starts.len() - 1] as usize, indices.len())?;
        match indices.iter().find(|&&index| index < 0 || index as usize >= columns) {
            Some(&index) => {
                Err(Error::OutOfRange { what: "column", index: index.into(), count: columns })
            }
            None => Ok(Self { starts, indices, columns }),
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The number of entries in all rows.
    pub fn entries(&self) -> usize {
        self.indices.len()
    }

    /// Where one row's entries lie among all entries.
    #[inline]
    pub fn span(&self, row: usize) -> std::ops::Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }

    /// The columns in which one row has entries.
    #[inline]
    pub fn row(&self, row: usize) -> &'a [i32] {
        &self.indices[self.span(row)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ragged_matrix_is_refused() {
        assert!(Matrix::new(&[0.0; 5], 2).is_err());
        assert!(Matrix::<f32>::new(&[], 0).is_err());
        assert_eq!(Matrix::new(&[1, 2, 3, 4], 2).unwrap().row(1), [3, 4]);
    }

    #[test]
    fn a_broken_pattern_is_refused() {
        assert_eq!(Pattern::new(&[0, 0, 2], &[1, 2], 3).unwrap().row(1), [1, 2]);
        for (starts, indices) in [
            (&[][..], &[][..]),
            (&[1, 1], &[0]),
            (&[0, 2, 1], &[0]),
            (&[0, 2], &[0]),
            (&[0, 1], &[3]),
            (&[0, 1], &[-1]),
        ] {
            assert!(Pattern::new(starts, indices, 3).is_err(), "{starts:?} {indices:?}");
        }
    }
}
