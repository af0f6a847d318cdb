//! Decoding the usual colour JPEGs at full, half, quarter or eighth size (ITU-T T.81).
//!
//! The terms are the standard's. A component (Y, Cb or Cr) is cut into blocks of 8 x 8 samples. A
//! block has one DC coefficient, which is its mean, and 63 AC coefficients. An MCU (minimum coded
//! unit) is the group of blocks that a scan stores together.
//!
//! [`decode`] gives None for any other kind of JPEG and for any irregularity. The caller then turns
//! to libjpeg, and asks [`complete_length`] whether the file is truncated.

mod baseline;
mod bits;
mod colour;
mod entropy;
mod frame;
mod header;
mod huffman;
mod idct;
mod plane;
mod progressive;
mod progressive_ac;
mod scans;
pub mod segments;
mod tables;
mod truncation;

pub use header::Jpeg;
pub use truncation::complete_length;

use crate::simd::Level;

/// RGB of the file's width and height divided by `scale`, rounded up. `scale` is 1, 2, 4 or 8.
///
/// The pixels are libjpeg-turbo's, bit for bit, with one exception: a baseline 4:2:0 file at an
/// eighth has one chroma sample for each block, where libjpeg-turbo has four.
pub fn decode(level: Level, jpeg: &Jpeg, scale: usize) -> Option<Vec<u8>> {
    let frame = frame::Frame::of(jpeg, scale)?;
    let planes = if jpeg.is_progressive() {
        progressive::decode(level, jpeg, &frame)?
    } else {
        baseline::decode(level, jpeg, &frame)?
    };
    colour::planes_to_rgb(level, &planes, &frame)
}
