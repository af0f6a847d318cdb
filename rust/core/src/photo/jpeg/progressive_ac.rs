//! Reading the AC scans of a progressive file (ITU-T T.81, annex G.1.2).
//!
//! A first scan codes the high bits of a band of coefficients. A refinement scan adds one more bit:
//! it codes the coefficients that become non-zero, and holds a correction bit for each that already
//! was. So even skipping a refinement needs each block's `nonzero` mask from the earlier scans.

use super::bits::BitReader;
use super::huffman::{AcCode, HuffmanTable};
use super::scans::JpegScan;
use crate::simd::Simd;

/// Where a block's coefficients go.
pub trait AcSink {
    /// Takes a new non-zero coefficient. `position` has a one at its zigzag index, and is 0 if
    /// damage put the coefficient past the end of the block.
    fn set(&mut self, position: u64, value: i16);

    /// Takes one bit for each one in `positions`. The lowest bit belongs to the highest position.
    fn correct(&mut self, positions: u64, corrections: u64);
}

/// For skipping a scan.
pub struct Discard;

impl AcSink for Discard {
    #[inline(always)]
    fn set(&mut self, _: u64, _: i16) {}

    #[inline(always)]
    fn correct(&mut self, _: u64, _: u64) {}
}

/// Reads one block after another, up to a restart marker.
pub struct AcReader<'a, S> {
    simd: S,
    table: &'a HuffmanTable,
    band: u64,
    is_refinement: bool,
    /// The blocks, from this one on, that have no more codes.
    end_of_band_run: u64,
}

impl<'a, S: Simd> AcReader<'a, S> {
    pub fn new(simd: S, table: &'a HuffmanTable, scan: &JpegScan) -> Self {
        let is_refinement = scan.is_refinement();
        Self { simd, table, band: scan.band, is_refinement, end_of_band_run: 0 }
    }

    /// Reads a block, and adds its new coefficients to `nonzero`. None if the bits are no code.
    #[inline(always)]
    pub fn read_block(
        &mut self,
        bits: &mut BitReader,
        nonzero: &mut u64,
        sink: &mut impl AcSink,
    ) -> Option<()> {
        if self.is_refinement {
            self.read_refinement(bits, nonzero, sink)?;
        } else {
            self.read_first(bits, nonzero, sink)?;
        }
        self.end_of_band_run = self.end_of_band_run.saturating_sub(1);
        Some(())
    }

    #[inline(always)]
    fn read_first(
        &mut self,
        bits: &mut BitReader,
        nonzero: &mut u64,
        sink: &mut impl AcSink,
    ) -> Option<()> {
        let (mut index, end) = (self.band.trailing_zeros(), 64 - self.band.leading_zeros());
        while self.end_of_band_run == 0 && index < end {
            match self.table.read_ac_code(bits)? {
                AcCode::EndOfBand { count_bits } => self.start_run(bits, count_bits),
                AcCode::Run { zeros, has_value, value } => {
                    index += zeros;
                    *nonzero |= u64::from(has_value).wrapping_shl(index);
                    if has_value {
                        sink.set(1u64.unbounded_shl(index), value);
                    }
                    index += 1;
                }
            }
        }
        Some(())
    }

    /// A run counts only coefficients that are still zero. Each other one that it passes has a bit.
    #[inline(always)]
    fn read_refinement(
        &mut self,
        bits: &mut BitReader,
        nonzero: &mut u64,
        sink: &mut impl AcSink,
    ) -> Option<()> {
        let corrected = self.band & *nonzero;
        let (mut nonzero_ahead, mut zero_ahead) = (corrected, self.band & !corrected);
        let mut corrections = 0;
        while self.end_of_band_run == 0 && zero_ahead | nonzero_ahead != 0 {
            match self.table.read_ac_code(bits)? {
                AcCode::EndOfBand { count_bits } => self.start_run(bits, count_bits),
                AcCode::Run { zeros, has_value, value } => {
                    let after_run = self.simd.clear_lowest_ones(zero_ahead, zeros);
                    let position = after_run & after_run.wrapping_neg();
                    let passed = nonzero_ahead & !after_run & after_run.wrapping_sub(1);
                    bits.append_to(&mut corrections, passed.count_ones());
                    nonzero_ahead ^= passed;
                    zero_ahead = after_run ^ position;
                    *nonzero |= position * u64::from(has_value);
                    if has_value {
                        sink.set(position, value);
                    }
                }
            }
        }
        bits.append_to(&mut corrections, nonzero_ahead.count_ones());
        sink.correct(corrected, corrections);
        Some(())
    }

    #[inline(always)]
    fn start_run(&mut self, bits: &mut BitReader, count_bits: u32) {
        self.end_of_band_run = (1 << count_bits) + bits.read(count_bits);
    }
}
