// HIP's integer, conversion and timing intrinsics.
#pragma once

#include "hip_runtime.h"

WAVETANK_DEVICE unsigned __popc(unsigned x) { return __builtin_popcount(x); }
WAVETANK_DEVICE unsigned __popcll(unsigned long long x) { return __builtin_popcountll(x); }
WAVETANK_DEVICE int __clz(int x) { return __builtin_clzg(unsigned(x), 32); }
WAVETANK_DEVICE int __clzll(long long x) { return __builtin_clzg(uint64_t(x), 64); }
WAVETANK_DEVICE int __ffs(unsigned x) { return __builtin_ctzg(x, -1) + 1; }
WAVETANK_DEVICE int __ffsll(unsigned long long x) { return __builtin_ctzg(x, -1) + 1; }
WAVETANK_DEVICE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
WAVETANK_DEVICE unsigned long long __brevll(unsigned long long x) {
  return __builtin_bitreverse64(x);
}

// ROCm's result is signed.
WAVETANK_DEVICE int __umul24(unsigned a, unsigned b) {
  return int((a & 0xffffff) * (b & 0xffffff));
}
WAVETANK_DEVICE int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
WAVETANK_DEVICE int __mulhi(int a, int b) { return int(int64_t(a) * b >> 32); }
WAVETANK_DEVICE unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }

namespace wavetank {

// Long multiplication in base 2^32. Only the upper digits carry the sign of `T`.
template <class T> WAVETANK_DEVICE T multiply_high(T a, T b) {
  const uint64_t a_low = a & 0xffffffff;
  const T a_high = a >> 32;
  const uint64_t b_low = b & 0xffffffff;
  const T b_high = b >> 32;
  const uint64_t low_product = a_low * b_low;
  const T first_row = a_high * b_low + (low_product >> 32);
  const T middle_digit = first_row & 0xffffffff, carry = first_row >> 32;
  const T second_row = a_low * b_high + middle_digit;
  return a_high * b_high + carry + (second_row >> 32);
}

} // namespace wavetank

WAVETANK_DEVICE long long __mul64hi(long long a, long long b) {
  return wavetank::multiply_high(a, b);
}
WAVETANK_DEVICE unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return wavetank::multiply_high(a, b);
}

WAVETANK_DEVICE int __hadd(int a, int b) { return int((int64_t(a) + b) >> 1); }
WAVETANK_DEVICE int __rhadd(int a, int b) { return int((int64_t(a) + b + 1) >> 1); }
WAVETANK_DEVICE unsigned __uhadd(unsigned a, unsigned b) { return (uint64_t(a) + b) >> 1; }
WAVETANK_DEVICE unsigned __urhadd(unsigned a, unsigned b) { return (uint64_t(a) + b + 1) >> 1; }

WAVETANK_DEVICE unsigned __sad(int a, int b, unsigned c) { return (a > b ? a - b : b - a) + c; }
WAVETANK_DEVICE unsigned __usad(unsigned a, unsigned b, unsigned c) {
  return __builtin_elementwise_max(a, b) - __builtin_elementwise_min(a, b) + c;
}

// The `c` forms clamp `shift` to 32, and the others take it modulo 32.
WAVETANK_DEVICE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __builtin_amdgcn_alignbit(high, low, shift);
}
WAVETANK_DEVICE unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return shift > 31 ? high : __funnelshift_r(low, high, shift);
}
WAVETANK_DEVICE unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  shift = __builtin_elementwise_min(shift, 32U);
  return shift == 0 ? high : __funnelshift_r(low, high, 32 - shift);
}
WAVETANK_DEVICE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}

// Each nibble of `selectors` picks a byte. ROCm indexes an array, and does not use v_perm_b32.
WAVETANK_DEVICE unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const unsigned char first_pair = selectors, second_pair = selectors >> 8;
  alignas(8) const unsigned dwords[2] = {low, high};
  const auto *bytes = (const unsigned char *)dwords;
  return bytes[first_pair & 7] + (bytes[first_pair >> 4 & 7] << 8) +
         (bytes[second_pair & 7] << 16) + (bytes[second_pair >> 4 & 7] << 24);
}

#define WAVETANK_BIT_CAST(name, From, To)                                                          \
  WAVETANK_DEVICE To name(From x) { return __builtin_bit_cast(To, x); }
