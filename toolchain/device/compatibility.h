// What AMD's headers of HIP 5 and 6 need, and neither a current clang nor current device libraries
// provide.
#pragma once

#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
#define WAVETANK_RDNA
#endif

#ifndef __AMDGCN_WAVEFRONT_SIZE
#if defined(WAVETANK_RDNA) && !defined(WAVETANK_WAVE64)
#define __AMDGCN_WAVEFRONT_SIZE 32
#else
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif
#define __AMDGCN_WAVEFRONT_SIZE__ __AMDGCN_WAVEFRONT_SIZE
#endif

#if defined(__HIP__) && HIP_VERSION_MAJOR < 6

// rocPRIM 5 would select gfx9's DPP broadcasts for these targets.
#if defined(__GFX11__) || defined(__GFX12__)
#define ROCPRIM_DISABLE_DPP
#define ROCPRIM_DETAIL_USE_DPP false
#endif

#define __llvm_amdgcn_rcp_f16(x) ((_Float16)1 / (x))
#define __llvm_amdgcn_rcp_2f16(x) ((_Float16_2){1, 1} / (_Float16_2)(x))

#ifdef __HIP_DEVICE_COMPILE__
#define WAVETANK_FENCE(scope_name)                                                                 \
  (order == __ATOMIC_ACQUIRE   ? __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, scope_name)              \
   : order == __ATOMIC_RELEASE ? __builtin_amdgcn_fence(__ATOMIC_RELEASE, scope_name)              \
                               : __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, scope_name))

// `__syncthreads` and `__threadfence` call this with the values of OpenCL's enumerators.
__attribute__((device, weak, always_inline)) void
wavetank_emit_fence(unsigned flags, int order, int scope) __asm("__atomic_work_item_fence");
__attribute__((device)) void wavetank_emit_fence(unsigned /*flags*/, int order, int scope) {
  if (scope == __OPENCL_MEMORY_SCOPE_WORK_GROUP) {
    WAVETANK_FENCE("workgroup");
  } else if (scope == __OPENCL_MEMORY_SCOPE_DEVICE) {
    WAVETANK_FENCE("agent");
  } else {
    WAVETANK_FENCE("");
  }
}
#endif

#endif
