//! Comparing one byte sketch with several, along their columns, where a panel would be all but empty.

use super::kernels::{CONSTANT, HEADER, Kernel};
use super::panel::{Lanes, registers};
use super::summands::SIGN_BITS;
use crate::simd::{Level, MOST_LANES, Simd, with_simd};

/// A byte kernel's exact results, as integers, for `query` and each of 1 to `WIDTH` sketches.
pub(super) fn compare_one(
    level: Level,
    kernel: Kernel,
    query: &[u32],
    sketches: &[&[u32]],
) -> Lanes {
    let mut results = Lanes::default();
    with_simd!(level, |simd| {
        for lane in registers(simd) {
            if lane >= sketches.len() {
                break;
            }
            let sums = if kernel == Kernel::ByteL1 {
                compare_register::<_, false>(simd, query, &sketches[lane..])
            } else {
                compare_register::<_, true>(simd, query, &sketches[lane..])
            };
            results.store(simd, lane, sums);
        }
    });
    results
}

/// The results for as many sketches as a register has lanes. `ByteSquaredL2` explains the squares.
#[inline(always)]
fn compare_register<S: Simd, const SQUARED: bool>(
    simd: S,
    query: &[u32],
    sketches: &[&[u32]],
) -> S::Vector {
    let (mut rows, mut constants) = ([query; MOST_LANES], [0; MOST_LANES]);
    for at in 0..S::LANES {
        rows[at] = &sketches[at.min(sketches.len() - 1)][..query.len()];
        constants[at] = rows[at][CONSTANT];
    }
    let (mut sums, mut own_products) = ([simd.splat(0); MOST_LANES], simd.splat(0));
    let mut start = HEADER;
    while start < query.len() {
        let ours = simd.load_partial(&query[start..]);
        let signed = simd.xor(ours, simd.splat(SIGN_BITS));
        own_products = simd.add_byte_products(own_products, ours, signed);
        for at in 0..S::LANES {
            let theirs = simd.load_partial(&rows[at][start..]);
            sums[at] = if SQUARED {
                simd.add_byte_products(sums[at], theirs, signed)
            } else {
                simd.add_byte_differences(sums[at], theirs, ours)
            };
        }
        start += S::LANES;
    }
    // Each round halves the registers, until one is left with a row's total in each lane.
    for round in 1..=S::LANES.ilog2() {
        let half = S::LANES >> round;
        for at in 0..S::LANES / 2 {
            if at < half {
                let [first, second] = simd.interleave(sums[at], sums[at + half]);
                sums[at] = simd.add_ints(first, second);
            }
        }
    }
    if !SQUARED {
        return sums[0];
    }
    let squares = simd.sum_ints(own_products).wrapping_mul(2).wrapping_sub(query[CONSTANT]);
    let constants = simd.add_ints(simd.load(&constants), simd.splat(squares));
    simd.sub_ints(constants, simd.add_ints(sums[0], sums[0]))
}
