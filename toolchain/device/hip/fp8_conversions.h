// Conversions to and from the four 8-bit floating-point formats. They use the target's instructions
// for its own two formats, and arithmetic otherwise.
#pragma once

#include "hip_bf16.h"
#include "hip_fp16.h"

// The FNUZ formats have no infinity and no negative zero, whose encoding is their only NaN.
enum __hip_fp8_interpretation_t { __HIP_E4M3, __HIP_E5M2, __HIP_E4M3_FNUZ, __HIP_E5M2_FNUZ };
enum __hip_saturation_t { __HIP_NOSAT, __HIP_SATFINITE };

using __hip_fp8_storage_t = unsigned char;
using __hip_fp8x2_storage_t = unsigned short;
using __hip_fp8x4_storage_t = unsigned;

#if defined(__gfx942__)
#define HIP_FP8_TYPE_FNUZ 1
#define HIP_FP8_TYPE_OCP 0
#elif defined(__gfx950__) || defined(__GFX12__)
#define HIP_FP8_TYPE_FNUZ 0
#define HIP_FP8_TYPE_OCP 1
#else
#define HIP_FP8_TYPE_FNUZ 1
#define HIP_FP8_TYPE_OCP 1
#endif
#define HIP_FP8_CVT_FAST_PATH (HIP_FP8_TYPE_FNUZ != HIP_FP8_TYPE_OCP)

namespace wavetank {

struct Fp8Format {
  bool is_fnuz, is_e5m2;

  WAVETANK_ANYWHERE Fp8Format(__hip_fp8_interpretation_t format)
      : is_fnuz(format >= __HIP_E4M3_FNUZ),
        is_e5m2(format == __HIP_E5M2 || format == __HIP_E5M2_FNUZ) {}

  WAVETANK_ANYWHERE int get_fraction_width() const { return is_e5m2 ? 2 : 3; }
  WAVETANK_ANYWHERE int get_min_exponent() const { return (is_e5m2 ? -14 : -6) - is_fnuz; }
  WAVETANK_ANYWHERE float get_max_value() const { return is_e5m2 ? 57344 : is_fnuz ? 240 : 448; }
  WAVETANK_ANYWHERE bool is_native() const {
    return HIP_FP8_CVT_FAST_PATH && is_fnuz == HIP_FP8_TYPE_FNUZ;
  }

  // As in ROCm, saturation leaves an infinity alone.
  template <class Float> WAVETANK_ANYWHERE unsigned encode(Float x, bool saturates) const {
    const unsigned sign = __builtin_signbit(x) ? 0x80 : 0, nan = is_fnuz ? 0x80 : sign | 0x7f;
    Float magnitude = __builtin_elementwise_abs(x);
    if (__builtin_isnan(x)) return nan;
    if (magnitude > get_max_value()) {
      if (!saturates || __builtin_isinf(x)) return is_e5m2 && !is_fnuz ? sign | 0x7c : nan;
      magnitude = get_max_value();
    }
    int exponent;
    frexp(__builtin_elementwise_max(magnitude, ldexp(Float(1), get_min_exponent())), &exponent);
    exponent -= 1;
    // The significand's leading bit, and any carry from its rounding, add to the exponent field.
    const auto significand = unsigned(rint(ldexp(magnitude, get_fraction_width() - exponent)));
    const unsigned bits = ((exponent - get_min_exponent()) << get_fraction_width()) + significand;
    return is_fnuz && bits == 0 ? 0 : sign | bits;
  }

  WAVETANK_ANYWHERE float decode(unsigned bits) const {
    const int width = get_fraction_width(), field = int(bits & 0x7f) >> width;
    const int normal_count = field == 0 ? 0 : field - 1;
    const float significand = float(int(bits & 0x7f) - (normal_count << width));
    float magnitude = ldexp(significand, normal_count + get_min_exponent() - width);
    if (magnitude > get_max_value()) magnitude = is_e5m2 && (bits & 3) == 0 ? INFINITY : NAN;
    return is_fnuz && bits == 0x80 ? NAN : bits & 0x80 ? -magnitude : magnitude;
  }

