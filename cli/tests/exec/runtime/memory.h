// Each kind of memory, copies, fills and variables.
#pragma once
#include "common.h"

__constant__ int table[4] = {1, 2, 3, 4};
__device__ int counter = 5;
__managed__ int managed_total = 7;

__global__ void add_variables() { managed_total += table[2] + counter++; }

TEST(memory_kinds) {
  int *device = allocate_value(1), *pinned = allocate_pinned_value(), *managed, *alias,
      registered = 4;
  CHECK(hipMallocManaged((void **)&managed, 8, hipMemAttachGlobal));
  CHECK(hipHostRegister(&registered, sizeof registered, hipHostRegisterMapped));
  EXPECT_EQUAL(hipHostRegister(&registered, 1, 0), hipErrorHostMemoryAlreadyRegistered);
  CHECK(hipHostGetDevicePointer((void **)&alias, &registered, 0));
  *pinned = 2, *managed = 3;
  int *pointers[] = {device, pinned, managed, alias, &registered};
  for (int *pointer : pointers) append_digit<<<1, 1>>>(pointer, 9);
  CHECK(hipDeviceSynchronize());
  EXPECT(read_value(device) == 19 && *pinned == 29 && *managed == 39);
  EXPECT(registered == 499 && read_value(alias) == 499);

  hipPointerAttribute_t attributes;
  CHECK(hipPointerGetAttributes(&attributes, managed + 1));
  EXPECT(attributes.isManaged && attributes.devicePointer == managed + 1);
  CHECK(hipPointerGetAttributes(&attributes, alias));
  EXPECT(!attributes.isManaged && attributes.hostPointer == &registered);
  unsigned memory_type;
  CHECK(hipPointerGetAttribute(&memory_type, HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, device));
  EXPECT_EQUAL(memory_type, hipMemoryTypeDevice);

  int location;
  CHECK(hipMemPrefetchAsync(managed, 4, hipCpuDeviceId, nullptr));
  CHECK(
      hipMemRangeGetAttribute(&location, 4, hipMemRangeAttributeLastPrefetchLocation, managed, 4));
  EXPECT_EQUAL(location, hipCpuDeviceId);
  CHECK(
      hipMemRangeGetAttribute(&location, 4, hipMemRangeAttributeLastPrefetchLocation, managed, 8));
  EXPECT_EQUAL(location, hipInvalidDeviceId);

  CHECK(hipHostUnregister(&registered));
  EXPECT_EQUAL(hipHostUnregister(&registered), hipErrorHostMemoryNotRegistered);
  CHECK(hipHostFree(pinned));
  CHECK(hipFree(managed));

  hipMemPool_t pool;
  int *pooled;
  size_t used_bytes, free_bytes, total_bytes;
  CHECK(hipDeviceGetDefaultMemPool(&pool, 0));
  CHECK(hipMallocAsync((void **)&pooled, 1000, nullptr));
  CHECK(hipMemGetInfo(&free_bytes, &total_bytes));
  EXPECT_EQUAL(total_bytes - free_bytes, 1004);
  CHECK(hipFreeAsync(pooled, nullptr));
  CHECK(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemCurrent, &used_bytes));
  EXPECT_EQUAL(used_bytes, 0);
  CHECK(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemHigh, &used_bytes));
  EXPECT_EQUAL(used_bytes, 1000);
}

