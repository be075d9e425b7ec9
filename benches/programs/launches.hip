// Prints the host's microseconds for one launch of one wave with its synchronization, and for one
// allocation with a copy and a free. Its argument is the number of other live allocations.
#include <hip/hip_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

constexpr int REPETITION_COUNT = 20000;

__global__ void increment(int *values) { values[threadIdx.x] += 1; }

void require(bool condition) {
  if (!condition) std::abort();
}

template <class Operation> double measure_microseconds(Operation operation) {
  auto start = std::chrono::steady_clock::now();
  for (int repetition = 0; repetition < REPETITION_COUNT; repetition++) operation();
  std::chrono::duration<double, std::micro> duration = std::chrono::steady_clock::now() - start;
  return duration.count() / REPETITION_COUNT;
}

int main(int, char **arguments) {
  int *values, *other, result = 0;
  for (int index = 0; index < std::atoi(arguments[1]); index++)
    require(hipMalloc(&other, 256) == hipSuccess);
  require(hipMalloc(&values, 256) == hipSuccess && hipMemset(values, 0, 256) == hipSuccess);

  double launch = measure_microseconds([&] {
    increment<<<1, 64>>>(values);
    require(hipDeviceSynchronize() == hipSuccess);
  });
  double allocation = measure_microseconds([&] {
    require(hipMalloc(&other, 256) == hipSuccess);
    require(hipMemcpy(other, values, 256, hipMemcpyDeviceToDevice) == hipSuccess);
    require(hipFree(other) == hipSuccess);
  });
  require(hipMemcpy(&result, values, sizeof result, hipMemcpyDeviceToHost) == hipSuccess);
  require(result == REPETITION_COUNT);
  std::printf("%f %f\n", launch, allocation);
}
