//! Cutting an image into a grid of cells.

use std::ops::Range;

use super::plane::Plane;

/// Part `index` of `length` pixels cut into `parts`. Where pixels are too few, parts share them.
#[inline]
pub fn span(length: usize, parts: usize, index: usize) -> Range<usize> {
    let start = index * length / parts;
    start..((index + 1) * length / parts).max(start + 1)
}

/// The mean of `term` over each of `side` x `side` cells, in reading order.
#[inline(always)]
pub fn means<T: Copy + Default>(
    plane: &Plane<T>,
    side: usize,
    term: impl Fn(T) -> f64,
) -> Vec<f64> {
    let mut means = Vec::with_capacity(side * side);
    let mut column_sums = vec![0.0; plane.width()];
    for down in 0..side {
        let rows = span(plane.height(), side, down);
        column_sums.fill(0.0);
        for y in rows.clone() {
            for (sum, &value) in column_sums.iter_mut().zip(plane.row(y)) {
                *sum += term(value);
            }
        }
        for across in 0..side {
            let sums = &column_sums[span(plane.width(), side, across)];
            means.push(sums.iter().sum::<f64>() / (sums.len() * rows.len()) as f64);
        }
    }
    means
}
