// HIP, for building kernels and programs without ROCm. The qualifiers and the maths functions come
// from clang's own HIP headers, which it includes first.
#pragma once

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#ifdef __cplusplus
// Programs rely on ROCm's headers to include these.
#include <array>
#include <cstdint>
#include <limits>
#include <tuple>
#endif

#include "hip_runtime_api.h"
#include "hip_vector_types.h"
#include "library_types.h"

#define HIP_SYMBOL(symbol) symbol

#ifdef __HIP__

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

// The parentheses around `kernel` protect the commas that HIP_KERNEL_NAME expands to.
#define hipLaunchKernelGGL(kernel, ...) WAVETANK_LAUNCH((kernel), __VA_ARGS__)
#define WAVETANK_LAUNCH(kernel, grid, block, lds_size, stream, ...)                                \
  kernel<<<(grid), (block), (lds_size), (stream)>>>(__VA_ARGS__)

// The second argument, if there is one, is the fewest waves that a SIMD should hold.
#define WAVETANK_BOUNDS(block, waves, ...)                                                         \
  __attribute__((amdgpu_flat_work_group_size(1, block), amdgpu_waves_per_eu(waves)))
#define WAVETANK_BOUND(block) __attribute__((amdgpu_flat_work_group_size(1, block)))
#define WAVETANK_THIRD(first, second, third, ...) third
#define __launch_bounds__(...)                                                                     \
  WAVETANK_THIRD(__VA_ARGS__, WAVETANK_BOUNDS, WAVETANK_BOUND, )(__VA_ARGS__)

#include "coordinates.h"

#include "atomics.h"
#include "intrinsics.h"
#include "warp.h"

#include "barriers.h"
#include "bit_fields.h"
#include "directed_rounding.h"
#include "dot_products.h"
#include "stdio_functions.h"

#ifndef HIP_DISABLE_WARP_SYNC_BUILTINS
#include "warp_sync.h"
#endif

#endif
