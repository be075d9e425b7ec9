// grid: 1024
// block: 256
// args: u32x262144
// large grid: 4096
// large args: u32x1048576
// Divergence and integer division: the least factor of each odd number.
kernel void test(global uint *factor) {
  uint n = 2 * get_global_id(0) + 3, d = 3;
  while (d * d <= n && n % d != 0) d += 2;
  factor[get_global_id(0)] = d * d <= n ? d : n;
}
