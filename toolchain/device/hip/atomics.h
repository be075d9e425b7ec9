// HIP's atomics: relaxed, and at agent scope unless the name ends in `_system`.
//
// Whether one becomes a native instruction or a CAS loop depends on its scope and on its
// `clang::atomic` options, so both are those of HIP 7.1.
#pragma once

#include "hip_runtime.h"

// System-scope and floating-point atomics assume fine-grained remote memory, whatever the
// -fatomic-* flags say. As in ROCm, -D__HIP_ATOMIC_BACKWARD_COMPAT=0 leaves it to those flags.
#if !defined(__HIP_ATOMIC_BACKWARD_COMPAT) || __HIP_ATOMIC_BACKWARD_COMPAT
#define WAVETANK_ANY_MEMORY [[clang::atomic(fine_grained_memory, remote_memory)]]
#else
#define WAVETANK_ANY_MEMORY
#endif

#define WAVETANK_AGENT __HIP_MEMORY_SCOPE_AGENT
#define WAVETANK_SYSTEM __HIP_MEMORY_SCOPE_SYSTEM

namespace wavetank {

template <class T> WAVETANK_DEVICE T load_relaxed(T *address) {
  return __hip_atomic_load(address, __ATOMIC_RELAXED, WAVETANK_AGENT);
}

// On failure, `expected` receives the value in memory.
template <class T> WAVETANK_DEVICE bool compare_and_swap(T *address, T &expected, T desired) {
  return __hip_atomic_compare_exchange_strong(address, &expected, desired, __ATOMIC_RELAXED,
                                              __ATOMIC_RELAXED, WAVETANK_AGENT);
}

template <int scope, class T> WAVETANK_DEVICE T add_ignoring_denormals(T *address, T value) {
  [[clang::atomic(ignore_denormal_mode)]] {
    return __hip_atomic_fetch_add(address, value, __ATOMIC_RELAXED, scope);
  }
}

// A CAS loop that writes nothing once memory holds a value at least as extreme as `value`.
template <bool is_max, class T> WAVETANK_DEVICE T update_extremum(T *address, T value) {
  T current = load_relaxed(address);
  for (bool is_stored = false; !is_stored && (is_max ? current < value : current > value);)
    is_stored = compare_and_swap(address, current, value);
  return current;
}

// Scratch memory has no atomics and no other writer, so a plain update is enough.
template <class T, class Update> WAVETANK_DEVICE T update_private(T *address, Update update) {
  const T previous = *address;
  *address = update(previous);
  return previous;
}

} // namespace wavetank

// Asks for the native instruction, even where it flushes denormals or needs coarse-grained memory.
template <class T> WAVETANK_DEVICE T unsafeAtomicAdd(T *address, wavetank::Same<T> value) {
#ifdef __gfx90a__
  if constexpr (__is_same(T, double)) return __builtin_amdgcn_flat_atomic_fadd_f64(address, value);
  // gfx90a adds floats in LDS and in global memory, but not through a flat address.
  if constexpr (__is_same(T, float)) {
    if (__builtin_amdgcn_is_shared(address))
      return __builtin_amdgcn_ds_atomic_fadd_f32(address, value);
    if (__builtin_amdgcn_is_private(address))
      return wavetank::update_private(address, [=](T previous) { return previous + value; });
    return __builtin_amdgcn_global_atomic_fadd_f32(address, value);
  }
#endif
  return wavetank::add_ignoring_denormals<WAVETANK_AGENT>(address, value);
}

WAVETANK_DEVICE void atomicAddNoRet(float *address, float value) {
  unsafeAtomicAdd(address, value);
}

template <class T> WAVETANK_DEVICE T safeAtomicAdd(T *address, wavetank::Same<T> value) {
#ifdef __gfx908__
  if constexpr (__is_same(T, float)) {
    float current = wavetank::load_relaxed(address), expected;
    do {
      expected = current;
      // Through `compare_and_swap`, LLVM would order the comparison's operands unlike in ROCm's code.
      __hip_atomic_compare_exchange_strong(address, &current, expected + value, __ATOMIC_RELAXED,
                                           __ATOMIC_RELAXED, WAVETANK_AGENT);
    } while (__builtin_bit_cast(unsigned, expected) != __builtin_bit_cast(unsigned, current));
    return current;
  }
#endif
#ifdef __gfx90a__
  return wavetank::add_ignoring_denormals<WAVETANK_SYSTEM>(address, value);
#else
  return wavetank::add_ignoring_denormals<WAVETANK_AGENT>(address, value);
#endif
}

#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define WAVETANK_UNSAFE_F64_EXTREMUM(operation, is_max)                                            \
  __builtin_amdgcn_flat_atomic_##operation##_f64
#else
#define WAVETANK_UNSAFE_F64_EXTREMUM(operation, is_max) wavetank::update_extremum<is_max>
#endif

