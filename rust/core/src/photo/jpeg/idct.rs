//! The inverse discrete cosine transform of Loeffler, Ligtenberg and Moschytz, with the fixed-point
//! precision of libjpeg's default, so that the pixels are the same.
//!
//! Each vector lane holds another block, so that neither pass needs a transpose.

use std::num::Wrapping;

use super::colour::to_byte;

/// The blocks that are transformed together.
pub const LANES: usize = 16;

/// Each of the 64 coefficients, in the file's zigzag order, of each block.
pub type BlockGroup = [[i16; LANES]; 64];

/// Room for the coefficients of so many blocks.
pub fn zeros(blocks: usize) -> Vec<BlockGroup> {
    vec![[[0; LANES]; 64]; blocks.div_ceil(LANES)]
}

const FRACTION_BITS: usize = 13;
const BITS_KEPT_BETWEEN_PASSES: usize = 2;

/// Where the coefficient of each row and column comes in the file.
const ZIGZAG: [[usize; 8]; 8] = [
    [0, 1, 5, 6, 14, 15, 27, 28],
    [2, 4, 7, 13, 16, 26, 29, 42],
    [3, 8, 12, 17, 25, 30, 41, 43],
    [9, 11, 18, 24, 31, 40, 44, 53],
    [10, 19, 23, 32, 39, 45, 52, 54],
    [20, 22, 33, 38, 46, 51, 55, 60],
    [21, 34, 37, 47, 50, 56, 59, 61],
    [35, 36, 48, 49, 57, 58, 62, 63],
];

/// Only a damaged file can overflow.
type Value = Wrapping<i32>;

/// Each of the `SIZE` rows of each block, for a `SIZE` of 8, 4 or 2. Transforms columns, then rows.
#[inline(always)]
#[allow(clippy::needless_range_loop)] // The loops over lanes are what the compiler vectorises.
pub fn samples<const SIZE: usize>(
    group: &BlockGroup,
    quantisation: &[i32; 64],
) -> [[[u8; SIZE]; LANES]; SIZE] {
    let mut halfway = [[[Wrapping(0); LANES]; 8]; SIZE];
    for x in 0..8 {
        let indices = ZIGZAG.map(|row| row[x] % 64);
        for lane in 0..LANES {
            let mut column = [Wrapping(0); 8];
            for y in 0..8 {
                column[y] = Wrapping(i32::from(group[indices[y]][lane]) * quantisation[indices[y]]);
            }
            let column = transform::<SIZE>(column, FRACTION_BITS - BITS_KEPT_BETWEEN_PASSES);
            for y in 0..SIZE {
                halfway[y][x][lane] = column[y];
            }
        }
    }
    let mut samples = [[[0; SIZE]; LANES]; SIZE];
    for y in 0..SIZE {
        for lane in 0..LANES {
            let mut row = [Wrapping(0); 8];
            for x in 0..8 {
                row[x] = halfway[y][x][lane];
            }
            // The two passes together leave everything 8 times too large.
            let row = transform::<SIZE>(row, FRACTION_BITS + BITS_KEPT_BETWEEN_PASSES + 3);
            let mut halves = [0u32; 2];
            for x in 0..SIZE {
                halves[x / 4] |= u32::from(to_byte(row[x].0 + 128)) << (8 * (x % 4));
            }
            let bytes = (u64::from(halves[0]) | u64::from(halves[1]) << 32).to_le_bytes();
            samples[y][lane].copy_from_slice(&bytes[..SIZE]);
        }
    }
    samples
}

/// The one sample of a block at an eighth of its size.
#[inline(always)]
pub fn mean(dc: i16, quantisation: &[i32; 64]) -> u8 {
    let eight_means = i32::from(dc) * quantisation[0];
    to_byte(((eight_means + 4) >> 3) + 128)
}

/// Multiplies by a factor in fixed point.
#[inline(always)]
fn times(value: Value, factor: f64) -> Value {
    value * Wrapping((factor * f64::from(1 << FRACTION_BITS)).round() as i32)
}

