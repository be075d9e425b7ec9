// Filters a signal, sums the energy of each of its interleaved channels,
// and checks the result against the host.
#include <hip/hip_runtime.h>

#include <cmath>
#include <cstdio>

#include "filter.hip"

constexpr int BLOCK = 256, COUNT = 26 * BLOCK, STEPS = 2, CHANNELS = 512;

__global__ void sum_energy(const float *signal, double *energy) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&energy[index % CHANNELS], (double)signal[index] * signal[index]);
}

float filter_on_host(const float *samples) {
  float state[STAGES], x = samples[0];
  for (float &value : state) value = x *= 0.99f;
  for (int step = 0; step < STEPS; step++) {
    x = samples[step];
    for (float &value : state) x = value = fmaf(x - value, 0.75f, value);
  }
  return x;
}

int main() {
  float *samples, *signal;
  double *energy, host_energy[CHANNELS] = {};
  if (hipMallocManaged(&samples, (COUNT + STEPS) * sizeof(float)) != hipSuccess) return 1;
  if (hipMalloc(&signal, COUNT * sizeof(float)) != hipSuccess) return 1;
  if (hipMalloc(&energy, sizeof host_energy) != hipSuccess) return 1;
  if (hipMemset(energy, 0, sizeof host_energy) != hipSuccess) return 1;
  for (int index = 0; index < COUNT + STEPS; index++) samples[index] = index % 17;

  filter<<<COUNT / BLOCK, BLOCK>>>(samples, signal, STEPS);
  sum_energy<<<COUNT / BLOCK, BLOCK>>>(signal, energy);
  if (hipMemcpy(host_energy, energy, sizeof host_energy, hipMemcpyDefault) != hipSuccess) return 1;

  double actual = 0, expected = 0;
  for (double value : host_energy) actual += value;
  for (int index = 0; index < COUNT; index++) expected += pow(filter_on_host(samples + index), 2);
  std::printf("energy %.0f, expected %.0f\n", actual, expected);
  return std::abs(actual - expected) > 1e-5 * expected;
}
