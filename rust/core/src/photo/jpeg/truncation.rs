//! Whether a JPEG holds all of its picture.
//!
//! The end marker proves nothing: some phones leave it out, and some recovery tools add it to half
//! a file, whose other half libjpeg then paints grey. So the blocks of the last scan are counted.

use std::ops::Range;

use super::bits::{BitReader, PADDING};
use super::entropy;
use super::header::Jpeg;
use super::huffman::{AcSkipper, HuffmanTable};
use super::progressive_ac::{AcReader, Discard};
use super::scans::JpegScan;
use super::segments::END;
use super::tables::{ac_slot, dc_slot};
use crate::simd::{Level, Simd, vectorized, with_simd};

/// Whether a scan has data for all of its blocks.
#[derive(Clone, Copy, PartialEq)]
pub enum Completeness {
    Complete,
    Truncated,
    /// The codes are arithmetic, which may omit their last bytes, or are damaged.
    Unknown,
}

/// The length of the file up to where its end marker belongs. None if it is truncated.
pub fn complete_length(level: Level, jpeg: &Jpeg) -> Option<usize> {
    let scans = JpegScan::all_of(jpeg);
    let last = scans.last()?;
    let has_end_marker = jpeg.after_header[last.end..].starts_with(&[0xFF, END]);
    for component in 0..jpeg.channels() {
        if !could_fill(jpeg, &scans, component) {
            return None;
        }
        // A writer is free to leave finer scans out, but then only the end marker says so.
        if !has_end_marker && !has_every_bit(&scans, component) {
            return None;
        }
    }
    let is_complete = match check_last_scan(level, jpeg, &scans) {
        Completeness::Complete => true,
        Completeness::Truncated => false,
        Completeness::Unknown => has_end_marker,
    };
    is_complete.then_some(jpeg.header_length + last.end)
}

/// Whether a component has a first DC scan, with at least one bit for each Huffman code.
pub fn could_fill(jpeg: &Jpeg, scans: &[JpegScan], component: usize) -> bool {
    (scans.iter())
        .find(|scan| scan.has_component(component) && scan.has_dc() && !scan.is_refinement())
        .is_some_and(|scan| !jpeg.is_huffman() || scan.mcu_count() <= 8 * scan.data.len())
}

/// Whether the scans bring all 64 coefficients of a component down to their last bit.
pub fn has_every_bit(scans: &[JpegScan], component: usize) -> bool {
    let final_scans =
        scans.iter().filter(|scan| scan.has_component(component) && scan.low_bit == 0);
    final_scans.fold(0, |finished, scan| finished | scan.band) == u64::MAX
}

/// Skips through the last scan and, if that is an AC refinement, first through those it refines.
pub fn check_last_scan(level: Level, jpeg: &Jpeg, scans: &[JpegScan]) -> Completeness {
    let Some((last, earlier)) = scans.split_last() else { return Completeness::Truncated };
    if !jpeg.is_huffman() {
        return Completeness::Unknown;
    }
    if last.has_dc() {
        return skip_dc_scan(level, jpeg, last).unwrap_or(Completeness::Unknown);
    }
    let mut nonzero = Vec::new();
    if last.is_refinement() {
        for scan in earlier {
            if !scan.has_dc() && scan.components[0].index == last.components[0].index {
                skip_ac_scan(level, scan, &mut nonzero);
            }
        }
    }
    skip_ac_scan(level, last, &mut nonzero).unwrap_or(Completeness::Unknown)
}

/// What one component of a scan is skipped with.
struct ComponentTables {
    blocks_per_mcu: usize,
    /// None in a refinement, which has one plain bit for each block.
    dc: Option<HuffmanTable>,
    /// None in a progressive file.
    ac: Option<HuffmanTable>,
}

/// A scan of DC coefficients, and in a sequential file of the AC coefficients too.
fn skip_dc_scan(level: Level, jpeg: &Jpeg, scan: &JpegScan) -> Option<Completeness> {
    let mut components = Vec::new();
    for component in &scan.components {
        let mut tables = ComponentTables { blocks_per_mcu: 1, dc: None, ac: None };
        if scan.components.len() > 1 {
            tables.blocks_per_mcu = jpeg.components[component.index].sampling.iter().product();
        }
        if !scan.is_refinement() {
            tables.dc = Some(scan.huffman_tables.table_or_standard(dc_slot(component.selectors))?);
        }
        if scan.band != 1 {
            tables.ac = Some(scan.huffman_tables.table_or_standard(ac_slot(component.selectors))?);
        }
        components.push(tables);
    }
    let skippers: Vec<_> =
        components.iter().map(|tables| tables.ac.as_ref().map(AcSkipper::new)).collect();
    Some(vectorized(
        level,
        #[inline(always)]
        || {
            skip_intervals(
                scan,
                #[inline(always)]
                |mcus, bits| {
                    for _ in mcus {
                        for (tables, skipper) in components.iter().zip(&skippers) {
                            for _ in 0..tables.blocks_per_mcu {
                                match &tables.dc {
                                    Some(table) => _ = table.read_dc_difference(bits)?,
                                    None => _ = bits.read(1),
                                }
                                if let Some(skipper) = skipper {
                                    skipper.skip_block(bits)?;
                                }
                            }
                        }
                        bits.check_not_overrun()?;
                    }
                    Some(())
                },
            )
        },
    ))
}

/// `nonzero` has a mask for each block, and passes from each scan of a component to the next.
fn skip_ac_scan(level: Level, scan: &JpegScan, nonzero: &mut Vec<u64>) -> Option<Completeness> {
    let [component] = scan.components[..] else { return None };
    let table = scan.huffman_tables.table(ac_slot(component.selectors))?;
    nonzero.resize(scan.mcu_count(), 0);
    Some(with_simd!(level, |simd| {
        skip_intervals(
            scan,
            #[inline(always)]
            |blocks, bits| {
                let mut reader = AcReader::new(simd, &table, scan);
                for mask in &mut nonzero[blocks] {
                    reader.read_block(bits, mask, &mut Discard)?;
                    bits.check_not_overrun()?;
                }
                Some(())
            },
        )
    }))
}

/// Calls `skip` with each restart interval and its bits. Damage ends at a restart marker, so only
/// the last interval decides.
#[inline(always)]
fn skip_intervals(
    scan: &JpegScan,
    mut skip: impl FnMut(Range<usize>, &mut BitReader) -> Option<()>,
) -> Completeness {
    let mut rest = Some(scan.data);
    let mut unstuffed = Vec::with_capacity(scan.data.len() + PADDING);
    let mut completeness = Completeness::Truncated;
    for mcus in scan.intervals() {
        let Some(data) = rest else { return Completeness::Truncated };
        rest = entropy::after_restart(entropy::unstuff(data, &mut unstuffed));
        let mut bits = BitReader::new(&unstuffed);
        completeness = match skip(mcus, &mut bits) {
            Some(()) => Completeness::Complete,
            None if bits.is_overrun() => Completeness::Truncated,
            None => Completeness::Unknown,
        };
    }
    completeness
}
