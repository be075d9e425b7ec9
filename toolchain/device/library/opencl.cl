// The OpenCL built-ins that libclc 22 lacks, or gets wrong under the HSA ABI.

// libclc looks for the launch's geometry where Mesa keeps it. The HSA dispatch packet has it in
// every code object version.
typedef struct {
  ushort header, setup;
  ushort workgroup_size[3], reserved;
  uint grid_size[3];
} DispatchPacket;

static constant DispatchPacket *packet(void) {
  return (constant DispatchPacket *)__builtin_amdgcn_dispatch_ptr();
}

#define BY_AXIS(builtin, d)                                                                        \
  ((d) == 0 ? builtin##_x() : (d) == 1 ? builtin##_y() : (d) == 2 ? builtin##_z() : 0)

BUILTIN uint get_work_dim(void) { return packet()->setup & 3; }
BUILTIN size_t get_local_id(uint d) { return BY_AXIS(__builtin_amdgcn_workitem_id, d); }
BUILTIN size_t get_group_id(uint d) { return BY_AXIS(__builtin_amdgcn_workgroup_id, d); }
BUILTIN size_t get_global_size(uint d) { return d < 3 ? packet()->grid_size[d] : 1; }
BUILTIN size_t get_enqueued_local_size(uint d) { return d < 3 ? packet()->workgroup_size[d] : 1; }

// A wavetank launch is a whole number of workgroups, with no offset.
BUILTIN size_t get_local_size(uint d) { return get_enqueued_local_size(d); }
BUILTIN size_t get_global_offset(uint d) { return 0; }
BUILTIN size_t get_num_groups(uint d) { return (uint)get_global_size(d) / (uint)get_local_size(d); }

BUILTIN size_t get_global_id(uint d) {
  return (uint)get_group_id(d) * (uint)get_local_size(d) + (uint)get_local_id(d);
}

BUILTIN size_t get_local_linear_id(void) {
  return (uint)((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +
                get_local_id(0));
}

BUILTIN size_t get_global_linear_id(void) {
  return (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) +
         get_global_id(0);
}

static uint work_items(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

BUILTIN uint get_max_sub_group_size(void) {
  return min(__builtin_amdgcn_wavefrontsize(), work_items());
}
BUILTIN uint get_sub_group_id(void) {
  return get_local_linear_id() / __builtin_amdgcn_wavefrontsize();
}
BUILTIN uint get_sub_group_local_id(void) {
  return get_local_linear_id() % __builtin_amdgcn_wavefrontsize();
}
BUILTIN uint get_num_sub_groups(void) {
  return (work_items() - 1) / __builtin_amdgcn_wavefrontsize() + 1;
}
BUILTIN uint get_enqueued_num_sub_groups(void) { return get_num_sub_groups(); }

BUILTIN uint get_sub_group_size(void) {
  const uint lanes = __builtin_amdgcn_wavefrontsize();
  return min(lanes, work_items() - get_sub_group_id() * lanes);
}

#define FENCE(order, scope)                                                                        \
  switch (scope) {                                                                                 \
  case memory_scope_work_item: break;                                                              \
  case memory_scope_sub_group: __builtin_amdgcn_fence(order, "wavefront"); break;                  \
  case memory_scope_work_group: __builtin_amdgcn_fence(order, "workgroup"); break;                 \
  case memory_scope_device: __builtin_amdgcn_fence(order, "agent"); break;                         \
  default: __builtin_amdgcn_fence(order, "");                                                      \
  }

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order,
                                    memory_scope scope) {
  if (order == memory_order_acquire) {
    FENCE(__ATOMIC_ACQUIRE, scope)
  } else if (order == memory_order_release) {
    FENCE(__ATOMIC_RELEASE, scope)
  } else if (order != memory_order_relaxed) {
    FENCE(__ATOMIC_SEQ_CST, scope)
  }
}

BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
  atomic_work_item_fence(flags, memory_order_release, scope);
  __builtin_amdgcn_s_barrier();
  atomic_work_item_fence(flags, memory_order_acquire, scope);
}

BUILTIN void work_group_barrier(cl_mem_fence_flags flags) {
  work_group_barrier(flags, memory_scope_work_group);
}
BUILTIN void barrier(cl_mem_fence_flags flags) { work_group_barrier(flags); }

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags) {
  atomic_work_item_fence(flags, memory_order_release, memory_scope_sub_group);
  __builtin_amdgcn_wave_barrier();
  atomic_work_item_fence(flags, memory_order_acquire, memory_scope_sub_group);
}

// libclc's is a hundred integer instructions, which would distort every figure that we report.
#define FMA(type)                                                                                  \
  BUILTIN type fma(type a, type b, type c) { return __builtin_elementwise_fma(a, b, c); }
FMA(float)
FMA(float2)
FMA(float3)
FMA(float4)
FMA(float8)
FMA(float16)
