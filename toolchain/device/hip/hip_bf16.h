// HIP's functions of `__hip_bfloat16` and `__hip_bfloat162`. They compute in `float`. Their shuffles
// and `__ldg` are the generic ones.
#pragma once

#include "bfloat16_types.h"

#define HIPRT_ZERO_BF16 __ushort_as_bfloat16(0)
#define HIPRT_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define HIPRT_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define HIPRT_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define HIPRT_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define HIPRT_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define HIPRT_NAN_BF16 __ushort_as_bfloat16(0x7fff)

#define WAVETANK_BF16 WAVETANK_ANYWHERE __hip_bfloat16
#define WAVETANK_BF16_PAIR WAVETANK_ANYWHERE __hip_bfloat162

WAVETANK_ANYWHERE unsigned short __bfloat16_as_ushort(__hip_bfloat16 x) { return x.bits; }
WAVETANK_ANYWHERE short __bfloat16_as_short(__hip_bfloat16 x) { return short(x.bits); }
WAVETANK_BF16 __ushort_as_bfloat16(unsigned short bits) { return __hip_bfloat16_raw{bits}; }
WAVETANK_BF16 __short_as_bfloat16(short bits) { return __ushort_as_bfloat16(bits); }

WAVETANK_BF16 __float2bfloat16(float x) { return x; }
WAVETANK_BF16 __double2bfloat16(double x) { return x; }
WAVETANK_BF16_PAIR __float22bfloat162_rn(float2 v) { return {v.x, v.y}; }
WAVETANK_ANYWHERE float __bfloat162float(__hip_bfloat16 x) { return x; }
WAVETANK_ANYWHERE float __low2float(__hip_bfloat162 v) { return v.x; }
WAVETANK_ANYWHERE float __high2float(__hip_bfloat162 v) { return v.y; }
WAVETANK_ANYWHERE float2 __bfloat1622float2(__hip_bfloat162 v) { return v; }

// Only CUDA and later versions of HIP have these, so sources often define them. Theirs take
// precedence over templates.
template <class = void> WAVETANK_BF16 __float2bfloat16_rn(float x) { return x; }
template <class = void> WAVETANK_BF16 __int2bfloat16_rn(int x) { return x; }
template <class = void> WAVETANK_BF16_PAIR __float2bfloat162_rn(float x) { return {x, x}; }
template <class = void> WAVETANK_BF16_PAIR __floats2bfloat162_rn(float low, float high) {
  return {low, high};
}

WAVETANK_BF16 __low2bfloat16(__hip_bfloat162 v) { return v.x; }
WAVETANK_BF16 __high2bfloat16(__hip_bfloat162 v) { return v.y; }
WAVETANK_BF16_PAIR __bfloat162bfloat162(__hip_bfloat16 x) { return {x, x}; }
WAVETANK_BF16_PAIR __halves2bfloat162(__hip_bfloat16 low, __hip_bfloat16 high) {
  return {low, high};
}
WAVETANK_BF16_PAIR __low2bfloat162(__hip_bfloat162 v) { return {v.x, v.x}; }
WAVETANK_BF16_PAIR __high2bfloat162(__hip_bfloat162 v) { return {v.y, v.y}; }
WAVETANK_BF16_PAIR __lowhigh2highlow(__hip_bfloat162 v) { return {v.y, v.x}; }
WAVETANK_BF16_PAIR __lows2bfloat162(__hip_bfloat162 a, __hip_bfloat162 b) { return {a.x, b.x}; }
WAVETANK_BF16_PAIR __highs2bfloat162(__hip_bfloat162 a, __hip_bfloat162 b) { return {a.y, b.y}; }

// `value` is an expression of the `float`s a and b.
#define WAVETANK_BF16_BINARY(name, pair_name, value)                                               \
  WAVETANK_BF16 name(__hip_bfloat16 left, __hip_bfloat16 right) {                                  \
    const float a = left, b = right;                                                               \
    return value;                                                                                  \
  }                                                                                                \
  WAVETANK_BF16_PAIR pair_name(__hip_bfloat162 a, __hip_bfloat162 b) {                             \
    return {name(a.x, b.x), name(a.y, b.y)};                                                       \
  }
WAVETANK_BF16_BINARY(__hadd, __hadd2, a + b)
WAVETANK_BF16_BINARY(__hsub, __hsub2, a - b)
WAVETANK_BF16_BINARY(__hmul, __hmul2, (a * b))
WAVETANK_BF16_BINARY(__hdiv, __h2div, a / b)
WAVETANK_BF16_BINARY(__hmin, __hmin2, __builtin_fminf(a, b))
WAVETANK_BF16_BINARY(__hmax, __hmax2, __builtin_fmaxf(a, b))

WAVETANK_BF16 __hneg(__hip_bfloat16 x) { return -x; }
WAVETANK_BF16 __habs(__hip_bfloat16 x) { return __ushort_as_bfloat16(x.bits & 0x7fff); }
WAVETANK_BF16 __hfma(__hip_bfloat16 a, __hip_bfloat16 b, __hip_bfloat16 c) {
  return __builtin_fmaf(a, b, c);
}
WAVETANK_BF16_PAIR __hneg2(__hip_bfloat162 v) { return -v; }
WAVETANK_BF16_PAIR __habs2(__hip_bfloat162 v) { return {__habs(v.x), __habs(v.y)}; }
WAVETANK_BF16_PAIR __hfma2(__hip_bfloat162 a, __hip_bfloat162 b, __hip_bfloat162 c) {
  return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}

