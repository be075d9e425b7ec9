// HIP's fences and barriers, and the barriers that reduce a predicate over the workgroup.
#pragma once

#include "hip_runtime.h"

WAVETANK_DEVICE void __threadfence_block() {
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
}
WAVETANK_DEVICE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
WAVETANK_DEVICE void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

WAVETANK_DEVICE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

namespace wavetank {

enum class Reduction { Add, And, Or };

template <Reduction reduction> constexpr int identity = reduction == Reduction::And ? -1 : 0;

template <Reduction reduction> WAVETANK_DEVICE int combine(int a, int b) {
  return reduction == Reduction::Add ? a + b : reduction == Reduction::And ? a & b : a | b;
}

enum Dpp { RowShiftLeft = 0x100, WaveShiftLeft = 0x130, RowMirror = 0x140, RowShare = 0x150 };

// A source lane that is inactive or out of range gives the identity.
template <Reduction reduction, int control> WAVETANK_DEVICE int move_dpp(int value) {
  return __builtin_amdgcn_update_dpp(identity<reduction>, value, control, 0xf, 0xf,
                                     identity<reduction> == 0);
}

template <Reduction reduction> WAVETANK_DEVICE int reduce_wave(int value) {
  // The first lane of each row of 16 gets the row's result.
  value = combine<reduction>(value, move_dpp<reduction, RowShiftLeft + 1>(value));
  value = combine<reduction>(value, move_dpp<reduction, RowShiftLeft + 2>(value));
  value = combine<reduction>(value, move_dpp<reduction, RowShiftLeft + 4>(value));
  value = combine<reduction>(value, move_dpp<reduction, RowShiftLeft + 8>(value));
  // Lanes 0 and 32 get the result of two rows.
#ifdef WAVETANK_RDNA
  value = move_dpp<reduction, RowShare>(value);
  const int next_row = __builtin_amdgcn_permlanex16(identity<reduction>, value, 0, 0, false,
                                                    identity<reduction> == 0);
#else
  const int next_row = move_dpp<reduction, RowMirror>(move_dpp<reduction, WaveShiftLeft>(value));
#endif
  value = combine<reduction>(next_row, value);
  if (warpSize == 32) return value;
  const int upper_half = __builtin_amdgcn_readlane(value, 32);
  const int upper_result = (__activemask() & 1ULL << 32) != 0 ? upper_half : identity<reduction>;
  return combine<reduction>(upper_result, __builtin_amdgcn_readlane(value, 0));
}

// ROCm reserves 256 bytes of LDS for all its workgroup reductions, which can limit occupancy.
WAVETANK_DEVICE int *get_reduction_lds() {
  __shared__ uint64_t storage[32];
  return (int *)storage;
}

template <Reduction reduction> WAVETANK_DEVICE int reduce_workgroup(int value) {
  const unsigned thread_count = __mul24(blockDim.z, __mul24(blockDim.y, blockDim.x));
  const unsigned wave_count = (thread_count + warpSize - 1) / warpSize;
  value = reduce_wave<reduction>(value);
  if (wave_count == 1) return value;

  int *result = get_reduction_lds();
  const unsigned lane = count_lower_lanes();
  const unsigned height = blockDim.y, width = blockDim.x;
  const unsigned wave = (width * (height * threadIdx.z + threadIdx.y) + threadIdx.x) / warpSize;
  constexpr int scope = __HIP_MEMORY_SCOPE_WORKGROUP;
  const bool is_first_lane = lane == 0;
  if ((wave | lane) == 0) __hip_atomic_store(result, value, __ATOMIC_RELAXED, scope);
  __syncthreads();
  if (is_first_lane & (wave != 0)) {
    switch (reduction) {
    case Reduction::Add: __hip_atomic_fetch_add(result, value, __ATOMIC_RELAXED, scope); break;
    case Reduction::And: __hip_atomic_fetch_and(result, value, __ATOMIC_RELAXED, scope); break;
    case Reduction::Or: __hip_atomic_fetch_or(result, value, __ATOMIC_RELAXED, scope); break;
    }
  }
  __syncthreads();
  value = __hip_atomic_load(result, __ATOMIC_RELAXED, scope);
  __syncthreads();
  return value;
}

} // namespace wavetank

WAVETANK_DEVICE int __syncthreads_count(int predicate) {
  return wavetank::reduce_workgroup<wavetank::Reduction::Add>(predicate != 0);
}
WAVETANK_DEVICE int __syncthreads_and(int predicate) {
  return wavetank::reduce_workgroup<wavetank::Reduction::And>(predicate != 0);
}
WAVETANK_DEVICE int __syncthreads_or(int predicate) {
  return wavetank::reduce_workgroup<wavetank::Reduction::Or>(predicate != 0);
}
