//! Attention as two int8 products: a head's keys are one affine map, and its values another.
//!
//! Queries, keys and values arrive rotated, so the output is already rotated for the next product.
//!
//! Keys and values are centred before they are quantised, since their means are large. The keys'
//! mean cancels in softmax, and the values' mean becomes the bias of the second map.
//!
//! Each token's value has its own step, but an integer product cannot scale each term of its sum.
//! So `log2(step)` is added to that token's score, which multiplies its attention weight by the
//! step. This also saves precision when a token draws much attention but has a value near zero.

use std::ops::Range;

use super::functions::softmax;
use super::product::{Affine, BIASES, Finish, HEADER, STEPS, add_up, round_panel};
use super::rounding::{GROUP, Lines, MIDDLE, magnitude, signed_bytes};
use super::rows::PaddedRows;
use crate::simd::{Block, LANES, Lanes, Level, Simd, Stripe, WIDTH, with_byte_products};

/// The number of queries whose scores are held at once. They must fit in the L1 cache.
const QUERIES_AT_ONCE: usize = 24;

/// Any two values of this magnitude keep the bound of [`Simd::add_bounded_products`].
const GREATEST_VALUE: f32 = 63.0;

/// The score of a padding key, which softmax turns into a weight of 0.
const PADDING_SCORE: f32 = -1e30;

/// Scratch buffers for one head at a time.
#[derive(Default)]
pub(super) struct HeadBuffers {
    floats: PaddedRows,
    small: PaddedRows,
    mean: PaddedRows,
    lines: Lines,
}

/// One head's keys and values, for all tokens.
#[derive(Default)]
pub(super) struct Head {
    /// This head's range among the channels of all heads.
    channels: Range<usize>,
    tokens: usize,
    keys: Vec<Stripe>,
    values: Vec<Stripe>,
    /// For each token, 1 over its value's step; 0 for padding.
    inverse_steps: Vec<Block>,
}

impl Head {
    /// Quantises this head's keys and values. Each row of `parts` has a token's keys, then its
    /// values.
    pub fn fill(
        &mut self,
        level: Level,
        channels: Range<usize>,
        parts: &[&PaddedRows],
        scratch: &mut HeadBuffers,
    ) {
        self.tokens = parts.iter().map(|rows| rows.count()).sum();
        self.channels = channels;
        with_byte_products!(level, |simd| {
            self.gather(simd, parts, 0, scratch);
            self.round_keys(simd, scratch);
            self.gather(simd, parts, parts[0].words() / 2, scratch);
            self.round_values(simd, scratch);
        });
    }

    /// Replaces this head's channels of each query by the output of attention for that query.
    pub fn attend(&self, level: Level, queries: &mut PaddedRows, scratch: &mut HeadBuffers) {
        let HeadBuffers { floats: scores, lines, .. } = scratch;
        let keys = Affine { stripes: &self.keys, words: self.channels.len() / 4 };
        let values = Affine { stripes: &self.values, words: self.value_words() };
        for first in (0..queries.count()).step_by(QUERIES_AT_ONCE) {
            let count = QUERIES_AT_ONCE.min(queries.count() - first);
            lines.reshape(count, self.channels.len(), MIDDLE);
            with_byte_products!(level, |simd| {
                for at in 0..count {
                    let query = &queries.row(first + at)[self.blocks(0)];
                    lines.round(simd, at, query, magnitude(simd, query));
                }
            });
            scores.reshape(count, self.tokens.next_multiple_of(GROUP));
            keys.apply(level, lines, Finish::Store, scores.window());
            softmax(level, scores, &self.inverse_steps, lines);
            values.apply(
                level,
                lines,
                Finish::Store,
                queries.window_at(first, self.channels.start),
            );
        }
    }

    #[inline(always)]
    fn blocks(&self, offset: usize) -> Range<usize> {
        (offset + self.channels.start) / LANES..(offset + self.channels.end) / LANES
    }

    /// The number of words, in a line of attention weights, that are not only padding.
    fn value_words(&self) -> usize {
        (self.tokens / GROUP * LANES + (self.tokens % GROUP).min(LANES)).next_multiple_of(4)
    }

