// Cooperative groups: the grid, the block, and groups of one wave's lanes.
#pragma once

#include "grid_sync.h"

namespace wavetank {

WAVETANK_EXPANDED unsigned get_block_thread_count() { return blockDim.x * blockDim.y * blockDim.z; }
WAVETANK_EXPANDED unsigned get_thread_rank_in_block() {
  return threadIdx.z * blockDim.y * blockDim.x + threadIdx.y * blockDim.x + threadIdx.x;
}
WAVETANK_EXPANDED unsigned get_block_rank() {
  return blockIdx.z * gridDim.y * gridDim.x + blockIdx.y * gridDim.x + blockIdx.x;
}

// A wave's lanes execute together, so they only need their memory accesses ordered.
WAVETANK_EXPANDED void synchronize_lanes() { __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "agent"); }

// The aligned `tile_size` lanes that include this one.
WAVETANK_EXPANDED uint64_t get_tile_mask(unsigned tile_size) {
  return ~0ULL >> (64 - tile_size) << (__lane_id() & -tile_size);
}

} // namespace wavetank

namespace cooperative_groups {

// Any of the groups below, for functions that accept them all.
class thread_group {
public:
  enum class Kind { Grid, Block, Lanes };

  WAVETANK_EXPANDED thread_group(Kind kind, unsigned thread_count, unsigned rank,
                                 uint64_t lane_mask = 0)
      : kind(kind), thread_count(thread_count), rank(rank), lane_mask(lane_mask) {}

  WAVETANK_EXPANDED unsigned size() const { return thread_count; }
  WAVETANK_EXPANDED unsigned num_threads() const { return thread_count; }
  WAVETANK_EXPANDED unsigned thread_rank() const { return rank; }
  WAVETANK_EXPANDED bool is_valid() const {
    return kind != Kind::Grid || wavetank::get_grid_sync_state();
  }
  WAVETANK_EXPANDED void sync() const {
    switch (kind) {
    case Kind::Grid: return wavetank::synchronize_grid();
    case Kind::Block: return __syncthreads();
    case Kind::Lanes: return wavetank::synchronize_lanes();
    }
  }

  // The lanes of this thread's tile, if the group is divided by rank into tiles of `tile_size`.
  WAVETANK_EXPANDED uint64_t get_tile_mask(unsigned tile_size) const {
    const unsigned first_rank = rank & -tile_size,
                   count = min(tile_size, thread_count - first_rank);
    if (kind != Kind::Lanes) return ~0ULL >> (64 - count) << (__lane_id() & -tile_size);
    const int first = __fns64(lane_mask, 0, int(first_rank + 1)),
              last = __fns64(lane_mask, 0, int(first_rank + count));
    return lane_mask & ~0ULL << first & ~0ULL >> (63 - last);
  }

protected:
  Kind kind;
  unsigned thread_count, rank;
  uint64_t lane_mask;
};

class thread_block : public thread_group {
public:
  WAVETANK_EXPANDED thread_block() : thread_group(Kind::Block, size(), thread_rank()) {}

  static WAVETANK_EXPANDED unsigned size() { return wavetank::get_block_thread_count(); }
  static WAVETANK_EXPANDED unsigned thread_rank() { return wavetank::get_thread_rank_in_block(); }
  static WAVETANK_EXPANDED dim3 group_index() { return blockIdx; }
  static WAVETANK_EXPANDED dim3 thread_index() { return threadIdx; }
  static WAVETANK_EXPANDED dim3 group_dim() { return blockDim; }
  static WAVETANK_EXPANDED dim3 dim_threads() { return blockDim; }
  static WAVETANK_EXPANDED void sync() { __syncthreads(); }
};

class grid_group : public thread_group {
public:
  WAVETANK_EXPANDED grid_group()
      : thread_group(Kind::Grid,
                     (blockDim.z * gridDim.z) * (blockDim.y * gridDim.y) * (blockDim.x * gridDim.x),
                     block_rank() * thread_block::size() + thread_block::thread_rank()) {}

