#define GROUP __builtin_amdgcn_workgroup_id_x()
#define ITEM __builtin_amdgcn_workitem_id_x()
#define STORE(pointer, value, order)                                                               \
  __opencl_atomic_store(pointer, value, memory_order_##order, memory_scope_device)
#define LOAD(pointer, order)                                                                       \
  __opencl_atomic_load(pointer, memory_order_##order, memory_scope_device)

// Two workgroups meet at a barrier, then run BODY on fresh locations: 64 at `flags` and 64 after them.
#define LITMUS(NAME, BODY)                                                                         \
  kernel void NAME(global atomic_uint *memory, global uint *loaded, uint iteration_count) {        \
    for (uint iteration = 0; iteration < iteration_count; iteration++) {                           \
      if (ITEM == 0)                                                                               \
        __opencl_atomic_fetch_add(memory, 1, memory_order_seq_cst, memory_scope_device);           \
      while (LOAD(memory, seq_cst) < 2 * (iteration + 1)) {                                        \
      }                                                                                            \
      global atomic_uint *flags = memory + 128 * (iteration + 1);                                  \
      global atomic_uint *stored = flags + 64 * GROUP + ITEM,                                      \
                         *other = flags + 64 * (1 - GROUP) + ITEM;                                 \
      global uint *first = loaded + 64 * iteration + ITEM, *second = first + 64 * iteration_count; \
      global uint *result = GROUP ? second : first;                                                \
      BODY;                                                                                        \
    }                                                                                              \
  }

uint load_with_failed_swap(global atomic_uint *pointer) {
  uint expected = 7;
  __opencl_atomic_compare_exchange_strong(pointer, &expected, 8, memory_order_seq_cst,
                                          memory_order_seq_cst, memory_scope_device);
  return expected;
}

LITMUS(store_buffering, STORE(stored, 1, seq_cst); *result = LOAD(other, seq_cst))
LITMUS(store_buffering_with_fences, STORE(stored, 1, relaxed);
       __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); *result = LOAD(other, relaxed))
LITMUS(store_buffering_with_failed_swaps, STORE(stored, 1, seq_cst);
       *result = load_with_failed_swap(other))
LITMUS(load_buffering, *result = LOAD(other, acquire); STORE(stored, 1, release))

LITMUS(message_passing, {
  if (GROUP == 0) {
    *(global uint *)stored = 1;
    STORE(other, 1, release);
  } else if ((*first = LOAD(stored, acquire))) {
    *second = *(global uint *)other;
  }
})

LITMUS(wide_store, {
  global atomic_ulong *wide = (global atomic_ulong *)flags + ITEM;
  if (GROUP == 0) {
    STORE(wide, ULONG_MAX, relaxed);
  } else {
    ulong value = LOAD(wide, relaxed);
    *first = value;
    *second = value >> 32;
  }
})

// Workgroup 0 polls at most `max_poll_count` times for the flag that workgroup 23 sets.
#define BOUNDED_POLL(NAME, POLL)                                                                   \
  kernel void NAME(global atomic_uint *flag, global uint *seen, uint max_poll_count) {             \
    if (ITEM != 0) return;                                                                         \
    if (GROUP == 23) STORE(flag, 1, release);                                                      \
    for (uint poll_count = 0; GROUP == 0 && poll_count < max_poll_count; poll_count++)             \
      if (POLL) {                                                                                  \
        *seen = 1;                                                                                 \
        return;                                                                                    \
      }                                                                                            \
  }

BOUNDED_POLL(poll_with_loads, LOAD(flag, acquire))
BOUNDED_POLL(poll_with_swaps, load_with_failed_swap(flag))
BOUNDED_POLL(poll_two_flags, LOAD(flag + poll_count % 2, relaxed))

kernel void poll_across_barriers(global atomic_uint *flag, global uint *seen, uint max_poll_count) {
  local uint value;
  if (GROUP == 23 && ITEM == 0) STORE(flag, 1, release);
  for (uint poll_count = 0; GROUP == 0 && poll_count < max_poll_count; poll_count++) {
    if (ITEM == 0) value = LOAD(flag, acquire);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint is_set = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_set) {
      *seen = 1;
      return;
    }
  }
}

// The first work-item polls for the flag that the last one sets, through a load with no cache bits.
#define POLL_IN_WORKGROUP(FLAG)                                                                    \
  if (ITEM == 255) __opencl_atomic_store(FLAG, 1, memory_order_release, memory_scope_work_group);  \
  for (uint poll_count = 0; ITEM == 0 && poll_count < max_poll_count; poll_count++)                \
    if (__opencl_atomic_load(FLAG, memory_order_acquire, memory_scope_work_group)) {               \
      *seen = 1;                                                                                   \
      return;                                                                                      \
    }

kernel void poll_lds(global atomic_uint *unused, global uint *seen, uint max_poll_count) {
  local atomic_uint flag;
  POLL_IN_WORKGROUP(&flag)
}

kernel void poll_at_workgroup_scope(global atomic_uint *flag, global uint *seen,
                                    uint max_poll_count){POLL_IN_WORKGROUP(flag)}

kernel
    void grid_barrier(global atomic_uint *arrival_count, global uint *seen, uint workgroup_count) {
  local volatile uint tile[16384];
  tile[ITEM] = 1;
  if (ITEM == 0)
    __opencl_atomic_fetch_add(arrival_count, 1, memory_order_seq_cst, memory_scope_device);
  while (LOAD(arrival_count, acquire) < workgroup_count) {
  }
  seen[GROUP] = tile[ITEM];
}
