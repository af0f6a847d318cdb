//! Small positive definite matrices.

use std::array::from_fn;
use std::ops::{Index, IndexMut};

use bytemuck::{cast, cast_slice, cast_slice_mut};

use crate::simd::Block;

/// Rows are padded with zeros to a multiple of this, so that row operations are whole blocks.
const ROW_STEP: usize = size_of::<Block>() / size_of::<f64>();

/// A square matrix. Indexing gives a padded row.
#[derive(Debug, Clone)]
pub struct SquareMatrix {
    blocks: Vec<Block>,
    size: usize,
    stride: usize,
}

impl SquareMatrix {
    pub fn zeros(size: usize) -> Self {
        let stride = size.next_multiple_of(ROW_STEP);
        Self { blocks: vec![Block::default(); size * stride / ROW_STEP], size, stride }
    }

    /// The number of rows.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The entries row by row, without padding.
    pub fn entries(&self) -> impl Iterator<Item = &f64> {
        (0..self.size).flat_map(|row| &self[row][..self.size])
    }

    /// Adds `ridge` to the diagonal.
    pub fn add_ridge(&mut self, ridge: f64) {
        (0..self.size).for_each(|at| self[at][at] += ridge);
    }

    /// Adds `scale` times another matrix of this size.
    #[inline(always)]
    pub fn add(&mut self, scale: f64, other: &Self) {
        add_scaled(&mut self.blocks, scale, &other.blocks);
    }

    /// Inverts in place by Gauss-Jordan elimination, which needs no pivoting on a positive
    /// definite matrix. Returns the determinant that the matrix had.
    #[inline(always)]
    pub fn invert(&mut self) -> f64 {
        // The widths of the default descriptors get loops of their own, which unroll.
        match self.stride / ROW_STEP {
            3 => self.eliminate(&mut [Block::default(); 3]),
            4 => self.eliminate(&mut [Block::default(); 4]),
            width => self.eliminate(&mut vec![Block::default(); width]),
        }
    }

    #[inline(always)]
    fn eliminate(&mut self, pivot_row: &mut [Block]) -> f64 {
        let (mut determinant, width) = (1.0, pivot_row.len());
        for step in 0..self.size {
            let reciprocal = 1.0 / self[step][step];
            determinant *= self[step][step];
            pivot_row.fill(Block::default());
            add_scaled(pivot_row, reciprocal, &self.blocks[step * width..][..width]);
            // With the extra 1, one subtraction clears this column and fills in the inverse's.
            cast_slice_mut(pivot_row)[step] = 1.0 + reciprocal;
            for row in self.blocks.chunks_exact_mut(width) {
                add_scaled(row, -cast_slice::<_, f64>(row)[step], pivot_row);
            }
            self.blocks[step * width..][..width].copy_from_slice(pivot_row);
            self[step][step] = reciprocal;
        }
        determinant
    }
}

/// Adds `scale` times `terms` to `sums`.
#[inline(always)]
fn add_scaled(sums: &mut [Block], scale: f64, terms: &[Block]) {
    for (sums, &terms) in sums.iter_mut().zip(terms) {
        let [before, terms]: [[f64; ROW_STEP]; 2] = [cast(*sums), cast(terms)];
        *sums = cast::<[f64; ROW_STEP], _>(from_fn(|at| before[at] + scale * terms[at]));
    }
}

impl Index<usize> for SquareMatrix {
    type Output = [f64];

    #[inline(always)]
    fn index(&self, row: usize) -> &[f64] {
        &cast_slice(&self.blocks)[row * self.stride..][..self.stride]
    }
}

impl IndexMut<usize> for SquareMatrix {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut [f64] {
        &mut cast_slice_mut(&mut self.blocks)[row * self.stride..][..self.stride]
    }
}
