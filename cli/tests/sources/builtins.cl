// Sixteen results for each work-item, at its linear index in the grid.
kernel void geometry(global uint *out) {
  global uint *mine = out + 16 * get_global_linear_id();
  for (uint d = 0; d < 3; d++) {
    mine[d] = get_global_id(d);
    mine[3 + d] = get_local_id(d);
    mine[6 + d] = get_group_id(d);
    mine[9 + d] = get_num_groups(d);
    mine[12 + d] = get_global_size(d);
  }
  mine[15] = get_work_dim();
}

// Counts the inputs by their value modulo 8, through LDS.
kernel void histogram(global const uint *in, global uint *bins) {
  local uint partial[8];
  const size_t id = get_local_id(0);
  if (id < 8) partial[id] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&partial[in[get_global_id(0)] % 8]);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (id < 8) atomic_add(&bins[id], partial[id]);
}

kernel void maths(global const float *in, global float *out) {
  const size_t i = get_global_id(0);
  const float x = in[i];
  vstore4((float4)(sin(x), exp(-x), pow(x, 1.5f), fma(x, x, 1.0f)), i, out);
}
