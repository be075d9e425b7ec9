// Type traits that need no standard header, and so no particular version of C++.
#pragma once

namespace wavetank {

// Keeps an argument out of template deduction, so that it converts to the type of the others.
template <class T> struct Identity {
  using Type = T;
};
template <class T> using Same = typename Identity<T>::Type;

template <bool> struct EnableIf {};
template <> struct EnableIf<true> {
  using Type = int;
};
template <bool condition> using If = typename EnableIf<condition>::Type;
template <class T> using IfArithmetic = If<__is_arithmetic(T)>;

} // namespace wavetank
