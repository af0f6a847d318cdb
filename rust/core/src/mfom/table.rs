//! A value for each row and class.

use rayon::prelude::*;

use super::lanes::{LANES, Lanes, in_turn, total};
use crate::simd::{Level, vectorized};

/// Rows in one task. Sums are taken task by task, so this fixes their order.
pub const TASK_ROWS: usize = 256;

/// Rows by classes, each row padded with zeros to a whole number of tiles of lanes.
#[derive(Debug, Clone)]
pub struct Table {
    pub lanes: Vec<Lanes>,
    pub tiles: usize,
    pub level: Level,
}

impl Table {
    pub fn zeros(level: Level, rows: usize, classes: usize) -> Self {
        let tiles = classes.div_ceil(LANES);
        Self { lanes: vec![Lanes::default(); rows * tiles], tiles, level }
    }

    pub fn rows(&self) -> usize {
        self.lanes.len() / self.tiles
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Lanes] {
        &self.lanes[row * self.tiles..][..self.tiles]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [Lanes] {
        &mut self.lanes[row * self.tiles..][..self.tiles]
    }

    /// Copies one tile of every row to `lanes`.
    pub fn get_tile(&self, tile: usize, lanes: &mut [Lanes]) {
        lanes.iter_mut().zip(self.lanes.chunks(self.tiles)).for_each(|(to, row)| *to = row[tile]);
    }

    pub fn set_tile(&mut self, tile: usize, lanes: &[Lanes]) {
        self.lanes.chunks_mut(self.tiles).zip(lanes).for_each(|(row, &from)| row[tile] = from);
    }

    /// The lanes in one task's rows.
    pub fn task_size(&self) -> usize {
        TASK_ROWS * self.tiles
    }

    /// The values row by row, without the padding.
    pub fn to_values(&self, classes: usize) -> Vec<f32> {
        let mut values = vec![0.0; self.rows() * classes];
        for (values, row) in values.chunks_mut(classes).zip(self.lanes.chunks(self.tiles)) {
            for (values, lanes) in values.chunks_mut(LANES).zip(row) {
                values.copy_from_slice(&lanes.0[..values.len()]);
            }
        }
        values
    }

    /// Becomes `own * self + theirs * other`.
    pub fn blend(&mut self, own: f64, other: &Self, theirs: f64) {
        let (size, level, own, theirs) = (self.task_size(), self.level, own as f32, theirs as f32);
        self.lanes.par_chunks_mut(size).zip(other.lanes.par_chunks(size)).for_each(|(a, b)| {
            vectorized(
                level,
                #[inline(always)]
                || {
                    for (a, &b) in in_turn(a.iter_mut().zip(b)) {
                        *a = *a * own + b * theirs;
                    }
                },
            );
        });
    }

    /// The sum of the products of corresponding values.
    pub fn dot(&self, other: &Self) -> f64 {
        let size = self.task_size();
        let tasks = self.lanes.par_chunks(size).zip(other.lanes.par_chunks(size));
        let parts: Vec<f32> = tasks
            .map(|(a, b)| {
                vectorized(
                    self.level,
                    #[inline(always)]
                    || {
                        let mut sum = Lanes::default();
                        for (&a, &b) in in_turn(a.iter().zip(b)) {
                            sum += a * b;
                        }
                        sum
                    },
                )
                .sum()
            })
            .collect();
        parts.into_iter().map(f64::from).sum()
    }

    /// Each class's mean over the rows.
    pub fn means(&self) -> Vec<Lanes> {
        let mut means = vec![Lanes::default(); self.tiles];
        for task in self.lanes.chunks(self.task_size()) {
            for (tile, mean) in means.iter_mut().enumerate() {
                *mean += total(task[tile..].iter().step_by(self.tiles));
            }
        }
        means.into_iter().map(|sum| sum.map(|sum| sum / self.rows() as f32)).collect()
    }

    /// Adds `factor * offsets` to every row.
    pub fn shift(&mut self, offsets: &[Lanes], factor: f64) {
        self.lanes.par_chunks_mut(self.tiles).with_min_len(TASK_ROWS).for_each(|row| {
            for (own, &offset) in in_turn(row.iter_mut().zip(offsets)) {
                *own += offset * factor as f32;
            }
        });
    }
}
