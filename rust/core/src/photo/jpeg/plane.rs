//! One component's samples.

use super::frame::ComponentLayout;
use super::idct::{self, BlockGroup, LANES};
use crate::simd::{Level, vectorized};

/// Stored as the first row of every block, then the second, and so on, which is the order that the
/// transform gives.
pub struct ComponentPlane {
    rows_of_blocks: Vec<Vec<u8>>,
    width: usize,
}

impl ComponentPlane {
    /// One sample for each block.
    pub fn from_dc(level: Level, layout: &ComponentLayout, dcs: &[i16]) -> Self {
        let mut means = vec![0; dcs.len()];
        vectorized(
            level,
            #[inline(always)]
            || {
                for (mean, &dc) in means.iter_mut().zip(dcs) {
                    *mean = idct::mean(dc, &layout.quantisation);
                }
            },
        );
        Self { rows_of_blocks: vec![means], width: layout.blocks[0] }
    }

    /// `size` x `size` samples for each block. `size` is 8, 4 or 2.
    pub fn from_coefficients(
        level: Level,
        layout: &ComponentLayout,
        groups: &[BlockGroup],
        size: usize,
    ) -> Self {
        let rows_of_blocks = match size {
            8 => transform_all::<8>(level, layout, groups),
            4 => transform_all::<4>(level, layout, groups),
            _ => transform_all::<2>(level, layout, groups),
        };
        Self { rows_of_blocks, width: size * layout.blocks[0] }
    }

    /// The samples across and down that each block has.
    #[inline(always)]
    pub fn block_size(&self) -> usize {
        self.rows_of_blocks.len()
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[u8] {
        let size = self.block_size();
        &self.rows_of_blocks[y % size][y / size * self.width..][..self.width]
    }
}

fn transform_all<const SIZE: usize>(
    level: Level,
    layout: &ComponentLayout,
    groups: &[BlockGroup],
) -> Vec<Vec<u8>> {
    let mut rows_of_blocks = [(); SIZE].map(|()| Vec::with_capacity(SIZE * LANES * groups.len()));
    vectorized(
        level,
        #[inline(always)]
        || {
            for group in groups {
                let samples = idct::samples::<SIZE>(group, &layout.quantisation);
                for (all, more) in rows_of_blocks.iter_mut().zip(&samples) {
                    all.extend_from_slice(more.as_flattened());
                }
            }
        },
    );
    rows_of_blocks.into()
}
