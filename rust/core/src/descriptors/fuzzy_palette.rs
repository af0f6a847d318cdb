//! What CEDD and FCTH share: 24 fuzzy colours, and histograms of them quantised to three bits.

use super::block_grid::BlockGrid;
use super::color::nearest_byte;
use super::plane::{Plane, map_channels};
use super::planes::Planes;

/// White, grey and black, then a light, a plain and a dark shade of each of seven hues.
pub const COLORS: usize = 24;

/// The hues, in degrees, over which each of red, orange, yellow, green, cyan, blue and magenta
/// fades into the next. Magenta fades into red.
const HUE_FADES: [(f32, f32); 7] = [
    (5.0, 10.0),
    (35.0, 50.0),
    (70.0, 85.0),
    (150.0, 165.0),
    (195.0, 205.0),
    (265.0, 280.0),
    (315.0, 330.0),
];

/// The eight levels, in millionths of the histogram's total, that one class's bins are rounded to.
pub type Levels = [f64; 8];

/// 0 up to `start`, 1 from `end`, and linear between.
#[inline(always)]
pub fn ramp(value: f32, start: f32, end: f32) -> f32 {
    ((value - start) / (end - start)).clamp(0.0, 1.0)
}

/// Fuzzy "and". Unlike `f32::min` it spends nothing on NaN.
#[inline(always)]
pub fn fuzzy_and(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// How strongly the mean colour of each block belongs to the fuzzy colours.
pub struct BlockColors {
    greys: [Plane<f32>; 3],
    /// The first of the two neighbouring hues that take part, and the strength of each.
    hues: [Plane<f32>; 3],
    shades: [Plane<f32>; 3],
}

impl BlockColors {
    pub fn new(planes: &Planes, blocks: &BlockGrid) -> Self {
        compiled_for!(planes.level(), {
            let [r, g, b] = planes.rgb();
            let hsv =
                map_channels(&[blocks.means(r), blocks.means(g), blocks.means(b)], integer_hsv);
            let [white, grey, black, hues @ ..] = map_channels(&hsv, greys_and_hues);
            Self { greys: [white, grey, black], hues, shades: map_channels(&hsv, shades) }
        })
    }

    /// Adds one block's memberships, times `weight`, to one class's bins.
    #[inline(always)]
    pub fn add(&self, block: usize, weight: f32, bins: &mut [f32; COLORS]) {
        let read =
            |[a, b, c]: &[Plane<f32>; 3]| [a.values()[block], b.values()[block], c.values()[block]];
        let mut add = |first: usize, weight: f32, strengths: [f32; 3]| {
            for (bin, strength) in bins[first..first + 3].iter_mut().zip(strengths) {
                *bin += weight * strength;
            }
        };
        let [hue, strength, next_strength] = read(&self.hues);
        let hue = usize::from(nearest_byte(hue));
        add(0, weight, read(&self.greys));
        add(3 + 3 * (hue % 7), weight * strength, read(&self.shades));
        add(3 + 3 * ((hue + 1) % 7), weight * next_strength, read(&self.shades));
    }
}

/// Whole degrees and bytes. Hues start from 359, 119 and 239, as in the published vectors.
#[inline(always)]
fn integer_hsv([r, g, b]: [f64; 3]) -> [f32; 3] {
    let [r, g, b] = [r.floor() as f32, g.floor() as f32, b.floor() as f32];
    let largest = r.max(g).max(b);
    let range = largest - r.min(g).min(b);
    let (start, rise) = if largest == r {
        (if g < b { 359.0 } else { 0.0 }, g - b)
    } else if largest == g {
        (119.0, b - r)
    } else {
        (239.0, r - g)
    };
    let hue = start + (60.0 * rise / range.max(1.0)).floor();
    [hue, (255.0 * range / largest.max(1.0)).floor(), largest]
}

#[inline(always)]
fn greys_and_hues([hue, saturation, value]: [f32; 3]) -> [f32; 6] {
    let mut hues_past_red = 0.0;
    for (start, end) in HUE_FADES {
        hues_past_red += ramp(hue, start, end);
    }
    let first = hues_past_red.floor();
    let vivid = ramp(saturation, 10.0, 75.0);
    let (dark, bright) = (1.0 - ramp(value, 10.0, 75.0), ramp(value, 180.0, 220.0));
    let middle = 1.0 - dark - bright;

    // Each rule fires with the least of its hue, saturation and value memberships.
    let [mut white, mut grey, mut black] = [0.0; 3];
    let mut strengths = [1.0 - (hues_past_red - first), hues_past_red - first];
    for strength in &mut strengths {
        let (pale, vivid) = (fuzzy_and(*strength, 1.0 - vivid), fuzzy_and(*strength, vivid));
        white += fuzzy_and(pale, bright);
        grey += fuzzy_and(pale, middle);
        black += fuzzy_and(pale, dark) + fuzzy_and(vivid, dark);
        *strength = fuzzy_and(vivid, middle) + fuzzy_and(vivid, bright);
    }
    [white, grey, black, first, strengths[0], strengths[1]]
}

/// Light, plain and dark.
#[inline(always)]
fn shades([_, saturation, value]: [f32; 3]) -> [f32; 3] {
    let (s, v) = (ramp(saturation, 68.0, 188.0), ramp(value, 68.0, 188.0));
    [fuzzy_and(1.0 - s, v), fuzzy_and(s, v), fuzzy_and(1.0 - s, 1.0 - v) + fuzzy_and(s, 1.0 - v)]
}

/// Scales the histogram to sum 1, and gives each bin the number of its class's nearest level.
pub fn quantized(histogram: &[[f32; COLORS]], levels: &[&Levels]) -> Vec<f32> {
    let total: f64 = histogram.as_flattened().iter().map(|&bin| f64::from(bin)).sum();
    let nearest = |bin: f32, levels: &Levels| {
        let midpoints = levels.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0);
        midpoints.filter(|midpoint| f64::from(bin) * 1e6 > midpoint * total).count() as f32
    };
    let classes = histogram.iter().zip(levels);
    classes.flat_map(|(bins, levels)| bins.map(|bin| nearest(bin, levels))).collect()
}
