// One long launch, to compare `exec` with `run`.
#include <hip/hip_runtime.h>

constexpr int COUNT = 1 << 20, TAP_COUNT = 512;

__global__ void smooth(const float *input, float *output) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int tap = 0; tap < TAP_COUNT; tap++) sum = sum * 0.5f + input[index + tap];
  output[index] = sum;
}

int main() {
  float *input, *output;
  size_t input_bytes = (COUNT + TAP_COUNT) * sizeof(float);
  if (hipMalloc(&input, input_bytes) != hipSuccess) return 1;
  if (hipMalloc(&output, COUNT * sizeof(float)) != hipSuccess) return 1;
  if (hipMemset(input, 0, input_bytes) != hipSuccess) return 1;
  smooth<<<COUNT / 256, 256>>>(input, output);
  return hipDeviceSynchronize() != hipSuccess;
}
