// grid: 16
// block: 256
// args: f32x16384:random f32x4096 u32:4096
// large grid: 48
// large args: f32x49152:random f32x12288 u32:12288
// Square roots and divisions: the pull of every body on each.
kernel void test(global const float4 *bodies, global float *pull, uint count) {
  float4 own = bodies[get_global_id(0)];
  float sum = 0;
  for (uint k = 0; k < count; k++) {
    float4 other = bodies[k];
    float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
    sum += other.w / sqrt(x * x + y * y + z * z + 0.01f);
  }
  pull[get_global_id(0)] = sum;
}
