//! Coarseness, contrast and directionality (Tamura, Mori and Yamawaki 1978).

use std::f32::consts::PI;

use super::integral::Integral;
use super::plane::Plane;
use super::planes::Planes;

const DIRECTIONS: usize = 16;
pub const LENGTH: usize = 2 + DIRECTIONS;

/// Coarseness tries windows with sides of 2, 4 and so on up to this.
const LARGEST_WINDOW: usize = 32;
/// The least mean of the two Prewitt responses at which a pixel has a direction.
const LEAST_GRADIENT: f32 = 12.0;
/// With these units, each part adds about as much to the L1 distance between photos as the
/// histogram of directions, which sums to 1.
const COARSENESS_UNIT: f64 = 8.0;
const CONTRAST_UNIT: f64 = 48.0;

/// Coarseness, contrast, then the share of edge pixels whose gradient is nearest to each of 16
/// directions, turning from rightwards to downwards.
pub fn describe(planes: &Planes) -> Vec<f32> {
    let luma = planes.luma();
    let (coarseness, counts) = compiled_for!(planes.level(), (coarseness(luma), directions(luma)));
    let edges = counts.iter().sum::<u32>().max(1) as f32;
    let mut vector =
        vec![(coarseness / COARSENESS_UNIT) as f32, (contrast(luma) / CONTRAST_UNIT) as f32];
    vector.extend(counts.map(|count| count as f32 / edges));
    vector
}

/// The mean side of the window that differs most from the one beside or above it, where the two
/// meet at a pixel. Ties go to the larger window.
#[inline(always)]
fn coarseness(luma: &Plane<u8>) -> f64 {
    let integral = Integral::new(&luma.padded(LARGEST_WINDOW));
    let width = luma.width();
    let [mut beside, mut above, mut below] = [(); 3].map(|()| vec![0; width + 2 * LARGEST_WINDOW]);
    let mut best = vec![0u32; width];
    let mut total = 0;
    for y in LARGEST_WINDOW..LARGEST_WINDOW + luma.height() {
        best.fill(0);
        for power in 1..=LARGEST_WINDOW.ilog2() {
            let side = 1 << power;
            integral.squares(y - side / 2, side, &mut beside);
            integral.squares(y - side, side, &mut above);
            integral.squares(y, side, &mut below);
            let from = |back: usize| LARGEST_WINDOW - back..LARGEST_WINDOW - back + width;
            let (left, right) = (&beside[from(side)], &beside[from(0)]);
            let (above, below) = (&above[from(side / 2)], &below[from(side / 2)]);
            // The difference of means in 1024ths, and below it a byte for the side.
            let shift = 2 * (LARGEST_WINDOW.ilog2() - power) + 8;
            for (x, best) in best[..width].iter_mut().enumerate() {
                let difference = left[x].abs_diff(right[x]).max(above[x].abs_diff(below[x]));
                *best = (*best).max(difference << shift | side as u32);
            }
        }
        for key in &best {
            total += u64::from(key & 255);
        }
    }
    total as f64 / luma.values().len() as f64
}

/// The variance over the fourth root of the fourth central moment.
fn contrast(luma: &Plane<u8>) -> f64 {
    let mut counts = [0u32; 256];
    for &value in luma.values() {
        counts[usize::from(value)] += 1;
    }
    let moment = |about: f64, power: i32| {
        let terms =
            (0..).zip(counts).map(|(v, n)| f64::from(n) * (f64::from(v) - about).powi(power));
        terms.sum::<f64>() / luma.values().len() as f64
    };
    let mean = moment(0.0, 1);
    moment(mean, 2) / moment(mean, 4).sqrt().sqrt().max(f64::MIN_POSITIVE)
}

#[inline(always)]
fn directions(luma: &Plane<u8>) -> [u32; DIRECTIONS] {
    // A gradient's bin follows from how many borders between bins it is past, within its quadrant.
    let borders: [f32; DIRECTIONS / 2] =
        std::array::from_fn(|index| (PI * (index as f32 + 0.5) / DIRECTIONS as f32).tan());
    let padded = luma.padded(1).map(f32::from);
    let mut bins = vec![0; luma.width()];
    let mut counts = [0; DIRECTIONS + 1];
    for y in 0..luma.height() {
        let [above, level, below] = padded.neighbourhoods(y, bins.len());
        for x in 0..bins.len() {
            let dx = (above[2][x] + level[2][x] + below[2][x])
                - (above[0][x] + level[0][x] + below[0][x]);
            let dy = (below[0][x] + below[1][x] + below[2][x])
                - (above[0][x] + above[1][x] + above[2][x]);
            let mut passed = 0;
            for border in borders {
                passed += u32::from(dy.abs() > border * dx.abs());
            }
            let bin =
                if dx * dy < 0.0 { passed.wrapping_neg() % DIRECTIONS as u32 } else { passed };
            let is_edge = dx.abs() + dy.abs() >= 2.0 * LEAST_GRADIENT;
            bins[x] = if is_edge { bin } else { DIRECTIONS as u32 };
        }
        for &bin in &bins {
            counts[bin as usize] += 1;
        }
    }
    let [counts @ .., _flat] = counts;
    counts
}
