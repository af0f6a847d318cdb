//! The bytes of one photo's regions.
//!
//! A record holds [`VECTORS`] coded vectors: the regions less their mean, and then three that add
//! up to the mean. A vector is a scale times a whole *level* for each rotated column.
//!
//! | Part | Contents |
//! |---|---|
//! | Codes | For each group of 64 columns, two rows for each bit of a code. A row has four bytes for each vector, so that one load serves a register of vectors |
//! | Scales | A little-endian bfloat16 for each vector |
//!
//! Byte `b` of a vector holds the codes of columns `16 b` to `16 b + 15` of the group, from the
//! lowest bits of the group's first row to the highest of its last.
//! If all scales are zero, the photo has no regions.

use super::REGIONS;
use crate::network::product::{BIASES, HEADER, STEPS, TOTALS};
use crate::network::rounding::GROUP;
use crate::simd::{LANES, Stripe, WIDTH};
use crate::{Error, Result};

/// The format's version. Raise it whenever the record of the same photo changes.
pub const FORMAT: u32 = 1;

/// The regions, and the three parts of their mean.
pub(super) const VECTORS: usize = REGIONS + 3;

/// The bytes at the end of a record that hold its scales.
pub const SCALE_BYTES: usize = 2 * VECTORS;

/// The panels that a record unpacks into, with a lane for each vector.
pub(super) const PANELS: usize = VECTORS.div_ceil(WIDTH);

const ROW_BYTES: usize = 4 * VECTORS;

/// Two bits each for 768 columns. Wider vectors get one bit for some of their columns, so that a
/// record and a float32 vector of 1,024 columns still take under 16 KB of a database's pages.
const BITS_PER_VECTOR: usize = 1536;

/// As for a network, this keeps sums of byte products within 32 bits.
const MOST_COLUMNS: usize = 1 << 15;

/// Evenly spaced levels around zero, which suit a normal distribution with [`Self::DEVIATION`].
#[derive(Clone, Copy)]
pub(super) struct Quantizer {
    bits: usize,
    spacing: u32,
}

impl Quantizer {
    pub const DEVIATION: f32 = 4.0;
    /// The levels -6, -2, 2 and 6.
    const FINE: Self = Self { bits: 2, spacing: 4 };
    /// The levels -3 and 3.
    const COARSE: Self = Self { bits: 1, spacing: 6 };

    #[inline(always)]
    const fn highest_code(self) -> u32 {
        (1 << self.bits) - 1
    }

    #[inline(always)]
    const fn highest_level(self) -> u32 {
        self.highest_code() * self.spacing / 2
    }

    /// The code of the level that is nearest to `value`.
    #[inline(always)]
    pub fn code(self, value: f32) -> u8 {
        let (spacing, highest) = (self.spacing as f32, self.highest_level() as f32);
        let passes = |code: u32| u8::from(value >= (code as f32 + 0.5) * spacing - highest);
        (0..self.highest_code()).map(passes).sum()
    }

    #[inline(always)]
    pub fn level(self, code: u8) -> f32 {
        f32::from(code) * self.spacing as f32 - self.highest_level() as f32
    }

    #[inline(always)]
    const fn rows(self) -> usize {
        2 * self.bits
    }

    /// Unpacks a group's rows to signed bytes, for the vectors whose codes start `rows`.
    ///
    /// It adds each vector's levels to `totals`. Lanes past the last vector get the bytes that
    /// follow, which do no harm under a scale of zero.
    #[inline(always)]
    fn unpack(self, rows: &[u8], stripes: &mut [Stripe], totals: &mut Stripe) {
        const EACH_BYTE: u32 = 0x0101_0101;
        let mut code_sums = [0; WIDTH];
        for (row, stripes) in stripes[..LANES].chunks_exact_mut(8 / self.bits).enumerate() {
            let mut words = [0; WIDTH];
            let bytes = &rows[row * ROW_BYTES..][..4 * WIDTH];
            for (word, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
                *word = u32::from_le_bytes(*bytes);
            }
            for stripe in stripes {
                for lane in 0..WIDTH {
                    let codes = words[lane] & (self.highest_code() * EACH_BYTE);
                    words[lane] >>= self.bits;
                    code_sums[lane] += codes;
                    // Levels are computed with an offset of 128, so that no byte borrows from the
                    // next.
                    let levels = codes * self.spacing + (128 - self.highest_level()) * EACH_BYTE;
                    stripe.0[lane] = levels ^ (128 * EACH_BYTE);
                }
            }
        }
        for (total, sums) in totals.0.iter_mut().zip(code_sums) {
            let sum = sums.wrapping_mul(EACH_BYTE) >> 24;
            let levels = (sum * self.spacing).wrapping_sub(GROUP as u32 * self.highest_level());
            *total = total.wrapping_add(levels);
        }
    }
}

