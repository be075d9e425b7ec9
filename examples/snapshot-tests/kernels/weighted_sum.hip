#include <hip/hip_runtime.h>

// The even threads add to one float, and the odd ones to another.
extern "C" __global__ void weighted_sum(const float *values, float weight, float *totals) {
  atomicAdd(&totals[threadIdx.x % 2], values[threadIdx.x] * weight);
}
