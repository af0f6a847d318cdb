//! The general colour layout: a thumbnail of colour codes.

use super::color::{floor_byte, nearest_byte};
use super::planes::Planes;

const WIDTH: usize = 269;
const HEIGHT: usize = 69;
pub const LENGTH: usize = WIDTH * HEIGHT;

/// In reading order, 8 h + v of the pixel under each cell's centre, with hue h in 64 steps and
/// value v in 8.
pub fn describe(planes: &Planes) -> Vec<f32> {
    let [codes] = planes.converted(planes.hsv(), |[hue, _, value]| {
        [8 * u16::from(floor_byte(hue * 64.0)) + u16::from(nearest_byte(value * 255.0) / 32)]
    });
    let under = |index: usize, cells: usize, length: usize| (2 * index + 1) * length / (2 * cells);
    let columns: Vec<_> = (0..WIDTH).map(|x| under(x, WIDTH, codes.width())).collect();
    let mut vector = Vec::with_capacity(LENGTH);
    for y in 0..HEIGHT {
        let row = codes.row(under(y, HEIGHT, codes.height()));
        vector.extend(columns.iter().map(|&x| f32::from(row[x])));
    }
    vector
}
