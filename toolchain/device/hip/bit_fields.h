// HIP's functions that extract, insert and find bits.
#pragma once

#include "hip_runtime.h"

// `offset` and `width` count modulo the size of `T`.
#define WAVETANK_BIT_FIELDS(T, size)                                                               \
  WAVETANK_DEVICE T __bitextract_u##size(T value, unsigned offset, unsigned width) {               \
    const T start = offset % size, length = width % size;                                          \
    return length == 0 ? 0 : value << (size - start - length) >> (size - length);                  \
  }                                                                                                \
  WAVETANK_DEVICE T __bitinsert_u##size(T value, T field, unsigned offset, unsigned width) {       \
    const T start = offset % size, length = width % size, mask = (T(1) << length) - 1;             \
    return (value & ~(mask << start)) | (field & mask) << start;                                   \
  }
WAVETANK_BIT_FIELDS(uint32_t, 32)
WAVETANK_BIT_FIELDS(uint64_t, 64)

WAVETANK_DEVICE unsigned __lastbit_u32_u64(uint64_t x) { return __builtin_ctzg(x, -1); }

// The position of the `offset`th set bit of `mask`, counting from position `base`: downwards if
// `offset` is negative, and only at `base` if it is 0. Returns -1 if there is none.
WAVETANK_DEVICE int __fns64(uint64_t mask, unsigned base, int offset) {
  if (offset == 0) return mask >> base & 1 ? int(base) : -1;
  mask &= offset > 0 ? ~0ULL << base : ~0ULL >> (63 - base);
  int skipped_count = offset > 0 ? offset - 1 : int(__popcll(mask)) + offset, position = 0;
  if (unsigned(skipped_count) >= __popcll(mask)) return -1;
#pragma unroll
  for (int width = 32; width > 0; width /= 2) {
    const int count = int(__popcll(mask >> position & ((1ULL << width) - 1)));
    if (count <= skipped_count) skipped_count -= count, position += width;
  }
  return position;
}
WAVETANK_DEVICE int __fns32(uint64_t mask, unsigned base, int offset) {
  return __fns64(unsigned(mask), base, offset);
}
WAVETANK_DEVICE int __fns(unsigned mask, unsigned base, int offset) {
  return __fns32(mask, base, offset);
}
