// Complex numbers.
#include "cases.h"

#include <hip/hip_complex.h>

// clang-format off
#define COMPLEX(Complex, T, f)                                                                     \
  CALL2(make_##Complex, T, T) CALL1(hipCreal##f, Complex) CALL1(hipCimag##f, Complex)              \
  CALL1(hipConj##f, Complex) CALL1(hipCsqabs##f, Complex) CALL2(hipCadd##f, Complex, Complex)      \
  CALL2(hipCsub##f, Complex, Complex) CALL2(hipCmul##f, Complex, Complex)                          \
  CALL2(hipCdiv##f, Complex, Complex) CALL3(hipCfma##f, Complex, Complex, Complex)                 \
  CALL1(hipCabs##f, Complex)
COMPLEX(hipFloatComplex, f32, f) COMPLEX(hipDoubleComplex, f64, )
CALL2(make_hipComplex, f32, f32)
CALL1(hipComplexDoubleToFloat, double2) CALL1(hipComplexFloatToDouble, float2)
    // clang-format on
