// HIP's votes, matches and shuffles.
#pragma once

#include "hip_runtime.h"

#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
#define WAVETANK_RDNA
#endif

// A constant, so that it can size arrays. Clang has no macro for it, so wavetank passes one.
#if defined(WAVETANK_RDNA) && !defined(WAVETANK_WAVE64)
static constexpr int warpSize = 32;
#else
static constexpr int warpSize = 64;
#endif

WAVETANK_DEVICE unsigned __mbcnt_lo(unsigned mask, unsigned base) {
  return __builtin_amdgcn_mbcnt_lo(mask, base);
}
WAVETANK_DEVICE unsigned __mbcnt_hi(unsigned mask, unsigned base) {
  return __builtin_amdgcn_mbcnt_hi(mask, base);
}
WAVETANK_DEVICE unsigned __lane_id() {
  const unsigned low_count = __mbcnt_lo(~0U, 0);
  return warpSize == 32 ? low_count : __mbcnt_hi(~0U, low_count);
}

WAVETANK_DEVICE unsigned long long __ballot(int predicate) {
  return __builtin_amdgcn_ballot_w64(predicate != 0);
}
WAVETANK_DEVICE unsigned long long __ballot64(int predicate) { return __ballot(predicate); }
WAVETANK_DEVICE unsigned long long __activemask() { return __ballot(1); }

namespace wavetank {

// ROCm's votes hold their predicate in a VGPR that the optimizer cannot see through.
WAVETANK_DEVICE unsigned long long ballot_opaque(int predicate) {
  asm volatile("" : "+v"(predicate));
  return __ballot(predicate);
}

// The same value as `__lane_id`, but counted over 64 lanes whatever the wave size.
WAVETANK_DEVICE unsigned count_lower_lanes() { return __mbcnt_hi(~0U, __mbcnt_lo(~0U, 0)); }

template <class T> WAVETANK_DEVICE T read_first_lane(T value) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "expected a 32-bit or 64-bit value");
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(T));
  const uint64_t low = unsigned(__builtin_amdgcn_readfirstlane(int(bits)));
  const uint64_t high = unsigned(__builtin_amdgcn_readfirstlane(int(bits >> 32)));
  bits = high << 32 | low;
  __builtin_memcpy(&value, &bits, sizeof(T));
  return value;
}

} // namespace wavetank

WAVETANK_DEVICE int __any(int predicate) { return wavetank::ballot_opaque(predicate) != 0; }
WAVETANK_DEVICE int __all(int predicate) {
  const unsigned long long votes = wavetank::ballot_opaque(predicate);
  return votes == __activemask();
}

WAVETANK_DEVICE uint64_t __lanemask_eq() { return 1ULL << wavetank::count_lower_lanes(); }
WAVETANK_DEVICE uint64_t __lanemask_lt() {
  const unsigned lane = wavetank::count_lower_lanes();
  return __activemask() & ((1ULL << lane) - 1);
}
WAVETANK_DEVICE uint64_t __lanemask_gt() {
  const unsigned lane = wavetank::count_lower_lanes();
  return lane == 63 ? 0 : __activemask() & (~0ULL << (lane + 1));
}

namespace wavetank {

// A waterfall loop: calls `action` once for each distinct `key`, with only its lanes active.
// `is_mask` only orders the operands of the comparison as ROCm does.
template <bool is_mask, class T, class Action>
WAVETANK_DEVICE void for_each_key(T key, Action action) {
  for (bool is_done = false; __any(!is_done);) {
    if (is_done) continue;
    const T first = read_first_lane(key);
    if (is_mask ? key == first : first == key) {
      action();
      is_done = true;
    }
  }
}

} // namespace wavetank

template <class T> WAVETANK_DEVICE unsigned long long __match_any(T value) {
  unsigned long long peers = 0;
  wavetank::for_each_key<false>(value, [&] { peers = __activemask(); });
  return peers;
}
template <class T> WAVETANK_DEVICE unsigned long long __match_all(T value, int *is_uniform) {
  const bool is_equal = __all(wavetank::read_first_lane(value) == value);
  if (is_equal) {
    *is_uniform = 1;
    return __activemask();
  }
  *is_uniform = 0;
  return 0;
}

