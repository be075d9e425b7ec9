// Launches, attributes and occupancy of the kernels in a program.
#pragma once

#define hipOccupancyDefault 0
#define hipOccupancyDisableCachingOverride 1
#define hipExtAnyOrderLaunch 1

typedef enum hipFuncAttribute {
  hipFuncAttributeMaxDynamicSharedMemorySize = 8,
  hipFuncAttributePreferredSharedMemoryCarveout
} hipFuncAttribute;

typedef enum hipLaunchAttributeID {
  hipLaunchAttributeCooperative = 2,
  hipLaunchAttributePriority = 8
} hipLaunchAttributeID;

typedef struct hipFuncAttributes {
  int binaryVersion, cacheModeCA;
  size_t constSizeBytes, localSizeBytes;
  int maxDynamicSharedSizeBytes, maxThreadsPerBlock, numRegs, preferredShmemCarveout, ptxVersion;
  size_t sharedSizeBytes;
} hipFuncAttributes;

typedef union __align__(8) hipLaunchAttributeValue {
  char pad[64];
  int cooperative, priority;
} hipLaunchAttributeValue;

typedef struct hipLaunchAttribute_st {
  hipLaunchAttributeID id;
  union {
    hipLaunchAttributeValue val, value;
  };
} hipLaunchAttribute;

typedef struct hipLaunchConfig_st {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  hipStream_t stream;
  hipLaunchAttribute *attrs;
  unsigned numAttrs;
} hipLaunchConfig_t;

typedef struct hipLaunchParams_t {
  void *func;
  dim3 gridDim, blockDim;
  void **args;
  size_t sharedMem;
  hipStream_t stream;
} hipLaunchParams;

// Clang turns `<<<...>>>` into these two and `hipLaunchKernel`.
hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t lds_size WAVETANK_DEFAULT(0),
                                      hipStream_t stream WAVETANK_DEFAULT(0));
hipError_t __hipPopCallConfiguration(dim3 *grid, dim3 *block, size_t *lds_size,
                                     hipStream_t *stream);

hipError_t hipConfigureCall(dim3 grid, dim3 block, size_t lds_size WAVETANK_DEFAULT(0),
                            hipStream_t stream WAVETANK_DEFAULT(0));
hipError_t hipSetupArgument(const void *value, size_t size, size_t offset);
hipError_t hipLaunchByPtr(const void *kernel);

hipError_t hipLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                           size_t lds_size WAVETANK_DEFAULT(0),
                           hipStream_t stream WAVETANK_DEFAULT(0));
hipError_t hipLaunchKernelExC(const hipLaunchConfig_t *config, const void *kernel,
                              void **arguments);
hipError_t hipExtLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                              size_t lds_size, hipStream_t stream, hipEvent_t start,
                              hipEvent_t stop, int flags);
hipError_t hipLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                                      unsigned lds_size, hipStream_t stream);
hipError_t hipLaunchCooperativeKernelMultiDevice(hipLaunchParams *launches, int count,
                                                 unsigned flags);

hipError_t hipFuncGetAttributes(hipFuncAttributes *attributes, const void *kernel);
hipError_t hipFuncSetAttribute(const void *kernel, hipFuncAttribute attribute, int value);
hipError_t hipFuncSetCacheConfig(const void *kernel, hipFuncCache_t config);
hipError_t hipFuncSetSharedMemConfig(const void *kernel, hipSharedMemConfig config);

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int *block_count, const void *kernel,
                                                        int block_size, size_t lds_size);
hipError_t
hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *block_count, const void *kernel,
                                                      int block_size, size_t lds_size,
                                                      unsigned flags WAVETANK_DEFAULT(0));
hipError_t hipOccupancyMaxPotentialBlockSize(int *block_count, int *block_size, const void *kernel,
                                             size_t lds_size, int max_block_size);
