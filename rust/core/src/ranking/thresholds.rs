//! The distinct scores of a list's relevant items, in a search tree whose nodes fit registers.

use crate::simd::{LANES, Simd};

/// Thresholds that fall. Bin `i` holds the scores that exactly `i` thresholds exceed: those from
/// threshold `i` up to the one before it. The last bin holds the scores below them all.
#[derive(Default)]
pub(super) struct Thresholds {
    values: Vec<f64>,
    /// The tree's levels, from the leaves up. A key is the least threshold under one child, and
    /// minus infinity, which exceeds nothing, fills the last node of each level.
    levels: Vec<Vec<[f64; LANES]>>,
}

impl Thresholds {
    /// Replaces the thresholds, and keeps the memory.
    pub fn set(&mut self, scores: impl Iterator<Item = f64>) {
        self.values.clear();
        self.values.extend(scores);
        self.values.sort_unstable_by(|first, second| second.total_cmp(first));
        self.values.dedup();

        let depth = self.values.len().max(1).ilog(LANES) as usize + 1;
        self.levels.resize_with(depth, Vec::new);
        let mut per_key = 1;
        for level in &mut self.levels {
            level.clear();
            level.resize(self.values.len() / (per_key * LANES) + 1, [f64::NEG_INFINITY; LANES]);
            let children = self.values.chunks_exact(per_key);
            for (key, child) in level.as_flattened_mut().iter_mut().zip(children) {
                *key = child[per_key - 1];
            }
            per_key *= LANES;
        }
    }

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The number of thresholds that exceed `score`.
    #[inline(always)]
    pub fn bin(&self, simd: impl Simd, score: f64) -> usize {
        let mut node = 0;
        for level in self.levels.iter().rev() {
            node = node * LANES + simd.count_greater(&level[node], score);
        }
        node
    }

    /// Writes the bin of each score. It goes level by level, so that no search waits for another.
    #[inline(always)]
    pub fn bins(&self, simd: impl Simd, scores: &[f64], bins: &mut Vec<usize>) {
        bins.clear();
        bins.resize(scores.len(), 0);
        for level in self.levels.iter().rev() {
            for (node, &score) in bins.iter_mut().zip(scores) {
                *node = *node * LANES + simd.count_greater(&level[*node], score);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Level, with_simd};

    #[test]
    fn a_bin_is_the_number_of_greater_thresholds() {
        let (mut thresholds, mut bins) = (Thresholds::default(), Vec::new());
        for count in [300, 0, 1, 15, 16, 17, 255, 256, 257, 4096] {
            thresholds.set((0..2 * count).map(|at| f64::from(at % count)));
            let halves = (-2..2 * count + 2).step_by(3).map(|at| f64::from(at) / 2.0);
            let scores: Vec<_> = halves.chain([f64::NEG_INFINITY, f64::INFINITY]).collect();
            for level in Level::available() {
                with_simd!(level, |simd| thresholds.bins(simd, &scores, &mut bins));
                for (&score, &bin) in scores.iter().zip(&bins) {
                    assert_eq!(bin, (0..count).filter(|&at| f64::from(at) > score).count());
                    assert_eq!(bin, with_simd!(level, |simd| thresholds.bin(simd, score)));
                }
            }
        }
    }
}
