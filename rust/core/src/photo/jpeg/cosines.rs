//! The inverse cosine transform of Loeffler, Ligtenberg and Moschytz, with the fixed-point
//! precision of libjpeg's default, so that the pixels are the same.
//!
//! Each vector lane holds another block, so that neither pass needs a transpose.

use std::num::Wrapping;

use super::colour::to_byte;

/// The blocks that are transformed together.
pub const LANES: usize = 16;

/// Each of the 64 coefficients, in the file's zigzag order, of each block.
pub type Coefficients = [[i16; LANES]; 64];

/// Each of the eight rows of each block.
pub type Samples = [[[u8; 8]; LANES]; 8];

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

/// Transforms columns, and then rows.
#[inline(always)]
#[allow(clippy::needless_range_loop)] // The loops over lanes are what the compiler vectorises.
pub fn samples(coefficients: &Coefficients, steps: &[i32; 64]) -> Samples {
    let mut halfway = [[[Wrapping(0); LANES]; 8]; 8];
    for x in 0..8 {
        let places = ZIGZAG.map(|row| row[x] % 64);
        for lane in 0..LANES {
            let mut column = [Wrapping(0); 8];
            for y in 0..8 {
                column[y] = Wrapping(i32::from(coefficients[places[y]][lane]) * steps[places[y]]);
            }
            let column = transform(column, FRACTION_BITS - BITS_KEPT_BETWEEN_PASSES);
            for y in 0..8 {
                halfway[y][x][lane] = column[y];
            }
        }
    }
    let mut samples = [[[0; 8]; LANES]; 8];
    for y in 0..8 {
        for lane in 0..LANES {
            let mut row = [Wrapping(0); 8];
            for x in 0..8 {
                row[x] = halfway[y][x][lane];
            }
            // The two passes together leave everything 8 times too large.
            let row = transform(row, FRACTION_BITS + BITS_KEPT_BETWEEN_PASSES + 3);
            let mut halves = [0u32; 2];
            for x in 0..8 {
                halves[x / 4] |= u32::from(to_byte(row[x].0 + 128)) << (8 * (x % 4));
            }
            samples[y][lane] = (u64::from(halves[0]) | u64::from(halves[1]) << 32).to_le_bytes();
        }
    }
    samples
}

#[inline(always)]
fn times(value: Value, factor: f64) -> Value {
    value * Wrapping((factor * f64::from(1 << FRACTION_BITS)).round() as i32)
}

/// One line of eight, rounded to `dropped_bits` fewer bits.
#[inline(always)]
fn transform([c0, c1, c2, c3, c4, c5, c6, c7]: [Value; 8], dropped_bits: usize) -> [Value; 8] {
    let half = Wrapping(1 << (dropped_bits - 1));
    let (sum, difference) = (times(c0 + c4, 1.0) + half, times(c0 - c4, 1.0) + half);
    let turned = times(c2 + c6, 0.541_196_100);
    let (outer, inner) = (turned + times(c2, 0.765_366_865), turned - times(c6, 1.847_759_065));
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

    let mut line = [half; 8];
    for at in 0..4 {
        line[at] = (even[at] + odd[at]) >> dropped_bits;
        line[7 - at] = (even[at] - odd[at]) >> dropped_bits;
    }
    line
}
