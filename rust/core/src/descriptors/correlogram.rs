//! The auto colour correlogram (Huang, Kumar, Mitra, Zhu and Zabih 1997).

use super::color::floor_byte;
use super::plane::Plane;
use super::planes::Planes;

const COLORS: usize = 64;
const DISTANCES: usize = 4;
pub const LENGTH: usize = COLORS * DISTANCES;

/// A colour that no pixel has.
const OUTSIDE: u8 = u8::MAX;

/// For each colour and chessboard distance, the chance in 16ths that a pixel at that distance from
/// one of that colour has it too.
pub fn describe(planes: &Planes) -> Vec<f32> {
    let [colors] = planes.converted(planes.hsv(), |[hue, saturation, value]| {
        let saturation = floor_byte(saturation * 255.0) / 64;
        [8 * floor_byte(hue * 8.0) + 2 * saturation + u8::from(value > 0.5)]
    });
    let (pixels, pairs) = compiled_for!(planes.level(), count(&colors));
    let chance = |color: usize, distance: usize| {
        let ordered_pairs = 2 * pairs[color][distance - 1];
        (16 * ordered_pairs / (8 * distance as u64 * pixels[color].max(1))) as f32
    };
    (0..LENGTH).map(|index| chance(index / DISTANCES, index % DISTANCES + 1)).collect()
}

/// For each colour, its pixels, and its unordered pairs at each distance.
#[inline(always)]
fn count(colors: &Plane<u8>) -> ([u64; COLORS], [[u64; DISTANCES]; COLORS]) {
    // With a margin after each row and below the last, a neighbour is one fixed offset away.
    let stride = colors.width() + DISTANCES;
    let length = stride * colors.height();
    let mut framed = vec![OUTSIDE; length + (stride + 1) * DISTANCES];
    for y in 0..colors.height() {
        framed[y * stride..][..colors.width()].copy_from_slice(colors.row(y));
    }

    let mut alike = [(); DISTANCES].map(|()| vec![0u8; length]);
    let reach = DISTANCES as isize;
    for down in 0..=reach {
        for across in if down == 0 { 1 } else { -reach }..=reach {
            let neighbours = &framed[(down * stride as isize + across) as usize..];
            let counts = &mut alike[down.max(across.abs()) as usize - 1];
            for ((count, color), neighbour) in counts.iter_mut().zip(&framed).zip(neighbours) {
                *count += u8::from(color == neighbour);
            }
        }
    }

    let (mut pixels, mut pairs) = ([0; COLORS], [[0; DISTANCES]; COLORS]);
    for (at, &color) in framed[..length].iter().enumerate().filter(|&(_, &it)| it != OUTSIDE) {
        pixels[usize::from(color)] += 1;
        for (sum, counts) in pairs[usize::from(color)].iter_mut().zip(&alike) {
            *sum += u64::from(counts[at]);
        }
    }
    (pixels, pairs)
}
