// The conversions to `float` and `double` that round down, up or toward zero.
#pragma once

#include "hip_runtime.h"

namespace wavetank {

// The sign of `rounded - exact`, where `rounded` is the nearest `Float`.
template <class Float, class T> WAVETANK_DEVICE int compare_rounded(Float rounded, T exact) {
  // An integer's nearest float can be one past its range.
  if (__is_integral(T) && rounded >= Float(std::numeric_limits<T>::max()) &&
      sizeof(T) >= sizeof(Float))
    return 1;
  return (T(rounded) > exact) - (T(rounded) < exact);
}

// Rounds to nearest, and steps back if that passed `x`. `direction` is -1, 1 or 0 for zero.
template <class Float, class T> WAVETANK_DEVICE Float round_toward(int direction, T x) {
  if (direction == 0) direction = x > 0 ? -1 : 1;
  const Float nearest = Float(x);
  const bool has_passed = compare_rounded(nearest, x) == -direction;
  return has_passed ? nextafter(nearest, Float(direction * INFINITY)) : nearest;
}

} // namespace wavetank

#define WAVETANK_DIRECTED_CONVERSIONS(name, T, Float)                                              \
  WAVETANK_DEVICE Float __##name##2##Float##_rd(T x) {                                             \
    return wavetank::round_toward<Float>(-1, x);                                                   \
  }                                                                                                \
  WAVETANK_DEVICE Float __##name##2##Float##_ru(T x) {                                             \
    return wavetank::round_toward<Float>(1, x);                                                    \
  }                                                                                                \
  WAVETANK_DEVICE Float __##name##2##Float##_rz(T x) { return wavetank::round_toward<Float>(0, x); }
WAVETANK_DIRECTED_CONVERSIONS(double, double, float)
WAVETANK_DIRECTED_CONVERSIONS(int, int, float)
WAVETANK_DIRECTED_CONVERSIONS(uint, unsigned, float)
WAVETANK_DIRECTED_CONVERSIONS(ll, long long, float)
WAVETANK_DIRECTED_CONVERSIONS(ull, unsigned long long, float)
WAVETANK_DIRECTED_CONVERSIONS(ll, long long, double)
WAVETANK_DIRECTED_CONVERSIONS(ull, unsigned long long, double)
