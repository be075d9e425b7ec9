// Each kernel depends on another kind of state, and writes its result to its last argument.
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_runtime.h>

struct Inputs {
  const int *registered, *pinned;
};

__constant__ int weights[2];
__managed__ int offset;

__device__ __noinline__ int triple(int value) { return FACTOR * value; }
__device__ int (*transform)(int) = triple;

template <typename T> __global__ void combine(Inputs inputs, int (*function)(int), T *result) {
  extern __shared__ int partial[];
  int lane = threadIdx.x;
  partial[lane] = weights[0] * inputs.registered[lane] + weights[1] * inputs.pinned[lane];
  __syncthreads();
  result[lane] = function(partial[1 - lane]) + offset;
}

__global__ void allocate(int **block) {
  *block = static_cast<int *>(malloc(sizeof(int)));
  **block = 42;
}

__global__ void release(int **block, int *result) {
  result[0] = result[1] = **block;
  free(*block);
}

__global__ void exchange(int *result) {
  result[blockIdx.x] = 5 + blockIdx.x;
  cooperative_groups::this_grid().sync();
  int other = result[1 - blockIdx.x];
  cooperative_groups::this_grid().sync();
  result[blockIdx.x] = other;
}

int main() {
  alignas(64) static int host_values[3] = {0, 1, 2};
  int host_weights[2] = {100, 1}, *pinned, *result, **block, (*function)(int);
  offset = 10000;
  void *arguments[] = {&result};
  if (hipHostRegister(host_values + 1, 2 * sizeof(int), 0) ||
      hipHostMalloc(&pinned, 2 * sizeof(int)) || hipMalloc(&result, 2 * sizeof(int)) ||
      hipMalloc(&block, sizeof(int *)) ||
      hipMemcpyToSymbol(weights, host_weights, sizeof host_weights) ||
      hipMemcpyFromSymbol(&function, transform, sizeof function))
    return 1;
  pinned[0] = 3, pinned[1] = 4;
  Inputs inputs = {host_values + 1, pinned};
  combine<<<1, 2, 2 * sizeof(int)>>>(inputs, function, reinterpret_cast<float *>(result));
  combine<<<1, 2, 2 * sizeof(int)>>>(inputs, function, result);
  allocate<<<1, 1>>>(block);
  release<<<1, 1>>>(block, result);
  return hipLaunchCooperativeKernel(reinterpret_cast<void *>(exchange), 2, 1, arguments, 0, 0) ||
         hipDeviceSynchronize();
}
