// Release and acquire through LDS.
#define SETUP(type, initial) \
  SHARED(type, flags, [4]); \
  SHARED(u32, data, [4]); \
  if (T < 4) flags[T] = initial, data[T] = 0; \
  SYNC(); \
  auto &flag = flags[0]; \
  u32 rank = T / 64; \
  if (T % 64) return

KERNEL(correct_consumer_first) {
  SETUP(u32, 0);
  if (rank == 3) data[0] = in[1], STORE(flag, 1);
  if (rank == 0) {
    while (!LOAD(flag)) {}
    out[0] = data[0];
  }
}

KERNEL(correct_producer_first_with_sentinel) {
  SETUP(u64, 0xdeadbeef);
  if (rank == 0) data[0] = in[1], STORE(flag, in[2]);
  else {
    while (LOAD(flag) == 0xdeadbeef) __builtin_amdgcn_s_sleep(1);
    out[T] = data[0];
  }
}

KERNEL(correct_fences_and_attempt_count) {
  SETUP(u32, 0);
  if (rank == 1) data[0] = in[1], FENCE(RELEASE), ATOMIC(store_n, RELAXED, &flag, 1);
  else {
    u32 attempt_count = 0;
    while (!ATOMIC(load_n, RELAXED, &flag)) attempt_count++;
    FENCE(ACQUIRE);
    out[T] = data[0] + attempt_count;
  }
}

KERNEL(correct_bounded_poll) {
  SETUP(u32, 0);
  if (rank == 3) data[0] = in[1], STORE(flag, 1);
  else
    for (u32 attempt = 0; attempt < in[40]; attempt++)
      if (LOAD(flag)) {
        out[T] = data[0];
        break;
      }
}

KERNEL(correct_chain_of_byte_flags) {
  SETUP(u8, 0);
  if (rank < 3) while (!LOAD(flags[rank + 1])) {}
  data[rank] = in[T];
  out[T] = data[3];
  STORE(flags[rank], 1);
}

KERNEL(correct_turns) {
  SETUP(u32, 0);
  for (u32 turn = rank ^ 1; turn < 8; turn += 4) {
    while (LOAD(flag) != turn) {}
    out[turn] = data[0] += in[T];
    STORE(flag, turn + 1);
  }
}

KERNEL(correct_counter_barrier) {
  SETUP(u32, 0);
  data[rank] = in[T];
  ADD(flag, 1);
  while (LOAD(flag) < 4) {}
  out[T] = data[3 - rank];
  ADD(flag, 1);
}

KERNEL(correct_poll_with_atomic) {
  SETUP(u32, 0);
  if (rank == 1) data[0] = in[1], STORE(flag, 1);
  else {
    while (!ADD(flag, in[0])) {}
    out[T] = data[0];
  }
}

KERNEL(correct_compare_swap_lock) {
  SHARED(u32, lock, );
  SHARED(u32, sum, );
  if (!T) lock = sum = 0;
  SYNC();
  for (u32 remaining = T % 16 ? 0 : 2; remaining; __builtin_amdgcn_wave_barrier())
    if (!compare_swap(lock, 0u, 1u)) sum += in[T], STORE(lock, 0), remaining--;
  SYNC();
  out[T] = sum;
}

KERNEL(correct_test_and_exchange_lock) {
  SETUP(u32, 0);
  do
    while (LOAD(flag)) {}
  while (ATOMIC(exchange_n, ACQUIRE, &flag, 1));
  out[T] = data[0] += in[T];
  STORE(flag, 0);
}

KERNEL(correct_byte_lock) {
  SETUP(u8, 0);
  while (ATOMIC(exchange_n, ACQUIRE, &flags[1], 1)) {}
  out[T] = data[0] += in[T];
  STORE(flags[1], 0);
}

KERNEL(correct_ticket_lock) {
  SETUP(u32, 0);
  u32 ticket = ADD(flags[1], 1);
  while (LOAD(flag) != ticket) {}
  out[T] = data[0] += in[T];
  STORE(flag, LOAD(flag) + 1);
}

[[gnu::noinline]] static u32 load_flag(u32 &flag) { return LOAD(flag); }

KERNEL(correct_ring_of_bytes) {
  SETUP(u32, 0);
  u8 *ring = (u8 *)data;
  for (u32 index = 0; index < 6; index++) {
    if (rank == 0) {
      while (index - load_flag(flags[1]) >= 4) {}
      ring[index % 4] = in[index + 1], STORE(flag, index + 1);
    } else if (rank == 2) {
      while (load_flag(flag) == index) {}
      out[index] = ring[index % 4], STORE(flags[1], index + 1);
    }
  }
}

KERNEL(lds_race_data_after_flag) {
  SETUP(u32, 0);
  if (rank == 0) STORE(flag, 1), FENCE(SEQ_CST), data[0] = in[1];
  else {
    while (!LOAD(flag)) {}
    out[T] = data[0];
  }
}

KERNEL(lds_race_data_before_poll) {
  SETUP(u32, 0);
  if (rank == 3) data[0] = in[1], STORE(flag, 1);
  else {
    out[T] = data[0];
    while (!LOAD(flag)) {}
  }
}

KERNEL(lds_race_flag_of_another_wave) {
  SETUP(u32, 0);
  if (rank < 2) data[rank] = in[T + 1], STORE(flags[rank], 1);
  else {
    while (!LOAD(flags[rank - 2])) {}
    out[T] = data[3 - rank];
  }
}

KERNEL(lds_race_update_after_unlock) {
  SETUP(u32, 0);
  while (compare_swap(flag, 0u, 1u)) {}
  STORE(flag, 0), FENCE(SEQ_CST);
  out[T] = data[0] += in[T + 1];
}

KERNEL(lds_race_flag_initialized_without_barrier) {
  SHARED(u32, flag, );
  if (!T) STORE(flag, 0), out[0] = 1, STORE(flag, 1);
  if (T == 64) while (LOAD(flag) != 1) {}
}

KERNEL(lds_race_plain_condition) {
  SETUP(u32, 0);
  if (rank == 0) flag = in[1];
  if (flag) out[T] = 1;
}

KERNEL(lds_race_loop_bound) {
  SETUP(u32, 0);
  if (rank == 0) flag = in[20];
  u32 value = T;
  for (u32 index = 0; index < *(volatile u32 *)&flag; index++) value = value * 3 + 1;
  out[T] = value;
}
