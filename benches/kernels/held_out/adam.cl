// grid: 16384
// block: 256
// args: f32x4194304:random f32x4194304:random f32x4194304:small f32x4194304 f32:0.01
// large grid: 98304
// large args: f32x25165824:random f32x25165824:random f32x25165824:small f32x25165824 f32:0.01
// Streaming: one step of an optimiser, which updates its moments in place.
kernel void test(global const float *gradient, global float *mean, global float *square,
                 global float *step, float rate) {
  uint i = get_global_id(0);
  float g = gradient[i], m = 0.9f * mean[i] + 0.1f * g, v = 0.999f * square[i] + 0.001f * g * g;
  mean[i] = m;
  square[i] = v;
  step[i] = rate * m / (sqrt(v) + 1e-8f);
}
