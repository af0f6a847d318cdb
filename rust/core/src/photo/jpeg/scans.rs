//! The scans of any JPEG, each a pass over some of its components and coefficients.

use std::ops::Range;

use super::entropy;
use super::header::Jpeg;
use super::segments::{HUFFMAN_TABLES, RESTART_INTERVAL, SCAN, Segments, big_endian};
use super::tables::HuffmanSlots;

/// One of the components in a scan.
#[derive(Clone, Copy)]
pub struct ScanComponent {
    /// Its place in the frame: 0 for Y, 1 for Cb and 2 for Cr.
    pub index: usize,
    /// Which Huffman tables it uses: the DC table in the high four bits, and AC in the low four.
    pub selectors: u8,
}

/// What one scan holds.
pub struct JpegScan<'a> {
    pub components: Vec<ScanComponent>,
    /// A one for each of its coefficients, by zigzag index. The lowest bit is DC.
    pub band: u64,
    /// The lowest bit that earlier scans gave of these coefficients, or 0 in their first scan.
    pub previous_bit: u8,
    /// The lowest bit that this scan gives.
    pub low_bit: u8,
    pub data: &'a [u8],
    /// Where `data` ends in [`Jpeg::after_header`].
    pub end: usize,
    /// How many MCUs it has across and down. In a scan of one component, an MCU is one block.
    pub mcus: [usize; 2],
    /// The Huffman tables in force.
    pub huffman_tables: HuffmanSlots<'a>,
    /// Whether its header has a stray byte, or anything but Huffman tables and a restart interval
    /// lies between it and the previous scan.
    pub is_irregular: bool,
    restart_interval: usize,
}

impl<'a> JpegScan<'a> {
    /// The scans up to the end of the image, or up to the first thing that cannot be part of it.
    pub fn all_of(jpeg: &Jpeg<'a>) -> Vec<Self> {
        let mut scans = Vec::new();
        let mut huffman_tables = jpeg.huffman_tables;
        let (mut restart_interval, mut is_irregular) = (jpeg.restart_interval, false);
        let mut segments = Segments(jpeg.after_header);
        let mut next = Some((SCAN, jpeg.scan_header));
        while let Some(segment) = next {
            match segment {
                (SCAN, header) => {
                    let Some(mut scan) = Self::read(jpeg, header, segments.0) else { break };
                    scan.huffman_tables = huffman_tables;
                    scan.restart_interval = restart_interval;
                    scan.is_irregular |= std::mem::take(&mut is_irregular);
                    segments.0 = &jpeg.after_header[scan.end..];
                    scans.push(scan);
                }
                (HUFFMAN_TABLES, body) => huffman_tables.define(body),
                (RESTART_INTERVAL, &[high, low]) => restart_interval = big_endian([high, low]),
                // Other tables, the number of lines, and metadata.
                (0xCC | 0xDB | 0xDC | 0xE0..=0xEF | 0xFE, _) => is_irregular = true,
                _ => break,
            }
            if jpeg.is_one_scan() {
                break;
            }
            next = segments.next();
        }
        scans
    }

    fn read(jpeg: &Jpeg, header: &[u8], rest: &'a [u8]) -> Option<Self> {
        let (&count, header) = header.split_first()?;
        let (listed, &[mut first, mut last, mut approximation]) = header.split_last_chunk()?;
        let (listed, stray) = listed.as_chunks();
        let mut components: Vec<ScanComponent> = Vec::new();
        for &[id, selectors] in listed {
            // Some writers give several components one id.
            let is_taken = |index| components.iter().any(|taken| taken.index == index);
            let index = (0..jpeg.channels())
                .find(|&index| jpeg.components[index].id == id && !is_taken(index))?;
            components.push(ScanComponent { index, selectors });
        }
        if !jpeg.is_progressive() {
            // Decoders ignore these three in a sequential file, and some phones leave them at zero.
            (first, last, approximation) = (0, 63, 0);
        }
        if count == 0 || components.len() != usize::from(count) || first > last || last > 63 {
            return None;
        }
        let data = entropy::scan_data(rest);
        Some(Self {
            band: u64::MAX << first & u64::MAX >> (63 - last),
            previous_bit: approximation >> 4,
            low_bit: approximation & 15,
            data,
            end: jpeg.after_header.len() - rest.len() + data.len(),
            mcus: count_mcus(jpeg, &components),
            components,
            huffman_tables: HuffmanSlots::default(),
            is_irregular: !stray.is_empty(),
            restart_interval: 0,
        })
    }

    pub fn has_dc(&self) -> bool {
        self.band & 1 == 1
    }

    pub fn has_component(&self, index: usize) -> bool {
        self.components.iter().any(|component| component.index == index)
    }

    /// Whether it adds a bit to coefficients that earlier scans began.
    pub fn is_refinement(&self) -> bool {
        self.previous_bit != 0
    }

    pub fn mcu_count(&self) -> usize {
        self.mcus[0] * self.mcus[1]
    }

    /// The MCUs between each two restart markers.
    pub fn intervals(&self) -> impl Iterator<Item = Range<usize>> {
        entropy::intervals(self.mcu_count(), self.restart_interval)
    }
}

fn count_mcus(jpeg: &Jpeg, components: &[ScanComponent]) -> [usize; 2] {
    let pixels = [jpeg.width, jpeg.height];
    [0, 1].map(|axis| {
        let most = jpeg.components.iter().map(|each| each.sampling[axis]).fold(1, usize::max);
        let own = match components {
            [only] => jpeg.components[only.index].sampling[axis],
            _ => 1,
        };
        (pixels[axis] * own).div_ceil(8 * most)
    })
}