  // Returns the encodings of `v` in two bytes.
  WAVETANK_ANYWHERE unsigned encode_pair(float2 v, bool saturates) const {
#if HIP_FP8_CVT_FAST_PATH
    if (is_native()) {
      const float limit = get_max_value();
      if (saturates && __builtin_isfinite(v.x)) v.x = __builtin_amdgcn_fmed3f(v.x, limit, -limit);
      if (saturates && __builtin_isfinite(v.y)) v.y = __builtin_amdgcn_fmed3f(v.y, limit, -limit);
      return 0xffff & (is_e5m2 ? __builtin_amdgcn_cvt_pk_bf8_f32(v.x, v.y, 0, false)
                               : __builtin_amdgcn_cvt_pk_fp8_f32(v.x, v.y, 0, false));
    }
#endif
    return encode(v.x, saturates) | encode(v.y, saturates) << 8;
  }

  WAVETANK_ANYWHERE float decode_low_byte(unsigned bits) const {
#if HIP_FP8_CVT_FAST_PATH
    if (is_native())
      return is_e5m2 ? __builtin_amdgcn_cvt_f32_bf8(int(bits), 0)
                     : __builtin_amdgcn_cvt_f32_fp8(int(bits), 0);
#endif
    return decode(bits & 0xff);
  }

  WAVETANK_ANYWHERE float2 decode_pair(unsigned bits) const {
#if HIP_FP8_CVT_FAST_PATH
    if (is_native()) {
      const auto v = is_e5m2 ? __builtin_amdgcn_cvt_pk_f32_bf8(int(bits), false)
                             : __builtin_amdgcn_cvt_pk_f32_fp8(int(bits), false);
      return {v[0], v[1]};
    }
#endif
    return {decode_low_byte(bits), decode_low_byte(bits >> 8)};
  }
};

} // namespace wavetank

// `bits` is an expression of `x`, `format` and `saturates`.
#define WAVETANK_TO_FP8(name, T, result, bits)                                                     \
  WAVETANK_ANYWHERE __hip_##result##_storage_t __hip_cvt_##name##_to_##result(                     \
      T x, __hip_saturation_t saturation, __hip_fp8_interpretation_t interpretation) {             \
    const wavetank::Fp8Format format = interpretation;                                             \
    const bool saturates = saturation == __HIP_SATFINITE;                                          \
    return bits;                                                                                   \
  }
WAVETANK_TO_FP8(float, float, fp8, format.encode_pair({x, x}, saturates))
WAVETANK_TO_FP8(double, double, fp8, format.encode(x, saturates))
WAVETANK_TO_FP8(halfraw, __half_raw, fp8, format.encode_pair({x.data, x.data}, saturates))
WAVETANK_TO_FP8(bfloat16raw, __hip_bfloat16_raw, fp8,
                format.encode_pair(__bfloat162bfloat162(x), saturates))
WAVETANK_TO_FP8(float2, float2, fp8x2, format.encode_pair(x, saturates))
WAVETANK_TO_FP8(double2, double2, fp8x2,
                format.encode(x.x, saturates) | format.encode(x.y, saturates) << 8)
WAVETANK_TO_FP8(halfraw2, __half2_raw, fp8x2, format.encode_pair(__half22float2(x), saturates))
WAVETANK_TO_FP8(bfloat16raw2, __hip_bfloat162_raw, fp8x2,
                format.encode_pair(__hip_bfloat162(x), saturates))

WAVETANK_ANYWHERE __half_raw __hip_cvt_fp8_to_halfraw(__hip_fp8_storage_t bits,
                                                      __hip_fp8_interpretation_t format) {
  return __float2half(wavetank::Fp8Format(format).decode_low_byte(bits));
}
WAVETANK_ANYWHERE __half2_raw __hip_cvt_fp8x2_to_halfraw2(__hip_fp8x2_storage_t bits,
                                                          __hip_fp8_interpretation_t format) {
  return __float22half2_rn(wavetank::Fp8Format(format).decode_pair(bits));
}
