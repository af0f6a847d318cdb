//! The 8 x 8 pixels around a cell, in opponent colours, for sixteen cells at once.

use super::canvas::Canvas;
use crate::descriptors::lanes::{LANES, Lanes};

/// Pixels across a window. Its cell is the middle four.
const SIDE: usize = 8;

/// A colour as luma, red less green and yellow less blue, in byte units.
#[derive(Clone, Copy, Default)]
pub struct Opponent {
    pub luma: Lanes,
    pub red: Lanes,
    pub yellow: Lanes,
}

impl Opponent {
    #[inline(always)]
    fn new(pixels: &[[u8; 4]; LANES]) -> Self {
        let (r, g, b) = (channel(pixels, 0), channel(pixels, 1), channel(pixels, 2));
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

#[inline(always)]
fn channel(pixels: &[[u8; 4]; LANES], index: usize) -> Lanes {
    Lanes::from_fn(|lane| (i32::from_le_bytes(pixels[lane]) >> (8 * index) & 255) as f32)
}

/// Rows of pixels.
#[derive(Default)]
pub struct Window(pub [[Opponent; SIDE]; SIDE]);

impl Window {
    /// Moves to the cells from `first` on, which must have a neighbour on every side.
    #[inline(always)]
    pub fn load(&mut self, canvas: &Canvas, first: usize) {
        for (y, row) in (-2..).zip(&mut self.0) {
            for (x, pixel) in (-2..).zip(row) {
                *pixel = Opponent::new(canvas.pixels(first, x, y));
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
    pub fn cell_color(&self) -> Opponent {
        self.mean_of_corners(2, 2, 2)
    }

    #[inline(always)]
    fn mean_of_corners(&self, x: usize, y: usize, side: usize) -> Opponent {
        let (top, bottom) = (&self.0[y], &self.0[y + side]);
        Opponent::mean([&top[x], &top[x + side], &bottom[x], &bottom[x + side]])
    }
}
