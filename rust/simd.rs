//! The instruction sets that the kernels are compiled for, and the choice between them.

use fearless_simd::{Level, Simd, SimdFloatElement};

/// An instruction set that this processor is known to have.
#[derive(Clone, Copy, Debug)]
pub enum Isa {
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Baseline(fearless_simd::Sse2),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    Baseline(fearless_simd::Fallback),
}

impl Isa {
    /// Those that this processor has, fastest first.
    pub fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let found = [
            Level::new().as_avx512().map(Self::Avx512),
            Level::new().as_avx2().map(Self::Avx2),
            Level::new().as_sse2().map(Self::Baseline),
        ];
        #[cfg(target_arch = "aarch64")]
        let found = [Level::new().as_neon().map(Self::Neon)];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let found = [Some(Self::Baseline(fearless_simd::Fallback::new()))];
        found.into_iter().flatten().collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
            #[cfg(not(target_arch = "aarch64"))]
            Self::Baseline(_) => "baseline",
        }
    }

    /// How many `f64` one vector holds.
    pub(crate) fn lanes(self) -> usize {
        fn lanes_of<S: Simd>(_: S) -> usize {
            lanes::<S, f64>()
        }
        dispatch!(self, simd => lanes_of(simd))
    }
}

/// Evaluates `$body` with `$simd` bound to the token of `$isa`.
///
/// Hot loops below it must sit inside [`vectorize!`] and call only `#[inline(always)]` code,
/// or they are compiled without the instruction set.
macro_rules! dispatch {
    ($isa:expr, $simd:ident => $body:expr) => {
        match $isa {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Isa::Avx512($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Isa::Avx2($simd) => $body,
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Isa::Neon($simd) => $body,
            #[cfg(not(target_arch = "aarch64"))]
            $crate::simd::Isa::Baseline($simd) => $body,
        }
    };
}

/// Compiles `$body` with the instruction set of the token `$simd`.
///
/// It becomes a function of its own, so lane and loop counts are constants only if named inside it.
macro_rules! vectorize {
    ($simd:expr, $body:expr) => {
        $simd.vectorize(
            #[inline(always)]
            || $body,
        )
    };
}

pub(crate) use {dispatch, vectorize};

/// The widest vector of `T` that `S` has.
pub type Vector<S, T> = <T as SimdFloatElement>::Native<S>;

pub const fn lanes<S: Simd, T>() -> usize {
    size_of::<S::f64s>() / size_of::<T>()
}

/// Whether `S` has 32 vector registers instead of 16, and so room for twice the accumulators.
pub const fn roomy<S: Simd>() -> bool {
    size_of::<S::f64s>() == 64 || cfg!(target_arch = "aarch64")
}

/// A buffer that starts on a cache line, so that no vector in it straddles two.
pub type Aligned<T> = aligned_vec::AVec<T, aligned_vec::ConstAlign<64>>;

pub fn filled<T: Copy>(value: T, len: usize) -> Aligned<T> {
    aligned_vec::avec![[64] | value; len]
}

#[inline(always)]
pub fn load<S: Simd, T: SimdFloatElement>(simd: S, values: &[T], at: usize) -> Vector<S, T> {
    fearless_simd::SimdBase::from_slice(simd, &values[at..at + lanes::<S, T>()])
}

#[inline(always)]
pub fn store<S: Simd, T: SimdFloatElement>(vector: Vector<S, T>, values: &mut [T], at: usize) {
    fearless_simd::SimdBase::store_slice(&vector, &mut values[at..at + lanes::<S, T>()]);
}

#[inline(always)]
pub fn splat<S: Simd, T: SimdFloatElement>(simd: S, value: T) -> Vector<S, T> {
    fearless_simd::SimdBase::splat(simd, value)
}
