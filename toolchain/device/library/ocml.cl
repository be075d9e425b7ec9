// The functions of ROCm's OCML that clang's and AMD's HIP headers call, in terms of OpenCL's.

#define DEFINE(type, suffix, name, parameters, value)                                              \
  __attribute__((always_inline)) type __ocml_##name##_##suffix parameters { return value; }
#define UNARY(T, S, name) DEFINE(T, S, name, (T x), name(x))
#define BINARY(T, S, name) DEFINE(T, S, name, (T x, T y), name(x, y))

// clang-format off
#define OCML(T, S)                                                                                \
  UNARY(T, S, acos) UNARY(T, S, acosh) UNARY(T, S, asin) UNARY(T, S, asinh) UNARY(T, S, atan)     \
  UNARY(T, S, atanh) UNARY(T, S, cbrt) UNARY(T, S, cos) UNARY(T, S, cosh) UNARY(T, S, cospi)      \
  UNARY(T, S, erf) UNARY(T, S, erfc) UNARY(T, S, exp) UNARY(T, S, exp10) UNARY(T, S, exp2)        \
  UNARY(T, S, expm1) UNARY(T, S, lgamma) UNARY(T, S, log) UNARY(T, S, log10) UNARY(T, S, log1p)   \
  UNARY(T, S, log2) UNARY(T, S, logb) UNARY(T, S, sin) UNARY(T, S, sinh)                          \
  UNARY(T, S, sinpi) UNARY(T, S, sqrt) UNARY(T, S, tan) UNARY(T, S, tanh) UNARY(T, S, tgamma)     \
  BINARY(T, S, atan2) BINARY(T, S, fmod) BINARY(T, S, hypot)                                      \
  BINARY(T, S, nextafter) BINARY(T, S, pow) BINARY(T, S, remainder)                               \
  DEFINE(T, S, fdim, (T x, T y), x <= y ? 0 : x - y)                                              \
  DEFINE(int, S, ilogb, (T x), ilogb(x))                                                          \
  DEFINE(T, S, pown, (T x, int n), pown(x, n))                                                    \
  DEFINE(T, S, modf, (T x, private T *whole), modf(x, whole))                                     \
  DEFINE(T, S, remquo, (T x, T y, private int *quotient), remquo(x, y, quotient))                 \
  DEFINE(T, S, sincos, (T x, private T *cosine), sincos(x, cosine))                               \
  DEFINE(T, S, sincospi, (T x, private T *cosine), (*cosine = cospi(x), sinpi(x)))                \
  DEFINE(T, S, ncdf, (T x), erfc(-x * (T)M_SQRT1_2) / 2)                                          \
  DEFINE(T, S, rcbrt, (T x), 1 / cbrt(x))                                                         \
  DEFINE(T, S, rhypot, (T x, T y), 1 / hypot(x, y))                                               \
  DEFINE(T, S, len3, (T x, T y, T z), length((T##3)(x, y, z)))                                    \
  DEFINE(T, S, len4, (T x, T y, T z, T w), length((T##4)(x, y, z, w)))                            \
  DEFINE(T, S, rlen3, (T x, T y, T z), 1 / length((T##3)(x, y, z)))                               \
  DEFINE(T, S, rlen4, (T x, T y, T z, T w), 1 / length((T##4)(x, y, z, w)))
// clang-format on

OCML(float, f32)
OCML(double, f64)
UNARY(float, f32, native_cos)
UNARY(float, f32, native_sin)
DEFINE(float, f32, native_sqrt, (float x), __builtin_sqrtf(x))

// The instruction flushes denormals, so they are scaled up first, unless the mode flushes them too.
__attribute__((always_inline)) float __ocml_rsqrt_f32(float x) {
  if (__builtin_isfpclass(__builtin_canonicalizef(0x1p-149F), __FPCLASS_POSZERO))
    return __builtin_amdgcn_rsqf(x);
  const bool is_denormal = x < FLT_MIN;
  const float root = __builtin_amdgcn_rsqf(is_denormal ? x * 0x1p24F : x);
  return is_denormal ? root * 0x1p12F : root;
}

// Refines the instruction's estimate by the series (1 - e)^(-1/2) = 1 + e/2 + 3e^2/8 + ...
__attribute__((always_inline)) double __ocml_rsqrt_f64(double x) {
  const double estimate = __builtin_amdgcn_rsq(x);
  const double error = __builtin_fma(estimate * -x, estimate, 1);
  const double root = __builtin_fma(estimate * error, __builtin_fma(error, 0.375, 0.5), estimate);
  return __builtin_isfpclass(estimate, __FPCLASS_POSNORMAL | __FPCLASS_POSSUBNORMAL) ? root
                                                                                     : estimate;
}

// Clang's headers use its builtins for these, and only AMD's call the library.
#define BASIC(T, S, name, value) DEFINE(T, S, name, (T x), value)
#define ELEMENTWISE(T, S, name) BASIC(T, S, name, __builtin_elementwise_##name(x))
// clang-format off
#define ROUNDING(T, S)                                                                            \
  ELEMENTWISE(T, S, ceil) ELEMENTWISE(T, S, floor) ELEMENTWISE(T, S, rint) ELEMENTWISE(T, S, trunc) \
  BASIC(T, S, fabs, __builtin_elementwise_abs(x))                                                 \
  DEFINE(T, S, fma, (T x, T y, T z), __builtin_elementwise_fma(x, y, z))
#define HALF(name)                                                                                \
  BASIC(half, f16, name, name((float)x))                                                          \
  BASIC(half2, 2f16, name, (half2)(__ocml_##name##_f16(x.x), __ocml_##name##_f16(x.y)))
ROUNDING(half, f16) ROUNDING(half2, 2f16) ROUNDING(float, f32) ROUNDING(double, f64)
HALF(cos) HALF(sin) HALF(exp) HALF(exp2) HALF(exp10) HALF(log) HALF(log2) HALF(log10) HALF(sqrt) HALF(rsqrt)
DEFINE(half, f16, fmin, (half x, half y), __builtin_fminf16(x, y))
DEFINE(half, f16, fmax, (half x, half y), __builtin_fmaxf16(x, y))
DEFINE(half, f16, pown, (half x, int n), pown((float)x, n))
DEFINE(int, f16, isinf, (half x), __builtin_isinf(x))
DEFINE(int, f16, isnan, (half x), __builtin_isnan(x))
// clang-format on
