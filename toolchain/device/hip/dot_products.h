// `amd_mixed_dot` of packed integers: the sum of `c` and the products of the elements of `a` and `b`.
#pragma once

#include "hip_runtime.h"

namespace wavetank {

// For a target without the instruction. The elements have the signedness of `T`.
template <class T, int element_count>
WAVETANK_DEVICE T sum_products(T a, T b, T c, bool saturates) {
  constexpr int width = 32 / element_count;
  long long sum = c;
#pragma unroll
  for (int shift = 0; shift < 32; shift += width)
    sum += (long long)(T(unsigned(a) << shift) >> (32 - width)) *
           (T(unsigned(b) << shift) >> (32 - width));
  const long long low = std::numeric_limits<T>::min(), high = std::numeric_limits<T>::max();
  return T(saturates ? sum < low ? low : sum > high ? high : sum : sum);
}

using Short2 = short __attribute__((ext_vector_type(2)));
using UnsignedShort2 = unsigned short __attribute__((ext_vector_type(2)));

} // namespace wavetank

// `instruction(x, y, c, clamp)` is a builtin whose operands have the type `Operand`.
#define WAVETANK_NATIVE_DOT(Packed, T, element_count, Operand, instruction)                        \
  WAVETANK_DEVICE T amd_mixed_dot(Packed a, Packed b, T c, bool saturates) {                       \
    const Operand x = __builtin_bit_cast(Operand, a), y = __builtin_bit_cast(Operand, b);          \
    return saturates ? instruction(x, y, c, true) : instruction(x, y, c, false);                   \
  }
#define WAVETANK_EXPANDED_DOT(Packed, T, element_count, Operand, instruction)                      \
  WAVETANK_DEVICE T amd_mixed_dot(Packed a, Packed b, T c, bool saturates) {                       \
    return wavetank::sum_products<T, element_count>(__builtin_bit_cast(T, a),                      \
                                                    __builtin_bit_cast(T, b), c, saturates);       \
  }

#if __has_builtin(__builtin_amdgcn_sdot2) && WAVETANK_IS_DEVICE
#define WAVETANK_DOT2 WAVETANK_NATIVE_DOT
#else
#define WAVETANK_DOT2 WAVETANK_EXPANDED_DOT
#endif
WAVETANK_DOT2(short2, int, 2, wavetank::Short2, __builtin_amdgcn_sdot2)
WAVETANK_DOT2(ushort2, unsigned, 2, wavetank::UnsignedShort2, __builtin_amdgcn_udot2)

#if __has_builtin(__builtin_amdgcn_udot4) && WAVETANK_IS_DEVICE
#define WAVETANK_DOT WAVETANK_NATIVE_DOT
#else
#define WAVETANK_DOT WAVETANK_EXPANDED_DOT
#endif
// From gfx11, one instruction takes either signedness.
#if __has_builtin(__builtin_amdgcn_sudot4)
#define WAVETANK_SDOT4(x, y, c, clamp) __builtin_amdgcn_sudot4(true, x, true, y, c, clamp)
#define WAVETANK_SDOT8(x, y, c, clamp) __builtin_amdgcn_sudot8(true, x, true, y, c, clamp)
#else
#define WAVETANK_SDOT4 __builtin_amdgcn_sdot4
#define WAVETANK_SDOT8 __builtin_amdgcn_sdot8
#endif
WAVETANK_DOT(char4, int, 4, int, WAVETANK_SDOT4)
WAVETANK_DOT(int, int, 8, int, WAVETANK_SDOT8)
WAVETANK_DOT(uchar4, unsigned, 4, unsigned, __builtin_amdgcn_udot4)
WAVETANK_DOT(unsigned, unsigned, 8, unsigned, __builtin_amdgcn_udot8)
