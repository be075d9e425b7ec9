// `float4` and its kin, with ROCm's sizes, alignments and element-wise arithmetic.
#pragma once

#include "hip_common.h"

#define WAVETANK_ELEMENTS_1(T)                                                                     \
  {                                                                                                \
    T x;                                                                                           \
  }
#define WAVETANK_ELEMENTS_2(T)                                                                     \
  {                                                                                                \
    T x, y;                                                                                        \
  }                                                                                                \
  __align__(2 * sizeof(T))
#define WAVETANK_ELEMENTS_3(T)                                                                     \
  {                                                                                                \
    T x, y, z;                                                                                     \
  }
#define WAVETANK_ELEMENTS_4(T)                                                                     \
  {                                                                                                \
    T x, y, z, w;                                                                                  \
  }                                                                                                \
  __align__(4 * sizeof(T))

#ifdef __cplusplus

#include "traits.h"

namespace wavetank {

template <class T, unsigned N> struct Elements;
template <class T> struct Elements<T, 1> WAVETANK_ELEMENTS_1(T);
template <class T> struct Elements<T, 2> WAVETANK_ELEMENTS_2(T);
template <class T> struct Elements<T, 3> WAVETANK_ELEMENTS_3(T);
template <class T> struct Elements<T, 4> WAVETANK_ELEMENTS_4(T);

// As a parameter, this takes the one implicit conversion: `float4 v = {0}` compiles, and
// `float4 v = 0` does not.
template <class T> struct Scalar {
  T value;
  template <class U, If<__is_convertible(U, T)> = 0>
  WAVETANK_ANYWHERE constexpr Scalar(U value) : value(T(value)) {}
};

} // namespace wavetank

template <class T, unsigned N> struct HIP_vector_type : wavetank::Elements<T, N> {
  using value_type = T;

  HIP_vector_type() = default;
  // The elements that these leave out are zero.
  WAVETANK_ANYWHERE constexpr HIP_vector_type(wavetank::Scalar<T> x)
      : wavetank::Elements<T, N>{x.value} {}
  template <class... Values, wavetank::If<(sizeof...(Values) > 1 && sizeof...(Values) <= N)> = 0>
  WAVETANK_ANYWHERE constexpr HIP_vector_type(Values... values)
      : wavetank::Elements<T, N>{static_cast<T>(values)...} {}

  WAVETANK_ANYWHERE T &operator[](__SIZE_TYPE__ index) { return ((T *)this)[index]; }
  WAVETANK_ANYWHERE const T &operator[](__SIZE_TYPE__ index) const {
    return ((const T *)this)[index];
  }
};

#include "vector_operators.h"

#define WAVETANK_VECTOR_TYPE(name, T, N) using name##N = HIP_vector_type<T, N>;
#define WAVETANK_VECTOR_MAKER(name, parameters, ...)                                               \
  WAVETANK_ANYWHERE constexpr name make_##name parameters { return {__VA_ARGS__}; }

#else

#define WAVETANK_VECTOR_TYPE(name, T, N) typedef struct WAVETANK_ELEMENTS_##N(T) name##N;
#define WAVETANK_VECTOR_MAKER(name, parameters, ...)                                               \
  static inline name make_##name parameters { return (name){__VA_ARGS__}; }

#endif

#define WAVETANK_VECTORS(name, T)                                                                  \
  WAVETANK_VECTOR_TYPE(name, T, 1)                                                                 \
  WAVETANK_VECTOR_TYPE(name, T, 2)                                                                 \
  WAVETANK_VECTOR_TYPE(name, T, 3)                                                                 \
  WAVETANK_VECTOR_TYPE(name, T, 4)                                                                 \
  WAVETANK_VECTOR_MAKER(name##1, (T x), x)                                                         \
  WAVETANK_VECTOR_MAKER(name##2, (T x, T y), x, y)                                                 \
  WAVETANK_VECTOR_MAKER(name##3, (T x, T y, T z), x, y, z)                                         \
  WAVETANK_VECTOR_MAKER(name##4, (T x, T y, T z, T w), x, y, z, w)
WAVETANK_VECTORS(char, char)
WAVETANK_VECTORS(uchar, unsigned char)
WAVETANK_VECTORS(short, short)
WAVETANK_VECTORS(ushort, unsigned short)
WAVETANK_VECTORS(int, int)
WAVETANK_VECTORS(uint, unsigned)
WAVETANK_VECTORS(long, long)
WAVETANK_VECTORS(ulong, unsigned long)
WAVETANK_VECTORS(longlong, long long)
WAVETANK_VECTORS(ulonglong, unsigned long long)
WAVETANK_VECTORS(float, float)
WAVETANK_VECTORS(double, double)
