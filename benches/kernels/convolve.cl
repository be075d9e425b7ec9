// grid: 2048
// block: 256
// args: f64x524352:random f64x64:random f64x524288 u32:64
// large grid: 16384
// large args: f64x4194368:random f64x64:random f64x4194304 u32:64
// Doubles: a filter of 64 taps.
kernel void test(global const double *in, global const double *taps, global double *out, uint n) {
  uint i = get_global_id(0);
  double sum = 0;
  for (uint k = 0; k < n; k++) sum = fma(in[i + k], taps[k], sum);
  out[i] = sum;
}
