//! Coarseness, contrast and directionality (Tamura, Mori and Yamawaki 1978).

use std::f32::consts::PI;

use super::plane::Plane;
use super::planes::Planes;

const DIRECTIONS: usize = 16;
pub const LENGTH: usize = 2 + DIRECTIONS;

/// Coarseness tries windows with sides of 2, 4 and so on up to this.
const LARGEST_WINDOW: usize = 32;
/// The least mean of the two Prewitt responses at which a pixel has a direction.
const MIN_GRADIENT: f32 = 12.0;
/// With these units, each part adds about as much to the L1 distance between photos as the
/// histogram of directions, which sums to 1.
const COARSENESS_UNIT: f64 = 12.0;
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
    // All rows are treated as one, in which a neighbour is a fixed offset away.
    let padded = luma.padded(LARGEST_WINDOW);
    let stride = padded.width();
    let first_pixel = LARGEST_WINDOW * (stride + 1);
    let mut windows = padded.map(u32::from);
    let mut best = vec![0u32; (luma.height() - 1) * stride + luma.width()];
    for power in 1..=LARGEST_WINDOW.ilog2() {
        let (side, half) = (1 << power, 1 << (power - 1));
        double_windows(windows.values_mut(), half, stride);
        let back =
            |x: usize, y: usize| &windows.values()[first_pixel - y * stride - x..][..best.len()];
        let (left, right, above, below) =
            (back(side, half), back(0, half), back(half, side), back(half, 0));
        // The difference of means in 1024ths, and below it a byte for the side.
        let shift = 2 * (LARGEST_WINDOW.ilog2() - power) + 8;
        for at in 0..best.len() {
            let difference = left[at].abs_diff(right[at]).max(above[at].abs_diff(below[at]));
            best[at] = best[at].max(difference << shift | side as u32);
        }
    }
    let mut total = 0;
    for row in best.chunks(stride) {
        for key in &row[..luma.width()] {
            total += u64::from(key & 255);
        }
    }
    total as f64 / luma.values().len() as f64
}

/// Turns the sums of windows of `side`, each held at its top left, into those of twice the side.
#[inline(always)]
fn double_windows(sums: &mut [u32], side: usize, stride: usize) {
    let mut tall = vec![0; stride];
    for start in (0..sums.len() - side * stride).step_by(stride) {
        for ((tall, top), bottom) in
            tall.iter_mut().zip(&sums[start..]).zip(&sums[start + side * stride..])
        {
            *tall = top + bottom;
        }
        for ((sum, left), right) in sums[start..].iter_mut().zip(&tall).zip(&tall[side..]) {
            *sum = left + right;
        }
    }
}

/// The variance over the fourth root of the fourth central moment.
fn contrast(luma: &Plane<u8>) -> f64 {
    let counts = histogram(luma);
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
    let mut all_bins = Plane::zeros(luma.width(), luma.height());
    for y in 0..luma.height() {
        let bins = all_bins.row_mut(y);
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
            let is_edge = dx.abs() + dy.abs() >= 2.0 * MIN_GRADIENT;
            bins[x] = if is_edge { bin as u8 } else { u8::MAX };
        }
    }
    let counts = histogram(&all_bins);
    std::array::from_fn(|bin| counts[bin])
}

fn histogram(plane: &Plane<u8>) -> [u32; 256] {
    // Four tables take turns, so that a run of one value does not wait on its own count.
    let mut tables = [[0; 256]; 4];
    let (fours, rest) = plane.values().as_chunks::<4>();
    let mut count = |values: &[u8]| {
        for (table, &value) in tables.iter_mut().zip(values) {
            table[usize::from(value)] += 1;
        }
    };
    fours.iter().for_each(|four| count(four));
    count(rest);
    std::array::from_fn(|value| tables.iter().map(|table| table[value]).sum())
}
