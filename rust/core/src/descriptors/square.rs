//! Small positive definite matrices, in rows of one fixed width so that row operations vectorise.

/// The most rows that a matrix may have.
pub const LARGEST: usize = 32;

/// A row of a matrix, with zeros past its size.
pub type Row = [f64; LARGEST];

/// Adds `ridge` to the diagonal.
#[inline(always)]
pub fn add_ridge(matrix: &mut [Row], ridge: f64) {
    for (index, row) in matrix.iter_mut().enumerate() {
        row[index] += ridge;
    }
}

/// Inverts in place by Gauss-Jordan elimination, which needs no pivoting on a positive definite
/// matrix. Returns the determinant that the matrix had.
#[inline(always)]
pub fn invert(matrix: &mut [Row]) -> f64 {
    let mut determinant = 1.0;
    for step in 0..matrix.len() {
        let pivot = matrix[step][step];
        determinant *= pivot;
        let mut pivot_row = matrix[step];
        for value in &mut pivot_row {
            *value *= 1.0 / pivot;
        }
        // With the extra 1, one subtraction clears this column and fills in the inverse's.
        pivot_row[step] = 1.0 + 1.0 / pivot;
        for row in matrix.iter_mut() {
            let factor = row[step];
            for (value, pivot_value) in row.iter_mut().zip(&pivot_row) {
                *value -= factor * pivot_value;
            }
        }
        pivot_row[step] = 1.0 / pivot;
        matrix[step] = pivot_row;
    }
    determinant
}
