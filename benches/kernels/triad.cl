// grid: 65536
// block: 256
// args: f32x16777216:random f32x16777216:random f32x16777216 f32:1.5 u32:16777216
// large grid: 262144
// large args: f32x67108864:random f32x67108864:random f32x67108864 f32:1.5 u32:67108864
// Streaming: two loads and a store for each work-item, and no loop.
kernel void test(global const float *a, global const float *b, global float *c, float k, uint n) {
  uint i = get_global_id(0);
  if (i < n) c[i] = a[i] + k * b[i];
}
