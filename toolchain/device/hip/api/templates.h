// The C++ overloads that take typed pointers, variables and kernels.
#pragma once

template <class T> hipError_t hipMalloc(T **address, size_t size) {
  return hipMalloc((void **)address, size);
}
template <class T>
hipError_t hipMallocPitch(T **address, size_t *pitch, size_t width, size_t height) {
  return hipMallocPitch((void **)address, pitch, width, height);
}
template <class T>
hipError_t hipMallocManaged(T **address, size_t size, unsigned flags = hipMemAttachGlobal) {
  return hipMallocManaged((void **)address, size, flags);
}
template <class T> hipError_t hipHostMalloc(T **address, size_t size, unsigned flags = 0) {
  return hipHostMalloc((void **)address, size, flags);
}
template <class T> hipError_t hipHostAlloc(T **address, size_t size, unsigned flags = 0) {
  return hipHostAlloc((void **)address, size, flags);
}
template <class T> hipError_t hipMallocHost(T **address, size_t size, unsigned flags = 0) {
  return hipHostMalloc((void **)address, size, flags);
}
template <class T>
hipError_t hipHostGetDevicePointer(T **device_address, void *host_address, unsigned flags) {
  return hipHostGetDevicePointer((void **)device_address, host_address, flags);
}
template <class T> hipError_t hipMallocAsync(T **address, size_t size, hipStream_t stream) {
  return hipMallocAsync((void **)address, size, stream);
}
template <class T>
hipError_t hipMallocAsync(T **address, size_t size, hipMemPool_t pool, hipStream_t stream) {
  return hipMallocFromPoolAsync((void **)address, size, pool, stream);
}
template <class T>
hipError_t hipMallocFromPoolAsync(T **address, size_t size, hipMemPool_t pool, hipStream_t stream) {
  return hipMallocFromPoolAsync((void **)address, size, pool, stream);
}

template <class T> hipError_t hipGetSymbolAddress(void **address, const T &symbol) {
  return hipGetSymbolAddress(address, (const void *)&symbol);
}
template <class T> hipError_t hipGetSymbolSize(size_t *size, const T &symbol) {
  return hipGetSymbolSize(size, (const void *)&symbol);
}
template <class T>
hipError_t hipMemcpyToSymbol(const T &symbol, const void *source, size_t size, size_t offset = 0,
                             hipMemcpyKind kind = hipMemcpyHostToDevice) {
  return hipMemcpyToSymbol((const void *)&symbol, source, size, offset, kind);
}
template <class T>
hipError_t hipMemcpyToSymbolAsync(const T &symbol, const void *source, size_t size, size_t offset,
                                  hipMemcpyKind kind, hipStream_t stream = nullptr) {
  return hipMemcpyToSymbolAsync((const void *)&symbol, source, size, offset, kind, stream);
}
template <class T>
hipError_t hipMemcpyFromSymbol(void *destination, const T &symbol, size_t size, size_t offset = 0,
                               hipMemcpyKind kind = hipMemcpyDeviceToHost) {
  return hipMemcpyFromSymbol(destination, (const void *)&symbol, size, offset, kind);
}
template <class T>
hipError_t hipMemcpyFromSymbolAsync(void *destination, const T &symbol, size_t size, size_t offset,
                                    hipMemcpyKind kind, hipStream_t stream = nullptr) {
  return hipMemcpyFromSymbolAsync(destination, (const void *)&symbol, size, offset, kind, stream);
}

