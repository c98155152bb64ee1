//! AVX-512 holds a table of powers in two registers, which halves the series.

use std::arch::x86_64::*;
use std::{f32, f64};

use fearless_simd::prelude::*;
use fearless_simd::{Avx512, f32x16, f64x8, kernel};

use super::{Real, horner, rounder};

/// `2^(i/32)`. Doubles use every second entry.
#[rustfmt::skip]
const POWERS: [f64; 32] = [
    1.0, 1.021_897_148_654_116_6, 1.044_273_782_427_413_8, 1.067_140_400_676_823_7,
    1.090_507_732_665_257_7, 1.114_386_742_595_892_4, 1.138_788_634_756_691_6, 1.163_724_858_777_577_5,
    1.189_207_115_002_721, 1.215_247_359_980_469, 1.241_857_812_073_484, 1.269_050_957_191_733_2,
    1.296_839_554_651_009_6, 1.325_236_643_159_741_3, 1.354_255_546_936_892_7, 1.383_909_881_963_832,
    f64::consts::SQRT_2, 1.445_180_806_977_046_7, 1.476_826_145_939_499_3, 1.509_164_427_593_422_8,
    1.542_210_825_407_940_7, 1.575_980_845_107_886_5, 1.610_490_331_949_254_3, 1.645_755_478_153_965,
    1.681_792_830_507_429, 1.718_619_298_122_478, 1.756_252_160_373_299_5, 1.794_709_075_003_107_2,
    1.834_008_086_409_342_4, 1.874_167_634_110_3, 1.915_206_561_397_147_4, 1.957_144_124_175_400_2,
];
/// `q` for `|r| ≤ 1/32`, which gives the kernel to 9e-15.
const DOUBLE_SERIES: [f64; 5] = [
    -f64::consts::LN_2,
    0.240_226_506_913_194_14,
    -0.055_504_108_660_275_87,
    0.009_618_317_140_580_765,
    -0.001_333_374_433_823_996_5,
];
/// `q` for `|r| ≤ 1/64`, which gives the kernel to 1e-7.
const SINGLE_SERIES: [f32; 2] = [-0.693_154, 0.240_227_68];

macro_rules! tabled {
    ($float:ident, $vector:ident, $series:expr, $cast:ident, $permute:ident, $compare:ident, $scale:ident) => {
        kernel!(
            #[inline(always)]
            pub fn $float(simd: Avx512, t: $vector<Avx512>) -> $vector<Avx512> {
                const LANES: usize = 64 / size_of::<$float>();
                let powers = |first| {
                    $vector::from_fn(simd, |i| POWERS[first + i * 16 / LANES] as $float).into()
                };
                let rounder =
                    $vector::splat(simd, (rounder::<$float>() / (2 * LANES) as f64) as $float);
                let rounded = rounder - t;
                let entry: $vector<_> =
                    $permute(powers(0), $cast(rounded.into()), powers(16)).simd_into(simd);
                let exponent = rounded - rounder;
                let r = t + exponent;
                let fraction = horner::<_, $float>(simd, &$series, r).mul_add(r * entry, entry);
                let near =
                    $compare::<_CMP_LT_OQ>(t.into(), $vector::splat(simd, $float::CUTOFF).into());
                $scale(near, fraction.into(), exponent.into()).simd_into(simd)
            }
        );
    };
}

tabled!(
    f64,
    f64x8,
    DOUBLE_SERIES,
    _mm512_castpd_si512,
    _mm512_permutex2var_pd,
    _mm512_cmp_pd_mask,
    _mm512_maskz_scalef_pd
);
tabled!(
    f32,
    f32x16,
    SINGLE_SERIES,
    _mm512_castps_si512,
    _mm512_permutex2var_ps,
    _mm512_cmp_ps_mask,
    _mm512_maskz_scalef_ps
);
