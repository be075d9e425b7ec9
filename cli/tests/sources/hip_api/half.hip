// The functions and operators of `__half` and `__half2`.
#include "cases.h"

#include <hip/hip_fp16.h>

// clang-format off
CALL1(__half_as_short, half) CALL1(__half_as_ushort, half) CALL1(__short_as_half, i16) CALL1(__ushort_as_half, u16)
CALL2(make_half2, half, half) CALL2(__halves2half2, half, half) CALL1(__half2half2, half)
CALL1(__low2half, half2) CALL1(__high2half, half2) CALL1(__low2half2, half2) CALL1(__high2half2, half2)
CALL1(__lowhigh2highlow, half2) CALL2(__lows2half2, half2, half2) CALL2(__highs2half2, half2, half2)
CALL1(__float2half, f32) CALL1(__float2half_rn, f32) CALL1(__float2half_rd, f32) CALL1(__float2half_ru, f32)
CALL1(__float2half_rz, f32)
CALL2(__floats2half2_rn, f32, f32) CALL1(__float2half2_rn, f32) CALL1(__float22half2_rn, float2)
CALL1(__half2float, half) CALL1(__low2float, half2) CALL1(__high2float, half2) CALL1(__half22float2, half2)

// One kernel holds the four rounding modes.
#define ROUNDINGS(function, T)                                                                     \
  CASE(call_##function, T, T, T, (store((char *)output + 4096, function##_rn(a)),                  \
       store((char *)output + 8192, function##_rz(a)), store((char *)output + 12288, function##_rd(a)), \
       function##_ru(a)))
#define HALF_CONVERSIONS(name, T) ROUNDINGS(__half2##name, half) ROUNDINGS(__##name##2half, T)
HALF_CONVERSIONS(short, i16) HALF_CONVERSIONS(ushort, u16) HALF_CONVERSIONS(int, i32) HALF_CONVERSIONS(uint, u32)
HALF_CONVERSIONS(ll, i64) HALF_CONVERSIONS(ull, u64)

#define COMPARISONS(name)                                                                          \
  CALL2(__h##name, half, half) CALL2(__h##name##u, half, half)                                     \
  CALL2(__h##name##2, half2, half2) CALL2(__h##name##u2, half2, half2)                             \
  CALL2(__hb##name##2, half2, half2) CALL2(__hb##name##u2, half2, half2)
COMPARISONS(eq) COMPARISONS(ne) COMPARISONS(lt) COMPARISONS(le) COMPARISONS(gt) COMPARISONS(ge)
CALL2(__hmin, half, half) CALL2(__hmax, half, half) CALL2(__hmin_nan, half, half) CALL2(__hmax_nan, half, half)

#define FUNCTIONS(T, suffix)                                                                       \
  CALL2(__hadd##suffix, T, T) CALL2(__hsub##suffix, T, T) CALL2(__hmul##suffix, T, T)              \
  CALL2(__hadd##suffix##_sat, T, T) CALL2(__hsub##suffix##_sat, T, T)                              \
  CALL2(__hmul##suffix##_sat, T, T) CALL2(__h##suffix##div, T, T)                                  \
  CALL3(__hfma##suffix, T, T, T) CALL3(__hfma##suffix##_sat, T, T, T)                              \
  CALL1(__hneg##suffix, T) CALL1(__habs##suffix, T)                                                \
  CALL1(h##suffix##trunc, T) CALL1(h##suffix##ceil, T)                                             \
  CALL1(h##suffix##floor, T) CALL1(h##suffix##rint, T) CALL1(h##suffix##rcp, T)                    \
  CALL1(h##suffix##sqrt, T) CALL1(h##suffix##rsqrt, T) CALL1(h##suffix##exp, T)                    \
  CALL1(h##suffix##exp2, T) CALL1(h##suffix##exp10, T) CALL1(h##suffix##log, T)                    \
  CALL1(h##suffix##log2, T) CALL1(h##suffix##log10, T)                                             \
  CASE(load_##T, T, i32, i32, __ldg(as + b) + __ldca(as + c) + __ldcg(as + 1) + __ldcs(as + 2))    \
  CASE(arithmetic_##T, T, T, T, (a * b + c) / (+a - -b))                                           \
  CASE(assignment_##T, T, T, T, (a += b, a *= c, a -= b, a /= c))                                  \
  CASE(step_##T, T, T, T, (++a * --b * c++) * (c-- * c))                                           \
  CASE(raw_##T, T, i32, i32, T(__##T##_raw(a)))                                                    \
  CASE(equal_##T, T, T, T, a == b) CASE(not_equal_##T, T, T, T, a != b)                            \
  CASE(less_##T, T, T, T, a < b) CASE(less_equal_##T, T, T, T, a <= b)                             \
  CASE(greater_##T, T, T, T, a > b) CASE(greater_equal_##T, T, T, T, a >= b)
FUNCTIONS(half, ) FUNCTIONS(half2, 2)
CALL1(__hisnan, half) CALL1(__hisinf, half)

CASE(half_from_numbers, f32, i32, f64, half(a) + half(b) + half(c))
CASE(half_to_numbers, half, half, half, f32(a) + i32(b) + f64(c))
CASE(half2_elements, half2, half2, i32, half2(a.y, b.x))
CASE(half2_vector, half2, i32, i32, half2(_Float16_2(a) * _Float16(3)))
CASE(mixed_dot, half2, half2, f32, amd_mixed_dot(a, b, c, false))
    // clang-format on

    KERNEL copy_volatile(volatile half *values) {
  values[threadIdx.x] = __half_raw(values[64]);
}
