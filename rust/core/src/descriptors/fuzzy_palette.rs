//! What CEDD and FCTH share: 24 fuzzy colours, and histograms of them quantised to three bits.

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

/// How strongly a block's mean colour belongs to the fuzzy colours. At most two hues take part.
pub struct Memberships {
    greys: [f32; 3],
    hues: [(usize, f32); 2],
    shades: [f32; 3],
}

impl Memberships {
    #[inline(always)]
    pub fn of(rgb: [u32; 3]) -> Self {
        let [hue, saturation, value] = whole_hsv(rgb.map(|channel| channel as i32));
        let fade = HUE_FADES[..6].iter().filter(|&&(_, end)| hue >= end).count();
        let next = ramp(hue, HUE_FADES[fade].0, HUE_FADES[fade].1);
        let vivid = ramp(saturation, 10.0, 75.0);
        let (dark, bright) = (1.0 - ramp(value, 10.0, 75.0), ramp(value, 180.0, 220.0));
        let middle = 1.0 - dark - bright;

        // Each rule fires with the least of its hue, saturation and value memberships.
        let mut greys = [0.0; 3];
        let mut hues = [(fade, 1.0 - next), ((fade + 1) % 7, next)];
        for (_, strength) in &mut hues {
            let (pale, vivid) = (strength.min(1.0 - vivid), strength.min(vivid));
            greys[0] += pale.min(bright);
            greys[1] += pale.min(middle);
            greys[2] += pale.min(dark) + vivid.min(dark);
            *strength = vivid.min(middle) + vivid.min(bright);
        }

        let (s, v) = (ramp(saturation, 68.0, 188.0), ramp(value, 68.0, 188.0));
        let shades = [(1.0 - s).min(v), s.min(v), (1.0 - s).min(1.0 - v) + s.min(1.0 - v)];
        Self { greys, hues, shades }
    }

    /// Adds the memberships, times `weight`, to one class's bins.
    #[inline(always)]
    pub fn add_to(&self, bins: &mut [f32; COLORS], weight: f32) {
        for (bin, grey) in bins.iter_mut().zip(self.greys) {
            *bin += weight * grey;
        }
        for (hue, strength) in self.hues {
            for (bin, shade) in bins[3 + 3 * hue..].iter_mut().zip(self.shades) {
                *bin += weight * strength * shade;
            }
        }
    }
}

/// Whole degrees and bytes. Hues start from 359, 119 and 239, as in the published vectors.
#[inline(always)]
fn whole_hsv([r, g, b]: [i32; 3]) -> [f32; 3] {
    let largest = r.max(g).max(b);
    let range = largest - r.min(g).min(b);
    let (start, rise) = if largest == r {
        (if g < b { 359 } else { 0 }, g - b)
    } else if largest == g {
        (119, b - r)
    } else {
        (239, r - g)
    };
    let hue = (start * range + 60 * rise) / range.max(1);
    [hue as f32, (255 * range / largest.max(1)) as f32, largest as f32]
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