/// Turns eight coefficients into `SIZE` values, rounded to `dropped_bits` fewer bits.
///
/// The even coefficients add the same to a value and to its mirror image, and the odd ones add
/// opposite amounts. A shorter line holds means of 2 or 4 neighbouring values.
#[inline(always)]
fn transform<const SIZE: usize>(coefficients: [Value; 8], dropped_bits: usize) -> [Value; SIZE] {
    let dropped_bits = dropped_bits + (8 / SIZE).ilog2() as usize;
    let half = Wrapping(1 << (dropped_bits - 1));
    let EvenAndOdd { even, odd } = match SIZE {
        8 => parts_of_eight(coefficients, half),
        4 => parts_of_four(coefficients, half),
        _ => parts_of_two(coefficients, half),
    };
    let mut line = [half; SIZE];
    for at in 0..SIZE / 2 {
        line[at] = (even[at] + odd[at]) >> dropped_bits;
        line[SIZE - 1 - at] = (even[at] - odd[at]) >> dropped_bits;
    }
    line
}

/// What the even and the odd coefficients add to the first half of a line, padded with zeros.
struct EvenAndOdd {
    even: [Value; 4],
    odd: [Value; 4],
}

const ZERO: Value = Wrapping(0);

#[inline(always)]
fn parts_of_eight([c0, c1, c2, c3, c4, c5, c6, c7]: [Value; 8], half: Value) -> EvenAndOdd {
    let (sum, difference) = (times(c0 + c4, 1.0) + half, times(c0 - c4, 1.0) + half);
    let rotated = times(c2 + c6, 0.541_196_100);
    let (outer, inner) = (rotated + times(c2, 0.765_366_865), rotated - times(c6, 1.847_759_065));
    let even = [sum + outer, difference + inner, difference - inner, sum - outer];

    let shared = times(c1 + c3 + c5 + c7, 1.175_875_602);
    let (of_1_7, of_3_5) = (times(c1 + c7, -0.899_976_223), times(c3 + c5, -2.562_915_447));
    let of_1_5 = shared - times(c1 + c5, 0.390_180_644);
    let of_3_7 = shared - times(c3 + c7, 1.961_570_560);
    let odd = [
        times(c1, 1.501_321_110) + of_1_7 + of_1_5,
        times(c3, 3.072_711_026) + of_3_5 + of_3_7,
        times(c5, 2.053_119_869) + of_3_5 + of_1_5,
        times(c7, 0.298_631_336) + of_1_7 + of_3_7,
    ];
    EvenAndOdd { even, odd }
}

#[inline(always)]
fn parts_of_four([c0, c1, c2, c3, _, c5, c6, c7]: [Value; 8], half: Value) -> EvenAndOdd {
    let flat = times(c0, 2.0) + half;
    let bowed = times(c2, 1.847_759_065) - times(c6, 0.765_366_865);
    let outer = times(c1, 2.562_915_447) + times(c3, 0.899_976_223)
        - times(c5, 0.601_344_887)
        - times(c7, 0.509_795_579);
    let inner = times(c1, 1.061_594_337) - times(c3, 2.172_734_803) + times(c5, 1.451_774_981)
        - times(c7, 0.211_164_243);
    EvenAndOdd { even: [flat + bowed, flat - bowed, ZERO, ZERO], odd: [outer, inner, ZERO, ZERO] }
}

#[inline(always)]
fn parts_of_two([c0, c1, _, c3, _, c5, _, c7]: [Value; 8], half: Value) -> EvenAndOdd {
    let odd = times(c1, 3.624_509_785) - times(c3, 1.272_758_580) + times(c5, 0.850_430_095)
        - times(c7, 0.720_959_822);
    EvenAndOdd { even: [times(c0, 4.0) + half, ZERO, ZERO, ZERO], odd: [odd, ZERO, ZERO, ZERO] }
}
