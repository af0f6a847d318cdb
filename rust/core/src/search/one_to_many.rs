//! Comparing one byte sketch with several, along their columns, where a panel would be all but empty.

use super::header::{CONSTANT, ERROR, HEADER};
use super::kernels::SketchKernel;
use super::summands::SIGN_BITS;
use crate::simd::{LANES, Simd, Stripe, WIDTH};

/// What [`QuerySketch::read`] took from up to [`WIDTH`] sketches.
#[derive(Clone, Copy, Default)]
pub(super) struct RawSums {
    /// For each sketch, the sum of its bytes' differences from the query's, or of their products.
    sums: Stripe,
    /// The constant above the error. The compiler parts such halves quickly, and pairs slowly.
    headers: [u64; WIDTH],
}

/// A sketch in each lane.
#[derive(Default)]
pub(super) struct Comparisons {
    /// The kernel's exact results, as integers.
    pub sums: Stripe,
    /// The errors from the sketches' headers.
    pub errors: Stripe,
}

/// A byte sketch, ready to be compared with others.
#[derive(Clone, Copy)]
pub(super) struct QuerySketch<'a> {
    pub sketch: &'a [u32],
    /// Σq², if the kernel is the squared one, which `summands` explains.
    squares: Option<u32>,
}

impl<'a> QuerySketch<'a> {
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, kernel: SketchKernel, sketch: &'a [u32]) -> Self {
        let mut products = simd.splat(0);
        for words in sketch[HEADER..].chunks(S::LANES) {
            products = add::<S, true>(simd, products, simd.load_partial(words), words);
        }
        let squares = simd.sum_ints(products).wrapping_mul(2).wrapping_sub(sketch[CONSTANT]);
        Self { sketch, squares: (kernel != SketchKernel::ByteL1).then_some(squares) }
    }

    /// The first half of a comparison with `count` sketches, which `other` gives by number.
    ///
    /// It may ask for any number below [`WIDTH`]. `each_load` is done once for each register read.
    #[inline(always)]
    pub fn read<'b>(
        self,
        simd: impl Simd,
        count: usize,
        other: impl Fn(usize) -> &'b [u32],
        each_load: impl FnMut(),
        raw: &mut RawSums,
    ) {
        match self.squares {
            Some(_) => self.read_as::<_, true>(simd, count, other, each_load, raw),
            None => self.read_as::<_, false>(simd, count, other, each_load, raw),
        }
    }

    /// The second half. It would stall on the stores of a [`Self::read`] that came just before.
    #[inline(always)]
    pub fn finish(self, raw: &RawSums) -> Comparisons {
        let mut found = Comparisons { sums: raw.sums, errors: Stripe::default() };
        for (at, header) in raw.headers.iter().enumerate() {
            found.errors.0[at] = *header as u32;
        }
        if let Some(squares) = self.squares {
            for (sum, header) in found.sums.0.iter_mut().zip(&raw.headers) {
                let constant = (header >> 32) as u32;
                *sum = constant.wrapping_add(squares).wrapping_sub(sum.wrapping_mul(2));
            }
        }
        found
    }

    /// Reads as many sketches side by side as a register has lanes, each into its own register.
    #[inline(always)]
    fn read_as<'b, S: Simd, const SQUARED: bool>(
        self,
        simd: S,
        count: usize,
        other: impl Fn(usize) -> &'b [u32],
        mut each_load: impl FnMut(),
        raw: &mut RawSums,
    ) {
        let length = self.sketch.len();
        for first in Stripe::registers(simd).take_while(|&first| first < count) {
            let theirs = |at: usize| &other(first + at)[..length];
            let mut sums = [simd.splat(0); LANES];
            let mut words = HEADER..HEADER + S::LANES;
            while words.end <= length {
                let ours = simd.load(&self.sketch[words.clone()]);
                for (at, sum) in sums[..S::LANES].iter_mut().enumerate() {
                    each_load();
                    *sum = add::<S, SQUARED>(simd, *sum, ours, &theirs(at)[words.clone()]);
                }
                words = words.end..words.end + S::LANES;
            }
            if words.start < length {
                let ours = simd.load_partial(&self.sketch[words.start..]);
                for (at, sum) in sums[..S::LANES].iter_mut().enumerate() {
                    each_load();
                    *sum = add::<S, SQUARED>(simd, *sum, ours, &theirs(at)[words.start..]);
                }
            }
            for (at, header) in raw.headers[first..][..S::LANES].iter_mut().enumerate() {
                *header = u64::from(theirs(at)[CONSTANT]) << 32 | u64::from(theirs(at)[ERROR]);
            }
            raw.sums.store(simd, first, totals(simd, sums));
        }
    }
}

/// Adds to the lanes of `sum` the differences, or the products, of up to a register of words.
#[inline(always)]
fn add<S: Simd, const SQUARED: bool>(
    simd: S,
    sum: S::Vector,
    ours: S::Vector,
    theirs: &[u32],
) -> S::Vector {
    let theirs = simd.load_partial(theirs);
    if SQUARED {
        simd.add_byte_products(sum, theirs, simd.xor(ours, simd.splat(SIGN_BITS)))
    } else {
        simd.add_byte_differences(sum, theirs, ours)
    }
}

/// In lane `i`, the sum of the lanes of register `i`.
#[inline(always)]
fn totals<S: Simd>(simd: S, mut registers: [S::Vector; LANES]) -> S::Vector {
    #[inline(always)]
    fn halve<S: Simd, const HALF: usize>(simd: S, registers: &mut [S::Vector; LANES]) {
        if HALF < S::LANES {
            for at in 0..HALF {
                let [first, second] = simd.interleave(registers[at], registers[at + HALF]);
                registers[at] = simd.add_ints(first, second);
            }
        }
    }
    halve::<S, 8>(simd, &mut registers);
    halve::<S, 4>(simd, &mut registers);
    halve::<S, 2>(simd, &mut registers);
    halve::<S, 1>(simd, &mut registers);
    registers[0]
}
