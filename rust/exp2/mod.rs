//! `2^-t` for vectors of `t ≥ 0`, in both precisions.
//!
//! `t` splits into a whole number, which goes to the exponent, and a rest `r`, for which
//! `2^-r = 1 + r·q(r)`. Each series `q`, from the constant up, is a Chebyshev interpolant.

#[cfg(target_arch = "x86_64")]
mod tabled;

use std::ops::{AddAssign, Mul};
use std::{f32, f64};

use fearless_simd::prelude::*;

use crate::simd::{Vector, splat};

/// `q` to 2e-17, since `2^-r - 1` has no leading 1 to hide an error behind.
const FINE_SERIES: [f64; 12] = [
    -f64::consts::LN_2,
    0.240_226_506_959_100_72,
    -0.055_504_108_664_821_625,
    0.009_618_129_107_628_48,
    -0.001_333_355_814_640_647,
    0.000_154_035_303_933_707_34,
    -1.525_273_384_155_677_3e-5,
    1.321_548_680_870_556_3e-6,
    -1.017_805_708_773_394_1e-7,
    7.054_897_304_155_499_5e-9,
    -4.455_817_908_336_064_5e-10,
    2.572_932_417_736_230_5e-11,
];

pub trait Real: SimdFloatElement + Mul<Output = Self> + AddAssign + Send + Sync + 'static {
    /// From here on the kernel is 0. That is early enough that no product with it is subnormal,
    /// which some processors are very slow at.
    const CUTOFF: Self;
    /// A coordinate so far from all real ones that its kernel is 0, for padding.
    const FAR: Self;
    /// Up to this squared norm, a distance from dot products keeps the kernel within 2e-13, or
    /// 3e-6 for `f32`.
    const CENTRAL: Self;
    /// `q` for `|r| ≤ 1/2`.
    const SERIES: &'static [Self];
    const MANTISSA_BITS: u32;

    fn narrow(value: f64) -> Self;
    fn widen(self) -> f64;
    /// `2^-t`, within 4e-14 for `f64` and 3e-7 for `f32`.
    fn decay<S: Simd>(simd: S, t: Vector<S, Self>) -> Vector<S, Self>;
}

macro_rules! real {
    ($float:ident, cutoff: $cutoff:expr, far: $far:expr, central: $central:expr, series: $series:expr) => {
        impl Real for $float {
            const CUTOFF: Self = $cutoff;
            const FAR: Self = $far;
            const CENTRAL: Self = $central;
            const SERIES: &'static [Self] = &$series;
            const MANTISSA_BITS: u32 = Self::MANTISSA_DIGITS - 1;

            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn decay<S: Simd>(simd: S, t: Vector<S, Self>) -> Vector<S, Self> {
                #[cfg(target_arch = "x86_64")]
                if let Some(avx512) = simd.level().as_avx512() {
                    let k = tabled::$float(avx512, SimdBase::from_slice(avx512, t.as_slice()));
                    return SimdBase::from_slice(simd, k.as_slice());
                }
                portable::<S, Self>(simd, t)
            }
        }
    };
}

real!(f64, cutoff: 960.0, far: 1e301, central: 200.0, series: [
    -f64::consts::LN_2, 0.240_226_506_958_129_9, -0.055_504_108_664_760_424,
    0.009_618_129_159_402_558, -0.001_333_355_817_904_311_2, 0.000_154_034_558_524_538_38,
    -1.525_268_684_626_772e-5, 1.325_522_487_866_881_7e-6, -1.020_312_106_339_172_9e-7,
]);
real!(f32, cutoff: 100.0, far: 1e38, central: 12.0, series: [
    -f32::consts::LN_2, 0.240_223_5, -0.055_503_81, 0.009_666_368, -0.001_338_130_2,
]);

/// Adding this rounds to a whole number, and leaves that number in the lowest bits.
#[inline(always)]
fn rounder<T: Real>() -> f64 {
    (3u64 << (T::MANTISSA_BITS - 1)) as f64
}

