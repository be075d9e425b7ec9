// Compare-and-swap loops and widened atomics in LDS.
#define FEW (T % 16 == 0)

KERNEL(correct_double_add) {
  SHARED(double, sum, );
  if (!T) sum = 0;
  SYNC();
  if (FEW) ADD(sum, (double)in[T]);
  SYNC();
  ((double *)out)[T] = sum;
}

KERNEL(correct_loops_at_different_addresses) {
  SHARED(u32, bits, [2]);
  if (T < 2) bits[T] = 7;
  SYNC();
  if (T == 0) ATOMIC(fetch_nand, RELAXED, &bits[0], in[5]);
  if (T == 64) ADD(bits[0], 1);
  if (T >= 128 && FEW) out[T + 256] = ATOMIC(fetch_nand, RELAXED, &bits[T / 16 % 2], in[T]);
  SYNC();
  out[T] = bits[T % 2];
}

KERNEL(correct_handwritten_maximum) {
  SHARED(u32, maximum, );
  if (!T) maximum = 0;
  SYNC();
  u32 value = in[T] * 37 % 101, old = maximum;
  while (FEW && old < value) {
    u32 expected = old;
    old = compare_swap(maximum, expected, value);
    if (old == expected) break;
  }
  SYNC();
  out[T] = maximum;
}

KERNEL(correct_linked_list) {
  SHARED(u32, head, );
  SHARED(u32, next, [256]);
  if (!T) head = 0;
  SYNC();
  if (FEW) {
    u32 old = LOAD(head), expected;
    do next[T] = expected = old;
    while ((old = compare_swap(head, expected, T)) != expected);
  }
  SYNC();
  out[T] = next[head];
}

KERNEL(correct_byte_add) {
  SHARED(u8, bins, [3]);
  if (T < 3) bins[T] = 0;
  SYNC();
  if (FEW) ADD(bins[T % 3], 1);
  SYNC();
  out[T] = bins[T % 3];
}

KERNEL(correct_short_or_and_exchange) {
  SHARED(u16, bits, [3]);
  if (T < 3) bits[T] = 0;
  SYNC();
  if (FEW) ATOMIC(fetch_or, RELAXED, &bits[2], in[T]);
  if (FEW) out[T + 256] = ATOMIC(exchange_n, RELAXED, &bits[1], T);
  SYNC();
  out[T] = bits[T % 3];
}

KERNEL(correct_plain_bytes_beside_atomic_bytes) {
  alignas(4) SHARED(u8, bytes, [4]);
  if (T < 3) bytes[T] = 3;
  SYNC();
  if (T == 64) bytes[3] = in[9];
  out[T + 256] = bytes[2];
  if (FEW) ADD(bytes[0], in[T]), ATOMIC(fetch_and, RELAXED, &bytes[1], in[T]);
  SYNC();
  out[T] = bytes[T % 4];
}

KERNEL(lds_race_loop_after_initialization) {
  SHARED(double, sum, );
  if (!T) sum = 0;
  if (FEW) ADD(sum, (double)in[0]);
  SYNC();
  ((double *)out)[T] = sum;
}

KERNEL(lds_race_loop_after_reset) {
  SHARED(u32, bits, );
  if (!T) bits = 1;
  SYNC();
  out[T] = bits;
  SYNC();
  if (!T) bits = 2;
  if (FEW) ATOMIC(fetch_nand, RELAXED, &bits, in[T]);
}

KERNEL(lds_race_read_after_loop) {
  SHARED(double, sum, );
  if (!T) sum = 0;
  SYNC();
  if (FEW) ADD(sum, (double)in[T]);
  ((double *)out)[T] = sum;
}

KERNEL(lds_race_read_before_loop) {
  SHARED(u32, bits, );
  if (!T) bits = 0;
  SYNC();
  if (FEW) {
    u32 old = bits;
    ATOMIC(fetch_nand, RELAXED, &bits, in[T]);
    out[T] = old;
  }
}

KERNEL(lds_race_plain_byte_on_atomic_byte) {
  alignas(4) SHARED(u8, bytes, [4]);
  if (T < 4) bytes[T] = 3;
  SYNC();
  if (T == 64) bytes[1] = in[9];
  if (T == 128) ADD(bytes[1], 1);
  SYNC();
  out[T] = bytes[T % 4];
}

KERNEL(lds_race_read_beside_native_atomic) {
  SHARED(u32, count, );
  if (!T) count = 0;
  SYNC();
  ADD(count, 1);
  out[T] = count;
}

KERNEL(lds_out_of_bounds_byte_add) {
  SHARED(u8, bins, [3]);
  if (T < 3) bins[T] = 0;
  SYNC();
  if (!T) ADD(bins[in[4]], 1);
  SYNC();
  out[T] = bins[T % 3];
}

KERNEL(undefined_value_byte_add) {
  alignas(4) SHARED(u8, bins, [4]);
  if (T < 3) bins[T] = 0;
  SYNC();
  if (!T) ADD(bins[in[3]], 1);
  SYNC();
  out[bins[T % 4]] = 1;
}
