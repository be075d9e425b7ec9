// Integer, conversion and floating-point intrinsics, and vector types.
#include "cases.h"

// clang-format off
CALL1(__popc, u32) CALL1(__popcll, u64) CALL1(__clz, i32) CALL1(__clzll, i64)
CALL1(__ffs, u32) CALL1(__ffs, i32) CALL1(__ffsll, u64) CALL1(__ffsll, i64)
CALL1(__brev, u32) CALL1(__brevll, u64)
CALL2(__mul24, i32, i32) CALL2(__umul24, u32, u32) CALL2(__mulhi, i32, i32) CALL2(__umulhi, u32, u32)
CALL2(__mul64hi, i64, i64) CALL2(__umul64hi, u64, u64)
CALL2(__hadd, i32, i32) CALL2(__rhadd, i32, i32) CALL2(__uhadd, u32, u32) CALL2(__urhadd, u32, u32)
CALL3(__sad, i32, i32, u32) CALL3(__usad, u32, u32, u32)
CALL3(__funnelshift_l, u32, u32, u32) CALL3(__funnelshift_lc, u32, u32, u32)
CALL3(__funnelshift_r, u32, u32, u32) CALL3(__funnelshift_rc, u32, u32, u32)
CALL3(__byte_perm, u32, u32, u32) CASE(byte_perm_constant, u32, u32, u32, __byte_perm(a, b, 0x1607))
CALL3(__bitextract_u32, u32, u32, u32) CALL3(__bitextract_u64, u64, u32, u32) CALL1(__lastbit_u32_u64, u64)
CASE(insert_u32, u32, u32, u32, __bitinsert_u32(a, b, c, as[0]))
CASE(insert_u64, u64, u64, u32, __bitinsert_u64(a, b, c, cs[0]))
CALL2(__hip_ds_bpermute, i32, u32) CALL2(__hip_ds_bpermutef, i32, f32)
CALL2(__hip_ds_permute, i32, u32) CALL2(__hip_ds_permutef, i32, f32)

CALL1(__float_as_int, f32) CALL1(__float_as_uint, f32) CALL1(__int_as_float, i32)
CALL1(__uint_as_float, u32) CALL1(__double_as_longlong, f64) CALL1(__longlong_as_double, i64)
CALL1(__double2loint, f64) CALL1(__double2hiint, f64) CALL2(__hiloint2double, i32, i32)
CALL1(__double2float_rn, f64)

#define CONVERSIONS(name, Float, Integer, Source)                                                  \
  CALL1(__##Float##2##name##_rn, Source) CALL1(__##Float##2##name##_rd, Source)                    \
  CALL1(__##Float##2##name##_ru, Source) CALL1(__##Float##2##name##_rz, Source)                    \
  CALL1(__##name##2##Float##_rn, Integer)
CONVERSIONS(int, float, i32, f32) CONVERSIONS(uint, float, u32, f32)
CONVERSIONS(ll, float, i64, f32) CONVERSIONS(ull, float, u64, f32)
CONVERSIONS(int, double, i32, f64) CONVERSIONS(uint, double, u32, f64)
CONVERSIONS(ll, double, i64, f64) CONVERSIONS(ull, double, u64, f64)

CASE(ldg_f32, f32, i32, i32, __ldg(as + b)) CASE(ldg_float4, float4, i32, i32, __ldg(as + b))
CASE(copy_dword, f32, i32, i32, (memcpy(&b, &a, 4), b))
CASE(copy_bytes, u32, i32, i32, memcpy((char *)output + b, as, a))
CASE(fill_bytes, u32, i32, i32, memset((char *)output + b, c, a))
CALL0(clock) CALL0(clock64) CALL0(wall_clock64)

// Clang's own headers define these, and call the device library for them.
CALL1(__sinf, f32) CALL1(__cosf, f32) CALL1(__tanf, f32) CALL1(__fsqrt_rn, f32)
CALL1(rsqrtf, f32) CALL1(rsqrt, f64) CALL2(fdimf, f32, f32) CALL2(fdim, f64, f64)

#define CONSTRUCTORS(name, T)                                                                      \
  CASE(construct_##name, T, T, T, (store(output, make_##name##1(a)),                               \
       store((char *)output + 4096, make_##name##2(a, b)),                                         \
       store((char *)output + 8192, make_##name##3(a, b, c)), make_##name##4(a, b, c, a)))
CONSTRUCTORS(char, i8) CONSTRUCTORS(uchar, i8) CONSTRUCTORS(short, i16) CONSTRUCTORS(ushort, u16)
CONSTRUCTORS(int, i32) CONSTRUCTORS(uint, u32) CONSTRUCTORS(long, i64) CONSTRUCTORS(ulong, u64)
CONSTRUCTORS(longlong, i64) CONSTRUCTORS(ulonglong, u64) CONSTRUCTORS(float, f32) CONSTRUCTORS(double, f64)

#define OPERATOR(name, op, assign, Vector, T)                                                      \
  CASE(name##_##Vector, Vector, Vector, T, (a op b))                                               \
  CASE(name##_##Vector##_scalar, Vector, T, T, (a assign a, a op b))
OPERATOR(add, +, +=, float4, f32) OPERATOR(add, +, +=, float3, f32) OPERATOR(add, +, +=, short2, i16)
OPERATOR(subtract, -, -=, double2, f64) OPERATOR(multiply, *, *=, float2, f32)
OPERATOR(divide, /, /=, float1, f32) OPERATOR(remainder, %, %=, uint1, u32)
OPERATOR(bit_and, &, &=, uchar4, i8) OPERATOR(bit_or, |, |=, int2, i32) OPERATOR(bit_xor, ^, ^=, int3, i32)
OPERATOR(shift_left, <<, <<=, uint2, u32) OPERATOR(shift_right, >>, >>=, int4, i32)
CASE(scalar_first_float2, f32, float2, float2, a * b + (a - c) / (a / b))
CASE(scale_float4, float4, f32, f32, (a *= b, a += c, a -= b, a /= c))
CASE(scalar_first_add, f32, float2, i32, a + b)
CASE(scalar_first_int2, i32, int2, int2, ((a % b) + (a & c)) * ((a | b) - (a ^ c)))
CASE(negate_float4, float4, i32, i32, -a) CASE(complement_int2, int2, i32, i32, ~a)
CASE(step_int2, int2, int2, i32, (++a, --b, a++ + b--)) CASE(index_float4, float4, i32, i32, a[2] + as[0][b])
CASE(equal_int2, int2, int2, int2, (a == b) + (a != c)) CASE(convert_float2, i32, f64, i32, float2(a, b))
CASE(multiply_add_float4, float4, float4, float4, a * b + c)
    // clang-format on
