// Complex numbers as two-element vectors, with the textbook formulas that ROCm uses.
#pragma once

#include <math.h>

#include "hip_vector_types.h"

typedef float2 hipFloatComplex, hipComplex;
typedef double2 hipDoubleComplex;

#define WAVETANK_COMPLEX_FUNCTION static WAVETANK_ANYWHERE
#define WAVETANK_COMPLEX(Complex, T, f)                                                            \
  WAVETANK_COMPLEX_FUNCTION Complex make_##Complex(T real, T imaginary) {                          \
    return make_##T##2(real, imaginary);                                                           \
  }                                                                                                \
  WAVETANK_COMPLEX_FUNCTION T hipCreal##f(Complex z) { return z.x; }                               \
  WAVETANK_COMPLEX_FUNCTION T hipCimag##f(Complex z) { return z.y; }                               \
  WAVETANK_COMPLEX_FUNCTION T hipCsqabs##f(Complex z) { return z.x * z.x + z.y * z.y; }            \
  WAVETANK_COMPLEX_FUNCTION T hipCabs##f(Complex z) { return sqrt##f(hipCsqabs##f(z)); }           \
  WAVETANK_COMPLEX_FUNCTION Complex hipConj##f(Complex z) { return make_##Complex(z.x, -z.y); }    \
  WAVETANK_COMPLEX_FUNCTION Complex hipCadd##f(Complex a, Complex b) {                             \
    return make_##Complex(a.x + b.x, a.y + b.y);                                                   \
  }                                                                                                \
  WAVETANK_COMPLEX_FUNCTION Complex hipCsub##f(Complex a, Complex b) {                             \
    return make_##Complex(a.x - b.x, a.y - b.y);                                                   \
  }                                                                                                \
  WAVETANK_COMPLEX_FUNCTION Complex hipCmul##f(Complex a, Complex b) {                             \
    return make_##Complex(a.x * b.x - a.y * b.y, a.y * b.x + a.x * b.y);                           \
  }                                                                                                \
  WAVETANK_COMPLEX_FUNCTION Complex hipCdiv##f(Complex a, Complex b) {                             \
    const T norm = hipCsqabs##f(b);                                                                \
    return make_##Complex((a.x * b.x + a.y * b.y) / norm, (a.y * b.x - a.x * b.y) / norm);         \
  }                                                                                                \
  WAVETANK_COMPLEX_FUNCTION Complex hipCfma##f(Complex a, Complex b, Complex c) {                  \
    const T real = a.x * b.x + c.x, imaginary = b.x * a.y + c.y;                                   \
    return make_##Complex(-(a.y * b.y) + real, a.x * b.y + imaginary);                             \
  }
WAVETANK_COMPLEX(hipFloatComplex, float, f)
WAVETANK_COMPLEX(hipDoubleComplex, double, )

WAVETANK_COMPLEX_FUNCTION hipComplex make_hipComplex(float real, float imaginary) {
  return make_float2(real, imaginary);
}
WAVETANK_COMPLEX_FUNCTION hipFloatComplex hipComplexDoubleToFloat(hipDoubleComplex z) {
  return make_float2((float)z.x, (float)z.y);
}
WAVETANK_COMPLEX_FUNCTION hipDoubleComplex hipComplexFloatToDouble(hipFloatComplex z) {
  return make_double2(z.x, z.y);
}
