// grid: 16384
// block: 256
// args: u32x4194304:random u32x65536
// large grid: 131072
// large args: u32x33554432:random u32x65536
// Atomics: counts the edges at each vertex of a graph.
#ifdef __AMDGPU__
#define atomic_add(p, v) __scoped_atomic_fetch_add(p, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#endif
kernel void test(global const uint *edges, global uint *degree) {
  uint edge = edges[get_global_id(0)];
  atomic_add(&degree[edge & 0xffff], 1u);
  atomic_add(&degree[edge >> 16], 1u);
}
