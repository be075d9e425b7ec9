// grid: 4096
// block: 256
// args: f32x1048576:random f32x1048576 u32:64
// large grid: 32768
// large args: f32x8388608:random f32x8388608 u32:64
// Float arithmetic: four independent chains of fused multiply-adds.
kernel void test(global const float *in, global float *out, uint rounds) {
  uint i = get_global_id(0);
  float x = in[i] * 0.125f, a = 1.0f, b = 0.5f, c = 0.25f, d = x;
  for (uint r = 0; r < rounds; r++) {
    a = fma(a, x, b);
    b = fma(b, x, 0.5f);
    c = fma(c, x, d);
    d = fma(d, x, 0.25f);
  }
  out[i] = a + b + c + d;
}
