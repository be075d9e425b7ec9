// grid: 512
// block: 256
// args: u32x131072 u32:256
// large grid: 4096
// large args: u32x1048576 u32:256
// Integers and floats together: random points, and how many fall within a circle.
kernel void test(global uint *hits, uint throws) {
  uint state = get_global_id(0) * 2654435761u + 1, count = 0;
  for (uint t = 0; t < throws; t++) {
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    float x = (state & 0xffff) * 0x1p-16f, y = (state >> 16) * 0x1p-16f;
    count += x * x + y * y < 1.0f;
  }
  hits[get_global_id(0)] = count;
}
