// grid: 128
// block: 256
// args: u32x1024:random u32x32768 u32:24
// large grid: 256
// large args: u32x1024:random u32x65536 u32:24
// Spills: 300 live values, for at most 256 VGPRs.
#define N 300
kernel void test(global const uint *in, global uint *out, uint rounds) {
  uint i = get_global_id(0), v[N], sum = 0;
#pragma unroll
  for (int k = 0; k < N; k++) v[k] = in[(i + k) & 1023];
  for (uint r = 0; r < rounds; r++) {
#pragma unroll
    for (int k = 0; k < N; k++) v[k] += v[(k + 7) % N] ^ v[(k + 131) % N] >> 3;
  }
#pragma unroll
  for (int k = 0; k < N; k++) sum = sum * 33 + v[k];
  out[i] = sum;
}
