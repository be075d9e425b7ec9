// services.hsaco is this file built for gfx90a:
//   clang-22 -x cl -cl-std=CL2.0 -target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2 services.cl -o services.hsaco

// Hidden arguments of code object v5, by index in 8-byte words.
#define HIDDEN_WORD(index) (((constant ulong *)__builtin_amdgcn_implicitarg_ptr())[index])
enum { PRINTF_BUFFER = 9, HOSTCALL_BUFFER = 10 };

// LLVM lowers printf to a call of this function.
__attribute__((used)) global char *__printf_alloc(uint size_bytes) {
  global uint *header = (global uint *)HIDDEN_WORD(PRINTF_BUFFER);
  return (global char *)&header[2] + __atomic_fetch_add(header, size_bytes, __ATOMIC_RELAXED);
}

kernel void print_buffered(int count, float scale) {
  printf("%d: %s %5.2f [%v2hlf] %v4hhx\n", count, "text", scale, (float2)(scale, -scale),
         (uchar4)(1, 2, 3, 254));
  printf("%lu%%", 1ul << 40);
  printf("%s %d", "four", 42);
  printf("%s %s %d %s %d", "seven!!", "eight!!!", count, "five!", 0);
}

// A hostcall for a launch of one work-item, which can always use packet 0.
static ulong call_host(uint service, ulong8 request) {
  global volatile ulong *buffer = (global ulong *)HIDDEN_WORD(HOSTCALL_BUFFER);
  global volatile ulong *header = (global ulong *)buffer[0];
  global volatile ulong8 *slot = (global ulong8 *)buffer[1];
  *slot = request;
  header[0] = 0;
  header[1] = 1;
  header[2] = 1ul << 32 | service;
  buffer[4] = buffer[5] + 1;
  __builtin_amdgcn_s_sendmsg(1, 0);
  return header[2] >> 32 ? 0xbad : (*slot).s0;
}

// Sends each request in turn, and replaces its first word with the response.
kernel void send_requests(uint service, global ulong8 *requests, uint count, uint traps) {
  for (uint index = 0; index < count; index++)
    requests[index].s0 = call_host(service, requests[index]);
  if (traps) __builtin_trap();
}

// In each step, every workgroup takes the value of the next one.
kernel void rotate_values(global volatile uint *values, uint arrival_count, uint step_count) {
  uint index = __builtin_amdgcn_workgroup_id_x();
  for (uint step = 0; step < step_count; step++) {
    uint value = values[(index + 1) % arrival_count];
    __builtin_amdgcn_ds_gws_barrier(arrival_count - 1, 0);
    values[index] = value;
    __builtin_amdgcn_ds_gws_barrier(arrival_count - 1, 0);
  }
}

// Adds the size of its workgroup to each work-item's element of a 2D array.
kernel void add_local_sizes(global uint *sizes) {
  uint width = __builtin_amdgcn_grid_size_x();
  constant uint *full_counts = (constant uint *)__builtin_amdgcn_implicitarg_ptr();
  constant ushort *extents = (constant ushort *)&full_counts[3], *remainders = &extents[3];
  uint2 group = (uint2)(__builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y());
  uint x = group.x * extents[0] + __builtin_amdgcn_workitem_id_x();
  uint y = group.y * extents[1] + __builtin_amdgcn_workitem_id_y();
  __builtin_amdgcn_s_barrier();
  sizes[y * width + x] += (group.x < full_counts[0] ? extents[0] : remainders[0]) *
                          (group.y < full_counts[1] ? extents[1] : remainders[1]);
}
