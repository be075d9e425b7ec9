// grid: 4096
// block: 256
// args: u32x1048576:random u32x1048576
// large grid: 32768
// large args: u32x8388608:random u32x8388608
// LDS and barriers: each workgroup sorts its own values.
kernel void test(global const uint *in, global uint *out) {
  local uint keys[256];
  uint id = get_local_id(0);
  keys[id] = in[get_global_id(0)];
  for (uint size = 2; size <= 256; size *= 2)
    for (uint step = size / 2; step > 0; step /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      uint own = keys[id], other = keys[id ^ step];
      barrier(CLK_LOCAL_MEM_FENCE);
      keys[id] = !(id & size) == !(id & step) ? min(own, other) : max(own, other);
    }
  out[get_global_id(0)] = keys[id];
}
