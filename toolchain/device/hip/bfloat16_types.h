// `__hip_bfloat16` and `__hip_bfloat162`, with their operators.
#pragma once

#include "hip_runtime.h"

struct __hip_bfloat16_raw {
  unsigned short x;
};
struct alignas(4) __hip_bfloat162_raw {
  unsigned short x, y;
};

namespace wavetank {

// A NaN stays a NaN, even if only its low bits were set.
WAVETANK_ANYWHERE unsigned short round_to_bfloat16(float x) {
  unsigned bits = __builtin_bit_cast(unsigned, x);
  if (~bits & 0x7f800000) {
    bits += 0x7fff + (bits >> 16 & 1);
  } else if (bits & 0xffff) {
    bits |= 0x10000;
  }
  return bits >> 16;
}
WAVETANK_ANYWHERE unsigned short truncate_to_bfloat16(float x) {
  const unsigned bits = __builtin_bit_cast(unsigned, x);
  const bool has_nan_in_low_bits = (bits & 0x7f800000) == 0x7f800000 && (bits & 0xffff) != 0;
  return bits >> 16 | has_nan_in_low_bits;
}

WAVETANK_ANYWHERE float widen_bfloat16(unsigned short bits) {
  return __builtin_bit_cast(float, unsigned(bits) << 16);
}

// As in HIP 7, device code leaves the rounding to LLVM. On the host, that would need a runtime
// function that libgcc has only from version 13.
#ifdef __HIP_DEVICE_COMPILE__
template <class T> WAVETANK_ANYWHERE unsigned short encode_bfloat16(T x) {
  return __builtin_bit_cast(unsigned short, __bf16(x));
}
WAVETANK_ANYWHERE float decode_bfloat16(unsigned short bits) {
  return __builtin_bit_cast(__bf16, bits);
}
#else
// Rounds to `float` toward the odd neighbour, so that the second rounding is still correct.
template <class T> WAVETANK_ANYWHERE unsigned short encode_bfloat16(T x) {
  const double exact = double(x), nearest = float(x);
  unsigned bits = __builtin_bit_cast(unsigned, float(x));
  if (__builtin_islessgreater(nearest, exact)) bits = (bits - (fabs(nearest) > fabs(exact))) | 1;
  return round_to_bfloat16(__builtin_bit_cast(float, bits));
}
WAVETANK_ANYWHERE float decode_bfloat16(unsigned short bits) { return widen_bfloat16(bits); }
#endif

} // namespace wavetank

struct __hip_bfloat16 {
  unsigned short bits;

  __hip_bfloat16() = default;
  WAVETANK_ANYWHERE constexpr __hip_bfloat16(const __hip_bfloat16_raw &raw) : bits(raw.x) {}
  WAVETANK_ANYWHERE __hip_bfloat16(float value) : bits(wavetank::encode_bfloat16(value)) {}
  template <class T, wavetank::IfArithmetic<T> = 0>
  WAVETANK_ANYWHERE __hip_bfloat16(T value) : bits(wavetank::encode_bfloat16(value)) {}

  WAVETANK_ANYWHERE operator __hip_bfloat16_raw() const { return {bits}; }
  WAVETANK_ANYWHERE operator __hip_bfloat16_raw() const volatile { return {bits}; }
  template <class T, wavetank::IfArithmetic<T> = 0> WAVETANK_ANYWHERE operator T() const {
    return T(wavetank::decode_bfloat16(bits));
  }
};

struct alignas(4) __hip_bfloat162 {
  __hip_bfloat16 x, y;

  __hip_bfloat162() = default;
  WAVETANK_ANYWHERE constexpr __hip_bfloat162(const __hip_bfloat16 &low, const __hip_bfloat16 &high)
      : x(low), y(high) {}
  WAVETANK_ANYWHERE constexpr __hip_bfloat162(const __hip_bfloat162_raw &raw)
      : x(__hip_bfloat16_raw{raw.x}), y(__hip_bfloat16_raw{raw.y}) {}

