//! The geometry and quantisation of a colour JPEG, at the scale that it is decoded at.

use super::header::{Component, Jpeg};
use super::tables;

/// Y, Cb and Cr, with chroma at full size, or halved across, down or both ways.
pub struct Frame {
    pub components: [ComponentLayout; 3],
    /// MCUs across and down.
    pub mcus: [usize; 2],
    /// What the width and height are divided by: 1, 2, 4 or 8.
    pub scale: usize,
    /// Output pixels across.
    pub width: usize,
    /// Output pixels down.
    pub height: usize,
}

/// How one component is stored.
pub struct ComponentLayout {
    /// Its blocks across and down in each MCU.
    pub sampling: [usize; 2],
    /// Its blocks across and down in all, which can reach past the photo's edge.
    pub blocks: [usize; 2],
    /// The factor of each coefficient, in the file's zigzag order.
    pub quantisation: [i32; 64],
}

impl Frame {
    /// None for any other kind of JPEG.
    pub fn of(jpeg: &Jpeg, scale: usize) -> Option<Self> {
        let [luma, blue, red] = jpeg.components.as_slice() else { return None };
        let samplings = [luma.sampling, blue.sampling, red.sampling];
        let is_supported = jpeg.is_huffman()
            && !jpeg.stored_as_rgb
            && matches!(scale, 1 | 2 | 4 | 8)
            && matches!(samplings, [[1 | 2, 1 | 2], [1, 1], [1, 1]]);
        if !is_supported {
            return None;
        }
        let [across, down] = luma.sampling;
        let mcus = [jpeg.width.div_ceil(8 * across), jpeg.height.div_ceil(8 * down)];
        let layout = |component: &Component| {
            Some(ComponentLayout {
                sampling: component.sampling,
                blocks: [0, 1].map(|axis| mcus[axis] * component.sampling[axis]),
                quantisation: tables::quantisation(jpeg, component.quantisation_table)?,
            })
        };
        Some(Self {
            components: [layout(luma)?, layout(blue)?, layout(red)?],
            mcus,
            scale,
            width: jpeg.width.div_ceil(scale),
            height: jpeg.height.div_ceil(scale),
        })
    }

    /// The side, in samples, that libjpeg gives each block of a component.
    ///
    /// When it scales a 4:2:0 file down, it makes chroma blocks twice as large as luma blocks, so
    /// that they need no upsampling.
    pub fn block_size(&self, component: usize) -> usize {
        let luma_size = 8 / self.scale;
        if component > 0 && self.components[0].sampling == [2, 2] {
            return (2 * luma_size).min(8);
        }
        luma_size
    }
}

impl ComponentLayout {
    pub fn block_count(&self) -> usize {
        self.blocks[0] * self.blocks[1]
    }

    /// Calls `visit` with the index, in reading order, of each block of the MCU at (`x`, `y`).
    #[inline(always)]
    pub fn for_each_block(
        &self,
        [x, y]: [usize; 2],
        mut visit: impl FnMut(usize) -> Option<()>,
    ) -> Option<()> {
        let [across, down] = self.sampling;
        for row in y * down..(y + 1) * down {
            for column in x * across..(x + 1) * across {
                visit(row * self.blocks[0] + column)?;
            }
        }
        Some(())
    }
}
