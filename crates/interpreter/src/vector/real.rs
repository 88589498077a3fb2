//! The vector operations that take or make floats.

use std::f64::consts::TAU;

use puck_isa::Op::*;
use puck_isa::TWO_OVER_PI;

use super::integer::pack;
use super::{Inputs, Value, float_class};
use crate::float::{Format, Rounding, Unrounded, maximum, minimum, normalize};
use crate::{saturate, signed};

impl Inputs {
    pub(super) fn real(&self) -> Option<Value> {
        if let v_div_scale_f32 | v_div_scale_f64 = self.op {
            let (scale, flag) = self.division_scale();
            let value = if self.floats[1..].contains(&0.0) { f64::NAN } else { self.floats[0] };
            return Some(Value::Flagged(Unrounded { scale, ..value.into() }, flag));
        }
        let float =
            self.rounded().or_else(|| self.function().or_else(|| self.approximate()).map(Unrounded::from));
        float.map(Value::Float).or_else(|| self.conversion().map(Value::Integer))
    }

    fn format(&self) -> Format {
        Format::of(self.result.bits())
    }

    /// The operations whose exact result a double may not hold.
    fn rounded(&self) -> Option<Unrounded> {
        let ([a, b, c], format) = (self.floats, self.format());
        let fused = |a: f64, b: f64, c| {
            let within = if format == Format::DOUBLE { format } else { Format::SINGLE };
            let [a, b] = if self.mode.fuses || c == 0.0 || self.mode.rounding(format) != Rounding::Nearest {
                [a, b]
            } else {
                [within.round(a * b, Rounding::Nearest), 1.0]
            };
            Unrounded::fused(a, b, c, self.mode.rounding(format))
        };
        let product = |a: f64, b: f64| fused(a, b, 0f64.copysign(a * b));
        let single = |value| Format::SINGLE.round(value, self.mode.rounding(Format::SINGLE));
        // The unfused multiply-adds and the dot products never support denormals.
        let unfused = |a, b| {
            let product = format.flush(single(product(format.flush(a), format.flush(b))));
            format.flush(single(fused(product, 1.0, format.flush(c)))).into()
        };
        // In the legacy operations zero times anything is +0.
        let legacy = |a: f64, b: f64| if a == 0.0 || b == 0.0 { [0.0; 2] } else { [a, b] };
        let [x, y] = legacy(a, b);
        Some(match self.op {
            v_add_f16 | v_add_f32 | v_add_f64 | v_pk_add_f16 => fused(a, 1.0, b),
            v_sub_f16 | v_sub_f32 => fused(a, 1.0, -b),
            v_subrev_f16 | v_subrev_f32 => fused(b, 1.0, -a),
            v_mul_f16 | v_mul_f32 | v_mul_f64 | v_pk_mul_f16 => product(a, b),
            v_mul_legacy_f32 => product(x, y),
            v_mullit_f32 if b > -format.largest() && c > 0.0 => product(x, y),
            v_mullit_f32 => (-format.largest()).into(),
            v_fma_f16 | v_fmac_f16 | v_fmamk_f16 | v_fmaak_f16 | v_pk_fma_f16 | v_pk_fmac_f16 => {
                fused(a, b, c)
            }
            v_fma_f32 | v_fmac_f32 | v_fmamk_f32 | v_fmaak_f32 | v_fma_mix_f32 | v_fma_f64 => fused(a, b, c),
            v_fma_mixlo_f16 | v_fma_mixhi_f16 if self.mode.rounding(format) != Rounding::Nearest => {
                fused(a, b, c)
            }
            v_fma_mixlo_f16 | v_fma_mixhi_f16 => {
                Format::SINGLE.round(fused(a, b, c), Rounding::Nearest).into()
            }
            v_fma_legacy_f32 | v_fmac_legacy_f32 => fused(x, y, c),
            v_mad_f32 | v_mac_f32 | v_madmk_f32 | v_madak_f32 => unfused(a, b),
            v_mad_legacy_f32 | v_mac_legacy_f32 => {
                let [x, y] = legacy(format.flush(a), format.flush(b));
                unfused(x, y)
            }
            v_dot2_f32_f16 | v_dot2c_f32_f16 => {
                let low = single(fused(a, b, format.flush(c)));
                format.flush(single(fused(self.high_floats[0], self.high_floats[1], low))).into()
            }
            v_ldexp_f16 | v_ldexp_f32 | v_ldexp_f64 => {
                Unrounded { scale: self.integers[1].clamp(-4096, 4096) as i32, ..a.into() }
            }
            v_div_fmas_f32 | v_div_fmas_f64 => {
                // The addend is the scaled quotient, so its size tells which way it was scaled.
                let [a, b, c] = [0, 1, 2].map(|index| format.decode(self.integers[index]));
                let scale = if c.abs() >= 2.0 { division_step(format) } else { -division_step(format) };
                let scale = scale * self.integers[3] as i32;
                match fused(a, b, c) {
                    // The hardware's sum has a wider exponent than the double here.
                    sum if sum.value.is_infinite() && scale < 0 => product(libm::scalbn(a, scale), b),
                    sum => Unrounded { scale, ..sum },
                }
            }
            v_trig_preop_f64 => two_over_pi(format.biased_exponent(a), self.integers[1] as i32 & 31),
            _ => return None,
        })
    }

