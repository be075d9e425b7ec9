// Structures whose padding is copied, and bytes that are not padding.
struct Mixed { char a; double b; short c; };
struct Words { int a; double b; int c; };
struct Short { short a; char b; int c; };
struct alignas(16) Tail { int a; char b; };
struct Inner { int a; alignas(32) short b; alignas(8) char c; };
struct alignas(128) Line { int a, b, c; };

template <class S> [[gnu::always_inline]] inline void assign(S &s, u32 value) {
  s.a = value, s.b = value + 1;
  if constexpr (requires { s.c; }) s.c = value + 2;
}

template <class S> [[gnu::noinline]] void assign_in_function(S &s, u32 value) { assign(s, value); }

template <class S> [[gnu::always_inline]] inline void copy_each_way(S *tile, u32 *in, S *out) {
  u32 index = T % 32;
  if (T < 32) assign(tile[index], in[T]);
  SYNC();
  if (T < 32) out[index] = tile[31 - index];
  if (T == 64) out[32] = tile[in[3]];
  if (T / 32 == 4) {
    S modified = tile[index];
    modified.a++, modified.b++;
    out[index + 64] = modified;
  }
  if (T / 32 == 6) {
    S array[2], in_registers;
    assign_in_function(array[in[T] % 2], T);
    out[index + 96] = array[T % 2];
    tile[index + 32] = array[T % 2];
    assign(in_registers, T);
    typedef u32 Vector __attribute__((vector_size(1 << (32 - __builtin_clz(sizeof(S) - 1)))));
    if constexpr (sizeof(Vector) == sizeof(S))
      ((Vector *)out)[index + 128] = __builtin_bit_cast(Vector, in_registers);
  }
  SYNC();
  if (T < 32) out[index + 160] = tile[index + 32];
}

#define COPY(S) \
  SHARED(S, tile, [64]); \
  copy_each_way(tile, in, (S *)out)

KERNEL(correct_mixed) { COPY(Mixed); }
KERNEL(correct_words) { COPY(Words); }
KERNEL(correct_short) { COPY(Short); }
KERNEL(correct_tail) { COPY(Tail); }
KERNEL(correct_inner) { COPY(Inner); }
KERNEL(correct_line) { COPY(Line); }

KERNEL(undefined_value_member) {
  SHARED(Mixed, tile, [256]);
  tile[T].a = 1, tile[T].c = 2;
  SYNC();
  ((Mixed *)out)[T] = tile[255 - T];
}

KERNEL(undefined_value_element) {
  SHARED(Mixed, tile, [256]);
  if (T != 77) assign(tile[T], in[T]);
  SYNC();
  ((Mixed *)out)[T] = tile[255 - T];
}

KERNEL(undefined_value_last_dword_of_tile) {
  typedef u32 Vector __attribute__((vector_size(16)));
  alignas(16) SHARED(u32, tile, [256]);
  if (T < 255) tile[T] = in[T];
  SYNC();
  if (T < 64) ((Vector *)out)[T] = ((Vector *)tile)[T];
}

KERNEL(undefined_value_column_of_tile) {
  alignas(16) SHARED(u64, tile, [512]);
  tile[2 * T] = in[T];
  SYNC();
  ((u64 *)out)[T] = tile[2 * T + in[1]];
}

KERNEL(undefined_value_end_of_private_array) {
  alignas(16) u32 array[64];
  for (u32 index = 0; index < in[3]; index++) array[index] = index;
#pragma clang loop unroll(disable) vectorize(disable)
  for (u32 index = 0; index < in[4]; index++) out[4 * T + index] = array[index] + in[0];
}

KERNEL(undefined_value_computed_from_padding) {
  SHARED(Words, tile, [256]);
  assign(tile[T], in[T]);
  SYNC();
  ((u64 *)out)[T] = *(volatile u64 *)&tile[T] * 3 >> 8;
}
