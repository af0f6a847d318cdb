//! The vector operations that kernels are written against.

use bytemuck::cast;

/// The lanes of the widest register: one of AVX-512, two of AVX2 or four of NEON.
pub(crate) const LANES: usize = 16;

/// An instruction set's operations on registers of 32-bit lanes. Holding one proves that it runs.
///
/// A register has no element type: each operation reads it as floats, wrapping integers or bytes.
pub(crate) trait Simd: Copy {
    /// One register.
    type Vector: Copy;
    /// The lanes in a register: 4, 8 or 16.
    const LANES: usize;
    /// Whether [`Self::add_byte_distances`] leaves the caller to add all the bytes of both sides.
    const OMITS_BYTE_SUMS: bool = false;
    /// Whether [`Self::add_bounded_products`] takes signed lines, and is best given four words.
    const SIGNED_LINES: bool = false;
    /// The most lines that leave a tile of [`Self::add_bounded_products`] registers to spare.
    const BOUNDED_LINES: usize = 4;

    /// Runs `work`, which must be `#[inline(always)]`, compiled for this instruction set.
    fn enable<T>(self, work: impl FnOnce() -> T) -> T;

    fn splat(self, word: u32) -> Self::Vector;
    /// The first `LANES` words.
    fn load(self, words: &[u32]) -> Self::Vector;
    /// Up to `LANES` words, followed by zeros.
    fn load_partial(self, words: &[u32]) -> Self::Vector;
    fn store(self, vector: Self::Vector, words: &mut [u32]);
    /// Lanes from `a` and `b` by turns: their first halves, then their second halves.
    fn interleave(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];

    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn div(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// a b + c, rounded once or twice.
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    fn sqrt(self, a: Self::Vector) -> Self::Vector;
    /// 1 / √a for normal `a`, within a relative 1.5 · 2⁻¹².
    fn rough_inverse_sqrt(self, a: Self::Vector) -> Self::Vector;
    /// The lesser, or `b` if `a` is NaN.
    fn min(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The greater, or `b` if `a` is NaN.
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// A bit for each lane where a > b, the first lane lowest.
    fn exceeds(self, a: Self::Vector, b: Self::Vector) -> u32;
    /// `yes` where a < b, and `no` elsewhere.
    fn if_less(
        self,
        a: Self::Vector,
        b: Self::Vector,
        yes: Self::Vector,
        no: Self::Vector,
    ) -> Self::Vector;

    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn add_ints(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub_ints(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// All ones where a > b as signed integers, and 0 elsewhere.
    fn greater_ints(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Shifts each lane's bits up by a constant below 32.
    fn shift_left(self, a: Self::Vector, bits: u32) -> Self::Vector;
    /// Converts signed integers.
    fn ints_to_floats(self, a: Self::Vector) -> Self::Vector;
    fn sum_ints(self, a: Self::Vector) -> u32;

    /// Adds to each lane of `sum` the four products of that lane's bytes.
    fn add_byte_products(
        self,
        sum: Self::Vector,
        unsigned: Self::Vector,
        signed: Self::Vector,
    ) -> Self::Vector;
    /// Adds to each lane of `sum` the L1 distance from its eight bytes in `lanes` to `words`.
    fn add_byte_distances(
        self,
        sum: Self::Vector,
        lanes: [Self::Vector; 2],
        words: &[u32; 2],
    ) -> Self::Vector;
    /// Adds |a - b| for each unsigned byte to some lane of `sum`.
    fn add_byte_differences(
        self,
        sum: Self::Vector,
        a: Self::Vector,
        b: Self::Vector,
    ) -> Self::Vector;

    /// Clears the lowest `count` ones of a word, for a `count` below 64.
    #[inline(always)]
    fn clear_lowest_ones(self, mut word: u64, count: u32) -> u64 {
        // Most counts are small, and a branch on them would often be mispredicted.
        const BRANCHLESS: u32 = 4;
        for cleared in 0..BRANCHLESS {
            word &= word.wrapping_sub((cleared < count).into());
        }
        (BRANCHLESS..count).fold(word, |word, _| word & word.wrapping_sub(1))
    }

    /// [`Self::add_byte_products`] for each word of a line, where the two signed bytes in either
    /// half of a lane add up to 128 at most, either way. Then their products fit in sixteen bits.
    #[inline(always)]
    fn add_bounded_products<const WORDS: usize>(
        self,
        mut sum: Self::Vector,
        line: &[u32; WORDS],
        signed: [Self::Vector; WORDS],
    ) -> Self::Vector {
        for word in 0..WORDS {
            sum = self.add_byte_products(sum, self.splat(line[word]), signed[word]);
        }
        sum
    }

    /// Adds to each half of a lane of `shorts`, wrapping, the two products of that half's bytes,
    /// whose sum must fit in it.
    ///
    /// This and the next are quick only on a level that `has_short_sums`.
    #[inline(always)]
    fn add_pair_products(
        self,
        shorts: Self::Vector,
        unsigned: Self::Vector,
        signed: Self::Vector,
    ) -> Self::Vector {
        lane_by_lane(self, [shorts, unsigned, signed], |[shorts, unsigned, signed]| {
            let (unsigned, signed): ([u8; 4], [i8; 4]) = (cast(unsigned), cast(signed));
            let mut shorts: [i16; 2] = cast(shorts);
            for at in 0..4 {
                shorts[at / 2] =
                    shorts[at / 2].wrapping_add(i16::from(unsigned[at]) * i16::from(signed[at]));
            }
            cast(shorts)
        })
    }

    /// Adds to each lane of `sum` the two products of that lane's signed halves.
    #[inline(always)]
    fn add_short_products(
        self,
        sum: Self::Vector,
        a: Self::Vector,
        b: Self::Vector,
    ) -> Self::Vector {
        lane_by_lane(self, [sum, a, b], |[sum, a, b]| {
            let [a, b] = [a, b].map(|word| cast::<_, [i16; 2]>(word).map(i32::from));
            sum.wrapping_add_signed(a[0] * b[0]).wrapping_add_signed(a[1] * b[1])
        })
    }

    /// Exchanges the rows and columns of the square that the first `LANES` registers make.
    #[inline(always)]
    fn transpose(self, square: &mut [Self::Vector; LANES]) {
        // Each perfect shuffle moves one bit of the row's number into the column's.
        for _ in 0..Self::LANES.ilog2() {
            let before = *square;
            for at in 0..Self::LANES / 2 {
                [square[2 * at], square[2 * at + 1]] =
                    self.interleave(before[at], before[at + Self::LANES / 2]);
            }
        }
    }

    /// Adds the second half of `values` to the first, again and again, until one is left.
    #[inline(always)]
    fn sum_by_halves(self, values: [f64; 16]) -> f64 {
        #[inline(always)]
        fn halve<const HALF: usize>(values: &[f64]) -> [f64; HALF] {
            std::array::from_fn(|at| values[at] + values[HALF + at])
        }
        // Seeing this, LLVM would vectorise the loop that made the values in pairs, not at full width.
        let values = std::hint::black_box(values);
        halve::<1>(&halve::<2>(&halve::<4>(&halve::<8>(&values))))[0]
    }

    /// How many of `keys` are greater than `value`.
    #[inline(always)]
    fn count_greater(self, keys: &[f64; 16], value: f64) -> usize {
        keys.iter().map(|&key| usize::from(key > value)).sum()
    }

    /// sum + a b, for factors that came from float32. Their product is exact, so it makes no
    /// difference whether this is one instruction or two.
    #[inline(always)]
    fn add_exact_product(self, sum: f64, a: f64, b: f64) -> f64 {
        a.mul_add(b, sum)
    }

    #[inline(always)]
    fn splat_float(self, value: f32) -> Self::Vector {
        self.splat(value.to_bits())
    }
}

fn lane_by_lane<S: Simd>(
    simd: S,
    vectors: [S::Vector; 3],
    combine: fn([u32; 3]) -> u32,
) -> S::Vector {
    let mut words = [[0; LANES]; 3];
    words.iter_mut().zip(vectors).for_each(|(words, vector)| simd.store(vector, words));
    simd.load(&std::array::from_fn::<_, LANES, _>(|lane| combine(words.map(|words| words[lane]))))
}

/// Defines operations from registers to a register, each of which reads its arguments as `$view`.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! operations {
    ($view:ty: $($name:ident($($argument:ident),+) => $body:expr;)+) => {$(
        #[inline(always)]
        #[allow(clippy::useless_transmute, clippy::missing_transmute_annotations)]
        fn $name(self, $($argument: Self::Vector),+) -> Self::Vector {
            // SAFETY: `self` proves the instruction set, and any bits are a valid register.
            unsafe {
                $(let $argument: $view = std::mem::transmute($argument);)+
                std::mem::transmute($body)
            }
        }
    )+};
}
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(super) use operations;
