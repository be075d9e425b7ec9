// kernels.hsaco is this file built for gfx90a:
//   clang-22 -x cl -cl-std=CL2.0 -target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2 kernels.cl -o kernels.hsaco

#define GLOBAL_ID                                                                                  \
  (__builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() +                       \
   __builtin_amdgcn_workitem_id_x())

global uint counter = 10;

kernel void add(global const uint *left, global const uint *right, global uint *sums) {
  sums[GLOBAL_ID] = left[GLOBAL_ID] + right[GLOBAL_ID];
}

kernel void store_byte(global uchar *bytes, long offset, uint value) { bytes[offset] = value; }

// Each work-item follows its own pointer.
kernel void gather(global const ulong *pointers, global uint *values) {
  values[GLOBAL_ID] = *(global const uint *)pointers[GLOBAL_ID];
}

kernel void increment_counter(global uint *old_value) { *old_value = counter++; }

// Even work-items count in one buffer, and odd ones in the other.
kernel void count_parity(global uint *even_count, global uint *odd_count) {
  __atomic_fetch_add(GLOBAL_ID & 1 ? odd_count : even_count, 1, __ATOMIC_RELAXED);
}

// Sets flags[0], and then waits for flags[1].
kernel void wait_for_flag(global uint *flags) {
  __atomic_store_n(&flags[0], 1, __ATOMIC_RELEASE);
  while (!__atomic_load_n(&flags[1], __ATOMIC_ACQUIRE));
}

// Takes too long to end, but is not a hang.
kernel void count_forever(global uint *flags) {
  __atomic_store_n(&flags[0], 1, __ATOMIC_RELEASE);
  for (ulong count = 0; count < 1ul << 60; count++) __asm__ volatile("");
}

// Each wave reads what the other writes, with no barrier between.
kernel void exchange_without_barrier(global uint *values) {
  local volatile uint tile[128];
  uint id = __builtin_amdgcn_workitem_id_x();
  tile[id] = values[id] * 3 + 1;
  values[id] = tile[id ^ 64] & 0;
}

// Workgroups past `active_count` end at once. The others each compute `step_count` dependent steps.
kernel void iterate_active(global uint *values, uint active_count, uint step_count) {
  if (__builtin_amdgcn_workgroup_id_x() >= active_count) return;
  uint value = values[GLOBAL_ID];
#pragma unroll 16
  for (uint step = 0; step < step_count; step++) value = (value ^ step) * 3 + 1;
  values[GLOBAL_ID] = value;
}
