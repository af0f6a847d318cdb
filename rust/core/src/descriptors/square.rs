//! Small positive definite matrices.

use std::ops::{Index, IndexMut};

/// Rows are padded with zeros to a multiple of this, so that row operations are whole vectors.
const ROW_STEP: usize = 8;

/// A square matrix. Indexing gives a padded row.
#[derive(Debug, Clone)]
pub struct Square {
    values: Vec<f64>,
    size: usize,
    stride: usize,
}

impl Square {
    pub fn zeros(size: usize) -> Self {
        let stride = size.next_multiple_of(ROW_STEP);
        Self { values: vec![0.0; size * stride], size, stride }
    }

    /// The number of rows.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The entries row by row, without padding.
    pub fn entries(&self) -> impl Iterator<Item = &f64> {
        self.values.chunks_exact(self.stride).flat_map(|row| &row[..self.size])
    }

    /// Adds `ridge` to the diagonal.
    pub fn add_ridge(&mut self, ridge: f64) {
        self.values.iter_mut().step_by(self.stride + 1).for_each(|entry| *entry += ridge);
    }

    /// Adds `scale` times another matrix of this size.
    #[inline(always)]
    pub fn add(&mut self, scale: f64, other: &Self) {
        add_scaled(&mut self.values, scale, &other.values);
    }

    /// Inverts in place by Gauss-Jordan elimination, which needs no pivoting on a positive
    /// definite matrix. Returns the determinant that the matrix had.
    #[inline(always)]
    pub fn invert(&mut self) -> f64 {
        let mut determinant = 1.0;
        let mut pivot_row = vec![0.0; self.stride];
        for step in 0..self.size {
            let reciprocal = 1.0 / self[step][step];
            determinant *= self[step][step];
            pivot_row.fill(0.0);
            add_scaled(&mut pivot_row, reciprocal, &self[step]);
            // With the extra 1, one subtraction clears this column and fills in the inverse's.
            pivot_row[step] = 1.0 + reciprocal;
            for row in self.values.chunks_exact_mut(self.stride) {
                add_scaled(row, -row[step], &pivot_row);
            }
            pivot_row[step] = reciprocal;
            self[step].copy_from_slice(&pivot_row);
        }
        determinant
    }
}

/// Adds `scale` times `terms` to `sums`.
#[inline(always)]
fn add_scaled(sums: &mut [f64], scale: f64, terms: &[f64]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += scale * term;
    }
}

impl Index<usize> for Square {
    type Output = [f64];

    #[inline(always)]
    fn index(&self, row: usize) -> &[f64] {
        &self.values[row * self.stride..][..self.stride]
    }
}

impl IndexMut<usize> for Square {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.values[row * self.stride..][..self.stride]
    }
}
