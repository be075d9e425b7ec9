// grid: 16,16
// block: 64
// args: f32x524288:small f32x262144 u32:1024
// large args: f32x4194304:small f32x262144 u32:8192
// only: gfx908 gfx90a gfx942 gfx950
// Matrix instructions: a wave makes a 32 x 32 tile of the products of 512 columns with one another.
typedef float Tile __attribute__((ext_vector_type(16)));
kernel void test(global const float *a, global float *gram, uint rows) {
  uint lane = get_local_id(0) % 32, side = get_local_id(0) / 32;
  uint top = 32 * get_group_id(1), column = 32 * get_group_id(0) + lane;
  Tile sums = 0;
#ifdef __AMDGPU__
  for (uint k = side; k < rows; k += 2)
    sums = __builtin_amdgcn_mfma_f32_32x32x2f32(a[k * 512 + top + lane], a[k * 512 + column], sums,
                                                0, 0, 0);
#else
  for (uint k = 0; k < rows; k++)
    for (uint r = 0; r < 16; r++)
      sums[r] = fma(a[k * 512 + top + r / 4 * 8 + 4 * side + r % 4], a[k * 512 + column], sums[r]);
#endif
  for (uint r = 0; r < 16; r++) gram[(top + r / 4 * 8 + 4 * side + r % 4) * 512 + column] = sums[r];
}
