//! Dispatch from a [`Level`] to code that is compiled for that instruction set.

use super::Level;
use super::level::InstructionSet;

/// The [`Simd`] of a level.
pub(crate) enum SimdBackend {
    Portable(super::portable::Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(super::avx2::Avx2<false>),
    #[cfg(target_arch = "x86_64")]
    Avx512(super::avx512::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(super::neon::Neon<false>),
}

impl From<Level> for SimdBackend {
    #[inline(always)]
    fn from(level: Level) -> Self {
        match level.0 {
            InstructionSet::Scalar => Self::Portable(super::portable::Portable),
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 | InstructionSet::AvxVnni => Self::Avx2(super::avx2::Avx2(())),
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => Self::Avx512(super::avx512::Avx512(())),
            #[cfg(target_arch = "aarch64")]
            InstructionSet::Neon | InstructionSet::Dotprod => Self::Neon(super::neon::Neon(())),
        }
    }
}

/// `with_simd!(level, |simd| body)` compiles `body` for every backend, and runs that of `level`.
macro_rules! with_simd {
    ($level:expr, |$simd:ident| $body:expr) => {
        match $crate::simd::SimdBackend::from($level) {
            $crate::simd::SimdBackend::Portable($simd) => $simd.enable(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::SimdBackend::Avx2($simd) => $simd.enable(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::SimdBackend::Avx512($simd) => $simd.enable(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::SimdBackend::Neon($simd) => $simd.enable(
                #[inline(always)]
                || $body,
            ),
        }
    };
}
pub(crate) use with_simd;

impl Level {
    /// The backend that has AVX-VNNI or Arm's dot product, if this level adds that to another.
    #[inline(always)]
    pub(crate) fn byte_extension(self) -> Option<impl super::Simd> {
        #[cfg(target_arch = "x86_64")]
        return (self.0 == InstructionSet::AvxVnni).then_some(super::avx2::Avx2::<true>(()));
        #[cfg(target_arch = "aarch64")]
        return (self.0 == InstructionSet::Dotprod).then_some(super::neon::Neon::<true>(()));
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        None::<super::Portable>
    }
}

/// [`with_simd`] for a `body` that multiplies bytes. It is also compiled for the byte-product
/// extensions, from which no other code gains.
macro_rules! with_byte_products {
    ($level:expr, |$simd:ident| $body:expr) => {
        match $level.byte_extension() {
            Some($simd) => $simd.enable(
                #[inline(always)]
                || $body,
            ),
            None => $crate::simd::with_simd!($level, |$simd| $body),
        }
    };
}
pub(crate) use with_byte_products;
