//! Four lanes in plain Rust, for any processor. It also defines what the other backends must do.

use std::array::from_fn;

use super::vector::Simd;

#[derive(Clone, Copy)]
pub(crate) struct Portable;

type FourWords = [u32; 4];

/// Defines operations that treat each lane alone, reading it with `$read` and writing with `$write`.
macro_rules! lanewise {
    ($read:path, $write:path: $($name:ident($($argument:ident),+) => $body:expr;)+) => {$(
        #[inline(always)]
        fn $name(self, $($argument: FourWords),+) -> FourWords {
            from_fn(|lane| {
                $(let $argument = $read($argument[lane]);)+
                $write($body)
            })
        }
    )+};
}

/// `sum` plus the terms of four bytes.
#[inline(always)]
fn plus(sum: u32, terms: [i32; 4]) -> u32 {
    sum.wrapping_add_signed(terms.iter().sum())
}

impl Simd for Portable {
    type Vector = FourWords;
    const LANES: usize = 4;

    #[inline(always)]
    fn enable<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }

    lanewise! { f32::from_bits, f32::to_bits:
        add(a, b) => a + b;
        sub(a, b) => a - b;
        mul(a, b) => a * b;
        div(a, b) => a / b;
        mul_add(a, b, c) => a * b + c;
        sqrt(a) => a.sqrt();
        rough_inverse_sqrt(a) => 1.0 / a.sqrt();
        min(a, b) => if a < b { a } else { b };
        max(a, b) => if a > b { a } else { b };
        if_less(a, b, yes, no) => if a < b { yes } else { no };
    }

    lanewise! { u32::from, u32::from:
        and(a, b) => a & b;
        xor(a, b) => a ^ b;
        add_ints(a, b) => a.wrapping_add(b);
        sub_ints(a, b) => a.wrapping_sub(b);
        greater_ints(a, b) => u32::from(a as i32 > b as i32).wrapping_neg();
        ints_to_floats(a) => (a as i32 as f32).to_bits();
        add_byte_differences(sum, a, b) => {
            let (a, b) = (a.to_ne_bytes(), b.to_ne_bytes());
            plus(sum, from_fn(|at| a[at].abs_diff(b[at]).into()))
        };
        add_byte_products(sum, unsigned, signed) => {
            let (unsigned, signed) = (unsigned.to_ne_bytes(), signed.to_ne_bytes());
            plus(sum, from_fn(|at| i32::from(unsigned[at]) * i32::from(signed[at] as i8)))
        };
    }

    #[inline(always)]
    fn splat(self, word: u32) -> FourWords {
        [word; 4]
    }

    #[inline(always)]
    fn load(self, words: &[u32]) -> FourWords {
        from_fn(|lane| words[lane])
    }

    #[inline(always)]
    fn load_partial(self, words: &[u32]) -> FourWords {
        from_fn(|lane| words.get(lane).copied().unwrap_or(0))
    }

    #[inline(always)]
    fn store(self, vector: FourWords, words: &mut [u32]) {
        words[..Self::LANES].copy_from_slice(&vector);
    }

    #[inline(always)]
    fn interleave(self, a: FourWords, b: FourWords) -> [FourWords; 2] {
        [[a[0], b[0], a[1], b[1]], [a[2], b[2], a[3], b[3]]]
    }

    #[inline(always)]
    fn exceeds(self, a: FourWords, b: FourWords) -> u32 {
        (0..4).map(|at| u32::from(f32::from_bits(a[at]) > f32::from_bits(b[at])) << at).sum()
    }

    #[inline(always)]
    fn add_exact_product(self, sum: f64, a: f64, b: f64) -> f64 {
        sum + a * b
    }

    #[inline(always)]
    fn shift_left(self, a: FourWords, bits: u32) -> FourWords {
        a.map(|word| word << bits)
    }

    #[inline(always)]
    fn sum_ints(self, a: FourWords) -> u32 {
        a.into_iter().fold(0, u32::wrapping_add)
    }

    #[inline(always)]
    fn add_byte_distances(
        self,
        sum: FourWords,
        lanes: [FourWords; 2],
        words: &[u32; 2],
    ) -> FourWords {
        let sum = self.add_byte_differences(sum, lanes[0], self.splat(words[0]));
        self.add_byte_differences(sum, lanes[1], self.splat(words[1]))
    }
}
