// The 8-bit floating-point types, alone and packed in twos and fours. Conversions to them saturate.
#pragma once

#include "fp8_conversions.h"

namespace wavetank {

template <__hip_fp8_interpretation_t format> struct Fp8 {
  __hip_fp8_storage_t __x;

  Fp8() = default;
  template <class T, IfArithmetic<T> = 0>
  WAVETANK_ANYWHERE Fp8(T value)
      : __x(__hip_cvt_float_to_fp8(float(value), __HIP_SATFINITE, format)) {}
  WAVETANK_ANYWHERE Fp8(double value)
      : __x(__hip_cvt_double_to_fp8(value, __HIP_SATFINITE, format)) {}
  WAVETANK_ANYWHERE Fp8(__half value) : Fp8(__half2float(value)) {}
  WAVETANK_ANYWHERE Fp8(__hip_bfloat16 value) : Fp8(float(value)) {}

  WAVETANK_ANYWHERE operator float() const { return Fp8Format(format).decode_low_byte(__x); }
  WAVETANK_ANYWHERE explicit operator bool() const { return float(*this) != 0; }
  WAVETANK_ANYWHERE operator __half() const { return __float2half(*this); }
  WAVETANK_ANYWHERE operator __hip_bfloat16() const { return float(*this); }

  // Saturates, and gives 0 for a NaN.
  template <class T, If<__is_integral(T) && !__is_same(T, bool)> = 0>
  WAVETANK_ANYWHERE explicit operator T() const {
    const float value = *this;
    const T low = std::numeric_limits<T>::min(), high = std::numeric_limits<T>::max();
    return value != value ? 0 : value <= float(low) ? low : value >= float(high) ? high : T(value);
  }
};

template <__hip_fp8_interpretation_t format> struct Fp8x2 {
  __hip_fp8x2_storage_t __x;

  Fp8x2() = default;
  WAVETANK_ANYWHERE Fp8x2(float2 v) : __x(__hip_cvt_float2_to_fp8x2(v, __HIP_SATFINITE, format)) {}
  WAVETANK_ANYWHERE Fp8x2(double2 v)
      : __x(__hip_cvt_double2_to_fp8x2(v, __HIP_SATFINITE, format)) {}
  WAVETANK_ANYWHERE Fp8x2(__half2 v) : Fp8x2(__half22float2(v)) {}
  WAVETANK_ANYWHERE Fp8x2(__hip_bfloat162 v) : Fp8x2(__bfloat1622float2(v)) {}

  WAVETANK_ANYWHERE operator float2() const { return Fp8Format(format).decode_pair(__x); }
  WAVETANK_ANYWHERE operator __half2() const { return __hip_cvt_fp8x2_to_halfraw2(__x, format); }
};

template <__hip_fp8_interpretation_t format> struct Fp8x4 {
  __hip_fp8x4_storage_t __x;

  Fp8x4() = default;
  WAVETANK_ANYWHERE Fp8x4(Fp8x2<format> low, Fp8x2<format> high)
      : __x(low.__x | unsigned(high.__x) << 16) {}
  WAVETANK_ANYWHERE Fp8x4(float4 v) : Fp8x4(float2(v.x, v.y), float2(v.z, v.w)) {}
  WAVETANK_ANYWHERE Fp8x4(double4 v) : Fp8x4(double2(v.x, v.y), double2(v.z, v.w)) {}

  WAVETANK_ANYWHERE operator float4() const {
    const float2 low = Fp8Format(format).decode_pair(__x),
                 high = Fp8Format(format).decode_pair(__x >> 16);
    return {low.x, low.y, high.x, high.y};
  }
};

} // namespace wavetank

// Classes and not aliases, so that kernels mangle as in ROCm.
#define WAVETANK_FP8_TYPE(name, Base, format)                                                      \
  struct name : wavetank::Base<format> {                                                           \
    using wavetank::Base<format>::Base;                                                            \
    static constexpr __hip_saturation_t __default_saturation = __HIP_SATFINITE;                    \
    static constexpr __hip_fp8_interpretation_t __default_interpret = format;                      \
  };
#define WAVETANK_FP8_TYPES(suffix, format)                                                         \
  WAVETANK_FP8_TYPE(__hip_fp8_##suffix, Fp8, format)                                               \
  WAVETANK_FP8_TYPE(__hip_fp8x2_##suffix, Fp8x2, format)                                           \
  WAVETANK_FP8_TYPE(__hip_fp8x4_##suffix, Fp8x4, format)
WAVETANK_FP8_TYPES(e4m3, __HIP_E4M3)
WAVETANK_FP8_TYPES(e5m2, __HIP_E5M2)
WAVETANK_FP8_TYPES(e4m3_fnuz, __HIP_E4M3_FNUZ)
WAVETANK_FP8_TYPES(e5m2_fnuz, __HIP_E5M2_FNUZ)
