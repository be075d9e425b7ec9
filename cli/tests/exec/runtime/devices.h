// Device properties, limits and occupancy. The expected values are the MI210's, from AMD's data sheet.
#pragma once
#include "common.h"

__global__ void use_static_lds(int *values) {
  __shared__ int tile[5000];
  tile[values[0]] = values[1];
  __syncthreads();
  values[threadIdx.x] = tile[threadIdx.x];
}

TEST(properties) {
  hipDeviceProp_t properties;
  CHECK(hipGetDeviceProperties(&properties, 0));
  EXPECT(std::strcmp(properties.gcnArchName, "gfx90a:sramecc+:xnack-") == 0);
  EXPECT_EQUAL(properties.multiProcessorCount, 104);
  EXPECT_EQUAL(properties.warpSize, 64);
  EXPECT_EQUAL(properties.clockRate, 1700000);
  EXPECT_EQUAL(properties.totalGlobalMem, 64ll << 30);
  EXPECT_EQUAL(properties.sharedMemPerBlock, 65536);
  EXPECT_EQUAL(properties.maxThreadsPerMultiProcessor, 2048);
  EXPECT(properties.major == 9 && properties.minor == 0);
  EXPECT(properties.arch.hasDoubles && properties.arch.has3dGrid &&
         properties.arch.hasThreadFenceSystem);
  EXPECT(!properties.arch.hasFunnelShift && !properties.arch.hasDynamicParallelism);
  EXPECT_EQUAL(hipGetDeviceProperties(&properties, 1), hipErrorInvalidDevice);
  EXPECT_EQUAL(hipSetDevice(1), hipErrorInvalidDevice);

  int value;
  CHECK(hipDeviceGetAttribute(&value, hipDeviceAttributeL2CacheSize, 0));
  EXPECT_EQUAL(value, 8 << 20);
  EXPECT_EQUAL(hipDeviceGetAttribute(&value, hipDeviceAttribute_t(9000), 0), hipErrorInvalidValue);
  char name[4];
  CHECK(hipDeviceGetName(name, sizeof name, 0));
  EXPECT(std::strcmp(name, "mi2") == 0);

  size_t limit;
  CHECK(hipDeviceGetLimit(&limit, hipLimitMallocHeapSize));
  EXPECT_EQUAL(limit, 8 << 20);
#if HIP_VERSION_MAJOR >= 6
  CHECK(hipDeviceSetLimit(hipLimitStackSize, 4096));
  CHECK(hipDeviceGetLimit(&limit, hipLimitStackSize));
  EXPECT_EQUAL(limit, 4096);
#endif
  EXPECT(std::strcmp(hipGetErrorName(hipErrorNotReady), "hipErrorNotReady") == 0);
  EXPECT(std::strcmp(hipGetErrorString(hipErrorOutOfMemory), "out of memory") == 0);
}

TEST(occupancy) {
  hipFuncAttributes attributes;
  CHECK(hipFuncGetAttributes(&attributes, (const void *)use_static_lds));
  EXPECT_EQUAL(attributes.sharedSizeBytes, 20000);
  EXPECT_EQUAL(attributes.maxDynamicSharedSizeBytes, 65536 - 20000);

  auto count_blocks = [](const void *kernel, int block_size, size_t dynamic_lds_bytes) {
    int count;
    CHECK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&count, kernel, block_size,
                                                       dynamic_lds_bytes));
    return count;
  };
  EXPECT_EQUAL(count_blocks((const void *)append_digit, 256, 0), 2048 / 256);
  EXPECT_EQUAL(count_blocks((const void *)use_static_lds, 256, 0), 3);
  // 3 * 21,800 bytes would fit, but LDS is allocated in units of 512 bytes.
  EXPECT_EQUAL(count_blocks((const void *)use_static_lds, 256, 1800), 2);
  EXPECT_EQUAL(count_blocks((const void *)use_static_lds, 256, 1 << 20), 0);

  int grid_size, block_size;
  CHECK(
      hipOccupancyMaxPotentialBlockSize(&grid_size, &block_size, (const void *)append_digit, 0, 0));
  EXPECT(block_size == 1024 && grid_size == 2 * 104);
  CHECK(hipOccupancyMaxPotentialBlockSize(&grid_size, &block_size, (const void *)append_digit, 0,
                                          300));
  EXPECT(block_size == 256 && grid_size == 8 * 104);
}
