//! Sixteen floats that move in step, so that a formula reads as usual and runs as vector code.
//!
//! The count is the same for every instruction set and nothing is fused, so all of them give the
//! same bits, unless a method says otherwise.

use std::f32::consts::LOG2_E;
use std::ops::{Add, AddAssign, Div, Mul, Sub};

use crate::simd::Simd;

/// One AVX-512 register, two of AVX2 or four of NEON.
pub const LANES: usize = 16;

/// The bits of [`Lanes`], as they rest in memory.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub struct Block(pub [u32; LANES]);

impl Block {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> f32 {
        f32::from_bits(self.0[lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: f32) {
        self.0[lane] = value.to_bits();
    }

    /// These values, ready for arithmetic.
    #[inline(always)]
    pub fn on<S: Simd>(self, simd: S) -> Lanes<S> {
        Lanes { simd, block: self }
    }
}

/// A float for each of [`LANES`] pixels or cells. Arithmetic takes other lanes or one float.
#[derive(Clone, Copy)]
pub struct Lanes<S> {
    simd: S,
    pub block: Block,
}

/// Applies one of [`Simd`]'s operations to as many registers as the lanes fill.
macro_rules! each_register {
    ($operation:ident, $first:expr $(, $other:expr)*) => {{
        let (simd, mut block) = ($first.simd, Block::default());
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
        let mut block = Block::default();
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

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        each_register!(max, self, other)
    }

    /// Negative lanes become 0.
    #[inline(always)]
    pub fn positive_part(self) -> Self {
        self.max(self.constant(0.0))
    }

    /// The sum of the lanes, by halves.
    #[inline(always)]
    pub fn sum(self) -> f32 {
        let mut quarter = [0.0; 4];
        for (at, sum) in quarter.iter_mut().enumerate() {
            let lanes = &self.block;
            *sum = (lanes.get(at) + lanes.get(at + 8)) + (lanes.get(at + 4) + lanes.get(at + 12));
        }
        (quarter[0] + quarter[2]) + (quarter[1] + quarter[3])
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
pub fn transpose<S: Simd>(simd: S, square: &[Block; LANES], to: &mut [Block]) {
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
