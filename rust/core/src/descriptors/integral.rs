//! Summed-area tables: the sum over any rectangle in four look-ups.

use std::ops::Range;

use super::plane::Plane;

/// Entry (x, y) is the sum of the bytes above and left of that corner. It may wrap, which leaves
/// sums over rectangles right.
pub struct Integral(Plane<u32>);

impl Integral {
    pub fn new(plane: &Plane<u8>) -> Self {
        let mut table = Plane::zeros(plane.width() + 1, plane.height() + 1);
        let mut sums = vec![0u32; plane.width()];
        for y in 0..plane.height() {
            let mut in_row = 0;
            for (sum, &value) in sums.iter_mut().zip(plane.row(y)) {
                in_row += u32::from(value);
                *sum = sum.wrapping_add(in_row);
            }
            table.row_mut(y + 1)[1..].copy_from_slice(&sums);
        }
        Self(table)
    }

    /// The sum over a rectangle of at most 16 million pixels.
    #[inline(always)]
    pub fn sum(&self, columns: Range<usize>, rows: Range<usize>) -> u32 {
        let (top, bottom) = (self.0.row(rows.start), self.0.row(rows.end));
        let left_of = |x: usize| bottom[x].wrapping_sub(top[x]);
        left_of(columns.end).wrapping_sub(left_of(columns.start))
    }

    /// The sum over each square of `side` whose top is row `y`, by its left column.
    #[inline(always)]
    pub fn squares(&self, y: usize, side: usize, sums: &mut [u32]) {
        let (top, bottom) = (self.0.row(y), self.0.row(y + side));
        let lefts = top.iter().zip(bottom);
        let rights = top[side..].iter().zip(&bottom[side..]);
        for (sum, ((&a, &c), (&b, &d))) in sums.iter_mut().zip(lefts.zip(rights)) {
            *sum = d.wrapping_sub(b).wrapping_sub(c).wrapping_add(a);
        }
    }
}
