// Coordinates, fences, barriers, votes and shuffles.
#include "cases.h"

#include <hip/hip_fp16.h>

// clang-format off
#define COORDINATES(name)                                                                          \
  CASE(name##_axes, i32, i32, i32, make_uint3(name.x, name.y, name.z))                             \
  CASE(name##_dim3, i32, i32, i32, dim3(name))
COORDINATES(threadIdx) COORDINATES(blockIdx) COORDINATES(blockDim) COORDINATES(gridDim)
CASE(global_index, i32, i32, i32, blockIdx.x * blockDim.x + threadIdx.x + a * gridDim.x)
CASE(wave_size, i32, i32, i32, a / warpSize)

#define ORDERING(name, statement)                                                                  \
  KERNEL name(i32 *memory, u64 mask) { memory[threadIdx.x] = 1; statement; memory[64] = memory[threadIdx.x + 1]; }
ORDERING(fence_block, __threadfence_block())
ORDERING(fence_agent, __threadfence())
ORDERING(fence_system, __threadfence_system())
ORDERING(barrier_workgroup, __syncthreads())
ORDERING(barrier_wave, __syncwarp())
ORDERING(barrier_lanes, __syncwarp(mask))
ORDERING(abort_kernel, if (mask) abort())
CALL1(__syncthreads_count, i32) CALL1(__syncthreads_and, i32) CALL1(__syncthreads_or, i32)

CALL0(__lane_id) CALL0(__activemask) CALL0(__lanemask_eq) CALL0(__lanemask_lt) CALL0(__lanemask_gt)
CALL2(__mbcnt_lo, u32, u32) CALL2(__mbcnt_hi, u32, u32)
CALL1(__ballot, i32) CALL1(__ballot64, i32) CALL1(__any, i32) CALL1(__all, i32)
CALL2(__ballot_sync, u64, i32) CALL2(__any_sync, u64, i32) CALL2(__all_sync, u64, i32)
CALL1(__match_any, i32) CALL1(__match_any, f64) CALL2(__match_any_sync, u64, f32)
CASE(match_all, u64, i32, i32, __match_all(a, (i32 *)output - 1))
CASE(match_all_sync, u64, f32, i32, __match_all_sync(a, b, (i32 *)output - 1))

#define SHUFFLES(function)                                                                         \
  CALL3(function, i32, i32, i32) CALL2(function, f32, i32) CALL3(function, f64, i32, i32)          \
  CASE(function##_constant, u64, i32, i32, function(a, 16, 16))                                    \
  CASE(function##_sync_variable, u64, f32, i32, function##_sync(a, b, c))                          \
  CASE(function##_sync_constant, i32, i32, i32, function##_sync(~0ULL, a, 1, 8))
SHUFFLES(__shfl) SHUFFLES(__shfl_up) SHUFFLES(__shfl_down) SHUFFLES(__shfl_xor)
CALL2(__shfl, i8, i32) CALL2(__shfl_down, half, i32) CALL2(__shfl_xor, half2, i32)
    // clang-format on

    KERNEL uniform_mask(u64 mask, u64 *output) {
  *output = __ballot_sync(mask, threadIdx.x % 2);
}

KERNEL butterfly_reduction(f32 *values) {
  f32 sum = values[threadIdx.x];
  for (int offset = warpSize / 2; offset > 0; offset /= 2) sum += __shfl_xor(sum, offset);
  values[threadIdx.x] = sum;
}

KERNEL __launch_bounds__(128, 4) bounded(f32 *values) { values[threadIdx.x + threadIdx.y] = 1; }
