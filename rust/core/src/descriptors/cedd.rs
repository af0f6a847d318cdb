//! The colour and edge directivity descriptor (Chatzichristofis and Boutalis 2008).

use std::f32::consts::SQRT_2;

use super::color::milli_luma;
use super::fuzzy_palette::{self, COLORS, Levels, Memberships};
use super::integral::Integral;
use super::planes::Planes;

const CLASSES: usize = 6;
pub const LENGTH: usize = CLASSES * COLORS;

const LEAST_EDGE: f32 = 14.0;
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
    let (across, down, quadrant) = match width.min(height) {
        0..40 => (width / 2, height / 2, (1, 1)),
        40..80 => (20, 20, (width / 40, height / 40)),
        _ => (40, 40, (width / 80, height / 80)),
    };
    let mut histogram = [[0.0; COLORS]; CLASSES];
    for row in 0..down {
        for column in 0..across {
            add_block(&mut histogram, planes.rgb_sums(), (2 * column, 2 * row), quadrant);
        }
    }
    let levels = [&PLAIN, &UNDIRECTED, &STRAIGHT, &STRAIGHT, &DIAGONAL, &DIAGONAL];
    fuzzy_palette::quantized(&histogram, &levels)
}

/// Adds the block whose top left quadrant is number `x` across and `y` down.
fn add_block(
    histogram: &mut [[f32; COLORS]; CLASSES],
    rgb: &[Integral; 3],
    (x, y): (usize, usize),
    (width, height): (usize, usize),
) {
    let area = (width * height) as u32;
    let (mut lumas, mut totals) = ([0.0; 4], [0; 3]);
    for (luma, (x, y)) in lumas.iter_mut().zip([(x, y), (x + 1, y), (x, y + 1), (x + 1, y + 1)]) {
        let mut sums = [0; 3];
        for ((sum, total), channel) in sums.iter_mut().zip(&mut totals).zip(rgb) {
            *sum = channel.sum(x * width..(x + 1) * width, y * height..(y + 1) * height);
            *total += *sum;
        }
        *luma = (milli_luma(sums.map(i64::from)) / (1000 * i64::from(area))) as f32;
    }
    let colors = Memberships::of(totals.map(|total| total / (4 * area)));

    let [a, b, c, d] = lumas;
    let responses = [
        2.0 * (a - b - c + d).abs(),
        (a + b - c - d).abs(),
        (a - b + c - d).abs(),
        SQRT_2 * (a - d).abs(),
        SQRT_2 * (b - c).abs(),
    ];
    let strongest = responses.into_iter().fold(0.0, f32::max);
    if strongest < LEAST_EDGE {
        return colors.add_to(&mut histogram[0], 1.0);
    }
    for ((bins, response), share) in histogram[1..].iter_mut().zip(responses).zip(SHARES) {
        if response / strongest > share {
            colors.add_to(bins, 1.0);
        }
    }
}