  static WAVETANK_EXPANDED unsigned num_blocks() { return gridDim.x * gridDim.y * gridDim.z; }
  static WAVETANK_EXPANDED unsigned block_rank() { return wavetank::get_block_rank(); }
  static WAVETANK_EXPANDED dim3 block_index() { return blockIdx; }
  static WAVETANK_EXPANDED dim3 dim_blocks() { return gridDim; }
  static WAVETANK_EXPANDED dim3 group_dim() { return gridDim; }
  static WAVETANK_EXPANDED void sync() { wavetank::synchronize_grid(); }
};

// Any lanes of one wave, ranked in their order. The `meta` values locate it among its parent's parts.
class coalesced_group : public thread_group {
public:
  WAVETANK_EXPANDED explicit coalesced_group(uint64_t mask, unsigned meta_rank = 0,
                                             unsigned meta_size = 1)
      : coalesced_group(mask, __popcll(mask), __mbcnt_hi(mask >> 32, __mbcnt_lo(mask, 0)),
                        meta_rank, meta_size) {}
  WAVETANK_EXPANDED coalesced_group(uint64_t mask, unsigned thread_count, unsigned rank,
                                    unsigned meta_rank, unsigned meta_size)
      : thread_group(Kind::Lanes, thread_count, rank, mask), meta_rank(meta_rank),
        meta_size(meta_size) {}

  WAVETANK_EXPANDED unsigned meta_group_rank() const { return meta_rank; }
  WAVETANK_EXPANDED unsigned meta_group_size() const { return meta_size; }
  WAVETANK_EXPANDED uint64_t get_lane_mask() const { return lane_mask; }
  static WAVETANK_EXPANDED void sync() { wavetank::synchronize_lanes(); }

  template <class T> WAVETANK_EXPANDED T shfl(T value, int source_rank) const {
    return __shfl(value, __fns64(lane_mask, 0, int(source_rank % thread_count + 1)));
  }
  template <class T> WAVETANK_EXPANDED T shfl_up(T value, unsigned delta) const {
    return shfl(value, delta <= rank ? rank - delta : rank);
  }
  template <class T> WAVETANK_EXPANDED T shfl_down(T value, unsigned delta) const {
    return shfl(value, delta < thread_count - rank ? rank + delta : rank);
  }

  WAVETANK_EXPANDED int any(int predicate) const { return (__ballot(predicate) & lane_mask) != 0; }
  WAVETANK_EXPANDED int all(int predicate) const { return !any(!predicate); }
  // These have one bit for each rank.
  WAVETANK_EXPANDED unsigned long long ballot(int predicate) const {
    return to_ranks(__ballot(predicate));
  }
  template <class T> WAVETANK_EXPANDED unsigned long long match_any(T value) const {
    return to_ranks(__match_any(value));
  }
  template <class T>
  WAVETANK_EXPANDED unsigned long long match_all(T value, int &is_uniform) const {
    is_uniform = (__match_any(value) & lane_mask) == lane_mask;
    return is_uniform ? to_ranks(lane_mask) : 0;
  }

private:
  unsigned meta_rank, meta_size;

