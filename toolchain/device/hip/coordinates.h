// `threadIdx`, `blockIdx`, `blockDim` and `gridDim`.
#pragma once

#include "hip_runtime.h"

#define WAVETANK_CONSTANT __attribute__((address_space(4)))

namespace wavetank {

enum Axis { x, y, z };

// The last block may be partial, unless clang assumes uniform blocks, as it does by default.
// Clang has no macro for the code object version, so wavetank passes one.
#ifdef WAVETANK_CODE_OBJECT_V4
struct DispatchPacket {
  uint16_t header, setup, block_size[3], reserved;
  uint32_t thread_count[3];
};
template <Axis axis> WAVETANK_DEVICE unsigned get_block_size(unsigned block) {
  const auto *packet = (const WAVETANK_CONSTANT DispatchPacket *)__builtin_amdgcn_dispatch_ptr();
  const unsigned size = axis == x   ? __builtin_amdgcn_workgroup_size_x()
                        : axis == y ? __builtin_amdgcn_workgroup_size_y()
                                    : __builtin_amdgcn_workgroup_size_z();
  return __builtin_elementwise_min(packet->thread_count[axis] - block * size, size);
}
template <Axis axis> WAVETANK_DEVICE unsigned get_block_count() {
  const auto *packet = (const WAVETANK_CONSTANT DispatchPacket *)__builtin_amdgcn_dispatch_ptr();
  const unsigned thread_count = packet->thread_count[axis], size = packet->block_size[axis];
  const unsigned full_count = thread_count / size;
  return full_count + (thread_count > full_count * size);
}
constexpr int grid_sync_argument_index = 6;
#else
struct HiddenArguments {
  uint32_t full_block_count[3];
  uint16_t block_size[3], remainder[3];
};
template <Axis axis> WAVETANK_DEVICE unsigned get_block_size(unsigned block) {
  const auto *hidden =
      (const WAVETANK_CONSTANT HiddenArguments *)__builtin_amdgcn_implicitarg_ptr();
  return block < hidden->full_block_count[axis] ? hidden->block_size[axis]
                                                : hidden->remainder[axis];
}
template <Axis axis> WAVETANK_DEVICE unsigned get_block_count() {
  const auto *hidden =
      (const WAVETANK_CONSTANT HiddenArguments *)__builtin_amdgcn_implicitarg_ptr();
  return hidden->full_block_count[axis] + (hidden->remainder[axis] != 0);
}
constexpr int grid_sync_argument_index = 11;
#endif

} // namespace wavetank

// As in ROCm, reading `.x` calls a function.
#define WAVETANK_AXIS(axis, value)                                                                 \
  __declspec(property(get = get_##axis)) unsigned axis;                                            \
  static WAVETANK_DEVICE unsigned get_##axis() { return value(axis); }
#define WAVETANK_COORDINATES(name, value)                                                          \
  struct name##_t {                                                                                \
    WAVETANK_AXIS(x, value)                                                                        \
    WAVETANK_AXIS(y, value)                                                                        \
    WAVETANK_AXIS(z, value)                                                                        \
    WAVETANK_DEVICE operator dim3() const { return {x, y, z}; }                                    \
    WAVETANK_DEVICE operator uint3() const { return {x, y, z}; }                                   \
  };                                                                                               \
  static constexpr __device__ name##_t name{};

#define WAVETANK_THREAD(axis) __builtin_amdgcn_workitem_id_##axis()
#define WAVETANK_BLOCK(axis) __builtin_amdgcn_workgroup_id_##axis()
#define WAVETANK_BLOCK_SIZE(axis) wavetank::get_block_size<wavetank::axis>(WAVETANK_BLOCK(axis))
#define WAVETANK_GRID_SIZE(axis) wavetank::get_block_count<wavetank::axis>()
WAVETANK_COORDINATES(threadIdx, WAVETANK_THREAD)
WAVETANK_COORDINATES(blockIdx, WAVETANK_BLOCK)
WAVETANK_COORDINATES(blockDim, WAVETANK_BLOCK_SIZE)
WAVETANK_COORDINATES(gridDim, WAVETANK_GRID_SIZE)

#define hipThreadIdx_x (threadIdx.x)
#define hipThreadIdx_y (threadIdx.y)
#define hipThreadIdx_z (threadIdx.z)
#define hipBlockIdx_x (blockIdx.x)
#define hipBlockIdx_y (blockIdx.y)
#define hipBlockIdx_z (blockIdx.z)
#define hipBlockDim_x (blockDim.x)
#define hipBlockDim_y (blockDim.y)
#define hipBlockDim_z (blockDim.z)
#define hipGridDim_x (gridDim.x)
#define hipGridDim_y (gridDim.y)
#define hipGridDim_z (gridDim.z)
