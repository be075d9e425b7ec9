// A complete HIP program, including its host code.
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include <cmath>
#include <cstdio>
#include <vector>

__constant__ int weights[4] = {2, 3, 5, 7};

// Adds the inputs into `*total`, through LDS and a float atomic.
__global__ void __launch_bounds__(256) sum(const float *in, float *total) {
  __shared__ float tile[256];
  tile[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
  for (unsigned stride = blockDim.x / 2; stride > 0; stride /= 2) {
    __syncthreads();
    if (threadIdx.x < stride) tile[threadIdx.x] += tile[threadIdx.x + stride];
  }
  if (threadIdx.x == 0) atomicAdd(total, tile[0]);
}

namespace demo {
template <class T> __global__ void __launch_bounds__(128, 2) scale(T *data) {
  data[threadIdx.x] *= T(weights[threadIdx.x % 4]);
}
template __global__ void scale<float>(float *);
template __global__ void scale<int>(int *);
} // namespace demo

// Eight results for each of 32 threads.
extern "C" __global__ void lanes(int *out) {
  extern __shared__ int reversed[];
  const int t = threadIdx.x;
  int *mine = out + 8 * t;
  reversed[31 - t] = t;
  mine[0] = __syncthreads_count(t % 3 == 0);
  mine[1] = reversed[t];
  mine[2] = __shfl_down(t, 3, 8);
  mine[3] = __shfl_up(t, 2, 16);
  mine[4] = int(__shfl_xor(double(t), 5));
  mine[5] = __shfl(t, 9, 8);
  mine[6] = __popcll(__ballot(t < 20)) + __clz(t) + gridDim.x;
  mine[7] = __byte_perm(0x03020100, 0x07060504, 0x1607);
}

// Eight functions of each input.
extern "C" __global__ void maths(const float *in, float4 *out) {
  const float x = in[threadIdx.x];
  assert(x >= 0);
  out[2 * threadIdx.x] = make_float4(sinf(x), std::exp(-x), powf(x, 1.5f), float(cos(double(x))));
  out[2 * threadIdx.x + 1] =
      2.0f * make_float4(sqrtf(x), tanhf(x), fmaxf(x, 3), __half2float(__hadd(half(x), half(1))));
}

int main() {
  std::vector<float> host(1024, 1.0f);
  float *in, *total;
  hipMalloc(&in, host.size() * sizeof(float));
  hipMalloc((void **)&total, sizeof(float));
  hipMemcpy(in, host.data(), host.size() * sizeof(float), hipMemcpyHostToDevice);
  sum<<<dim3(4), 256>>>(in, total);
  hipLaunchKernelGGL(demo::scale<float>, 1, 128, 0, 0, in);
  std::printf("%s\n", hipGetErrorString(hipDeviceSynchronize()));
}
