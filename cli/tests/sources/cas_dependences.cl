// In each loop_* kernel the result of a swap decides whether it runs again. In no once_* kernel.
#define CAS(p, expected, desired) __sync_val_compare_and_swap(p, expected, desired)
#define NOINLINE __attribute__((noinline)) static
#define ID __builtin_amdgcn_workitem_id_x()
#define BARRIER                                                                                    \
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");                                           \
  __builtin_amdgcn_s_barrier();                                                                    \
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup")

kernel void loop_plain(global int *p) {
  while (CAS(p + ID, 0, 1)) {
  }
}

kernel void loop_private_flag(global int *p) {
  bool done = false;
  while (!done)
    if (CAS(p + ID, 0, 1) == 0) done = true;
}

// Triton's spin lock: one work-item swaps, and broadcasts the result.
kernel void loop_lds_value(global int *p) {
  local int old;
  do {
    BARRIER;
    if (ID == 0) old = CAS(p, 0, 1);
    BARRIER;
  } while (old);
}

kernel void loop_lds_flag(global int *p, local volatile char *done) {
  do {
    BARRIER;
    if (CAS(p + ID, 0, 1) == 0) done[ID] = 1;
    BARRIER;
  } while (!done[0]);
}

kernel void loop_global_flag(global int *p, global volatile int *old) {
  do {
    if (ID == 0) *old = CAS(p, 0, 1);
    BARRIER;
  } while (*old);
}

kernel void loop_private_array(global int *p, int i, int j) {
  volatile int old[40];
  do old[i] = CAS(p + ID, 0, 1);
  while (old[j]);
}

kernel void loop_readfirstlane(global int *p) {
  int old = 0;
  do {
    if (ID == 0) old = CAS(p, 0, 1);
  } while (__builtin_amdgcn_readfirstlane(old));
}

kernel void loop_bounded_readlane(global int *p, int n) {
  for (int i = 0; i < n; i++)
    if (__builtin_amdgcn_readlane(CAS(p + ID, 0, 1), 3) == 0) break;
}

kernel void loop_bpermute(global int *p) {
  while (__builtin_amdgcn_ds_bpermute(0, CAS(p + ID, 0, 1))) {
  }
}

kernel void loop_ballot(global int *p) {
  while (__builtin_amdgcn_ballot_w64(CAS(p + ID, 0, 1) != 0)) {
  }
}

NOINLINE int swap(global int *p) { return CAS(p, 0, 1); }
NOINLINE bool try_lock(global int *p) { return swap(p) == 0; }
NOINLINE void swap_into(global int *p, generic int *old) { *old = CAS(p, 0, 1); }
NOINLINE bool is_held(int unused, int old) { return old != 0; }

kernel void loop_swap_in_callee(global int *p) {
  while (!try_lock(p + ID)) {
  }
}
kernel void loop_test_in_callee(global int *p) {
  while (is_held(p[0], CAS(p + ID, 0, 1))) {
  }
}
kernel void loop_output_parameter(global int *p) {
  int old;
  do swap_into(p + ID, &old);
  while (old);
}

kernel void once_stored(global int *p, global int *old, global int *n) {
#pragma nounroll
  for (int i = ID; i < *n; i++) old[i] = CAS(p + i, 0, 1);
}

kernel void once_into_lds(global int *p, local int *old, int n) {
#pragma nounroll
  for (int i = ID; i < n; i++) old[i] = CAS(p + i, 0, 1);
}

kernel void once_in_callee(global int *p, global int *won, int n) {
#pragma nounroll
  for (int i = ID; i < n; i++)
    if (try_lock(p + i)) won[i] = 1;
}

kernel void once_before_inner_loop(global int *p, global volatile int *out, int n) {
#pragma nounroll
  for (int i = ID; i < n; i++)
    if (CAS(p + i, 0, 1) == 0)
#pragma nounroll
      for (int j = 0; j < i; j++) out[j] = i;
}
