//! The one order in which float64 sums are taken.

/// Independent running sums: two AVX-512 registers, which hides the latency of an addition.
const STRANDS: usize = 16;

/// The sum of `term` over the pairs of `left` and `right`.
#[inline(always)]
pub(crate) fn sum(left: &[f32], right: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    sums(
        left,
        right,
        #[inline(always)]
        |left, right| [term(left, right)],
    )[0]
}

/// Several sums in one pass.
///
/// The order is written out, so the compiler can vectorise it at any width without changing it.
#[inline(always)]
pub(super) fn sums<const N: usize>(
    left: &[f32],
    right: &[f32],
    terms: impl Fn(f64, f64) -> [f64; N],
) -> [f64; N] {
    let (left, left_tail) = left.as_chunks::<STRANDS>();
    let (right, right_tail) = right.as_chunks::<STRANDS>();
    let mut strands = [[0.0; STRANDS]; N];
    for (left, right) in left.iter().zip(right) {
        for strand in 0..STRANDS {
            let terms = terms(left[strand].into(), right[strand].into());
            for sum in 0..N {
                strands[sum][strand] += terms[sum];
            }
        }
    }
    // Seeing the sums below, LLVM would vectorise the loop above in pairs, not at full width.
    let strands = std::hint::black_box(strands);
    let mut totals = [0.0; N];
    for sum in 0..N {
        [totals[sum]] = halve(&halve::<2>(&halve::<4>(&halve::<8>(&strands[sum]))));
    }
    for (&left, &right) in left_tail.iter().zip(right_tail) {
        let terms = terms(left.into(), right.into());
        for sum in 0..N {
            totals[sum] += terms[sum];
        }
    }
    totals
}

#[inline(always)]
fn halve<const HALF: usize>(strands: &[f64]) -> [f64; HALF] {
    std::array::from_fn(|strand| strands[strand] + strands[HALF + strand])
}
