//! A vector of sixteen floats, with which a formula reads as usual and runs as vector code.
//!
//! The count is the same for every instruction set and nothing is fused, so all of them give the
//! same bits, unless a method says otherwise.

use std::f32::consts::{LN_2, LOG2_E};
use std::ops::{Add, AddAssign, Div, Mul, Sub};

use super::block::Block;
use super::vector::{LANES, Simd};

/// Adding this rounds a float to a whole number, and leaves that number in its lowest bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

impl Block {
    /// These values, ready for arithmetic.
    #[inline(always)]
    pub fn on<S: Simd>(self, simd: S) -> Lanes<S> {
        Lanes { simd, block: self }
    }
}

/// A float for each of [`LANES`] pixels, cells or classes. Arithmetic takes other lanes or one float.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<S> {
    simd: S,
    pub block: Block,
}

/// Applies one of [`Simd`]'s operations to as many registers as the lanes fill.
macro_rules! each_register {
    ($operation:ident, $first:expr $(, $other:expr)*) => {{
        let (simd, mut block) = ($first.simd, <Block>::default());
        for register in 0..LANES / S::LANES {
            let at = register * S::LANES;
            let result = simd.$operation(
                simd.load(&$first.block.0[at..]) $(, simd.load(&$other.block.0[at..]))*
            );
            simd.store(result, &mut block.0[at..]);
        }
        block.on(simd)
    }};
}

impl<S: Simd> Lanes<S> {
    /// `value` in every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        let mut block = <Block>::default();
        for register in 0..LANES / S::LANES {
            simd.store(simd.splat_float(value), &mut block.0[register * S::LANES..]);
        }
        block.on(simd)
    }

    /// `value` in every lane, on the same instruction set.
    #[inline(always)]
    pub fn constant(self, value: f32) -> Self {
        Self::splat(self.simd, value)
    }

    /// The first [`LANES`] of `bytes`, or all of them and then zeros.
    #[inline(always)]
    pub fn from_bytes(simd: S, bytes: &[u8]) -> Self {
        let mut padded = [0; LANES];
        let whole = bytes.first_chunk().unwrap_or_else(|| {
            padded[..bytes.len()].copy_from_slice(bytes);
            &padded
        });
        Block(whole.map(u32::from)).on(simd).integers()
    }

    /// Reads each lane's bits as an integer, and gives its value.
    #[inline(always)]
    pub fn integers(self) -> Self {
        each_register!(ints_to_floats, self)
    }

    /// Adds the lanes' bits as integers.
    #[inline(always)]
    pub fn plus_integers(self, other: Self) -> Self {
        each_register!(add_ints, self, other)
    }

    /// Inverts the bits of each lane that are set in `mask`.
    #[inline(always)]
    pub fn flip(self, mask: u32) -> Self {
        each_register!(xor, self, self.constant(f32::from_bits(mask)))
    }

    /// Interleaves these lanes with those of `other`.
    #[inline(always)]
    pub fn interleave(self, other: Self) -> [Self; 2] {
        let (simd, mut both) = (self.simd, [<Block>::default(); 2]);
        for lane in <Block>::registers(simd) {
            let pair = simd.interleave(self.block.load(simd, lane), other.block.load(simd, lane));
            for (half, vector) in pair.into_iter().enumerate() {
                let at = 2 * lane + half * S::LANES;
                both[at / LANES].store(simd, at % LANES, vector);
            }
        }
        [both[0].on(simd), both[1].on(simd)]
    }

    /// Shifts each lane's bits left.
    #[inline(always)]
    pub fn shift_left(mut self, bits: u32) -> Self {
        for lane in <Block>::registers(self.simd) {
            let shifted = self.simd.shift_left(self.block.load(self.simd, lane), bits);
            self.block.store(self.simd, lane, shifted);
        }
        self
    }

    /// Reads each lane's bits as an integer, and gives the value of its byte `index`, up to 2.
    #[inline(always)]
    pub fn byte(self, index: u32) -> Self {
        let masked = each_register!(and, self, self.constant(f32::from_bits(255 << (8 * index))));
        masked.integers() * (1.0 / (1 << (8 * index)) as f32)
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        each_register!(and, self, self.constant(f32::from_bits(u32::MAX >> 1)))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        each_register!(sqrt, self)
    }

    #[inline(always)]
    pub fn squared(self) -> Self {
        self * self
    }

    #[inline(always)]
    pub fn reciprocal(self) -> Self {
        self.constant(1.0) / self
    }

    /// 1 / √x within a relative 3.7e-4. Its bits do depend on the instruction set.
    #[inline(always)]
    pub fn rough_inverse_sqrt(self) -> Self {
        each_register!(rough_inverse_sqrt, self)
    }

    /// The binary logarithm of normal, positive lanes, within 2e-6.
    #[inline(always)]
    pub fn log2(self) -> Self {
        const EXPONENT: u32 = 0x7f80_0000;
        let power = each_register!(and, self, self.constant(f32::from_bits(EXPONENT)));
        // The series of 2 atanh z = ln((1 + z) / (1 - z)), for z up to a third.
        let z = (self - power) / (self + power);
        let mut series = self.constant(0.0);
        for odd in [9.0, 7.0, 5.0, 3.0, 1.0] {
            series = series * z.squared() + 2.0 * LOG2_E / odd;
        }
        power.integers() / (1 << 23) as f32 - 127.0 + series * z
    }

    /// `e^x` for `x` up to 80, within a relative 3e-6. Below -30 it is 0, which keeps slow
    /// subnormal numbers out of later products.
    #[inline(always)]
    pub fn exp(self) -> Self {
        let power = self * LOG2_E;
        let rounded = power + ROUNDER;
        let rest = (power - (rounded - ROUNDER)) * LN_2;
        let mut series = self.constant(1.0 / 720.0);
        for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
            series = series * rest + coefficient;
        }
        let whole = rounded.plus_integers(self.constant(f32::from_bits(127))).shift_left(23);
        each_register!(if_less, self, self.constant(-30.0), self.constant(0.0), series * whole)
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        each_register!(min, self, other)
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        each_register!(max, self, other)
    }

    /// Negative lanes become 0.
    #[inline(always)]
    pub fn positive_part(self) -> Self {
        self.max(self.constant(0.0))
    }

    /// The sum of the lanes, added pairwise in a fixed order.
    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.reduce(|a, b| a + b)
    }

    /// The [`Self::sum`] of each.
    #[inline(always)]
    pub fn sums(mut all: [Self; LANES]) -> Self {
        for count in [8, 4, 2, 1] {
            for at in 0..count {
                let [first_halves, second_halves] = all[at].interleave(all[at + count]);
                all[at] = first_halves + second_halves;
            }
        }
        all[0]
    }

    /// The greatest lane. None may be NaN.
    #[inline(always)]
    pub fn greatest(self) -> f32 {
        self.reduce(|a, b| if a > b { a } else { b })
    }

    #[inline(always)]
    fn reduce(self, combine: impl Fn(f32, f32) -> f32) -> f32 {
        let mut quarter = [0.0; 4];
        for (at, both) in quarter.iter_mut().enumerate() {
            let pair = |at| combine(self.block.get(at), self.block.get(at + 8));
            *both = combine(pair(at), pair(at + 4));
        }
        combine(combine(quarter[0], quarter[2]), combine(quarter[1], quarter[3]))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<S: Simd> $operator for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                each_register!($method, self, other)
            }
        }

        impl<S: Simd> $operator<f32> for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.$method(self.constant(other))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd> AddAssign for Lanes<S> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Writes lane `x` of block `y` of `square` to lane `y` of block `x` of `to`.
