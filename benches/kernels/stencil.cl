// grid: 32,512
// block: 64,4
// args: f64x4194304:random f64x4194304 u32:2048
// large grid: 96,1536
// large args: f64x37748736:random f64x37748736 u32:6144
// Doubles: a five-point stencil.
kernel void test(global const double *in, global double *out, uint n) {
  uint x = get_global_id(0), y = get_global_id(1), i = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
    out[i] = 0.5 * in[i] + 0.125 * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}