template <class Kernel>
hipError_t hipFuncGetAttributes(hipFuncAttributes *attributes, Kernel *kernel) {
  return hipFuncGetAttributes(attributes, (const void *)kernel);
}
template <class Kernel>
hipError_t hipFuncSetAttribute(Kernel *kernel, hipFuncAttribute attribute, int value) {
  return hipFuncSetAttribute((const void *)kernel, attribute, value);
}
template <class Kernel> hipError_t hipFuncSetCacheConfig(Kernel *kernel, hipFuncCache_t config) {
  return hipFuncSetCacheConfig((const void *)kernel, config);
}
template <class Kernel>
hipError_t hipLaunchCooperativeKernel(Kernel kernel, dim3 grid, dim3 block, void **arguments,
                                      unsigned lds_size = 0, hipStream_t stream = nullptr) {
  return hipLaunchCooperativeKernel((const void *)kernel, grid, block, arguments, lds_size, stream);
}

namespace wavetank {

// Calls `launch` with the addresses of `arguments`, after their conversion to the kernel's types.
template <class... Parameters> struct KernelCall {
  template <class Launch> static hipError_t invoke(Launch launch, Parameters... arguments) {
    void *addresses[] = {(void *)__builtin_addressof(arguments)..., nullptr};
    return launch(addresses);
  }
};

} // namespace wavetank

template <class... Parameters, class... Arguments>
hipError_t hipLaunchKernelEx(const hipLaunchConfig_t *config, void (*kernel)(Parameters...),
                             Arguments &&...arguments) {
  return wavetank::KernelCall<Parameters...>::invoke(
      [=](void **addresses) { return hipLaunchKernelExC(config, (const void *)kernel, addresses); },
      arguments...);
}

template <class Kernel>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int *block_count, Kernel kernel,
                                                        int block_size, size_t lds_size) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(block_count, (const void *)kernel, block_size,
                                                      lds_size);
}
template <class Kernel>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *block_count, Kernel kernel,
                                                                 int block_size, size_t lds_size,
                                                                 unsigned flags) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(block_count, (const void *)kernel,
                                                               block_size, lds_size, flags);
}
template <class Kernel>
hipError_t hipOccupancyMaxPotentialBlockSize(int *block_count, int *block_size, Kernel kernel,
                                             size_t lds_size = 0, int max_block_size = 0) {
  return hipOccupancyMaxPotentialBlockSize(block_count, block_size, (const void *)kernel, lds_size,
                                           max_block_size);
}
// No flag has an effect on AMD's devices.
template <class Kernel>
hipError_t hipOccupancyMaxPotentialBlockSizeWithFlags(int *block_count, int *block_size,
                                                      Kernel kernel, size_t lds_size = 0,
                                                      int max_block_size = 0,
                                                      unsigned /*flags*/ = 0) {
  return hipOccupancyMaxPotentialBlockSize(block_count, block_size, kernel, lds_size,
                                           max_block_size);
}

// Finds the largest of the block sizes that keep the most threads resident.
template <class Kernel, class GetLdsSize>
hipError_t hipOccupancyMaxPotentialBlockSizeVariableSMem(int *block_count, int *block_size,
                                                         Kernel kernel, GetLdsSize get_lds_size,
                                                         int max_block_size = 0) {
  if (!block_count || !block_size) return hipErrorInvalidValue;
  int device;
  hipDeviceProp_t properties;
  hipFuncAttributes attributes;
  if (hipError_t error = hipGetDevice(&device)) return error;
  if (hipError_t error = hipGetDeviceProperties(&properties, device)) return error;
  if (hipError_t error = hipFuncGetAttributes(&attributes, (const void *)kernel)) return error;
  const bool is_limited = max_block_size != 0 && max_block_size < attributes.maxThreadsPerBlock;
  const int wave_size = properties.warpSize;
  *block_count = *block_size = 0;
  for (int size = is_limited ? max_block_size : attributes.maxThreadsPerBlock; size > 0;
       size = (size - 1) / wave_size * wave_size) {
    int count;
    if (hipError_t error =
            hipOccupancyMaxActiveBlocksPerMultiprocessor(&count, kernel, size, get_lds_size(size)))
      return error;
    count *= properties.multiProcessorCount;
    if (count * size > *block_count * *block_size) *block_count = count, *block_size = size;
  }
  return hipSuccess;
}
