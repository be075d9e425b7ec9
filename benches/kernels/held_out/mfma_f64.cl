// grid: 32,32
// block: 64
// args: f64x131072:small f64x131072:small f64x262144 u32:256
// large grid: 32,128
// large args: f64x1048576:small f64x262144:small f64x1048576 u32:512
// only: gfx90a gfx942 gfx950
// Matrix instructions on doubles: each wave makes a 16 x 16 tile. The host makes it with loops.
typedef double Tile __attribute__((ext_vector_type(4)));
kernel void test(global const double *a, global const double *b, global double *c, uint depth) {
  uint lane = get_local_id(0) % 16, quarter = get_local_id(0) / 16;
  uint top = 16 * get_group_id(1), column = 16 * get_group_id(0) + lane;
  Tile sums = 0;
#ifdef __AMDGPU__
  for (uint k = quarter; k < depth; k += 4)
    sums = __builtin_amdgcn_mfma_f64_16x16x4f64(a[(top + lane) * depth + k], b[k * 512 + column],
                                                sums, 0, 0, 0);
#else
  for (uint k = 0; k < depth; k++)
    for (uint r = 0; r < 4; r++)
      sums[r] = fma(a[(top + 4 * r + quarter) * depth + k], b[k * 512 + column], sums[r]);
#endif
  for (uint r = 0; r < 4; r++) c[(top + 4 * r + quarter) * 512 + column] = sums[r];
}
