// grid: 32
// block: 256
// args: f32x4096:random f32x8192 u32:48
// large grid: 256
// large args: f32x4096:random f32x65536 u32:48
// Spills: a line of 600 filters, which is more than the VGPRs and AGPRs hold.
#define N 600
kernel void test(global const float *in, global float *out, uint samples) {
  uint i = get_global_id(0);
  float held[N] = {0}, sum = 0;
  for (uint s = 0; s < samples; s++) {
    float x = in[(i + s) & 4095];
#pragma unroll
    for (int k = 0; k < N; k++) x = held[k] = fma(0.999f, x - held[k], held[k]);
    sum += x;
  }
  out[i] = sum;
}
