//! Queries on a coarser grid, for processors whose quick byte products have only sixteen bits.
//!
//! A query is rounded to the levels 128 + m s, where its *scale* m is the least at which the |s| of
//! a group of columns add up to 255 at most. Then Σs(x - 128) over a group fits in sixteen bits,
//! and only the group's total is widened. The rounding goes into the query's error, like any other.

use bytemuck::cast;

use super::codes::CodeGrid;
use super::header::HEADER;
use super::layout::Part;
use super::short_sums::RUN;
use crate::simd::{Level, ROUNDER, vectorized};

/// What a group may add up to before rounding, which adds up to a half to each of its members.
const ROOM: f32 = (255 - RUN) as f32;

/// At this scale no two products overflow, which the instruction would not wrap but saturate.
const LEAST_SCALE: f32 = 2.0;

const MIDDLE: f32 = 128.0;

/// The header, the scale, and for each run -128 Σs followed by the signed bytes s.
///
/// The constant is the one that makes up Σ(q - x)² with a stored sketch's and the products.
pub(super) fn coarse_sketch(level: Level, grid: CodeGrid, part: &Part, row: &[f32]) -> Vec<u32> {
    vectorized(
        level,
        #[inline(always)]
        || sketch(grid, part, row),
    )
}

#[inline(always)]
fn sketch(grid: CodeGrid, part: &Part, row: &[f32]) -> Vec<u32> {
    let (coordinates, words) = (part.coordinates(), part.coordinates().div_ceil(4));
    let mut point = vec![MIDDLE; coordinates.next_multiple_of(4 * RUN)];
    grid.place(part, part.of(row), &mut point[..coordinates]);
    let sizes: Vec<_> = point.iter().map(|place| (place - MIDDLE).abs().min(MIDDLE)).collect();
    let largest = sizes.as_chunks().0.iter().flat_map(group_sums).fold(0.0, f32::max);
    let scale = (largest / ROOM).ceil().max(LEAST_SCALE);
    let most = ((MIDDLE - 1.0) / scale).floor();
    let mut levels = vec![0; point.len()];
    for (place, level) in point.iter_mut().zip(&mut levels) {
        let rounded = ((*place - MIDDLE) / scale).max(-most).min(most) + ROUNDER;
        *place -= MIDDLE + scale * (rounded - ROUNDER);
        *level = i32::from(rounded.to_bits() as i8);
    }
    let squares = levels.iter().map(|level| level * level).sum::<i32>() as u32;
    let constant = (scale * scale) as u32 * squares + 128 * 128 * coordinates as u32;
    let error = grid.error(part, &point[..coordinates]);
    let mut sketch = Vec::with_capacity(HEADER + 1 + point.len() / 2);
    sketch.extend([error.to_bits(), constant, cast([scale as u16; 2])]);
    for run in levels.as_chunks().0 {
        sketch.push(cast(group_sums(run).map(|sum| (-128 * sum) as i16)));
        sketch.extend(cast::<_, [u32; RUN]>(run.map(|level| level as i8)));
    }
    sketch.truncate(HEADER + 1 + words.div_ceil(RUN) + words);
    sketch
}

#[inline(always)]
fn group_sums<T: Copy + std::iter::Sum>(run: &[T; 4 * RUN]) -> [T; 2] {
    let columns: [T; 4] = std::array::from_fn(|at| (0..RUN).map(|word| run[4 * word + at]).sum());
    [columns[..2].iter().copied().sum(), columns[2..].iter().copied().sum()]
}
