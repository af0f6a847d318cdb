//! Whether a JPEG holds all of its picture.
//!
//! The end marker proves nothing: some phones leave it out, and some recovery tools add it to half
//! a file, whose other half libjpeg then paints grey. So the codes of the last scan are counted.

use super::header::Jpeg;
use super::passes::{Pass, Passes, Supply};
use super::segments::END;
use crate::simd::Level;

/// The length of the file up to where its end marker belongs. None if it is cut short.
pub fn whole_length(level: Level, jpeg: &Jpeg) -> Option<usize> {
    let passes = Passes::of(jpeg);
    let (last, earlier) = passes.all.split_last()?;
    let is_ended = jpeg.scan[last.end..].starts_with(&[0xFF, END]);
    // A Huffman code takes at least a bit.
    let could_fill = |pass: &Pass| !jpeg.is_huffman() || passes.units(pass) <= 8 * pass.coded.len();
    for channel in 0..jpeg.channels() {
        let own = || passes.all.iter().filter(|pass| pass.channels.iter().any(|c| c.0 == channel));
        own().find(|pass| pass.band & 1 == 1 && !pass.refines).filter(|pass| could_fill(pass))?;
        // A writer is free to leave finer scans out, but then only the end marker says so.
        let finished = own().filter(|pass| pass.finishes).fold(0, |all, pass| all | pass.band);
        if !is_ended && finished != u64::MAX {
            return None;
        }
    }
    let mut marked = Vec::new();
    if last.refines && last.band & 1 == 0 {
        let is_refined =
            |pass: &&Pass| pass.channels[0].0 == last.channels[0].0 && pass.band & 1 == 0;
        for pass in earlier.iter().filter(is_refined) {
            passes.supply(level, pass, &mut marked);
        }
    }
    let is_whole = match passes.supply(level, last, &mut marked) {
        Supply::Enough => true,
        Supply::RunsOut => false,
        Supply::Unknown => is_ended,
    };
    is_whole.then_some(jpeg.scan_start + last.end)
}
