//! The pooling head's attention, confined to each region of a photo in turn.
//!
//! A region is one cell of an even grid over the photo. Its *window* is the tokens whose patches
//! overlap it, and the overlap multiplies a token's attention before that is normalised. With
//! 14 x 14 tokens, each window is 2 x 2 whole tokens.

use std::f32::consts::LN_2;

use super::rows::PaddedRows;
use crate::elementary::{dot, exp};
use crate::regions::{REGIONS, SIDE};
use crate::simd::{Block, LANES, Level, floats, floats_mut, vectorized};

/// The tokens along a photo's sides.
#[derive(Clone, Copy)]
pub(super) struct TokenGrid {
    pub down: usize,
    pub across: usize,
}

impl TokenGrid {
    /// Each token that overlaps a region, with a number in proportion to the overlap.
    fn window(self, region: usize) -> Vec<(usize, f32)> {
        let mut window = Vec::new();
        for (row, height) in overlaps(region / SIDE, self.down) {
            for (column, width) in overlaps(region % SIDE, self.across) {
                window.push((row * self.across + column, (height * width) as f32));
            }
        }
        window
    }
}

/// Overlaps along one side, in units that make a token [`SIDE`] long and a cell `tokens` long.
fn overlaps(cell: usize, tokens: usize) -> impl Iterator<Item = (usize, usize)> {
    let (start, end) = (cell * tokens, (cell + 1) * tokens);
    (start / SIDE..end.div_ceil(SIDE))
        .map(move |token| (token, end.min((token + 1) * SIDE) - start.max(token * SIDE)))
}

/// Appends to `out` a row for each region: the output of attention for `query` over its window.
///
/// `tokens` has each token's keys and then its values, for heads of `head` channels. There are
/// so few products that they stay in floats.
pub(super) fn attend_in_windows(
    level: Level,
    grid: TokenGrid,
    head: usize,
    query: &[Block],
    tokens: &[&[Block]],
    out: &mut PaddedRows,
) {
    let (first, channels) = (out.count(), query.len() * LANES);
    out.reshape(first + REGIONS, channels);
    let mut weights = Vec::new();
    vectorized(
        level,
        #[inline(always)]
        || {
            for region in 0..REGIONS {
                let window = grid.window(region);
                let mixed = floats_mut(out.row_mut(first + region));
                mixed.fill(0.0);
                for start in (0..channels).step_by(head) {
                    let query = &floats(query)[start..][..head];
                    weights.clear();
                    for &(token, _) in &window {
                        // The packed queries give scores as binary logarithms.
                        weights.push(LN_2 * dot(query, &floats(tokens[token])[start..][..head]));
                    }
                    weighted_softmax(&mut weights, &window);
                    for (&(token, _), weight) in window.iter().zip(&weights) {
                        let values = &floats(tokens[token])[channels + start..][..head];
                        for (sum, value) in mixed[start..].iter_mut().zip(values) {
                            *sum += weight * value;
                        }
                    }
                }
            }
        },
    );
}

#[inline(always)]
fn weighted_softmax(scores: &mut [f32], window: &[(usize, f32)]) {
    let greatest = scores.iter().copied().fold(f32::MIN, f32::max);
    for (score, &(_, overlap)) in scores.iter_mut().zip(window) {
        *score = overlap * exp(*score - greatest);
    }
    let total: f32 = scores.iter().sum();
    for score in scores {
        *score /= total;
    }
}
