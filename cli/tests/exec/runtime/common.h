// Assertions, the test registry and the kernels that several tests use.
#pragma once
#include <hip/hip_runtime.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define EXPECT_EQUAL(actual, expected)                                                             \
  expect_equal((long long)(actual), (long long)(expected), #actual, __FILE__, __LINE__)
#define EXPECT(condition) EXPECT_EQUAL(!!(condition), 1)
#define CHECK(call) EXPECT_EQUAL(call, hipSuccess)

inline void expect_equal(long long actual, long long expected, const char *text, const char *file,
                         int line) {
  if (actual == expected) return;
  std::fprintf(stderr, "%s:%d: %s is %lld, expected %lld\n", file, line, text, actual, expected);
  std::_Exit(9);
}

struct Test {
  const char *name;
  void (*run)();
  Test *next;
  static inline Test *first;
  Test(const char *name, void (*run)()) : name(name), run(run), next(first) { first = this; }
};

#define TEST(name)                                                                                 \
  void test_##name();                                                                              \
  Test register_##name(#name, test_##name);                                                        \
  void test_##name()

// Appends a decimal digit, so the result shows the order of the launches.
extern "C" __global__ void append_digit(int *value, int digit) { *value = *value * 10 + digit; }

inline int read_value(const int *pointer) {
  int value;
  CHECK(hipMemcpy(&value, pointer, sizeof value, hipMemcpyDeviceToHost));
  return value;
}

inline int *allocate_value(int value = 0) {
  int *pointer;
  CHECK(hipMalloc((void **)&pointer, sizeof value));
  CHECK(hipMemcpy(pointer, &value, sizeof value, hipMemcpyHostToDevice));
  return pointer;
}

inline int *allocate_pinned_value() {
  int *pointer;
  CHECK(hipHostMalloc((void **)&pointer, sizeof(int), 0));
  *pointer = 0;
  return pointer;
}

inline hipStream_t create_stream(unsigned flags = hipStreamDefault) {
  hipStream_t stream;
  CHECK(hipStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline hipEvent_t create_event() {
  hipEvent_t event;
  CHECK(hipEventCreate(&event));
  return event;
}
