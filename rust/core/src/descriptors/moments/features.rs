//! What is measured in each cell: its position, its colour, and its texture at two scales.
//!
//! Each feature is shifted and scaled to lie about 0 and vary by about 1 in ordinary photos, and
//! none changes when the photo is mirrored.

use super::canvas::Canvas;
use super::texture::{self, Texture};
use super::window::{CellWindow, OpponentColor};
use crate::pixels::Pixels;
use crate::simd::{Block, LANES, Lanes, Simd};

/// One measurement of a cell.
#[derive(Debug, Clone, Copy)]
pub enum CellFeature {
    /// The distance from the top.
    FromTop,
    /// The distance from the vertical centre line.
    FromCentre,
    Color(Color),
    /// Between neighbouring pixels.
    Fine(Texture),
    /// At twice that distance, which recompression and resizing disturb less.
    Coarse(Texture),
}

/// What is measured of a cell's mean colour.
#[derive(Debug, Clone, Copy)]
pub enum Color {
    Luma,
    /// Red less green, compressed so that faint tints differ clearly.
    Red,
    /// Yellow less blue, likewise.
    Yellow,
    /// The distance from middle grey in luma.
    Extremity,
    Chroma,
    /// The strength of one hue for the cell's brightness, and nothing for opposite hues.
    Golden,
    Green,
    Cyan,
    Purple,
}

const COLORS: usize = Color::Purple as usize + 1;
const FIRST_COLOR: usize = 3;
const FIRST_FINE: usize = FIRST_COLOR + COLORS;
const FIRST_COARSE: usize = FIRST_FINE + Texture::COUNT;
/// Coarse textures rest on fewer independent pixels, and would otherwise vary more than fine ones.
const COARSE_SCALE: f32 = 0.75;

/// The features of sixteen cells.
pub struct CellGroup {
    /// 1 for a cell that counts, and 0 for one on the photo's border, which lacks neighbours.
    pub inside: Block,
    /// From -1 at the top to 1 at the bottom.
    pub down: Block,
    /// From 0 on the vertical centre line to 1 at either side.
    pub from_centre: Block,
    /// The number 1, and then every feature.
    pub slots: [Block; FIRST_COARSE + Texture::COUNT],
}

impl CellGroup {
    /// The slot that holds 1.
    pub const CONSTANT: usize = 0;

    /// Measures every cell of a photo.
    #[inline(always)]
    pub fn of<S: Simd>(simd: S, photo: Pixels) -> Vec<Self> {
        let canvas = Canvas::new(simd, photo);
        let firsts = (canvas.down + 1..(canvas.across - 1) * canvas.down - 1).step_by(LANES);
        let mut all = Vec::with_capacity(firsts.len());
        let mut window = CellWindow::black(simd);
        for first in firsts {
            window.load(simd, &canvas, first);
            let fine = texture::measure(simd, &window, 2..6, 1);
            window.blur();
            let mut coarse = texture::measure(simd, &window, 2..5, 2);
            coarse.iter_mut().for_each(|feature| *feature = *feature * COARSE_SCALE);
            let [inside, down, from_centre] = position(simd, &canvas, first);
            let mut slots = [Block::default(); _];
            let leading = [down.constant(1.0), down * 1.5, from_centre * 2.0 - 1.0];
            set(&mut slots[..FIRST_COLOR], leading);
            set(&mut slots[FIRST_COLOR..], colors(window.cell_color()));
            set(&mut slots[FIRST_FINE..], fine);
            set(&mut slots[FIRST_COARSE..], coarse);
            // Proves that `push` will not reallocate, or the features would be copied twice.
            assert!(all.len() != all.capacity());
            all.push(Self {
                inside: inside.block,
                down: down.block,
                from_centre: from_centre.block,
                slots,
            });
        }
        all
    }
}

/// [`CellGroup::inside`], [`CellGroup::down`] and [`CellGroup::from_centre`].
#[inline(always)]
fn position<S: Simd>(simd: S, canvas: &Canvas, first: usize) -> [Lanes<S>; 3] {
    let [mut inside, mut columns, mut rows] = [Block::default(); 3];
    let (across, down) = (canvas.across as f32, canvas.down as f32);
    let (left, top) = ((first / canvas.down) as f32, (first % canvas.down) as f32);
    // A column has more cells than a block has lanes.
    for lane in 0..LANES {
        let y = top + lane as f32;
        let (x, y) = if y < down { (left, y) } else { (left + 1.0, y - down) };
        inside.set(lane, f32::from((x < across - 1.0) & (y > 0.0) & (y < down - 1.0)));
        columns.set(lane, x);
        rows.set(lane, y);
    }
    let from_centre = ((columns.on(simd) * 2.0 + 1.0) / across - 1.0).abs();
    [inside.on(simd), (rows.on(simd) * 2.0 + 1.0) / down - 1.0, from_centre]
}

#[inline(always)]
fn set<S: Simd, const N: usize>(slots: &mut [Block], values: [Lanes<S>; N]) {
    for at in 0..N {
        slots[at] = values[at].block;
    }
}

impl CellFeature {
    /// Where this feature is in [`CellGroup::slots`].
    pub const fn slot(self) -> usize {
        match self {
            Self::FromTop => 1,
            Self::FromCentre => 2,
            Self::Color(color) => FIRST_COLOR + color as usize,
            Self::Fine(texture) => FIRST_FINE + texture as usize,
            Self::Coarse(texture) => FIRST_COARSE + texture as usize,
        }
    }
}

/// Each [`Color`] in order.
#[inline(always)]
fn colors<S: Simd>(OpponentColor { luma, red, yellow }: OpponentColor<S>) -> [Lanes<S>; COLORS] {
    let chroma = (red.squared() + (yellow * 0.8).squared()).sqrt();
    let for_brightness = luma.constant(150.0) / (luma + 40.0);
    let (redness, yellowness) = (red * for_brightness, yellow * for_brightness);
    [
        luma / 50.0 - 2.0,
        red / (red.abs() + 30.0) * 4.0,
        yellow / (yellow.abs() + 30.0) * 4.0 - 0.5,
        (luma - 128.0).abs() / 40.0 - 1.25,
        (chroma + 1.0).sqrt() * 0.5 - 2.5,
        hue(redness * 0.2 + yellowness * 0.8),
        hue(redness * -0.75 + yellowness * 0.55),
        hue(redness * -0.95 + yellowness * -0.25),
        hue(redness * 0.75 + yellowness * -0.55),
    ]
}

#[inline(always)]
fn hue<S: Simd>(strength: Lanes<S>) -> Lanes<S> {
    ((strength - 4.0).positive_part() + 1.0).sqrt() * 0.5 - 1.25
}
