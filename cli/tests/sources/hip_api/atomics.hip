// Every atomic of the built-in headers.
#include "cases.h"

#include <hip/hip_fp16.h>

#pragma clang diagnostic ignored "-Wdeprecated-declarations"

#define RETURNING(function, T)                                                                     \
  KERNEL function##_##T(T *memory, T *values) {                                                    \
    values[threadIdx.x] = function(memory + threadIdx.x, values[threadIdx.x]);                     \
  }

// The address space, and whether the result is used, decide which float instructions are legal.
#define EVERY_FORM(function, T)                                                                    \
  RETURNING(function, T)                                                                           \
  KERNEL function##_##T##_forms(T *memory, T **pointers, T *values) {                              \
    __shared__ T lds[64];                                                                          \
    function(memory + threadIdx.x, values[threadIdx.x]);                                           \
    values[threadIdx.x] = function(lds + threadIdx.x, values[threadIdx.x]);                        \
    T *flat = values == memory ? lds : pointers[threadIdx.x];                                      \
    function(flat, values[threadIdx.x]);                                                           \
  }

#define INTEGERS(function) RETURNING(function, u32) RETURNING(function, u64)
#define FLOATS(function) EVERY_FORM(function, f32) EVERY_FORM(function, f64)
#define RETURNING_FLOATS(function) RETURNING(function, f32) RETURNING(function, f64)
#define SWAP(function, T)                                                                          \
  KERNEL function##_##T(T *memory, T *values) {                                                    \
    values[threadIdx.x] = function(memory + threadIdx.x, values[threadIdx.x], values[64]);         \
  }

// clang-format off
#define ATOMICS(suffix, FLOAT_CASES)                                                               \
  INTEGERS(atomicAdd##suffix) FLOAT_CASES(atomicAdd##suffix)                                       \
  INTEGERS(atomicSub##suffix) RETURNING_FLOATS(atomicSub##suffix)                                     \
  INTEGERS(atomicMin##suffix) RETURNING(atomicMin##suffix, i32) FLOAT_CASES(atomicMin##suffix)     \
  INTEGERS(atomicMax##suffix) RETURNING(atomicMax##suffix, i64) RETURNING_FLOATS(atomicMax##suffix)   \
  INTEGERS(atomicAnd##suffix) INTEGERS(atomicOr##suffix) INTEGERS(atomicXor##suffix)               \
  INTEGERS(atomicExch##suffix) RETURNING_FLOATS(atomicExch##suffix)                                   \
  SWAP(atomicCAS##suffix, u16) SWAP(atomicCAS##suffix, i32) SWAP(atomicCAS##suffix, u64)           \
  SWAP(atomicCAS##suffix, f32) SWAP(atomicCAS##suffix, f64)
ATOMICS(, FLOATS)
ATOMICS(_system, RETURNING_FLOATS)
RETURNING(atomicInc, u32) RETURNING(atomicDec, u32)
FLOATS(unsafeAtomicAdd) RETURNING_FLOATS(unsafeAtomicMin) RETURNING_FLOATS(unsafeAtomicMax)
FLOATS(safeAtomicAdd) FLOATS(safeAtomicMin) RETURNING_FLOATS(safeAtomicMax)
EVERY_FORM(unsafeAtomicAdd, half2)
    // clang-format on

    KERNEL atomicAddNoRet_f32(f32 *memory, f32 *values) {
  atomicAddNoRet(memory + threadIdx.x, values[threadIdx.x]);
}
