// Macros that define one kernel for each use of a HIP function, so that its code can be compared.
#pragma once

#include <hip/hip_runtime.h>

using i8 = signed char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

#define KERNEL extern "C" __global__ void

// Each lane has its own operands, `a`, `b` and `c`. The result keeps its type, so a return type
// that differs in size or signedness gives other code.
template <class T> __device__ __forceinline__ void store(void *output, T value) {
  ((T *)output)[threadIdx.x] = value;
}
__device__ __forceinline__ void store(void *output, i32 value) { store<i64>(output, value); }

#define CASE(name, A, B, C, expression)                                                            \
  KERNEL name(void *output, const A *as, const B *bs, const C *cs) {                               \
    [[maybe_unused]] A a = as[threadIdx.x];                                                        \
    [[maybe_unused]] B b = bs[threadIdx.x];                                                        \
    [[maybe_unused]] C c = cs[threadIdx.x];                                                        \
    store(output, expression);                                                                     \
  }

#define CALL0(function) CASE(call_##function, i32, i32, i32, function())
#define CALL1(function, A) CASE(call_##function##_##A, A, i32, i32, function(a))
#define CALL2(function, A, B) CASE(call_##function##_##A, A, B, i32, function(a, b))
#define CALL3(function, A, B, C) CASE(call_##function##_##A##_##B, A, B, C, function(a, b, c))
