//! The 8 x 8 pixels around a cell, in opponent colours, for sixteen cells at once.

use super::canvas::Canvas;
use crate::simd::{Lanes, Simd};

/// Pixels across a window. Its cell is the middle four.
const SIDE: usize = 8;

/// A colour as luma, red less green and yellow less blue, in byte units.
#[derive(Clone, Copy)]
pub struct OpponentColor<S> {
    pub luma: Lanes<S>,
    pub red: Lanes<S>,
    pub yellow: Lanes<S>,
}

impl<S: Simd> OpponentColor<S> {
    #[inline(always)]
    fn new(pixels: Lanes<S>) -> Self {
        let (r, g, b) = (pixels.byte(0), pixels.byte(1), pixels.byte(2));
        Self { luma: ((r + b) * 0.5 + g) * 0.5, red: r - g, yellow: (r + g) * 0.5 - b }
    }

    #[inline(always)]
    fn mean([a, b, c, d]: [&Self; 4]) -> Self {
        Self {
            luma: (a.luma + b.luma + c.luma + d.luma) * 0.25,
            red: (a.red + b.red + c.red + d.red) * 0.25,
            yellow: (a.yellow + b.yellow + c.yellow + d.yellow) * 0.25,
        }
    }
}

/// Rows of pixels.
pub struct CellWindow<S>(pub [[OpponentColor<S>; SIDE]; SIDE]);

impl<S: Simd> CellWindow<S> {
    #[inline(always)]
    pub fn black(simd: S) -> Self {
        Self([[OpponentColor::new(Lanes::splat(simd, 0.0)); SIDE]; SIDE])
    }

    /// Moves to the cells from `first` on, which must have a neighbour on every side.
    #[inline(always)]
    pub fn load(&mut self, simd: S, canvas: &Canvas, first: usize) {
        for (y, row) in (-2..).zip(&mut self.0) {
            for (x, pixel) in (-2..).zip(row) {
                *pixel = OpponentColor::new(canvas.pixels(first, x, y).on(simd));
            }
        }
    }

    /// Replaces each pixel but the last row and column by the mean of the 2 x 2 that it starts.
    #[inline(always)]
    pub fn blur(&mut self) {
        for y in 0..SIDE - 1 {
            for x in 0..SIDE - 1 {
                self.0[y][x] = self.mean_of_corners(x, y, 1);
            }
        }
    }

    /// The cell's mean colour, once the window is blurred.
    #[inline(always)]
    pub fn cell_color(&self) -> OpponentColor<S> {
        self.mean_of_corners(2, 2, 2)
    }

    #[inline(always)]
    fn mean_of_corners(&self, x: usize, y: usize, side: usize) -> OpponentColor<S> {
        let (top, bottom) = (&self.0[y], &self.0[y + side]);
        OpponentColor::mean([&top[x], &top[x + side], &bottom[x], &bottom[x + side]])
    }
}
