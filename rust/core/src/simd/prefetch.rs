//! Software prefetching.

const CACHE_LINE: usize = 64;

/// Starts fetching `values` into the cache.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T]) {
    for line in 0..size_of_val(values) / CACHE_LINE + 1 {
        fetch(values.as_ptr().wrapping_byte_add(line * CACHE_LINE));
    }
}

/// Starts fetching the cache line that lies `ahead` places past the start of `values`, if any does.
#[inline(always)]
pub(crate) fn prefetch_past<T>(values: &[T], ahead: usize) {
    fetch(values.as_ptr().wrapping_add(ahead));
}

/// Fetches memory a little at a time. A burst would stall, since few fetches can be under way.
#[derive(Clone, Copy)]
pub(crate) struct Trickle {
    address: *const u8,
    stride: usize,
}

impl Trickle {
    /// Prepares to fetch the `bytes` that follow `values`, spread over a number of steps.
    #[inline(always)]
    pub fn after<T>(values: &[T], bytes: usize, steps: usize) -> Self {
        Self { address: values.as_ptr_range().end.cast(), stride: bytes.div_ceil(steps) }
    }

    /// Prepares to fetch `stride` bytes a step, from `ahead` elements past the start of `values`.
    #[inline(always)]
    pub fn past<T>(values: &[T], ahead: usize, stride: usize) -> Self {
        Self { address: values.as_ptr().wrapping_add(ahead).cast(), stride }
    }

    #[inline(always)]
    pub fn step(&mut self) {
        fetch(self.address);
        self.address = self.address.wrapping_add(self.stride);
    }
}

#[inline(always)]
fn fetch<T>(_address: *const T) {
    // SAFETY: every x86-64 processor has the instruction, and it cannot fault.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
    // SAFETY: every AArch64 processor has the instruction, and it cannot fault.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!(
            "prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags)
        );
    }
}