    fn function(&self) -> Option<f64> {
        let ([a, b, c], integer) = (self.floats, self.integers[0]);
        let byte = |index: u32| f64::from((integer >> (8 * index)) as u8);
        let (least, most) = (minimum(minimum(a, b), c), maximum(maximum(a, b), c));
        let signals = |at: usize| self.mode.is_ieee() && float_class(self.format(), self.integers[at]) == 0;
        Some(match self.op {
            v_min_f16 | v_min_f32 | v_min_f64 | v_pk_min_f16 | v_max_f16 | v_max_f32 | v_max_f64
            | v_pk_max_f16
                if signals(0) || signals(1) =>
            {
                f64::NAN
            }
            v_min_f16 | v_min_f32 | v_min_f64 | v_pk_min_f16 => minimum(a, b),
            v_max_f16 | v_max_f32 | v_max_f64 | v_pk_max_f16 => maximum(a, b),
            v_min3_f16 | v_min3_f32 => least,
            v_max3_f16 | v_max3_f32 => most,
            v_med3_f16 | v_med3_f32 if self.floats.iter().any(|value| value.is_nan()) => least,
            v_med3_f16 | v_med3_f32 => maximum(minimum(a, b), minimum(maximum(a, b), c)),
            v_trunc_f16 | v_trunc_f32 | v_trunc_f64 => a.trunc(),
            v_ceil_f16 | v_ceil_f32 | v_ceil_f64 => a.ceil(),
            v_floor_f16 | v_floor_f32 | v_floor_f64 => a.floor(),
            v_rndne_f16 | v_rndne_f32 | v_rndne_f64 => a.round_ties_even(),
            v_fract_f16 | v_fract_f32 | v_fract_f64 => {
                (a - a.floor()).clamp(0.0, 1.0 - self.format().epsilon() / 2.0)
            }
            v_frexp_mant_f16 | v_frexp_mant_f32 | v_frexp_mant_f64 => libm::frexp(a).0,
            v_cvt_f16_f32 | v_cvt_f32_f16 | v_cvt_f32_f64 | v_cvt_f64_f32 => a,
            v_cvt_f16_i16 | v_cvt_f16_u16 | v_cvt_f32_i32 | v_cvt_f32_u32 | v_cvt_f64_i32 | v_cvt_f64_u32 => {
                integer as f64
            }
            v_cvt_f32_ubyte0 => byte(0),
            v_cvt_f32_ubyte1 => byte(1),
            v_cvt_f32_ubyte2 => byte(2),
            v_cvt_f32_ubyte3 => byte(3),
            v_cvt_off_f32_i4 => signed(integer, 4) as f64 / 16.0,
            v_cubeid_f32 => cube(self.floats)[0],
            v_cubesc_f32 => cube(self.floats)[1],
            v_cubetc_f32 => cube(self.floats)[2],
            v_cubema_f32 => cube(self.floats)[3],
            v_div_fixup_f16 | v_div_fixup_f32 | v_div_fixup_f64 => self.division_fixup(),
            _ => return None,
        })
    }

    /// The transcendental unit, whose singles have no denormals and no rounding direction. Angles are in turns.
    fn approximate(&self) -> Option<f64> {
        let flush = |value| match self.format() {
            Format::SINGLE => Format::SINGLE.flush(Format::SINGLE.round(value, Rounding::Nearest)),
            _ => value,
        };
        let a = flush(self.floats[0]);
        Some(flush(match self.op {
            v_rcp_f16 | v_rcp_f32 | v_rcp_iflag_f32 | v_rcp_f64 => a.recip(),
            v_rsq_f16 | v_rsq_f32 | v_rsq_f64 => a.sqrt().recip(),
            v_sqrt_f16 | v_sqrt_f32 | v_sqrt_f64 => a.sqrt(),
            v_exp_f16 if a.is_finite() => a.min(999.0).exp2(),
            v_exp_f16 | v_exp_f32 => a.exp2(),
            v_log_f16 | v_log_f32 => a.log2(),
            v_sin_f16 | v_sin_f32 => (a % 1.0 * TAU).sin(),
            v_cos_f16 | v_cos_f32 => (a % 1.0 * TAU).cos(),
            _ => return None,
        }))
    }

