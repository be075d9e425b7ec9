// grid: 2048
// block: 256
// args: f64x524288:random f64x524288
// large grid: 16384
// large args: f64x4194304:random f64x4194304
// Doubles and divergence: cube roots by Newton's method, each for as long as it takes.
kernel void test(global const double *in, global double *root) {
  double a = fabs(in[get_global_id(0)]) + 0.001, x = 1;
  for (int step = 0; step < 40 && fabs(x * x * x - a) > 1e-12 * a; step++)
    x = (2 * x + a / (x * x)) / 3;
  root[get_global_id(0)] = x;
}
