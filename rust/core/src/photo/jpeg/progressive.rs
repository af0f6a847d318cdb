//! Decoding a progressive file, from only the scans that its output size needs.
//!
//! A component that gets one sample for each block needs only its DC scans. At an eighth that is
//! every component, except for 4:2:0 chroma. Only files with every bit of every coefficient are
//! taken: libjpeg smooths the blocks of the others, which changes even their means.

use super::entropy;
use super::frame::{ComponentLayout, Frame};
use super::header::Jpeg;
use super::idct::{self, BlockGroup, LANES};
use super::plane::ComponentPlane;
use super::progressive_ac::{AcReader, AcSink};
use super::scans::JpegScan;
use super::tables::{ac_slot, dc_slot};
use super::truncation::{Completeness, check_last_scan, could_fill, has_every_bit};
use crate::simd::{Level, Simd, vectorized, with_simd};

/// A coefficient of 11 bits can be shifted this far within an `i16`. Writers go up to 2 or 3.
const MAX_LOW_BIT: u8 = 4;

/// The squares of a block's coefficients add up to those of its samples: about 64 x 128² at most.
/// Far past that the file is damaged, and libjpeg's 16-bit arithmetic would overflow.
const MAX_BLOCK_ENERGY: f32 = 3.0 * 64.0 * 128.0 * 128.0;

/// Rust aborts if memory runs out, so larger files are left to libjpeg. This is 128 MB of blocks.
const MAX_BLOCKS_WITH_AC: usize = 1 << 20;

pub fn decode(level: Level, jpeg: &Jpeg, frame: &Frame) -> Option<[ComponentPlane; 3]> {
    let scans = JpegScan::all_of(jpeg);
    if !is_regular(jpeg, &scans) {
        return None;
    }
    let needs_ac = |component: usize| frame.block_size(component) > 1;
    let with_ac = (0..3).filter(|&at| needs_ac(at)).map(|at| frame.components[at].block_count());
    if with_ac.sum::<usize>() > MAX_BLOCKS_WITH_AC {
        return None;
    }
    // Decoding the last scan proves that it is complete. One that is not decoded must be counted.
    let last = scans.last()?;
    let decodes_last = last.has_dc() || needs_ac(last.components[0].index);
    if !decodes_last && check_last_scan(level, jpeg, &scans) != Completeness::Complete {
        return None;
    }

    let mut dcs = frame.components.each_ref().map(|layout| vec![0; layout.block_count()]);
    for scan in scans.iter().filter(|scan| scan.has_dc()) {
        read_dc_scan(level, scan, frame, &mut dcs)?;
    }
    let plane = |component: usize| {
        let (layout, dcs) = (&frame.components[component], &dcs[component]);
        if !needs_ac(component) {
            return is_dc_plausible(layout, dcs)
                .then(|| ComponentPlane::from_dc(level, layout, dcs));
        }
        let mut groups = idct::zeros(layout.block_count());
        for (group, dcs) in groups.iter_mut().zip(dcs.chunks(LANES)) {
            group[0][..dcs.len()].copy_from_slice(dcs);
        }
        let mut nonzero = vec![0; layout.block_count()];
        for scan in scans.iter().filter(|scan| !scan.has_dc() && scan.has_component(component)) {
            read_ac_scan(level, scan, layout, &mut nonzero, &mut groups)?;
        }
        is_energy_plausible(level, layout, &groups).then(|| {
            ComponentPlane::from_coefficients(level, layout, &groups, frame.block_size(component))
        })
    };
    Some([plane(0)?, plane(1)?, plane(2)?])
}

/// Whether the headers keep to the standard, and promise every bit. That covers the scans that
/// will not be read, since libjpeg would refuse a file for theirs too.
fn is_regular(jpeg: &Jpeg, scans: &[JpegScan]) -> bool {
    let [luma, blue, red] = [0, 1, 2].map(|at| jpeg.components[at].id);
    if jpeg.is_irregular || luma == blue || luma == red || blue == red {
        return false;
    }
    // The lowest bit so far of each coefficient of each component.
    let mut low_bits = [[None; 64]; 3];
    for scan in scans {
        if !has_regular_header(scan) {
            return false;
        }
        let expected = scan.is_refinement().then_some(scan.previous_bit);
        for component in &scan.components {
            for index in (0..64).filter(|index| scan.band >> index & 1 == 1) {
                if low_bits[component.index][index].replace(scan.low_bit) != expected {
                    return false;
                }
            }
        }
    }
    (0..3).all(|component| could_fill(jpeg, scans, component) && has_every_bit(scans, component))
}

fn has_regular_header(scan: &JpegScan) -> bool {
    let has_valid_band = match scan.components[..] {
        _ if scan.has_dc() => scan.band == 1,
        [only] => scan.huffman_tables.is_defined(ac_slot(only.selectors)),
        _ => false,
    };
    has_valid_band
        && !scan.is_irregular
        && scan.huffman_tables.are_valid()
        && scan.components.is_sorted_by_key(|component| component.index)
        && scan.low_bit <= MAX_LOW_BIT
        && (!scan.is_refinement() || scan.previous_bit == scan.low_bit + 1)
}

