// Calls AMD's device library as HIP's headers do.
#define DEVICE extern "C" __attribute__((device))
#define KERNEL extern "C" __attribute__((global)) void
using u64 = unsigned long;

DEVICE int printf(const char *format, ...);
DEVICE u64 __ockl_get_global_id(unsigned axis);
DEVICE u64 __ockl_get_global_size(unsigned axis);
DEVICE u64 __ockl_dm_alloc(u64 size_bytes);
DEVICE void __ockl_dm_dealloc(u64 address);
DEVICE void __ockl_grid_sync();
DEVICE void __ockl_multi_grid_sync();

KERNEL print_ids(const char *format, int *sizes) {
  int id = __ockl_get_global_id(0);
  sizes[id] = printf("%d %*s %.2f %#lx\n", id, 7, id % 2 ? "odd" : "even", id / 4.0, 1ul << 40);
  if (id == 0) {
    printf(format, -5);
    printf("%s %c\n", "a string that needs more than one packet of fifty-six bytes", 'x');
  }
}

// The smaller blocks come from slabs, and the larger ones from the host.
KERNEL allocate_blocks(int **blocks) {
  int id = __ockl_get_global_id(0), count = 1 + id * id % 1000;
  blocks[id] = (int *)__ockl_dm_alloc(count * sizeof(int));
  blocks[id][0] = blocks[id][count - 1] = id;
}

KERNEL sum_and_free_blocks(int **blocks, int *sum) {
  int id = __ockl_get_global_id(0), count = 1 + id * id % 1000;
  __atomic_fetch_add(sum, blocks[id][0] + blocks[id][count - 1], __ATOMIC_RELAXED);
  __ockl_dm_dealloc((u64)blocks[id]);
}

KERNEL reverse_values(int *values) {
  u64 id = __ockl_get_global_id(0);
  values[id] = id;
  __ockl_grid_sync();
  int value = values[__ockl_get_global_size(0) - 1 - id];
  __ockl_multi_grid_sync();
  values[id] = value;
}
