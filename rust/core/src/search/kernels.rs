//! Comparing a panel of sketches with many others.
//!
//! A sketch is a header followed by values, in 32-bit words. The header holds a float32 error,
//! for `bounds`, and a constant that the kernel needs.

use super::panel::{Lanes, WIDTH, transpose};
use super::summands::{
    ByteL1, ByteSquaredL2, Chi2, Js, KlBothWays, L1, Product, SquaredL2, Summand, Tanimoto,
};
use crate::simd::{Level, Simd, with_byte_products, with_simd};

/// The words that precede a sketch's values.
pub(super) const HEADER: usize = 2;
pub(super) const ERROR: usize = 0;
pub(super) const CONSTANT: usize = 1;

/// What is computed for two sketches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kernel {
    ByteL1,
    ByteSquaredL2,
    L1,
    SquaredL2,
    Chi2,
    Tanimoto,
    Kl,
    KlBothWays,
    Js,
}

impl Kernel {
    /// Makes `panel` from 1 to [`WIDTH`] sketches.
    pub fn pack(self, level: Level, sketches: &[&[u32]], panel: &mut Vec<Lanes>) {
        panel.resize(sketches[0].len(), Lanes::default());
        with_simd!(level, |simd| {
            transpose(simd, sketches, panel);
            if self == Self::ByteSquaredL2 {
                ByteSquaredL2::make_signed(simd, panel);
            }
        });
    }

    /// Compares each of `lines` with each lane of `panel`, and writes float32 results to `block`.
    pub fn compare(self, level: Level, panel: &[Lanes], lines: &[&[u32]], block: &mut [Lanes]) {
        let compare = match self {
            Self::ByteL1 => compare::<ByteL1, 2>,
            Self::ByteSquaredL2 => compare_byte_squares,
            Self::L1 => compare::<L1, 1>,
            Self::SquaredL2 => compare::<SquaredL2, 1>,
            Self::Chi2 => compare::<Chi2, 1>,
            Self::Tanimoto => compare::<Tanimoto, 1>,
            Self::Kl => compare::<Product, 1>,
            Self::KlBothWays => compare::<KlBothWays, 2>,
            Self::Js => compare::<Js, 1>,
        };
        compare(level, panel, lines, block);
    }
}

fn compare<T: Summand<WORDS>, const WORDS: usize>(
    level: Level,
    panel: &[Lanes],
    lines: &[&[u32]],
    block: &mut [Lanes],
) {
    with_simd!(level, |simd| compare_with::<_, T, WORDS>(simd, panel, lines, block));
}

fn compare_byte_squares(level: Level, panel: &[Lanes], lines: &[&[u32]], block: &mut [Lanes]) {
    with_byte_products!(level, |simd| compare_with::<_, ByteSquaredL2, 1>(
        simd, panel, lines, block
    ));
}

#[inline(always)]
fn compare_with<S: Simd, T: Summand<WORDS>, const WORDS: usize>(
    simd: S,
    panel: &[Lanes],
    lines: &[&[u32]],
    block: &mut [Lanes],
) {
    if has_many_registers(simd) {
        compare_in_tiles::<S, T, WORDS, 8>(simd, panel, lines, block);
    } else {
        compare_in_tiles::<S, T, WORDS, 4>(simd, panel, lines, block);
    }
}

/// Whether a tile may have eight lines, and not only four.
#[inline(always)]
pub(super) fn has_many_registers<S: Simd>(_: S) -> bool {
    S::LANES == 16
}

#[inline(always)]
fn compare_in_tiles<S: Simd, T: Summand<WORDS>, const WORDS: usize, const LINES: usize>(
    simd: S,
    panel: &[Lanes],
    lines: &[&[u32]],
    block: &mut [Lanes],
) {
    let (length, (header, panel)) = (panel.len(), panel.split_at(HEADER));
    let (whole, rest) = lines.as_chunks::<LINES>();
    let padded = rest.last().map(|&last| std::array::from_fn(|at| *rest.get(at).unwrap_or(&last)));
    for (lines, block) in whole.iter().chain(&padded).zip(block.as_chunks_mut::<LINES>().0) {
        let mut values = [&[][..]; LINES];
        let mut constants = [0; LINES];
        for at in 0..LINES {
            let line = &lines[at][..length];
            (constants[at], values[at]) = (line[CONSTANT], &line[HEADER..]);
        }
        for first in (0..WIDTH).step_by(2 * S::LANES) {
            let sums = [[simd.splat(0); 2]; LINES];
            let sums = tile::<S, T, WORDS, LINES>(simd, sums, panel, first, values);
            for at in 0..LINES {
                for (half, lane) in [first, first + S::LANES].into_iter().enumerate() {
                    let constants = [header[CONSTANT].load(simd, lane), simd.splat(constants[at])];
                    block[at].store(simd, lane, T::finish(simd, sums[at][half], constants));
                }
            }
        }
    }
}

/// Adds up `T` for some lines and the two registers of lanes from `first`, all held in registers.
#[inline(always)]
pub(super) fn tile<S: Simd, T: Summand<WORDS>, const WORDS: usize, const LINES: usize>(
    simd: S,
    mut sums: [[S::Vector; 2]; LINES],
    panel: &[Lanes],
    first: usize,
    lines: [&[u32]; LINES],
) -> [[S::Vector; 2]; LINES] {
    let steps = panel.as_chunks::<WORDS>().0;
    let mut words = [&[][..]; LINES];
    for at in 0..LINES {
        words[at] = &lines[at].as_chunks::<WORDS>().0[..steps.len()];
    }
    for step in 0..steps.len() {
        let mut lanes = [[simd.splat(0); WORDS]; 2];
        for word in 0..WORDS {
            lanes[0][word] = steps[step][word].load(simd, first);
            lanes[1][word] = steps[step][word].load(simd, first + S::LANES);
        }
        for at in 0..LINES {
            for half in 0..2 {
                sums[at][half] = T::add(simd, sums[at][half], lanes[half], &words[at][step]);
            }
        }
    }
    sums
}
