// HIP's functions of `__half` and `__half2`. Their shuffles and `__ldg` are the generic ones.
#pragma once

#include "half_types.h"

#define HIPRT_ZERO_FP16 __ushort_as_half(0)
#define HIPRT_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define HIPRT_ONE_FP16 __ushort_as_half(0x3c00)
#define HIPRT_MIN_DENORM_FP16 __ushort_as_half(1)
#define HIPRT_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define HIPRT_INF_FP16 __ushort_as_half(0x7c00)
#define HIPRT_NAN_FP16 __ushort_as_half(0x7fff)

#define WAVETANK_HALF_BIT_CASTS(name, Integer)                                                     \
  WAVETANK_ANYWHERE Integer __half_as_##name(__half x) {                                           \
    return __builtin_bit_cast(Integer, x.data);                                                    \
  }                                                                                                \
  WAVETANK_ANYWHERE __half __##name##_as_half(Integer x) {                                         \
    return wavetank::wrap_half(__builtin_bit_cast(_Float16, x));                                   \
  }
WAVETANK_HALF_BIT_CASTS(short, short)
WAVETANK_HALF_BIT_CASTS(ushort, unsigned short)

WAVETANK_ANYWHERE __half2 make_half2(__half low, __half high) { return {low, high}; }
WAVETANK_ANYWHERE __half2 __halves2half2(__half low, __half high) { return {low, high}; }
WAVETANK_ANYWHERE __half2 __half2half2(__half x) { return {x, x}; }
WAVETANK_ANYWHERE __half __low2half(__half2 v) { return wavetank::wrap_half(v.data.x); }
WAVETANK_ANYWHERE __half __high2half(__half2 v) { return wavetank::wrap_half(v.data.y); }
WAVETANK_ANYWHERE __half2 __low2half2(__half2 v) { return _Float16_2{v.data.x, v.data.x}; }
WAVETANK_ANYWHERE __half2 __high2half2(__half2 v) { return _Float16_2{v.data.y, v.data.y}; }
WAVETANK_ANYWHERE __half2 __lowhigh2highlow(__half2 v) { return v.data.yx; }
WAVETANK_ANYWHERE __half2 __lows2half2(__half2 a, __half2 b) {
  return _Float16_2{a.data.x, b.data.x};
}
WAVETANK_ANYWHERE __half2 __highs2half2(__half2 a, __half2 b) {
  return _Float16_2{a.data.y, b.data.y};
}

WAVETANK_ANYWHERE __half __float2half(float x) { return wavetank::wrap_half(_Float16(x)); }
WAVETANK_ANYWHERE __half __float2half_rn(float x) { return __float2half(x); }
WAVETANK_ANYWHERE __half2 __floats2half2_rn(float low, float high) {
  return _Float16_2{_Float16(low), _Float16(high)};
}
WAVETANK_ANYWHERE __half2 __float2half2_rn(float x) { return __floats2half2_rn(x, x); }
WAVETANK_ANYWHERE __half2 __float22half2_rn(float2 v) { return __floats2half2_rn(v.x, v.y); }
WAVETANK_ANYWHERE float __half2float(__half x) { return x.data; }
WAVETANK_ANYWHERE float __low2float(__half2 v) { return v.data.x; }
WAVETANK_ANYWHERE float __high2float(__half2 v) { return v.data.y; }
WAVETANK_ANYWHERE float2 __half22float2(__half2 v) { return {v.data.x, v.data.y}; }

namespace wavetank {

// Converts between sign-magnitude bits and two's complement, in which adjacent values differ by 1.
WAVETANK_ANYWHERE short convert_ordinal(short bits) {
  const short negated = short(-32768 - bits);
  return bits < 0 ? negated : bits;
}

// The neighbour of `x` in `direction`, which is 1 or -1. An infinity has none beyond it.
template <int direction> WAVETANK_ANYWHERE _Float16 get_neighbour(_Float16 x) {
  const _Float16 limit = direction * __builtin_inff16();
  const short ordinal = convert_ordinal(__builtin_bit_cast(short, x));
  short bits =
      convert_ordinal(short(ordinal + (__builtin_islessgreater(x, limit) ? direction : 0)));
  if (direction > 0 && ordinal == -1) bits = -32768; // Rising to zero keeps the sign.
  return __builtin_bit_cast(_Float16, bits);
}

WAVETANK_ANYWHERE _Float16 step_toward_zero(_Float16 x) {
  const short bits = __builtin_bit_cast(short, x), ordinal = convert_ordinal(bits);
  short result = convert_ordinal(short(ordinal + short(ordinal >= 0 ? -1 : 1)));
  result = ordinal != -1 ? result : short(-32768);
  result = __builtin_isnan(x) ? bits : result;
  const bool is_zero = (bits == 0) | (x == 0);
  return is_zero ? _Float16(0) : __builtin_bit_cast(_Float16, result);
}

} // namespace wavetank

