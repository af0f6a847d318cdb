//! Quantising a photo's region vectors into a record.

use super::REGIONS;
use super::record::{Quantizer, RecordLayout, VECTORS, storable};
use super::rotation::rotated;
use crate::elementary::dot;
use crate::matrix::Matrix;
use crate::network::rounding::GROUP;
use crate::simd::{Level, floats, floats_mut, vectorized};
use crate::{Error, Result};

/// The record of a photo whose [`REGIONS`] vectors are the rows of `regions`.
///
/// A row that has no direction, since it is zero or not finite, counts as zero.
pub fn encode(level: Level, regions: Matrix) -> Result<Vec<u8>> {
    Error::check_size("regions", REGIONS, regions.rows())?;
    let layout = RecordLayout::new(regions.columns())?;
    let mut rows = rotated(level, regions.values(), regions.columns());
    let columns = rows.words();
    let mut record = vec![0; layout.bytes()];
    let mut coder = Coder { layout, codes: vec![0; columns], levels: vec![0.0; columns] };
    vectorized(
        level,
        #[inline(always)]
        || {
            let mut mean = vec![0.0; columns];
            for row in rows.iter_mut() {
                normalise(floats_mut(row));
                add_multiple(&mut mean, floats(row), 1.0 / REGIONS as f32);
            }

            // The mean is quantised in stages. Each stage fits the residual of those before, by
            // least squares.
            let mut left = mean.clone();
            for part in REGIONS..VECTORS {
                coder.quantize(&left);
                let scale = storable(ratio(dot(&left, &coder.levels), coder.squared_length()));
                coder.write(&mut record, part, scale);
                add_multiple(&mut left, &coder.levels, -scale);
            }
            add_multiple(&mut mean, &left, -1.0);

            // Least squares would draw the regions towards their mean, and lower the best margin.
            // This scale keeps products with a direction unbiased (Gao and Long 2024, RaBitQ).
            for (region, row) in rows.iter_mut().enumerate() {
                let residual = floats_mut(row);
                add_multiple(residual, &mean, -1.0);
                coder.quantize(residual);
                let scale = storable(ratio(dot(residual, residual), dot(residual, &coder.levels)));
                coder.write(&mut record, region, scale);
            }
        },
    );
    Ok(record)
}

/// Scratch space for the codes and levels of one vector.
struct Coder {
    layout: RecordLayout,
    codes: Vec<u8>,
    levels: Vec<f32>,
}

impl Coder {
    #[inline(always)]
    fn quantize(&mut self, values: &[f32]) {
        let deviation = (dot(values, values) / values.len() as f32).sqrt();
        let factor = ratio(Quantizer::DEVIATION, deviation);
        for (group, values) in values.chunks_exact(GROUP).enumerate() {
            let quantizer = self.layout.quantizer(group);
            let codes = &mut self.codes[group * GROUP..][..GROUP];
            let levels = &mut self.levels[group * GROUP..][..GROUP];
            for column in 0..GROUP {
                codes[column] = quantizer.code(values[column] * factor);
                levels[column] = quantizer.level(codes[column]);
            }
        }
    }

    #[inline(always)]
    fn squared_length(&self) -> f32 {
        dot(&self.levels, &self.levels)
    }

    /// A vector of zeros leaves its bytes zero.
    fn write(&self, record: &mut [u8], vector: usize, scale: f32) {
        if scale > 0.0 {
            self.layout.write(record, vector, &self.codes, scale);
        }
    }
}

#[inline(always)]
fn normalise(values: &mut [f32]) {
    let length = dot(values, values).sqrt();
    if length.is_normal() {
        values.iter_mut().for_each(|value| *value /= length);
    } else {
        values.fill(0.0);
    }
}

#[inline(always)]
fn add_multiple(sums: &mut [f32], values: &[f32], factor: f32) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

/// Divides, but gives zero where the denominator is zero.
#[inline(always)]
fn ratio(numerator: f32, denominator: f32) -> f32 {
    if denominator > 0.0 { numerator / denominator } else { 0.0 }
}
