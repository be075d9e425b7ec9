// The macros that all HIP headers share. They also compile as plain C or C++, for host code.
#pragma once

#include "hip_version.h"

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__ 1
#endif

// For HIP, clang's own headers define the qualifiers.
#ifdef __HIP__
#define __forceinline__ inline __attribute__((always_inline))
#else
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __forceinline__ inline
#endif
#define __align__(bytes) __attribute__((aligned(bytes)))

#ifdef __HIP_DEVICE_COMPILE__
#define WAVETANK_IS_DEVICE 1
#else
#define WAVETANK_IS_DEVICE 0
#endif
#define __HIP_ARCH_HAS_GLOBAL_INT32_ATOMICS__ WAVETANK_IS_DEVICE
#define __HIP_ARCH_HAS_GLOBAL_INT64_ATOMICS__ WAVETANK_IS_DEVICE
#define __HIP_ARCH_HAS_GLOBAL_FLOAT_ATOMIC_EXCH__ WAVETANK_IS_DEVICE
#define __HIP_ARCH_HAS_SHARED_INT32_ATOMICS__ WAVETANK_IS_DEVICE
#define __HIP_ARCH_HAS_SHARED_INT64_ATOMICS__ WAVETANK_IS_DEVICE
#define __HIP_ARCH_HAS_SHARED_FLOAT_ATOMIC_EXCH__ WAVETANK_IS_DEVICE
#define __HIP_ARCH_HAS_FLOAT_ATOMIC_ADD__ WAVETANK_IS_DEVICE
#define __HIP_ARCH_HAS_DOUBLES__ WAVETANK_IS_DEVICE
#define __HIP_ARCH_HAS_WARP_VOTE__ WAVETANK_IS_DEVICE
#define __HIP_ARCH_HAS_WARP_BALLOT__ WAVETANK_IS_DEVICE
#define __HIP_ARCH_HAS_WARP_SHUFFLE__ WAVETANK_IS_DEVICE
#define __HIP_ARCH_HAS_THREAD_FENCE_SYSTEM__ WAVETANK_IS_DEVICE
#define __HIP_ARCH_HAS_3DGRID__ WAVETANK_IS_DEVICE
#define __HIP_ARCH_HAS_WARP_FUNNEL_SHIFT__ 0
#define __HIP_ARCH_HAS_SYNC_THREAD_EXT__ 0
#define __HIP_ARCH_HAS_SURFACE_FUNCS__ 0
#define __HIP_ARCH_HAS_DYNAMIC_PARALLEL__ 0

// Without debug information of its own, inlined code is charged to the user's line. As in ROCm, the
// optimizer simplifies each function before inlining it, which decides the order of operands.
#ifdef __OPTIMIZE__
#define WAVETANK_INLINE inline __attribute__((nodebug))
#else
#define WAVETANK_INLINE __forceinline__ __attribute__((nodebug))
#endif
#define WAVETANK_DEVICE __device__ WAVETANK_INLINE
#define WAVETANK_ANYWHERE __host__ WAVETANK_DEVICE
// For the functions that ROCm inlines before it simplifies them.
#define WAVETANK_EXPANDED __device__ __forceinline__ __attribute__((nodebug))

#ifdef __cplusplus
#define WAVETANK_DEFAULT(value) = value
#else
#define WAVETANK_DEFAULT(value)
#endif