/// The layout of a record, for vectors with a given number of columns.
#[derive(Debug, Clone, Copy)]
pub struct RecordLayout {
    groups: usize,
    /// The number of leading groups that have two bits a column. The others have one.
    fine_groups: usize,
}

impl RecordLayout {
    /// For vectors of `columns` values.
    pub fn new(columns: usize) -> Result<Self> {
        if !(1..=MOST_COLUMNS).contains(&columns) {
            let (name, expected) = ("the columns of a region", "from 1 to 32,768");
            return Err(Error::Parameter { name, expected, value: columns as f64 });
        }
        let groups = columns.div_ceil(GROUP);
        let fine_groups = groups.min((BITS_PER_VECTOR / GROUP).saturating_sub(groups));
        Ok(Self { groups, fine_groups })
    }

    /// The length of a record.
    pub fn bytes(self) -> usize {
        self.start(self.groups) + SCALE_BYTES
    }

    /// The words of four levels that a vector unpacks into.
    pub(super) fn words(self) -> usize {
        self.groups * LANES
    }

    #[inline(always)]
    pub(super) fn quantizer(self, group: usize) -> Quantizer {
        if group < self.fine_groups { Quantizer::FINE } else { Quantizer::COARSE }
    }

    #[inline(always)]
    fn start(self, group: usize) -> usize {
        let fine = group.min(self.fine_groups);
        (fine * Quantizer::FINE.rows() + (group - fine) * Quantizer::COARSE.rows()) * ROW_BYTES
    }

    /// Writes one vector into a record. `scale` must come from [`storable`].
    pub(super) fn write(self, record: &mut [u8], vector: usize, codes: &[u8], scale: f32) {
        for (group, codes) in codes.chunks_exact(GROUP).enumerate() {
            let bits = self.quantizer(group).bits;
            for (byte, codes) in codes.chunks_exact(LANES).enumerate() {
                for (row, codes) in codes.chunks_exact(8 / bits).enumerate() {
                    let packed = codes.iter().rfold(0, |packed, code| packed << bits | code);
                    record[self.start(group) + row * ROW_BYTES + 4 * vector + byte] = packed;
                }
            }
        }
        let scales = record[self.start(self.groups)..].as_chunks_mut().0;
        scales[vector] = ((scale.to_bits() >> 16) as u16).to_le_bytes();
    }

    /// Turns a record into the [`PANELS`] of an affine map, which has an output for each vector.
    #[inline(always)]
    pub(super) fn unpack(self, record: &[u8], panels: &mut [Stripe]) {
        let scales = record[self.start(self.groups)..].as_chunks().0.chunks(WIDTH);
        let panels = panels.chunks_exact_mut(HEADER + self.words());
        for (at, (panel, scales)) in panels.zip(scales).enumerate() {
            let mut totals = Stripe::default();
            for (group, stripes) in panel[HEADER..].chunks_exact_mut(LANES).enumerate() {
                let rows = &record[self.start(group) + at * 4 * WIDTH..];
                // Each call is compiled for its own constants.
                if group < self.fine_groups {
                    Quantizer::FINE.unpack(rows, stripes, &mut totals);
                } else {
                    Quantizer::COARSE.unpack(rows, stripes, &mut totals);
                }
            }
            (panel[TOTALS], panel[STEPS], panel[BIASES]) =
                (totals, Stripe::default(), Stripe::default());
            for (step, scale) in panel[STEPS].0.iter_mut().zip(scales) {
                *step = u32::from(u16::from_le_bytes(*scale)) << 16;
            }
        }
    }
}

/// The nearest scale that a record can hold.
pub(super) fn storable(scale: f32) -> f32 {
    f32::from_bits((scale.to_bits() + 0x8000) & 0xffff_0000)
}
