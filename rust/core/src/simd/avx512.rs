//! Sixteen lanes on AVX-512 with VNNI.

use std::arch::x86_64::*;

use super::vector::{Simd, operations};

/// Made only from a level that has these instructions.
#[derive(Clone, Copy)]
pub(crate) struct Avx512(pub(super) ());

impl Simd for Avx512 {
    type Vector = __m512i;
    const LANES: usize = 16;
    const OMITS_BYTE_SUMS: bool = true;
    const BOUNDED_LINES: usize = 8;

    #[inline(always)]
    fn enable<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
        fn enabled<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `self` proves the instruction set.
        unsafe { enabled(work) }
    }

    // AVX2 does without this instruction, since AMD's processors before Zen 3 emulate it slowly.
    #[inline(always)]
    fn clear_lowest_ones(self, word: u64, count: u32) -> u64 {
        // SAFETY: `self` proves BMI2.
        unsafe { _pdep_u64(u64::MAX << count, word) }
    }

    operations! { __m512:
        add(a, b) => _mm512_add_ps(a, b);
        sub(a, b) => _mm512_sub_ps(a, b);
        mul(a, b) => _mm512_mul_ps(a, b);
        div(a, b) => _mm512_div_ps(a, b);
        mul_add(a, b, c) => _mm512_fmadd_ps(a, b, c);
        sqrt(a) => _mm512_sqrt_ps(a);
        rough_inverse_sqrt(a) => _mm512_rsqrt14_ps(a);
        min(a, b) => _mm512_min_ps(a, b);
        max(a, b) => _mm512_max_ps(a, b);
        if_less(a, b, yes, no) => {
            _mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_LT_OQ>(a, b), no, yes)
        };
    }

    operations! { __m512i:
        and(a, b) => _mm512_and_si512(a, b);
        xor(a, b) => _mm512_xor_si512(a, b);
        add_ints(a, b) => _mm512_add_epi32(a, b);
        sub_ints(a, b) => _mm512_sub_epi32(a, b);
        greater_ints(a, b) => _mm512_movm_epi32(_mm512_cmpgt_epi32_mask(a, b));
        ints_to_floats(a) => _mm512_cvtepi32_ps(a);
        add_byte_products(sum, unsigned, signed) => _mm512_dpbusd_epi32(sum, unsigned, signed);
        add_byte_differences(sum, a, b) => _mm512_add_epi32(sum, _mm512_sad_epu8(a, b));
    }

    #[inline(always)]
    fn splat(self, word: u32) -> __m512i {
        // SAFETY: `self` proves the instruction set.
        unsafe { _mm512_set1_epi32(word as i32) }
    }

    #[inline(always)]
    fn load(self, words: &[u32]) -> __m512i {
        // SAFETY: as above, and the slice has a register's length.
        unsafe { _mm512_loadu_si512(words[..Self::LANES].as_ptr().cast()) }
    }

    #[inline(always)]
    fn load_partial(self, words: &[u32]) -> __m512i {
        let present = (1u32 << words.len().min(Self::LANES)) - 1;
        // SAFETY: as above, and the mask leaves memory past the slice unread.
        unsafe { _mm512_maskz_loadu_epi32(present as u16, words.as_ptr().cast()) }
    }

    #[inline(always)]
    fn store(self, vector: __m512i, words: &mut [u32]) {
        // SAFETY: as above, and the slice has a register's length.
        unsafe { _mm512_storeu_si512(words[..Self::LANES].as_mut_ptr().cast(), vector) }
    }

    #[inline(always)]
    fn interleave(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
        let first = self.load(&[0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23]);
        let second = self.add_ints(first, self.splat(8));
        // SAFETY: `self` proves the instruction set.
        unsafe { [_mm512_permutex2var_epi32(a, first, b), _mm512_permutex2var_epi32(a, second, b)] }
    }

    #[inline(always)]
    fn exceeds(self, a: __m512i, b: __m512i) -> u32 {
        // SAFETY: `self` proves the instruction set.
        unsafe {
            _mm512_cmp_ps_mask::<_CMP_GT_OQ>(_mm512_castsi512_ps(a), _mm512_castsi512_ps(b)).into()
        }
    }

    #[inline(always)]
    fn shift_left(self, a: __m512i, bits: u32) -> __m512i {
        // SAFETY: `self` proves the instruction set.
        unsafe { _mm512_sllv_epi32(a, self.splat(bits)) }
    }

    #[inline(always)]
    fn sum_ints(self, a: __m512i) -> u32 {
        // SAFETY: `self` proves the instruction set.
        unsafe { _mm512_reduce_add_epi32(a) as u32 }
    }

    #[inline(always)]
    fn sum_by_halves(self, values: [f64; 16]) -> f64 {
        // SAFETY: `self` proves the instruction set, and any bits are a valid register.
        unsafe {
            let [low, high] = std::mem::transmute::<[f64; 16], [__m512d; 2]>(values);
            let eight = _mm512_add_pd(low, high);
            let four =
                _mm256_add_pd(_mm512_castpd512_pd256(eight), _mm512_extractf64x4_pd::<1>(eight));
            let two = _mm_add_pd(_mm256_castpd256_pd128(four), _mm256_extractf128_pd::<1>(four));
            _mm_cvtsd_f64(_mm_add_sd(two, _mm_unpackhi_pd(two, two)))
        }
    }

    #[inline(always)]
    fn count_greater(self, keys: &[f64; 16], value: f64) -> usize {
        // SAFETY: `self` proves the instruction set, and any bits are a valid register.
        unsafe {
            let [low, high] = std::mem::transmute::<[f64; 16], [__m512d; 2]>(*keys);
            let low = _mm512_cmp_pd_mask::<_CMP_GT_OQ>(low, _mm512_set1_pd(value));
            let high = _mm512_cmp_pd_mask::<_CMP_GT_OQ>(high, _mm512_set1_pd(value));
            (low.count_ones() + high.count_ones()) as usize
        }
    }

    /// |a - b| = a + b - 2 min(a, b). Minima keep to their lanes, which differences would not.
    #[inline(always)]
    fn add_byte_distances(self, sum: __m512i, [a, b]: [__m512i; 2], words: &[u32; 2]) -> __m512i {
        let (first, second) = (self.splat(words[0]), self.splat(words[1]));
        // SAFETY: `self` proves the instruction set.
        unsafe {
            let sum = _mm512_dpbusd_epi32(sum, _mm512_min_epu8(a, first), _mm512_set1_epi8(-2));
            _mm512_dpbusd_epi32(sum, _mm512_min_epu8(b, second), _mm512_set1_epi8(-2))
        }
    }
}
