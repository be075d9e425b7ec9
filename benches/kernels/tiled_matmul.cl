// grid: 32,32
// block: 16,16
// args: f32x262144:random f32x262144:random f32x262144 u32:512
// large grid: 64,64
// large args: f32x1048576:random f32x1048576:random f32x1048576 u32:1024
// LDS: a matrix product in tiles, with two barriers for each.
kernel void test(global const float *a, global const float *b, global float *c, uint n) {
  local float ta[16][16], tb[16][16];
  uint x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (uint t = 0; t < n; t += 16) {
    ta[y][x] = a[row * n + t + x];
    tb[y][x] = b[(t + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint k = 0; k < 16; k++) sum = fma(ta[y][k], tb[k][x], sum);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}
