//! The colour and edge directivity descriptor (Chatzichristofis and Boutalis 2008).

use std::f32::consts::SQRT_2;

use super::block_grid::BlockGrid;
use super::color::milli_luma;
use super::fuzzy_palette::{self, BlockColors, COLORS, Levels};
use super::planes::Planes;

const CLASSES: usize = 6;
pub const LENGTH: usize = CLASSES * COLORS;

const MIN_EDGE: f32 = 14.0;
/// The share of the strongest response at which a block joins each class of edge.
const SHARES: [f32; 5] = [0.68, 0.98, 0.98, 0.98, 0.98];

const PLAIN: Levels =
    [180.197, 23730.024, 61457.153, 113918.554, 179122.464, 260980.333, 341795.933, 554729.986];
const UNDIRECTED: Levels =
    [209.252, 22490.587, 60250.894, 120705.788, 181128.087, 234132.081, 325660.618, 520702.176];
const STRAIGHT: Levels =
    [405.464, 4877.976, 10882.170, 18167.239, 27043.386, 38129.413, 52675.221, 79555.403];
const DIAGONAL: Levels =
    [968.885, 10725.159, 24161.205, 41555.917, 62895.628, 93066.271, 136976.133, 262897.861];

/// 24 colours for each class: no edge, undirected, horizontal, vertical, 45° and 135°.
pub fn describe(planes: &Planes) -> Vec<f32> {
    let (width, height) = (planes.pixels().width(), planes.pixels().height());
    let (across, down) = match width.min(height) {
        1 => return vec![0.0; LENGTH],
        2..40 => (width / 2, height / 2),
        40..80 => (20, 20),
        _ => (40, 40),
    };
    let quadrant_edges = |length: usize, blocks: usize| -> Vec<usize> {
        (0..=2 * blocks).map(|index| index * (length / (2 * blocks))).collect()
    };
    let quadrants =
        BlockGrid { columns: quadrant_edges(width, across), rows: quadrant_edges(height, down) };

    let [luma] = planes.converted(planes.rgb(), |rgb| [milli_luma(rgb)]);
    let classes = compiled_for!(planes.level(), {
        let lumas = quadrants.means(&luma).map(|milli| (milli / 1000.0).floor() as f32);
        lumas.map_quads(classes)
    });
    let mut histogram = [[0.0; COLORS]; CLASSES];
    let colors = BlockColors::new(planes, &quadrants.merged(2));
    for (block, mut classes) in classes.values().iter().copied().enumerate() {
        while classes != 0 {
            colors.add(block, 1.0, &mut histogram[classes.trailing_zeros() as usize]);
            classes &= classes - 1;
        }
    }
    let levels = [&PLAIN, &UNDIRECTED, &STRAIGHT, &STRAIGHT, &DIAGONAL, &DIAGONAL];
    fuzzy_palette::quantized(&histogram, &levels)
}

/// A bit for each class of the block whose quadrants have these lumas.
#[inline(always)]
fn classes([a, b, c, d]: [f32; 4]) -> u32 {
    let responses = [
        2.0 * (a - b - c + d).abs(),
        (a + b - c - d).abs(),
        (a - b + c - d).abs(),
        SQRT_2 * (a - d).abs(),
        SQRT_2 * (b - c).abs(),
    ];
    let strongest = responses.into_iter().fold(0.0, f32::max);
    let mut edges = 0;
    for (class, response) in responses.into_iter().enumerate() {
        edges |= u32::from(response / strongest > SHARES[class]) << (class + 1);
    }
    if strongest < MIN_EDGE { 1 } else { edges }
}
