// grid: 32,512
// block: 64,4
// args: u8x4198402:random u8x4194304 u32:2048
// large grid: 32,4096
// large args: u8x33558530:random u8x33554432 u32:2048
// A stencil on bytes: the edges of a picture.
kernel void test(global const uchar *in, global uchar *out, uint width) {
  uint i = get_global_id(1) * width + get_global_id(0);
  global const uchar *top = in + i, *middle = top + width, *bottom = middle + width;
  int across = top[2] + 2 * middle[2] + bottom[2] - top[0] - 2 * middle[0] - bottom[0];
  int down = bottom[0] + 2 * bottom[1] + bottom[2] - top[0] - 2 * top[1] - top[2];
  out[i] = min(abs(across) + abs(down), 255u);
}