  WAVETANK_ANYWHERE operator __hip_bfloat162_raw() const { return {x.bits, y.bits}; }
  WAVETANK_ANYWHERE operator float2() const { return {float(x), float(y)}; }
};

#define WAVETANK_BF16_OPERATOR(op, assign)                                                         \
  WAVETANK_ANYWHERE __hip_bfloat16 operator op(const __hip_bfloat16 &a, const __hip_bfloat16 &b) { \
    return float(a) op float(b);                                                                   \
  }                                                                                                \
  WAVETANK_ANYWHERE __hip_bfloat162 operator op(const __hip_bfloat162 &a,                          \
                                                const __hip_bfloat162 &b) {                        \
    return {a.x op b.x, a.y op b.y};                                                               \
  }                                                                                                \
  WAVETANK_ANYWHERE __hip_bfloat16 &operator assign(__hip_bfloat16 &a, const __hip_bfloat16 &b) {  \
    return a = a op b;                                                                             \
  }                                                                                                \
  WAVETANK_ANYWHERE __hip_bfloat162 &operator assign(__hip_bfloat162 &a,                           \
                                                     const __hip_bfloat162 &b) {                   \
    return a = a op b;                                                                             \
  }
WAVETANK_BF16_OPERATOR(+, +=)
WAVETANK_BF16_OPERATOR(-, -=)
WAVETANK_BF16_OPERATOR(*, *=)
WAVETANK_BF16_OPERATOR(/, /=)

// A pair satisfies a comparison if both elements do.
#define WAVETANK_BF16_COMPARISON_OPERATOR(op)                                                      \
  WAVETANK_ANYWHERE bool operator op(const __hip_bfloat16 &a, const __hip_bfloat16 &b) {           \
    return float(a) op float(b);                                                                   \
  }                                                                                                \
  WAVETANK_ANYWHERE bool operator op(const __hip_bfloat162 &a, const __hip_bfloat162 &b) {         \
    return a.x op b.x && a.y op b.y;                                                               \
  }
WAVETANK_BF16_COMPARISON_OPERATOR(==)
WAVETANK_BF16_COMPARISON_OPERATOR(<)
WAVETANK_BF16_COMPARISON_OPERATOR(<=)
WAVETANK_BF16_COMPARISON_OPERATOR(>)
WAVETANK_BF16_COMPARISON_OPERATOR(>=)

WAVETANK_ANYWHERE __hip_bfloat16 operator-(const __hip_bfloat16 &a) {
  return __hip_bfloat16_raw{(unsigned short)(a.bits ^ 0x8000)};
}
WAVETANK_ANYWHERE __hip_bfloat162 operator-(const __hip_bfloat162 &a) { return {-a.x, -a.y}; }

#define WAVETANK_BF16_STEP(T, op, assign, one)                                                     \
  WAVETANK_ANYWHERE T &operator op(T &a) { return a assign one; }                                  \
  WAVETANK_ANYWHERE T operator op(T &a, int) {                                                     \
    const T previous = a;                                                                          \
    op a;                                                                                          \
    return previous;                                                                               \
  }
#define WAVETANK_BF16_DERIVED_OPERATORS(T, one)                                                    \
  WAVETANK_BF16_STEP(T, ++, +=, one)                                                               \
  WAVETANK_BF16_STEP(T, --, -=, one)                                                               \
  WAVETANK_ANYWHERE T operator+(const T &a) { return a; }                                          \
  WAVETANK_ANYWHERE bool operator!=(const T &a, const T &b) { return !(a == b); }
WAVETANK_BF16_DERIVED_OPERATORS(__hip_bfloat16, __hip_bfloat16(1))
WAVETANK_BF16_DERIVED_OPERATORS(__hip_bfloat162, __hip_bfloat162(1, 1))
