//! Comparing a panel of sketches with many others.

use super::header::{CONSTANT, HEADER};
use super::short_sums::CoarseProducts;
use super::summands::{
    ByteL1, Chi2, Distance, Js, KlBothWays, L1, SquaredL2, Tanimoto, make_signed,
};
use crate::simd::{
    ByteProducts, FloatProducts, Level, Simd, Stripe, WIDTH, has_many_registers, pack,
    with_byte_products, with_simd,
};

/// What is computed for two sketches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum SketchKernel {
    ByteL1,
    ByteSquaredL2,
    /// The same, for a panel of `coarse` sketches.
    CoarseSquaredL2,
    L1,
    SquaredL2,
    Chi2,
    Tanimoto,
    Kl,
    KlBothWays,
    Js,
}

impl SketchKernel {
    /// Makes `panel` from 1 to [`WIDTH`] sketches.
    pub fn pack(self, level: Level, sketches: &[&[u32]], panel: &mut Vec<Stripe>) {
        panel.resize(sketches[0].len(), Stripe::default());
        with_simd!(level, |simd| {
            pack(simd, sketches, panel);
            if self == Self::ByteSquaredL2 {
                make_signed(simd, panel);
            }
        });
    }

    /// Compares each of `lines` with each lane of `panel`, and writes float32 results to `block`.
    pub fn compare(self, level: Level, panel: &[Stripe], lines: &[&[u32]], block: &mut [Stripe]) {
        let compare = match self {
            Self::ByteL1 => compare::<ByteL1, 2>,
            Self::ByteSquaredL2 => compare_byte_squares,
            Self::CoarseSquaredL2 => compare::<CoarseProducts, 1>,
            Self::L1 => compare::<L1, 1>,
            Self::SquaredL2 => compare::<SquaredL2, 1>,
            Self::Chi2 => compare::<Chi2, 1>,
            Self::Tanimoto => compare::<Tanimoto, 1>,
            Self::Kl => compare::<FloatProducts, 1>,
            Self::KlBothWays => compare::<KlBothWays, 2>,
            Self::Js => compare::<Js, 1>,
        };
        compare(level, panel, lines, block);
    }
}

fn compare<T: Distance<WORDS>, const WORDS: usize>(
    level: Level,
    panel: &[Stripe],
    lines: &[&[u32]],
    block: &mut [Stripe],
) {
    with_simd!(level, |simd| compare_with::<_, T, WORDS>(simd, panel, lines, block));
}

fn compare_byte_squares(level: Level, panel: &[Stripe], lines: &[&[u32]], block: &mut [Stripe]) {
    with_byte_products!(level, |simd| compare_with::<_, ByteProducts, 1>(
        simd, panel, lines, block
    ));
}

#[inline(always)]
fn compare_with<S: Simd, T: Distance<WORDS>, const WORDS: usize>(
    simd: S,
    panel: &[Stripe],
    lines: &[&[u32]],
    block: &mut [Stripe],
) {
    if has_many_registers(simd) {
        compare_in_tiles::<S, T, WORDS, 8>(simd, panel, lines, block);
    } else {
        compare_in_tiles::<S, T, WORDS, 4>(simd, panel, lines, block);
    }
}

#[inline(always)]
fn compare_in_tiles<S: Simd, T: Distance<WORDS>, const WORDS: usize, const LINES: usize>(
    simd: S,
    panel: &[Stripe],
    lines: &[&[u32]],
    block: &mut [Stripe],
) {
    let (header, panel) = panel.split_at(HEADER);
    let (whole, rest) = lines.as_chunks::<LINES>();
    let padded = rest.last().map(|&last| std::array::from_fn(|at| *rest.get(at).unwrap_or(&last)));
    for (lines, block) in whole.iter().chain(&padded).zip(block.as_chunks_mut::<LINES>().0) {
        let mut values = [&[][..]; LINES];
        let mut constants = [0; LINES];
        for at in 0..LINES {
            (constants[at], values[at]) = (lines[at][CONSTANT], &lines[at][HEADER..]);
        }
        for first in (0..WIDTH).step_by(2 * S::LANES) {
            let sums = [[simd.splat(0); 2]; LINES];
            let sums = T::add_up(simd, sums, panel, first, values);
            for at in 0..LINES {
                for (half, lane) in [first, first + S::LANES].into_iter().enumerate() {
                    let constants = [header[CONSTANT].load(simd, lane), simd.splat(constants[at])];
                    block[at].store(simd, lane, T::finish(simd, sums[at][half], constants));
                }
            }
        }
    }
}
