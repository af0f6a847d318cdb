//! The fuzzy colour and texture histogram (Chatzichristofis and Boutalis 2008).

use std::ops::Range;

use super::fuzzy_palette::{self, COLORS, Levels, Memberships, ramp};
use super::integral::Integral;
use super::planes::Planes;

const CLASSES: usize = 8;
pub const LENGTH: usize = CLASSES * COLORS;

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
    let luma = Integral::new(planes.luma());
    let mut histogram = [[0.0; COLORS]; CLASSES];
    for rows in blocks(height) {
        for columns in blocks(width) {
            let area = (columns.len() * rows.len()) as u32;
            let sums = planes.rgb_sums().each_ref().map(|it| it.sum(columns.clone(), rows.clone()));
            let colors = Memberships::of(sums.map(|sum| sum / area));
            let [diagonal, left_right, top_bottom] = details(&luma, &columns, &rows);
            let high = [
                ramp(top_bottom, 20.0, 80.0),
                ramp(left_right, 20.0, 90.0),
                ramp(diagonal, 20.0, 90.0),
            ];
            for (class, bins) in histogram.iter_mut().enumerate() {
                let of =
                    |bit: usize| if class >> bit & 1 == 1 { high[bit] } else { 1.0 - high[bit] };
                let strength = of(0).min(of(1)).min(of(2));
                if strength > 0.0 {
                    colors.add_to(bins, strength);
                }
            }
        }
    }
    let levels = [&SMOOTH, &LAYERED, &MIXED, &MIXED, &MIXED, &MIXED, &BUSY, &BUSY];
    fuzzy_palette::quantized(&histogram, &levels)
}

/// The blocks along one side. As in the published vectors, none touches the far edge.
fn blocks(length: usize) -> impl Iterator<Item = Range<usize>> {
    let side = (length / 80 * 2).max(4);
    (0..(length - 1) / side).map(move |index| index * side..(index + 1) * side)
}

/// The root mean square of the diagonal, left-right and top-bottom Haar details of 4 x 4 cells.
fn details(luma: &Integral, columns: &Range<usize>, rows: &Range<usize>) -> [f32; 3] {
    let quarter = |block: &Range<usize>, index: usize| {
        block.start + index * block.len() / 4..block.start + (index + 1) * block.len() / 4
    };
    let mean = |x: usize, y: usize| {
        let (columns, rows) = (quarter(columns, x), quarter(rows, y));
        let area = (columns.len() * rows.len()) as f64;
        f64::from(luma.sum(columns, rows)) / area
    };
    let mut squares = [0; 3];
    for (x, y) in [(0, 0), (2, 0), (0, 2), (2, 2)] {
        let (a, b, c, d) = (mean(x, y), mean(x + 1, y), mean(x, y + 1), mean(x + 1, y + 1));
        for (sum, detail) in squares.iter_mut().zip([a - b - c + d, a - b + c - d, a + b - c - d]) {
            // The published vectors wrap to a signed byte, so that very strong edges read as weak.
            *sum += i32::from(detail.abs() as i32 as i8).pow(2);
        }
    }
    squares.map(|sum| (sum as f32 / 4.0).sqrt())
}
