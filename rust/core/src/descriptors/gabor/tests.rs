//! The banded filters against whole responses, computed one point at a time.

use std::ops::Range;

use super::GaborBank;
use super::wave::GaborKernel;
use crate::descriptors::tests::image;
use crate::descriptors::{Plane, Planes};
use crate::pixels::Pixels;
use crate::simd::Level;

/// Sides below a filter's radius, and on either side of a whole number of bands.
const SIZES: [(usize, usize); 5] = [(1, 1), (5, 7), (61, 2), (32, 16), (19, 135)];

/// The responses to the cosine and the sine at `centre`, on a line of `length` values.
fn respond(
    wave: &GaborKernel,
    centre: usize,
    length: usize,
    line: impl Fn(usize) -> f32,
) -> [f32; 2] {
    let mut sums = [0.0; 2];
    for (offset, [cosine, sine]) in wave.taps.iter().enumerate() {
        let [before, after] =
            [centre.saturating_sub(offset), centre + offset].map(|at| line(at.min(length - 1)));
        sums = [sums[0] + (after + before) * cosine, sums[1] + (after - before) * sine];
    }
    sums
}

/// Each filter's step, and its magnitudes on the whole lattice.
fn plain_responses(bank: &GaborBank, luma: &Plane<u8>) -> Vec<(usize, Plane<f32>)> {
    let (width, height) = (luma.width(), luma.height());
    let grey = |x: usize, y: usize| f32::from(luma.row(y)[x]) * (1.0 / 255.0);
    let mut responses = Vec::new();
    for scale in &bank.scales {
        let centres = |side: usize| {
            (0..side.div_ceil(scale.step)).map(|point| point * scale.step + scale.step / 2)
        };
        let filtered = |down: &GaborKernel, across: &GaborKernel| {
            let mut points = Vec::new();
            for y in centres(height) {
                let row: Vec<_> =
                    (0..width).map(|x| respond(down, y, height, |y| grey(x, y))).collect();
                let at = |x| [0, 1].map(|part| respond(across, x, width, |x| row[x][part]));
                points.extend(centres(width).map(at));
            }
            points
        };
        let smoothed = filtered(scale.envelope(), scale.envelope());
        for orientation in 0..scale.orientations {
            let index = orientation.min(scale.orientations - orientation);
            let turn = if index == orientation { 1.0 } else { -1.0 };
            let [down, across] = &scale.filters[index];
            let gain = down.gain_on_flat() * across.gain_on_flat();
            let magnitudes = filtered(down, across).into_iter().zip(&smoothed).map(
                |([[cos_cos, cos_sin], [sin_cos, sin_sin]], [[mean, _], _])| {
                    let real = cos_cos - sin_sin * turn - mean * gain;
                    let imaginary = cos_sin * turn + sin_cos;
                    (real * real + imaginary * imaginary).sqrt()
                },
            );
            responses.push((scale.step, Plane::new(magnitudes.collect(), centres(width).len())));
        }
    }
    responses
}

fn for_each_photo_and_level(check: impl Fn(&Planes)) {
    for (width, height) in SIZES {
        let rgb = image(width, height);
        for level in Level::available() {
            check(&Planes::new(Pixels::new(&rgb, width, height).unwrap(), level));
        }
    }
}

#[test]
fn the_descriptor_has_the_bits_of_the_plain_one() {
    for_each_photo_and_level(|planes| {
        let mut expected = Vec::new();
        for (_, response) in plain_responses(&GaborBank::new(5, 6), &planes.ycbcr()[0]) {
            let mean_of = |term: fn(&f32) -> f32| {
                let rows = response.values().chunks(response.width());
                let sum: f64 = rows.map(|row| f64::from(row.iter().map(term).sum::<f32>())).sum();
                sum / response.values().len() as f64
            };
            let (mean, square) = (mean_of(|&it| it), mean_of(|it| it * it));
            expected.extend([mean as f32, (square - mean * mean).max(0.0).sqrt() as f32]);
        }
        assert_eq!(super::describe(planes), expected);
    });
}

#[test]
fn block_means_have_the_bits_of_the_plain_ones() {
    // Blocks of 23 pixels straddle bands, and share points of the coarser lattices.
    let spans = |side: usize| -> Vec<Range<usize>> {
        (0..side).step_by(23).map(|start| start..side.min(start + 23)).collect()
    };
    let bank = GaborBank::new(4, 3);
    for_each_photo_and_level(|planes| {
        let luma = &planes.ycbcr()[0];
        let (down, across) = (spans(luma.height()), spans(luma.width()));
        let means = |(step, response): (usize, Plane<f32>)| {
            let touched = |pixels: &Range<usize>| pixels.start / step..pixels.end.div_ceil(step);
            let mut means = Vec::new();
            for rows in down.iter().map(touched) {
                for columns in across.iter().map(touched) {
                    let count = (rows.len() * columns.len()) as f32;
                    let column = |x| rows.clone().map(|y| response.row(y)[x]).sum::<f32>();
                    means.push(columns.map(column).sum::<f32>() / count);
                }
            }
            means
        };
        let expected: Vec<_> = plain_responses(&bank, luma).into_iter().map(means).collect();
        assert_eq!(bank.block_means(planes, &down, &across), expected);
    });
}
