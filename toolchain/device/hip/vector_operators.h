// The operators of `HIP_vector_type`. They are templates, so a program's own take precedence.
#pragma once

#define WAVETANK_VECTOR HIP_vector_type<T, N>
#define WAVETANK_VECTOR_FUNCTION template <class T, unsigned N> WAVETANK_ANYWHERE

namespace wavetank {

WAVETANK_VECTOR_FUNCTION WAVETANK_VECTOR splat(T value) {
  if constexpr (N == 1) return {value};
  if constexpr (N == 2) return {value, value};
  if constexpr (N == 3) return {value, value, value};
  if constexpr (N == 4) return {value, value, value, value};
}

} // namespace wavetank

// Applies `assign` to the whole of `a` and `b` as LLVM vectors, so that it can become packed
// instructions. Three elements have no such layout, and are updated one by one.
#define WAVETANK_UPDATE_VECTOR(a, assign, b)                                                       \
  if constexpr (N == 3) {                                                                          \
    for (unsigned index = 0; index < N; index++) (&a.x)[index] assign(&b.x)[index];                \
  } else {                                                                                         \
    using Vector __attribute__((ext_vector_type(N))) = T;                                          \
    *(Vector *)&a assign *(const Vector *)&b;                                                      \
  }                                                                                                \
  return a;

// ROCm passes the `Left` operand of some operators by value, which reorders the operands.
#define WAVETANK_VECTOR_OPERATOR(op, assign, Left)                                                 \
  WAVETANK_VECTOR_FUNCTION WAVETANK_VECTOR &operator assign(WAVETANK_VECTOR &a,                    \
                                                            const WAVETANK_VECTOR &b){             \
      WAVETANK_UPDATE_VECTOR(a, assign, b)} WAVETANK_VECTOR_FUNCTION WAVETANK_VECTOR &             \
  operator assign(WAVETANK_VECTOR &a, wavetank::Same<T> b) {                                       \
    return ::operator assign<T, N>(a, wavetank::splat<T, N>(b));                                   \
  }                                                                                                \
  WAVETANK_VECTOR_FUNCTION WAVETANK_VECTOR operator op(Left a, const WAVETANK_VECTOR &b) {         \
    WAVETANK_VECTOR result = a;                                                                    \
    return ::operator assign<T, N>(result, b);                                                     \
  }                                                                                                \
  WAVETANK_VECTOR_FUNCTION WAVETANK_VECTOR operator op(const WAVETANK_VECTOR &a,                   \
                                                       wavetank::Same<T> b) {                      \
    return ::operator op<T, N>(a, wavetank::splat<T, N>(b));                                       \
  }                                                                                                \
  WAVETANK_VECTOR_FUNCTION WAVETANK_VECTOR operator op(wavetank::Same<T> a,                        \
                                                       const WAVETANK_VECTOR &b) {                 \
    WAVETANK_VECTOR result = wavetank::splat<T, N>(a);                                             \
    return ::operator assign<T, N>(result, b);                                                     \
  }
WAVETANK_VECTOR_OPERATOR(+, +=, const WAVETANK_VECTOR &)
WAVETANK_VECTOR_OPERATOR(-, -=, const WAVETANK_VECTOR &)
WAVETANK_VECTOR_OPERATOR(*, *=, WAVETANK_VECTOR)
WAVETANK_VECTOR_OPERATOR(/, /=, WAVETANK_VECTOR)
WAVETANK_VECTOR_OPERATOR(%, %=, const WAVETANK_VECTOR &)
WAVETANK_VECTOR_OPERATOR(&, &=, const WAVETANK_VECTOR &)
WAVETANK_VECTOR_OPERATOR(|, |=, const WAVETANK_VECTOR &)
WAVETANK_VECTOR_OPERATOR(^, ^=, const WAVETANK_VECTOR &)
WAVETANK_VECTOR_OPERATOR(<<, <<=, const WAVETANK_VECTOR &)
WAVETANK_VECTOR_OPERATOR(>>, >>=, const WAVETANK_VECTOR &)

WAVETANK_VECTOR_FUNCTION WAVETANK_VECTOR operator-(WAVETANK_VECTOR a){
    WAVETANK_UPDATE_VECTOR(a, = -, a)} WAVETANK_VECTOR_FUNCTION WAVETANK_VECTOR
operator~(WAVETANK_VECTOR a){WAVETANK_UPDATE_VECTOR(a, = ~, a)}

#define WAVETANK_VECTOR_STEP(op, assign)                                                           \
  WAVETANK_VECTOR_FUNCTION WAVETANK_VECTOR &operator op(WAVETANK_VECTOR &a) {                      \
    return a assign T(1);                                                                          \
  }                                                                                                \
  WAVETANK_VECTOR_FUNCTION WAVETANK_VECTOR operator op(WAVETANK_VECTOR &a, int) {                  \
    const WAVETANK_VECTOR previous = a;                                                            \
    op a;                                                                                          \
    return previous;                                                                               \
  }
WAVETANK_VECTOR_STEP(++, +=) WAVETANK_VECTOR_STEP(--, -=)

    WAVETANK_VECTOR_FUNCTION bool operator==(const WAVETANK_VECTOR &a, const WAVETANK_VECTOR &b) {
  bool is_equal = true;
  if constexpr (N == 3) {
    is_equal = a.x == b.x && a.y == b.y && a.z == b.z;
  } else {
    using Vector __attribute__((ext_vector_type(N))) = T;
    const Vector &left = *(const Vector *)&a, &right = *(const Vector *)&b;
    for (unsigned index = 0; index < N; index++) is_equal = is_equal && left[index] == right[index];
  }
  return is_equal;
}
WAVETANK_VECTOR_FUNCTION bool operator!=(const WAVETANK_VECTOR &a, const WAVETANK_VECTOR &b) {
  return !(a == b);
}