#[inline(always)]
pub(crate) fn transpose<S: Simd>(simd: S, square: &[Block; LANES], to: &mut [Block]) {
    let to = &mut to[..LANES];
    for top in (0..LANES / S::LANES).map(|at| at * S::LANES) {
        for left in (0..LANES / S::LANES).map(|at| at * S::LANES) {
            let mut registers = [simd.splat(0); LANES];
            for y in 0..S::LANES {
                registers[y] = simd.load(&square[top + y].0[left..]);
            }
            simd.transpose(&mut registers);
            for x in 0..S::LANES {
                simd.store(registers[x], &mut to[left + x].0[top..]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Level, with_simd};

    #[test]
    fn sums_have_the_bits_of_each_sum() {
        let mut random = fastrand::Rng::with_seed(0);
        let blocks = [(); LANES].map(|()| Block([(); LANES].map(|()| random.f32().to_bits())));
        for level in Level::available() {
            with_simd!(level, |simd| {
                let all = blocks.map(|block| block.on(simd));
                assert_eq!(Lanes::sums(all).block.0, all.map(|each| each.sum().to_bits()));
            });
        }
    }

    #[test]
    fn exp_is_close_to_the_standard_one() {
        for level in Level::available() {
            let exp = |x| with_simd!(level, |simd| Lanes::splat(simd, x).exp().block.get(0));
            for x in (-3000..=3000).map(|step| step as f32 / 100.0) {
                assert!((f64::from(exp(x)) / f64::from(x).exp() - 1.0).abs() < 3e-6, "{x}");
            }
            assert_eq!(exp(f32::NEG_INFINITY), 0.0);
        }
    }
}
