// grid: 1024
// block: 256
// args: u32x8388608:random u32x8388608:random u32x1 u32:8388608
// large grid: 4096
// large args: u32x67108864:random u32x67108864:random u32x1 u32:67108864
// A loop over the grid, then atomics: how many bits differ between two files.
#ifdef __AMDGPU__
#define atomic_add(p, v) __scoped_atomic_fetch_add(p, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#endif
kernel void test(global const uint *a, global const uint *b, global uint *total, uint n) {
  uint bits = 0;
  for (uint i = get_global_id(0); i < n; i += get_global_size(0)) bits += popcount(a[i] ^ b[i]);
  atomic_add(total, bits);
}
