//! Picking the candidates with the least lower bounds, without sorting or moving any.

use std::hint::select_unpredictable;

use super::bits::SetBits;
use super::shortlist::CandidateRow;
use crate::simd::{Block, Level, Simd, Stripe, WIDTH, with_simd};

/// Working space.
#[derive(Default)]
pub(super) struct PartialSort {
    /// The lower bounds, padded with NaN, which exceeds nothing and so is never picked.
    keys: Vec<Stripe>,
    masks: Vec<u32>,
    places: SetBits,
}

impl PartialSort {
    /// Finds a cut that about `count` bounds are within, or takes `limit` if that is lower.
    ///
    /// Returns it, and the rows whose bounds are above `last_cut` and within the new one.
    pub fn pick(
        &mut self,
        level: Level,
        candidates: &[CandidateRow],
        count: usize,
        [last_cut, limit]: [f32; 2],
    ) -> (f32, impl Iterator<Item = u32>) {
        let Self { keys, masks, places } = self;
        keys.clear();
        keys.resize(candidates.len().div_ceil(2 * WIDTH) * 2, Stripe::splat(f32::NAN));
        masks.resize(keys.len(), 0);
        let (cut, places) = with_simd!(level, |simd| {
            let mut least = u32::MAX;
            for (keys, candidates) in keys.iter_mut().zip(candidates.chunks(WIDTH)) {
                for (key, candidate) in keys.0.iter_mut().zip(candidates) {
                    *key = candidate.lower.to_bits();
                    least = least.min(*key);
                }
            }
            let spare = candidates.len().saturating_sub(count);
            let cut = bisect(simd, keys, [least, limit.to_bits()], spare, count / 64);
            for (mask, keys) in masks.iter_mut().zip(&*keys) {
                *mask = keys.exceeding(simd, &Stripe::splat(last_cut))
                    & !keys.exceeding(simd, &Stripe::splat(cut));
            }
            (cut, places.list::<8>(masks))
        });
        (cut, places.iter().map(|&place| candidates[place as usize].row))
    }
}

/// A value from `low` to `high` that at most `spare` keys exceed, and at most `leeway` fewer but
/// for ties. Failing that, `high`.
///
/// Counting vectorises and has no branch to guess, unlike partitioning. Bounds are
/// never negative, so their bits order as they do.
#[inline(always)]
fn bisect<S: Simd>(
    simd: S,
    keys: &[Stripe],
    [mut low, mut high]: [u32; 2],
    spare: usize,
    leeway: usize,
) -> f32 {
    let mut middle = high;
    while low < high && spare > 0 {
        let mut beyond = 0;
        for keys in keys {
            beyond += keys.exceeding(simd, &Block([middle; WIDTH])).count_ones() as usize;
        }
        if spare.wrapping_sub(beyond) <= leeway {
            return f32::from_bits(middle);
        }
        low = select_unpredictable(beyond > spare, middle + 1, low);
        high = select_unpredictable(beyond > spare, high, middle);
        middle = low.midpoint(high);
    }
    f32::from_bits(high)
}
