//! The texture of a cell at one scale, from first and second differences.
//!
//! All responses rise and fall with contrast, so contrast is one feature and the others
//! are divided by it.
//! Small constants in the divisors keep the noise of a clear sky from counting as texture.

use std::ops::Range;

use super::window::CellWindow;
use crate::simd::{Lanes, Simd};

/// What is measured.
#[derive(Debug, Clone, Copy)]
pub enum Texture {
    /// The mean gradient of luma over four directions.
    Contrast,
    /// Vertical edges less horizontal ones.
    Verticality,
    /// How far either of those prevails.
    AxisAlignment,
    /// How far either diagonal prevails.
    Slant,
    /// Thin vertical lines.
    VerticalLines,
    /// Thin horizontal lines.
    HorizontalLines,
    /// Corners and thin diagonal lines.
    Saddles,
    /// As `Verticality`, but faint edges count like strong ones.
    VerticalShare,
    /// The share of edges that run diagonally.
    DiagonalShare,
    /// A few strong edges, as against many weak ones.
    Sparsity,
    /// Darker than the surroundings, as against brighter.
    Laplacian,
    /// Brighter below, as against brighter above.
    VerticalGradient,
    /// The gradient of red less green.
    RedContrast,
    /// The gradient of yellow less blue.
    YellowContrast,
    /// Whether the bright side of an edge is the redder.
    RedLumaCovariance,
    /// Whether the bright side of an edge is the yellower.
    YellowLumaCovariance,
}

impl Texture {
    pub const COUNT: usize = Self::YellowLumaCovariance as usize + 1;
}

/// Responses summed over the pixels of a cell.
struct ResponseSums<S> {
    /// Absolute first differences: across, down and along each diagonal.
    first_differences: [Lanes<S>; 4],
    /// Absolute second differences: across, down and mixed.
    second_differences: [Lanes<S>; 3],
    laplacian: Lanes<S>,
    vertical_gradient: Lanes<S>,
    energy: Lanes<S>,
    vertical_share: Lanes<S>,
    diagonal_share: Lanes<S>,
    red: ChromaSums<S>,
    yellow: ChromaSums<S>,
}

#[derive(Clone, Copy)]
struct ChromaSums<S> {
    gradient: Lanes<S>,
    energy: Lanes<S>,
    with_luma: Lanes<S>,
}

/// Each [`Texture`] in order, over the rows and columns `centres` of the window. Differences take
/// the pixels `distance` away.
#[inline(always)]
pub fn measure<S: Simd>(
    simd: S,
    window: &CellWindow<S>,
    centres: Range<usize>,
    distance: usize,
) -> [Lanes<S>; Texture::COUNT] {
    let mut sums = ResponseSums::new(Lanes::splat(simd, 0.0));
    for y in centres.clone() {
        for x in centres.clone() {
            sums.add(window, x, y, distance);
        }
    }
    sums.textures((centres.len() * centres.len()) as f32)
}

impl<S: Simd> ResponseSums<S> {
    #[inline(always)]
    fn new(zero: Lanes<S>) -> Self {
        let chroma = ChromaSums { gradient: zero, energy: zero, with_luma: zero };
        Self {
            first_differences: [zero; 4],
            second_differences: [zero; 3],
            laplacian: zero,
            vertical_gradient: zero,
            energy: zero,
            vertical_share: zero,
            diagonal_share: zero,
            red: chroma,
            yellow: chroma,
        }
    }

    #[inline(always)]
    fn add(&mut self, window: &CellWindow<S>, x: usize, y: usize, distance: usize) {
        let (above, level, below) =
            (&window.0[y - distance], &window.0[y], &window.0[y + distance]);
        let (left, right, top, bottom) =
            (&level[x - distance], &level[x + distance], &above[x], &below[x]);
        let (top_left, top_right) = (above[x - distance].luma, above[x + distance].luma);
        let (bottom_left, bottom_right) = (below[x - distance].luma, below[x + distance].luma);

        let (dx, dy) = (right.luma - left.luma, bottom.luma - top.luma);
        self.first_differences[0] += dx.abs();
        self.first_differences[1] += dy.abs();
        self.first_differences[2] += (top_left - bottom_right).abs();
        self.first_differences[3] += (top_right - bottom_left).abs();
        self.vertical_gradient += dy;

        let xx = left.luma + right.luma - level[x].luma * 2.0;
        let yy = top.luma + bottom.luma - level[x].luma * 2.0;
        self.second_differences[0] += xx.abs();
        self.second_differences[1] += yy.abs();
        self.second_differences[2] += (top_left + bottom_right - top_right - bottom_left).abs();
        self.laplacian += xx + yy;

        let energy = dx.squared() + dy.squared();
        let per_energy = (energy + 16.0).reciprocal();
        self.energy += energy;
        self.vertical_share += (dx.squared() - dy.squared()) * per_energy;
        self.diagonal_share += (dx * dy).abs() * per_energy;

        self.red.add([right.red - left.red, bottom.red - top.red], [dx, dy]);
        self.yellow.add([right.yellow - left.yellow, bottom.yellow - top.yellow], [dx, dy]);
    }

    #[inline(always)]
    fn textures(&self, pixels: f32) -> [Lanes<S>; Texture::COUNT] {
        let [across, down, falling_diagonal, rising_diagonal] = self.first_differences;
        let contrast =
            (across + down + (falling_diagonal + rising_diagonal) * 0.8) / (4.0 * pixels);
        let relative = ((contrast + 2.0) * pixels).reciprocal();
        let verticality = (across - down) * relative;
        let chroma_floor = self.energy + 30.0 * pixels;
        [
            contrast.sqrt().sqrt() * 3.0 - 5.5,
            verticality * 1.2,
            verticality.abs() * 2.6 - 1.3,
            (falling_diagonal - rising_diagonal).abs() * relative * 2.0 - 0.6,
            self.second_differences[0] * relative * 3.0 - 2.0,
            self.second_differences[1] * relative * 3.0 - 2.0,
            self.second_differences[2] * relative * 2.0 - 1.5,
            self.vertical_share * (2.8 / pixels),
            self.diagonal_share * (9.6 / pixels) - 2.0,
            (self.energy * pixels).sqrt() * relative * 4.0 - 5.0,
            self.laplacian * relative * 2.0,
            self.vertical_gradient * relative * 1.3,
            (self.red.gradient / pixels).sqrt() - 2.7,
            (self.yellow.gradient / pixels).sqrt() - 2.7,
            self.red.with_luma / (self.red.energy + chroma_floor) * 7.0,
            self.yellow.with_luma / (self.yellow.energy + chroma_floor) * 7.0,
        ]
    }
}

impl<S: Simd> ChromaSums<S> {
    #[inline(always)]
    fn add(&mut self, [dx, dy]: [Lanes<S>; 2], [luma_dx, luma_dy]: [Lanes<S>; 2]) {
        self.gradient += dx.abs() + dy.abs();
        self.energy += dx.squared() + dy.squared();
        self.with_luma += dx * luma_dx + dy * luma_dy;
    }
}
