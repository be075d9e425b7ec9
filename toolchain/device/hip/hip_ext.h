// Launches that record events, and that count their grid in threads.
#pragma once

#include "hip_runtime.h"

extern "C" hipError_t hipExtModuleLaunchKernel(hipFunction_t function, uint32_t thread_count_x,
                                               uint32_t thread_count_y, uint32_t thread_count_z,
                                               uint32_t block_x, uint32_t block_y, uint32_t block_z,
                                               size_t lds_size, hipStream_t stream,
                                               void **arguments, void **extra,
                                               hipEvent_t start = nullptr,
                                               hipEvent_t stop = nullptr, uint32_t flags = 0);

template <class... Parameters, class... Arguments>
void hipExtLaunchKernelGGL(void (*kernel)(Parameters...), dim3 grid, dim3 block, uint32_t lds_size,
                           hipStream_t stream, hipEvent_t start, hipEvent_t stop, uint32_t flags,
                           Arguments... arguments) {
  const auto launch = [=](void **addresses) {
    return hipExtLaunchKernel((const void *)kernel, grid, block, addresses, lds_size, stream, start,
                              stop, int(flags));
  };
  wavetank::KernelCall<Parameters...>::invoke(launch, arguments...);
}
