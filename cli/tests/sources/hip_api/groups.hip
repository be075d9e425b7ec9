// Cooperative groups.
#include "cases.h"

#include <hip/hip_cooperative_groups.h>

#define GRID cooperative_groups::this_grid()
#define BLOCK cooperative_groups::this_thread_block()
#define TILE cooperative_groups::tiled_partition<16>(BLOCK)
#define DYNAMIC_TILE cooperative_groups::tiled_partition(BLOCK, 16)
#define COALESCED cooperative_groups::coalesced_threads()

// clang-format off
#define GROUP_CASES(name, group)                                                                   \
  CASE(name##_rank, i32, i32, i32, group.thread_rank())                                            \
  CASE(name##_sync, i32, i32, i32, (group.sync(), a))
GROUP_CASES(grid, GRID) GROUP_CASES(block, BLOCK) GROUP_CASES(tile, TILE)
GROUP_CASES(dynamic_tile, DYNAMIC_TILE) GROUP_CASES(coalesced, COALESCED)
CASE(grid_size, i32, i32, i32, GRID.size()) CASE(grid_is_valid, i32, i32, i32, GRID.is_valid())
CASE(block_size, i32, i32, i32, BLOCK.size()) CASE(coalesced_size, i32, i32, i32, COALESCED.size())
CASE(tile_meta, i32, i32, i32, TILE.meta_group_rank() + TILE.meta_group_size())
CASE(tile_shuffles, f32, i32, i32, TILE.shfl(TILE.shfl_up(TILE.shfl_down(TILE.shfl_xor(a, b), c), 1), 2))
    // clang-format on
