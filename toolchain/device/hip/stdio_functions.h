// `printf`, `assert` and `abort`. The device library sends their text to the host.
#pragma once

#include "hip_runtime.h"

extern "C" {

// Clang expands each call into calls of the device library.
__device__ int printf(const char *format, ...);

__device__ uint64_t __ockl_fprintf_stderr_begin();
__device__ uint64_t __ockl_fprintf_append_string_n(uint64_t message, const char *text,
                                                   uint64_t size, uint32_t is_last);
__device__ uint64_t __ockl_fprintf_append_args(uint64_t message, uint32_t count, uint64_t, uint64_t,
                                               uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                                               uint32_t is_last);

WAVETANK_DEVICE void abort() { __builtin_trap(); }
}

namespace wavetank {

WAVETANK_EXPANDED uint64_t append_string(uint64_t message, const char *text, bool is_last = false) {
  const char *end = text;
  while (*end++) {
  }
  return __ockl_fprintf_append_string_n(message, text, int(end - text), is_last);
}

} // namespace wavetank

// As in ROCm, this is a real call, so a kernel with an assertion has a stack and the callee's
// registers.
extern "C" __device__ __attribute__((noinline, weak, nodebug)) void
__assert_fail(const char *condition, const char *file, unsigned line, const char *function) {
  const char format[] = "%s:%u: %s: Device-side assertion `%s' failed.\n";
  uint64_t message = wavetank::append_string(__ockl_fprintf_stderr_begin(), format);
  message = wavetank::append_string(message, file);
  message = __ockl_fprintf_append_args(message, 1, line, 0, 0, 0, 0, 0, 0, false);
  message = wavetank::append_string(message, function);
  wavetank::append_string(message, condition, true);
  __builtin_trap();
}
