// `__half` and `__half2`: classes, as in ROCm, so that overloads resolve and kernels mangle alike.
#pragma once

#include "hip_runtime.h"

using _Float16_2 = _Float16 __attribute__((ext_vector_type(2)));

struct __half_raw {
  union {
    _Float16 data;
    unsigned short x;
  };
};

struct __half2_raw {
  union {
    struct {
      __half_raw x, y;
    };
    _Float16_2 data;
  };
};

namespace wavetank {

WAVETANK_ANYWHERE bool is_all_true(bool value) { return value; }
template <class Vector> WAVETANK_ANYWHERE bool is_all_true(Vector value) {
  return value.x != 0 && value.y != 0;
}

} // namespace wavetank

#define WAVETANK_HALF_OPERATOR(T, op, assign)                                                      \
  WAVETANK_ANYWHERE T &operator assign(const T &other) {                                           \
    data assign other.data;                                                                        \
    return *this;                                                                                  \
  }                                                                                                \
  friend WAVETANK_ANYWHERE T operator op(const T &a, const T &b) { return T(a) assign b; }

#define WAVETANK_HALF_STEP(T, op, assign)                                                          \
  WAVETANK_ANYWHERE T &operator op() {                                                             \
    data assign _Float16(1);                                                                       \
    return *this;                                                                                  \
  }                                                                                                \
  WAVETANK_ANYWHERE T operator op(int) {                                                           \
    const T previous = *this;                                                                      \
    op *this;                                                                                      \
    return previous;                                                                               \
  }

// As in ROCm, `<=` and `>=` negate the opposite comparison, so they are true for a NaN.
#ifdef __HIP_NO_HALF_OPERATORS__
#define WAVETANK_HALF_OPERATORS(T)
#else
#define WAVETANK_HALF_OPERATORS(T)                                                                 \
  WAVETANK_HALF_OPERATOR(T, +, +=)                                                                 \
  WAVETANK_HALF_OPERATOR(T, -, -=)                                                                 \
  WAVETANK_HALF_OPERATOR(T, *, *=)                                                                 \
  WAVETANK_HALF_OPERATOR(T, /, /=)                                                                 \
  WAVETANK_HALF_STEP(T, ++, +=)                                                                    \
  WAVETANK_HALF_STEP(T, --, -=)                                                                    \
  WAVETANK_ANYWHERE T operator+() const { return *this; }                                          \
  WAVETANK_ANYWHERE T operator-() const {                                                          \
    T result = *this;                                                                              \
    result.data = -result.data;                                                                    \
    return result;                                                                                 \
  }                                                                                                \
  friend WAVETANK_ANYWHERE bool operator==(const T &a, const T &b) {                               \
    return wavetank::is_all_true(a.data == b.data);                                                \
  }                                                                                                \
  friend WAVETANK_ANYWHERE bool operator<(const T &a, const T &b) {                                \
    return wavetank::is_all_true(a.data < b.data);                                                 \
  }                                                                                                \
  friend WAVETANK_ANYWHERE bool operator!=(const T &a, const T &b) { return !(a == b); }           \
  friend WAVETANK_ANYWHERE bool operator>(const T &a, const T &b) { return b < a; }                \
  friend WAVETANK_ANYWHERE bool operator<=(const T &a, const T &b) { return !(b < a); }            \
  friend WAVETANK_ANYWHERE bool operator>=(const T &a, const T &b) { return !(a < b); }
#endif

struct __half {
  union {
    _Float16 data;
    unsigned short bits;
  };

  __half() = default;
  WAVETANK_ANYWHERE constexpr __half(const __half_raw &raw) : data(raw.data) {}
  WAVETANK_ANYWHERE operator __half_raw() const { return {data}; }
  WAVETANK_ANYWHERE operator __half_raw() const volatile { return {data}; }
  // A template, so that it does not make assignment from other types ambiguous.
  template <class T, wavetank::If<__is_same(T, __half_raw)> = 0>
  WAVETANK_ANYWHERE void operator=(const T &raw) volatile {
    data = raw.data;
  }

#ifndef __HIP_NO_HALF_CONVERSIONS__
  template <class T, wavetank::IfArithmetic<T> = 0>
  WAVETANK_ANYWHERE constexpr __half(T value) : data(_Float16(value)) {}
  // For the other small floating-point classes.
  template <class T, wavetank::If<__is_class(T) && __is_convertible(T, float) &&
                                  !__is_convertible(T, __half_raw)> = 0>
  WAVETANK_ANYWHERE explicit __half(const T &value) : data(_Float16(float(value))) {}
  template <class T, wavetank::IfArithmetic<T> = 0> WAVETANK_ANYWHERE operator T() const {
    return T(data);
  }
#endif
  WAVETANK_HALF_OPERATORS(__half)
};

struct __half2 {
  union {
    struct {
      __half x, y;
    };
    _Float16_2 data;
  };

  __half2() = default;
  WAVETANK_ANYWHERE __half2(const __half &low, const __half &high)
      : data{__half_raw(low).data, __half_raw(high).data} {}
  WAVETANK_ANYWHERE __half2(_Float16_2 vector) : data(vector) {}
  WAVETANK_ANYWHERE __half2(const __half2_raw &raw) : data(raw.data) {}
  WAVETANK_ANYWHERE operator _Float16_2() const { return data; }
  WAVETANK_ANYWHERE operator __half2_raw() const { return __builtin_bit_cast(__half2_raw, data); }
  WAVETANK_HALF_OPERATORS(__half2)
};

#ifndef HIP_NO_HALF
using half = __half;
using half2 = __half2;
#endif

namespace wavetank {

// These work when __HIP_NO_HALF_CONVERSIONS__ has removed the converting constructor.
WAVETANK_ANYWHERE __half wrap_half(_Float16 value) { return __half_raw{value}; }
WAVETANK_ANYWHERE __half2 wrap_half(_Float16_2 value) { return value; }

} // namespace wavetank
