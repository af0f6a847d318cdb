//! Blocks between given pixel edges, and their exact means.

use super::plane::Plane;

/// The ascending edges of at least one block. Pixels past the last edges belong to none.
pub struct BlockGrid {
    pub columns: Vec<usize>,
    pub rows: Vec<usize>,
}

impl BlockGrid {
    /// The blocks that are `count` x `count` of these.
    pub fn merged(&self, count: usize) -> Self {
        let every = |edges: &[usize]| edges.iter().copied().step_by(count).collect();
        Self { columns: every(&self.columns), rows: every(&self.rows) }
    }

    /// The mean of each block, or 0 for an empty one.
    #[inline(always)]
    pub fn means<T: Copy + Default + Into<i64>>(&self, plane: &Plane<T>) -> Plane<f64> {
        let mut means = Plane::zeros(self.columns.len() - 1, self.rows.len() - 1);
        let widths: Vec<f64> = self.columns.windows(2).map(|it| (it[1] - it[0]) as f64).collect();
        let mut left_of = vec![0; self.columns[widths.len()] + 1];
        let mut at_edges = vec![0; self.columns.len()];
        for (index, band) in self.rows.windows(2).enumerate() {
            left_of.fill(0);
            for y in band[0]..band[1] {
                for (sum, &value) in left_of[1..].iter_mut().zip(plane.row(y)) {
                    *sum += value.into();
                }
            }
            let mut total = 0;
            for sum in &mut left_of {
                total += *sum;
                *sum = total;
            }
            for (sum, &edge) in at_edges.iter_mut().zip(&self.columns) {
                *sum = left_of[edge];
            }
            let height = (band[1] - band[0]) as f64;
            let blocks = at_edges.iter().zip(&at_edges[1..]).zip(&widths);
            for (mean, ((left, right), width)) in means.row_mut(index).iter_mut().zip(blocks) {
                *mean = (right - left) as f64 / (width * height).max(1.0);
            }
        }
        means
    }
}
