// grid: 2048
// block: 256
// args: u32x65536:random u32x524288 u32:32
// large grid: 16384
// large args: u32x65536:random u32x4194304 u32:32
// Gathers: each work-item follows its own chain through a table.
kernel void test(global const uint *table, global uint *out, uint steps) {
  uint i = get_global_id(0), at = i, sum = 0;
  for (uint s = 0; s < steps; s++) {
    at = table[at & 65535] + i;
    sum += at;
  }
  out[i] = sum;
}
