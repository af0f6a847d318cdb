//! Which instruction set to use, and running plain loops compiled for it.

use std::sync::OnceLock;

use super::{Simd, with_simd};
use crate::Result;
use crate::error::look_up;

/// An instruction set that this processor has. A value can be made only after detecting that.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Level(pub(super) InstructionSet);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum InstructionSet {
    Scalar,
    /// AVX2, FMA and the bit manipulation that came with them.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// AVX2 with AVX-VNNI's byte products, as on Intel's desktop processors since Alder Lake.
    #[cfg(target_arch = "x86_64")]
    AvxVnni,
    /// AVX-512 F, BW, DQ, VL and VNNI.
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
    /// NEON with the dot-product extension, as on Apple's processors and Neoverse.
    #[cfg(target_arch = "aarch64")]
    Dotprod,
}

impl Level {
    /// Every level that this processor has, the fastest last.
    pub fn available() -> Vec<Self> {
        #[allow(unused_mut)] // Other architectures have only the scalar level.
        let mut levels = vec![Self(InstructionSet::Scalar)];
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("popcnt") {
                levels.push(Self(InstructionSet::Avx2));
                if has!("avxvnni") {
                    levels.push(Self(InstructionSet::AvxVnni));
                }
                let core = has!("avx512f") && has!("avx512bw") && has!("avx512dq");
                if core && has!("avx512vl") && has!("avx512vnni") {
                    levels.push(Self(InstructionSet::Avx512));
                }
            }
        }
        #[cfg(target_arch = "aarch64")]
        {
            levels.push(Self(InstructionSet::Neon));
            if std::arch::is_aarch64_feature_detected!("dotprod") {
                levels.push(Self(InstructionSet::Dotprod));
            }
        }
        levels
    }

    /// The level that `KINTAG_SIMD` names, or else the fastest. The variable is read once.
    pub fn chosen() -> Result<Self> {
        static CHOSEN: OnceLock<Result<Level>> = OnceLock::new();
        CHOSEN.get_or_init(Self::from_environment).clone()
    }

    fn from_environment() -> Result<Self> {
        let table: Vec<_> = Self::available().into_iter().map(|at| (at.name(), at)).collect();
        match std::env::var("KINTAG_SIMD") {
            Ok(name) if !name.is_empty() => {
                look_up("KINTAG_SIMD level for this processor", &name.to_lowercase(), &table)
            }
            _ => Ok(table[table.len() - 1].1),
        }
    }

    /// Whether byte products are much faster if their sums fit in sixteen bits.
    pub(crate) fn has_short_sums(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.0 == InstructionSet::Avx2;
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    /// The name that `KINTAG_SIMD` knows this level by.
    pub fn name(self) -> &'static str {
        match self.0 {
            InstructionSet::Scalar => "scalar",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::AvxVnni => "avxvnni",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => "avx512",
            #[cfg(target_arch = "aarch64")]
            InstructionSet::Neon => "neon",
            #[cfg(target_arch = "aarch64")]
            InstructionSet::Dotprod => "dotprod",
        }
    }
}

/// Runs `work` compiled for `level`, so that the compiler vectorises its plain loops.
///
/// Only inlined code gains: mark the closure, and the hot functions that it calls,
/// `#[inline(always)]`. Rust never reorders float arithmetic, so every level gives the same bits.
#[inline]
pub fn vectorized<T>(level: Level, work: impl FnOnce() -> T) -> T {
    with_simd!(level, |_simd| work())
}