  WAVETANK_EXPANDED uint64_t to_ranks(uint64_t lanes) const {
    const int first_lane = __ffsll(lane_mask) - 1;
    if (lane_mask >> first_lane == ~0ULL >> (64 - thread_count))
      return (lanes & lane_mask) >> first_lane;
    uint64_t ranks = 0, rank_bit = 1;
    for (uint64_t rest = lane_mask; rest != 0; rest &= rest - 1, rank_bit *= 2)
      if (lanes & rest & -rest) ranks |= rank_bit;
    return ranks;
  }
};
using tiled_group = coalesced_group;

// `Parent` is only for source compatibility: a tile converts to one with no parent.
template <unsigned tile_size, class Parent = void> class thread_block_tile;

template <unsigned tile_size> class thread_block_tile<tile_size, void> : public coalesced_group {
  static_assert(tile_size != 0 && (tile_size & (tile_size - 1)) == 0 && tile_size <= warpSize,
                "a tile's size must be a power of 2, and at most the wave size");

public:
  WAVETANK_EXPANDED explicit thread_block_tile(const thread_group &parent)
      : coalesced_group(wavetank::get_tile_mask(tile_size), tile_size, thread_rank(),
                        parent.thread_rank() / tile_size,
                        (parent.size() + tile_size - 1) / tile_size) {}

  static WAVETANK_EXPANDED constexpr unsigned size() { return tile_size; }
  static WAVETANK_EXPANDED constexpr unsigned num_threads() { return tile_size; }
  static WAVETANK_EXPANDED unsigned thread_rank() {
    return thread_block::thread_rank() % tile_size;
  }

  template <class T> WAVETANK_EXPANDED T shfl(T value, int source_rank) const {
    return __shfl(value, source_rank, tile_size);
  }
  template <class T> WAVETANK_EXPANDED T shfl_up(T value, unsigned delta) const {
    return __shfl_up(value, delta, tile_size);
  }
  template <class T> WAVETANK_EXPANDED T shfl_down(T value, unsigned delta) const {
    return __shfl_down(value, delta, tile_size);
  }
  template <class T> WAVETANK_EXPANDED T shfl_xor(T value, unsigned rank_mask) const {
    return __shfl_xor(value, rank_mask, tile_size);
  }
};

template <unsigned tile_size, class Parent>
class thread_block_tile : public thread_block_tile<tile_size, void> {
public:
  using thread_block_tile<tile_size, void>::thread_block_tile;
};

WAVETANK_EXPANDED grid_group this_grid() { return {}; }
WAVETANK_EXPANDED thread_block this_thread_block() { return {}; }
WAVETANK_EXPANDED coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }
WAVETANK_EXPANDED coalesced_group this_thread() { return coalesced_group(1ULL << __lane_id()); }

template <unsigned tile_size, class Parent>
WAVETANK_EXPANDED thread_block_tile<tile_size, Parent> tiled_partition(const Parent &parent) {
  return thread_block_tile<tile_size, Parent>(static_cast<const thread_group &>(parent));
}

// Traps unless `tile_size` is a power of 2, and at most the wave size.
WAVETANK_EXPANDED coalesced_group tiled_partition(const thread_group &parent, unsigned tile_size) {
  if (__popc(tile_size) != 1 || tile_size > warpSize) __builtin_trap();
  const uint64_t mask = parent.get_tile_mask(tile_size);
  const unsigned rank = parent.thread_rank(),
                 tile_count = (parent.size() + tile_size - 1) / tile_size;
  return {mask, __popcll(mask), rank % tile_size, rank / tile_size, tile_count};
}

WAVETANK_EXPANDED coalesced_group binary_partition(const coalesced_group &parent, bool predicate) {
  const uint64_t votes = __ballot(predicate);
  return coalesced_group(parent.get_lane_mask() & (predicate ? votes : ~votes));
}
template <class Label>
WAVETANK_EXPANDED coalesced_group labeled_partition(const coalesced_group &parent, Label label) {
  return coalesced_group(parent.get_lane_mask() & __match_any(label));
}

template <class Group> WAVETANK_EXPANDED unsigned group_size(const Group &group) {
  return group.size();
}
template <class Group> WAVETANK_EXPANDED unsigned thread_rank(const Group &group) {
  return group.thread_rank();
}
template <class Group> WAVETANK_EXPANDED bool is_valid(const Group &group) {
  return group.is_valid();
}
template <class Group> WAVETANK_EXPANDED void sync(const Group &group) { group.sync(); }

} // namespace cooperative_groups
