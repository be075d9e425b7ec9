// Stream order, events, and work that waits for the host.
#pragma once
#include <dlfcn.h>
#include <pthread.h>
#include "common.h"

__global__ void wait_for_flag(int *flag, int *result) {
  int value;
  while (!(value = __hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM))) {
  }
  *result = value;
}

inline void wait_on_host(void *flag) {
  while (!__atomic_load_n((int *)flag, __ATOMIC_ACQUIRE)) sched_yield();
}

inline void set_flag(int *flag, int value = 1) { __atomic_store_n(flag, value, __ATOMIC_RELEASE); }

TEST(stream_order) {
  int *value = allocate_value(), flag = 0;
  hipStream_t first = create_stream(), second = create_stream(hipStreamNonBlocking),
              independent = create_stream(hipStreamNonBlocking);
  hipEvent_t event = create_event();
  CHECK(hipLaunchHostFunc(first, wait_on_host, &flag));
  append_digit<<<1, 1, 0, first>>>(value, 2);
  // The null stream waits for a blocking stream, and `second` for the null stream.
  append_digit<<<1, 1>>>(value, 3);
  CHECK(hipEventRecord(event, nullptr));
  CHECK(hipStreamWaitEvent(second, event, 0));
  append_digit<<<1, 1, 0, second>>>(value, 4);
  append_digit<<<1, 1, 0, independent>>>(value, 1);
  CHECK(hipStreamSynchronize(independent));
  EXPECT_EQUAL(hipStreamQuery(second), hipErrorNotReady);
  EXPECT_EQUAL(hipEventQuery(event), hipErrorNotReady);
  CHECK(hipStreamDestroy(first));
  set_flag(&flag);
  CHECK(hipStreamSynchronize(second));
  EXPECT_EQUAL(read_value(value), 1234);
  EXPECT_EQUAL(hipStreamQuery(first), hipErrorContextIsDestroyed);

  auto store_status = [](hipStream_t, hipError_t status, void *result) { *(int *)result = status; };
  CHECK(hipStreamAddCallback(hipStreamPerThread, store_status, &flag, 0));
  CHECK(hipStreamSynchronize(hipStreamPerThread));
  EXPECT_EQUAL(flag, hipSuccess);
}

TEST(per_thread_null_stream) {
  int *value = allocate_pinned_value(), flag = 0;
  CHECK(hipLaunchHostFunc(hipStreamPerThread, wait_on_host, &flag));
  auto fill_async = (decltype(&hipMemsetAsync))dlsym(RTLD_DEFAULT, "hipMemsetAsync_spt");
  CHECK(fill_async(value, 1, 1, nullptr));
  EXPECT_EQUAL(*value, 0);
  set_flag(&flag);
  CHECK(hipStreamSynchronize(hipStreamPerThread));
  EXPECT_EQUAL(*value, 1);
}

TEST(waiting_for_the_host) {
  int *flag = allocate_pinned_value(), *digits = allocate_pinned_value(),
      *result = allocate_value();
  hipStream_t stream = create_stream(hipStreamNonBlocking),
              other = create_stream(hipStreamNonBlocking);
  wait_for_flag<<<1, 1, 0, stream>>>(flag, result);
  EXPECT_EQUAL(hipStreamQuery(stream), hipErrorNotReady);
  // Kernels that queue behind it keep the order of their submission.
  for (int digit = 1; digit <= 4; digit++)
    append_digit<<<1, 1, 0, digit % 2 ? stream : create_stream()>>>(digits, digit);
  CHECK(hipStreamWriteValue32(other, flag, 5, 0));
  CHECK(hipDeviceSynchronize());
  EXPECT(read_value(result) == 5 && *digits == 1234);

  CHECK(hipStreamWaitValue32(stream, flag, 6, hipStreamWaitValueGte, ~0u));
  append_digit<<<1, 1, 0, stream>>>(result, 6);
  EXPECT_EQUAL(read_value(result), 5);
  set_flag(flag, 7);
  CHECK(hipDeviceSynchronize());
  EXPECT_EQUAL(read_value(result), 56);
}

// Prints the kernel's time in nanoseconds.
TEST(event_times) {
  hipEvent_t start = create_event(), middle = create_event(), stop = create_event();
  static char host[250000];
  int *device;
  float milliseconds;
  CHECK(hipMalloc((void **)&device, sizeof host));
  EXPECT_EQUAL(hipEventElapsedTime(&milliseconds, start, stop), hipErrorInvalidHandle);
  CHECK(hipEventRecord(start, nullptr));
  CHECK(hipMemcpy(device, host, sizeof host, hipMemcpyHostToDevice));
  CHECK(hipEventRecord(middle, nullptr));
  append_digit<<<1, 1>>>(device, 1);
  CHECK(hipEventRecord(stop, nullptr));
  CHECK(hipEventSynchronize(stop));
  // 1 us, and 250 kB at 25 GB/s.
  CHECK(hipEventElapsedTime(&milliseconds, start, middle));
  EXPECT_EQUAL(milliseconds * 1e6 + 0.5, 11000);
  CHECK(hipEventElapsedTime(&milliseconds, middle, stop));
  EXPECT(milliseconds > 0);
  std::printf("%.0f\n", milliseconds * 1e6);
  CHECK(hipEventDestroy(stop));
  EXPECT_EQUAL(hipEventRecord(stop, nullptr), hipErrorInvalidHandle);
}

TEST(host_threads) {
  auto run_thread = [](void *stream) -> void * {
    CHECK(hipGetLastError());
    for (int iteration = 0; iteration < 5; iteration++) {
      int *value = allocate_value();
      for (int digit = 1; digit <= 3; digit++)
        append_digit<<<1, 1, 0, (hipStream_t)stream>>>(value, digit);
      EXPECT_EQUAL(read_value(value), 123);
      CHECK(hipFree(value));
    }
    return nullptr;
  };
  hipStream_t streams[] = {nullptr, nullptr, hipStreamPerThread, create_stream()};
  pthread_t threads[4];
  EXPECT_EQUAL(hipSetDevice(1), hipErrorInvalidDevice);
  for (int index = 0; index < 4; index++)
    pthread_create(&threads[index], nullptr, run_thread, streams[index]);
  for (pthread_t thread : threads) pthread_join(thread, nullptr);
  EXPECT_EQUAL(hipGetLastError(), hipErrorInvalidDevice);
}