TEST(copies_and_fills) {
  // The value of each byte is its index.
  unsigned char input[2][3][5], output[2][3][5] = {};
  for (int index = 0; index < 30; index++) input[index / 15][index / 5 % 3][index % 5] = index;
  hipPitchedPtr volume;
  CHECK(hipMalloc3D(&volume, make_hipExtent(5, 3, 2)));
  EXPECT_EQUAL(volume.pitch, 256);
  CHECK(hipMemset3D(volume, 0xee, make_hipExtent(5, 3, 2)));

  hipMemcpy3DParms copy = {};
  copy.srcPtr = make_hipPitchedPtr(input, 5, 5, 3), copy.srcPos = make_hipPos(1, 1, 0);
  copy.dstPtr = volume, copy.dstPos = make_hipPos(2, 0, 0);
  copy.extent = make_hipExtent(3, 2, 2), copy.kind = hipMemcpyHostToDevice;
  CHECK(hipMemcpy3D(&copy));
  CHECK(hipMemcpy2D(output, 5, volume.ptr, volume.pitch, 5, 6, hipMemcpyDeviceToHost));
  for (int z = 0; z < 2; z++)
    for (int y = 0; y < 3; y++)
      for (int x = 0; x < 5; x++)
        EXPECT_EQUAL(output[z][y][x], x >= 2 && y < 2 ? input[z][y + 1][x - 1] : 0xee);

  HIP_MEMCPY3D driver_copy = {};
  driver_copy.srcMemoryType = hipMemoryTypeDevice, driver_copy.srcDevice = volume.ptr;
  driver_copy.srcPitch = 256, driver_copy.srcHeight = 3, driver_copy.srcXInBytes = 2,
  driver_copy.srcZ = 1;
  driver_copy.dstMemoryType = hipMemoryTypeHost, driver_copy.dstHost = output;
  driver_copy.WidthInBytes = 1, driver_copy.Height = 2, driver_copy.Depth = 1;
  CHECK(hipDrvMemcpy3D(&driver_copy));
  EXPECT(output[0][0][0] == 21 && output[0][0][1] == 26);

  int *words = (int *)volume.ptr;
  CHECK(hipMemsetD32(words, 0x01020304, 3));
  CHECK(hipMemsetD16(words + 1, 0xaabb, 1));
  CHECK(hipMemsetAsync(words + 2, 0x1ff, 1, nullptr));
  CHECK(hipMemcpyDtoD(words + 8, words, 12));
  EXPECT(read_value(words + 8) == 0x01020304 && read_value(words + 9) == 0x0102aabb);
  EXPECT_EQUAL(read_value(words + 10), 0x010203ff);
}

TEST(variables) {
  int value = 30, *address;
  size_t size_bytes;
  CHECK(hipMemcpyToSymbol(HIP_SYMBOL(table), &value, 4, 8));
  add_variables<<<1, 1>>>();
  CHECK(hipMemcpyFromSymbol(&value, HIP_SYMBOL(counter), 4));
  EXPECT(value == 6 && managed_total == 7 + 30 + 5);
  CHECK(hipGetSymbolSize(&size_bytes, HIP_SYMBOL(table)));
  CHECK(hipGetSymbolAddress((void **)&address, HIP_SYMBOL(table)));
  EXPECT(size_bytes == 16 && read_value(address + 3) == 4);
  EXPECT_EQUAL(hipMemcpyToSymbol(HIP_SYMBOL(table), &value, 4, 13), hipErrorInvalidValue);
  EXPECT_EQUAL(hipMemcpyToSymbol(&value, &value, 4), hipErrorInvalidSymbol);
  EXPECT_EQUAL(hipFree(address), hipErrorInvalidValue);

  int *allocation = allocate_value();
  CHECK(hipDeviceReset());
  EXPECT_EQUAL(hipFree(allocation), hipErrorInvalidValue);
  managed_total = 0;
  add_variables<<<1, 1>>>();
  CHECK(hipDeviceSynchronize());
  EXPECT_EQUAL(managed_total, 3 + 5);
}

TEST(invalid_memory_calls) {
  int *device = allocate_value(), host[4], *pointer = host;
  EXPECT_EQUAL(hipMalloc(nullptr, 4), hipErrorInvalidValue);
  EXPECT_EQUAL(hipMalloc((void **)&pointer, 65ll << 30), hipErrorOutOfMemory);
  EXPECT(pointer == nullptr);
  EXPECT_EQUAL(hipHostMalloc((void **)&pointer, ~size_t(0), 0), hipErrorOutOfMemory);
  EXPECT_EQUAL(hipMemcpy(device, host, 5, hipMemcpyHostToDevice), hipErrorInvalidValue);
  EXPECT_EQUAL(hipMemcpy(host, device, ~size_t(0), hipMemcpyDefault), hipErrorInvalidValue);
  EXPECT_EQUAL(hipMemcpy(nullptr, device, 4, hipMemcpyDefault), hipErrorInvalidValue);
  EXPECT_EQUAL(hipMemcpy(host, device, 4, hipMemcpyKind(7)), hipErrorInvalidMemcpyDirection);
  EXPECT_EQUAL(hipMemcpy2D(host, 1, device, 2, 2, 2, hipMemcpyDefault), hipErrorInvalidPitchValue);
  EXPECT_EQUAL(hipMemset(host, 0, 4), hipErrorInvalidValue);
  CHECK(hipMemcpy(nullptr, nullptr, 0, hipMemcpyDefault));
  EXPECT_EQUAL(hipFree((char *)device + 1), hipErrorInvalidValue);
  CHECK(hipFree(device));
  EXPECT_EQUAL(hipFree(device), hipErrorInvalidValue);
  EXPECT_EQUAL(hipMemcpy(host, device, 4, hipMemcpyDefault), hipErrorInvalidValue);
  CHECK(hipFree(nullptr));
}
