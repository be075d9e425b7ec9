// grid: 64,64
// block: 16,16
// args: u32x1048576 u32:200
// large args: u32x1048576 u32:2000
// Divergence: each work-item leaves the loop when its own point escapes.
kernel void test(global uint *out, uint limit) {
  uint column = get_global_id(0), row = get_global_id(1), n = 0;
  float cx = column * (3.0f / 1024) - 2.0f, cy = row * (3.0f / 1024) - 1.5f, x = 0, y = 0;
  while (n < limit && x * x + y * y < 4.0f) {
    float next = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next;
    n++;
  }
  out[row * 1024 + column] = n;
}
