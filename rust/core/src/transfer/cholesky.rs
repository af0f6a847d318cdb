//! Small symmetric systems, solved in float32 a register of columns at a time.

use crate::elementary::dot;
use crate::simd::LANES;

/// Rows eliminated together, so that each load from an earlier row is used several times.
const ROWS: usize = 4;

/// Columns that move together.
type ColumnGroup = [f32; LANES];

/// A symmetric matrix `A`, and after [`Self::factor`] the upper triangle `U` with `UᵀU = A`.
///
/// The first rows and columns of `U` factor the first rows and columns of `A`, so one
/// factorisation serves every smaller neighbourhood.
#[derive(Debug)]
pub(super) struct Cholesky {
    size: usize,
    /// The number of [`ColumnGroup`] in a row.
    width: usize,
    /// Padded with zeros to whole tiles. Entries left of the diagonal mean nothing.
    entries: Vec<ColumnGroup>,
    /// One over each diagonal entry of `U`, or zero for an unknown that was left out.
    inverse_pivots: Vec<f32>,
}

impl Cholesky {
    pub fn new(size: usize) -> Self {
        let (width, height) = (size.div_ceil(LANES), size.next_multiple_of(ROWS));
        let entries = vec![[0.0; LANES]; height * width];
        Self { size, width, entries, inverse_pivots: vec![0.0; height] }
    }

    /// Sets `A` from a symmetric matrix of the same size.
    ///
    /// `transform` is applied to whole chunks of each row, so that it needs no scalar remainder.
    #[inline(always)]
    pub fn fill(
        &mut self,
        matrix: &[f32],
        transform: impl Fn(&mut [ColumnGroup]),
        diagonal_gain: f32,
    ) {
        let rows = self.entries.chunks_exact_mut(self.width).zip(matrix.chunks_exact(self.size));
        for (row, (chunks, values)) in rows.enumerate() {
            let first_chunk = row / LANES;
            let first = first_chunk * LANES;
            chunks.as_flattened_mut()[first..self.size].copy_from_slice(&values[first..]);
            transform(&mut chunks[first_chunk..]);
            let entries = chunks.as_flattened_mut();
            entries[self.size..].fill(0.0);
            entries[row] += diagonal_gain;
        }
    }

    /// Factors in place. An unknown whose pivot is not above `least_pivot` is left out, and
    /// solves to zero: what remains is positive definite, whatever `A` was.
    #[inline(always)]
    pub fn factor(&mut self, least_pivot: f32) {
        let width = self.width;
        for top in (0..self.size).step_by(ROWS) {
            let (above, band) = self.entries.split_at_mut(top * width);
            let (diagonal, lane) = (top / LANES, top % LANES);
            for column in diagonal..width {
                let mut tile: [ColumnGroup; ROWS] =
                    std::array::from_fn(|row| band[row * width + column]);
                for earlier in above.chunks_exact(width) {
                    let factors = &earlier[diagonal][lane..lane + ROWS];
                    for row in 0..ROWS {
                        tile[row] = subtract(tile[row], factors[row], earlier[column]);
                    }
                }
                for row in 0..ROWS {
                    band[row * width + column] = tile[row];
                }
            }
            for row in 0..ROWS {
                let (finished, current) = band.split_at_mut(row * width);
                let current = &mut current[diagonal..width];
                for earlier in finished.chunks_exact(width) {
                    let factor = earlier[diagonal][lane + row];
                    for (lanes, &source) in current.iter_mut().zip(&earlier[diagonal..]) {
                        *lanes = subtract(*lanes, factor, source);
                    }
                }
                let pivot = current[0][lane + row];
                let scale = if pivot > least_pivot { pivot.sqrt().recip() } else { 0.0 };
                self.inverse_pivots[top + row] = scale;
                for lanes in current.iter_mut() {
                    *lanes = lanes.map(|entry| entry * scale);
                }
                // Left of the diagonal, leftovers would grow or turn denormal from row to row.
                current[0][..lane + row].fill(0.0);
            }
        }
    }

    /// Solves `Uᵀz = values` in place. The first entries of `z` do not depend on later ones.
    #[inline(always)]
    pub fn forward(&self, values: &mut [f32]) {
        for row in 0..values.len() {
            let (solved, rest) = values.split_at_mut(row + 1);
            solved[row] *= self.inverse_pivots[row];
            for (value, entry) in rest.iter_mut().zip(self.right_of_diagonal(row)) {
                *value -= solved[row] * entry;
            }
        }
    }

    /// Solves `U x = values` in place, over as many leading unknowns as there are values.
    #[inline(always)]
    pub fn backward(&self, values: &mut [f32]) {
        for row in (0..values.len()).rev() {
            let solved = &values[row + 1..];
            let known = dot(solved, &self.right_of_diagonal(row)[..solved.len()]);
            values[row] = (values[row] - known) * self.inverse_pivots[row];
        }
    }

    #[inline(always)]
    fn right_of_diagonal(&self, row: usize) -> &[f32] {
        &self.entries[row * self.width..].as_flattened()[row + 1..self.size]
    }
}

#[inline(always)]
fn subtract(mut from: ColumnGroup, factor: f32, source: ColumnGroup) -> ColumnGroup {
    for lane in 0..LANES {
        from[lane] -= factor * source[lane];
    }
    from
}