fn read_dc_scan(
    level: Level,
    scan: &JpegScan,
    frame: &Frame,
    dcs: &mut [Vec<i16>; 3],
) -> Option<()> {
    // A refinement has one plain bit for each block, and needs no table.
    let mut tables = [None, None, None];
    if !scan.is_refinement() {
        for component in &scan.components {
            tables[component.index] =
                Some(scan.huffman_tables.table(dc_slot(component.selectors))?);
        }
    }
    let (is_interleaved, mcus_across) = (scan.components.len() > 1, scan.mcus[0]);
    vectorized(
        level,
        #[inline(always)]
        || {
            entropy::read_intervals(
                scan.data,
                scan.intervals(),
                #[inline(always)]
                |mcus, bits| {
                    let mut predictions = [0i16; 3];
                    for mcu in mcus {
                        let (x, y) = (mcu % mcus_across, mcu / mcus_across);
                        for component in scan.components.iter().map(|each| each.index) {
                            let (layout, dcs) = (&frame.components[component], &mut dcs[component]);
                            let [across, down] =
                                if is_interleaved { layout.sampling } else { [1, 1] };
                            let mut prediction = predictions[component];
                            for row in y * down..(y + 1) * down {
                                for dc in &mut dcs[row * layout.blocks[0] + x * across..][..across]
                                {
                                    if let Some(table) = &tables[component] {
                                        prediction = prediction
                                            .wrapping_add(table.read_dc_difference(bits)?);
                                        *dc = prediction << scan.low_bit;
                                    } else {
                                        *dc |= (bits.read(1) as i16) << scan.low_bit;
                                    }
                                }
                            }
                            predictions[component] = prediction;
                        }
                    }
                    Some(())
                },
            )
        },
    )
}

fn read_ac_scan(
    level: Level,
    scan: &JpegScan,
    layout: &ComponentLayout,
    nonzero: &mut [u64],
    groups: &mut [BlockGroup],
) -> Option<()> {
    let table = scan.huffman_tables.table(ac_slot(scan.components[0].selectors))?;
    // The scan leaves out any blocks that only pad the last MCU of a row.
    let (across, padded_across) = (scan.mcus[0], layout.blocks[0]);
    with_simd!(level, |simd| {
        entropy::read_intervals(
            scan.data,
            scan.intervals(),
            #[inline(always)]
            |blocks, bits| {
                let mut reader = AcReader::new(simd, &table, scan);
                let (mut x, mut y) = (blocks.start % across, blocks.start / across);
                for mask in &mut nonzero[blocks] {
                    let block = y * padded_across + x;
                    let mut sink = BlockSink::new(&mut groups[block / LANES], block % LANES, scan);
                    reader.read_block(bits, mask, &mut sink)?;
                    if sink.is_damaged {
                        return None;
                    }
                    x += 1;
                    if x == across {
                        (x, y) = (0, y + 1);
                    }
                }
                Some(())
            },
        )
    })
}

/// Stores what one scan says of one block.
struct BlockSink<'a> {
    group: &'a mut BlockGroup,
    lane: usize,
    band: u64,
    low_bit: u8,
    /// A refinement can only bring in a coefficient of 1 or -1.
    largest_value: u16,
    is_damaged: bool,
}

impl<'a> BlockSink<'a> {
    #[inline(always)]
    fn new(group: &'a mut BlockGroup, lane: usize, scan: &JpegScan) -> Self {
        let largest_value = if scan.is_refinement() { 1 } else { u16::MAX };
        let (band, low_bit) = (scan.band, scan.low_bit);
        Self { group, lane, band, low_bit, largest_value, is_damaged: false }
    }
}

impl AcSink for BlockSink<'_> {
    #[inline(always)]
    fn set(&mut self, position: u64, value: i16) {
        self.is_damaged |=
            (position & self.band == 0) | (value.unsigned_abs() > self.largest_value);
        self.group[position.trailing_zeros() as usize % 64][self.lane] = value << self.low_bit;
    }

    #[inline(always)]
    fn correct(&mut self, mut positions: u64, corrections: u64) {
        let mut corrections = corrections.unbounded_shl(64 - positions.count_ones());
        while positions != 0 {
            // A correction bit adds to the magnitude.
            let coefficient = &mut self.group[positions.trailing_zeros() as usize][self.lane];
            let increase = ((corrections >> 63) as i16) << self.low_bit;
            *coefficient += if *coefficient < 0 { -increase } else { increase };
            positions &= positions - 1;
            corrections <<= 1;
        }
    }
}

fn is_dc_plausible(layout: &ComponentLayout, dcs: &[i16]) -> bool {
    let largest = dcs.iter().map(|dc| dc.unsigned_abs()).max().unwrap_or(0);
    (f32::from(largest) * layout.quantisation[0] as f32).powi(2) <= MAX_BLOCK_ENERGY
}

fn is_energy_plausible(level: Level, layout: &ComponentLayout, groups: &[BlockGroup]) -> bool {
    let factors = layout.quantisation.map(|factor| factor as f32);
    vectorized(
        level,
        #[inline(always)]
        || {
            for group in groups {
                let mut energies = [0.0; LANES];
                for (coefficients, factor) in group.iter().zip(factors) {
                    for (energy, &coefficient) in energies.iter_mut().zip(coefficients) {
                        let dequantised = f32::from(coefficient) * factor;
                        *energy += dequantised * dequantised;
                    }
                }
                if energies.iter().any(|&energy| energy > MAX_BLOCK_ENERGY) {
                    return false;
                }
            }
            true
        },
    )
}