#define WAVETANK_EXTREMA(Name, operation, is_max)                                                  \
  WAVETANK_DEVICE float unsafeAtomic##Name(float *address, float value) {                          \
    return wavetank::update_extremum<is_max>(address, value);                                      \
  }                                                                                                \
  WAVETANK_DEVICE double unsafeAtomic##Name(double *address, double value) {                       \
    return WAVETANK_UNSAFE_F64_EXTREMUM(operation, is_max)(address, value);                        \
  }                                                                                                \
  WAVETANK_DEVICE float safeAtomic##Name(float *address, float value) {                            \
    return wavetank::update_extremum<is_max>(address, value);                                      \
  }                                                                                                \
  WAVETANK_DEVICE double safeAtomic##Name(double *address, double value) {                         \
    if (!__builtin_amdgcn_is_private(address))                                                     \
      return wavetank::update_extremum<is_max>(address, value);                                    \
    return wavetank::update_private(address,                                                       \
                                    [=](double x) { return __builtin_##operation(x, value); });    \
  }
WAVETANK_EXTREMA(Min, fmin, false)
WAVETANK_EXTREMA(Max, fmax, true)

// -munsafe-fp-atomics redirects some floating-point atomics to their unsafe forms.
#ifdef __AMDGCN_UNSAFE_FP_ATOMICS__
#define WAVETANK_UNSAFE_FP_ATOMICS true
#else
#define WAVETANK_UNSAFE_FP_ATOMICS false
#endif

// `has_unsafe_form` says whether that redirection applies, and `Unsafe` names the form.
#define WAVETANK_ARITHMETIC_ATOMIC(name, operation, operand, scope, has_unsafe_form, Unsafe)       \
  template <class T> WAVETANK_DEVICE T name(T *address, wavetank::Same<T> value) {                 \
    constexpr bool is_float = __is_same(T, float) || __is_same(T, double);                         \
    if constexpr (is_float && has_unsafe_form && WAVETANK_UNSAFE_FP_ATOMICS) {                     \
      return unsafeAtomic##Unsafe(address, operand);                                               \
    } else if constexpr (is_float || scope == WAVETANK_SYSTEM) {                                   \
      WAVETANK_ANY_MEMORY { return operation(address, operand, __ATOMIC_RELAXED, scope); }         \
    } else {                                                                                       \
      return operation(address, operand, __ATOMIC_RELAXED, scope);                                 \
    }                                                                                              \
  }

#define WAVETANK_BITWISE_ATOMIC(name, operation, scope, attributes)                                \
  template <class T> WAVETANK_DEVICE T name(T *address, wavetank::Same<T> value) {                 \
    attributes { return operation(address, value, __ATOMIC_RELAXED, scope); }                      \
  }

#define WAVETANK_ATOMICS(suffix, scope, attributes)                                                \
  WAVETANK_ARITHMETIC_ATOMIC(atomicAdd##suffix, __hip_atomic_fetch_add, value, scope,              \
                             scope == WAVETANK_AGENT, Add)                                         \
  WAVETANK_ARITHMETIC_ATOMIC(atomicSub##suffix, __hip_atomic_fetch_add, T(-value), scope,          \
                             scope == WAVETANK_AGENT, Add)                                         \
  WAVETANK_ARITHMETIC_ATOMIC(atomicMin##suffix, __hip_atomic_fetch_min, value, scope, true, Min)   \
  WAVETANK_ARITHMETIC_ATOMIC(atomicMax##suffix, __hip_atomic_fetch_max, value, scope, true, Max)   \
  WAVETANK_BITWISE_ATOMIC(atomicAnd##suffix, __hip_atomic_fetch_and, scope, attributes)            \
  WAVETANK_BITWISE_ATOMIC(atomicOr##suffix, __hip_atomic_fetch_or, scope, attributes)              \
  WAVETANK_BITWISE_ATOMIC(atomicXor##suffix, __hip_atomic_fetch_xor, scope, attributes)            \
  WAVETANK_BITWISE_ATOMIC(atomicExch##suffix, __hip_atomic_exchange, scope, attributes)            \
  template <class T>                                                                               \
  WAVETANK_DEVICE T atomicCAS##suffix(T *address, wavetank::Same<T> expected,                      \
                                      wavetank::Same<T> value) {                                   \
    attributes {                                                                                   \
      __hip_atomic_compare_exchange_strong(address, &expected, value, __ATOMIC_RELAXED,            \
                                           __ATOMIC_RELAXED, scope);                               \
    }                                                                                              \
    return expected;                                                                               \
  }
// NOLINTBEGIN(bugprone-branch-clone): the branches differ in their attributes.
WAVETANK_ATOMICS(, WAVETANK_AGENT, )
WAVETANK_ATOMICS(_system, WAVETANK_SYSTEM, WAVETANK_ANY_MEMORY)
// NOLINTEND(bugprone-branch-clone)

WAVETANK_DEVICE unsigned atomicInc(unsigned *address, unsigned limit) {
  return __builtin_amdgcn_atomic_inc32(address, limit, __ATOMIC_RELAXED, "agent");
}

WAVETANK_DEVICE unsigned atomicDec(unsigned *address, unsigned limit) {
  return __builtin_amdgcn_atomic_dec32(address, limit, __ATOMIC_RELAXED, "agent");
}