// Directed rounding: round to nearest, and step back if that passed `x`.
WAVETANK_ANYWHERE __half __float2half_rd(float x) {
  const _Float16 nearest = _Float16(x), below = wavetank::get_neighbour<-1>(nearest);
  return wavetank::wrap_half(x < nearest ? below : nearest);
}
WAVETANK_ANYWHERE __half __float2half_ru(float x) {
  const _Float16 nearest = _Float16(x), above = wavetank::get_neighbour<1>(nearest);
  return wavetank::wrap_half(x > nearest ? above : nearest);
}
WAVETANK_ANYWHERE __half __float2half_rz(float x) {
  const float magnitude = __builtin_fabsf(x);
  const _Float16 nearest = _Float16(x), nearest_magnitude = __builtin_fabsf16(nearest);
  const _Float16 smaller = wavetank::step_toward_zero(nearest);
  return wavetank::wrap_half(magnitude < nearest_magnitude ? smaller : nearest);
}

// ROCm ignores the suffix: conversions to integers truncate, and those to half round to nearest.
#define WAVETANK_HALF_CONVERSION(name, Integer, suffix)                                            \
  WAVETANK_ANYWHERE Integer __half2##name##suffix(__half x) { return (Integer)x.data; }            \
  WAVETANK_ANYWHERE __half __##name##2half##suffix(Integer x) {                                    \
    return wavetank::wrap_half(_Float16(x));                                                       \
  }
#define WAVETANK_HALF_CONVERSIONS(name, Integer)                                                   \
  WAVETANK_HALF_CONVERSION(name, Integer, _rn)                                                     \
  WAVETANK_HALF_CONVERSION(name, Integer, _rz)                                                     \
  WAVETANK_HALF_CONVERSION(name, Integer, _rd)                                                     \
  WAVETANK_HALF_CONVERSION(name, Integer, _ru)
WAVETANK_HALF_CONVERSIONS(short, short)
WAVETANK_HALF_CONVERSIONS(ushort, unsigned short)
WAVETANK_HALF_CONVERSIONS(int, int)
WAVETANK_HALF_CONVERSIONS(uint, unsigned)
WAVETANK_HALF_CONVERSIONS(ll, long long)
WAVETANK_HALF_CONVERSIONS(ull, unsigned long long)

// The cache hints change nothing in ROCm.
#define WAVETANK_HALF_LOAD(name)                                                                   \
  WAVETANK_DEVICE __half name(const __half *address) { return *address; }                          \
  WAVETANK_DEVICE __half2 name(const __half2 *address) { return *address; }
WAVETANK_HALF_LOAD(__ldca)
WAVETANK_HALF_LOAD(__ldcg)
WAVETANK_HALF_LOAD(__ldcs)

// A comparison of `__half2` gives 1 or 0 in each element.
#define WAVETANK_HALF_COMPARISON(name, condition)                                                  \
  WAVETANK_ANYWHERE bool __h##name(__half left, __half right) {                                    \
    const _Float16 a = left.data, b = right.data;                                                  \
    return condition;                                                                              \
  }                                                                                                \
  WAVETANK_ANYWHERE __half2 __h##name##2(__half2 left, __half2 right) {                            \
    const _Float16_2 a = left.data, b = right.data;                                                \
    return __builtin_convertvector(-(condition), _Float16_2);                                      \
  }

