// The most used functions of ROCm's OCKL, for AMD's headers where AMD's libraries are not installed.

#define INLINE __attribute__((always_inline))

#define OCKL(name)                                                                                 \
  INLINE size_t __ockl_##name(uint d) { return name(d); }
OCKL(get_local_id)
OCKL(get_group_id)
OCKL(get_global_id)
OCKL(get_local_size)
OCKL(get_num_groups)
OCKL(get_global_size)

INLINE uint __ockl_clz_u32(uint x) { return __builtin_clzg(x, 32); }
INLINE ulong __ockl_clz_u64(ulong x) { return __builtin_clzg(x, 64); }
INLINE int __ockl_mul24_i32(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
INLINE uint __ockl_mul24_u32(uint a, uint b) { return (a & 0xffffff) * (b & 0xffffff); }
INLINE int __ockl_mul_hi_i32(int a, int b) { return (long)a * b >> 32; }
INLINE uint __ockl_mul_hi_u32(uint a, uint b) { return (ulong)a * b >> 32; }
INLINE uint __ockl_sadd_u32(uint a, uint b, uint c) { return (a > b ? a - b : b - a) + c; }
INLINE ulong __ockl_steadyctr_u64(void) { return __builtin_readsteadycounter(); }

static INLINE uint count_lower_lanes(ulong mask) {
  return __builtin_amdgcn_mbcnt_hi(mask >> 32, __builtin_amdgcn_mbcnt_lo(mask, 0));
}
INLINE uint __ockl_lane_u32(void) { return count_lower_lanes(~0UL); }
INLINE uint __ockl_activelane_u32(void) {
  return count_lower_lanes(__builtin_amdgcn_ballot_w64(true));
}

// AMD's headers declare the votes as pure functions. The barrier keeps each with its active lanes.
INLINE bool __ockl_wfany_i32(int predicate) {
  __asm__ volatile("" : "+v"(predicate));
  return __builtin_amdgcn_ballot_w64(predicate != 0) != 0;
}
INLINE bool __ockl_wfall_i32(int predicate) { return !__ockl_wfany_i32(predicate == 0); }
