// Kernels that are checked by value. The first two use the functions that are not compared by code.
#include "cases.h"

#include <hip/hip_fp16.h>

// Lane i adds 1 to element i % 3, and 0.5 to element 3.
KERNEL add_half(half *totals) {
  unsafeAtomicAdd(totals + threadIdx.x % 3, half(1));
  atomicAdd(totals + 3, half(0.5));
}

// `inputs[0]` is 1 + 2^-10, so its square is 1 + 2^-9 + 2^-20, and a fused multiply-add would keep
// the last term.
KERNEL evaluate(const f32 *inputs, f32 *outputs) {
  const half x = inputs[0], square = inputs[0] * 2 - 1, zero = inputs[0] - f32(x);
  const half2 xs(x, x), squares(square, square), special(zero / zero, x / zero);
  const half results[] = {__hsub(__hmul_rn(x, x), square),
                          __hsub_rn(x * x, square),
                          __hadd_rn(x * x, -square),
                          __hsub2(__hmul2_rn(xs, xs), squares).x,
                          __hsub2_rn(xs * xs, squares).y,
                          __hadd2_rn(xs * xs, -squares).x,
                          __hisnan2(special).x,
                          __hisnan2(special).y,
                          __hisinf2(special).x,
                          __hisinf2(special).y,
                          hsin(x),
                          hcos(x),
                          h2sin(half2(zero, x)).y,
                          h2cos(half2(zero, x)).x};
  for (const half &result : results) *outputs++ = result;
}

// The first 40 lanes of each 64 pass the predicate.
KERNEL reduce(i32 *outputs) {
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  const int results[] = {__syncthreads_count(thread % 64 < 40), __syncthreads_and(thread != 99),
                         __syncthreads_and(thread >= 0), __syncthreads_or(thread == 99),
                         __syncthreads_or(thread < 0)};
  for (int index = 0; index < 5; index++) outputs[thread * 5 + index] = results[index];
}

KERNEL vote_with_mask(u64 mask, u64 *output) { *output = __ballot_sync(mask, threadIdx.x % 2); }
