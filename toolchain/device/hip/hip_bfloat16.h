// `hip_bfloat16`, the older of HIP's two bfloat16 types, which rounds with integer instructions.
#pragma once

#include <ostream>

#include "bfloat16_types.h"

struct hip_bfloat16 {
  uint16_t data;

  enum truncate_t { truncate };

  hip_bfloat16() = default;
  WAVETANK_ANYWHERE explicit hip_bfloat16(float value) : data(wavetank::round_to_bfloat16(value)) {}
  WAVETANK_ANYWHERE hip_bfloat16(float value, truncate_t)
      : data(wavetank::truncate_to_bfloat16(value)) {}
  WAVETANK_ANYWHERE hip_bfloat16 &operator=(const float &value) {
    return *this = hip_bfloat16(value);
  }
  WAVETANK_ANYWHERE operator float() const { return wavetank::widen_bfloat16(data); }

  static WAVETANK_ANYWHERE hip_bfloat16 round_to_bfloat16(float value) {
    return hip_bfloat16(value);
  }
  static WAVETANK_ANYWHERE hip_bfloat16 round_to_bfloat16(float value, truncate_t) {
    return {value, truncate};
  }
};

#define WAVETANK_BFLOAT16_OPERATOR(op, assign)                                                     \
  WAVETANK_ANYWHERE hip_bfloat16 operator op(hip_bfloat16 a, hip_bfloat16 b) {                     \
    return hip_bfloat16(float(a) op float(b));                                                     \
  }                                                                                                \
  WAVETANK_ANYWHERE hip_bfloat16 &operator assign(hip_bfloat16 &a, hip_bfloat16 b) {               \
    return a = a op b;                                                                             \
  }
WAVETANK_BFLOAT16_OPERATOR(+, +=)
WAVETANK_BFLOAT16_OPERATOR(-, -=)
WAVETANK_BFLOAT16_OPERATOR(*, *=)
WAVETANK_BFLOAT16_OPERATOR(/, /=)

WAVETANK_ANYWHERE hip_bfloat16 operator-(hip_bfloat16 a) {
  a.data ^= 0x8000;
  return a;
}

// As in ROCm, `<=` and `>=` negate the opposite comparison, so they are true for a NaN.
WAVETANK_ANYWHERE bool operator==(hip_bfloat16 a, hip_bfloat16 b) { return float(a) == float(b); }
WAVETANK_ANYWHERE bool operator<(hip_bfloat16 a, hip_bfloat16 b) { return float(a) < float(b); }
WAVETANK_ANYWHERE bool operator>(hip_bfloat16 a, hip_bfloat16 b) { return b < a; }
WAVETANK_ANYWHERE bool operator<=(hip_bfloat16 a, hip_bfloat16 b) { return !(b < a); }
WAVETANK_ANYWHERE bool operator>=(hip_bfloat16 a, hip_bfloat16 b) { return !(a < b); }
WAVETANK_BF16_DERIVED_OPERATORS(hip_bfloat16, hip_bfloat16(1))

inline std::ostream &operator<<(std::ostream &stream, hip_bfloat16 x) { return stream << float(x); }

// NOLINTBEGIN(bugprone-std-namespace-modification): ROCm declares them there.
namespace std {

WAVETANK_ANYWHERE constexpr bool isinf(hip_bfloat16 x) { return (x.data & 0x7fff) == 0x7f80; }
WAVETANK_ANYWHERE constexpr bool isnan(hip_bfloat16 x) { return (x.data & 0x7fff) > 0x7f80; }
WAVETANK_ANYWHERE constexpr bool iszero(hip_bfloat16 x) { return (x.data & 0x7fff) == 0; }

} // namespace std
// NOLINTEND(bugprone-std-namespace-modification)
