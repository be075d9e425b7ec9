// grid: 8192
// block: 256
// args: f32x2097168:random f32x2097152
// large grid: 65536
// large args: f32x16777232:random f32x16777216
// A stencil through LDS: a weighted mean of 17 neighbours.
kernel void test(global const float *in, global float *out) {
  local float tile[272];
  uint lid = get_local_id(0), i = get_global_id(0);
  tile[lid] = in[i];
  if (lid < 16) tile[256 + lid] = in[i + 256];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0;
  for (int k = 0; k < 17; k++) sum += tile[lid + k] * (9 - (int)abs(k - 8));
  out[i] = sum / 81;
}
