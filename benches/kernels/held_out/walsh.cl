// grid: 4096
// block: 256
// args: f32x2097152:random f32x2097152
// large grid: 32768
// large args: f32x16777216:random f32x16777216
// LDS: a Walsh-Hadamard transform of each 512 values, with a barrier for each stage.
kernel void test(global const float *in, global float *out) {
  local float values[512];
  uint lid = get_local_id(0), first = 512 * get_group_id(0) + lid;
  values[lid] = in[first];
  values[lid + 256] = in[first + 256];
  for (uint stride = 256; stride > 0; stride /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    uint low = 2 * lid - (lid & (stride - 1));
    float a = values[low], b = values[low + stride];
    values[low] = a + b;
    values[low + stride] = a - b;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[first] = values[lid];
  out[first + 256] = values[lid + 256];
}