WAVETANK_BIT_CAST(__float_as_int, float, int)
WAVETANK_BIT_CAST(__float_as_uint, float, unsigned)
WAVETANK_BIT_CAST(__int_as_float, int, float)
WAVETANK_BIT_CAST(__uint_as_float, unsigned, float)
WAVETANK_BIT_CAST(__double_as_longlong, double, long long)
WAVETANK_BIT_CAST(__longlong_as_double, long long, double)

WAVETANK_DEVICE int __double2loint(double x) { return int(__double_as_longlong(x)); }
WAVETANK_DEVICE int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }

WAVETANK_DEVICE double __hiloint2double(int high, int low) {
  return __builtin_bit_cast(double, uint64_t(high) << 32 | unsigned(low));
}

namespace wavetank {

// The cast that follows truncates anyway, but ROCm's `__float2int_rz` has this instruction too.
template <class Integer, class Float> WAVETANK_DEVICE Integer truncate(Float x) {
  return Integer(__is_same(Float, float) && __is_same(Integer, int) ? trunc(x) : x);
}

} // namespace wavetank

// Both ways between a float and an integer type. Integers become floats by rounding to nearest.
#define WAVETANK_CONVERSIONS(Float, name, Integer)                                                 \
  WAVETANK_DEVICE Integer __##Float##2##name##_rn(Float x) { return (Integer)rint(x); }            \
  WAVETANK_DEVICE Integer __##Float##2##name##_rd(Float x) { return (Integer)floor(x); }           \
  WAVETANK_DEVICE Integer __##Float##2##name##_ru(Float x) { return (Integer)ceil(x); }            \
  WAVETANK_DEVICE Integer __##Float##2##name##_rz(Float x) {                                       \
    return wavetank::truncate<Integer>(x);                                                         \
  }                                                                                                \
  WAVETANK_DEVICE Float __##name##2##Float##_rn(Integer x) { return Float(x); }
WAVETANK_CONVERSIONS(float, int, int)
WAVETANK_CONVERSIONS(float, uint, unsigned)
WAVETANK_CONVERSIONS(float, ll, long long)
WAVETANK_CONVERSIONS(float, ull, unsigned long long)
WAVETANK_CONVERSIONS(double, int, int)
WAVETANK_CONVERSIONS(double, uint, unsigned)
WAVETANK_CONVERSIONS(double, ll, long long)
WAVETANK_CONVERSIONS(double, ull, unsigned long long)
WAVETANK_DEVICE float __double2float_rn(double x) { return float(x); }

namespace wavetank {

// Visits `size` bytes in ROCm's order: four in each iteration, and then the rest from the last.
// `visit` takes an offset from pointers that `advance` moves on by four bytes.
template <class Visit, class Advance>
WAVETANK_DEVICE void for_each_byte(size_t size, Visit visit, Advance advance) {
  for (; size >= 4; size -= 4, advance()) {
    visit(0);
    visit(1);
    visit(2);
    visit(3);
  }
  switch (size) {
  case 3: visit(2); [[fallthrough]];
  case 2: visit(1); [[fallthrough]];
  case 1: visit(0); [[fallthrough]];
  default:;
  }
}

} // namespace wavetank

static WAVETANK_DEVICE void *memcpy(void *destination, const void *source, size_t size) {
  auto *output = (unsigned char *)destination;
  const auto *input = (const unsigned char *)source;
  wavetank::for_each_byte(
      size, [&](int offset) { output[offset] = input[offset]; }, [&] { input += 4, output += 4; });
  return destination;
}

static WAVETANK_DEVICE void *memset(void *destination, int value, size_t size) {
  auto *output = (unsigned char *)destination;
  const unsigned char byte = value;
  wavetank::for_each_byte(size, [&](int offset) { output[offset] = byte; }, [&] { output += 4; });
  return destination;
}

template <class T> WAVETANK_DEVICE T __ldg(const T *address) { return *address; }

WAVETANK_DEVICE long long clock64() { return (long long)__builtin_readcyclecounter(); }
WAVETANK_DEVICE long long clock() { return clock64(); }
WAVETANK_DEVICE long long wall_clock64() { return (long long)__builtin_readsteadycounter(); }