// The `u` forms are true for a NaN. As in ROCm, so are `__hne` and `__hbne2`, and the other
// `__hb*u2` functions are not.
#define WAVETANK_HALF_COMPARISONS(name, condition, unordered_condition)                            \
  WAVETANK_HALF_COMPARISON(name, condition)                                                        \
  WAVETANK_HALF_COMPARISON(name##u, unordered_condition)                                           \
  WAVETANK_ANYWHERE bool __hb##name##2(__half2 a, __half2 b) {                                     \
    return wavetank::is_all_true(__h##name##2(a, b).data);                                         \
  }                                                                                                \
  WAVETANK_ANYWHERE bool __hb##name##u2(__half2 a, __half2 b) { return __hb##name##2(a, b); }
WAVETANK_HALF_COMPARISONS(eq, a == b, !(a < b) && !(a > b))
WAVETANK_HALF_COMPARISONS(ne, a != b, !(a == b))
WAVETANK_HALF_COMPARISONS(lt, a < b, !(a >= b))
WAVETANK_HALF_COMPARISONS(le, a <= b, !(a > b))
WAVETANK_HALF_COMPARISONS(gt, a > b, !(a <= b))
WAVETANK_HALF_COMPARISONS(ge, a >= b, !(a < b))

#define WAVETANK_HALF_CLASS(name)                                                                  \
  WAVETANK_ANYWHERE bool __h##name(__half x) { return __builtin_##name(x.data); }                  \
  WAVETANK_ANYWHERE __half2 __h##name##2(__half2 v) {                                              \
    return _Float16_2{_Float16(__h##name(__low2half(v))), _Float16(__h##name(__high2half(v)))};    \
  }
WAVETANK_HALF_CLASS(isnan)
WAVETANK_HALF_CLASS(isinf)

#define WAVETANK_HALF_EXTREMUM(name)                                                               \
  WAVETANK_ANYWHERE __half __h##name(__half a, __half b) {                                         \
    return wavetank::wrap_half(__builtin_f##name##f16(a.data, b.data));                            \
  }                                                                                                \
  WAVETANK_ANYWHERE __half __h##name##_nan(__half a, __half b) {                                   \
    const bool is_a_number = a.data == a.data, is_b_number = b.data == b.data;                     \
    const _Float16 extremum = __h##name(a, b).data, x = a.data, y = b.data;                        \
    const _Float16 result = is_b_number ? extremum : y;                                            \
    return wavetank::wrap_half(is_a_number ? result : x);                                          \
  }
WAVETANK_HALF_EXTREMUM(min)
WAVETANK_HALF_EXTREMUM(max)

namespace wavetank {

// Clamps to [0, 1]. As in ROCm, a NaN stays a NaN.
WAVETANK_ANYWHERE __half saturate(__half x) {
  const _Float16 value = x.data, at_most_one = value > 1 ? _Float16(1) : value;
  return wrap_half(value < 0 ? _Float16(0) : at_most_one);
}
WAVETANK_ANYWHERE __half2 saturate(__half2 v) {
  return {saturate(__low2half(v)), saturate(__high2half(v))};
}

} // namespace wavetank

// The `_rn` forms are never contracted into a fused multiply-add.
#define WAVETANK_HALF_BINARY(T, name, op)                                                          \
  WAVETANK_ANYWHERE T name(T a, T b) { return wavetank::wrap_half(a.data op b.data); }             \
  WAVETANK_ANYWHERE T name##_sat(T a, T b) { return wavetank::saturate(name(a, b)); }              \
  WAVETANK_ANYWHERE T name##_rn(T a, T b) {                                                        \
    _Pragma("clang fp contract(off)") return wavetank::wrap_half(a.data op b.data);                \
  }

