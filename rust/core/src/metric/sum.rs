//! The one order in which float64 sums are taken.

/// Independent running sums: two AVX-512 registers, which hides the latency of an addition.
const STRANDS: usize = 16;

/// The sum of `term` over the pairs of `left` and `right`.
///
/// The order is written out, so the compiler can vectorise it at any width without changing it.
#[inline(always)]
pub(crate) fn sum(left: &[f32], right: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    let (left, left_tail) = left.as_chunks::<STRANDS>();
    let (right, right_tail) = right.as_chunks::<STRANDS>();
    let mut strands = [0.0; STRANDS];
    for (left, right) in left.iter().zip(right) {
        for strand in 0..STRANDS {
            strands[strand] += term(left[strand].into(), right[strand].into());
        }
    }
    // Seeing the sums below, LLVM would vectorise the loop above in pairs, not at full width.
    let mut strands = std::hint::black_box(strands);
    for width in [8, 4, 2, 1] {
        for strand in 0..width {
            strands[strand] += strands[strand + width];
        }
    }
    let mut total = strands[0];
    for (&left, &right) in left_tail.iter().zip(right_tail) {
        total += term(left.into(), right.into());
    }
    total
}
