//! A *panel* is a block of transposed rows, so that each lane of a register follows one row.
//!
//! A *word* is 32 bits: one float, or four bytes. A kernel compares a whole register of a panel's
//! rows with one broadcast word of another row, called a *line*. That needs no sum across lanes,
//! and lines are read as they are stored.

use super::block::Block;
use super::vector::{LANES, Simd};

/// The number of rows in a panel, each of which has a lane.
pub(crate) const WIDTH: usize = 32;

/// One word for each of a panel's rows. A panel is a slice of these.
pub(crate) type Stripe = Block<WIDTH>;

/// A value for each of [`WIDTH`] lines and each lane.
pub(crate) type Square = [Stripe; WIDTH];

/// Transposes 1 to [`WIDTH`] rows, each as long as `panel`, into it. Spare lanes repeat the last
/// row.
#[inline(always)]
pub(crate) fn pack<S: Simd>(simd: S, rows: &[&[u32]], panel: &mut [Stripe]) {
    for lane in Stripe::registers(simd) {
        for (chunk, words) in panel.chunks_mut(S::LANES).enumerate() {
            let mut square = [simd.splat(0); LANES];
            for (at, vector) in square[..S::LANES].iter_mut().enumerate() {
                let row = rows[(lane + at).min(rows.len() - 1)];
                *vector = simd.load_partial(&row[chunk * S::LANES..][..words.len()]);
            }
            simd.transpose(&mut square);
            for (at, &vector) in square[..S::LANES].iter().enumerate() {
                if let Some(word) = words.get_mut(at) {
                    word.store(simd, lane, vector);
                }
            }
        }
    }
}
