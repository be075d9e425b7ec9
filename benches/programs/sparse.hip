// Loads rocSPARSE, which registers hundreds of fat binaries, and runs one of its kernels. The
// declarations stand in for its header, which needs AMD's own HIP headers.
#include <hip/hip_runtime.h>

extern "C" int rocsparse_create_handle(void **handle);
extern "C" int rocsparse_create_identity_permutation(void *handle, int count, int *permutation);

int main() {
  void *handle;
  int *permutation, last;
  if (rocsparse_create_handle(&handle) != 0) return 1;
  if (hipMalloc(&permutation, 100 * sizeof(int)) != hipSuccess) return 1;
  if (rocsparse_create_identity_permutation(handle, 100, permutation) != 0) return 1;
  if (hipMemcpy(&last, permutation + 99, sizeof last, hipMemcpyDeviceToHost) != hipSuccess)
    return 1;
  return last != 99;
}
