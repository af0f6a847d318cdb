//! A value for each row and class.

use rayon::prelude::*;

use crate::simd::{Block, LANES, Lanes, Level, Simd, floats, floats_mut, with_simd};

/// Rows in one task. Sums are taken task by task, so this fixes their order.
pub const TASK_ROWS: usize = 256;

/// Rows by classes, each row padded with zeros to a whole number of tiles of lanes.
#[derive(Debug, Clone)]
pub struct Table {
    pub blocks: Vec<Block>,
    pub tiles: usize,
    pub level: Level,
}

impl Table {
    pub fn zeros(level: Level, rows: usize, classes: usize) -> Self {
        let tiles = classes.div_ceil(LANES);
        Self { blocks: vec![Block::default(); rows * tiles], tiles, level }
    }

    pub fn rows(&self) -> usize {
        self.blocks.len() / self.tiles
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Block] {
        &self.blocks[row * self.tiles..][..self.tiles]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [Block] {
        &mut self.blocks[row * self.tiles..][..self.tiles]
    }

    /// Copies one tile of every row to `blocks`.
    pub fn get_tile(&self, tile: usize, blocks: &mut [Block]) {
        blocks.iter_mut().zip(self.blocks.chunks(self.tiles)).for_each(|(to, row)| *to = row[tile]);
    }

    pub fn set_tile(&mut self, tile: usize, blocks: &[Block]) {
        self.blocks.chunks_mut(self.tiles).zip(blocks).for_each(|(row, &from)| row[tile] = from);
    }

    /// The blocks in one task's rows.
    pub fn task_size(&self) -> usize {
        TASK_ROWS * self.tiles
    }

    /// The values row by row, without the padding.
    pub fn to_values(&self, classes: usize) -> Vec<f32> {
        self.blocks.chunks(self.tiles).flat_map(|row| &floats(row)[..classes]).copied().collect()
    }

    /// Becomes `own * self + theirs * other`.
    pub fn scale_and_add(&mut self, own: f64, other: &Self, theirs: f64) {
        let (size, level, own, theirs) = (self.task_size(), self.level, own as f32, theirs as f32);
        self.blocks.par_chunks_mut(size).zip(other.blocks.par_chunks(size)).for_each(|(a, b)| {
            with_simd!(level, |simd| for (a, b) in a.iter_mut().zip(b) {
                *a = (a.on(simd) * own + b.on(simd) * theirs).block;
            });
        });
    }

    /// The sum of the products of corresponding values.
    pub fn dot(&self, other: &Self) -> f64 {
        let size = self.task_size();
        let tasks = self.blocks.par_chunks(size).zip(other.blocks.par_chunks(size));
        let parts: Vec<f32> = tasks
            .map(|(a, b)| {
                with_simd!(self.level, |simd| {
                    let mut sum = Lanes::splat(simd, 0.0);
                    for (a, b) in a.iter().zip(b) {
                        sum += a.on(simd) * b.on(simd);
                    }
                    sum.sum()
                })
            })
            .collect();
        parts.into_iter().map(f64::from).sum()
    }

    /// Each class's mean over the rows.
    pub fn means(&self) -> Vec<Block> {
        let mut means = vec![Block::default(); self.tiles];
        with_simd!(self.level, |simd| for task in self.blocks.chunks(self.task_size()) {
            for (tile, mean) in means.iter_mut().enumerate() {
                *mean =
                    (mean.on(simd) + total(simd, task[tile..].iter().step_by(self.tiles))).block;
            }
        });
        floats_mut(&mut means).iter_mut().for_each(|sum| *sum /= self.rows() as f32);
        means
    }

    /// Adds `factor * offsets` to every row.
    pub fn shift(&mut self, offsets: &[Block], factor: f64) {
        self.blocks.par_chunks_mut(self.tiles).with_min_len(TASK_ROWS).for_each(|row| {
            for (own, offset) in floats_mut(row).iter_mut().zip(floats(offsets)) {
                *own += offset * factor as f32;
            }
        });
    }
}

#[inline(always)]
pub fn total<'a, S: Simd>(simd: S, blocks: impl IntoIterator<Item = &'a Block>) -> Lanes<S> {
    let mut sum = Lanes::splat(simd, 0.0);
    for block in blocks {
        sum += block.on(simd);
    }
    sum
}
