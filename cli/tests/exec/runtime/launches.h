// The launch functions, the module API, invalid launches and faults.
#pragma once
#include <hip/hip_ext.h>
#include "common.h"

__global__ void __launch_bounds__(64) limit_block_size() {}

TEST(launch_variants) {
  int *value = allocate_value(), digit = 1;
  void *arguments[] = {&value, &digit};
  CHECK(hipLaunchKernel((const void *)append_digit, dim3(1), dim3(1), arguments, 0, nullptr));
  digit = 2;
  CHECK(hipConfigureCall(dim3(1), dim3(1), 0, nullptr));
  CHECK(hipSetupArgument(&digit, 4, 8));
  CHECK(hipSetupArgument(&value, 8, 0));
  CHECK(hipLaunchByPtr((const void *)append_digit));
  digit = 3;
  CHECK(hipLaunchCooperativeKernel((const void *)append_digit, dim3(1), dim3(1), arguments, 0,
                                   nullptr));
  EXPECT_EQUAL(read_value(value), 123);
  EXPECT_EQUAL(hipLaunchCooperativeKernel((const void *)append_digit, dim3(209), dim3(1024),
                                          arguments, 0, nullptr),
               hipErrorCooperativeLaunchTooLarge);

  append_digit<<<1, 1025>>>(value, 0);
  EXPECT_EQUAL(hipPeekAtLastError(), hipErrorInvalidConfiguration);
  EXPECT_EQUAL(hipGetLastError(), hipErrorInvalidConfiguration);
  CHECK(hipGetLastError());
  append_digit<<<0, 1>>>(value, 0);
  EXPECT_EQUAL(hipGetLastError(), hipErrorInvalidConfiguration);
  append_digit<<<1, 1, 65537>>>(value, 0);
  EXPECT_EQUAL(hipGetLastError(), hipErrorInvalidValue);
  limit_block_size<<<1, 65>>>();
  EXPECT_EQUAL(hipGetLastError(), hipErrorLaunchFailure);
  EXPECT_EQUAL(hipLaunchKernel(&digit, dim3(1), dim3(1), arguments, 0, nullptr),
               hipErrorInvalidDeviceFunction);
  EXPECT_EQUAL(hipLaunchKernel((const void *)append_digit, dim3(1), dim3(1), nullptr, 0, nullptr),
               hipErrorInvalidValue);
  EXPECT_EQUAL(read_value(value), 123);
}

inline hipError_t load_module_data(hipModule_t *module, const char *path) {
  static char image[1 << 16];
  FILE *file = std::fopen(path, "rb");
  EXPECT(file && std::fread(image, 1, sizeof image, file) < sizeof image);
  std::fclose(file);
  hipError_t status = hipModuleLoadData(module, image);
  std::memset(image, 0, sizeof image);
  return status;
}

// Runs in cli/tests.
TEST(modules) {
  hipModule_t module;
  hipFunction_t sum, missing;
  CHECK(load_module_data(&module, "../../examples/sum.hsaco"));
  CHECK(hipModuleGetFunction(&sum, module, "sum"));
  EXPECT_EQUAL(hipModuleGetFunction(&missing, module, "missing"), hipErrorNotFound);

  float *buffers[2];
  for (float *&buffer : buffers) CHECK(hipMallocManaged((void **)&buffer, 16, hipMemAttachGlobal));
  for (int index = 0; index < 4; index++) buffers[0][index] = index, buffers[1][index] = 0;
  size_t size_bytes = sizeof buffers;
  void *pointers[] = {&buffers[0], &buffers[1]};
  void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, buffers, HIP_LAUNCH_PARAM_BUFFER_SIZE,
                   &size_bytes, HIP_LAUNCH_PARAM_END};
  CHECK(hipModuleLaunchKernel(sum, 1, 1, 1, 4, 1, 1, 0, nullptr, pointers, nullptr));
  CHECK(hipModuleLaunchKernel(sum, 1, 1, 1, 3, 1, 1, 0, nullptr, nullptr, extra));
  // The grid is in threads, and smaller than the block.
  CHECK(hipExtModuleLaunchKernel(sum, 2, 1, 1, 64, 1, 1, 0, nullptr, pointers, nullptr, nullptr,
                                 nullptr, 0));
  EXPECT_EQUAL(hipModuleLaunchKernel(sum, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers, extra),
               hipErrorInvalidValue);
  CHECK(hipModuleUnload(module));
  EXPECT_EQUAL(*buffers[1], 6 + 3 + 1);
  EXPECT_EQUAL(hipModuleLaunchKernel(sum, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers, nullptr),
               hipErrorInvalidHandle);
  EXPECT_EQUAL(hipModuleUnload(module), hipErrorNotFound);

  CHECK(load_module_data(&module, "fixtures/gfx90a-gfx1100.ccob"));
  CHECK(hipModuleLoad(&module, "fixtures/gfx90a.hsaco"));
  EXPECT_EQUAL(hipModuleLoad(&module, "missing.hsaco"), hipErrorFileNotFound);
  EXPECT_EQUAL(hipModuleLoadData(&module, "this text is not a code object or a bundle"),
               hipErrorInvalidImage);
}

TEST(no_code_for_device) {
  append_digit<<<1, 1>>>(allocate_value(), 1);
  EXPECT_EQUAL(hipGetLastError(), hipErrorNoBinaryForGpu);
}

TEST(fault) {
  int *value = allocate_value();
  append_digit<<<1, 1>>>(value + 1, 1);
  CHECK(hipGetLastError());
  EXPECT_EQUAL(hipDeviceSynchronize(), hipErrorIllegalAddress);
  append_digit<<<1, 1>>>(value, 2);
  EXPECT_EQUAL(read_value(value), 2);
}

TEST(unsupported_function) { EXPECT_EQUAL(hipIpcCloseMemHandle(nullptr), hipErrorNotSupported); }
