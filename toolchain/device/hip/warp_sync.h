// The votes, matches, shuffles and reductions that take a mask of the participating lanes.
#pragma once

#include "hip_runtime.h"

namespace wavetank {

// Traps unless each lane's `mask` is exactly the active lanes that pass that mask, and then calls
// `action` for them. -DNDEBUG removes the traps.
template <class Mask, class Action> WAVETANK_DEVICE void with_lanes(Mask mask, Action action) {
  static_assert(__is_integral(Mask) && sizeof(Mask) == 8,
                "HIP needs a 64-bit lane mask, such as ~0ULL or __activemask()");
#ifndef NDEBUG
  if (mask == 0) __builtin_trap();
#endif
  for_each_key<true>(mask, [&] {
#ifndef NDEBUG
    if (uint64_t(mask) != __activemask()) __builtin_trap();
#endif
    action();
  });
}

template <class Mask> WAVETANK_DEVICE Mask truncate_to_wave(Mask mask) {
  return warpSize == 32 ? mask & 0xffffffff : mask;
}

// Returns `mask` without the lanes that the wave does not have.
template <class Mask> WAVETANK_DEVICE Mask check_lane_mask(Mask mask) {
  mask = truncate_to_wave(mask);
  with_lanes(mask, [] {});
  return mask;
}

} // namespace wavetank

template <class Mask> WAVETANK_DEVICE unsigned long long __ballot_sync(Mask mask, int predicate) {
  mask = wavetank::check_lane_mask(mask);
  return __ballot(predicate) & mask;
}
template <class Mask> WAVETANK_DEVICE int __any_sync(Mask mask, int predicate) {
  return __ballot_sync(mask, predicate) != 0;
}
template <class Mask> WAVETANK_DEVICE int __all_sync(Mask mask, int predicate) {
  return __ballot_sync(mask, predicate) == uint64_t(wavetank::truncate_to_wave(mask));
}

WAVETANK_DEVICE void __syncwarp() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
// Unlike the other `_sync` functions, ROCm's does not truncate the mask in wave32.
template <class Mask> WAVETANK_DEVICE void __syncwarp(Mask mask) {
  wavetank::with_lanes(mask, [] {});
  __syncwarp();
}

template <class Mask, class T>
WAVETANK_DEVICE unsigned long long __match_any_sync(Mask mask, T value) {
  mask = wavetank::check_lane_mask(mask);
  return __match_any(value) & mask;
}
template <class Mask, class T>
WAVETANK_DEVICE unsigned long long __match_all_sync(Mask mask, T value, int *is_uniform) {
  unsigned long long peers = 0;
  wavetank::with_lanes(wavetank::truncate_to_wave(mask),
                       [&] { peers = __match_all(value, is_uniform); });
  return peers;
}

#define WAVETANK_SYNC_SHUFFLE(suffix, Operand)                                                     \
  template <class Mask, class T>                                                                   \
  WAVETANK_DEVICE T __shfl##suffix##_sync(Mask mask, __attribute__((maybe_undef)) T value,         \
                                          Operand operand, int width = warpSize) {                 \
    wavetank::check_lane_mask(mask);                                                               \
    return __shfl##suffix(value, operand, width);                                                  \
  }
WAVETANK_SYNC_SHUFFLE(, int)
WAVETANK_SYNC_SHUFFLE(_up, unsigned)
WAVETANK_SYNC_SHUFFLE(_down, unsigned)
WAVETANK_SYNC_SHUFFLE(_xor, int)

// `result` is an expression of `a` and `b`.
#define WAVETANK_SYNC_REDUCTION(name, result)                                                      \
  template <class Mask, class T> WAVETANK_DEVICE T __reduce_##name##_sync(Mask mask, T value) {    \
    return wavetank::reduce_lanes(wavetank::check_lane_mask(mask), value,                          \
                                  [](T a, T b) -> T { return result; });                           \
  }
WAVETANK_SYNC_REDUCTION(add, a + b)
WAVETANK_SYNC_REDUCTION(min, b < a ? b : a)
WAVETANK_SYNC_REDUCTION(max, a < b ? b : a)
WAVETANK_SYNC_REDUCTION(and, (a & b))
WAVETANK_SYNC_REDUCTION(or, a | b)
WAVETANK_SYNC_REDUCTION(xor, a ^ b)
