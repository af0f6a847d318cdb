//! Buffers with a row for each token, which keep their memory from one use to the next.

use std::slice::{ChunksExact, ChunksExactMut};

use crate::simd::{Block, LANES};

/// Rows of whole blocks.
#[derive(Default)]
pub(crate) struct PaddedRows {
    blocks: Vec<Block>,
    count: usize,
    /// The blocks in a row.
    stride: usize,
}

impl PaddedRows {
    /// Resizes to `count` rows of `words` words. The contents stay if the rows' length is
    /// unchanged.
    pub fn reshape(&mut self, count: usize, words: usize) {
        (self.count, self.stride) = (count, words.div_ceil(LANES));
        if self.blocks.len() < count * self.stride {
            self.blocks.resize(count * self.stride, Block::default());
        }
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub fn words(&self) -> usize {
        self.stride * LANES
    }

    #[inline(always)]
    pub fn all(&self) -> &[Block] {
        &self.blocks[..self.count * self.stride]
    }

    #[inline(always)]
    pub fn all_mut(&mut self) -> &mut [Block] {
        &mut self.blocks[..self.count * self.stride]
    }

    #[inline(always)]
    pub fn row(&self, at: usize) -> &[Block] {
        &self.blocks[at * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, at: usize) -> &mut [Block] {
        &mut self.blocks[at * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn iter(&self) -> ChunksExact<'_, Block> {
        self.all().chunks_exact(self.stride)
    }

    #[inline(always)]
    pub fn iter_mut(&mut self) -> ChunksExactMut<'_, Block> {
        let stride = self.stride;
        self.all_mut().chunks_exact_mut(stride)
    }

    /// A writable view of all rows.
    pub fn window(&mut self) -> Window<'_> {
        self.window_at(0, 0)
    }

    /// A writable view that starts at `row` and `word`. `word` must start a block.
    pub fn window_at(&mut self, row: usize, word: usize) -> Window<'_> {
        let stride = self.stride;
        Window { blocks: &mut self.all_mut()[row * stride + word / LANES..], stride }
    }
}

/// A writable view of [`PaddedRows`], from some row and column onwards.
pub(crate) struct Window<'a> {
    pub blocks: &'a mut [Block],
    pub stride: usize,
}
