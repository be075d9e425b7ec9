// grid: 1024
// block: 256
// args: f32x1048576:random f32x1048576 u32:200
// large grid: 8192
// large args: f32x8388608:random f32x8388608 u32:200
// Floats and divergence: particles that fall, and bounce off a floor.
kernel void test(global const float4 *in, global float4 *out, uint steps) {
  float4 p = in[get_global_id(0)];
  for (uint s = 0; s < steps; s++) {
    p.w -= 0.1f;
    p.xy += 0.01f * p.zw;
    if (p.y < -4.0f && p.w < 0) p.zw *= (float2)(0.9f, -0.8f);
  }
  out[get_global_id(0)] = p;
}
