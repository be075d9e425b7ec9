// grid: 4096
// block: 256
// args: u32x1048576:random u32x1048576 u32:48
// large grid: 32768
// large args: u32x8388608:random u32x8388608 u32:48
// Integer arithmetic: rounds of a multiply-and-shift hash.
kernel void test(global const uint *in, global uint *out, uint rounds) {
  uint i = get_global_id(0), h = in[i];
  for (uint r = 0; r < rounds; r++) {
    h = (h ^ h >> 16) * 0x85ebca6bu;
    h = (h ^ h >> 13) * 0xc2b2ae35u;
    h += rotate(h, 7u) + r;
  }
  out[i] = h;
}
