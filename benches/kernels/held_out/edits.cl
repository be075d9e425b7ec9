// grid: 256
// block: 256
// args: u32x65568:small u32x65536
// large grid: 2048
// large args: u32x524320:small u32x524288
// A table in registers: the edit distance between two words of 32 letters and 16.
kernel void test(global const uint *text, global uint *distance) {
  uint i = get_global_id(0), row[17];
  for (uint k = 0; k <= 16; k++) row[k] = k;
  for (uint a = 0; a < 32; a++) {
    uint letter = text[i + a], corner = row[0]++;
    for (uint k = 1; k <= 16; k++) {
      uint best = min(min(row[k], row[k - 1]) + 1, corner + (letter != text[k]));
      corner = row[k];
      row[k] = best;
    }
  }
  distance[i] = row[16];
}
