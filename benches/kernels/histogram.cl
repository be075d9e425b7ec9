// grid: 16384
// block: 256
// args: u32x4194304:random u32x256
// large grid: 131072
// large args: u32x33554432:random u32x256
// Atomics: a histogram in LDS, added to one in memory.
#ifdef __AMDGPU__
#define atomic_add(p, v) __scoped_atomic_fetch_add(p, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#endif
kernel void test(global const uint *in, global uint *histogram) {
  local uint bins[256];
  uint lid = get_local_id(0);
  bins[lid] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&bins[in[get_global_id(0)] >> 24], 1u);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&histogram[lid], bins[lid]);
}
