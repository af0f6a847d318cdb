//! The micro-kernel: a few lines against a panel, with every sum held in a register.

use super::panel::Stripe;
use super::vector::Simd;

/// What a tile adds up. A step takes `WORDS` words of each lane and of each line.
pub(crate) trait Summand<const WORDS: usize> {
    fn add<S: Simd>(
        simd: S,
        sum: S::Vector,
        lanes: [S::Vector; WORDS],
        line: &[u32; WORDS],
    ) -> S::Vector;
}

/// Σ of the lanes' signed bytes times the line's unsigned ones, exactly.
pub(crate) struct ByteProducts;

impl Summand<1> for ByteProducts {
    #[inline(always)]
    fn add<S: Simd>(simd: S, sum: S::Vector, [q]: [S::Vector; 1], &[x]: &[u32; 1]) -> S::Vector {
        simd.add_byte_products(sum, simd.splat(x), q)
    }
}

/// [`ByteProducts`] for lanes that keep the bound of [`Simd::add_bounded_products`].
pub(crate) struct BoundedProducts;

impl<const WORDS: usize> Summand<WORDS> for BoundedProducts {
    #[inline(always)]
    fn add<S: Simd>(
        simd: S,
        sum: S::Vector,
        lanes: [S::Vector; WORDS],
        line: &[u32; WORDS],
    ) -> S::Vector {
        simd.add_bounded_products(sum, line, lanes)
    }
}

/// Σ of the lanes' floats times the line's.
pub(crate) struct FloatProducts;

impl Summand<1> for FloatProducts {
    #[inline(always)]
    fn add<S: Simd>(simd: S, sum: S::Vector, [q]: [S::Vector; 1], &[x]: &[u32; 1]) -> S::Vector {
        simd.mul_add(q, simd.splat(x), sum)
    }
}

/// Whether a tile may have eight lines, and not only four.
#[inline(always)]
pub(crate) fn has_many_registers<S: Simd>(_: S) -> bool {
    S::LANES == 16
}

/// Adds up `T` for some lines and the two registers of lanes from `first`, all held in registers.
#[inline(always)]
pub(crate) fn tile<S: Simd, T: Summand<WORDS>, const WORDS: usize, const LINES: usize>(
    simd: S,
    sums: [[S::Vector; 2]; LINES],
    panel: &[Stripe],
    first: usize,
    lines: [&[u32]; LINES],
) -> [[S::Vector; 2]; LINES] {
    tile_and::<S, T, WORDS, LINES>(simd, sums, panel, first, lines, || ())
}

/// A [`tile`] that also calls `each_step` at every step.
#[inline(always)]
pub(crate) fn tile_and<S: Simd, T: Summand<WORDS>, const WORDS: usize, const LINES: usize>(
    simd: S,
    mut sums: [[S::Vector; 2]; LINES],
    panel: &[Stripe],
    first: usize,
    lines: [&[u32]; LINES],
    mut each_step: impl FnMut(),
) -> [[S::Vector; 2]; LINES] {
    let steps = panel.as_chunks::<WORDS>().0;
    let mut words = [&[][..]; LINES];
    for at in 0..LINES {
        words[at] = &lines[at].as_chunks::<WORDS>().0[..steps.len()];
    }
    for step in 0..steps.len() {
        each_step();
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