// A comparison of pairs gives 1 or 0 in each element, and its `__hb` form whether both are 1.
#define WAVETANK_BF16_COMPARISON(name, condition)                                                  \
  WAVETANK_ANYWHERE bool __h##name(__hip_bfloat16 left, __hip_bfloat16 right) {                    \
    const float a = left, b = right;                                                               \
    return condition;                                                                              \
  }                                                                                                \
  WAVETANK_BF16_PAIR __h##name##2(__hip_bfloat162 a, __hip_bfloat162 b) {                          \
    return {float(__h##name(a.x, b.x)), float(__h##name(a.y, b.y))};                               \
  }                                                                                                \
  WAVETANK_ANYWHERE bool __hb##name##2(__hip_bfloat162 a, __hip_bfloat162 b) {                     \
    return __h##name(a.x, b.x) && __h##name(a.y, b.y);                                             \
  }
// The `u` forms are true for a NaN. As in ROCm, so is `__hne`.
#define WAVETANK_BF16_COMPARISONS(name, condition, unordered_condition)                            \
  WAVETANK_BF16_COMPARISON(name, condition)                                                        \
  WAVETANK_BF16_COMPARISON(name##u, unordered_condition)
WAVETANK_BF16_COMPARISONS(eq, a == b, !(a < b) && !(a > b))
WAVETANK_BF16_COMPARISONS(ne, a != b, !(a == b))
WAVETANK_BF16_COMPARISONS(lt, a < b, !(a >= b))
WAVETANK_BF16_COMPARISONS(le, a <= b, !(a > b))
WAVETANK_BF16_COMPARISONS(gt, a > b, !(a <= b))
WAVETANK_BF16_COMPARISONS(ge, a >= b, !(a < b))

WAVETANK_ANYWHERE int __hisinf(__hip_bfloat16 x) { return __habs(x).bits == 0x7f80; }
WAVETANK_ANYWHERE bool __hisnan(__hip_bfloat16 x) { return __habs(x).bits > 0x7f80; }
WAVETANK_BF16_PAIR __hisnan2(__hip_bfloat162 v) {
  return {float(__hisnan(v.x)), float(__hisnan(v.y))};
}

#ifdef __HIP__

#define WAVETANK_BF16_FUNCTION(name, function)                                                     \
  WAVETANK_DEVICE __hip_bfloat16 h##name(__hip_bfloat16 x) { return function(float(x)); }          \
  WAVETANK_DEVICE __hip_bfloat162 h2##name(__hip_bfloat162 v) {                                    \
    return {h##name(v.x), h##name(v.y)};                                                           \
  }
WAVETANK_BF16_FUNCTION(ceil, ceilf)
WAVETANK_BF16_FUNCTION(floor, floorf)
WAVETANK_BF16_FUNCTION(rint, rintf)
WAVETANK_BF16_FUNCTION(trunc, truncf)
WAVETANK_BF16_FUNCTION(rcp, __frcp_rn)
WAVETANK_BF16_FUNCTION(sqrt, sqrtf)
WAVETANK_BF16_FUNCTION(rsqrt, rsqrtf)
WAVETANK_BF16_FUNCTION(exp, expf)
WAVETANK_BF16_FUNCTION(exp2, exp2f)
WAVETANK_BF16_FUNCTION(exp10, exp10f)
WAVETANK_BF16_FUNCTION(log, logf)
WAVETANK_BF16_FUNCTION(log2, log2f)
WAVETANK_BF16_FUNCTION(log10, log10f)
WAVETANK_BF16_FUNCTION(sin, sinf)
WAVETANK_BF16_FUNCTION(cos, cosf)

WAVETANK_DEVICE __hip_bfloat162 unsafeAtomicAdd(__hip_bfloat162 *address, __hip_bfloat162 value) {
#if __has_builtin(__builtin_amdgcn_flat_atomic_fadd_v2bf16)
  const auto addend = __builtin_bit_cast(wavetank::Short2, value);
  return __builtin_bit_cast(__hip_bfloat162, __builtin_amdgcn_flat_atomic_fadd_v2bf16(
                                                 (wavetank::Short2 *)address, addend));
#else
  auto *dword = (unsigned *)address;
  for (unsigned bits = wavetank::load_relaxed(dword);;) {
    const auto previous = __builtin_bit_cast(__hip_bfloat162, bits);
    if (wavetank::compare_and_swap(dword, bits, __builtin_bit_cast(unsigned, previous + value)))
      return previous;
  }
#endif
}

// Updates the whole dword. Adding -0 leaves its other element as it is.
WAVETANK_DEVICE __hip_bfloat16 unsafeAtomicAdd(__hip_bfloat16 *address, __hip_bfloat16 value) {
  const bool is_high = uintptr_t(address) & 2;
  const __hip_bfloat16 zero = HIPRT_NEG_ZERO_BF16;
  const __hip_bfloat162 previous = unsafeAtomicAdd(
      (__hip_bfloat162 *)(address - is_high), {is_high ? zero : value, is_high ? value : zero});
  return is_high ? previous.y : previous.x;
}

// Templates, because sources often define these too.
template <class = void>
WAVETANK_DEVICE __hip_bfloat16 atomicAdd(__hip_bfloat16 *address, __hip_bfloat16 value) {
  return unsafeAtomicAdd(address, value);
}
template <class = void>
WAVETANK_DEVICE __hip_bfloat162 atomicAdd(__hip_bfloat162 *address, __hip_bfloat162 value) {
  return unsafeAtomicAdd(address, value);
}

#endif
