// grid: 1024
// block: 256
// args: u32x262144:random u32x262144 u32:65521
// large grid: 8192
// large args: u32x2097152:random u32x2097152 u32:65521
// Integer division and divergence: powers of three, modulo a prime.
kernel void test(global const uint *exponents, global uint *out, uint prime) {
  uint base = 3, power = 1;
  for (uint e = exponents[get_global_id(0)]; e != 0; e >>= 1) {
    if (e & 1) power = power * base % prime;
    base = base * base % prime;
  }
  out[get_global_id(0)] = power;
}
