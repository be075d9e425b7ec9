// Atomics that are CAS loops on some targets. No result is used, as gfx908 requires.
// `K_with_F` is kernel K with the function F that its recommended fix names.
#include "cases.h"

#include <hip/hip_fp16.h>

#define UPDATE(name, function, T)                                                                  \
  KERNEL name(T *memory, T *values) { function(memory + threadIdx.x % 4, values[threadIdx.x]); }

#define UPDATE_FLAT(name, function)                                                                \
  KERNEL name(f32 *memory, f32 *values) {                                                          \
    __shared__ f32 lds[4];                                                                         \
    function(threadIdx.x < 4 ? lds : memory, values[threadIdx.x]);                                 \
    __syncthreads();                                                                               \
    values[threadIdx.x] = lds[0];                                                                  \
  }

// clang-format off
UPDATE(add_f32, atomicAdd, f32) UPDATE(add_f32_with_unsafeAtomicAdd, unsafeAtomicAdd, f32)
UPDATE(add_f64, atomicAdd, f64) UPDATE(add_f64_with_unsafeAtomicAdd, unsafeAtomicAdd, f64)
UPDATE_FLAT(add_flat, atomicAdd) UPDATE_FLAT(add_flat_with_unsafeAtomicAdd, unsafeAtomicAdd)
UPDATE(system_add_f32, atomicAdd_system, f32) UPDATE(system_add_f64, atomicAdd_system, f64)
UPDATE(min_f32, atomicMin, f32) UPDATE(max_f64, atomicMax, f64)
UPDATE(system_max_f32, atomicMax_system, f32) UPDATE(system_min_f64, atomicMin_system, f64)
UPDATE(system_and_u32, atomicAnd_system, u32) UPDATE(system_xor_u64, atomicXor_system, u64)
UPDATE(system_min_i32, atomicMin_system, i32)
UPDATE(add_half2, unsafeAtomicAdd, half2)
#ifdef __gfx90a__
UPDATE(add_half2_with___builtin_amdgcn_global_atomic_fadd_v2f16, __builtin_amdgcn_global_atomic_fadd_v2f16, _Float16_2)
#endif
    // clang-format on
