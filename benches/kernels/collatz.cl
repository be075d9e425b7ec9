// grid: 1024
// block: 256
// args: u32x262144
// large grid: 6144
// large args: u32x1572864
// Divergence on 64-bit integers: the length of each number's Collatz sequence.
kernel void test(global uint *lengths) {
  ulong n = get_global_id(0) + 1;
  uint steps = 0;
  for (; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n >> 1;
  lengths[get_global_id(0)] = steps;
}
