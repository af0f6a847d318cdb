//! Decoding a file whose one scan holds Y, Cb and Cr.

use super::bits::BitReader;
use super::entropy;
use super::frame::Frame;
use super::header::Jpeg;
use super::huffman::{AcSkipper, HuffmanTable};
use super::idct::{self, LANES};
use super::plane::ComponentPlane;
use super::tables::{ac_slot, dc_slot};
use crate::simd::{Level, vectorized};

/// None at half and quarter size, where libjpeg is as fast and needs less memory.
pub fn decode(level: Level, jpeg: &Jpeg, frame: &Frame) -> Option<[ComponentPlane; 3]> {
    match frame.scale {
        1 => BaselineScan::of(jpeg, frame)?.full_size(level),
        8 => BaselineScan::of(jpeg, frame)?.block_means(level),
        _ => None,
    }
}

struct BaselineScan<'a> {
    jpeg: &'a Jpeg<'a>,
    frame: &'a Frame,
    dc_tables: [HuffmanTable; 3],
    ac_tables: [HuffmanTable; 3],
}

impl<'a> BaselineScan<'a> {
    fn of(jpeg: &'a Jpeg, frame: &'a Frame) -> Option<Self> {
        let &[3, id0, tables0, id1, tables1, id2, tables2, ..] = jpeg.scan_header else {
            return None;
        };
        if !jpeg.components.iter().map(|component| component.id).eq([id0, id1, id2]) {
            return None;
        }
        let dc = |selectors| jpeg.huffman_tables.table(dc_slot(selectors));
        let ac = |selectors| jpeg.huffman_tables.table(ac_slot(selectors));
        Some(Self {
            jpeg,
            frame,
            dc_tables: [dc(tables0)?, dc(tables1)?, dc(tables2)?],
            ac_tables: [ac(tables0)?, ac(tables1)?, ac(tables2)?],
        })
    }

    fn full_size(&self, level: Level) -> Option<[ComponentPlane; 3]> {
        let layouts = &self.frame.components;
        let mut groups = layouts.each_ref().map(|layout| idct::zeros(layout.block_count()));
        self.read(
            level,
            #[inline(always)]
            |component, block, dc, bits| {
                let (group, lane) = (&mut groups[component][block / LANES], block % LANES);
                group[0][lane] = dc;
                self.ac_tables[component].read_ac(bits, |index, value| group[index][lane] = value)
            },
        )?;
        Some(
            [0, 1, 2]
                .map(|at| ComponentPlane::from_coefficients(level, &layouts[at], &groups[at], 8)),
        )
    }

    /// A general decoder reads the AC coefficients one by one even though it drops them, which is
    /// most of its time at this size. Here they are skipped several at a time.
    fn block_means(&self, level: Level) -> Option<[ComponentPlane; 3]> {
        let layouts = &self.frame.components;
        let skippers = self.ac_tables.each_ref().map(AcSkipper::new);
        let mut dcs = layouts.each_ref().map(|layout| vec![0; layout.block_count()]);
        self.read(
            level,
            #[inline(always)]
            |component, block, dc, bits| {
                dcs[component][block] = dc;
                skippers[component].skip_block(bits)
            },
        )?;
        Some([0, 1, 2].map(|at| ComponentPlane::from_dc(level, &layouts[at], &dcs[at])))
    }

    /// Calls `read_ac` with each block's component, its index there and its DC coefficient.
    /// `read_ac` must consume the rest of the block.
    #[inline(always)]
    fn read(
        &self,
        level: Level,
        mut read_ac: impl FnMut(usize, usize, i16, &mut BitReader) -> Option<()>,
    ) -> Option<()> {
        let [mcus_across, mcus_down] = self.frame.mcus;
        let intervals = entropy::intervals(mcus_across * mcus_down, self.jpeg.restart_interval);
        vectorized(
            level,
            #[inline(always)]
            || {
                entropy::read_intervals(
                    self.jpeg.after_header,
                    intervals,
                    #[inline(always)]
                    |mcus, bits| {
                        let mut predictions = [0i16; 3];
                        for mcu in mcus {
                            let position = [mcu % mcus_across, mcu / mcus_across];
                            for (component, dc) in predictions.iter_mut().enumerate() {
                                let table = &self.dc_tables[component];
                                self.frame.components[component].for_each_block(
                                    position,
                                    #[inline(always)]
                                    |block| {
                                        *dc = dc.wrapping_add(table.read_dc_difference(bits)?);
                                        read_ac(component, block, *dc, bits)
                                    },
                                )?;
                            }
                            bits.check_not_overrun()?;
                        }
                        Some(())
                    },
                )
            },
        )
    }
}
