// The barrier over a cooperative launch's grid, in the protocol of ROCm's runtime.
#pragma once

#include "hip_runtime.h"

namespace wavetank {

// What a hidden argument of a cooperative launch points to.
struct GridSyncState {
  void *multi_grid_state;
  uint32_t grid_index, grid_count;
  uint64_t preceding_thread_count, total_thread_count;
  // The low half counts the blocks that have arrived, and the high half the completed barriers.
  uint32_t counter, reserved, block_count;
};
using GridSyncPointer = __attribute__((address_space(1))) GridSyncState *;

// Null unless the launch is cooperative.
WAVETANK_DEVICE GridSyncPointer get_grid_sync_state() {
  const auto *arguments = (const WAVETANK_CONSTANT uint64_t *)__builtin_amdgcn_implicitarg_ptr();
  return GridSyncPointer(arguments[grid_sync_argument_index]); // NOLINT(performance-no-int-to-ptr)
}

// One thread of each block calls this.
WAVETANK_DEVICE void wait_for_blocks() {
#if defined(__GFX8__) || defined(__GFX10__) ||                                                     \
    (defined(__GFX9__) && !defined(__gfx942__) && !defined(__gfx950__) &&                          \
     !defined(__gfx9_4_generic__))
  __builtin_amdgcn_ds_gws_barrier(gridDim.x * gridDim.y * gridDim.z - 1, 0);
#else
  constexpr unsigned generation = 1 << 16;
  const GridSyncPointer state = get_grid_sync_state();
  const unsigned block_count = state->block_count;
  const unsigned ticket =
      __hip_atomic_fetch_add(&state->counter, 1, __ATOMIC_RELAXED, WAVETANK_AGENT);
  if (ticket % generation == block_count - 1) {
    __hip_atomic_fetch_add(&state->counter, generation - block_count, __ATOMIC_RELAXED,
                           WAVETANK_AGENT);
    return;
  }
  do {
    __builtin_amdgcn_s_sleep(1);
  } while ((__hip_atomic_load(&state->counter, __ATOMIC_RELAXED, WAVETANK_AGENT) ^ ticket) <
           generation);
#endif
}

WAVETANK_DEVICE void synchronize_grid() {
  __threadfence();
  __builtin_amdgcn_s_barrier();
  if ((threadIdx.x | threadIdx.y | threadIdx.z) == 0) wait_for_blocks();
  __builtin_amdgcn_s_barrier();
}

} // namespace wavetank