#[inline(always)]
fn horner<S: Simd, T: Real>(simd: S, series: &[impl Real], r: Vector<S, T>) -> Vector<S, T> {
    let last = series.len() - 1;
    let mut sum = splat(simd, T::narrow(series[last].widen()));
    for term in series[..last].iter().rev() {
        sum = sum.mul_add(r, splat(simd, T::narrow(term.widen())));
    }
    sum
}

/// The rest of `t`, and what to add to a number's bits to divide it by 2 to the whole part.
#[inline(always)]
fn split<S: Simd, T: Real>(
    simd: S,
    t: Vector<S, T>,
) -> (Vector<S, T>, <Vector<S, T> as SimdFloat<S>>::Bits) {
    let rounder = splat(simd, T::narrow(rounder::<T>()));
    let rounded = rounder - t;
    (t + (rounded - rounder), rounded.to_bits() << T::MANTISSA_BITS)
}

#[inline(always)]
fn portable<S: Simd, T: Real>(simd: S, t: Vector<S, T>) -> Vector<S, T> {
    let (r, exponent) = split::<S, T>(simd, t);
    let fraction = horner::<S, T>(simd, T::SERIES, r).mul_add(r, splat(simd, T::narrow(1.0)));
    let k = Vector::<S, T>::from_bits(fraction.to_bits() + exponent);
    t.simd_lt(splat(simd, T::CUTOFF)).select(k, splat(simd, T::default()))
}

/// `2^-t - 1`, to relative accuracy.
#[inline(always)]
pub fn decay_minus_one<S: Simd, T: Real>(simd: S, t: Vector<S, T>) -> Vector<S, T> {
    let (r, exponent) = split::<S, T>(simd, t.min(splat(simd, T::CUTOFF)));
    let one = splat(simd, T::narrow(1.0));
    let power = Vector::<S, T>::from_bits(one.to_bits() + exponent);
    (horner::<S, T>(simd, &FINE_SERIES, r) * r).mul_add(power, power - one)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Isa, dispatch};

    /// The largest relative error of `found` up to the cutoff, and its values from there on.
    fn scan<S: Simd, T: Real>(
        simd: S,
        found: impl Fn(S, Vector<S, T>) -> Vector<S, T>,
        exact: impl Fn(f64) -> f64,
    ) -> (f64, [f64; 3]) {
        let at = |t: T| found(simd, splat(simd, t)).as_slice()[0].widen();
        let inputs =
            (1..40_000).map(|i| T::narrow((f64::from(i) / 4e4).powi(4) * T::CUTOFF.widen()));
        let errors = inputs.map(|t| (at(t) / exact(t.widen()) - 1.0).abs());
        (errors.fold(0.0, f64::max), [T::CUTOFF, T::FAR, T::narrow(f64::INFINITY)].map(at))
    }

    fn check<S: Simd, T: Real>(simd: S, bound: f64) {
        let exact = |t: f64| (-t).exp2();
        for (error, beyond) in
            [scan::<S, T>(simd, T::decay, exact), scan::<S, T>(simd, portable::<S, T>, exact)]
        {
            assert!(error < bound, "{error:e}");
            assert_eq!(beyond, [0.0; 3]);
        }
    }

    #[test]
    fn both_forms_meet_their_bounds_and_end_in_zero() {
        for isa in Isa::available() {
            dispatch!(isa, simd => check::<_, f64>(simd, 4e-14));
            dispatch!(isa, simd => check::<_, f32>(simd, 3e-7));
        }
    }

    #[test]
    fn minus_one_keeps_relative_accuracy() {
        let exact = |t: f64| (-t * f64::consts::LN_2).exp_m1();
        for isa in Isa::available() {
            let (error, beyond) =
                dispatch!(isa, simd => scan::<_, f64>(simd, decay_minus_one::<_, f64>, exact));
            assert!(error < 1e-15, "{error:e}");
            assert_eq!(beyond, [-1.0; 3]);
        }
    }
}