    /// Conversions to integers saturate, and make 0 of a NaN.
    fn conversion(&self) -> Option<i128> {
        let ([a, ..], is_signed) = (self.floats, self.result.is_signed());
        let whole = |value: f64| saturate(value as i128, self.result.bits(), is_signed);
        let normalized = |value: f64| {
            let (lowest, scale) = if is_signed { (-1.0, 32767.0) } else { (0.0, 65535.0) };
            normalize(value.clamp(lowest, 1.0), scale)
        };
        let halves =
            |convert: &dyn Fn(f64) -> i128| pack(2, 16, |index| convert(self.floats[index as usize]));
        Some(match self.op {
            v_cvt_i16_f16 | v_cvt_u16_f16 | v_cvt_i32_f32 | v_cvt_u32_f32 | v_cvt_i32_f64 | v_cvt_u32_f64 => {
                whole(a)
            }
            v_cvt_rpi_i32_f32 => whole((a + 0.5).floor()),
            v_cvt_flr_i32_f32 => whole(a.floor()),
            v_frexp_exp_i16_f16 | v_frexp_exp_i32_f32 | v_frexp_exp_i32_f64 => libm::frexp(a).1.into(),
            v_cvt_norm_i16_f16 | v_cvt_norm_u16_f16 => normalized(a),
            v_cvt_pknorm_i16_f16 | v_cvt_pknorm_u16_f16 | v_cvt_pknorm_i16_f32 | v_cvt_pknorm_u16_f32 => {
                halves(&normalized)
            }
            v_pack_b32_f16 | v_cvt_pkrtz_f16_f32 => halves(&|value| {
                let value = self.mode.output(Format::HALF, Format::HALF.round(value, Rounding::TowardZero));
                Format::HALF.encode(self.clamped(value))
            }),
            v_cvt_pk_u8_f32 => {
                let shift = 8 * (self.integers[1] & 3);
                self.integers[2] & !(0xff << shift) | i128::from(a.round_ties_even() as u8) << shift
            }
            _ => return None,
        })
    }

    /// The power of two that keeps the steps of a division clear of denormals, for the operand in
    /// `src[0]`; and whether the quotient is scaled by it, since only one operand is.
    fn division_scale(&self) -> (i32, bool) {
        let ([this, denominator, numerator], format) = (self.floats, self.format());
        let step = division_step(format);
        let (huge, tiny) = if format == Format::DOUBLE { (768, 53) } else { (96, 23) };
        let only = |operand: f64, scale: i32| (if this == operand { scale } else { 0 }, true);
        let (top, bottom) = (format.biased_exponent(numerator), format.biased_exponent(denominator));
        let tiny_reciprocal = bottom >= 2 * format.bias() - 1;
        let tiny_quotient = top - bottom <= 1 - format.bias();
        match () {
            () if denominator == 0.0 || numerator == 0.0 => (0, false),
            () if top - bottom >= huge => only(denominator, step),
            () if bottom == 0 => (step, false),
            () if tiny_reciprocal && tiny_quotient => only(denominator, -step),
            () if tiny_reciprocal => (-step, false),
            () if tiny_quotient => only(numerator, step),
            () if top <= tiny => (step, false),
            () => (0, false),
        }
    }

    fn division_fixup(&self) -> f64 {
        let [quotient, denominator, numerator] = self.floats;
        let ideal = numerator / denominator;
        let special = [denominator, numerator].iter().any(|value| *value == 0.0 || !value.is_finite());
        // The steps of a division that overflows end in a NaN.
        match quotient.abs() {
            _ if special => ideal,
            _ if self.format() != Format::HALF && self.underflows() => 0f64.copysign(ideal),
            magnitude if magnitude.is_nan() => f64::INFINITY.copysign(ideal),
            magnitude => magnitude.copysign(ideal),
        }
    }

    fn underflows(&self) -> bool {
        let format = self.format();
        let [_, bottom, top] = self.floats.map(|value| format.biased_exponent(value));
        top - bottom < -format.bias() - format.fraction as i32
    }
}

fn division_step(format: Format) -> i32 {
    if format == Format::DOUBLE { 128 } else { 64 }
}

/// The face that a direction points at, the two coordinates on it, and twice the major axis.
fn cube([x, y, z]: [f64; 3]) -> [f64; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, 2.0 * z] } else { [4.0, x, -y, 2.0 * z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, 2.0 * y] } else { [2.0, x, z, 2.0 * y] }
    } else if x < 0.0 {
        [1.0, z, -y, 2.0 * x]
    } else {
        [0.0, -z, -y, 2.0 * x]
    }
}

/// 53 bits of 2/pi, from where they begin to matter to an angle with this exponent.
fn two_over_pi(exponent: i32, segment: i32) -> Unrounded {
    let skipped = 53 * segment + (exponent - 1077).max(0);
    let bit =
        |index: i32| TWO_OVER_PI.get(index as usize / 64).map_or(0, |word| word >> (63 - index % 64) & 1);
    let value = (skipped..skipped + 53).fold(0, |value, index| value << 1 | bit(index)) as f64;
    let scale = -53 - skipped + if exponent >= 1968 { 128 } else { 0 };
    Format::DOUBLE.round(Unrounded { scale, ..value.into() }, Rounding::TowardZero).into()
}
