//! Colour conversions of one pixel, free of branches and library calls so that they vectorise.

use std::sync::LazyLock;

/// The light, from 0 to 1, that each sRGB byte stands for.
pub static LINEAR_LIGHT: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| {
        let v = byte as f64 / 255.0;
        (if v <= 0.04045 { v / 12.92 } else { ((v + 0.055) / 1.055).powf(2.4) }) as f32
    })
});

/// Hue, saturation and value, each from 0 to 1. Greys have hue 0.
#[inline(always)]
pub fn hsv([r, g, b]: [u8; 3]) -> [f32; 3] {
    let [r, g, b] = [i32::from(r), i32::from(g), i32::from(b)];
    let largest = r.max(g).max(b);
    let range = largest - r.min(g).min(b);
    let sixths_of_range = if largest == r {
        g - b + if g < b { 6 * range } else { 0 }
    } else if largest == g {
        b - r + 2 * range
    } else {
        r - g + 4 * range
    };
    [
        sixths_of_range as f32 / (6 * range).max(1) as f32,
        range as f32 / largest.max(1) as f32,
        largest as f32 * (1.0 / 255.0),
    ]
}

/// A thousand times the luma, which is a whole number.
#[inline(always)]
pub fn milli_luma([r, g, b]: [u8; 3]) -> i32 {
    299 * i32::from(r) + 587 * i32::from(g) + 114 * i32::from(b)
}

/// Full-range YCbCr, in 16-bit fixed point.
#[inline(always)]
pub fn ycbcr([r, g, b]: [u8; 3]) -> [u8; 3] {
    let [r, g, b] = [i32::from(r), i32::from(g), i32::from(b)];
    // Just under a half, so that pure blue and red round to 255 and not past it.
    let round = |scaled: i32| ((scaled + 32_767) >> 16) as u8;
    [
        round(19_595 * r + 38_470 * g + 7_471 * b),
        round(-11_058 * r - 21_710 * g + 32_768 * b + (128 << 16)),
        round(32_768 * r - 27_439 * g - 5_329 * b + (128 << 16)),
    ]
}

/// CIELAB under D65 from linear light, as 2.55 L, a + 128 and b + 128.
#[inline(always)]
pub fn lab([r, g, b]: [f32; 3]) -> [u8; 3] {
    // The sRGB primaries in XYZ, each row divided by the white point's.
    let x = lightness_curve(0.433_95 * r + 0.376_21 * g + 0.189_84 * b);
    let y = lightness_curve(0.212_67 * r + 0.715_16 * g + 0.072_17 * b);
    let z = lightness_curve(0.017_76 * r + 0.109_47 * g + 0.872_77 * b);
    [
        nearest_byte(2.55 * (116.0 * y - 16.0)),
        nearest_byte(500.0 * (x - y) + 128.0),
        nearest_byte(200.0 * (y - z) + 128.0),
    ]
}

#[inline(always)]
fn lightness_curve(t: f32) -> f32 {
    if t > 0.008_856 { cube_root(t) } else { 7.787 * t + 16.0 / 116.0 }
}

/// Good to 3e-5: a third of the exponent as a first guess, then one step of Halley's method.
#[inline(always)]
fn cube_root(t: f32) -> f32 {
    let guess = f32::from_bits(t.to_bits() / 3 + 0x2a51_0554);
    let cube = guess * guess * guess;
    guess * (cube + 2.0 * t) / (2.0 * cube + t)
}

/// Rounds a value from 0 to 255 down.
#[inline(always)]
pub fn floor_byte(value: f32) -> u8 {
    let nearest = nearest_byte(value);
    nearest - u8::from(f32::from(nearest) > value)
}

/// Rounds a value from 0 to 255. A cast would check the range, one lane at a time.
#[inline(always)]
pub fn nearest_byte(value: f32) -> u8 {
    // From 2^23 on, floats are whole numbers, held in their low bits.
    (value + 8_388_608.0).to_bits() as u8
}