#define WAVETANK_HALF_UNARY(T, name, builtin)                                                      \
  WAVETANK_ANYWHERE T name(T x) {                                                                  \
    return wavetank::wrap_half(__builtin_elementwise_##builtin(x.data));                           \
  }

#define WAVETANK_HALF_ARITHMETIC(T, suffix)                                                        \
  WAVETANK_HALF_BINARY(T, __hadd##suffix, +)                                                       \
  WAVETANK_HALF_BINARY(T, __hsub##suffix, -)                                                       \
  WAVETANK_HALF_BINARY(T, __hmul##suffix, *)                                                       \
  WAVETANK_HALF_UNARY(T, __habs##suffix, abs)                                                      \
  WAVETANK_HALF_UNARY(T, h##suffix##trunc, trunc)                                                  \
  WAVETANK_HALF_UNARY(T, h##suffix##ceil, ceil)                                                    \
  WAVETANK_HALF_UNARY(T, h##suffix##floor, floor)                                                  \
  WAVETANK_HALF_UNARY(T, h##suffix##rint, rint)                                                    \
  WAVETANK_ANYWHERE T __h##suffix##div(T a, T b) { return wavetank::wrap_half(a.data / b.data); }  \
  WAVETANK_ANYWHERE T h##suffix##rcp(T x) { return wavetank::wrap_half(_Float16(1) / x.data); }    \
  WAVETANK_ANYWHERE T __hneg##suffix(T x) { return wavetank::wrap_half(-x.data); }                 \
  WAVETANK_ANYWHERE T __hfma##suffix(T a, T b, T c) {                                              \
    return wavetank::wrap_half(__builtin_elementwise_fma(a.data, b.data, c.data));                 \
  }                                                                                                \
  WAVETANK_ANYWHERE T __hfma##suffix##_sat(T a, T b, T c) {                                        \
    return wavetank::saturate(__hfma##suffix(a, b, c));                                            \
  }
WAVETANK_HALF_ARITHMETIC(__half, )
WAVETANK_HALF_ARITHMETIC(__half2, 2)

#ifdef __HIP__

// Functions that no packed instruction computes. `value` is an expression of the `_Float16` x.
#define WAVETANK_HALF_FUNCTION(name, value)                                                        \
  WAVETANK_DEVICE __half h##name(__half operand) {                                                 \
    const _Float16 x = operand.data;                                                               \
    return wavetank::wrap_half(_Float16(value));                                                   \
  }                                                                                                \
  WAVETANK_DEVICE __half2 h2##name(__half2 v) {                                                    \
    return _Float16_2{h##name(__low2half(v)).data, h##name(__high2half(v)).data};                  \
  }
WAVETANK_HALF_FUNCTION(sqrt, __builtin_sqrtf16(x))
WAVETANK_HALF_FUNCTION(rsqrt, 1 / __builtin_sqrtf16(x))
WAVETANK_HALF_FUNCTION(exp2, __builtin_exp2f16(x))
WAVETANK_HALF_FUNCTION(log2, __builtin_log2f16(x))
WAVETANK_HALF_FUNCTION(exp, __builtin_amdgcn_exp2f(x * 1.44269504F))
WAVETANK_HALF_FUNCTION(exp10, __builtin_amdgcn_exp2f(x * 3.32192809F))
WAVETANK_HALF_FUNCTION(log, __builtin_amdgcn_logf(x) * 0.693147181F)
WAVETANK_HALF_FUNCTION(log10, __builtin_amdgcn_logf(x) * 0.301029996F)
WAVETANK_HALF_FUNCTION(sin, sinf(x))
WAVETANK_HALF_FUNCTION(cos, cosf(x))

// `a.x * b.x + a.y * b.y + c`. ROCm sets the instruction's clamp bit whatever `saturate` is.
WAVETANK_DEVICE float amd_mixed_dot(__half2 a, __half2 b, float c, bool /*saturate*/) {
#if __has_builtin(__builtin_amdgcn_fdot2)
  return __builtin_amdgcn_fdot2(a.data, b.data, c, true);
#else
  return __high2float(a) * __high2float(b) + (__low2float(a) * __low2float(b) + c);
#endif
}

WAVETANK_DEVICE __half2 unsafeAtomicAdd(__half2 *address, __half2 value) {
#if __has_builtin(__builtin_amdgcn_flat_atomic_fadd_v2f16)
  return __builtin_amdgcn_flat_atomic_fadd_v2f16((_Float16_2 *)address, value.data);
#else
  auto *dword = (unsigned *)address;
  unsigned bits = wavetank::load_relaxed(dword);
  const auto try_add = [&] {
    const _Float16_2 sum = __builtin_bit_cast(_Float16_2, bits) + value.data;
    return wavetank::compare_and_swap(dword, bits, __builtin_bit_cast(unsigned, sum));
  };
  // ROCm's loop has its first attempt peeled.
  if (!try_add())
    while (!try_add()) {
    }
  return __builtin_bit_cast(_Float16_2, bits);
#endif
}

// Updates the whole dword, adding zero to its other element.
WAVETANK_DEVICE __half unsafeAtomicAdd(__half *address, __half value) {
  const uintptr_t pair_address = uintptr_t(address) & ~uintptr_t(3);
  const bool is_low = pair_address == uintptr_t(address);
  const __half2 addend = is_low ? __half2(value, HIPRT_ZERO_FP16) : __half2(HIPRT_ZERO_FP16, value);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): ROCm's code is a flat access for this reason.
  const __half2 previous = unsafeAtomicAdd((__half2 *)pair_address, addend);
  return is_low ? __low2half(previous) : __high2half(previous);
}

// HIP 7.1 has no such overload, so sources often define it. Theirs takes precedence over a template.
template <class = void> WAVETANK_DEVICE __half atomicAdd(__half *address, __half value) {
  return wavetank::wrap_half(atomicAdd(&address->data, value.data));
}

#endif
