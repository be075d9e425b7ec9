// grid: 32768
// block: 256
// args: u32x8388608:random u32x32768
// large grid: 131072
// large args: u32x33554432:random u32x131072
// LDS: a tree of sums, in which more and more lanes sit idle.
kernel void test(global const uint *in, global uint *out) {
  local uint sums[256];
  uint lid = get_local_id(0);
  sums[lid] = in[get_global_id(0)];
  for (uint step = 128; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid < step) sums[lid] += sums[lid + step];
  }
  if (lid == 0) out[get_group_id(0)] = sums[0];
}