    /// Puts the tokens' mean in `scratch.mean`, and each token less that mean in `scratch.floats`.
    #[inline(always)]
    fn gather<S: Simd>(
        &self,
        simd: S,
        parts: &[&PaddedRows],
        offset: usize,
        scratch: &mut HeadBuffers,
    ) {
        let HeadBuffers { floats, mean, .. } = scratch;
        floats.reshape(self.tokens, self.channels.len());
        mean.reshape(1, self.channels.len());
        let mean = mean.all_mut();
        mean.fill(Block::default());
        let mut copies = floats.iter_mut();
        for part in parts {
            for (row, copy) in part.iter().zip(&mut copies) {
                for ((value, copy), sum) in
                    row[self.blocks(offset)].iter().zip(copy).zip(&mut *mean)
                {
                    (*copy, *sum) = (*value, (sum.on(simd) + value.on(simd)).block);
                }
            }
        }
        for mean in &mut *mean {
            *mean = (mean.on(simd) / self.tokens as f32).block;
        }
        for row in floats.iter_mut() {
            for (value, mean) in row.iter_mut().zip(&*mean) {
                *value = (value.on(simd) - mean.on(simd)).block;
            }
        }
    }

    #[inline(always)]
    fn round_keys<S: Simd>(
        &mut self,
        simd: S,
        HeadBuffers { floats, small, .. }: &mut HeadBuffers,
    ) {
        let length = HEADER + self.channels.len() / 4;
        self.keys.resize(self.tokens.div_ceil(WIDTH) * length, Stripe::default());
        let panels = floats.all().chunks(WIDTH * self.channels.len() / LANES);
        for (rows, panel) in panels.zip(self.keys.chunks_exact_mut(length)) {
            round_panel(simd, rows, 1.0, small, panel);
        }
    }

    #[inline(always)]
    fn round_values<S: Simd>(
        &mut self,
        simd: S,
        HeadBuffers { floats, mean, .. }: &mut HeadBuffers,
    ) {
        self.inverse_steps.clear();
        self.inverse_steps.resize(self.tokens.div_ceil(LANES), Block::default());
        for (token, row) in floats.iter().enumerate() {
            let inverse_step = GREATEST_VALUE / magnitude(simd, row);
            self.inverse_steps[token / LANES].set(token % LANES, inverse_step);
        }
        self.bias_keys(simd);

        let length = HEADER + self.value_words();
        self.values.resize(self.channels.len() / WIDTH * length, Stripe::default());
        let inverse_steps = crate::simd::floats(&self.inverse_steps);
        for (at, panel) in self.values.chunks_exact_mut(length).enumerate() {
            panel[STEPS] = Stripe::splat(1.0);
            panel[BIASES] = bytemuck::cast_slice(mean.all())[at];
            for (word, stripe) in panel[HEADER..].iter_mut().enumerate() {
                let [mut low, mut high] = [[Lanes::splat(simd, 0.0); 4]; 2];
                for byte in 0..4 {
                    let token = word / LANES * GROUP + byte * LANES + word % LANES;
                    if token < self.tokens {
                        let row = &floats.row(token)[2 * at..][..2];
                        low[byte] = row[0].on(simd) * inverse_steps[token];
                        high[byte] = row[1].on(simd) * inverse_steps[token];
                    }
                }
                *stripe = bytemuck::cast([signed_bytes(low), signed_bytes(high)]);
            }
            add_up(simd, panel);
        }
    }

    #[inline(always)]
    fn bias_keys<S: Simd>(&mut self, simd: S) {
        let length = HEADER + self.channels.len() / 4;
        for (at, inverse_steps) in self.inverse_steps.iter().enumerate() {
            let mut biases = (inverse_steps.on(simd).log2() * -1.0).block;
            biases.0[LANES.min(self.tokens - at * LANES)..].fill(PADDING_SCORE.to_bits());
            let stripe = &mut self.keys[at / 2 * length + BIASES];
            stripe.0[at % 2 * LANES..][..LANES].copy_from_slice(&biases.0);
        }
    }
}
