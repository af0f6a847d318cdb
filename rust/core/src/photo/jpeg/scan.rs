//! Walking the blocks of a file whose one scan holds Y, Cb and Cr in Huffman codes.

use super::coded::unstuff;
use super::header::{Component, Jpeg};
use super::huffman::{Bits, Codes};
use super::segments::big_endian;
use super::tables;

/// What one of Y, Cb and Cr is read with.
pub struct Channel {
    /// Its blocks across and down in each unit.
    pub unit: [usize; 2],
    /// Its blocks across and down in all, which can reach past the photo's edge.
    pub blocks: [usize; 2],
    /// What one step of each coefficient is worth, in the file's zigzag order.
    pub steps: [i32; 64],
    /// The codes of all coefficients but the first.
    pub detail: Codes,
    mean: Codes,
}

/// A scan with chroma at full size, or halved across, down or both ways.
pub struct Scan<'a> {
    pub channels: [Channel; 3],
    restart_interval: usize,
    coded: &'a [u8],
}

impl<'a> Scan<'a> {
    pub fn of(jpeg: &Jpeg<'a>) -> Option<Self> {
        let [luma, blue, red] = jpeg.components.as_slice() else { return None };
        let &[3, id0, tables0, id1, tables1, id2, tables2, ..] = jpeg.scan_header else {
            return None;
        };
        let is_usual = jpeg.is_huffman()
            && !jpeg.is_progressive()
            && !jpeg.stored_as_rgb
            && [luma.id, blue.id, red.id] == [id0, id1, id2]
            && matches!([luma.unit, blue.unit, red.unit], [[1 | 2, 1 | 2], [1, 1], [1, 1]]);
        if !is_usual {
            return None;
        }
        let units = [jpeg.width.div_ceil(8 * luma.unit[0]), jpeg.height.div_ceil(8 * luma.unit[1])];
        let channel = |component: &Component, names: u8| {
            Some(Channel {
                unit: component.unit,
                blocks: [0, 1].map(|axis| units[axis] * component.unit[axis]),
                steps: quantisation_table(jpeg, component.quantisation_table)?,
                detail: tables::defined(&jpeg.huffman_tables, tables::detail(names))?,
                mean: tables::defined(&jpeg.huffman_tables, tables::mean(names))?,
            })
        };
        let channels = [channel(luma, tables0)?, channel(blue, tables1)?, channel(red, tables2)?];
        Some(Self { channels, restart_interval: jpeg.restart_interval, coded: jpeg.scan })
    }

    /// Calls `finish` with each block's channel, its number there in reading order, and its first
    /// coefficient. `finish` must take the rest of the block from the bits.
    #[inline(always)]
    pub fn read(
        &self,
        mut finish: impl FnMut(usize, usize, i16, &mut Bits) -> Option<()>,
    ) -> Option<()> {
        let [units_across, units_down] = self.channels[1].blocks;
        let units = units_across * units_down;
        let interval = if self.restart_interval == 0 { units } else { self.restart_interval };
        let (mut rest, mut bytes) = (self.coded, Vec::with_capacity(self.coded.len() + 8));
        for (restarts, first) in (0..units).step_by(interval).enumerate() {
            if restarts > 0 {
                rest = rest.strip_prefix(&[0xFF, 0xD0 + ((restarts - 1) % 8) as u8])?;
            }
            rest = unstuff(rest, &mut bytes);
            let (mut bits, mut means) = (Bits::new(&bytes), [0i16; 3]);
            for unit in first..units.min(first + interval) {
                let (x, y) = (unit % units_across, unit / units_across);
                for (index, (channel, mean)) in self.channels.iter().zip(&mut means).enumerate() {
                    let [across, down] = channel.unit;
                    for row in y * down..(y + 1) * down {
                        for column in x * across..(x + 1) * across {
                            *mean = mean.wrapping_add(channel.mean.read_difference(&mut bits)?);
                            finish(index, row * channel.blocks[0] + column, *mean, &mut bits)?;
                        }
                    }
                }
                if bits.is_overrun() {
                    return None;
                }
            }
        }
        Some(())
    }
}

/// The last definition of a table, whose steps take one byte each or two.
fn quantisation_table(jpeg: &Jpeg, wanted: u8) -> Option<[i32; 64]> {
    let mut found = None;
    for mut rest in jpeg.quantisation_tables.iter().copied() {
        while let Some((&name, table)) = rest.split_first() {
            let wide = name >> 4 != 0;
            let steps;
            (steps, rest) = table.split_at_checked(if wide { 128 } else { 64 })?;
            let step = |at: usize| match wide {
                true => big_endian([steps[2 * at], steps[2 * at + 1]]) as i32,
                false => i32::from(steps[at]),
            };
            found = if name & 15 == wanted { Some(std::array::from_fn(step)) } else { found };
        }
    }
    found
}
