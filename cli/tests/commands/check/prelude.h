// What HIP would provide. A kernel's name starts with `correct` or with its finding's kind.
// Each runs in workgroups of 256, and `in` holds 0, 1, 2 and so on.
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;

#define KERNEL(name)                                                                               \
  extern "C" [[clang::amdgpu_kernel, gnu::visibility("protected")]] void name(u32 *in, u32 *out)
#define SHARED(type, name, extent)                                                                 \
  static __attribute__((address_space(3), loader_uninitialized)) type name##_lds extent;           \
  auto &name = *(type(*) extent) & name##_lds
#define T __builtin_amdgcn_workitem_id_x()
#define FENCE(order) __builtin_amdgcn_fence(__ATOMIC_##order, "workgroup")
#define SYNC()                                                                                     \
  FENCE(RELEASE)                                                                                   \
  , __builtin_amdgcn_s_barrier(), FENCE(ACQUIRE)
#define ATOMIC(op, order, ...)                                                                     \
  __scoped_atomic_##op(__VA_ARGS__, __ATOMIC_##order, __MEMORY_SCOPE_WRKGRP)
#define LOAD(x) ATOMIC(load_n, ACQUIRE, &(x))
#define STORE(x, value) ATOMIC(store_n, RELEASE, &(x), value)
#define ADD(x, value) ATOMIC(fetch_add, ACQ_REL, &(x), value)

template <class V> [[gnu::always_inline]] inline V compare_swap(V &x, V expected, V desired) {
  __scoped_atomic_compare_exchange_n(&x, &expected, desired, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE, __MEMORY_SCOPE_WRKGRP);
  return expected;
}
