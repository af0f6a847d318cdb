//! The fuzzy colour and texture histogram (Chatzichristofis and Boutalis 2008).

use super::block_grid::BlockGrid;
use super::fuzzy_palette::{self, BlockColors, COLORS, Levels, fuzzy_and, ramp};
use super::plane::Plane;
use super::planes::Planes;

const CLASSES: usize = 8;
pub const LENGTH: usize = CLASSES * COLORS;

/// The side of a block in pixels, in all but large photos.
const MIN_SIDE: usize = 4;

const SMOOTH: Levels =
    [130.089, 9317.313, 22434.356, 43120.549, 83168.640, 101430.526, 174840.658, 224480.415];
const LAYERED: Levels =
    [130.089, 9317.313, 22434.356, 43120.549, 83168.640, 151430.526, 174840.658, 224480.415];
const MIXED: Levels =
    [239.769, 17321.704, 39113.643, 69333.512, 79122.464, 90980.333, 161795.933, 184729.986];
const BUSY: Levels =
    [180.197, 23730.024, 41457.153, 53918.554, 69122.464, 81980.333, 91795.933, 124729.986];

/// 24 colours for each class. From the highest, a class's bits say that diagonal, left-right and
/// top-bottom detail is strong.
pub fn describe(planes: &Planes) -> Vec<f32> {
    let (width, height) = (planes.pixels().width(), planes.pixels().height());
    if width.min(height) <= MIN_SIDE {
        return vec![0.0; LENGTH];
    }
    let cells = BlockGrid { columns: cell_edges(width), rows: cell_edges(height) };
    let [diagonal, left_right, top_bottom] = compiled_for!(planes.level(), {
        let means = cells.means(planes.luma());
        [
            detail(&means, |[a, b, c, d]| a - b - c + d, 90.0),
            detail(&means, |[a, b, c, d]| a - b + c - d, 90.0),
            detail(&means, |[a, b, c, d]| a + b - c - d, 80.0),
        ]
    });

    let mut histogram = [[0.0; COLORS]; CLASSES];
    let colors = BlockColors::new(planes, &cells.merged(4));
    for block in 0..diagonal.values().len() {
        let [diagonal, left_right, top_bottom] = [&diagonal, &left_right, &top_bottom]
            .map(|high| [1.0 - high.values()[block], high.values()[block]]);
        for (class, bins) in histogram.iter_mut().enumerate() {
            let strength = fuzzy_and(
                fuzzy_and(diagonal[class / 4], left_right[class / 2 % 2]),
                top_bottom[class % 2],
            );
            if strength > 0.0 {
                colors.add(block, strength, bins);
            }
        }
    }
    let levels = [&SMOOTH, &LAYERED, &MIXED, &MIXED, &MIXED, &MIXED, &BUSY, &BUSY];
    fuzzy_palette::quantized(&histogram, &levels)
}

/// Four cells to a block along one side. As in the published vectors, none touches the far edge.
fn cell_edges(length: usize) -> Vec<usize> {
    let side = (length / 80 * 2).max(MIN_SIDE);
    (0..=(length - 1) / side * 4).map(|index| index * side / 4).collect()
}

/// How strong one Haar detail is in each block, from 0 to 1, which it reaches at `strong`.
#[inline(always)]
fn detail(means: &Plane<f64>, haar: impl Fn([f64; 4]) -> f64, strong: f32) -> Plane<f32> {
    let squares = means.map_quads(|cells| {
        // The margin keeps a whole number whole, though it was summed from thirds or sixths.
        let whole = (haar(cells).abs() + 1e-9).floor() as f32;
        // The published vectors wrap to a signed byte, so that very strong edges read as weak.
        let wrapped = whole - 256.0 * ((whole + 128.0) / 256.0).floor();
        wrapped * wrapped
    });
    squares.map_quads(|[a, b, c, d]| ramp(((a + b + c + d) / 4.0).sqrt(), 20.0, strong))
}
