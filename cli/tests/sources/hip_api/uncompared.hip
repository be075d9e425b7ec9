// The functions of the built-in headers whose code is not compared with ROCm's, each with the reason.
// `values.hip`, `library.hip` and `program.hip` test their results.
#include "all.hip"

struct Convertible {
  __device__ operator float() const;
};

__device__ void call_uncompared(half *h, half2 v, int2 i) {
  // HIP 6.3 does not have these.
  *h = __hadd_rn(__hsub_rn(*h, *h), __hmul_rn(*h, *h));
  v = __hadd2_rn(__hsub2_rn(v, v), __hmul2_rn(v, v));
  unsafeAtomicAdd(h, atomicAdd(h, *h));
  // ROCm converts through `_Float16`.
  *h = half(Convertible());
  // HIP 6.3 returns -1 for true, and HIP 7 returns 1.
  v = __hisinf2(__hisnan2(v));
  // libclc's polynomials are not ROCm's.
  v = h2sin(h2cos(half2(hsin(*h), hcos(*h))));
  // ROCm formats their text through the hostcall buffer.
  assert(printf(""));
  // These reach ROCm's results with other instructions.
  i.x = __fns(i.x, 0, 1);
  i.x = __reduce_add_sync(1ULL, __reduce_min_sync(1ULL, __reduce_max_sync(1ULL, i.x)));
  i.x = __reduce_and_sync(1ULL, __reduce_or_sync(1ULL, __reduce_xor_sync(1ULL, i.x)));
#define ROUND(name) i.x = name##_rd(name##_ru(name##_rz(i.x)))
  ROUND(__double2float);
  ROUND(__int2float);
  ROUND(__uint2float);
  ROUND(__ll2float);
  ROUND(__ull2float);
  ROUND(__ll2double);
  ROUND(__ull2double);
  // Without the instruction, ROCm's sums differ in their order.
  const auto add_products = [&](auto packed) { i.x = amd_mixed_dot(packed, packed, i.x, true); };
  add_products(short2()), add_products(ushort2()), add_products(char4()), add_products(uchar4());
  amd_mixed_dot(0, 0, 0, false), amd_mixed_dot(0U, 0U, 0U, false);
  // HIP 7.1 rejects these.
  i %= 1, i &= 1, i |= 1, i ^= 1, i <<= 1, i >>= 1, i = 1 << i, i = 1 >> i;
  [[maybe_unused]] const uint3 coordinates[] = {threadIdx, blockIdx, blockDim, gridDim};
}
