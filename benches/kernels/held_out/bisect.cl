// grid: 2048
// block: 256
// args: u32x262144:random u32x524288:random u32x524288 u32:262144
// large grid: 16384
// large args: u32x262144:random u32x4194304:random u32x4194304 u32:262144
// Gathers: each work-item halves its way through a table.
kernel void test(global const uint *table, global const uint *keys, global uint *place, uint size) {
  uint key = keys[get_global_id(0)], first = 0;
  for (uint reach = size / 2; reach > 0; reach /= 2)
    if (table[first + reach] <= key) first += reach;
  place[get_global_id(0)] = first;
}