namespace wavetank {

// The source lane of each shuffle. The wave is divided into groups of `width` lanes.
WAVETANK_DEVICE int select_lane(int lane, int index, int width) {
  return (index & (width - 1)) + (lane & ~(width - 1));
}
WAVETANK_DEVICE int select_lane_up(int lane, unsigned delta, int width) {
  const int source = int(lane - delta), group_start = lane & ~(width - 1);
  return source < group_start ? lane : source;
}
WAVETANK_DEVICE int select_lane_down(int lane, unsigned delta, int width) {
  const int source = int(lane + delta), index = int((lane & (width - 1)) + delta);
  return index >= width ? lane : source;
}
// A lane can read from an earlier group, but not from a later one.
WAVETANK_DEVICE int select_lane_xor(int lane, int lane_mask, int width) {
  const int source = lane ^ lane_mask, group_end = (lane + width) & ~(width - 1);
  return source >= group_end ? lane : source;
}

// Integers narrower than `int` are promoted, and other types are moved a dword at a time.
template <class T, bool = __is_integral(T)> struct Promotion {
  using Type = T;
};
template <class T> struct Promotion<T, true> {
  using Type = decltype(+T());
};
template <class T> using Promoted = typename Promotion<T>::Type;

template <class T, class ReadLane> WAVETANK_DEVICE T shuffle(T value, ReadLane read_lane) {
  int dwords[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(dwords, &value, sizeof(T));
  if constexpr (sizeof(T) <= 4) {
    dwords[0] = read_lane(dwords[0]);
  } else {
#pragma unroll
    for (int &dword : dwords) dword = read_lane(dword);
  }
  __builtin_memcpy((void *)&value, dwords, sizeof(T));
  return value;
}

} // namespace wavetank

// `maybe_undef` lets a kernel pass a variable that only the source lanes have initialized.
#define WAVETANK_SHUFFLE(suffix, Operand)                                                          \
  template <class T>                                                                               \
  WAVETANK_DEVICE wavetank::Promoted<T> __shfl##suffix(__attribute__((maybe_undef)) T value,       \
                                                       Operand operand, int width = warpSize) {    \
    return wavetank::shuffle<wavetank::Promoted<T>>(value, [=](int dword) {                        \
      const int source = wavetank::select_lane##suffix(int(__lane_id()), operand, width);          \
      return __builtin_amdgcn_ds_bpermute(source << 2, dword);                                     \
    });                                                                                            \
  }
WAVETANK_SHUFFLE(, int)
WAVETANK_SHUFFLE(_up, unsigned)
WAVETANK_SHUFFLE(_down, unsigned)
WAVETANK_SHUFFLE(_xor, int)

// The lane-crossing instructions themselves. `address` is four times a lane.
#define WAVETANK_PERMUTE(name)                                                                     \
  WAVETANK_DEVICE unsigned __hip_##name(int address, unsigned value) {                             \
    return __builtin_amdgcn_##name(address, int(value));                                           \
  }                                                                                                \
  WAVETANK_DEVICE float __hip_##name##f(int address, float value) {                                \
    return __uint_as_float(__hip_##name(address, __float_as_uint(value)));                         \
  }
WAVETANK_PERMUTE(ds_bpermute)
WAVETANK_PERMUTE(ds_permute)
#define __hip_ds_swizzle(value, pattern) unsigned(__builtin_amdgcn_ds_swizzle(value, pattern))
#define __hip_ds_swizzlef(value, pattern)                                                          \
  __uint_as_float(__hip_ds_swizzle(__float_as_uint(value), pattern))
#define __hip_move_dpp __builtin_amdgcn_mov_dpp

namespace wavetank {

// Combines `value` over the lanes of `mask`, which are active and all get the result.
template <class T, class Combine>
WAVETANK_DEVICE T reduce_lanes(uint64_t mask, T value, Combine combine) {
  const int lane = int(__lane_id()), lane_count = int(__popcll(mask));
  // Each lane links to the next one of `mask`, or to itself. Each step doubles the links' reach.
  const uint64_t higher_lanes = mask >> lane >> 1;
  int next = lane + __ffsll(higher_lanes);
  for (int reach = 1; reach < lane_count; reach *= 2) {
    const T other = __shfl(value, next);
    if (int(__popcll(higher_lanes)) >= reach) value = combine(value, other);
    next = __shfl(next, next);
  }
  return __shfl(value, __ffsll(mask) - 1);
}

} // namespace wavetank
